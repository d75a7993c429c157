"""Steps at real addresses, where an overrun lands in the next tensor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from ascend_nb.schedule.isa import BLOCK_BYTES, TOTAL, Instruction, Mask
from ascend_nb.schedule.job import ELEMENTS, Array
from ascend_nb.schedule.machine import Memory, apply
from ascend_nb.schedule.program.buffer import Buffer, Tensor
from ascend_nb.schedule.steps import Access, Step, backwards, outline, patterns_of


def itemsize(access: Access) -> int:
    return ELEMENTS[access.tile].itemsize


def reach(access: Access) -> range:
    """From the operand's address to just past the last byte that it touches."""
    size = itemsize(access)
    return range(access.start * size, (access.start + access.pattern.last + 1) * size)


def meet(first: range, second: range) -> bool:
    return max(first.start, second.start) < min(first.stop, second.stop)


def touched(access: Access, wave: slice = slice(None)) -> tuple[Array, Array]:
    """Each byte that an access touches, with the repeat in which it does."""
    size = itemsize(access)
    places = access.live_cells(wave)[:, None] * size + np.arange(size)
    return places.ravel(), np.nonzero(access.pattern.live[wave])[0].repeat(size)


def by_tensor(buffer: Buffer, places: Array) -> dict[str, Array]:
    """The elements that hold some bytes."""
    found = {
        each.name: (places[(places >= each.address) & (places < each.end)] - each.address)
        // each.itemsize
        for each in buffer.tensors
    }
    return {name: np.unique(cells) for name, cells in found.items() if cells.size}


def read_after_write(dst: Access, source: Access) -> Array:
    """The bytes that a repeat takes from ``source`` after an earlier one wrote them."""
    if not meet(reach(dst), reach(source)) or len(dst.pattern.cells) < 2:
        return np.empty(0, int)
    (written, early), (read, late) = touched(dst), touched(source)
    places, first = np.unique(written, return_index=True)
    at = np.minimum(np.searchsorted(places, read), len(places) - 1)
    inside = read < dst.size * itemsize(dst)
    return np.asarray(read[inside & (places[at] == read) & (early[first[at]] < late)])


@dataclass(frozen=True, repr=False, eq=False)
class PlacedStep(Step):
    """Its accesses index the whole buffer, seen as the operand's dtype, which is their tile."""

    _job: Buffer

    @property
    def reads(self) -> dict[str, Array]:
        return self._cells(self._accesses[1:])

    @property
    def writes(self) -> dict[str, Array]:
        return self._cells(self._accesses[:1])

    def _cells(self, accesses: Sequence[Access]) -> dict[str, Array]:
        places = [np.empty(0, int), *(touched(each)[0] for each in accesses)]
        return by_tensor(self._job, np.concatenate(places))

    @cached_property
    def _interferes(self) -> bool:
        if self._instruction.mode == TOTAL:
            return False
        return any(read_after_write(self._accesses[0], each).size for each in self._accesses)

    def _waves(self, upto: int | None = None) -> list[slice]:
        count = self.repeats if upto is None else min(upto, self.repeats)
        if count > 1 and self._interferes:
            return [slice(turn, turn + 1) for turn in range(count)]
        return [slice(0, count)] if count else []

    def _tensors(self, access: Access) -> list[Tensor]:
        span = reach(access)
        return [each for each in self._job.tensors if meet(span, range(each.address, each.end))]


class Placer:
    """Makes steps one by one, so that a text can use a result while it is still being read."""

    def __init__(self, buffer: Buffer) -> None:
        self.buffer, self.mask, self._patterns = buffer, Mask(), cache(patterns_of)

    def step(self, instruction: Instruction) -> PlacedStep:
        buffer, accesses = self.buffer, []
        self.mask = self.mask.after(instruction)
        if instruction.operands:
            sizes = [ELEMENTS[each].itemsize for each in instruction.dtypes]
            blocks = tuple(BLOCK_BYTES // size for size in sizes)
            patterns = self._patterns(outline(instruction), self.mask, blocks)
            for operand, dtype, size, pattern in zip(
                instruction.operands, instruction.dtypes, sizes, patterns, strict=True
            ):
                start = min(buffer.address(operand), 1 << 29) // size
                accesses.append(Access(dtype, start, buffer.extent // size, pattern))
        job = buffer.seen_by(instruction)
        return PlacedStep(job, instruction, self.mask, tuple(accesses), False)


def running(steps: Sequence[Step], memory: Memory) -> Iterator[tuple[Step, slice, Array]]:
    """Run the steps, and give each wave with its values once it has been written."""
    for step in steps:
        for wave in step._waves():
            with np.errstate(all="ignore"):
                written = apply(step, wave, memory)
            memory["i64"][-1] = -1
            yield step, wave, written


def flowed(steps: Sequence[Step], marks: Array, upto: int | None) -> Any:
    """Turn marks on bytes after some steps into how often each flowed in from before them."""
    with np.errstate(over="ignore"):
        for step, wave in backwards(steps, upto):
            dst, *sources = step._accesses
            words, cells = marks.reshape(-1, itemsize(dst)), dst.cells(wave)
            live = dst.pattern.live[wave] & (cells < dst.size)
            weights = np.where(live, words[cells].max(axis=3), 0).sum(axis=2, keepdims=True)
            if not weights.any():
                continue
            words[cells[live]] = 0
            for source in sources:
                active = source.pattern.live[wave]
                spread = np.broadcast_to(weights, active.shape)[active]
                np.add.at(marks, touched(source, wave)[0], spread.repeat(itemsize(source)))
    return marks
