"""Overruns, misalignment, forbidden overlap and missing barriers, with the bytes that they hit."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ascend_nb.errors import counted, listing
from ascend_nb.schedule.check import Fault, misalignments
from ascend_nb.schedule.isa import BARRIER, DOES, TOTAL
from ascend_nb.schedule.job import Array
from ascend_nb.schedule.program.buffer import Buffer
from ascend_nb.schedule.program.placed import (
    PlacedStep,
    by_tensor,
    itemsize,
    meet,
    reach,
    read_after_write,
    touched,
)

_ACCUMULATING = ("vadd", "vsub", "vmul", "vmax", "vmin")


class Hazard(NamedTuple):
    """``cells`` are the elements to mark, by tensor."""

    kind: str
    words: str
    cells: dict[str, Array]


def hazards(step: PlacedStep) -> Iterator[Hazard]:
    if not step.repeats or step._accesses[0].pattern.last < 0:
        return
    yield from _overruns(step)
    instruction = step._instruction
    for kind, words in misalignments(instruction, itemsize(step._accesses[0])):
        starts = [
            reach(access).start
            for operand, access in zip(instruction.operands, step._accesses, strict=True)
            if words.startswith(f"{operand} ")
        ]
        words += " The offset here is in bytes, and an index in Ascend C counts elements."
        yield Hazard(kind, words, by_tensor(step._job, np.array(starts)))
    yield from _overlaps(step)


def _overruns(step: PlacedStep) -> Iterator[Hazard]:
    buffer = step._job
    for at, access in enumerate(step._accesses):
        tensor = buffer.named[step._instruction.operands[at].tile]
        if (stop := reach(access).stop) <= tensor.end or access.pattern.last < 0:
            continue
        places = touched(access)[0]
        hit = by_tensor(buffer, places[places >= tensor.end])
        words = (
            f"overrun: {step._name} {'reads' if at else 'writes'} past the end of {tensor.name}, "
            f"which has {tensor.end - tensor.address:,} bytes and would need "
            f"{stop - tensor.address:,}."
        )
        if hit:
            parts = (f"{counted(len(cells), 'element')} of {name}" for name, cells in hit.items())
            words += f" It reaches {listing(parts)}."
        if stop > buffer.ub_bytes:
            words += " It also passes the end of the unified buffer."
        yield Hazard("overrun", words, hit or {tensor.name: np.array([tensor.size - 1])})


def _overlaps(step: PlacedStep) -> Iterator[Hazard]:
    """The manual's two rules. Packing wider data towards its own start passes the first."""
    instruction, (dst, *sources) = step._instruction, step._accesses
    if instruction.kind == "fold" or instruction.mode == TOTAL:
        return
    if DOES[instruction.name] == "multiply_add":
        sources.pop()
    for at, source in enumerate(sources, 1):
        if not meet(reach(dst), reach(source)):
            continue
        operand = instruction.operands[at]
        stands = 0 in (instruction.dst.rep, operand.rep) and instruction.dtypes[0] != "i16"
        may_accumulate = instruction.name in _ACCUMULATING and at == 2 and stands
        if not may_accumulate and (places := read_after_write(dst, source)).size:
            words = (
                f"forbidden overlap: a later repeat of {step._name} reads what an earlier one "
                f"wrote to {instruction.dst.tile}, so the device may give another result than "
                "this. Write to another tensor."
            )
            yield Hazard("overlap", words, by_tensor(step._job, places))
            continue
        (written, early), (read, late) = touched(dst), touched(source)
        wrote, took = early << 32 | written, late << 32 | read
        shared = np.intersect1d(wrote, took) & 0xFFFFFFFF
        is_wider = np.ptp(read[late == 0]) > np.ptp(written[early == 0])
        packs = is_wider and reach(dst).start <= reach(source).start
        if shared.size and not packs and not np.array_equal(wrote, took):
            words = (
                f"forbidden overlap: within one repeat of {step._name}, dst ({instruction.dst}) "
                f"and a source ({operand}) overlap in part, so the device may give another result "
                "than this. They must be the same elements, or have none in common."
            )
            yield Hazard("overlap", words, by_tensor(step._job, shared))


def missing_barriers(
    buffer: Buffer, steps: Sequence[PlacedStep], label: Callable[[int], str]
) -> Iterator[Fault]:
    writer, settled = np.full(buffer.extent + 8, -1, np.int32), 0
    for at, step in enumerate(steps):
        is_fold = step._instruction.kind == "fold"
        if step._instruction == BARRIER or is_fold:
            settled = at + 1
        if is_fold or not step.repeats:
            continue
        dst, *sources = step._accesses
        last = max((writer[touched(each)[0]].max(initial=-1) for each in sources), default=-1)
        if last >= settled:
            words = (
                f"{step._name} reads what {label(last).lower()} wrote, with no barrier between. "
                "Unless the compiler's automatic synchronisation is on, add PipeBarrier<PIPE_V>(). "
                "The modelled cycles leave that wait out."
            )
            yield at, "barrier", words
        writer[touched(dst)[0]] = at
