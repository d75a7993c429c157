"""The element types that dumps name: their range, their rounding and their bits."""

import re
from functools import lru_cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ascend_nb import dtypes
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr

_KINDS = {"f": "float", "bf": "bfloat", "i": "int", "u": "uint"}


class NumberFormat(NamedTuple):
    """``roundoff`` is the largest relative error of one rounding, and 0 for whole numbers."""

    limit: float = np.nan
    roundoff: float = 0.0
    smallest: float = 0.0


BFLOAT16 = NumberFormat((2 - 2**-7) * 2.0**127, 2.0**-8, 2.0**-133)
_WITHOUT_A_NUMPY_TYPE = {
    "hifloat8": NumberFormat(2.0**15, 2.0**-4, 2.0**-22),
    "float4_e1m2": NumberFormat(1.75, 2.0**-3, 0.25),
}
_FLOAT4_E2M1 = ("float4_e2m1", "float4_e2m1fn", "float4_e2m1fn_x2")
_HALF_BYTES = ("int4", "float4_e1m2", *_FLOAT4_E2M1)
_IN_ML_DTYPES = {"float8_e8m0": "float8_e8m0fnu"} | dict.fromkeys(_FLOAT4_E2M1, "float4_e2m1fn")


@lru_cache(maxsize=256)
def short_name(spelling: str) -> str:
    """'float16' for 'torch.float16' and for MindSpore's 'Float16'."""
    return spelling.rpartition(".")[2].lower()


@lru_cache(maxsize=256)
def standard_name(spelling: str) -> str | None:
    """'bfloat16' for 'DT_BF16', 'float8_e5m2' for 'Float8E5M2', and None if it names no type."""
    word = re.sub(
        r"^(?:float|fp)([468])_?e", r"float\1_e", short_name(spelling).removeprefix("dt_")
    )
    if re.fullmatch(r"float[468]_e\dm\d\w*|hifloat8|complex(64|128)|bool", word):
        return word
    try:
        dtype = dtypes.parse(word)
    except AscendError:
        return None
    kind = _KINDS.get(dtype.name.rstrip("0123456789"))
    return f"{kind}{dtype.bits}" if kind else None


def numpy_type(spelling: str) -> np.dtype[Any] | None:
    word = standard_name(spelling) or ""
    if word in np.sctypeDict:
        return np.dtype(word)
    import ml_dtypes  # slower to import than a large dump is to read

    found = getattr(ml_dtypes, _IN_ML_DTYPES.get(word, word), None)
    return None if found is None else np.dtype(found)


@lru_cache(maxsize=256)
def format_of(spelling: str) -> NumberFormat:
    word = standard_name(spelling) or ""
    if known := (_WITHOUT_A_NUMPY_TYPE | {"bfloat16": BFLOAT16}).get(word):
        return known
    if not ("float" in word or "complex" in word) or (dtype := numpy_type(word)) is None:
        return NumberFormat()
    library: Any = import_module("ml_dtypes") if dtype.itemsize == 1 else np
    info = library.finfo(dtype)
    return NumberFormat(float(info.max), float(info.eps) / 2, float(info.smallest_subnormal))


def element_bits(word: str) -> int:
    """How many bits of a file an element takes. Raises ValueError if the type cannot be read."""
    if word in _HALF_BYTES or word == "hifloat8":
        return 8 if word == "hifloat8" else 4
    if word.startswith("float6_") or (dtype := numpy_type(word)) is None:
        raise ValueError(tr("Its dtype is not supported ({dtype:.80}).", dtype=word))
    return 8 * dtype.itemsize


def decoded(data: NDArray[np.uint8], word: str) -> NDArray[Any]:
    """Decode the bytes along the last axis. If a byte has two elements, its low half is first."""
    if word in _HALF_BYTES:
        data = np.stack([data & 15, data >> 4], axis=-1).reshape(
            *data.shape[:-1], 2 * data.shape[-1]
        )
    if word == "int4":
        return (data << 4).view(np.int8) >> 4
    if word in _WITHOUT_A_NUMPY_TYPE:
        magnitudes = _hifloat8_magnitudes() if word == "hifloat8" else np.arange(8) / 4
        values = np.concatenate([magnitudes, -magnitudes]).astype(np.float32)
        if word == "hifloat8":
            values[0x80] = np.nan
        return values[data]
    return data.view(np.dtype(numpy_type(word)))


def _hifloat8_magnitudes() -> NDArray[np.float64]:
    """By code. The leading bits say how many of the others are the exponent's, 0 to 4."""
    values = [0.0, *(2.0 ** np.arange(-22, -15)), *(1 + np.arange(8) / 8)]
    for exponent_bits, fraction_bits in ((1, 3), (2, 3), (3, 2), (4, 1)):
        sizes = np.arange(2 ** (exponent_bits - 1), 2**exponent_bits)
        fractions = 1 + np.arange(2**fraction_bits) / 2**fraction_bits
        values += [*np.outer(2.0 ** np.concatenate([sizes, -sizes]), fractions).ravel()]
    values[0x6F] = np.inf
    return np.array(values)
