"""What a profile's durations say of the estimates: measured over estimated, by size."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ascend_nb.latency.fitting.line import Floats

_NEAREST = np.arange(-3, 3)
# A ratio's weight is 1 / (d² + one of these), where d is the log of the ratio of the two estimates.
_SAME_DTYPES, _ANY_DTYPES = 0.01, 1
_OTHER_TYPES = 0.5
"""The weight of all the other types together."""


@dataclass(frozen=True)
class Ratios:
    """For some sizes, in order: the logarithms of the estimate and of measured over estimated."""

    sizes: Floats
    at: Floats
    ratios: Floats

    @classmethod
    def of(cls, kernels: pd.DataFrame) -> "Ratios":
        """Kernels of one size count once."""
        logs = np.log(kernels[["base_us", "measured_us"]].astype(float))
        sizes = pd.DataFrame(logs).groupby(kernels["size"]).median().sort_values("base_us")
        at = sizes["base_us"].to_numpy()
        return cls(sizes.index.to_numpy(float), at, sizes["measured_us"].to_numpy() - at)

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

    Those of the type with the same dtypes weigh most, then its others, then those of similar types.
    """

    def __init__(self, own: pd.DataFrame, others: pd.DataFrame) -> None:
        self._by_dtypes = {key: Ratios.of(each) for key, each in own.groupby("dtypes")}
        self._own, self._others = Ratios.of(own), Ratios.of(others)

    def __call__(self, base_us: Floats, dtypes: str, without: Floats | None = None) -> Floats:
        """The corrected estimates. They are missing where no ratio is known."""
        at = np.log(base_us)
        parts = [self._others.near(at, _SAME_DTYPES), self._own.near(at, _ANY_DTYPES, without)]
        parts[0][1] *= _OTHER_TYPES / parts[0][1].sum(axis=1, keepdims=True).clip(min=1e-12)
        if dtypes in self._by_dtypes:
            parts.append(self._by_dtypes[dtypes].near(at, _SAME_DTYPES, without))
        found = np.concatenate(parts, axis=2)
        ratios, weights = np.take_along_axis(found, found[:1].argsort(), axis=2)
        totals = weights.cumsum(axis=1)
        median = ratios[np.arange(len(at)), (totals >= totals[:, -1:] / 2).argmax(axis=1)]
        return np.where(totals[:, -1] > 0, base_us * np.exp(median), np.nan)

    def of_kernels(self, kernels: pd.DataFrame, *, held_out: bool) -> "pd.Series[float]":
        """With ``held_out``, each kernel's time is found without its size in this type."""
        times = pd.Series(np.nan, kernels.index)
        for dtypes, own in kernels.groupby("dtypes"):
            without = own["size"].to_numpy(float) if held_out else None
            times[own.index] = self(own["base_us"].to_numpy(float), str(dtypes), without)
        return times
