"""What each instruction computes from the values that it has read."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ascend_nb.schedule.isa import DOES, ONLY_INDEX, PAIRED, TOTAL, WITH_SCALAR, Instruction
from ascend_nb.schedule.job import Array, function_of, identity_of

COMPARISONS: dict[str, np.ufunc] = {
    "LT": np.less,
    "GT": np.greater,
    "EQ": np.equal,
    "LE": np.less_equal,
    "GE": np.greater_equal,
    "NE": np.not_equal,
}
_TO_WHOLE: dict[str, Callable[[Array], Array]] = {
    "CAST_FLOOR": np.floor,
    "CAST_CEIL": np.ceil,
    "CAST_TRUNC": np.trunc,
    "CAST_ROUND": lambda values: np.trunc(values + np.copysign(0.5, values)),
}
_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "copy": lambda values: values,
    "relu": lambda values: np.maximum(values, 0),
    "rsqrt": lambda values: 1 / np.sqrt(values.astype(float)),
    "leaky_relu": lambda values, slope: np.where(values < 0, values * slope, values),
}


def results(instruction: Instruction, values: list[Array], active: Array, dtype: Any) -> Array:
    """``values`` are the sources' and then the scalar's, by repeat, by result and by its inputs."""
    does, mode = DOES[instruction.name], instruction.mode
    if instruction.kind in ("copy", "fill"):
        return values[0]
    if does in _FUNCTIONS:
        return _FUNCTIONS[does](*values).astype(dtype)
    match does:
        case "convert":
            return convert(values[0], dtype, mode)
        case "compare":
            return np.packbits(COMPARISONS[mode](*values), axis=2, bitorder="little")
        case "select":
            first, second, bits = values
            second, bits = (bits, second) if mode == WITH_SCALAR else (second, bits)
            lane = np.arange(bits.shape[1], dtype=np.uint8)[:, None] % 8
            return np.where(bits >> lane & 1, first, second)
        case "multiply_add":
            first, second, total = (each.astype(float) for each in values)
            second, total = (total, second) if instruction.takes_scalar else (second, total)
            return np.asarray(first * second + total).astype(dtype)
    function = function_of(instruction.name)
    if instruction.kind == "fold":
        wide = np.float32 if dtype == np.float16 else dtype
        return function.accumulate(values[0], axis=2, dtype=wide)[:, :, -1:].astype(dtype)
    if instruction.kind in ("whole", "group", "pair"):
        return _reduced(function, values[0], active, mode)
    return np.asarray(function(*values))


def _reduced(function: np.ufunc, values: Array, active: Array, mode: str) -> Array:
    values[~active] = identity_of(function, values.dtype)
    level = values
    while level.shape[2] > 1:  # a tree of neighbours, rounded at every level
        level = function(level[:, :, 0::2], level[:, :, 1::2])
    if mode == TOTAL:
        return function.accumulate(level, axis=0)
    if mode not in (*PAIRED, ONLY_INDEX):
        return level
    lane = np.argmax(active & ((values == level) | np.isnan(values)), axis=2, keepdims=True)
    if mode == ONLY_INDEX:
        return np.asarray(lane, np.uint32)
    pair = [level, lane.astype(f"u{level.itemsize}").view(level.dtype)]
    return np.concatenate(pair if mode == PAIRED[0] else pair[::-1], axis=2)


def convert(values: Array, dtype: Any, mode: str) -> Array:
    """Under a rounding mode of Cast. Overflow saturates, and NaN as a whole number is 0."""
    if values.dtype.kind in "iu" and dtype.kind in "iu":
        ours, theirs = np.iinfo(values.dtype), np.iinfo(dtype)
        return values.clip(max(ours.min, theirs.min), min(ours.max, theirs.max)).astype(dtype)
    exact = values.astype(np.longdouble if values.dtype == np.int64 else float)
    if dtype.kind in "iu":
        whole, limits = np.nan_to_num(_TO_WHOLE.get(mode, np.rint)(exact)), np.iinfo(dtype)
        return np.where(whole >= limits.max, limits.max, whole.clip(limits.min).astype(dtype))
    if dtype == values.dtype:
        return _TO_WHOLE.get(mode, np.rint)(exact).astype(dtype)
    most = float(np.nextafter(np.array(np.inf, dtype), np.array(0, dtype)))
    exact = np.where(np.isfinite(exact), exact.clip(-most, most), exact)
    near = exact.astype(dtype)
    miss = exact - near.astype(float)
    other = np.nextafter(near, np.where(miss > 0, np.inf, -np.inf).astype(dtype))
    is_smaller = np.abs(near.astype(float)) < np.abs(exact)
    takes_other = {
        "CAST_FLOOR": miss < 0,
        "CAST_CEIL": miss > 0,
        "CAST_TRUNC": ~is_smaller,
        "CAST_ROUND": is_smaller & (other.astype(float) - exact == miss),
        "CAST_ODD": near.view(f"u{near.itemsize}") % 2 == 0,
    }.get(mode, False)
    return np.where(takes_other & (np.abs(miss) > 0), other, near)
