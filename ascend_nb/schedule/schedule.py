"""A schedule, and the vendor's plan for a job."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from ascend_nb.chips import Chip
from ascend_nb.common.html import page, tagged
from ascend_nb.errors import AscendError, counted
from ascend_nb.schedule import check
from ascend_nb.schedule.ascendc.export import as_ascendc
from ascend_nb.schedule.cost import TIE, price, read_model, unmeasured
from ascend_nb.schedule.isa import Instruction, bounded, with_masks
from ascend_nb.schedule.job import Job, Shape, make_job
from ascend_nb.schedule.machine import execute
from ascend_nb.schedule.run import Run, read_array, synthetic
from ascend_nb.schedule.steps import Step, record, too_large
from ascend_nb.schedule.text.export import as_intrinsics, as_text, quoted, split_lines
from ascend_nb.schedule.text.words import instruction_text
from ascend_nb.schedule.vendor.legacy import imitation, legacy_cycles, records
from ascend_nb.schedule.vendor.planner import advise, draft

ShapeLike = Sequence[int] | str
FOUND, TYPED = "search", "custom"


@dataclass(frozen=True, repr=False)
class Schedule:
    """Vector instructions that compute an op on tiles in the unified buffer of an A2 or A3 core.

    ``plan``, ``parse``, ``search`` and ``from_ascendc`` make one. ``path`` is the name of the
    vendor's path, or "custom", "search", "ascendc" or "replay", and ``why`` says in words how the
    schedule came about.
    """

    path: str
    why: str = field(compare=False)
    _job: Job
    _instructions: tuple[Instruction, ...]
    _bugs: tuple[str, ...] = ()
    _vendor: "Schedule | None" = field(default=None, compare=False)
    _typed: str = field(default="", compare=False)
    _lines: tuple[int, ...] = field(default=(), compare=False)  # of _typed, for each instruction

    @property
    def op(self) -> str:
        """The op's name, such as "rowsum"."""
        return self._job.op

    @property
    def dtype(self) -> str:
        """One of "f32", "f16", "i32" and "i16"."""
        return self._job.dtype

    @property
    def shape(self) -> Shape:
        """The rows and columns of the source tile."""
        return self._job.shape

    @property
    def valid(self) -> Shape:
        """The rows and columns that hold data."""
        return self._job.valid

    @property
    def tmp_bytes(self) -> int:
        """The size of the scratch tile."""
        return self._job.tile_bytes("tmp")

    @property
    def problems(self) -> list[str]:
        """What would go wrong on the device, whatever the data. Empty for a sound schedule."""
        return list(self._problems)

    @cached_property
    def advice(self) -> str:
        """The changes to the tiles that would reach a faster path of the vendor's."""
        vendor = self.vendor
        return advise(vendor._job, vendor.path, vendor.cycles())

    @property
    def vendor(self) -> "Schedule":
        """The vendor's schedule for the same job, which gains are measured against."""
        return self._vendor or self

    @property
    def text(self) -> str:
        """The text form, which ``parse`` reads back."""
        return as_text(self._job, self._instructions)

    @property
    def intrinsics(self) -> str:
        """A listing of the device's intrinsics. It has not been compiled or run on hardware."""
        return as_intrinsics(self._job, self._instructions)

    @property
    def ascendc(self) -> str:
        """Ascend C calls that ``from_ascendc`` reads back. They have not been compiled."""
        return as_ascendc(self._job, self._instructions)

    @property
    def frame(self) -> pd.DataFrame:
        """A row for each instruction, with its modelled cycles under the stage model.

        ``cost_is_assumed`` marks an instruction whose latency nobody has measured.
        """
        texts = [instruction_text(*each, self._job) for each in with_masks(self._instructions)]
        cycles = price(self._job, self._instructions, "stage").each
        steps = range(1, len(texts) + 1)
        assumed = unmeasured(self._instructions)
        frame = pd.DataFrame({"step": steps, "instruction": texts, "stage_cycles": cycles})
        return frame.assign(cost_is_assumed=[each.name in assumed for each in self._instructions])

    def to_list(self) -> list[list[Any]]:
        """The vector unit's instructions: each a name, then operands in the device's order.

        Work that the scalar unit does is not among them.
        """
        return [
            [each.name, *each.arguments()] for each in self._instructions if each.kind != "fold"
        ]

    def legacy_trace(self) -> list[list[Any]]:
        """The records that pto-isa's first cost model keeps: names and repeats, no addresses."""
        if self._instructions != self.vendor._instructions:
            return list(records(self._instructions))
        return imitation(self._job, self.vendor.path, self._instructions)

    def cycles(self, model: str = "stage") -> int:
        """Modelled cycles, under "stage", "stage-harsh", "pto" or "pto-legacy".

        The last two are upstream's, and charge nothing for the repeats of count mode.
        """
        if (model := read_model(model)) == "pto-legacy":
            return legacy_cycles(self.legacy_trace(), self.dtype)
        return price(self._job, self._instructions, model).total

    def gain(self, model: str = "stage") -> float:
        """The vendor's modelled cycles over this schedule's. NaN where a model charges nothing."""
        cycles = self.cycles(model)
        return self.vendor.cycles(model) / cycles if cycles else float("nan")

    @property
    def verdict(self) -> str:
        """The gain in words, under the stage model and its pessimistic variant."""
        if self._faults:
            return "Not scored against the vendor's schedule until its problems are mended."
        parts = []
        for model in ("stage", "stage-harsh"):
            gain = self.gain(model)
            word = "faster" if gain >= TIE else "slower" if gain <= 1 / TIE else "a tie"
            cycles = f"{self.cycles(model):,} cycles against {self.vendor.cycles(model):,}"
            parts.append(f"{word} under {model} ({gain:.2f}x, {cycles})")
        vendor = self.vendor
        tmp = f" with {vendor.tmp_bytes:,} bytes of tmp" if vendor.tmp_bytes else ""
        unfit = "" if vendor._job.fits else ", whose tmp does not fit the buffer"
        return (
            f"Against the vendor's {vendor.path}{unfit or tmp}: {parts[0]}, and {parts[1]}. "
            f"All modelled; under {TIE}x counts as a tie."
        )

    def run(self, src: ArrayLike | str = "random", src1: ArrayLike | None = None) -> Run:
        """Execute the schedule in its own dtype, on arrays of the valid shape.

        ``src`` may also name synthetic data: "random", "ones" or "cancelling".
        """
        job = self._job
        if not min(job.valid):
            raise AscendError(f"{job} has nothing to run on, because its valid shape is empty.")
        if src1 is not None and "src1" not in job.inputs:
            raise AscendError(f"{job.op} takes one array. Leave src1 out.")
        if "src1" in job.inputs and src1 is None and not isinstance(src, str):
            raise AscendError(f"{job.op} takes two arrays, src and src1, but got one.")
        steps = self._steps
        inputs = synthetic(job, src) if isinstance(src, str) else [read_array(src, "src", job)]
        if src1 is not None:
            inputs[1:] = [read_array(src1, "src1", job)]
        output, written = execute(job, steps, inputs)
        return Run(output, steps, self.problems, job, inputs, written)

    @cached_property
    def _steps(self) -> tuple[Step, ...]:
        return record(self._job, self._instructions)

    def _label(self, at: int) -> str:
        return f"Line {self._lines[at]}" if self._lines else f"Step {at + 1}"

    @cached_property
    def _faults(self) -> tuple[str, ...]:
        """The problems of the instructions themselves."""
        job, whole = self._job, list[str]()
        faults = list(check.of_the_encoding(job, self._instructions))
        if reason := too_large(job, self._instructions):
            whole.append(f"Its reads and writes were not checked: {reason}.")
        elif min(job.valid):
            found, written = check.of_the_steps(job, self._steps, self._label)
            faults += found
            whole += check.of_the_output(job, written)
            if self.path == TYPED and not whole:
                whole += check.of_the_result(job, self._steps)
        typed = split_lines(self._typed)
        worded = (
            f"{words} {quoted(typed[self._lines[at] - 1])}" if typed else words
            for at, words in check.worded(faults, self._label)
        )
        if typed and any("past the end of tmp" in words for _, _, words in faults):
            whole.append("To make tmp larger, give its size on the first line, as in 'tmp 64x64'.")
        return (*self._bugs, *worded, *whole)

    @property
    def _problems(self) -> tuple[str, ...]:
        return (*check.of_the_chip(self._job), *self._faults)

    @property
    def _summary(self) -> str:
        work = sum(each.kind not in ("state", "fold") for each in self._instructions)
        return f"{counted(work, 'vector instruction')}, {self.cycles():,} cycles (stage model)"

    def __repr__(self) -> str:
        problems = f", {counted(len(self._problems), 'problem')}" if self._problems else ""
        return f"<Schedule {self._job}: {self.path}, {self._summary}{problems}>"

    def _repr_html_(self) -> str:
        lines = [self.why, self.verdict if self._vendor else self.advice]
        lines += [f"Problem: {each}" for each in self._problems]
        title = tagged("b", f"{self._job}: {self.path}, {self._summary}")
        return page(title, tagged("p", *lines), self.frame.to_html(index=False, max_rows=30))


def planned(job: Job) -> Schedule:
    job, path, why, instructions, bugs = draft(job)
    return Schedule(path, why, job, bounded(instructions, str(job)), bugs)


def plan(
    op: str,
    shape: ShapeLike,
    dtype: object = "f32",
    valid: ShapeLike | None = None,
    static_valid: bool = True,
    dst_tile: ShapeLike | None = None,
    tmp_tile: ShapeLike | None = None,
    inplace: bool = False,
    scalar: float = 1,
    chip: str | Chip | None = None,
) -> Schedule:
    """The schedule that the vendor's tile library emits for an op on A2 and A3.

    ``valid`` is the part of the tile that holds data, and ``static_valid`` says whether the
    compiler knows it. By default dst is packed, tmp is just large enough, and the buffer is A2's.
    ``scalar`` is the operand of adds, muls, mins, divs and rdivs.
    """
    return planned(
        make_job(op, shape, dtype, valid, static_valid, dst_tile, tmp_tile, inplace, scalar, chip)
    )
