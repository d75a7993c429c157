"""Named tensors of any dtype, side by side in one unified buffer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ascend_nb import dtypes
from ascend_nb.chips import Chip
from ascend_nb.chips.api import resolve
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import tr, trn
from ascend_nb.schedule.isa import BLOCK_BYTES, Instruction, Operand, ceil_div
from ascend_nb.schedule.job import ELEMENTS, Array, Job, Shape
from ascend_nb.schedule.machine import Memory
from ascend_nb.schedule.steps import MAX_BYTES


class Tensor(NamedTuple):
    """``data`` is None where the values are unknown."""

    name: str
    address: int
    dtype: str
    shape: tuple[int, ...]
    data: bytes | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return ELEMENTS[self.dtype].itemsize

    @property
    def end(self) -> int:
        return self.address + self.size * self.itemsize

    def within(self, memory: Memory) -> Array:
        return memory[self.dtype][self.address // self.itemsize :][: self.size]


@dataclass(frozen=True)
class Buffer(Job):
    """A job with no op of its own. Its dtype is the one that sets an instruction's lanes."""

    tensors: tuple[Tensor, ...] = ()
    title: str = ""
    _variants: dict[str, "Buffer"] = field(default_factory=dict, compare=False, init=False)

    @property
    def has_values(self) -> bool:
        return all(each.data is not None for each in self.tensors)

    @cached_property
    def named(self) -> dict[str, Tensor]:
        return {each.name: each for each in self.tensors}

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.named)

    @cached_property
    def tiles(self) -> dict[str, Shape]:
        return {each.name: _flat(each.shape) for each in self.tensors}

    @property
    def used_bytes(self) -> int:
        return ceil_div(self.tensors[-1].end, BLOCK_BYTES) * BLOCK_BYTES

    @cached_property
    def extent(self) -> int:
        """The bytes that the machine has."""
        return max(self.used_bytes, ceil_div(self.ub_bytes, BLOCK_BYTES) * BLOCK_BYTES)

    def dtype_of(self, tile: str) -> str:
        return self.named[tile].dtype

    def pitch(self, tile: str) -> int:
        rows, columns = self.tiles[tile]
        blocks, rest = divmod(columns, self.block_of(tile))
        return blocks if rows > 1 and not rest and self.has_values else -1

    def address(self, operand: Operand) -> int:
        return self.named[operand.tile].address + operand.offset

    def typed(self, dtype: str) -> "Buffer":
        if dtype not in self._variants:
            self._variants[dtype] = replace(self, dtype=dtype)
        return self._variants[dtype]

    def seen_by(self, instruction: Instruction) -> "Buffer":
        return self.typed(lane_dtype(instruction) or self.dtype)

    def memory(self) -> Memory:
        """The same bytes as each dtype, with a spare element for all that lies past the end.

        Bytes that no tensor has read as NaN, or as -1.
        """
        raw = np.full(self.extent + 8, 0xFF, np.uint8)
        for each in self.tensors:
            raw[each.address :][: len(each.data or b"")] = np.frombuffer(each.data or b"", np.uint8)
        return {name: raw.view(dtype) for name, dtype in ELEMENTS.items()}

    def __str__(self) -> str:
        return self.title or trn(
            "Ascend C on {n:,} tensor", "Ascend C on {n:,} tensors", len(self.tensors)
        )


def lane_dtype(instruction: Instruction) -> str:
    """The dtype whose size sets the number of lanes: the widest, not counting an index."""
    given = instruction.dtypes[instruction.kind == "whole" :]
    return max(given, key=lambda name: ELEMENTS[name].itemsize, default="")


def _flat(shape: tuple[int, ...]) -> Shape:
    return math.prod(shape[:-1]), shape[-1] if shape else 1


def holding(tensors: list[Tensor], title: str, chip: str | Chip | None) -> Buffer:
    shape, target = _flat(tensors[0].shape), None if chip is None else resolve(chip)
    job = "custom", tensors[0].dtype, shape, shape, True, shape, None, False, 1, target
    return Buffer(*job, tuple(tensors), title)


def laid_out(given: object, chip: str | Chip | None) -> Buffer:
    """Users' arrays in their order from address 0, each aligned to a block."""
    if not isinstance(given, Mapping) or not given:
        raise AscendError(
            tr(
                "tensors must map each name in the text to a NumPy array, as in {{'x': "
                "np.zeros(64, 'float32')}}, but got {given!r:.60}.",
                given=given,
            )
        )
    tensors, address = list[Tensor](), 0
    for name, values in given.items():
        if not isinstance(name, str) or not name.isidentifier():
            raise AscendError(
                tr("A tensor's name must be a C++ identifier, but got {name!r:.60}.", name=name)
            )
        if not isinstance(values, np.ndarray) or not values.size:
            raise AscendError(
                tr(
                    "{name} must be a NumPy array with values, but is {values!r:.60}.",
                    name=name,
                    values=values,
                )
            )
        dtype = dtypes.find(values.dtype.name)
        if not dtype or dtype.name not in ELEMENTS:
            raise AscendError(
                tr(
                    "{name} is {dtype}, and the vector unit takes {known}. Convert it, as in "
                    "{name}.astype('float32').",
                    name=name,
                    dtype=values.dtype.name,
                    known=listing(ELEMENTS, len(ELEMENTS)),
                )
            )
        if address + values.nbytes > MAX_BYTES:
            raise AscendError(
                tr(
                    "With {name}, the tensors exceed the limit of {most:,} bytes.",
                    name=name,
                    most=MAX_BYTES,
                )
            )
        data = values.astype(ELEMENTS[dtype.name]).tobytes()
        tensors.append(Tensor(name, address, dtype.name, values.shape, data))
        address = ceil_div(tensors[-1].end, BLOCK_BYTES) * BLOCK_BYTES
    return holding(tensors, "", chip)
