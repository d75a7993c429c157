"""The names that analyses add to formulas: FLOPs, bytes, MFU, and how busy each pipe is."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from ascend_nb.chips import Chip
from ascend_nb.chips.api import cube_rate
from ascend_nb.formula.api import (
    Definition,
    Entry,
    Floats,
    Groups,
    Mask,
    Positions,
    parse,
    parse_line,
)
from ascend_nb.locale import marked, tr
from ascend_nb.ops.api import Device, Durations, Load
from ascend_nb.profile import advice
from ascend_nb.profile.analysis.diagnosis.dynamic_shapes import dynamic_kernels
from ascend_nb.profile.analysis.kernel.launches import BALANCE
from ascend_nb.profile.analysis.kernel.pipes import Pipe, SideCounters, facts
from ascend_nb.profile.analysis.kernel.work import Assumptions, TaskWork, device_of
from ascend_nb.profile.analysis.step import timeline
from ascend_nb.profile.cleaned import CleanedTasks
from ascend_nb.profile.names import Name, Names

FLOPS_NOTE = marked("FLOPs and MFU are estimates, from shapes or else from counters.")
BYTES_NOTE = marked(
    "Bytes from shapes are an estimate: each input read once and each output written once."
)
EXPECTED_NOTE = marked(
    "Expected times are modelled, from measured kernels of the vendor's library."
)
GIVEN_NOTE = marked("Some FLOPs, bytes or peaks are those that were given to assuming().")


@cache
def _sheet() -> list[Definition]:
    return parse((Path(__file__).parents[1] / "data/derived.sheet").read_text(encoding="utf-8"))


class Derived:
    """``known`` by key. Values are computed when they are first used."""

    def __init__(
        self,
        cleaned: CleanedTasks,
        names: Names,
        chips: tuple[Chip, ...],
        work: TaskWork,
        given: Assumptions,
    ) -> None:
        self._cleaned, self._names, self._chips = cleaned, names, chips
        self._work, self._given = work, given
        self.known: dict[str, Name] = {}
        self._lacking: set[str] = set()
        self._is_built_in = cache(names.is_there)
        prefixes = cleaned.table.layout.platform.prefixes if cleaned.table.layout else ()
        self.sides = [SideCounters(side, self._is_built_in, names.compute) for side in prefixes]
        self.pipes: list[Pipe] = [pipe for side in self.sides for pipe in side.pipes]
        self._add_columns()
        self._add_expected()
        self._add_checks()
        for unit, about in facts("pipe").items():
            shares = [pipe.share for pipe in self.pipes if pipe.unit == unit]
            body = f"greatest({', '.join(shares)})" if shares else f"{about['metrics'][0]}_ratio"
            self._add_line(parse_line(f"{unit}_busy [fraction] = {body}  # {about['meaning']}"))
        for line in _sheet():
            self._add_line(line)

    def is_there(self, key: str) -> bool:
        if key in self._names.known or key not in self.known:
            return self._is_built_in(key)
        return key not in self._lacking

    def _add(
        self, name: str, unit: str, meaning: str, load: Callable[[], Any], note: str = ""
    ) -> None:
        self.known[name] = Name(name, "column", Entry(load, note=note), unit, meaning)

    @cached_property
    def overcounted(self) -> Mask:
        """Where either side counted more cycles than fit in the duration."""
        masks = (side.overcounted for side in self.sides)
        found: Mask = np.logical_or.reduce([np.zeros(self._cleaned.table.size, bool), *masks])
        return found

    def _add_checks(self) -> None:
        meaning = marked("1, or missing where more cycles were counted than fit in the duration")
        self._add("cycles_ok", "", meaning, lambda: np.where(self.overcounted, np.nan, 1))
        scales = marked("What analyses multiply pipe times by, so that they fit in the duration")
        for side in self.sides:
            self._add(f"{side.side}cycles_ok", "", meaning, side.cycles_ok)
            self._add(f"{side.side}time_scale", "", scales, side.time_scale)

    def _add_columns(self) -> None:
        work, given, add = self._work, self._given, self._add
        meaning = marked(
            "One of: matmul, attention, convolution, cast, layout, communication, other"
        )
        add("op_class", "", meaning, lambda: work.op_class)
        add(
            "class_share",
            "fraction",
            marked("The op class's share of compute time"),
            self._class_share,
        )
        add(
            "kernel_share",
            "fraction",
            marked("The kernel's share of compute time"),
            self._kernel_share,
        )
        meaning = marked(
            "The kernel's share of compute time, or its type's if that has dynamic shapes"
        )
        add("finding_share", "fraction", meaning, self._finding_share)
        meaning = marked(
            "1 where the kernel also moves data between ranks, as MatmulAllReduce does"
        )
        add("communicates", "", meaning, partial(work.each_task, lambda calls: calls.communicates))
        for name, meaning, remarks in (
            ("flops", marked("1 where shape_flops is only an upper bound"), work.flops_remarks),
            ("bytes", marked("1 where shape_bytes is only an upper bound"), work.bytes_remarks),
        ):
            add(f"shape_{name}_is_bound", "", meaning, partial(work.is_bound, remarks))
        meaning = marked("From msprof op: the mean core time divided by the slowest core's")
        balance = self._cleaned.table.extras.get(BALANCE, np.nan)
        add(BALANCE, "fraction", meaning, lambda: balance)
        add(
            "on_cores",
            "",
            marked("1 where the task ran on the cube or vector cores"),
            work.on_cores,
        )
        idle = partial(timeline.idle_before, self._cleaned)
        add(
            "idle_us",
            "us",
            marked("How long the device had run nothing when the task started"),
            idle,
        )
        for name, unit, meaning, note in (
            (
                "shape_flops",
                "FLOP",
                marked("FLOPs by the shapes, with dense attention"),
                FLOPS_NOTE,
            ),
            ("most_flops", "FLOP", marked("The most arithmetic that the shapes allow"), FLOPS_NOTE),
            ("alignment", "bytes", marked("The alignment of a matmul's input rows, up to 512"), ""),
            (
                "row_fill",
                "fraction",
                marked("How full a matmul input row's 512-byte lines are"),
                "",
            ),
            ("key_length", "", marked("The length of an attention's key sequence"), ""),
        ):
            add(name, unit, meaning, partial(work.figure, name.removeprefix("shape_")), note)
        for name, ways, meaning in (
            ("shape", ("in", "out"), marked("The size of the inputs and outputs")),
            ("input", ("in",), marked("The size of the inputs")),
            ("output", ("out",), marked("The size of the outputs")),
        ):
            add(f"{name}_bytes", "bytes", meaning, partial(work.traffic, *ways), BYTES_NOTE)
        rate_note = advice.about_figure(
            "cube_ops_per_cycle",
            next(iter(self._chips), None),
            self._chips,
            picked=self._cleaned.chip is not None,
        )
        meaning = marked("Operations of one cube in one cycle, for the task's dtype")
        add("cube_rate", "operations", meaning, self._cube_rates, rate_note)
        note = GIVEN_NOTE if given != Assumptions() else ""
        for name, unit, load in (
            ("flops", "FLOP", partial(work.given, given.flops)),
            ("bytes", "bytes", partial(work.given, given.bytes)),
            ("peak", "FLOP/s", partial(work.by_dtype, self.given_peak)),
        ):
            add(f"given_{name}", unit, marked("The value given to assuming()"), load, note)

    def _add_expected(self) -> None:
        chip = next((each for each in self._chips if Device.of(each)), None)
        note = marked(
            "Expected times are missing: they need an A2 or A3 chip of known memory bandwidth."
        )
        if chip:
            is_picked = self._cleaned.chip is not None
            assumed = advice.about_figure("hbm_bw_tb_s", chip, self._chips, picked=is_picked)
            note = f"{tr(EXPECTED_NOTE)} {assumed}"
        for name, side, meaning in (
            (
                "expected_us",
                None,
                marked("How long the library's kernel takes for these shapes, modelled"),
            ),
            ("expected_low_us", "low", marked("About 1 library kernel in 10 is faster than this")),
            (
                "expected_high_us",
                "high",
                marked("About 1 library kernel in 10 is slower than this"),
            ),
        ):
            self._add(name, "us", meaning, partial(self._expected, side), note)

    @cached_property
    def _durations(self) -> Durations | None:
        device = device_of(self._chips, self._cleaned.table.hardware)
        return Durations(Load.of(self._work.calls), device) if device else None

    def _expected(self, side: str | None) -> Floats | float:
        if not (found := self._durations):
            return np.nan
        times = self._work.each_task(lambda _: found.limit(side) if side else found.us)
        return np.where(self._work.on_cores(), times, np.nan)

    def cube_rate(self, dtype: str | None, *, hf32: bool = False) -> float:
        key = (dtype or "").replace("f", "fp", dtype != "bf16").replace("i", "int")
        rates = (cube_rate(chip, key, hf32=hf32) for chip in self._chips)
        return float(next(filter(None, rates), np.nan))

    def _cube_rates(self) -> Floats:
        rates = self._work.by_dtype(self.cube_rate)
        if (may_round := np.asarray(self._cleaned.column("hf32") == "YES")).any():
            rates[may_round] = self._work.by_dtype(partial(self.cube_rate, hf32=True))[may_round]
        return rates

    def given_peak(self, dtype: str | None) -> float:
        peaks = self._given.peak_tflops
        return 1e12 * peaks.get(dtype, peaks.get(None, np.nan))

    def _class_share(self) -> Floats:
        return self._share_of(self._work.op_class.codes)

    @cached_property
    def _kernels(self) -> Groups:
        keys = {name: self._cleaned.column(name).codes for name in ("type", "input_shapes")}
        return Groups.of(keys, self._cleaned.table.size)

    @cached_property
    def is_dynamic(self) -> Mask:
        """Where a task's type has dynamic shapes."""
        keys, labels = self._kernels.keys, self._cleaned.column("input_shapes").categories
        found: Mask = dynamic_kernels(keys["type"], keys["input_shapes"], labels)[
            self._kernels.codes
        ]
        return found

    def _kernel_share(self) -> Floats:
        return self._share_of(self._kernels.codes)

    def _finding_share(self) -> Floats:
        of_type = self._share_of(self._cleaned.column("type").codes.astype(np.intp) + 1)
        return np.where(self.is_dynamic, of_type, self._kernel_share())

    def _share_of(self, codes: Positions) -> Floats:
        times = np.fmax(self._cleaned.column("duration_us"), 0) * self._work.is_compute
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
