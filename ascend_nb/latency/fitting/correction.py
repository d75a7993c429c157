"""What a profile's durations say of the estimates: measured over estimated, by size."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ascend_nb.latency.fitting.line import Floats
from ascend_nb.latency.fitting.work import Likeness

_NEAREST = np.arange(-3, 3)
# A ratio's weight is 1 / (d² + one of these), where d is the log of the ratio of the two estimates.
_ALIKE, _SAME_TYPE = 0.01, 1
_OTHER_TYPES = 0.5
"""The weight of all the other types together."""


@dataclass(frozen=True)
class Ratios:
    """For some sizes, in order: the logarithms of the estimate and of measured over estimated."""

    sizes: Floats
    at: Floats
    ratios: Floats

    @classmethod
    def of(cls, sizes: Floats, base_us: Floats, measured_us: Floats) -> "Ratios":
        """Kernels of one size count once, at their medians."""
        distinct, first, counts = np.unique(np.sort(sizes), return_index=True, return_counts=True)
        middles = [first + (counts - 1) // 2, first + counts // 2]
        at, measured = (
            np.log(each[np.lexsort((each, sizes))])[middles].mean(axis=0)
            for each in (base_us, measured_us)
        )
        order = at.argsort(kind="stable")
        return cls(distinct[order], at[order], (measured - at)[order])

    def near(self, at: Floats, least: float, without: Floats | None = None) -> Floats:
        """The nearest sizes' ratios, and their weights. ``without`` gives a size to leave out."""
        places = np.searchsorted(self.at, at)[:, None] + _NEAREST
        there = (places >= 0) & (places < len(self.at))
        sizes, known, ratios = (
            np.append(each, 0)[np.where(there, places, -1)]
            for each in (self.sizes, self.at, self.ratios)
        )
        if without is not None:
            there &= sizes != without[:, None]
        return np.array([ratios, there / ((known - at[:, None]) ** 2 + least)])


class Correction:
    """The weighted median of the nearest ratios.

    Those of the type with the same layout weigh most or, if it has none, those with the same
    dtypes. Then come its others, and then those of similar types.
    """

    def __init__(self, own: pd.DataFrame, others: pd.DataFrame) -> None:
        self._index, self._figures = own.index, _figures(own)
        self._places: dict[Likeness, list[int]] = defaultdict(list)
        by_key: dict[str, list[int]] = defaultdict(list)
        for place, like in enumerate(own["likeness"]):
            for places in (self._places[like], by_key[like.layout], by_key[like.dtypes]):
                places.append(place)
        self._alike = {key: Ratios.of(*self._figures[:, at]) for key, at in by_key.items()}
        self._own, self._others = Ratios.of(*self._figures), Ratios.of(*_figures(others))

    def __call__(self, base_us: Floats, like: Likeness, without: Floats | None = None) -> Floats:
        """The corrected estimates. They are missing where no ratio is known."""
        at = np.log(base_us)
        parts = [self._others.near(at, _ALIKE), self._own.near(at, _SAME_TYPE, without)]
        parts[0][1] *= _OTHER_TYPES / parts[0][1].sum(axis=1, keepdims=True).clip(min=1e-12)
        has_none = np.ones((len(at), 1), bool)
        for key in filter(self._alike.__contains__, (like.layout, like.dtypes)):
            parts.append(self._alike[key].near(at, _ALIKE, without))
            parts[-1][1] *= has_none
            has_none &= ~parts[-1][1].any(axis=1, keepdims=True)
        found = np.concatenate(parts, axis=2)
        ratios, weights = np.take_along_axis(found, found[:1].argsort(), axis=2)
        totals = weights.cumsum(axis=1)
        median = ratios[np.arange(len(at)), (totals >= totals[:, -1:] / 2).argmax(axis=1)]
        return np.where(totals[:, -1] > 0, base_us * np.exp(median), np.nan)

    def of_own(self, *, held_out: bool) -> "pd.Series[float]":
        """With ``held_out``, each kernel's time is found without its size in this type."""
        sizes, base_us, _ = self._figures
        times = np.empty(len(sizes))
        for like, at in self._places.items():
            times[at] = self(base_us[at], like, sizes[at] if held_out else None)
        return pd.Series(times, self._index)


def _figures(kernels: pd.DataFrame) -> Floats:
    return np.array([kernels[name] for name in ("size", "base_us", "measured_us")], float)
