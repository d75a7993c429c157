"""What is wrong with a schedule, whatever data it is given."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ascend_nb.errors import listing
from ascend_nb.locale import marked, tr, trn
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
from ascend_nb.schedule.job import Array, Job
from ascend_nb.schedule.machine import Memory, blank, execute, origins
from ascend_nb.schedule.steps import Step

Fault = tuple[int, str, str]  # the instruction's index, the kind of fault, and its message
TMP_OVERRUN = "tmp_overrun"
_SHOWN = 3  # faults of one kind; the rest are counted


class Problem(NamedTuple):
    """``kind`` is the same in every language. ``line`` is that of the typed text, if it has one."""

    kind: str
    words: str
    line: int | None = None


def of_the_chip(job: Job) -> Iterator[str]:
    if job.chip and job.chip.cost_model_arch != FACTS["unit"]["arch"]:
        yield (
            tr(
                "These schedules and their cycles are for A2 and A3, and {chip} is neither. Only "
                "the size of its buffer is used.",
                chip=job.chip.name,
            )
        )
    if not job.fits:
        sizes = listing((f"{tile} {job.tile_bytes(tile):,}" for tile in job.tiles), len(job.tiles))
        yield (
            tr(
                "UB overflow: the tiles take {used:,} bytes ({sizes}) and do not fit the {size:,} "
                "bytes of the unified buffer. Use a smaller tile.",
                used=job.used_bytes,
                sizes=sizes,
                size=job.ub_bytes,
            )
        )


def worded(faults: list[Fault], label: Callable[[int], str]) -> list[Fault]:
    """The first few faults of each kind, in the order of the listing, each after its label."""
    kinds = defaultdict[str, dict[tuple[str, str], int]](dict)
    for at, kind, words in faults:
        kinds[kind].setdefault((label(at), words), at)
    shown = []
    for kind, found in kinds.items():
        for count, ((place, words), at) in enumerate(list(found.items())[:_SHOWN], 1):
            text = tr("{place}: {problem}", place=place, problem=words)
            if count == _SHOWN < len(found):
                text += " " + tr("({n:,} more like it.)", n=len(found) - _SHOWN)
            shown.append((at, kind, text))
    return sorted(shown, key=lambda fault: fault[:2])


def of_the_encoding(job: Job, instructions: Sequence[Instruction]) -> Iterator[Fault]:
    mask = Mask()
    for at, (instruction, mask) in enumerate(with_masks(instructions)):
        if instruction.operands:
            yield from ((at, *fault) for fault in _operand_faults(job, instruction, mask))
    if mask != Mask():
        words = tr("the mask is left set, which would affect the next op. End with 'mask all'.")
        yield len(instructions) - 1, "mask", words


def _operand_faults(job: Job, instruction: Instruction, mask: Mask) -> Iterator[tuple[str, str]]:
    name, kind, size = instruction.name, instruction.kind, job.numpy.itemsize
    if kind != "copy" and instruction.repeat > MAX_REPEAT:
        advice = (
            tr("Leave it out in count mode.")
            if mask.counts
            else tr("Split the instruction, or use count mode.")
        )
        words = tr(
            "the hardware cannot encode repeat={repeat}: the maximum is {most}.",
            repeat=instruction.repeat,
            most=MAX_REPEAT,
        )
        yield "repeat", f"{words} {advice}"
    stride = max(max(each.blk, each.rep) for each in instruction.operands)
    if stride > max_stride(kind):
        yield (
            "stride",
            tr(
                "the hardware cannot encode a stride of {stride}: the maximum for {name} is "
                "{most}.",
                stride=stride,
                name=name,
                most=max_stride(kind),
            ),
        )
    yield from (("alignment", words) for _, words in misalignments(instruction, size))


def misalignments(instruction: Instruction, size: int) -> Iterator[tuple[int, str]]:
    """Each misaligned operand's index, with a message. ``size`` is the bytes in a dst element."""
    name, kind = instruction.name, instruction.kind
    size *= 2 if instruction.mode in PAIRED else 1
    of_dst = {"whole": size, "fold": size, "group": size * BLOCKS}.get(kind, BLOCK_BYTES)
    for at, operand in enumerate(instruction.operands):
        if operand.offset % (unit := BLOCK_BYTES if at else of_dst):
            yield (
                at,
                tr(
                    "{operand} is misaligned: {name} needs an address that is a multiple of "
                    "{unit} bytes.",
                    operand=operand,
                    name=name,
                    unit=unit,
                ),
            )


def of_the_steps(
    job: Job, steps: Sequence[Step], label: Callable[[int], str]
) -> tuple[list[Fault], Array]:
    """Overruns, missing barriers and reads of unwritten bytes; and which outputs get a value."""
    known, writer = blank(job, False, bool), blank(job, -1, np.int32)
    for tile in job.inputs:
        job.window(known, tile, job.valid)[...] = True
    faults, settled = list[Fault](), 0
    for at, step in enumerate(steps):
        is_fold = step._instruction.kind == "fold"  # SetFlag and WaitFlag come before and after it
        if step._instruction == BARRIER or is_fold:
            settled = at + 1
        if not step.repeats:
            continue
        dst, *sources = step._accesses
        faults += [(at, kind, words) for kind, words in _overruns(job, step)]
        for source in sources:
            if (last := int(writer[source.tile][source.live_cells()].max(initial=-1))) >= settled:
                words = tr(
                    "missing barrier: {name} reads what {place} wrote to {tile}, and that write "
                    "may not have finished. Put a barrier between them.",
                    name=step._name,
                    place=label(last).lower(),
                    tile=source.tile,
                )
                faults.append((at, "barrier", words))
        if words := _follow_unwritten(job, step, known):
            faults.append((at, "unwritten", words))
        writer[dst.tile][dst.live_cells()] = at
        writer[dst.tile][-1] = -1
    return faults, job.window(known, job.output, job.output_shape)


def _overruns(job: Job, step: Step) -> Iterator[tuple[str, str]]:
    for at, access in enumerate(step._accesses):
        if access.overruns:
            size = job.numpy.itemsize
            needed = (access.start + access.pattern.last + 1) * size
            words = overrun(step._name, access.tile, access.size * size, needed, reads=at > 0)
            yield TMP_OVERRUN if access.tile == "tmp" else "overrun", words


def overrun(name: str, tile: str, size: int, needed: int, *, reads: bool) -> str:
    message = (
        marked(
            "overrun: {name} reads past the end of {tile}, which has {size:,} bytes and would "
            "need {needed:,}."
        )
        if reads
        else marked(
            "overrun: {name} writes past the end of {tile}, which has {size:,} bytes and would "
            "need {needed:,}."
        )
    )
    return tr(message, name=name, tile=tile, size=size, needed=needed)


def _follow_unwritten(job: Job, step: Step, known: Memory) -> str:
    """Mark what a step writes, and say where it first reads an unwritten element."""
    (dst, *sources), words = step._accesses, ""
    is_copy = step._instruction.kind == "copy"
    for wave in step._waves():
        carried: Array | bool = True
        for source in sources:
            cells = source.live_cells(wave)
            has_value = known[source.tile][cells] | (cells == source.size)
            if is_copy:  # it moves whole blocks, so it may copy padding too
                carried = has_value
                has_value = has_value.reshape(-1, job.block).any(axis=1).repeat(job.block)
            if not words and not has_value.all():
                place = job.place(source.tile, cells[np.argmin(has_value)])
                message = (
                    marked(
                        "{name} reads unwritten bytes, first at {place}, which is outside the "
                        "valid shape."
                    )
                    if source.tile in job.inputs
                    else marked(
                        "{name} reads unwritten bytes, first at {place}, which no instruction has "
                        "written."
                    )
                )
                words = tr(message, name=step._name, place=place)
        known[dst.tile][dst.live_cells(wave)] = carried
    return words


def of_the_output(job: Job, written: Array) -> Iterator[str]:
    if not written.all():
        row, column = np.argwhere(~written)[0]
        yield trn(
            "The schedule leaves {n:,} result of {total:,} unwritten, first {place}.",
            "The schedule leaves {n:,} results of {total:,} unwritten, first {place}.",
            (~written).sum(),
            total=written.size,
            place=f"{job.output}[{row}, {column}]",
        )


def of_the_result(job: Job, steps: Sequence[Step]) -> Iterator[str]:
    """Whether the schedule computes its op, apart from rounding.

    A maximum of random data hides most mistakes, so inputs are also traced to the outputs.
    """
    marks = blank(job, 0, float)
    job.window(marks, job.output, job.output_shape)[...] = 1
    flowed = origins(job, steps, marks)
    for tile in job.inputs:
        counts = job.window(flowed, tile, job.valid)
        if not counts.all():
            row, column = np.argwhere(counts == 0)[0]
            yield trn(
                "Wrong result: it leaves out {n:,} input of {total:,}, first {place}.",
                "Wrong result: it leaves out {n:,} inputs of {total:,}, first {place}.",
                (counts == 0).sum(),
                total=counts.size,
                place=f"{tile}[{row}, {column}]",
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
                tr(
                    "Wrong result: {tile}[{row}, {column}] is not the {op} of its own inputs "
                    "({wrong:,} of {total:,} are wrong). Trace its inputs to see why.",
                    tile=job.output,
                    row=row,
                    column=column,
                    op=job.op,
                    wrong=wrong.sum(),
                    total=wrong.size,
                )
            )
            return


def _probes(job: Job) -> Iterator[list[Array]]:
    """Data that rises from each result's inputs to the next one's, and data that falls.

    An input from the wrong row or column then changes a maximum or a minimum in one of the two.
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
