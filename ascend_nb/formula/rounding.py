"""Decimal rounding of float64 arrays, exact at the halves and the same on every processor."""

import numpy as np
from numpy.typing import ArrayLike

from ascend_nb.formula.values import Floats


def _halves(x: Floats) -> tuple[Floats, Floats]:
    spread = x * (2.0**27 + 1)
    high = spread - (spread - x)
    return high, x - high


def split_scaled(x: Floats, scale: Floats | float) -> tuple[Floats, Floats]:
    """The floor of x * scale, and how far the exact product lies above the next half."""
    product = x * scale
    (a, b), (c, d) = _halves(x), _halves(np.asarray(scale, np.float64))
    lost = ((a * c - product) + a * d + b * c) + b * d  # Dekker's error-free product
    whole = np.floor(product)
    return whole, (product - whole - 0.5) + lost


def _round(values: ArrayLike, digits: ArrayLike, *, even: bool) -> Floats:
    x = np.asarray(values, np.float64)
    places = np.trunc(np.clip(digits, -300, 300))
    up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
    with np.errstate(all="ignore"):
        whole, excess = split_scaled(np.abs(x) / down, up)
        if even:
            carry = (excess > 0) | ((excess == 0) & (whole % 2 == 1))
        else:
            carry = excess + np.where(whole < 1e14, (whole + 0.5) * 3e-16, 0) >= 0
        rounded = np.copysign((whole + carry) / up * down, x) + 0.0
    return np.where(whole >= 2.0**52, x, rounded)


def round_away(values: ArrayLike, digits: ArrayLike = 0) -> Floats:
    """Halves go away from zero. So does a value an ulp or two short of one, as in SQLite 3.40."""
    return _round(values, digits, even=False)


def round_even(values: ArrayLike, digits: ArrayLike = 0) -> Floats:
    """Round as Python's ``round`` does: by the exact binary value, and true halves to even."""
    return _round(values, digits, even=True)
