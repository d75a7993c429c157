"""Tensors from their files, and their elements a piece at a time."""

import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascend_nb.common.files import os_errors
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr
from ascend_nb.precision.formats import numpy_type
from ascend_nb.precision.readers.bin_file import members, read_member
from ascend_nb.precision.readers.pt_file import read_pt
from ascend_nb.precision.trace import Floats, TensorFile, Trace

Array = NDArray[Any]
CHUNK = 2**18
_DAMAGE = (ValueError, OverflowError, EOFError, RuntimeError, SyntaxError, TypeError)
_DAMAGE_IN_LIBRARIES = (zipfile.BadZipFile, zlib.error, tokenize.TokenError)


@contextmanager
def reading(file: Path) -> Iterator[None]:
    with os_errors("read", file):
        try:
            yield
        except (LookupError, *_DAMAGE, *_DAMAGE_IN_LIBRARIES) as error:
            cause = tr("A part of it is missing.") if isinstance(error, LookupError) else error
            raise AscendError(
                tr("Cannot read {file} as a tensor. {cause}", file=file, cause=cause)
            ) from None


def read_tensor(stored: TensorFile) -> Array:
    """The elements in their own type. bfloat16 and float8 are those of ml_dtypes."""
    if PureWindowsPath(stored.name).name != stored.name or stored.name == "..":
        raise AscendError(
            tr(
                "The tensor name {name!r:.200} points outside its folder, so it was not read.",
                name=stored.name,
            )
        )
    file = stored.folder / stored.name
    with reading(file):
        if not file.is_file():
            raise ValueError(tr("The file does not exist."))
        if stored.member:
            return read_member(file, members(file)[stored.member])
        if file.suffix not in (".npy", ".pt"):
            raise ValueError(
                tr("It is neither .npy nor .pt, and raw bytes do not tell their shape.")
            )
        return _read_npy(file) if file.suffix == ".npy" else read_pt(file)


def read_saved(trace: Trace, stored: TensorFile) -> Array:
    """Like ``read_tensor``, but errors name the file by the path that the user gave."""
    with trace.source.naming():
        return read_tensor(stored)


def _read_npy(file: Path) -> Array:
    array = np.asarray(np.lib.format.open_memmap(file, mode="r"))  # which refuses pickles
    if array.dtype == np.dtype("V2"):  # NumPy has no name for bfloat16
        return np.asarray(array.view(np.dtype(numpy_type("bfloat16"))))
    if array.dtype.kind not in "biufc":
        raise ValueError(tr("It holds {dtype}, not numbers.", dtype=array.dtype))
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
