"""The operators and the task-by-task functions of the language."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from ascend_nb.errors import AscendError
from ascend_nb.formula.rounding import round_away, round_even
from ascend_nb.formula.values import Floats, Level, Value, share_labels, text_value
from ascend_nb.locale import marked, tr

MANY = 1_000
_ENDS: Any = ("left", "right")


@dataclass(frozen=True)
class Function:
    """``run`` takes arrays of numbers, or else whole Values where ``on_values`` is set."""

    run: Callable[..., Any]
    least: int
    most: int
    usage: str = ""
    meaning: str = ""
    on_values: bool = False


def _strict(function: Callable[..., Any]) -> Callable[..., Floats]:
    """Make a missing operand give missing, for NumPy functions that would hide it."""

    def run(*operands: Floats) -> Floats:
        unknown = reduce(np.logical_or, map(np.isnan, operands))
        return np.where(unknown, np.nan, function(*operands))

    return run


def _alike(*values: Value) -> list[Value]:
    """Values that are all numbers, or all text with shared labels."""
    if all(value.labels is None for value in values):
        return list(values)
    if any(value.labels is None and not np.isnan(value.data).all() for value in values):
        raise AscendError(
            tr("This mixes text with numbers. Quote text, and leave numbers unquoted.")
        )
    # A column with nothing in it has no kind of its own.
    blank = np.zeros(0, object)
    return share_labels([replace(v, labels=blank) if v.labels is None else v for v in values])


def numbers(value: Value) -> Floats:
    if value.labels is not None:
        raise AscendError(
            tr(
                "This needs numbers, but is given text. Text can be compared with == and !=, "
                "or searched with contains()."
            )
        )
    return value.data


def _labels(value: Value) -> Any:
    if value.labels is None:
        raise AscendError(tr("This needs text, but is given numbers."))
    return value.labels


def _comparison(ufunc: np.ufunc) -> Function:
    def run(left: Value, right: Value) -> Value:
        if left.labels is not None and right.labels is not None and right.labels.shape == (1,):
            # Labels are sorted, so one text finds its place among them without renumbering them.
            low, high = (left.labels.searchsorted(right.labels[0], end) for end in _ENDS)
            return Value(_strict(ufunc)(left.data, right.data + (low + high - 1) / 2))
        return Value(_strict(ufunc)(*(value.data for value in _alike(left, right))))

    return Function(run, 2, 2, on_values=True)


def _if(condition: Value, *branches: Value) -> Value:
    test, (yes, no) = numbers(condition), _alike(*branches)
    chosen = np.where(test != 0, yes.data, no.data)
    return Value(np.where(np.isnan(test), np.nan, chosen), labels=yes.labels)


def _coalesce(*values: Value) -> Value:
    alike = _alike(*values)
    data = reduce(lambda a, b: np.where(np.isnan(a), b, a), (value.data for value in alike))
    return Value(data, labels=alike[0].labels)


def _contains(text: Value, part: Value) -> Value:
    if part.level is not Level.CONSTANT:
        raise AscendError(tr('The second argument of contains() is fixed text, such as "MatMul".'))
    wanted = _labels(part)[int(np.nan_to_num(part.data))] if len(_labels(part)) else ""
    found = text.by_label(np.array([wanted in label for label in _labels(text)], np.float64))
    return Value(np.where(np.isnan(part.data), np.nan, found))


def _lower(text: Value) -> Value:
    codes = np.nan_to_num(text.data, nan=-1).astype(np.intp)
    return text_value([label.lower() for label in _labels(text)], codes, text.level)


def _missing(value: Value) -> Value:
    return Value(np.asarray(np.isnan(value.data), np.float64))


def _across(ufunc: np.ufunc) -> Callable[..., Any]:
    return lambda *operands: reduce(ufunc, operands)


_COMPARISONS: dict[str, np.ufunc] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
COMPARISONS = frozenset(_COMPARISONS)

FUNCTIONS = {
    "+": Function(np.add, 2, 2),
    "-": Function(np.subtract, 2, 2),
    "*": Function(np.multiply, 2, 2),
    "/": Function(np.divide, 2, 2),
    "//": Function(np.floor_divide, 2, 2),
    "%": Function(np.mod, 2, 2),
    "**": Function(_strict(np.power), 2, 2),
    "unary -": Function(np.negative, 1, 1),
    "unary +": Function(np.positive, 1, 1),
    "and": Function(_strict(np.logical_and), 2, 2),
    "or": Function(_strict(np.logical_or), 2, 2),
    "not": Function(_strict(np.logical_not), 1, 1),
    **{symbol: _comparison(ufunc) for symbol, ufunc in _COMPARISONS.items()},
    "abs": Function(np.abs, 1, 1, "abs(x)", marked("Absolute value")),
    "sqrt": Function(np.sqrt, 1, 1, "sqrt(x)", marked("Square root")),
    "exp": Function(np.exp, 1, 1, "exp(x)", marked("e to the power x")),
    "ln": Function(np.log, 1, 1, "ln(x)", marked("Natural logarithm")),
    "log2": Function(np.log2, 1, 1, "log2(x)", marked("Logarithm to base 2")),
    "log10": Function(np.log10, 1, 1, "log10(x)", marked("Logarithm to base 10")),
    "ceil": Function(np.ceil, 1, 1, "ceil(x)", marked("Round up")),
    "floor": Function(np.floor, 1, 1, "floor(x)", marked("Round down")),
    "round": Function(round_away, 1, 2, "round(x, digits)", marked("Round, halves away from zero")),
    "round_even": Function(
        round_even, 1, 2, "round_even(x, digits)", marked("Round as Python does")
    ),
    "min": Function(
        _across(np.minimum),
        2,
        MANY,
        "min(a, b, ...)",
        marked("The smallest argument, for each task"),
    ),
    "max": Function(
        _across(np.maximum),
        2,
        MANY,
        "max(a, b, ...)",
        marked("The largest argument, for each task"),
    ),
    "greatest": Function(
        _across(np.fmax),
        1,
        MANY,
        "greatest(a, b, ...)",
        marked("The largest argument that is not missing"),
    ),
    "if": Function(_if, 3, 3, "if(test, a, b)", marked("a where the test is true, else b"), True),
    "coalesce": Function(
        _coalesce,
        2,
        MANY,
        "coalesce(a, b, ...)",
        marked("The first argument that is not missing"),
        True,
    ),
    "missing": Function(_missing, 1, 1, "missing(x)", marked("1 where x is missing, else 0"), True),
    "contains": Function(
        _contains,
        2,
        2,
        'contains(text, "part")',
        marked("1 where the text contains the part, else 0"),
        True,
    ),
    "lower": Function(_lower, 1, 1, "lower(text)", marked("The text in lower case"), True),
}


def apply(word: str, operands: list[Value], *, three_valued: bool) -> Value:
    """Call a function. With ``three_valued``, 'and' and 'or' treat missing values as SQL does."""
    function = FUNCTIONS[word]
    level = max(operand.level for operand in operands)
    if function.on_values:
        result = function.run(*operands)
        return Value(result.data, level, result.labels)
    arrays = [numbers(operand) for operand in operands]
    # The processor's flags say whether an infinity was made, which saves a pass that looks for one.
    flagged: list[str] = []
    with np.errstate(
        all="ignore", divide="call", over="call", call=lambda kind, _: flagged.append(kind)
    ):
        data = np.asarray(function.run(*arrays))
    if flagged:
        data = np.where(np.isinf(data), np.nan, data)
    if three_valued and word == "and":
        data = np.where((arrays[0] == 0) | (arrays[1] == 0), 0.0, data)
    elif three_valued and word == "or":
        data = np.where((np.abs(arrays[0]) > 0) | (np.abs(arrays[1]) > 0), 1.0, data)
    return Value(data, level)
