"""Tensors from their files, and the measures of how two of them differ."""

import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascend_nb._files import os_errors
from ascend_nb.errors import AscendError
from ascend_nb.precision._bin_file import members, read_member
from ascend_nb.precision._formats import format_of, numpy_type
from ascend_nb.precision._pt_file import read_pt
from ascend_nb.precision._trace import Floats, Stored

Array = NDArray[Any]
CHUNK = 2**18
_DAMAGE = (ValueError, OverflowError, EOFError, RuntimeError, SyntaxError, TypeError)
_DAMAGE_IN_LIBRARIES = (zipfile.BadZipFile, zlib.error, tokenize.TokenError)


@contextmanager
def reading(file: Path) -> Iterator[None]:
    with os_errors("read", file):
        try:
            yield
        except LookupError:
            raise AscendError(f"Cannot read {file} as a tensor: a part of it is missing.") from None
        except (*_DAMAGE, *_DAMAGE_IN_LIBRARIES) as error:
            raise AscendError(
                f"Cannot read {file} as a tensor: {str(error).rstrip('.')}."
            ) from None


def read_tensor(stored: Stored) -> Array:
    """The elements in their own type. bfloat16 and float8 are those of ml_dtypes."""
    if PureWindowsPath(stored.name).name != stored.name or stored.name == "..":
        raise AscendError(
            f"The tensor name {stored.name!r:.200} leaves its folder, so it was not read."
        )
    file = stored.folder / stored.name
    with reading(file):
        if not file.is_file():
            raise ValueError("there is no such file")
        if stored.member:
            return read_member(file, members(file)[stored.member])
        return _read_npy(file) if file.suffix == ".npy" else read_pt(file)


def _read_npy(file: Path) -> Array:
    array = np.asarray(np.lib.format.open_memmap(file, mode="r"))  # which refuses pickles
    if array.dtype == np.dtype("V2"):  # NumPy has no name for bfloat16
        return np.asarray(array.view(np.dtype(numpy_type("bfloat16"))))
    if array.dtype.kind not in "biufc":
        raise ValueError(f"it holds {array.dtype}, not numbers")
    return array


def squeezed(shape: tuple[int, ...] | None) -> tuple[int, ...]:
    return tuple(length for length in shape or () if length != 1)


def flat(array: Array) -> Array:
    """The elements in order. A complex number counts as its two parts."""
    elements = np.ascontiguousarray(array).reshape(-1)
    return elements.view(elements.real.dtype) if array.dtype.kind == "c" else elements


def chunks(array: Array) -> Iterator[Floats]:
    """Copies in float64, a piece at a time, so that memory stays near the size of the file."""
    elements = flat(array)
    for start in range(0, len(elements), CHUNK):
        with np.errstate(invalid="ignore"):  # a signalling NaN
            piece = elements[start : start + CHUNK].astype(np.float64)
        yield piece


@np.errstate(all="ignore")
def statistics_of(array: Array) -> tuple[float | None, ...]:
    if not array.size:
        return None, None, None, None
    parts = np.array([(c.max(), c.min(), c.sum(), c @ c, len(c)) for c in chunks(array)])
    total, squares, count = parts[:, 2:].sum(axis=0)
    return tuple(map(float, (parts[:, 0].max(), parts[:, 1].min(), total / count, squares**0.5)))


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
