"""Diagnosis rules: data in the formula language, which users can read, change and add to."""

import json
import math
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import MISSING, asdict, dataclass, fields
from functools import cache
from numbers import Real
from typing import Any

import pandas as pd

from ascend_nb.common.files import PathLike, as_path, package_data, read_text, replacing
from ascend_nb.common.html import page
from ascend_nb.common.numbers import number_text, share_text, time_text
from ascend_nb.errors import AscendError, listing, near_matches
from ascend_nb.formula.api import Definition, parse
from ascend_nb.profile.recording import TASKS
from ascend_nb.profile.tables import how_to_capture

FORMAT = 2
"""Format 2 added table and by. A file whose rules use neither is written as format 1."""
MAX_BYTES = 1_000_000
MAX_RULES = 200
_OF_FORMAT_2 = (("table", TASKS), ("by", ""))
_CHOICES = {"fires": ("above", "below"), "time": ("kernel", "idle")}


@dataclass(frozen=True, kw_only=True)
class Rule:
    """One rule. ``applies``, ``value`` and ``at_stake`` are formulas over a kernel's calls.

    With another ``table``, they are formulas over that table's rows, grouped by its keys, or by
    the columns that ``by`` lists with commas between them.
    """

    title: str
    applies: str = "1"
    measures: str = "Value"
    value: str
    unit: str = ""
    fires: str = "above"
    threshold: float
    at_stake: str
    method: str = ""
    source: str = "Your own rule"
    advice: str = ""
    needs: str = ""
    time: str = "kernel"
    table: str = TASKS
    by: str = ""


def definition(rule: Rule, field: str) -> Definition:
    """One of a rule's formulas, as the definition of that field's name."""
    return parse(f"{field} = {' '.join(str(getattr(rule, field)).splitlines())}")[0]


def value_text(rule: Rule, value: float) -> str:
    """A value or the threshold, in the rule's unit."""
    if worded := {"%": share_text, "us": time_text}.get(rule.unit):
        return worded(value)
    return number_text(value) + (f" {rule.unit}" if rule.unit and not math.isnan(value) else "")


def evidence_text(rule: Rule, value: float) -> str:
    threshold = value_text(rule, rule.threshold)
    return f"{rule.measures}: {value_text(rule, value)}, {rule.fires} {threshold}."


def _rule(name: Any, given: Any) -> Rule:
    if not isinstance(name, str) or not re.fullmatch(r"\w{1,80}", name) or name == "format":
        raise AscendError(f"A rule's name is one word, such as low_mfu, not {name!r:.80}.")
    if not isinstance(given, Mapping):
        raise AscendError(f"{name} is not a rule. A rule is a table, under a line [{name}].")
    given, known = {"title": name, **given}, {each.name: each for each in fields(Rule)}
    for key, value in given.items():
        if key not in known:
            raise AscendError(f"Rule {name} has no field {key}.{near_matches(key, known)}")
        if key in _CHOICES and isinstance(value, str):
            given[key] = value = value.strip().lower()
        if key == "threshold":
            with suppress(ValueError):
                value = float(value) if isinstance(value, str) else value
            if not isinstance(value, Real) or not value < 1e300 or value < -1e300:
                raise AscendError(f"The threshold of rule {name} is a number, not {value!r:.60}.")
        elif not isinstance(value, str) or value not in _CHOICES.get(key, [value]):
            wanted = " or ".join(map(repr, _CHOICES.get(key, ()))) or "text"
            raise AscendError(f"{key} of rule {name} is {wanted}, not {value!r:.60}.")
    if absent := [
        key for key, each in known.items() if each.default is MISSING and key not in given
    ]:
        raise AscendError(f"Rule {name} lacks {listing(absent)}.")
    rule = Rule(**given | {"threshold": float(given["threshold"])})
    if rule.by and rule.table == TASKS:
        raise AscendError(f"Rule {name} is on the tasks, which go by kernel. Leave out its by.")
    try:
        how_to_capture(rule.table)
    except AscendError as error:
        raise AscendError(f"In rule {name}: {error}") from None
    for key in ("applies", "value", "at_stake"):
        try:
            definition(rule, key)
        except AscendError as error:
            raise AscendError(f"In {key} of rule {name}: {error}") from None
    return rule


class Rules(Mapping[str, Rule]):
    """Rules by name. ``Rules()`` holds the built-in ones, and every change gives a new set."""

    def __init__(self, rules: Mapping[str, Any] | None = None) -> None:
        rules = _built_in() if rules is None else rules
        if not isinstance(rules, Mapping):
            raise AscendError(
                f"Give a dict of rules by name, or use Rules.load, not {rules!r:.60}."
            )
        if len(rules) > MAX_RULES:
            raise AscendError(f"There are {len(rules):,} rules. The limit is {MAX_RULES}.")
        self._rules: dict[str, Rule] = {
            name: rule if isinstance(rule, Rule) else _rule(name, rule)
            for name, rule in rules.items()
        }

    def change(self, name: str, /, **changes: Any) -> "Rules":
        """These rules, with some fields of one changed: ``change("low_mfu", threshold=0.7)``."""
        return Rules({**self, name: _rule(name, asdict(self._named(name)) | changes)})

    def add(self, name: str, /, **given: Any) -> "Rules":
        """These rules and a new one, which needs ``value``, ``threshold`` and ``at_stake``."""
        rule = _rule(name, given)
        if name in self:
            raise AscendError(f"There is a rule called {name} already. Use change() on it.")
        return Rules({**self, name: rule})

    def without(self, *names: str) -> "Rules":
        """These rules, less some."""
        for name in names:
            self._named(name)
        return Rules({name: rule for name, rule in self.items() if name not in names})

    def save(self, path: PathLike) -> None:
        """Write the rules as a TOML file, to edit and to share."""
        needs_tables = any(rule.table != TASKS for rule in self.values())
        lines = ["# ascend_nb rules", f"format = {FORMAT if needs_tables else 1}"]
        for name, rule in self.items():
            lines += ["", f"[{name if name.isascii() else _toml(name)}]"]
            given = {k: v for k, v in asdict(rule).items() if (k, v) not in _OF_FORMAT_2}
            lines += [f"{key} = {_toml(value)}" for key, value in given.items()]
        with replacing(as_path(path)) as scratch:
            scratch.write_text("\n".join([*lines, ""]), encoding="utf-8")

    @classmethod
    def load(cls, path: PathLike) -> "Rules":
        """Read a file of rules. It replaces the built-in ones, so begin it with ``save``."""
        file = as_path(path)
        text = read_text(file, MAX_BYTES)
        try:
            tables = _tables(re.split(r"\r\n?|\n", text))
            if str(version := tables.pop("format", FORMAT)) not in ("1", str(FORMAT)):
                raise AscendError(f"Its format is {version!r:.20}. Upgrade ascend_nb to open it.")
            if not tables:
                raise AscendError("It holds no rule.")
            return cls(tables)
        except (ValueError, RecursionError, AscendError) as error:
            raise AscendError(f"Cannot read the rules in {file.name}. {error}") from None

    @property
    def frame(self) -> pd.DataFrame:
        """A row for each rule, and a column for each field."""
        rows = [{"rule": name, **asdict(rule)} for name, rule in self.items()]
        return pd.DataFrame(rows, columns=["rule", *(each.name for each in fields(Rule))])

    def _named(self, name: str) -> Rule:
        if not isinstance(name, str) or name not in self:
            close = near_matches(str(name), self) or f" The rules are {listing(self, 30)}."
            raise AscendError(f"There is no rule called {name!r:.80}.{close}")
        return self[name]

    def __getitem__(self, name: str) -> Rule:
        return self._rules[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rules)

    def __len__(self) -> int:
        return len(self._rules)

    def __repr__(self) -> str:
        lines = (f"{n}: {r.value} {r.fires} {r.threshold:g}" for n, r in self.items())
        return "\n- ".join(["<Rules>", *lines])

    def _repr_html_(self) -> str:
        shown = ["rule", "applies", "value", "fires", "threshold", "at_stake", "source"]
        return page(self.frame[shown].to_html(index=False))


def _tables(lines: list[str]) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(lines))
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = f": {lines[int(place[1]) - 1]!a:.120}" if place else ""
        raise AscendError(f"It is not TOML. {error}{line}") from None


def _toml(value: str | float) -> str:
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


@cache
def _built_in() -> Rules:
    tables = package_data("profile/analysis/data/rules.toml")
    return Rules({name: given for name, given in tables.items() if name != "format"})


def as_rules(rules: Rules | PathLike) -> Rules:
    return rules if isinstance(rules, Rules) else Rules.load(rules)
