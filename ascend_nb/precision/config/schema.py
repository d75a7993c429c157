"""The keys of config.json, and the check of each kind of value."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ascend_nb.common.files import package_data
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import marked, tr

EDITIONS = ("current", "legacy")
MOST_STEPS = 1_000_000
_MOST_VALUES = 20
Key = dict[str, Any]


@dataclass(frozen=True)
class Schema:
    edition: str
    framework: str

    @classmethod
    def of(cls, edition: object, framework: object) -> "Schema":
        known = {name.lower(): name for name in frameworks()}
        if edition not in EDITIONS:
            raise AscendError(
                tr("Unknown schema {schema!r}. Use 'current' or 'legacy'.", schema=edition)
            )
        if str(framework).lower() not in known:
            raise AscendError(
                tr(
                    "Unknown framework {framework!r}. Use one of {known}.",
                    framework=framework,
                    known=listing(known.values()),
                )
            )
        return cls(str(edition), known[str(framework).lower()])

    @property
    def data(self) -> dict[str, Any]:
        edition: dict[str, Any] = package_data("precision/data/config.toml")[self.edition]
        return edition

    def table(self, table: str = "keys") -> dict[str, Key]:
        return {n: key | key.get(self.framework.lower(), {}) for n, key in self.data[table].items()}

    def options(self, task: object) -> dict[str, Key]:
        return {name: key for name, key in self.table("options").items() if task in key["tasks"]}

    def active_tasks(self, config: dict[str, Any]) -> list[str]:
        keys, named = self.table(), config.get("tasks")
        if config.get("task") or "tasks" not in keys or not isinstance(named, list):
            named = [config.get("task") or keys["task"]["default"]]
        return [task for task in keys["task"]["values"] if task in named]


def frameworks() -> list[str]:
    return list(package_data("precision/data/config.toml")["frameworks"])


def fits(key: Key, value: Any) -> bool:
    is_empty = not value and key["kind"] in ("choice", "slices")
    if value is None or is_empty or (value == "" and key["kind"] in ("text", "path")):
        return not key.get("strict") and not key.get("required")
    return _KINDS[key["kind"]][1](value, key)


def expected(name: str, key: Key) -> str:
    """Sentences that say which values a key takes."""
    values = listing(key.get("values", ()), _MOST_VALUES)
    said = [tr(_KINDS[key["kind"]][0], name=name, values=values, most=MOST_STEPS)]
    if "or_list_of" in key:
        values = listing(key["or_list_of"], _MOST_VALUES)
        said.append(tr("It can also be a list of {values}.", values=values))
    if "alone" in key:
        said.append(
            tr(
                "It can have at most {most} items, and {word} must be the only one if it is used.",
                most=key["most"],
                word=key["alone"],
            )
        )
    return " ".join(said)


def shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:77]}..."


def _is_list(value: Any, test: Callable[[Any], object]) -> bool:
    return isinstance(value, list) and all(map(test, value))


def _is_choice(value: Any, key: Key) -> bool:
    return value in key["values"] or (
        "or_list_of" in key and _is_list(value, key["or_list_of"].__contains__)
    )


def _are_choices(value: Any, key: Key) -> bool:
    if not _is_list(value, key["values"].__contains__):
        return False
    return "alone" not in key or len(value) <= (1 if key["alone"] in value else key["most"])


def _is_range(item: Any) -> bool:
    match = re.fullmatch(r"\s*\+?0*(\d{1,9})\s*(?:-\s*0*(\d{1,9})\s*)?", str(item)[:100])
    return bool(match and int(match[1]) <= int(match[2] or match[1]) <= MOST_STEPS)


def _is_slice(item: Any) -> bool:
    if not isinstance(item, dict) or not all(type(number) is int for number in item.values()):
        return False
    return all(item.get(name, 0) >= 0 for name in ("dim", "size"))


def _are_modules(value: Any, _: Key) -> bool:
    is_named = re.compile(r"(?!.*\.backward\.)Module\.(.*\.)?forward\.\d+").fullmatch
    return _is_list(value, lambda name: isinstance(name, str) and is_named(name)) and 0 < len(
        value
    ) == len(set(value))


_KINDS: dict[str, tuple[str, Callable[[Any, Key], bool]]] = {
    "choice": (marked("{name} must be one of {values}."), _is_choice),
    "choices": (marked("{name} must be a list of {values}."), _are_choices),
    "text": (marked("{name} must be a string."), lambda value, _: isinstance(value, str)),
    "texts": (
        marked("{name} must be a list of strings."),
        lambda value, _: _is_list(value, lambda each: isinstance(each, str)),
    ),
    "flag": (marked("{name} must be true or false."), lambda value, _: isinstance(value, bool)),
    "integer": (marked("{name} must be an integer."), lambda value, _: type(value) is int),
    "count": (
        marked("{name} must be -1 or a positive integer."),
        lambda n, _: type(n) is int and (n > 0 or n == -1),
    ),
    "ranges": (
        marked(
            '{name} must be a list of integers and of ranges such as "2-5", each from 0 to {most}.'
        ),
        lambda value, _: _is_list(value, _is_range),
    ),
    "slices": (
        marked(
            "{name} must be a list of objects of integers, in which dim and size are not negative."
        ),
        lambda value, _: _is_list(value, _is_slice),
    ),
    "modules": (
        marked("{name} must be a list of distinct names such as Module.fc1.Linear.forward.0."),
        _are_modules,
    ),
    "object": (marked("{name} must be an object."), lambda value, _: isinstance(value, dict)),
    # Unlike Path's, these two do not raise on a name that is too long.
    "path": (
        marked("{name} must be a path that exists."),
        lambda v, _: isinstance(v, str) and os.path.exists(v),  # noqa: PTH110
    ),
    "folder": (
        marked("{name} must be a folder that exists."),
        lambda v, _: isinstance(v, str) and os.path.isdir(v),  # noqa: PTH112
    ),
}
