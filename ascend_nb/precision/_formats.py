"""The range and the rounding of the element types that dumps name."""

from functools import lru_cache
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from ascend_nb import dtypes
from ascend_nb.errors import AscendError

_KINDS = {"f": "float", "bf": "bfloat", "i": "int", "u": "uint"}


class Format(NamedTuple):
    """``roundoff`` is the largest relative error of one rounding, and 0 for whole numbers."""

    limit: float = np.nan
    roundoff: float = 0.0
    smallest: float = 0.0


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
    scalar = getattr(ml_dtypes, word, word)
    try:
        return np.dtype(scalar)
    except (TypeError, ValueError, SyntaxError):
        return None


@lru_cache(maxsize=256)
def format_of(spelling: str) -> Format:
    dtype = numpy_type(spelling)
    if dtype is None or dtype.kind == "b" or "int" in dtype.name:
        return Format()
    info = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call, unused-ignore]
    return Format(float(info.max), float(info.eps) / 2, float(info.smallest_subnormal))
