"""What a profile's durations say of the estimates: measured over estimated, by size."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ascend_nb.latency.fitting.line import Floats

_NEAREST = np.arange(-3, 3)
_NEAR = 0.1
"""Sizes that are closer than this, in natural logarithms, weigh about alike."""
_OTHERS = 0.5
"""The other types together weigh as much as a size of the type's own at this squared distance."""


@dataclass(frozen=True)
class Ratios:
    """The logarithms of some estimates in order, and of measured over estimated at each."""

    at: Floats
    ratios: Floats

    @classmethod
    def of(cls, kernels: pd.DataFrame) -> "Ratios":
        """Kernels of one size count once."""
        logs = np.log(kernels[["base_us", "measured_us"]].astype(float))
        sizes = pd.DataFrame(logs).groupby(kernels["size"]).median().sort_values("base_us")
        at = sizes["base_us"].to_numpy()
        return cls(at, sizes["measured_us"].to_numpy() - at)

    def near(self, at: Floats, without: Floats | None = None) -> tuple[Floats, Floats]:
        """The nearest sizes' ratios, and their weights. ``without`` gives one to leave out."""
        places = np.searchsorted(self.at, at)[:, None] + _NEAREST
        there = (places >= 0) & (places < len(self.at))
        known, ratios = (
            np.append(each, 0)[np.where(there, places, -1)] for each in (self.at, self.ratios)
        )
        if without is not None:
            there &= known != without[:, None]
        return ratios, there / ((known - at[:, None]) ** 2 + _NEAR**2)


@dataclass(frozen=True)
class Correction:
    """A type's own ratios, and those of the types like it, which count where it has few."""

    own: Ratios
    others: Ratios

    def __call__(self, base_us: Floats, without: Floats | None = None) -> Floats:
        """The corrected estimates. They are missing where no ratio is known."""
        at = np.log(base_us)
        (own, weights), (others, theirs) = self.own.near(at, without), self.others.near(at)
        with np.errstate(invalid="ignore"):
            theirs = np.nan_to_num(theirs / theirs.sum(axis=1, keepdims=True)) * _OTHERS
            total = (own * weights).sum(axis=1) + (others * theirs).sum(axis=1)
            return np.asarray(base_us * np.exp(total / (weights.sum(axis=1) + theirs.sum(axis=1))))

    def held_out(self, kernels: pd.DataFrame) -> Floats:
        """Each kernel's time by a correction that never saw its size in this type."""
        logs = pd.Series(np.log(kernels["base_us"].to_numpy(float)), kernels.index)
        own = logs.groupby(kernels["size"]).transform("median")
        return self(kernels["base_us"].to_numpy(float), own.to_numpy())
