"""The msprof dialect: where SQLite would compute with integers, correct the float64 result.

SQLite types each value by itself. An integer result that overflows becomes a float.
"""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from ascend_nb.formula.functions import COMPARISONS
from ascend_nb.formula.values import NOT_INTEGER, Ints, Value

_TRUTHS = COMPARISONS | {"and", "or", "not", "missing", "contains"}


def _quotient(a: Ints, b: Ints) -> Any:
    return np.sign(a) * np.sign(b) * (np.abs(a) // np.maximum(np.abs(b), 1))


_ON_INTEGERS: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": _quotient,
    "//": np.floor_divide,
    "%": np.fmod,
    "unary -": np.negative,
    "unary +": np.positive,
    "abs": np.abs,
    "ceil": np.positive,
    "floor": np.positive,
}


def _ints(value: Value) -> Ints:
    return np.asarray(NOT_INTEGER) if value.ints is None else value.ints


def with_exact(result: Value, ints: Any, whole: Any) -> Value:
    """Adopt integer results wherever all operands were ``whole`` and nothing overflowed."""
    fits = whole & (np.abs(result.data - ints) < 2.0**62)
    return Value(
        np.where(fits, ints, result.data), result.level, ints=np.where(fits, ints, NOT_INTEGER)
    )


def retype(word: str, operands: list[Value], result: Value) -> Value:
    if result.labels is not None:
        return result
    if word in _TRUTHS:
        return result.as_integers()
    with np.errstate(all="ignore"):
        if word == "%":
            remainder = np.fmod(*(np.trunc(operand.data) for operand in operands))
            result = replace(result, data=np.asarray(remainder))
        if word in _ON_INTEGERS:
            ints = [_ints(operand) for operand in operands]
            whole = reduce(np.logical_and, (each != NOT_INTEGER for each in ints))
            return with_exact(result, _ON_INTEGERS[word](*ints), whole)
    if word == "if":
        chosen = np.where(operands[0].data != 0, _ints(operands[1]), _ints(operands[2]))
    elif word in ("coalesce", "min", "max"):
        chosen = np.asarray(NOT_INTEGER)
        for operand in operands if word == "min" else reversed(operands):
            chosen = np.where(operand.data == result.data, _ints(operand), chosen)
    else:
        return result
    return with_exact(result, chosen, chosen != NOT_INTEGER)
