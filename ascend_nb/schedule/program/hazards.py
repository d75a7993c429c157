"""Overruns, misalignment, forbidden overlap and missing barriers, with the bytes that they hit."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ascend_nb.errors import listing
from ascend_nb.locale import tr, trn
from ascend_nb.schedule.check import Fault, misalignments, overrun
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
    hint = tr("The offset here is in bytes, and an index in Ascend C counts elements.")
    for at, words in misalignments(step._instruction, itemsize(step._accesses[0])):
        start = np.array([reach(step._accesses[at]).start])
        yield Hazard("alignment", f"{words} {hint}", by_tensor(step._job, start))
    yield from _overlaps(step)


def _overruns(step: PlacedStep) -> Iterator[Hazard]:
    buffer = step._job
    for at, access in enumerate(step._accesses):
        tensor = buffer.named[step._instruction.operands[at].tile]
        if (stop := reach(access).stop) <= tensor.end or access.pattern.last < 0:
            continue
        places = touched(access)[0]
        hit = by_tensor(buffer, places[places >= tensor.end])
        sizes = tensor.end - tensor.address, stop - tensor.address
        words = overrun(step._name, tensor.name, *sizes, reads=at > 0)
        if hit:
            parts = (
                trn("{n:,} element of {name}", "{n:,} elements of {name}", len(cells), name=name)
                for name, cells in hit.items()
            )
            words += " " + tr("It reaches {elements}.", elements=listing(parts))
        if stop > buffer.ub_bytes:
            words += " " + tr("It also goes past the end of the unified buffer.")
        yield Hazard("overrun", words, hit or {tensor.name: np.array([tensor.size - 1])})


def _overlaps(step: PlacedStep) -> Iterator[Hazard]:
    """The manual's two rules. It is allowed to pack wider data towards its own start."""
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
            words = tr(
                "forbidden overlap: a later repeat of {name} reads what an earlier one wrote to "
                "{tile}, so the device may give a different result. Write to another tensor.",
                name=step._name,
                tile=instruction.dst.tile,
            )
            yield Hazard("overlap", words, by_tensor(step._job, places))
            continue
        (written, early), (read, late) = touched(dst), touched(source)
        wrote, took = early << 32 | written, late << 32 | read
        shared = np.intersect1d(wrote, took) & 0xFFFFFFFF
        is_wider = np.ptp(read[late == 0]) > np.ptp(written[early == 0])
        packs = is_wider and reach(dst).start <= reach(source).start
        if shared.size and not packs and not np.array_equal(wrote, took):
            words = tr(
                "forbidden overlap: within one repeat of {name}, dst ({dst}) and a source "
                "({source}) overlap in part, so the device may give a different result. They must "
                "overlap fully or not at all.",
                name=step._name,
                dst=instruction.dst,
                source=operand,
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
            words = tr(
                "{name} reads what {place} wrote, with no barrier between them. Unless the "
                "compiler's automatic synchronisation is on, add PipeBarrier<PIPE_V>(). The "
                "modelled cycles do not include that wait.",
                name=step._name,
                place=label(last).lower(),
            )
            yield at, "barrier", words
        writer[touched(dst)[0]] = at
