"""What is wrong with a schedule, whatever data it is given."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ascend_nb.errors import counted
from ascend_nb.schedule.isa import (
    BARRIER,
    BLOCK_BYTES,
    BLOCKS,
    FACTS,
    MAX_REPEAT,
    PAIRED,
    Instruction,
    Mask,
    max_stride,
    with_masks,
)
from ascend_nb.schedule.job import Array, Job, shape_text
from ascend_nb.schedule.machine import Memory, blank, execute, origins
from ascend_nb.schedule.steps import Step

Fault = tuple[int, str, str]  # the instruction's index, the kind of fault, and its words
_SHOWN = 3  # faults of one kind; the rest are counted


def of_the_chip(job: Job) -> Iterator[str]:
    if job.chip and job.chip.cost_model_arch != FACTS["unit"]["arch"]:
        yield (
            f"These schedules and their cycles are for A2 and A3, and {job.chip.name} is neither. "
            "Only the size of its buffer is used."
        )
    if not job.fits:
        sizes = ", ".join(f"{tile} {job.tile_bytes(tile):,}" for tile in job.tiles)
        yield (
            f"UB overflow: the tiles take {job.used_bytes:,} bytes ({sizes}) and do not fit the "
            f"{job.ub_bytes:,} of the unified buffer. Use a smaller tile."
        )


def worded(faults: list[Fault], label: Callable[[int], str]) -> list[tuple[int, str]]:
    """The first few faults of each kind, in the order of the listing."""
    kinds = defaultdict[str, dict[str, int]](dict)
    for at, kind, words in faults:
        kinds[kind].setdefault(f"{label(at)}: {words}", at)
    shown = []
    for found in kinds.values():
        first = [(at, words) for words, at in found.items()][:_SHOWN]
        if len(found) > _SHOWN:
            first[-1] = first[-1][0], f"{first[-1][1]} ({len(found) - _SHOWN:,} more like it.)"
        shown += first
    return sorted(shown)


def of_the_encoding(job: Job, instructions: Sequence[Instruction]) -> Iterator[Fault]:
    mask = Mask()
    for at, (instruction, mask) in enumerate(with_masks(instructions)):
        if instruction.operands:
            yield from ((at, *fault) for fault in _operand_faults(job, instruction, mask))
    if mask != Mask():
        words = "the mask is left set, which would spoil the next op. End with 'mask all'."
        yield len(instructions) - 1, "mask", words


def _operand_faults(job: Job, instruction: Instruction, mask: Mask) -> Iterator[tuple[str, str]]:
    name, kind, size = instruction.name, instruction.kind, job.numpy.itemsize
    if kind != "copy" and instruction.repeat > MAX_REPEAT:
        advice = "Leave it out in count mode." if mask.counts else "Split it, or use count mode."
        words = f"the hardware cannot encode repeat={instruction.repeat}: the most is {MAX_REPEAT}."
        yield "repeat", f"{words} {advice}"
    stride = max(max(each.blk, each.rep) for each in instruction.operands)
    if stride > max_stride(kind):
        words = f"the hardware cannot encode a stride of {stride}"
        yield "stride", f"{words}: the most for {name} is {max_stride(kind)}."
    yield from misalignments(instruction, size)


def misalignments(instruction: Instruction, size: int) -> Iterator[tuple[str, str]]:
    """``size`` is the bytes in an element of dst."""
    name, kind = instruction.name, instruction.kind
    size *= 2 if instruction.mode in PAIRED else 1
    of_dst = {"whole": size, "fold": size, "group": size * BLOCKS}.get(kind, BLOCK_BYTES)
    for at, operand in enumerate(instruction.operands):
        if operand.offset % (unit := BLOCK_BYTES if at else of_dst):
            words = f"{operand} is misaligned: {name} can only {'read' if at else 'write'}"
            yield "alignment", f"{words} from a multiple of {unit} bytes."


def of_the_steps(
    job: Job, steps: Sequence[Step], label: Callable[[int], str]
) -> tuple[list[Fault], Array]:
    """Overruns, missing barriers and reads of unwritten bytes; and which outputs get a value."""
    known, writer = blank(job, False, bool), blank(job, -1, np.int32)
    for tile in job.inputs:
        job.window(known, tile, job.valid)[...] = True
    faults, settled = list[Fault](), 0
    for at, step in enumerate(steps):
        is_fold = step._instruction.kind == "fold"  # flag handshakes stand on both sides of it
        if step._instruction == BARRIER or is_fold:
            settled = at + 1
        if not step.repeats:
            continue
        dst, *sources = step._accesses
        faults += [(at, "overrun", words) for words in _overruns(job, step)]
        for source in sources:
            if (last := int(writer[source.tile][source.live_cells()].max(initial=-1))) >= settled:
                words = (
                    f"missing barrier: {step._name} reads what {label(last).lower()} wrote to "
                    f"{source.tile}, which may not have arrived. Put a barrier between them."
                )
                faults.append((at, "barrier", words))
        if words := _follow_unwritten(job, step, known):
            faults.append((at, "unwritten", words))
        writer[dst.tile][dst.live_cells()] = at
        writer[dst.tile][-1] = -1
    return faults, job.window(known, job.output, job.output_shape)


def _overruns(job: Job, step: Step) -> Iterator[str]:
    for at, access in enumerate(step._accesses):
        if access.overruns:
            reach = (access.start + access.pattern.last + 1) * job.numpy.itemsize
            yield (
                f"overrun: {step._name} {'reads' if at else 'writes'} past the end of "
                f"{access.tile}, which is {shape_text(job.tiles[access.tile])} "
                f"({access.size * job.numpy.itemsize:,} bytes) and would need {reach:,} bytes."
            )


def _follow_unwritten(job: Job, step: Step, known: Memory) -> str:
    """Mark what a step writes, and say where it first reads something that nothing wrote."""
    (dst, *sources), words = step._accesses, ""
    is_copy = step._instruction.kind == "copy"
    for wave in step._waves():
        carried: Array | bool = True
        for source in sources:
            cells = source.live_cells(wave)
            has_value = known[source.tile][cells] | (cells == source.size)
            if is_copy:  # it moves whole blocks, so padding may ride along
                carried = has_value
                has_value = has_value.reshape(-1, job.block).any(axis=1).repeat(job.block)
            if not words and not has_value.all():
                place = job.place(source.tile, cells[np.argmin(has_value)])
                cause = "is outside the valid shape" if source.tile in job.inputs else "nothing set"
                words = f"{step._name} reads unwritten bytes, first at {place}, which {cause}."
        known[dst.tile][dst.live_cells(wave)] = carried
    return words


def of_the_output(job: Job, written: Array) -> Iterator[str]:
    if not written.all():
        row, column = np.argwhere(~written)[0]
        yield (
            f"The schedule leaves {counted((~written).sum(), 'result')} of {written.size:,} "
            f"unwritten, first {job.output}[{row}, {column}]."
        )


def of_the_result(job: Job, steps: Sequence[Step]) -> Iterator[str]:
    """Whether the schedule computes its op, rounding apart.

    A maximum of random data hides most slips, so inputs are also traced to the outputs.
    """
    marks = blank(job, 0, float)
    job.window(marks, job.output, job.output_shape)[...] = 1
    flowed = origins(job, steps, marks)
    for tile in job.inputs:
        counts = job.window(flowed, tile, job.valid)
        if not counts.all():
            row, column = np.argwhere(counts == 0)[0]
            yield (
                f"Wrong result: it leaves out {counted((counts == 0).sum(), 'input')} of "
                f"{counts.size:,}, first {tile}[{row}, {column}]."
            )
            return
    for inputs in _probes(job):
        output, expected = execute(job, steps, inputs)[0], job.expected(inputs)
        # A division may multiply by a rounded inverse.
        slack = 2 * float(np.finfo(job.numpy).eps) if job.by == "vdiv" else 1e-10 * job.is_float
        wrong = ~np.isclose(output, expected, rtol=slack, atol=0, equal_nan=True)
        if wrong.any():
            row, column = np.argwhere(wrong.reshape(job.output_shape))[0]
            yield (
                f"Wrong result: {job.output}[{row}, {column}] is not the {job.op} of its own "
                f"inputs ({wrong.sum():,} of {wrong.size:,} are wrong). Trace what flows into it."
            )
            return


def _probes(job: Job) -> Iterator[list[Array]]:
    """Data that rises from each result's inputs to the next one's, and data that falls.

    A stray input then changes a maximum or a minimum on one of the two.
    """
    random = np.random.default_rng(0)
    rows, columns = job.valid
    rank = np.arange(columns)[None, :] if job.family == "column" else np.arange(rows)[:, None]
    for sign in (1, -1):
        noise = [random.random(job.valid) for _ in job.inputs]
        if job.is_float:
            spread = 1 / columns if job.op == "rowprod" else 1
            yield [sign * (1 + spread * (rank + each) / (rank.size + 1)) for each in noise]
        else:
            room = max(np.iinfo(job.numpy).max // 2 // (rank.size + 1), 1)
            odd = [2 * ((rank + each) * room).astype(np.int64) + 1 for each in noise]
            yield [(sign * each).astype(job.numpy) for each in odd]
