"""The sheets that apply to one profile, and the columns that msprof prints from them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ascend_nb.formula.api import Definition, parse, parse_line
from ascend_nb.profile.metrics.platforms import COUNTER, Platform, data

CORE_TIME_NAMES = {"": "aicore_time", "aic_": "aicore_time", "aiv_": "aiv_time"}


@cache
def family_sheet(family: str) -> dict[str, Definition]:
    file = Path(__file__).parent / "data" / f"{family.lower()}.sheet"
    return {line.name.lower(): line for line in parse(file.read_text(encoding="utf-8"))}


def header(name: str, unit: str) -> str:
    return f"{name}{data('platforms')['header_unit'].get(unit, '')}"


@dataclass(frozen=True)
class Column:
    """A metric column: its name in ``tasks``, msprof's header, and its key within its side."""

    name: str
    header: str
    prefix: str
    key: str


@dataclass(frozen=True, eq=False)
class Side:
    """The cube or vector side of a split chip, or the one side of any other."""

    platform: Platform
    prefix: str
    group: str
    counters: tuple[str, ...]
    mode: str = "task"

    @property
    def _engines(self) -> list[dict[str, Any]]:
        return [data("engines")[name] for name in self.platform.engines[self.mode]]

    @cached_property
    def metrics(self) -> dict[str, Definition]:
        """Every metric of the family, as this engine and this group compute it."""
        metrics = dict(family_sheet(self.platform.family))
        for changes in [*self._engines, self.platform.groups.get(self.group, {})]:
            for line in parse(changes.get("sheet", "")):
                usual = metrics[line.name]
                metrics[line.name] = replace(line, unit=usual.unit, comment=usual.comment)
        return metrics

    def reach(self, keys: Iterable[str]) -> list[str]:
        """These names, and all that they are computed from."""
        found = list(keys)
        for key in found:
            uses = self.metrics[key].uses if key in self.metrics else ()
            found += dict.fromkeys(node.word for node in uses if node.word not in found)
        return found

    def counters_of(self, key: str) -> list[str]:
        return [name for name in self.reach([key]) if COUNTER.fullmatch(name)]

    def proportional_counter(self, key: str) -> str | None:
        """The one counter that a metric is a known multiple of, given the cycles and the clock."""
        counters = self.counters_of(key) if key in self.metrics else []
        if len(counters) != 1 or "core_time" in self.reach([key]) or "waves" in self.reach([key]):
            return None
        # An export does not say which engine wrote it, and they disagree on some constants.
        modes = (mode for mode in ("task", "fallback") if mode in self.platform.engines)
        sides = (
            side(self.platform, self.prefix, self.group, self.counters, mode) for mode in modes
        )
        return counters[0] if len({each.metrics[key].source() for each in sides}) == 1 else None

    def lacks(self, key: str) -> bool:
        """Whether the metric is about a unit that this side does not have or does not count."""
        return key in self.platform.blank or key in data("platforms")["lacks"].get(self.prefix, ())

    @cached_property
    def columns(self) -> list[Column]:
        """What msprof prints for this side: the group's metrics, or the counts of a Custom one."""
        names = self.counters
        if group := self.platform.groups.get(self.group):
            omitted = {name for engine in self._engines for name in engine.get("omit", ())}
            omitted.update(data("platforms")["lacks"].get(self.prefix, ()))
            names = tuple(
                name
                for name in group["metrics"]
                if name not in omitted and {*self.counters_of(name.lower())} <= {*self.counters}
            )
        return [self.column(key) for key in ("core_time", "total_cycles", *map(str.lower, names))]

    def column(self, key: str) -> Column:
        line = self.metrics.get(key)
        name = self.prefix + (line.name if line else key)
        if key == "core_time":
            name = CORE_TIME_NAMES[self.prefix]
        return Column(name, header(name, line.unit if line else ""), self.prefix, key)

    def msprof_sheet(self, keys: Iterable[str]) -> str:
        """A sheet that gives these metrics as msprof does, with its zeros and early rounding."""
        templates = {"*": "{formula}"}
        for engine in self._engines:
            templates |= engine.get("msprof", {})
        lines = []
        for key in self.reach(keys):
            if line := self.metrics.get(key):
                counters = [node.word for node in line.uses if COUNTER.fullmatch(node.word)]
                formula = templates.get(key, templates["*"]).format(
                    formula=line.source(), counters=" + ".join(counters) or "0"
                )
                lines.append(f"{key} = {formula}")
        return "\n".join(lines)


@cache
def side(platform: Platform, prefix: str, group: str, counters: tuple[str, ...], mode: str) -> Side:
    """A Side that is shared between profiles, so that its sheets are put together once."""
    return Side(platform, prefix, group, counters, mode)


@dataclass(frozen=True)
class WholeMetric:
    """A metric of the whole task, with the formula by which each of msprof's writers prints it."""

    line: Definition
    needs: list[str]
    msprof: dict[str, str]

    @property
    def is_of_a_task(self) -> bool:
        return any(node.word == "duration_us" for node in self.line.uses)

    @property
    def column(self) -> Column:
        return Column(self.line.name, header(self.line.name, self.line.unit), "", self.line.name)


def whole_metrics() -> list[WholeMetric]:
    return [
        WholeMetric(
            replace(parse_line(each["line"]), comment=each["meaning"]),
            each["needs"],
            each["msprof"],
        )
        for each in data("platforms")["whole"]
    ]


@dataclass(frozen=True)
class Layout:
    """The sides of a profile that has counters.

    In sample mode, ``sampled`` has what msprof tabulates for the "aic" and for the "aiv" cores.
    """

    platform: Platform
    sides: tuple[Side, ...]
    per_core: bool = False
    sampled: tuple[tuple[str, Side], ...] = ()

    @cached_property
    def whole(self) -> dict[str, WholeMetric]:
        names = {column.name for each in self.sides for column in each.columns}
        usable = (each for each in whole_metrics() if not (self.per_core and each.is_of_a_task))
        return {each.line.name: each for each in usable if names.issuperset(each.needs)}

    @cached_property
    def columns(self) -> list[Column]:
        own = [column for each in self.sides for column in each.columns]
        return own + [metric.column for metric in self.whole.values()]
