"""Reading a tensor that torch.save wrote. Its pickle is parsed, and never run."""

import math
import pickletools
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ascend_nb.locale import tr
from ascend_nb.precision.formats import decoded, element_bits, numpy_type

MAX_PICKLE_BYTES = 2**16
MAX_GROWTH_BYTES = 2**28
"""A tensor may be as large as its file, or this large if it is compressed or broadcast."""

_STORAGES = {
    f"torch {word}Storage": dtype
    for word, dtype in {
        "Float": "float32",
        "Double": "float64",
        "Half": "float16",
        "BFloat16": "bfloat16",
        "Long": "int64",
        "Int": "int32",
        "Short": "int16",
        "Char": "int8",
        "Byte": "uint8",
        "Bool": "bool",
        "ComplexFloat": "complex64",
        "ComplexDouble": "complex128",
    }.items()
}
_LITERALS = {"BINUNICODE", "BININT", "BININT1", "BININT2", "LONG1"}
_CONSTANTS = {"NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}


class _Name(NamedTuple):
    text: str


class _Call(NamedTuple):
    function: Any
    arguments: Any


def read_pt(file: Path) -> NDArray[Any]:
    """Raises ValueError, or what zipfile raises, for anything but one plain tensor."""
    most = max(file.stat().st_size, MAX_GROWTH_BYTES)
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        stems = [name.removesuffix("data.pkl") for name in names if name.endswith("/data.pkl")]
        if len(stems) != 1:
            raise ValueError(tr("It is not a saved tensor."))

        def member(name: str, limit: int) -> bytes:
            if archive.getinfo(stems[0] + name).file_size > limit:
                raise ValueError(
                    tr(
                        "Its {name} is larger than the limit of {limit:,} bytes.",
                        name=name,
                        limit=limit,
                    )
                )
            with archive.open(stems[0] + name) as stream:
                return stream.read(limit)

        key, word, offset, shape, strides = _layout(_inert(member("data.pkl", MAX_PICKLE_BYTES)))
        is_packed = element_bits(word) == 4 and word.endswith("_x2")  # the shape counts bytes
        dtype = np.dtype(np.uint8 if is_packed else numpy_type(word))
        if math.prod(shape) * dtype.itemsize > most:
            raise ValueError(
                tr("Its shape {shape} is far larger than the file.", shape=list(shape))
            )
        data = member(f"data/{key}", most)
        is_big = f"{stems[0]}byteorder" in names and member("byteorder", 16) == b"big"
    if 0 in shape:
        return np.zeros(shape, dtype)
    last = offset + sum((length - 1) * step for length, step in zip(shape, strides, strict=True))
    if (last + 1) * dtype.itemsize > len(data):
        raise ValueError(tr("Its shape needs more data than the file holds."))
    steps = [step * dtype.itemsize for step in strides]
    array: NDArray[Any] = np.ndarray(shape, dtype, data, offset * dtype.itemsize, steps)
    if is_packed:
        return decoded(np.atleast_1d(array), word)
    return array.byteswap() if is_big else array


def _inert(pickle: bytes) -> Any:
    """The pickle as plain values, in which names stay names and calls stay uncalled."""
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}
    for opcode, argument, _ in pickletools.genops(pickle):
        match opcode.name:
            case "PROTO" | "STOP" | "BINPERSID":
                pass
            case word if word in _LITERALS:
                stack.append(argument)
            case word if word in _CONSTANTS:
                stack.append(_CONSTANTS[word])
            case "GLOBAL":
                stack.append(_Name(str(argument)))
            case "MARK":
                marks.append(len(stack))
            case "BINPUT" | "LONG_BINPUT":
                memo[argument] = stack[-1]
            case "BINGET" | "LONG_BINGET":
                stack.append(memo[argument])
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3" as word:
                start = marks.pop() if word == "TUPLE" else -int(word[-1])
                stack[start:] = [tuple(stack[start:])]
            case "REDUCE":
                arguments = stack.pop()
                stack[-1] = _Call(stack[-1], arguments)
            case _:
                _pass_over(opcode, stack, marks)
    if len(stack) != 1:
        raise ValueError(tr("Its pickle holds more than a plain tensor."))
    return stack[0]


def _pass_over(opcode: pickletools.OpcodeInfo, stack: list[Any], marks: list[int]) -> None:
    """Any other opcode takes its operands, and leaves values that can be no part of a tensor."""
    operands = opcode.stack_before
    if pickletools.markobject in operands:
        del stack[marks.pop() :]
        operands = operands[: operands.index(pickletools.markobject)]
    for _ in operands:
        stack.pop()
    stack += [object() for _ in opcode.stack_after]


def _unwrapped(value: Any) -> Any:
    """The tensor inside a Parameter or a subclass. Their class and attributes are left aside."""
    while True:
        match value:
            case _Call(
                _Name(
                    "torch._utils _rebuild_parameter" | "torch._utils _rebuild_parameter_with_state"
                ),
                (tensor, bool(), hooks, *_),
            ) if _is_empty(hooks):
                value = tensor
            case _Call(
                _Name("torch._tensor _rebuild_from_type_v2" | "torch._tensor _rebuild_from_type"),
                (function, _Name(), arguments, _),
            ):
                value = _Call(function, arguments)
            case _:
                return value


def _layout(value: Any) -> tuple[str, str, int, tuple[int, ...], tuple[int, ...]]:
    match _unwrapped(value):
        case _Call(
            _Name("torch._utils _rebuild_tensor_v2" | "torch._utils _rebuild_tensor_v3"),
            (
                ("storage", _Name(storage), str(key), str(), int()),
                int(offset),
                tuple(shape),
                tuple(strides),
                bool(),
                hooks,
                *rest,
            ),
        ) if _is_empty(hooks):
            if len(shape) > 32 or not all(
                type(n) is int and n >= 0 for n in (offset, *shape, *strides)
            ):
                raise ValueError(tr("Its offset, shape or strides are not valid."))
            return key, _element_type(storage, rest), offset, shape, strides
        case _Call(_Name(name), _):
            raise ValueError(
                tr(
                    "Its pickle asks for {name:.80}, not a plain tensor.",
                    name=name.replace(" ", "."),
                )
            )
    raise ValueError(tr("Its pickle holds more than a plain tensor."))


def _is_empty(hooks: Any) -> bool:
    return bool(hooks == _Call(_Name("collections OrderedDict"), ()))


def _element_type(storage: str, rest: list[Any]) -> str:
    word = ""
    match storage, rest:
        case "torch.storage UntypedStorage", [_Name(name)] if name.startswith("torch "):
            word = name.removeprefix("torch ")
        case _, []:
            word = _STORAGES.get(storage, "")
    if numpy_type(word) is None:
        raise ValueError(tr("Its dtype is not supported ({dtype:.80}).", dtype=word or storage))
    return word
