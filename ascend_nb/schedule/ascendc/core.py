"""The vector core while a text is being read: its instructions and values so far."""

from collections import deque
from dataclasses import replace

from ascend_nb.errors import AscendError
from ascend_nb.locale import tr
from ascend_nb.schedule.ascendc.values import Number, View
from ascend_nb.schedule.check import Fault
from ascend_nb.schedule.isa import (
    ALL_LANES,
    COUNT_MODE,
    MAX_INSTRUCTIONS,
    NORMAL_MODE,
    Instruction,
    Mask,
    Operand,
    repeats,
)
from ascend_nb.schedule.job import ELEMENTS, Array
from ascend_nb.schedule.program.buffer import Buffer
from ascend_nb.schedule.program.placed import Placer, running
from ascend_nb.schedule.steps import MAX_REPEATS


class Core:
    def __init__(self, buffer: Buffer) -> None:
        self.buffer, self.mask, self.line = buffer, Mask(), 0
        self.instructions, self.lines = list[Instruction](), list[int]()
        self.misuses, self.remarks = list[Fault](), list[Fault]()
        self._pending: list[tuple[list[Fault], str, str]] = []
        self._placer, self._memory = Placer(buffer), buffer.memory()
        self._repeats = self._ran = 0

    def misuse(self, kind: str, words: str) -> None:
        """A problem of the call that is being read."""
        self._pending.append((self.misuses, kind, words))

    def remark(self, kind: str, words: str) -> None:
        self._pending.append((self.remarks, kind, words))

    def settle(self) -> None:
        """Attach the problems and remarks of a call to its last instruction."""
        for faults, kind, words in self._pending:
            faults.append((len(self.instructions) - 1, kind, words))
        self._pending.clear()

    def emit(self, instruction: Instruction) -> None:
        self.mask = self.mask.after(instruction)
        self._repeats += repeats(instruction, self.mask, self.buffer.seen_by(instruction).lanes)
        if self._repeats > MAX_REPEATS:
            words = tr("this exceeds the limit of {most:,} repeats in total.", most=MAX_REPEATS)
            if self.mask.counts:
                words += " " + tr("The count is {count:,}.", count=self.mask.bits % (1 << 64))
            raise AscendError(words)
        if len(self.instructions) >= MAX_INSTRUCTIONS:
            raise AscendError(
                tr("this exceeds the limit of {most:,} instructions.", most=MAX_INSTRUCTIONS)
            )
        self.instructions.append(instruction)
        self.lines.append(self.line)
        if instruction.operands:
            self.settle()

    def set_mask(self, bits: int, dtype: str = "") -> None:
        self.emit(Instruction("set_vector_mask", size=bits, dtypes=(dtype,) * bool(dtype)))

    def count(self, elements: int, dtype: str) -> None:
        self.emit(COUNT_MODE)
        self.set_mask(elements, dtype)

    def reset(self, dtype: str) -> None:
        """Back to normal mode, with all lanes on."""
        if self.mask.counts:
            self.emit(NORMAL_MODE)
        if self.mask.bits != ALL_LANES:
            self.set_mask(ALL_LANES, dtype)

    def values(self, view: View) -> Array:
        """What the buffer holds from a view on, once all instructions so far have run."""
        steps = [self._placer.step(each) for each in self.instructions[self._ran :]]
        deque(running(steps, self._memory), 0)
        self._ran = len(self.instructions)
        address = self.buffer.named[view.tensor].address + view.offset
        return self._memory[view.dtype][address // ELEMENTS[view.dtype].itemsize :]

    def size(self, view: View) -> int:
        tensor = self.buffer.named[view.tensor]
        end = tensor.end - tensor.address if view.end is None else view.end
        return max(end - view.offset, 0) // ELEMENTS[view.dtype].itemsize

    def load(self, view: View) -> Number:
        if not self.size(replace(view, end=None)):
            raise AscendError(
                tr("overrun: GetValue reads past the end of {tensor}.", tensor=view.tensor)
            )
        value = self.values(view)[0]
        return Number(float(value) if "f" in view.dtype else int(value), view.dtype)

    def store(self, view: View, value: Number) -> None:
        operands, scalar = (Operand(view.tensor, view.offset),), value.to(view.dtype).value
        self.emit(Instruction("scalar_store", operands, 1, scalar, 1, (view.dtype,)))


def moved(view: View, elements: int) -> View:
    return replace(view, offset=view.offset + elements * ELEMENTS[view.dtype].itemsize)


def recast(view: View, dtype: str) -> View:
    if dtype not in ELEMENTS:
        raise AscendError(tr("a tensor of {dtype} is not supported.", dtype=dtype))
    if view.offset % ELEMENTS[dtype].itemsize:
        raise AscendError(
            tr(
                "{tensor} is at byte {offset}, which is not aligned for {dtype}.",
                tensor=view.tensor,
                offset=view.offset,
                dtype=dtype,
            )
        )
    return replace(view, dtype=dtype)
