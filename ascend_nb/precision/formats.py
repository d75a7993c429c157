"""The range and the rounding of the element types that dumps name."""

from functools import lru_cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from ascend_nb import dtypes
from ascend_nb.errors import AscendError

_KINDS = {"f": "float", "bf": "bfloat", "i": "int", "u": "uint"}


class NumberFormat(NamedTuple):
    """``roundoff`` is the largest relative error of one rounding, and 0 for whole numbers."""

    limit: float = np.nan
    roundoff: float = 0.0
    smallest: float = 0.0


BFLOAT16 = NumberFormat((2 - 2**-7) * 2.0**127, 2.0**-8, 2.0**-133)


@lru_cache(maxsize=256)
def short_name(spelling: str) -> str:
    """'float16' for 'torch.float16' and for MindSpore's 'Float16'."""
    return spelling.rpartition(".")[2].lower()


def numpy_type(spelling: str) -> np.dtype[Any] | None:
    word = short_name(spelling)
    if not word.startswith(("float8_", "complex", "bool")):
        try:
            dtype = dtypes.parse(word)
        except AscendError:
            return None
        word = f"{_KINDS[dtype.name.rstrip('0123456789')]}{dtype.bits}"
    if word.startswith(("bfloat", "float8", "float4")) or word == "int4":
        import ml_dtypes  # slower to import than a large dump is to read

        return np.dtype(getattr(ml_dtypes, word)) if hasattr(ml_dtypes, word) else None
    try:
        return np.dtype(word)
    except (TypeError, ValueError, SyntaxError):
        return None


@lru_cache(maxsize=256)
def format_of(spelling: str) -> NumberFormat:
    if short_name(spelling) == "bfloat16":
        return BFLOAT16
    dtype = numpy_type(spelling)
    if dtype is None or dtype.kind == "b" or "int" in dtype.name:
        return NumberFormat()
    library: Any = import_module("ml_dtypes") if dtype.itemsize == 1 else np
    info = library.finfo(dtype)
    return NumberFormat(float(info.max), float(info.eps) / 2, float(info.smallest_subnormal))
