"""The values of an Ascend C text, with C++'s arithmetic."""

import math
import numbers
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ascend_nb import dtypes
from ascend_nb.errors import AscendError
from ascend_nb.locale import marked, tr, trn
from ascend_nb.schedule.ascendc.export import API
from ascend_nb.schedule.job import ELEMENTS
from ascend_nb.schedule.text.words import C_TYPES

SCALARS = ELEMENTS | {"f64": np.dtype(float), "bool": np.dtype(bool)}
TYPES = {name: dtype for dtype, name in C_TYPES.items()} | {
    "double": "f64",
    "bool": "bool",
    "float16_t": "f16",
    "size_t": "u64",
    "unsigned": "u32",
    **{
        f"{sign}{name}": f"{'u' if sign else 'i'}{bits}"
        for sign in ("", "unsigned ")
        for name, bits in {"char": 8, "short": 16, "int": 32, "long": 64, "long long": 64}.items()
    },
}
_BITS = {name: 8 * dtype.itemsize for name, dtype in SCALARS.items()}
_COMPARING: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_COMPUTING: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}
_BITWISE: dict[str, Callable[[Any, Any], int]] = {
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
}
_WHOLE = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9]\d{0,30})(u?l{0,2}|l{1,2}u)")


class Number(NamedTuple):
    """``was`` is the whole number that did not fit the dtype, if one wrapped to this."""

    value: Any
    dtype: str
    was: int | None = None

    @property
    def is_float(self) -> bool:
        return "f" in self.dtype

    def to(self, dtype: str) -> "Number":
        value = self.value
        if dtype == self.dtype:
            return self
        if dtype == "bool":
            return Number(int(value != 0), dtype)
        if "f" in dtype:
            return rounded(value, dtype)
        if not math.isfinite(value):
            raise AscendError(tr("{value} cannot be converted to a whole number.", value=value))
        kept = wrapped(int(value), dtype)
        return kept if kept.value == int(value) else kept._replace(was=int(value))


@dataclass(frozen=True)
class View:
    """A LocalTensor: a byte offset in one of the user's tensors, and the dtype it is seen as.

    ``end`` is the byte offset at which SetSize has made it end. Only GetSize depends on that.
    """

    tensor: str
    offset: int
    dtype: str
    end: int | None = None


@dataclass(frozen=True)
class Type:
    dtype: str


@dataclass(frozen=True)
class Unset:
    """What a variable holds that was declared without a value."""

    dtype: str


@dataclass(frozen=True)
class Word:
    """A member of one of Ascend C's enums."""

    name: str


@dataclass
class Struct:
    name: str
    fields: dict[str, int]

    def field(self, name: str) -> str:
        if (known := API["field_alias"].get(name, name)) not in self.fields:
            raise AscendError(
                tr(
                    "{struct} has no field {name!r:.40}. Its fields are {fields}.",
                    struct=self.name,
                    name=name,
                    fields=", ".join(self.fields),
                )
            )
        return str(known)


_KINDS = {
    View: marked("It is a tensor."),
    list: marked("It is an array."),
    Type: marked("It is a type."),
    Unset: marked("It is a variable that has no value yet."),
}
_ANY_NUMBER = marked("expected a number.")
_NAMED_NUMBER = marked("{name} must be a whole number, 0 or more.")


def refused(rule: str, value: object) -> AscendError:
    """The sentence that states a rule, and one that says what the value is instead."""
    if isinstance(value, Number | Word | Struct):
        found = tr("It is {value}.", value=value.value if isinstance(value, Number) else value.name)
    else:
        found = tr(_KINDS.get(type(value), marked("It has no value.")))
    return AscendError(f"{rule} {found}")


def number(value: object, rule: str = _ANY_NUMBER, **names: str) -> Number:
    """``rule`` is the marked sentence of a refusal, and ``names`` fill it."""
    if not isinstance(value, Number):
        raise refused(tr(rule, **names), value)
    return value


def whole(value: object, rule: str = _NAMED_NUMBER, **names: str) -> int:
    if not isinstance(value, Number) or value.is_float or value.value < 0:
        raise refused(tr(rule, **names), value)
    return int(value.value)


def field_value(name: str, field: str, given: object) -> int:
    """If a cast wrapped a stride, keep the original value, so that the call can report it."""
    value, was = whole(given, name=field), number(given).was
    return was if was and was > 0 and was % (API["struct"][name][field][1] + 1) == value else value


def struct(name: str, given: object) -> Struct:
    """From the values in brackets, or as a copy of another."""
    fields = API["struct"][name]
    given = given[0] if isinstance(given, list) and len(given) == 1 else given
    if isinstance(given, Struct) and given.name == name:
        return Struct(name, dict(given.fields))
    if not isinstance(given, list):
        wanted = f"{{{', '.join(fields)}}}"
        raise refused(tr("{name} must be written as {fields}.", name=name, fields=wanted), given)
    if len(given) not in (0, len(fields)):
        raise AscendError(
            trn(
                "{name} takes {{{fields}}}, but got {n:,} value.",
                "{name} takes {{{fields}}}, but got {n:,} values.",
                len(given),
                name=name,
                fields=", ".join(fields),
            )
        )
    stated = {key: field_value(name, key, each) for key, each in zip(fields, given, strict=False)}
    return Struct(name, {field: row[0] for field, row in fields.items()} | stated)


def wrapped(value: int, dtype: str) -> Number:
    half = 0 if dtype[0] == "u" else 1 << _BITS[dtype] - 1
    return Number((value + half) % (1 << _BITS[dtype]) - half, dtype)


def rounded(value: float, dtype: str) -> Number:
    with np.errstate(all="ignore"):
        return Number(float(np.array(float(value)).astype(SCALARS[dtype])), dtype)


def _fitting(value: int, candidates: list[str]) -> Number:
    for dtype in candidates:
        if wrapped(value, dtype).value == value:
            return Number(value, dtype)
    raise AscendError(tr("the number does not fit 64 bits."))


def literal(text: str) -> Number:
    if text[:1] in ("+", "-"):
        return unary(text[0], literal(text[1:].strip()))
    text = text.lower().replace("'", "")
    if found := _WHOLE.fullmatch(text):
        digits, suffix = found.groups()
        is_decimal = digits[0] != "0"
        value = int(digits, 8 if digits.isdigit() and not is_decimal else 0)
        kinds = ["i32", *["u32"] * (not is_decimal or "u" in suffix), "i64", "u64"]
        kinds = [each for each in kinds if each[0] == "u" or "u" not in suffix]
        return _fitting(value, [each for each in kinds if "64" in each or "l" not in suffix])
    try:
        return rounded(float(text.removesuffix("f")), "f32" if text.endswith("f") else "f64")
    except ValueError:
        raise AscendError(tr("cannot read the number {text!r:.40}.", text=text)) from None


def constant(name: object, given: object) -> Number | Type:
    """One of the user's constants: a number, or a dtype for a template's parameter."""
    if isinstance(given, numbers.Integral | np.bool_):
        if not -(2**63) <= int(given) < 2**64:
            raise AscendError(tr("The constant {name} does not fit 64 bits.", name=name))
        return _fitting(int(given), ["i32", "i64", "u64"])
    if isinstance(given, numbers.Real | np.generic) and np.can_cast(type(given), float):
        return Number(float(np.array(given, float)), "f64")
    if isinstance(given, str) and given in TYPES:
        return Type(TYPES[given])
    if (dtype := dtypes.find(given)) and dtype.name in SCALARS:
        return Type(dtype.name)
    raise AscendError(
        tr(
            "The constant {name} must be a number or a dtype, but is {given!r:.60}.",
            name=name,
            given=given,
        )
    )


def _promoted(dtype: str) -> str:
    return dtype if "f" in dtype or _BITS[dtype] >= 32 else "i32"


def unary(sign: str, given: Number) -> Number:
    dtype = _promoted(given.dtype)
    if sign == "!":
        return Number(int(not given.value), "bool")
    if sign not in ("+", "-", "~") or (sign == "~" and given.is_float):
        raise AscendError(tr("{sign} is not supported on {value}.", sign=sign, value=given.value))
    value = ~given.value if sign == "~" else -given.value if sign == "-" else given.value
    return Number(value, dtype) if given.is_float else wrapped(value, dtype)


def binary(sign: str, left: Number, right: Number) -> Number:
    dtype = _promoted(left.dtype)
    if sign in ("<<", ">>"):
        if not 0 <= right.value < _BITS[dtype]:
            raise AscendError(
                tr(
                    "C++ does not define a shift of a {bits}-bit value by {shift}.",
                    bits=_BITS[dtype],
                    shift=right.value,
                )
            )
    elif dtype != right.dtype:
        dtype = max(dtype, _promoted(right.dtype), key=lambda n: ("f" in n, _BITS[n], n[0]))
        left, right = left.to(dtype), right.to(dtype)
    a, b = left.value, right.value
    if sign in _COMPARING:
        return Number(int(_COMPARING[sign](a, b)), "bool")
    if left.is_float or right.is_float:
        if sign not in (*_COMPUTING, "/"):
            raise AscendError(tr("{sign} takes whole numbers.", sign=sign))
        with np.errstate(all="ignore"):
            return rounded(_COMPUTING.get(sign, np.divide)(a, b), dtype)
    if sign in ("/", "%"):
        if b == 0:
            raise AscendError(tr("this divides by zero."))
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        return wrapped(quotient if sign == "/" else a - quotient * b, dtype)
    if not (function := _COMPUTING.get(sign) or _BITWISE.get(sign)):
        raise AscendError(tr("{sign} is not supported.", sign=sign))
    return wrapped(function(a, b), dtype)


BUILT_IN: dict[str, Number | Type | Word] = {
    **{name: Type(dtype) for name, dtype in TYPES.items()},
    **{name: Number(value, "i32") for name, value in API["constant"].items()},
    **{
        f"{C_TYPES[dtype][:-2].upper()}_{end.upper()}": Number(
            int(getattr(np.iinfo(ELEMENTS[dtype]), end)), _promoted(dtype)
        )
        for dtype in ELEMENTS
        for end in ("min", "max")
        if "f" not in dtype
    },
    "FULL_MASK": Number(2**64 - 1, "u64"),
    "INFINITY": Number(math.inf, "f32"),
    "NAN": Number(math.nan, "f32"),
    "FLT_MAX": Number(float(np.finfo(np.float32).max), "f32"),
    **{
        name: Word(name)
        for names in (*API["enum"].values(), "SUM MAX MIN NORMAL COUNTER")
        for name in names.split()
    },
}
