"""The measures of how two tensors differ."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ascend_nb.precision.formats import format_of
from ascend_nb.precision.readers.tensors import Array, chunks
from ascend_nb.precision.trace import Floats


@dataclass
class Difference:
    """Sums over the elements that are finite in both tensors. The others count as 0 in both."""

    size: int = 0
    dot: float = 0.0
    target_squares: float = 0.0
    bench_squares: float = 0.0
    gap_squares: float = 0.0
    max_abs: float = 0.0
    max_relative: float = 0.0
    within_thousandth: int = 0
    within_five_thousandths: int = 0
    misplaced: int = 0
    """Elements that are NaN, or infinite, in one tensor only."""
    flipped: int = 0
    """Infinities of opposite signs."""

    @property
    def distance(self) -> float:
        return math.sqrt(self.gap_squares)

    @property
    def cosine(self) -> float:
        lengths = math.sqrt(self.target_squares) * math.sqrt(self.bench_squares)
        return self.dot / lengths if lengths else math.nan

    @property
    def error(self) -> float:
        """The distance over the bench's norm, or over the target's where the bench is all 0."""
        if self.misplaced or self.flipped:
            return math.inf
        squares = self.bench_squares or self.target_squares
        return self.distance / math.sqrt(squares) if squares else 0.0


def measure(target: Array, bench: Array) -> Difference:
    """Compare two tensors of the same size."""
    is_narrow = all(format_of(each.dtype.name).roundoff > 2**-53 for each in (target, bench))
    total = Difference()
    with np.errstate(all="ignore"):
        for ours, theirs in zip(chunks(target), chunks(bench), strict=True):
            _set_specials_aside(total, ours, theirs)
            gap = np.abs(ours - theirs)
            relative = relative_errors(ours, theirs, np.float32 if is_narrow else np.float64)
            total.size += len(gap)
            total.dot += float(ours @ theirs)
            total.target_squares += float(ours @ ours)
            total.bench_squares += float(theirs @ theirs)
            total.gap_squares += float(gap @ gap)
            total.max_abs = max(total.max_abs, float(gap.max()))
            total.max_relative = max(total.max_relative, float(relative.max()))
            total.within_thousandth += int(np.count_nonzero(relative < 0.001))
            total.within_five_thousandths += int(np.count_nonzero(relative < 0.005))
    return total


def _set_specials_aside(total: Difference, ours: Floats, theirs: Floats) -> None:
    special = ~(np.isfinite(ours) & np.isfinite(theirs))
    a, b = ours[special], theirs[special]
    nans, infinities = np.isnan(a) & np.isnan(b), np.isinf(a) & np.isinf(b)
    total.misplaced += int((~(nans | infinities)).sum())
    total.flipped += int((infinities & (a != b)).sum())
    ours[special] = theirs[special] = 0


def relative_errors(ours: Array, theirs: Array, dtype: type[np.floating[Any]]) -> Array:
    """msprobe's: computed in ``dtype``, with its epsilon added to both where the bench is 0."""
    nudge = (theirs == 0) * np.finfo(dtype).eps
    ours, theirs = (ours.astype(dtype) + nudge).astype(dtype), (theirs + nudge).astype(dtype)
    errors: Array = np.abs((ours - theirs) / theirs)
    return errors
