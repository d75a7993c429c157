"""One step and rank of both runs, row beside row, with how far apart each row is."""

from functools import cached_property
from typing import Any

import numpy as np

from ascend_nb.common.progress import Advance
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr
from ascend_nb.precision.comparing.align import align
from ascend_nb.precision.comparing.difference import Difference, measure
from ascend_nb.precision.overflow import MEANT, UNWRITTEN, Overflows
from ascend_nb.precision.readers.tensors import read_saved, squeezed
from ascend_nb.precision.trace import NAN, Entry, Floats, Mask, Row, Trace, does, is_device

ROUNDINGS = 8
"""How many roundings' worth of error one call may add."""
_FLOAT32_ROUNDOFF = 2.0**-24
_FEWEST_TERMS = 1024
_MASKED = -1e4
"""Masks that avoid infinity are this or lower."""


def summing_error(terms: Floats) -> Floats:
    """Kernels add in float32, in any order, and the error grows as the root of the count."""
    error: Floats = ROUNDINGS * _FLOAT32_ROUNDOFF * np.sqrt(np.fmax(terms, _FEWEST_TERMS))
    return error


class Pair:
    """Row ``n`` is ``t[n]`` of the target beside ``b[n]`` of the bench; -1 is no row.

    ``error`` is relative: the L2 distance where both tensors were read (``is_measured``), or else
    the lower bound on it that the statistics give. It is infinite where the two differ in a
    way that has no size, such as in shape or in NaN. It is NaN where it is unknown.
    """

    def __init__(
        self, target: Overflows, bench: Overflows, advance: Advance = lambda _: None
    ) -> None:
        self.overflows = target, bench
        self.target, self.bench = target.trace, bench.trace
        self.links = align(self.target, self.bench)
        self.entries: list[Entry] = [
            self.target.entries[t] if t >= 0 else self.bench.entries[b] for t, b in self.links
        ]
        self._pair_rows()
        self.is_matched = (self.t >= 0) & (self.b >= 0)
        self.is_tensor = np.logical_or(*self.both("is_tensor"))
        self.is_result = np.logical_or(*self.both("is_result"))
        self.is_unwritten = self._in_state(UNWRITTEN)
        self.remarks: dict[int, str] = {}
        self.unreadable: list[int] = []
        self.differences: dict[int, Difference] = {}
        self._measured: dict[tuple[int, int], Difference | AscendError] = {}
        self.is_measured = np.zeros(len(self.t), bool)
        self.statistics_error = self._statistics_error()
        self.error = self.statistics_error.copy()
        self._compare_details(advance)

    def _pair_rows(self) -> None:
        slots = self.target.column("slot").tolist(), self.bench.column("slot").tolist()
        t: list[int] = []
        b: list[int] = []
        self.starts = [0]
        for entry, partner in self.links:
            ours, theirs = self.target.span(entry), self.bench.span(partner)
            if slots[0][ours.start : ours.stop] == slots[1][theirs.start : theirs.stop]:
                t += ours
                b += theirs
            else:
                left = {slots[1][at]: at for at in theirs}
                b += [*(left.pop(slots[0][at], -1) for at in ours), *left.values()]
                t += [*ours, *[-1] * len(left)]
            self.starts.append(len(t))
        self.t, self.b = np.array(t, np.intp), np.array(b, np.intp)
        self.owners = np.repeat(np.arange(len(self.links)), np.diff(self.starts))

    def both(self, column: str) -> tuple[Any, Any]:
        """One of a Trace's arrays, for each side of these rows."""
        return getattr(self.target, column)[self.t], getattr(self.bench, column)[self.b]

    def fields(self, name: str) -> tuple[Any, Any]:
        """One field of Row, for each side of these rows."""
        return self.target.column(name)[self.t], self.bench.column(name)[self.b]

    def rows(self, at: int) -> tuple[Row, Row]:
        return self.target.row(self.t[at]), self.bench.row(self.b[at])

    def span(self, entry: int) -> range:
        return range(self.starts[entry], self.starts[entry + 1])

    def trace_of(self, entry: int) -> Trace:
        return self.target if self.links[entry][0] >= 0 else self.bench

    def _in_state(self, state: int) -> Mask:
        target, bench = self.overflows
        either: Mask = (target.states[self.t] == state) | (bench.states[self.b] == state)
        return either

    @cached_property
    def scale(self) -> Floats:
        """The size of a typical element of the bench: its root mean square, or its peak."""
        ours, theirs = self.both("peaks")
        with np.errstate(all="ignore"):
            rms = self.bench.numbers[self.b, 3] / np.sqrt(self.bench.sizes[self.b])
        peak = np.where(theirs > 0, theirs, ours)
        scale: Floats = np.where(np.isfinite(rms) & (rms > 0), rms, peak)
        return scale

    @cached_property
    def roundoff(self) -> Floats:
        """The roundoff of the less precise side."""
        ours, theirs = self.both("formats")
        coarser: Floats = np.maximum(ours[:, 1], theirs[:, 1])
        return coarser

    @cached_property
    def rounding(self) -> Floats:
        """The error that a row's own type explains. Near zero, a type's steps stop shrinking."""
        ours, theirs = self.both("formats")
        with np.errstate(all="ignore"):
            underflow = np.nan_to_num(np.maximum(ours[:, 2], theirs[:, 2]) / self.scale, posinf=0)
        summing = summing_error(self.bench.sizes[self.b])
        is_whole = self.is_tensor & (self.roundoff == 0)
        return np.where(is_whole, 0, ROUNDINGS * self.roundoff + underflow + summing)

    @cached_property
    def _mask_values_differ(self) -> Mask:
        """Each run may fill a mask with -inf, its type's lowest value, or a very low number."""
        (ours, theirs), formats = self.both("numbers"), self.both("formats")
        lows = ours[:, 1], theirs[:, 1]
        is_lowest = np.logical_and(
            *(low <= -0.99 * each[:, 0] for low, each in zip(lows, formats, strict=True))
        )
        is_mask = is_lowest | self._in_state(MEANT) | (theirs[:, 0] == 0)
        masked: Mask = is_mask & (np.maximum(*lows) <= _MASKED) & np.not_equal(*lows)
        return masked

    @cached_property
    def specials_differ(self) -> Mask:
        is_mask = self._mask_values_differ & self._in_state(MEANT)
        differ: Mask = self.is_matched & np.not_equal(*self.both("specials")) & ~is_mask
        return differ

    @np.errstate(all="ignore")
    def _statistics_error(self) -> Floats:
        """Each difference is relative to the tensor's scale, so a mean near zero does not fail."""
        (ours, theirs), (our_peak, peak) = self.both("numbers"), self.both("peaks")
        peak, is_masked = np.where(peak > 0, peak, our_peak), self._mask_values_differ
        peak[is_masked] = np.fmax(np.abs(theirs[is_masked, 0]), 1)
        norm = np.where(theirs[:, 3] > 0, theirs[:, 3], ours[:, 3])
        gaps = np.abs(ours - theirs)
        gaps = np.where(gaps == 0, 0, gaps / np.stack([peak, peak, self.scale, norm], axis=1))
        gaps[~np.isfinite(gaps)] = np.nan
        sums = gaps[:, 2:]  # computing these two adds an error of its own
        sums[sums <= summing_error(self.bench.sizes[self.b])[:, None]] = 0
        gaps[is_masked, 1:] = 0
        gaps[is_masked & (np.maximum(ours[:, 0], theirs[:, 0]) <= _MASKED)] = 0
        error: Floats = np.fmax.reduce(gaps, axis=1)
        error[np.equal(*self.both("specials")) & (self.both("specials")[0] == NAN)] = np.nan
        error[self.specials_differ] = np.inf
        return error

    def _compare_details(self, advance: Advance) -> None:
        """Compare what the statistics do not cover: shapes, checksums, texts and tensor files."""
        has_checksums = np.logical_and(*(each.astype(bool) for each in self.fields("checksum")))
        self.checksums_differ: Mask = has_checksums & np.not_equal(*self.fields("checksum"))
        self.shapes_differ = np.zeros(len(self.t), bool)
        is_unknown = np.isnan(self.error)
        is_odd = np.not_equal(*self.fields("kind")) | np.not_equal(*self.fields("shape"))
        is_open = self.is_matched & (is_odd | is_unknown | self.fields("stored")[0].astype(bool))
        advance(len(self.target.rows) - int(is_open.sum()))
        for at in np.flatnonzero(is_open).tolist():
            advance(1)
            ours, theirs = self.rows(at)
            if ours.kind != theirs.kind:
                self._rule_out(
                    at,
                    tr(
                        "It is {target} in the target, and {bench} in the bench.",
                        target=ours.dtype,
                        bench=theirs.dtype,
                    ),
                )
            elif ours.shape != theirs.shape and None not in (ours.shape, theirs.shape):
                self._compare_shapes(at, ours, theirs)
            elif ours.stored and theirs.stored:
                self._compare_files(at)
            elif is_unknown[at]:
                self.error[at] = self._without_numbers(at, ours, theirs)
        self.error[self.is_unwritten] = np.nan
        for at in np.flatnonzero((self.error > 0) & self.is_result & ~self.is_tensor).tolist():
            if does(self.entries[self.owners[at]].op, "returns_state"):
                self.error[at] = np.nan
                self.remarks[at] = tr("This is the state of a random generator.")

    def _rule_out(self, at: int, remark: str) -> None:
        self.error[at], self.remarks[at] = np.inf, remark

    def _compare_shapes(self, at: int, ours: Row, theirs: Row) -> None:
        self.shapes_differ[at] = True
        self.remarks[at] = tr(
            "Its shape is {target} in the target, and {bench} in the bench.",
            target=list(ours.shape or ()),
            bench=list(theirs.shape or ()),
        )
        if squeezed(ours.shape) != squeezed(theirs.shape):
            self.error[at] = np.inf
        elif ours.stored and theirs.stored:
            self._compare_files(at)

    def _without_numbers(self, at: int, ours: Row, theirs: Row) -> float:
        if not self.is_tensor[at]:
            if repr(ours.statistics) == repr(theirs.statistics):
                return 0
            if is_device(ours.statistics[0]) and is_device(theirs.statistics[0]):
                self.remarks[at] = tr("The runs use different devices.")
                return np.nan
            return np.inf
        if self.target.specials[self.t[at]] & NAN:
            return np.nan
        if ours.checksum and theirs.checksum:
            return np.inf if self.checksums_differ[at] else 0
        return 0 if 0 in (ours.shape or ()) else np.nan

    def _compare_files(self, at: int) -> None:
        found = self.difference(self.t[at], self.b[at])
        if isinstance(found, AscendError):
            self.remarks[at] = str(found)
            self.unreadable.append(at)
            return
        self.differences[at] = found
        if not self._mask_values_differ[at] or self.specials_differ[at]:
            self.is_measured[at], self.error[at] = True, found.error

    def difference(self, t: int, b: int) -> Difference | AscendError:
        """Two tensors are in memory only while they are measured."""
        if (t, b) not in self._measured:
            try:
                self._measured[t, b] = measure(*self.tensors(t, b))
            except AscendError as error:
                self._measured[t, b] = AscendError(str(error))  # without the frames that hold them
        return self._measured[t, b]

    def tensors(self, t: int, b: int) -> tuple[Any, Any]:
        places = self.target.row(t).stored, self.bench.row(b).stored
        if not places[0] or not places[1]:
            raise AscendError(
                tr('Both runs must have saved this tensor: dump with the task "tensor".')
            )
        ours, theirs = read_saved(self.target, places[0]), read_saved(self.bench, places[1])
        is_mixed = (ours.dtype.kind == "c") != (theirs.dtype.kind == "c")
        if squeezed(ours.shape) != squeezed(theirs.shape) or is_mixed:
            raise AscendError(
                tr(
                    "The target's file holds {target}, but the bench's holds {bench}.",
                    target=f"{ours.dtype} {list(ours.shape)}",
                    bench=f"{theirs.dtype} {list(theirs.shape)}",
                )
            )
        return ours, theirs
