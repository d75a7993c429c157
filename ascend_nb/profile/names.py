"""The built-in names of a profile: its columns, counters, metrics and chip figures."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from ascend_nb.chips import Chip
from ascend_nb.chips.api import about, catalogue, numbers_of
from ascend_nb.formula.api import Definition, Entry, Floats, parse_line
from ascend_nb.locale import language, marked, tr
from ascend_nb.profile import advice
from ascend_nb.profile.cleaned import CleanedTasks
from ascend_nb.profile.metrics.layout import Column, Layout, Side
from ascend_nb.profile.metrics.platforms import COUNTER
from ascend_nb.profile.table import fixed_columns, leads_vector, names_by_header, plain_header

_MISSING = "0 / 0"
_SHARED = ("freq", "base_freq")
_PER_SIDE = {
    "task_cyc": ("cycles", marked("Cycles of all blocks together")),
    "block_num": ("", marked("Blocks launched")),
    "record_time": ("us", marked("From the start to the end of the counters' record")),
    "core_num": ("", marked("Cores of this kind on the dump's chip")),
}
_ON_SIDE = {
    "": "{meaning}",
    "aic_": marked("{meaning} (cube side)"),
    "aiv_": marked("{meaning} (vector side)"),
}
_OTHER_BLOCKS = f"if(mix_blocks > 0, mix_blocks, {_MISSING})"
_BLOCKS = {
    "": "blocks",
    "aic_": f"if(on_cube, blocks, {_OTHER_BLOCKS})",
    "aiv_": f"if(on_cube, {_OTHER_BLOCKS}, blocks)",
}


@dataclass(frozen=True)
class Name:
    """A built-in name, as a user meets it. ``kind`` is column, counter, metric or chip."""

    label: str
    kind: str
    entry: Entry
    unit: str = ""
    meaning: str = ""
    needs: tuple[str, ...] = ()
    """The names in its formula, where they are known without parsing it."""
    side: str = ""

    @property
    def described(self) -> str:
        """The meaning with its side, in the language in use."""
        return tr(_ON_SIDE[self.side], meaning=tr(self.meaning))


def stored(value: Any, **facts: Any) -> Entry:
    return Entry(lambda: value, **facts)


def prefixed(line: Definition, prefix: str) -> str:
    """A side's formula, with each per-side name given the side's prefix."""
    text, (start, end) = line.line, line.body.span
    for node in sorted(line.uses, key=lambda node: node.span, reverse=True):
        if node.word not in _SHARED:
            at = text.index(node.word, node.span[0])
            text, end = f"{text[:at]}{prefix}{text[at:]}", end + len(prefix)
    return text[start:end]


@cache
def _metrics_of(side: Side) -> dict[str, tuple[Column, Name]]:
    """Each metric's column, and its name as a formula. They are the same for every profile."""
    found, prefix = {}, side.prefix
    for key, line in side.metrics.items():
        entry = Entry(formula=prefixed(line, prefix), integer=key == "total_cycles")
        needs = tuple(prefix * (node.word not in _SHARED) + node.word for node in line.uses)
        name = Name(prefix + line.name, "metric", entry, line.unit, line.comment, needs, prefix)
        found[key] = side.column(key), name
    return found


@cache
def _counter_behind(side: Side, key: str) -> tuple[str | None, bool]:
    """The counter that can be recovered from a metric, and whether that needs the cycles."""
    return side.proportional_counter(key), "task_cyc" in side.reach([key])


@cache
def _figure_names() -> list[str]:
    return list(dict.fromkeys(name for chip in catalogue().values() for name in numbers_of(chip)))


@lru_cache(16)
def _chip_names(candidates: tuple[Chip, ...], picked: bool, _language: str) -> dict[str, Name]:
    """Each figure's name. They are the same for all ranks of a job."""
    figures, names = {chip: numbers_of(chip) for chip in candidates}, {}
    for figure in _figure_names():
        holder = next((chip for chip in figures if figures[chip].get(figure) is not None), None)
        note = partial(advice.about_figure, figure, holder, candidates, picked=picked)
        entry = stored(figures[holder][figure] if holder else np.nan, note=note)
        facts = about(figure)
        names[figure] = Name(f"chip.{figure}", "chip", entry, facts["unit"], facts["meaning"])
    return names


class Names:
    """``known`` by key, other spellings in ``aliases``, and exports' headers in ``headers``.

    ``compute`` evaluates a formula over these names, for the values that an export lacks.
    """

    def __init__(
        self, cleaned: CleanedTasks, candidates: tuple[Chip, ...], compute: Callable[[str], Floats]
    ) -> None:
        self._cleaned, self.compute = cleaned, compute
        self.known: dict[str, Name] = {}
        self.aliases = {"device_id": "device"}
        self.headers = {
            header: "start_us" if name == "start_ns" else name
            for header, name in names_by_header().items()
        }
        self._add_columns()
        if layout := cleaned.table.layout:
            for side in layout.sides:
                self._add_inputs(side)
                self._add_metrics(side)
            self._add_whole_task(layout)
            if layout.platform.split:
                self._add_main_side(layout)
        self._add_chip(candidates)
        self._add_extras()

    def is_there(self, key: str) -> bool:
        """Whether a name has values, or all that it is computed from has."""
        if (name := self.known.get(key)) is None:
            return False
        if name.entry.load or not name.entry.formula:
            return True
        needs = name.needs or (node.word for node in parse_line(name.entry.formula).uses)
        return all(map(self.is_there, needs))

    def _add(
        self, label: str, kind: str, entry: Entry, unit: str = "", meaning: str = "", side: str = ""
    ) -> None:
        self.known.setdefault(label.casefold(), Name(label, kind, entry, unit, meaning, side=side))

    def _add_extras(self) -> None:
        """The file's other columns. One takes the place of a built-in name that has no values."""
        for header, column in self._cleaned.table.extras.items():
            if not self.is_there(header.casefold()):
                name = Name(header, "column", stored(column), "", marked("A column of the file"))
                self.known[header.casefold()] = name
        for header, given in self._cleaned.table.spellings.items():
            key = given.casefold()
            key = key if key in self.known else self.aliases.get(key, key)
            self.headers[plain_header(header)] = key
            self.aliases.setdefault(header.partition("(")[0].casefold(), key)

    def _everywhere(self, value: Any) -> Any:
        return np.broadcast_to(value, self._cleaned.table.size)

    def _add_columns(self) -> None:
        cleaned = self._cleaned
        for name, facts in fixed_columns().items():
            entry = Entry(partial(cleaned.column, name), integer=facts["kind"] == "integer")
            self._add(name, "column", entry, facts.get("unit", ""), facts["meaning"])
        start = Entry(formula="start_ns / 1000")
        self._add(
            "start_us", "column", start, "us", marked("When the task started, to about 0.25 us")
        )
        note = advice.about_hardware(cleaned, "clock_mhz")
        nominal = actual = self._everywhere(
            cleaned.table.counts.get("base_freq", cleaned.base_freq)
        )
        if cleaned.table.hardware.clock_mhz:
            actual = cleaned.table.counts.get("freq", nominal)
        self._add(
            "freq",
            "column",
            stored(actual, note=note),
            "Hz",
            marked("The clock when the task ended"),
        )
        base = stored(nominal, formula="freq * clock_scale", note=note)
        self._add(
            "base_freq", "column", base, "Hz", marked("The nominal clock, which bandwidths use")
        )
        scale = Entry(lambda: np.nan_to_num(nominal / actual, nan=1))
        self._add(
            "clock_scale",
            "column",
            scale,
            "",
            marked("The nominal clock divided by the task's clock"),
        )
        if "logged_freq" in cleaned.table.counts:
            logged = stored(cleaned.table.counts["logged_freq"])
            self._add(
                "logged_freq",
                "column",
                logged,
                "Hz",
                marked("The clock from the clock log, which msprof may ignore"),
            )
        if cleaned.table.layout is None:
            self._add(
                "block_num",
                "column",
                Entry(formula="blocks", integer=True),
                *_PER_SIDE["block_num"],
            )
            cores = Entry(
                lambda: np.where(
                    leads_vector(cleaned.table), cleaned.cores("aiv_"), cleaned.cores("")
                ),
                integer=True,
                note=advice.about_hardware(cleaned, "ai_cores"),
            )
            self._add("core_num", "column", cores, *_PER_SIDE["core_num"])

    def _add_chip(self, candidates: tuple[Chip, ...]) -> None:
        picked, hardware = self._cleaned.chip is not None, self._cleaned.table.hardware
        for figure, name in _chip_names(candidates, picked, language()).items():
            if not picked and (own := getattr(hardware, figure, None)):
                entry = stored(own, note=advice.about_hardware(self._cleaned, figure))
                self._add(name.label, "chip", entry, name.unit, name.meaning)
            else:
                self.known.setdefault(name.label.casefold(), name)

    def _printed(self, side: Side) -> dict[str, Column]:
        return {c.key: c for c in self._cleaned.table.printed if c.prefix == side.prefix}

    def _add_inputs(self, side: Side) -> None:
        cleaned, prefix, events = self._cleaned, side.prefix, side.platform.events
        note = advice.about_hardware(cleaned, "ai_cores")
        inputs = {
            "block_num": Entry(formula=_BLOCKS[prefix]),
            "core_num": stored(self._everywhere(cleaned.cores(prefix)), note=note),
        }
        for key in ("task_cyc", "record_time", *side.counters):
            if prefix + key in cleaned.table.counts:
                inputs[key] = Entry(partial(cleaned.count, prefix, key))
        for key, column in self._printed(side).items():
            if key == "total_cycles" or COUNTER.fullmatch(key):
                inputs[key.replace("total_cycles", "task_cyc")] = Entry(
                    partial(cleaned.printed, column)
                )
        # msprof op's ratios are not always shares of the core's cycles.
        for key, column in () if cleaned.table.timed else self._printed(side).items():
            counter, needs_cycles = _counter_behind(side, key)
            if counter and ("task_cyc" in inputs or not needs_cycles):
                note = (
                    ""
                    if cleaned.table.unrounded
                    else tr(
                        "{counter} is approximate: it is recovered from the rounded {header}.",
                        counter=prefix + counter,
                        header=column.header,
                    )
                )
                recover = partial(cleaned.recovered, side, counter, column)
                inputs.setdefault(counter, Entry(recover, note=note))
        for key, entry in inputs.items():
            unnamed = {"unit": "", "meaning": tr("Event 0x{id}", id=key[1:])}
            event = events.get(key, unnamed)
            unit, meaning = _PER_SIDE.get(key) or (event["unit"], event["meaning"])
            kind = "column" if key in _PER_SIDE else "counter"
            typed = replace(entry, integer=key != "record_time")
            self._add(prefix + key, kind, typed, unit, meaning, prefix)
        for counter, event in events.items():
            parts = [prefix + part for part in event.get("sum_of", ())]
            if parts and counter not in inputs and all(part in self.known for part in parts):
                entry = Entry(formula=" + ".join(parts), integer=True)
                self._add(
                    prefix + counter, "counter", entry, event["unit"], event["meaning"], prefix
                )
            for name in event["names"]:
                if name not in side.metrics:
                    self.aliases |= {name: counter, prefix + name: prefix + counter}

    def _add_metrics(self, side: Side) -> None:
        printed = self._printed(side)
        for key, (column, name) in _metrics_of(side).items():
            label = name.label.casefold()
            self.aliases[column.name.casefold()] = self.headers[plain_header(column.header)] = label
            if key in printed and key not in side.platform.blank:
                # msprof op has its own formulas, and some of its ratios are not of the core's time.
                is_own = self._cleaned.table.is_by_block and key != "core_time"
                load = partial(self._exported, printed[key], name.entry.formula or "")
                entry = replace(
                    name.entry, load=load, formula=None if is_own else name.entry.formula
                )
                self.known.setdefault(label, replace(name, entry=entry))
            elif not side.lacks(key):
                self.known.setdefault(label, name)

    def _exported(self, column: Column, text: str) -> Floats:
        """A printed metric, with times recomputed where a missing block count made them zero."""
        values = self._cleaned.printed(column)
        if (
            column.header.endswith("(us)")
            and (untimed := self._cleaned.untimed(column.prefix)).any()
        ):
            values[untimed] = self.compute(text)[untimed]
        return values

    def _add_whole_task(self, layout: Layout) -> None:
        printed = self._cleaned.table.printed
        for metric in layout.whole.values():
            line, column = metric.line, metric.column
            load = (
                partial(self._exported_whole, column, line.source()) if column in printed else None
            )
            self._add(line.name, "metric", Entry(load, line.source()), line.unit, line.comment)
        for column in (*printed, *(metric.column for metric in layout.whole.values())):
            self.headers.setdefault(plain_header(column.header), column.name.casefold())
            if column in printed and column.name.casefold() not in self.aliases:
                self._add(
                    column.name,
                    "metric",
                    stored(printed[column]),
                    "",
                    marked("A column of the file"),
                )

    def _exported_whole(self, column: Column, text: str) -> Floats:
        """msprof prints 0 where it has nothing to divide by, and a database has no such column."""
        values, computed = self._cleaned.table.printed[column], self.compute(text)
        return np.where(np.isnan(values) | ((values == 0) & np.isnan(computed)), computed, values)

    def _add_main_side(self, layout: Layout) -> None:
        """Each name with no prefix, which stands for that of each task's main side."""
        on_cube = stored(self._cleaned.on_cube, integer=True)
        self._add(
            "on_cube", "column", on_cube, "", marked("1 where the main side is the cube, else 0")
        )
        prefixes = layout.platform.prefixes
        for bare in dict.fromkeys(key[4:] for key in self.known if key.startswith(prefixes)):
            options = [prefix + bare for prefix in prefixes if prefix + bare in self.known]
            there = [*filter(self.is_there, options)]
            usable = there or options
            cube, vector = (
                prefix + bare if prefix + bare in usable else _MISSING for prefix in prefixes
            )
            like = self.known[usable[0]]
            entry = Entry(formula=f"if(on_cube, {cube}, {vector})", integer=like.entry.integer)
            if len(there) == 1:
                note = partial(advice.about_one_side, self._cleaned, bare, usable[0][:4])
                entry = replace(entry, note=note)
            elif {cube, vector} <= self._cleaned.table.counts.keys() and bare != "record_time":
                entry = replace(entry, load=partial(self._cleaned.main_count, bare))
            self._add(like.label[4:], like.kind, entry, like.unit, like.meaning)
