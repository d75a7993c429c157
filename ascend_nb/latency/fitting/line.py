"""Start-up plus slope, by least squares on relative error, with neither below zero.

Durations span four orders of magnitude, and plain least squares would fit only the longest.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def fit_line(sizes: Floats, times: Floats) -> tuple[float, float, Floats]:
    """The start-up, the slope, and each point's time by a line that never saw its size."""
    distinct, group = np.unique(sizes, return_inverse=True)
    u, v = 1 / times, sizes / times
    sums = np.array([np.bincount(group, term) for term in (u * u, u * v, v * v, u, v)])
    start_up, slope = _solve(sums.sum(axis=1, keepdims=True))
    # Subtracting one size's sums from the total could cancel every digit, so add up the others.
    padded = np.pad(sums, [(0, 0), (1, 1)])
    smaller, larger = padded.cumsum(axis=1)[:, :-2], padded[:, ::-1].cumsum(axis=1)[:, -3::-1]
    start_ups, slopes = _solve(smaller + larger)
    return float(start_up[0]), float(slope[0]), (start_ups + slopes * distinct)[group]


def _solve(sums: Floats) -> tuple[Floats, Floats]:
    """For each column, the a ≥ 0 and b ≥ 0 that minimise the sum of (a·u + b·v - 1)²."""
    uu, uv, vv, u, v = sums
    with np.errstate(divide="ignore", invalid="ignore"):
        determinant = uu * vv - uv * uv
        a, b = (u * vv - v * uv) / determinant, (v * uu - u * uv) / determinant
        is_free = (a >= 0) & (b >= 0) & (determinant > 1e-12 * uu * vv)
        is_sloped = v * v / vv > u * u / uu  # which is the better, of the two with one term
        return (
            np.where(is_free, a, np.where(is_sloped, 0, u / uu)),
            np.where(is_free, b, np.where(is_sloped, v / vv, 0)),
        )
