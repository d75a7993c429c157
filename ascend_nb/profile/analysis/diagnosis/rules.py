"""Diagnosis rules: data in the formula language, which users can read, change and add to."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import MISSING, asdict, dataclass, fields, replace
from functools import cache
from numbers import Real
from typing import Any

import pandas as pd

from ascend_nb.common.files import PathLike, as_path, package_data, read_text, replacing
from ascend_nb.common.html import page
from ascend_nb.common.numbers import number_text, share_text, time_text
from ascend_nb.errors import AscendError, listing, near_matches
from ascend_nb.formula.api import Definition, parse
from ascend_nb.locale import marked, tr
from ascend_nb.profile.recording import TASKS
from ascend_nb.profile.tables import how_to_capture

FORMAT = 2
"""Format 2 added table and by. A file whose rules use neither is written as format 1."""
MAX_BYTES = 1_000_000
MAX_RULES = 200
_OF_FORMAT_2 = (("table", TASKS), ("by", ""))
_PROSE = ("title", "measures", "method", "source", "advice", "needs")
_CHOICES = {"fires": ("above", "below"), "time": ("kernel", "idle")}


@dataclass(frozen=True, kw_only=True)
class Rule:
    """One rule. ``applies``, ``value`` and ``at_stake`` are formulas over a kernel's calls.

    With another ``table``, they are formulas over that table's rows, grouped by its keys, or by
    the columns that ``by`` lists with commas between them.
    """

    title: str
    applies: str = "1"
    measures: str = marked("Value")
    value: str
    unit: str = ""
    fires: str = "above"
    threshold: float
    at_stake: str
    method: str = ""
    source: str = marked("Your own rule")
    advice: str = ""
    needs: str = ""
    time: str = "kernel"
    table: str = TASKS
    by: str = ""

    @property
    def translated(self) -> "Rule":
        """The rule as it is shown. Text that a user wrote stays as it is."""
        shown: dict[str, Any] = {field: _shown(field, getattr(self, field)) for field in _PROSE}
        return replace(self, **shown)


def definition(rule: Rule, field: str) -> Definition:
    """One of a rule's formulas, as the definition of that field's name."""
    return parse(f"{field} = {' '.join(str(getattr(rule, field)).splitlines())}")[0]


def value_text(rule: Rule, value: float) -> str:
    """A value or the threshold, in the rule's unit."""
    if worded := {"%": share_text, "us": time_text}.get(rule.unit):
        return worded(value)
    if rule.unit == "bytes" and not math.isnan(value):
        return tr("{size} bytes", size=number_text(value))
    return number_text(value) + (f" {rule.unit}" if rule.unit and not math.isnan(value) else "")


def evidence_text(rule: Rule, value: float) -> str:
    sentence = (
        marked("{measure}: {value}, above {threshold}.")
        if rule.fires == "above"
        else marked("{measure}: {value}, below {threshold}.")
    )
    found, threshold = value_text(rule, value), value_text(rule, rule.threshold)
    return tr(sentence, measure=_shown("measures", rule.measures), value=found, threshold=threshold)


def error_in(name: str, error: AscendError) -> AscendError:
    return AscendError(tr("In rule {name}: {error}", name=name, error=error))


def _rule(name: Any, given: Any) -> Rule:
    if not isinstance(name, str) or not re.fullmatch(r"\w{1,80}", name) or name == "format":
        raise AscendError(
            tr("A rule's name is one word, such as low_mfu, not {name!r:.80}.", name=name)
        )
    if not isinstance(given, Mapping):
        raise AscendError(
            tr("{name} is not a rule. A rule is a table, under a line [{name}].", name=name)
        )
    given, known = {"title": name, **given}, {each.name: each for each in fields(Rule)}
    for key, value in given.items():
        if key not in known:
            problem = tr("Rule {name} has no field {key}.", name=name, key=key)
            raise AscendError(problem + near_matches(key, known))
        if key in _CHOICES and isinstance(value, str):
            given[key] = value = value.strip().lower()
        if key == "threshold":
            with suppress(ValueError):
                value = float(value) if isinstance(value, str) else value
            if not isinstance(value, Real) or not value < 1e300 or value < -1e300:
                raise AscendError(
                    tr(
                        "The threshold of rule {name} is a number, not {value!r:.60}.",
                        name=name,
                        value=value,
                    )
                )
        elif key in _CHOICES and value not in _CHOICES[key]:
            first, second = _CHOICES[key]
            problem = marked("{key} of rule {name} is {first!r} or {second!r}, not {value!r:.60}.")
            raise AscendError(
                tr(problem, key=key, name=name, first=first, second=second, value=value)
            )
        elif not isinstance(value, str):
            problem = marked("{key} of rule {name} is text, not {value!r:.60}.")
            raise AscendError(tr(problem, key=key, name=name, value=value))
    if absent := [
        key for key, each in known.items() if each.default is MISSING and key not in given
    ]:
        raise AscendError(tr("Rule {name} lacks {fields}.", name=name, fields=listing(absent)))
    rule = Rule(**given | {"threshold": float(given["threshold"])})
    if rule.by and rule.table == TASKS:
        raise AscendError(
            tr(
                "Rule {name} is on the tasks, which are grouped by kernel. Leave out its by.",
                name=name,
            )
        )
    try:
        how_to_capture(rule.table)
    except AscendError as error:
        raise error_in(name, error) from None
    for key in ("applies", "value", "at_stake"):
        try:
            definition(rule, key)
        except AscendError as error:
            raise AscendError(
                tr("In {key} of rule {name}: {error}", key=key, name=name, error=error)
            ) from None
    return rule


class Rules(Mapping[str, Rule]):
    """Rules by name. ``Rules()`` holds the built-in ones, and every change gives a new set."""

    def __init__(self, rules: Mapping[str, Any] | None = None) -> None:
        rules = _built_in() if rules is None else rules
        if not isinstance(rules, Mapping):
            raise AscendError(
                tr(
                    "Give a dict of rules by name, not {given!r:.60}. For a file, use Rules.load.",
                    given=rules,
                )
            )
        if len(rules) > MAX_RULES:
            raise AscendError(
                tr("There are {n:,} rules. The limit is {most}.", n=len(rules), most=MAX_RULES)
            )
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
            raise AscendError(
                tr("There is a rule called {name} already. Use change() on it.", name=name)
            )
        return Rules({**self, name: rule})

    def without(self, *names: str) -> "Rules":
        """These rules without the named ones."""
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
        """Read a file of rules. It replaces the built-in ones: start from a ``save`` of those."""
        file = as_path(path)
        text = read_text(file, MAX_BYTES)
        try:
            tables = _tables(re.split(r"\r\n?|\n", text))
            if str(version := tables.pop("format", FORMAT)) not in ("1", str(FORMAT)):
                raise AscendError(
                    tr(
                        "Its format is {version!r:.20}. Upgrade ascend_nb to open it.",
                        version=version,
                    )
                )
            if not tables:
                raise AscendError(tr("It holds no rule."))
            return cls(tables)
        except (ValueError, RecursionError, AscendError) as error:
            raise AscendError(
                tr("Cannot read the rules in {file}. {error}", file=file.name, error=error)
            ) from None

    @property
    def frame(self) -> pd.DataFrame:
        """A row for each rule, and a column for each field."""
        rows = [{"rule": name, **asdict(rule)} for name, rule in self.items()]
        return pd.DataFrame(rows, columns=["rule", *(each.name for each in fields(Rule))])

    def _named(self, name: str) -> Rule:
        if not isinstance(name, str) or name not in self:
            close = near_matches(str(name), self) or " " + tr(
                "The rules are {names}.", names=listing(self, 30)
            )
            raise AscendError(tr("There is no rule called {name!r:.80}.", name=name) + close)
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
        sources = [rule.translated.source for rule in self.values()]
        return page(self.frame[shown].assign(source=sources).to_html(index=False))


def _tables(lines: list[str]) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads("\n".join(lines))
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = f": {lines[int(place[1]) - 1]!a:.120}" if place else ""
        raise AscendError(tr("It is not valid TOML. {error}", error=f"{error}{line}")) from None


def _toml(value: str | float) -> str:
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


@cache
def _built_in() -> Rules:
    tables = package_data("profile/analysis/data/rules.toml")
    return Rules({name: given for name, given in tables.items() if name != "format"})


@cache
def _built_in_text() -> set[tuple[str, str]]:
    rules = [*_built_in().values(), Rule(title="", value="", threshold=0, at_stake="")]
    return {(field, getattr(rule, field)) for rule in rules for field in _PROSE}


def _shown(field: str, text: str) -> str:
    return tr(text) if (field, text) in _built_in_text() else text


def as_rules(rules: Rules | PathLike) -> Rules:
    return rules if isinstance(rules, Rules) else Rules.load(rules)
