"""Raw vector instructions, as a log gives them, made into a schedule over unknown values."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from ascend_nb.chips import Chip
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr
from ascend_nb.schedule.isa import (
    ALL_LANES,
    BARRIER,
    BLOCK_BYTES,
    BLOCKS,
    DOES,
    FACTS,
    KINDS,
    Instruction,
    Mask,
    Operand,
    bounded,
    ceil_div,
    repeats,
    switch,
)
from ascend_nb.schedule.job import ELEMENTS
from ascend_nb.schedule.program.buffer import Tensor, holding, lane_dtype
from ascend_nb.schedule.program.placed import Placer, reach
from ascend_nb.schedule.program.program import Program
from ascend_nb.schedule.schedule import Schedule
from ascend_nb.schedule.steps import MAX_BYTES

MAX_REPLAYED = 500_000  # repeats, for which nothing is computed
_MOST_STRETCHES = 12


class RawOperand(NamedTuple):
    """A byte address in UB, a dtype such as "f16", and strides as the intrinsic takes them."""

    address: int
    dtype: str
    blk: int = 1
    rep: int = BLOCKS


class RawInstruction(NamedTuple):
    """An intrinsic, such as "vadd", "vconv", "vector_dup" or "pipe_barrier", with dst first.

    ``count`` is the number of elements in count mode, and None in normal mode, where ``mask`` has
    a bit for each lane. ``scalar`` is NaN if it is unknown. ``cycles`` are the simulator's.
    An instruction that the machine does not know, or whose operands do not fit it, is listed and
    marked as not understood.
    """

    name: str
    operands: tuple[RawOperand, ...] = ()
    repeat: int = 1
    mask: int = ALL_LANES
    count: int | None = None  # type: ignore[assignment]
    scalar: float = math.nan
    cycles: int | None = None
    note: str = ""


def _understood(raw: RawInstruction) -> Instruction:
    """With all operands in one tensor, UB."""
    if raw.name == BARRIER.name:
        return BARRIER
    kind, given = KINDS.get(raw.name, ""), raw.operands
    sources = {"pair": 1, "broadcast": 1, "compare": 1 + (raw.name == "vcmpv")}.get(kind)
    sources = FACTS["kind"].get(kind, {}).get("sources", sources)
    sizes = [ELEMENTS[each.dtype].itemsize if each.dtype in ELEMENTS else 0 for each in given]
    fits = all(
        size and 0 <= each.address < MAX_BYTES and each.address % size == 0 and min(each[2:]) >= 0
        for each, size in zip(given, sizes, strict=True)
    )
    fits = fits and len(given) - 1 == sources and kind not in ("copy", "fold")
    if not fits or max(sizes) == 1 or raw.repeat < 0:
        return Instruction(tr("{name} (not understood)", name=raw.name))
    given += given[:1] * (DOES[raw.name] == "multiply_add")
    operands = tuple(Operand("UB", each.address, each.blk, each.rep) for each in given)
    dtypes = tuple(each.dtype for each in given)
    dtypes = ("u8", *dtypes[1:]) if kind == "compare" else dtypes
    repeat = raw.repeat if raw.count is None else 0
    return Instruction(raw.name, operands, repeat, raw.scalar, dtypes=dtypes)


def _stretches(instructions: Iterable[Instruction]) -> list[Tensor]:
    """The parts of the buffer that the instructions touch, each as a tensor."""
    placer = Placer(holding([Tensor("UB", 0, "u8", (MAX_BYTES,))], "", None))
    spans, total = dict[tuple[int, int], str](), 0
    for each in instructions:
        total += repeats(each, placer.mask, placer.buffer.seen_by(each).lanes)
        if total > MAX_REPLAYED:
            raise AscendError(
                tr("The replay exceeds the limit of {most:,} repeats.", most=MAX_REPLAYED)
            )
        for access in placer.step(each)._accesses:
            start, stop = reach(access).start // BLOCK_BYTES, min(reach(access).stop, MAX_BYTES)
            spans.setdefault((start, max(ceil_div(stop, BLOCK_BYTES), start + 1)), access.tile)
    merged: list[tuple[int, int, str]] = []
    for (start, stop), dtype in sorted(spans.items()) or [((0, BLOCKS), "f32")]:
        if merged and start < merged[-1][1]:
            start, before, dtype = merged.pop()
            stop = max(stop, before)
        merged.append((start, stop, dtype))
    gaps = sorted(range(1, len(merged)), key=lambda at: merged[at - 1][1] - merged[at][0])
    if len(merged) > _MOST_STRETCHES:  # those that touch are then parts of one tensor
        gaps = [at for at in gaps if merged[at][0] > merged[at - 1][1]]
    cuts, tensors = sorted(gaps[: _MOST_STRETCHES - 1]), []
    for first, after in zip([0, *cuts], [*cuts, len(merged)], strict=True):
        (start, _, dtype), stop = merged[first], merged[after - 1][1]
        cells = (stop - start) * BLOCK_BYTES // ELEMENTS[dtype].itemsize
        address = start * BLOCK_BYTES
        tensors.append(Tensor(f"UB@{address:#x}", address, dtype, (cells,)))
    return tensors


def replayed(
    raws: Iterable[RawInstruction], title: str, why: str, chip: str | Chip | None = None
) -> Schedule:
    """``title`` names it, and ``why`` says in whole sentences where it comes from."""
    instructions, recorded, mask = list[Instruction](), list[tuple[int | None, str]](), Mask()
    for raw in raws:
        instruction = _understood(raw)
        wanted = Mask(False, raw.mask) if raw.count is None else Mask(True, raw.count)
        if instruction.kind in ("broadcast", "compare") and not wanted.counts:
            wanted = Mask()
        if instruction.operands and wanted != mask:
            *mode, bits = switch(mask, wanted)
            instructions += [*mode, bits._replace(dtypes=(lane_dtype(instruction),))]
            recorded += [(None, "")] * (len(mode) + 1)
            mask = wanted
        instructions.append(instruction)
        recorded.append((raw.cycles, raw.note))
    if not instructions:
        raise AscendError(tr("{title} has no vector instruction to step through.", title=title))
    tensors = _stretches(bounded(instructions, title))

    def placed(operand: Operand) -> Operand:
        home = next(each for each in tensors if operand.offset < each.end)
        return operand._replace(tile=home.name, offset=operand.offset - home.address)

    named = (each._replace(operands=tuple(map(placed, each.operands))) for each in instructions)
    buffer = holding(tensors, title, chip)
    return Program("replay", why, buffer, tuple(named), _recorded=tuple(recorded))
