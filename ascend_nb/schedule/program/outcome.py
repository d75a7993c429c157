"""A program's run, and how it differs from what was expected."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ascend_nb.common.html import page, tagged
from ascend_nb.errors import AscendError, listing
from ascend_nb.schedule.job import Array
from ascend_nb.schedule.program.buffer import Buffer
from ascend_nb.schedule.program.placed import flowed
from ascend_nb.schedule.run import Run

# What rounding may explain: a share of the value, plus a tenth of that share of the largest one.
_SLACK = {"f32": 1e-4, "f16": 1e-2, "bf16": 4e-2}


def read_expected(given: object, buffer: Buffer) -> dict[str, Array]:
    if not isinstance(given, Mapping):
        raise AscendError(f"expected maps a tensor's name to an array, but got {given!r:.60}.")
    found = {}
    for name, values in given.items():
        if name not in buffer.named:
            raise AscendError(
                f"expected names {name!r:.40}, which is not in {listing(buffer.named)}."
            )
        tensor = buffer.named[name]
        try:
            found[name] = np.array(values, float).reshape(tensor.shape)
        except (TypeError, ValueError):
            raise AscendError(
                f"The expected {name} must be {tensor.size:,} numbers, as {name} is."
            ) from None
    return found


def differing(
    buffer: Buffer, tensors: dict[str, Array], wanted: dict[str, Array]
) -> dict[str, Array]:
    """The elements that differ by more than rounding. An expected NaN stands for any value."""
    found = {}
    for name, values in wanted.items():
        slack = _SLACK.get(buffer.dtype_of(name), 0)
        floor = slack / 10 * np.abs(values[np.isfinite(values)]).max(initial=0)
        with np.errstate(all="ignore"):
            agrees = np.isclose(tensors[name].astype(float), values, slack, floor)
        found[name] = np.flatnonzero(~agrees & ~np.isnan(values))
    return {name: cells for name, cells in found.items() if cells.size}


def in_words(buffer: Buffer, wrong: dict[str, Array]) -> str:
    return listing(
        f"{len(cells):,} of {buffer.cells[name]:,} elements of {name} "
        f"(first {buffer.place(name, cells[0])})"
        for name, cells in wrong.items()
    )


@dataclass(frozen=True, repr=False, eq=False)
class Outcome(Run):
    """``output`` is the tensor that was written last, or the first that has expected values."""

    _job: Buffer
    _final: dict[str, Array]
    _wanted: dict[str, Array]
    _is_edit: bool
    """Whether ``_wanted`` is only what an earlier text gave."""

    @cached_property
    def tensors(self) -> dict[str, Array]:
        if not self._job.has_values:
            raise AscendError("The simulator's logs hold no values, so a replay has no results.")
        return self._final

    @cached_property
    def expected(self) -> Array:
        if not self._wanted or self._is_edit:
            raise AscendError("Nothing says what this should give. Pass from_ascendc expected=.")
        wanted = next(iter(self._wanted.values()))
        return np.where(np.isnan(wanted), self.output.astype(float), wanted)

    @cached_property
    def _wrong(self) -> dict[str, Array]:
        return differing(self._job, self._final, self._wanted)

    def _origins(
        self, tile: str, cell: int, step: int | None, repeat: int | None
    ) -> dict[str, Array]:
        tensor, marks = self._job.named[tile], np.zeros(self._job.extent + 8)
        marks[tensor.address + cell * tensor.itemsize :][: tensor.itemsize] = 1
        marks = flowed(self.steps[:step], marks, repeat)
        return {
            each.name: marks[each.address : each.end].reshape(-1, each.itemsize).max(axis=1)
            for each in self._job.tensors
        }

    @property
    def _accuracy(self) -> str:
        if not self._job.has_values:
            return "The values are unknown, because the simulator's logs hold none."
        if not self._wanted:
            return "Not checked, because no expected values were given."
        wrong = in_words(self._job, self._wrong)
        if self._is_edit and wrong:
            return f"Your edit changes {wrong}. The last step marks them."
        if self._is_edit:
            return "The results are those of the first text, rounding apart."
        if wrong:
            return f"The result differs from the expected in {wrong}. The last step marks them."
        return f"Equals the expected {listing(self._wanted)}, rounding apart."

    def _repr_html_(self) -> str:
        lines = tagged("p", f"Run of {self._job}, simulated. {self._accuracy}", *self.problems)
        with np.printoptions(threshold=8, precision=4):
            values = {name: str(each.ravel()) for name, each in self._final.items()}
        return page(lines, pd.Series(values, dtype=str).to_frame("values").to_html())
