"""The binary file of one kernel: a length, a protobuf header, and then its tensors."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ascend_nb.locale import tr
from ascend_nb.precision.formats import decoded, element_bits

MAX_HEADER_BYTES = 2**24
_DTYPES = {
    code: name
    for first, names in {
        1: "float32 float16 int8 uint8 int16 uint16 int32 int64 uint32 uint64 bool float64",
        16: "complex64 complex128",
        27: "bfloat16 int4",
        33: "hifloat8 float8_e5m2 float8_e4m3fn float8_e8m0",
        37: "float6_e3m2 float6_e2m3 float4_e2m1 float4_e1m2",
    }.items()
    for code, name in enumerate(names.split(), first)
}
_DTYPE_FIELD, _SHAPE_FIELD = 1, 3
_LISTS = (("input", 4, 5), ("output", 3, 6))
"""In the order of the payloads: the list's field in the header, and the field of a size in it."""


class Member(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    offset: int
    size: int


def members(file: Path) -> dict[str, Member]:
    """The file's tensors by slot. Raises ValueError if it is not such a file."""
    with file.open("rb") as stream:
        length = int.from_bytes(stream.read(8), "little")
        if not 0 < length <= min(MAX_HEADER_BYTES, file.stat().st_size - 8):
            raise ValueError(tr("It does not start with a kernel dump's header."))
        header = _fields(stream.read(length))
    found, offset = {}, 8 + length
    for role, field, size_field in _LISTS:
        for slot, message in enumerate(header[field]):
            tensor = _fields(message)
            code, size = _number(tensor[_DTYPE_FIELD]), _number(tensor[size_field])
            lengths = [n for shape in tensor[_SHAPE_FIELD] for n in _fields(shape)[1]]
            shape = tuple(n for each in lengths for n in _unpacked(each))
            if len(shape) > 16:
                raise ValueError(tr("Its header is damaged."))
            found[f"{role}.{slot}"] = Member(_DTYPES.get(code, f"type {code}"), shape, offset, size)
            offset += size
    return found


def read_member(file: Path, member: Member) -> NDArray[Any]:
    """The elements in the layout that the kernel saw, padding included."""
    count = math.prod(member.shape)
    needed = -(-count * element_bits(member.dtype) // 8)
    if needed > member.size or member.offset + needed > file.stat().st_size:
        raise ValueError(tr("Its shape needs more data than the file holds."))
    data = np.fromfile(file, np.uint8, needed, offset=member.offset)
    return decoded(data, member.dtype)[:count].reshape(member.shape)


def _fields(message: int | bytes) -> dict[int, list[int | bytes]]:
    if not isinstance(message, bytes):
        raise ValueError(tr("Its header is damaged."))
    fields: dict[int, list[int | bytes]] = defaultdict(list)
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        field, wire = divmod(tag, 8)
        if wire not in (0, 1, 2, 5):
            raise ValueError(tr("Its header is damaged."))
        number, at = _varint(message, at) if wire in (0, 2) else (8 if wire == 1 else 4, at)
        fields[field].append(message[at : at + number] if wire else number)
        at += number if wire else 0
    if at > len(message):
        raise ValueError(tr("Its header is cut off."))
    return fields


def _varint(data: bytes, start: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(data[start : start + 10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value % 2**64, start + place + 1
    raise ValueError(tr("Its header is cut off."))


def _number(values: list[int | bytes]) -> int:
    return next((value for value in reversed(values) if isinstance(value, int)), 0)


def _unpacked(value: int | bytes) -> list[int]:
    """A repeated number is written alone, or packed with others."""
    if isinstance(value, int):
        return [value]
    numbers, at = [], 0
    while at < len(value):
        number, at = _varint(value, at)
        numbers.append(number)
    return numbers
