"""A schedule's run on some data."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ascend_nb.common.html import page, tagged
from ascend_nb.errors import AscendError, counted, listing
from ascend_nb.schedule.job import Array, Job, shape_text
from ascend_nb.schedule.machine import blank, origins, simulate
from ascend_nb.schedule.steps import Step

DATA_KINDS = ("random", "ones", "cancelling")


def read_array(given: object, name: str, job: Job) -> Array:
    """The user's values in the tile's dtype. Floats are rounded, and nothing else may change."""
    wanted = f"{name} must be a {shape_text(job.valid)} array of real numbers (the valid shape)"
    try:
        values = np.asarray(given)
    except ValueError:
        raise AscendError(f"{wanted}, but its rows differ in length.") from None
    if not np.can_cast(values.dtype, np.float64, "same_kind"):
        held = "None" if given is None else f"{type(given).__name__} of {values.dtype.name}"
        raise AscendError(f"{wanted}, but is {held}.")
    if values.shape != job.valid:
        raise AscendError(f"{wanted}, but has the shape {values.shape}.")
    with np.errstate(all="ignore"):
        cast = values.astype(job.numpy)
    lost = np.isinf(cast) & np.isfinite(values) if job.is_float else cast != values
    if lost.any():
        row, column = np.argwhere(lost)[0]
        raise AscendError(
            f"{name}[{row}, {column}] is {values[row, column]}, which {job.dtype} cannot hold. "
            "Change the data or the dtype."
        )
    return cast


def synthetic(job: Job, kind: str) -> list[Array]:
    """Seeded inputs that suit the op."""
    if (kind := kind.strip().lower()) not in DATA_KINDS:
        raise AscendError(f"Unknown data {kind!r:.60}. Use {listing(DATA_KINDS)}, or an array.")
    random, arrays = np.random.default_rng(0), []
    for _ in job.inputs:
        values = random.standard_normal(job.valid)
        if kind == "ones":
            values = np.ones(job.valid)
        elif kind == "cancelling":
            values += _cancelling(job, random)
        elif not job.is_float:
            values = np.ceil(np.abs(values) * 4) * np.sign(values)
        elif job.op == "rowprod":
            values = np.exp(values / np.sqrt(job.valid[1]))
        arrays.append((np.abs(values) if job.op == "sqrt" else values).astype(job.numpy))
    return arrays


def _cancelling(job: Job, random: np.random.Generator) -> Array:
    """Large values that sum to nothing along the axis that is reduced."""
    axis = int(job.family != "column")
    lines, length = job.valid[1 - axis], job.valid[axis]
    half = random.uniform(0.5, 1, (lines, length // 2)) * (1e5 if job.dtype == "f32" else 100)
    large = random.permuted(np.hstack([half, -half, np.zeros((lines, length % 2))]), axis=1)
    return large if axis else large.T


def _extent(indexes: "pd.Series[int]", noun: str) -> str:
    low, high = indexes.min(), indexes.max()
    return f"{noun} {low}" if low == high else f"{noun}s {low} to {high}"


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """A schedule, executed on a simulated vector core.

    ``output`` is 1-D for a reduction and has the valid shape otherwise. ``steps`` has a Step for
    each instruction, and ``problems`` are the schedule's.
    """

    output: Array
    steps: Sequence[Step]
    problems: list[str]
    _job: Job
    _inputs: list[Array]
    _written: list[Array]

    @cached_property
    def expected(self) -> Array:
        """NumPy's result on the same inputs: in float64 for floats, and wrapping for integers."""
        return self._job.expected(self._inputs)

    @cached_property
    def tensors(self) -> dict[str, Array]:
        """Each tensor's final contents, by name."""
        job = self._job
        memory = simulate(job, self.steps, self._inputs)[0]
        return {name: job.window(memory, name, shape) for name, shape in job.tiles.items()}

    @property
    def error(self) -> float:
        """The largest absolute difference from ``expected``. NaN if one side alone is NaN."""
        return float(self._errors(self.output).max())

    @property
    def relative_error(self) -> float:
        """The largest difference as a share of its expected value, over those that are not 0."""
        return self._relative(self.output)

    def _errors(self, output: Array) -> Array:
        same = (output == self.expected) | (np.isnan(output) & np.isnan(self.expected))
        with np.errstate(all="ignore"):
            return np.where(same, 0, np.abs(output.astype(float) - self.expected))

    def _relative(self, output: Array) -> float:
        errors = self._errors(output)
        counts = (errors != 0) & (self.expected != 0)
        with np.errstate(all="ignore"):
            return float((errors[counts] / np.abs(self.expected[counts])).max(initial=0))

    def inputs_of(
        self,
        tile: str,
        row: int,
        column: int = 0,
        *,
        step: int | None = None,
        repeat: int | None = None,
    ) -> pd.DataFrame:
        """Everything that flowed into an element: its tile, row, column, and how many times.

        By default the element is taken at the end. ``step`` stops after that many steps, and
        ``repeat`` after that many repeats of the last of them.
        """
        job = self._job
        if not isinstance(tile, str) or tile not in job.tiles:
            raise AscendError(f"There is no tile {tile!r:.40}. The tiles are {listing(job.tiles)}.")
        rows, columns = job.tiles[tile]
        limits = {"row": (row, rows - 1), "column": (column, columns - 1)}
        limits |= {"step": (step or 0, len(self.steps)), "repeat": (repeat or 0, 2**31)}
        for name, (value, most) in limits.items():
            if not isinstance(value, numbers.Integral) or not 0 <= value <= most:
                raise AscendError(f"{name} is a whole number from 0 to {most}, but got {value!r}.")
        parts = []
        for name, times in self._origins(tile, row * columns + column, step, repeat).items():
            cells = np.flatnonzero(times)
            found = dict(zip(("row", "column"), np.divmod(cells, job.tiles[name][1]), strict=True))
            parts.append(pd.DataFrame({"tile": name, **found, "times": times[cells]}))
        return pd.concat(parts, ignore_index=True)

    def _origins(
        self, tile: str, cell: int, step: int | None, repeat: int | None
    ) -> dict[str, Array]:
        marks = blank(self._job, 0, float)
        marks[tile][cell] = 1
        found = origins(self._job, self.steps[:step], marks, repeat)
        return {name: times[:-1] for name, times in found.items()}

    def _lineage(self, tile: str, row: int, column: int, inputs: pd.DataFrame) -> str:
        """The result of ``inputs_of`` in words, with the blocks that it spans."""
        job, parts = self._job, []
        for name, part in inputs.groupby("tile", sort=False):
            cells = part["row"] * job.tiles[str(name)][1] + part["column"]
            rows, columns = (_extent(part[axis], axis) for axis in ("row", "column"))
            blocks = counted((cells // job.block_of(str(name))).nunique(), "block")
            kind = "value" if name in job.inputs else "unwritten value"
            parts.append(f"{counted(len(part), kind)} of {name} ({rows}, {columns}; {blocks})")
        again = int((inputs["times"] > 1).sum())
        twice = f" {again:,} of them went in more than once." if again else ""
        return f"{tile}[{row}, {column}] comes from {' and '.join(parts) or 'no input'}.{twice}"

    @property
    def _accuracy(self) -> str:
        job = self._job
        if not job.is_float:
            wrong = np.count_nonzero(self.output != self.expected)
            return f"Differs from NumPy in {counted(wrong, 'value')}." if wrong else "Equals NumPy."
        if self.error == 0:
            return "No rounding error against float64 on this data."
        if not np.isfinite(self.error):
            return "Some results are infinite, NaN or unwritten where float64's are numbers."
        with np.errstate(all="ignore"):
            once = self._relative(self.expected.astype(job.numpy))
        return (
            f"Error against float64: up to {self.error:.2g} absolute and {self.relative_error:.2g} "
            f"relative. Rounding only once, to {job.dtype}, would give {once:.2g} relative."
        )

    def __repr__(self) -> str:
        counts = f"{counted(len(self.steps), 'step')}, {counted(len(self.problems), 'problem')}"
        return f"<Run of {self._job}, simulated: {counts}. {self._accuracy}>"

    def _repr_html_(self) -> str:
        frame = pd.DataFrame({"output": self.output.ravel(), "expected": self.expected.ravel()})
        lines = [f"Run of {self._job}, simulated. {self._accuracy}", *self.problems]
        return page(tagged("p", *lines), frame.to_html(max_rows=10))
