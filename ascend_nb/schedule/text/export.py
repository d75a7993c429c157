"""A whole schedule as text, and as a listing of the device's intrinsics."""

import io
from collections.abc import Sequence

from ascend_nb.errors import AscendError
from ascend_nb.locale import tr
from ascend_nb.schedule.isa import Instruction, Mask, switch, with_masks
from ascend_nb.schedule.job import Job, packed_dst, shape_text
from ascend_nb.schedule.text.words import c_pointer, instruction_text, intrinsic

HEADER, VERSION = "# ascend_nb schedule", 1
RUN_TIME, IN_PLACE = "shape known at run time", "in place"


def split_lines(text: str) -> list[str]:
    """The lines as an editor numbers them, with their ends."""
    return io.StringIO(text, newline="").readlines()


def quoted(line: str) -> str:
    """A sentence that shows a faulty line, since not every editor shows line numbers."""
    return tr("The line is: {line:.120}", line=line.strip())


def line_error(number: int, line: str, problem: object, span: tuple[int, int]) -> AscendError:
    words = tr("{place}: {problem}", place=tr("Line {line}", line=number), problem=problem)
    return AscendError(f"{words} {quoted(line)}", span)


def _first_line(job: Job) -> str:
    """All that it takes to plan the job again."""
    parts = [job.notation]
    if job.family == "scalar":
        parts.append(f"scalar {job.scalar!r}")
    if job.dst_tile != packed_dst(job):
        parts.append(f"dst {shape_text(job.dst_tile)}")
    parts += [RUN_TIME] * (not job.static_valid) + [IN_PLACE] * job.inplace
    return f"{HEADER} {VERSION}: {', '.join(parts)}"


def as_text(job: Job, instructions: Sequence[Instruction]) -> str:
    lines = [_first_line(job)]
    if job.tmp_tile:
        lines.append(f"tmp {shape_text(job.tmp_tile)}")
    masks = [Mask(), *(mask for _, mask in with_masks(instructions))]
    for at, instruction in enumerate(instructions):
        # "count N" and "mask ..." change the mode by themselves.
        pair = list(instructions[at : at + 2])
        if len(pair) < 2 or pair != switch(masks[at], masks[at + 2]):
            lines.append(instruction_text(instruction, masks[at + 1], job))
    return "\n".join(lines) + "\n"


def as_intrinsics(job: Job, instructions: Sequence[Instruction]) -> str:
    tiles = [
        f"// {c_pointer(job)}{tile}: {shape_text(shape)}, {job.tile_bytes(tile)} bytes"
        for tile, shape in job.tiles.items()
    ]
    lines = [
        f"// {job.notation}, for the vector core of Ascend A2 and A3.",
        "// Not compiled and not run on hardware. Test it on a device before you rely on it.",
        "// It starts and ends in normal mask mode with all lanes on. Offsets count elements.",
        *tiles,
        *(intrinsic(each, job) for each in instructions),
    ]
    return "\n".join(lines) + "\n"
