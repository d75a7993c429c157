"""Small answers about long columns: a page in sorted order, and the spread of the values."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.formula.blocks import in_blocks
from ascend_nb.formula.values import Floats, Positions

BINS = 32


def _places(column: Any) -> Floats:
    """Each value's place in order. Of mixed values, numbers go first, and the rest go as text."""
    own = pd.Series(column, copy=False)
    if own.dtype == object and pd.api.types.infer_dtype(own) != "string":
        own = own.map(lambda x: x if isinstance(x, Real) else str(x), na_action="ignore")
    codes = pd.factorize(own, sort=True)[0]
    return np.where(codes < 0, np.nan, codes)


def sorted_page(column: Any, start: int, stop: int, *, descending: bool) -> Positions:
    """The positions of ranks ``start`` to ``stop``. Missing comes last; ties keep their order."""
    if not pd.api.types.is_numeric_dtype(column):
        column = _places(column)
    numbers = pd.Series(column, copy=False).to_numpy(np.float64, na_value=np.nan)
    keys = np.fmin(-numbers if descending else numbers, np.inf)
    if not (stop := min(stop, len(keys))):
        return np.zeros(0, np.intp)
    limit = np.partition(keys, stop - 1)[stop - 1]
    below = np.flatnonzero(keys < limit)
    ranked = below[np.argsort(keys[below], kind="stable")]
    return np.append(ranked, np.flatnonzero(keys == limit)[: stop - len(ranked)])[start:stop]


def change(now: Any, before: Any) -> Floats:
    """The relative change, which is missing where there was nothing to change from."""
    with np.errstate(all="ignore"):
        relative = np.divide(np.subtract(now, before), np.abs(before))
    return np.where(np.equal(now, before), 0.0, np.where(np.isinf(relative), np.nan, relative))


@dataclass(frozen=True)
class Bin:
    low: float
    high: float
    count: int
    height: float
    """The count over that of the fullest bin."""


class Spread:
    """The range, mean and histogram of a column's known values.

    ``missing_weight`` is the sum of the ``weights`` of the other rows.
    """

    def __init__(self, values: Floats, weights: Floats | None = None) -> None:
        self._values = values
        self._weights = np.broadcast_to(1.0, len(values)) if weights is None else weights
        lows, highs, counts, sums, lost = zip(*in_blocks(self._figures, len(values)), strict=True)
        self.missing_weight: float = sum(lost)
        self.low, self.high = float(np.fmin.reduce(lows)), float(np.fmax.reduce(highs))
        self.count: int = sum(counts)
        self.mean: float = sum(sums) / self.count if self.count else np.nan

    def _figures(self, rows: slice) -> tuple[float, float, int, float, float]:
        values = self._values[rows]
        low, high = (end.reduce(values, initial=np.nan) for end in (np.fmin, np.fmax))
        missing, filled = np.flatnonzero(np.isnan(values)), values.copy()
        filled[missing] = 0  # twice as fast as a sum with a mask
        with np.errstate(all="ignore"):
            total, lost = float(filled.sum()), float(self._weights[rows][missing].sum())
        return low, high, len(values) - len(missing), total, lost

    @property
    def largest(self) -> float:
        """The greatest size of a value, or 1 if none has any."""
        largest = float(np.fmax(abs(self.low), abs(self.high)))
        return largest if largest > 0 else 1.0

    def bins(self) -> list[Bin]:
        """Equal bins from the least value to the greatest. There are none if those are the same."""
        return self._bins

    @cached_property
    def _bins(self) -> list[Bin]:
        width = self.high / BINS - self.low / BINS
        if not 1e-300 < width < 1e300:
            return []

        def count(rows: slice) -> Positions:
            places = self._values[rows] - self.low
            places /= width
            np.fmin(places, BINS + 1, out=places)  # missing values go to a spare bin
            return np.bincount(places.astype(np.intp), minlength=BINS + 2)[: BINS + 1]

        counts = np.sum(in_blocks(count, len(self._values)), axis=0)
        counts[BINS - 1] += counts[BINS]  # the greatest value is on the last edge
        edges, fullest = self.low + width * np.arange(BINS + 1), counts[:BINS].max()
        return [
            Bin(edges[at], edges[at + 1], int(counts[at]), counts[at] / fullest)
            for at in range(BINS)
        ]
