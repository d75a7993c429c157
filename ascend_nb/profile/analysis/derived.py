"""The names that analyses add to formulas: FLOPs, bytes, MFU, and how busy each pipe is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from ascend_nb.chips import Chip
from ascend_nb.formula.api import Definition, Entry, Floats, Groups, Positions, parse, parse_line
from ascend_nb.profile import advice
from ascend_nb.profile.analysis import timeline
from ascend_nb.profile.analysis.flops import facts
from ascend_nb.profile.analysis.launches import BALANCE
from ascend_nb.profile.analysis.work import Given, Work
from ascend_nb.profile.names import Name, Names
from ascend_nb.profile.truth import Truth

FLOPS_NOTE = "FLOPs and MFU are estimates, from shapes or else from counters."
BYTES_NOTE = "Bytes from shapes are an estimate: each input read once and each output written once."
GIVEN_NOTE = "Some FLOPs, bytes or peaks are those that were given to assuming()."
_SIDES = {"aic_": " (cube side)", "aiv_": " (vector side)", "": ""}
_CYCLES_OK = (
    "cycles_ok = if(coalesce(task_cyc * 1e6 / max(freq, base_freq) / core_num"
    " > 3 * duration_us + 10, 0), 0 / 0, 1)"
    "  # 1, or missing where far more cycles were counted than fit in the duration"
)


@dataclass(frozen=True)
class Pipe:
    """A pipe of one side. ``stem`` begins the names of its time and its ratio."""

    unit: str
    side: str
    stem: str
    label: str

    @property
    def share(self) -> str:
        """A formula for its share of the duration. With no block count, that is its ratio."""
        return f"min(1, coalesce({self.stem}_time / duration_us, {self.stem}_ratio * cycles_ok))"


@cache
def _sheet() -> list[Definition]:
    return parse((Path(__file__).parent / "data/derived.sheet").read_text(encoding="utf-8"))


class Derived:
    """``known`` by key. Making them computes nothing: values are worked out when first used."""

    def __init__(
        self, truth: Truth, names: Names, chips: tuple[Chip, ...], work: Work, given: Given
    ) -> None:
        self._truth, self._names, self._chips = truth, names, chips
        self._work, self._given = work, given
        self.known: dict[str, Name] = {}
        self._lacking: set[str] = set()
        self._is_built_in = cache(names.is_there)
        self._add_columns()
        self._add_line(parse_line(_CYCLES_OK))
        for unit, about in facts("pipe").items():
            shares = [pipe.share for pipe in self.pipes if pipe.unit == unit]
            body = f"greatest({', '.join(shares)})" if shares else f"{about['metrics'][0]}_ratio"
            meaning = f"The share of the duration in which {about['label']} worked, on either side"
            self._add_line(parse_line(f"{unit}_busy [fraction] = {body}  # {meaning}"))
        for line in _sheet():
            self._add_line(line)

    def is_there(self, key: str) -> bool:
        if key in self._names.known or key not in self.known:
            return self._is_built_in(key)
        return key not in self._lacking

    @cached_property
    def pipes(self) -> list[Pipe]:
        """The pipes that this profile counts."""
        layout, found = self._truth.table.layout, []
        for side in layout.platform.prefixes if layout else ():
            for unit, about in facts("pipe").items():
                stems = (side + metric for metric in about["metrics"])
                if stem := next((s for s in stems if self._is_built_in(f"{s}_ratio")), None):
                    said = "" if unit in ("cube", "vector") else _SIDES[side]
                    found.append(Pipe(unit, side, stem, about["label"] + said))
        return found

    def _add_columns(self) -> None:
        work, given = self._work, self._given

        def add(
            name: str, unit: str, meaning: str, load: Callable[[], Any], note: str = ""
        ) -> None:
            self.known[name] = Name(name, "column", Entry(load, note=note), unit, meaning)

        classes = "matmul, attention, convolution, cast, layout, communication or other"
        add("op_class", "", classes, lambda: work.op_class)
        add("class_share", "fraction", "The op class's share of compute time", self._class_share)
        add("kernel_share", "fraction", "The kernel's share of compute time", self._kernel_share)
        meaning = "From msprof op: the mean time of the cores over that of the slowest"
        balance = self._truth.table.extras.get(BALANCE, np.nan)
        add(BALANCE, "fraction", meaning, lambda: balance)
        add("on_cores", "", "1 where the task ran on the cube or vector cores", work.on_cores)
        idle = partial(timeline.idle_before, self._truth)
        add("idle_us", "us", "How long the device had run nothing when the task started", idle)
        for name, unit, meaning, note in (
            ("shape_flops", "FLOP", "Arithmetic by the shapes, with attention dense", FLOPS_NOTE),
            ("alignment", "bytes", "What a matmul's input rows are a multiple of, to 512", ""),
            ("row_fill", "fraction", "The share of its 512-byte lines that such a row fills", ""),
            ("key_length", "", "The length of an attention's key sequence", ""),
        ):
            add(name, unit, meaning, partial(work.arithmetic, name), note)
        for name, ways in {"shape": ("in", "out"), "input": ("in",), "output": ("out",)}.items():
            meaning = f"The size of the {' and '.join(f'{way}puts' for way in ways)}"
            add(f"{name}_bytes", "bytes", meaning, partial(work.traffic, *ways), BYTES_NOTE)
        rate_note = advice.about_figure(
            "cube_ops_per_cycle",
            next(iter(self._chips), None),
            self._chips,
            picked=self._truth.chip is not None,
        )
        meaning = "Operations of one cube in one cycle, for the task's dtype"
        add("cube_rate", "operations", meaning, partial(work.by_dtype, self.cube_rate), rate_note)
        note = GIVEN_NOTE if given != Given() else ""
        for name, unit, load in (
            ("flops", "FLOP", partial(work.given, given.flops)),
            ("bytes", "bytes", partial(work.given, given.bytes)),
            ("peak", "FLOP/s", partial(work.by_dtype, self.given_peak)),
        ):
            add(f"given_{name}", unit, f"The {name} given to assuming()", load, note)

    def cube_rate(self, dtype: str | None) -> float:
        key = (dtype or "").replace("f", "fp", dtype != "bf16").replace("i", "int")
        rates = (chip.cube_ops_per_cycle.get(key) for chip in self._chips)
        return float(next(filter(None, rates), np.nan))

    def given_peak(self, dtype: str | None) -> float:
        peaks = self._given.peak_tflops
        return 1e12 * peaks.get(dtype, peaks.get(None, np.nan))

    def _class_share(self) -> Floats:
        return self._share_of(self._work.op_class.codes)

    def _kernel_share(self) -> Floats:
        keys = {name: self._truth.column(name) for name in ("type", "input_shapes")}
        return self._share_of(Groups.of(keys, self._truth.table.size).codes)

    def _share_of(self, codes: Positions) -> Floats:
        times = np.fmax(self._truth.column("duration_us"), 0) * self._work.is_compute
        shares: Floats = np.bincount(codes, times)[codes] / (times.sum() or np.nan)
        return shares

    def _add_line(self, line: Definition) -> None:
        formula = line.pruned(self.is_there)
        if formula is None:
            self._lacking.add(line.name)
            # Asking for one of the names that it lacks gives the way to collect that name.
            lacked = [node.word for node in line.uses if not self.is_there(node.word)]
            defined = [word for word in lacked if word in self._names.known or word in self.known]
            formula = defined[0] if defined else lacked[0].removeprefix("aic_").removeprefix("aiv_")
        entry = Entry(formula=formula)
        self.known[line.name] = Name(line.name, "metric", entry, line.unit, line.comment)
