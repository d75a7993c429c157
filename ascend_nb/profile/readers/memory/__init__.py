"""Device memory: how much was in use at each time, and the tensors that took it."""

from dataclasses import replace
from pathlib import Path

from ascend_nb.profile.readers.database import tables as sqlite
from ascend_nb.profile.readers.memory import database, text
from ascend_nb.profile.readers.reader import Reader, Table

_CAPTURE = "Capture with profile_memory=True, or with msprof --task-memory=on."


def _newest_of_each(files: list[Path]) -> list[list[Path]]:
    by_name = sorted(files, key=lambda file: (-len(file.name), file.name))  # a copy's is longer
    return [sorted({text.FILE.sub(r"\1\2", file.name): file for file in by_name}.values())]


MEMORY = Table(
    name="memory",
    row="sample",
    capture=_CAPTURE,
    keys=("device", "component"),
    read=text.read_memory,
    is_in=lambda files: bool(text.holding(files, text.SAMPLES)),
    meanings={
        "component": "PTA is PyTorch's allocator, GE the graph engine's, and APP the whole process",
        "kind": "allocator, process, or module for a part of CANN such as HCCL",
        "allocated_bytes": "What tensors take. Only allocators record it",
        "reserved_bytes": "What the component has taken from the device",
    },
    formulas=(
        "most_allocated [MiB] = MAX(allocated_bytes) / 1048576  # Group by component\n"
        "most_reserved [MiB] = MAX(reserved_bytes) / 1048576  # Group by component\n"
        "unused [MiB] = (reserved_bytes - allocated_bytes) / 1048576  # Reserved, with no tensor\n"
    ),
)
ALLOCATIONS = Table(
    name="allocations",
    row="allocation",
    capture=_CAPTURE,
    keys=("name",),
    read=text.read_allocations,
    is_in=lambda files: bool(text.holding(files, text.LIVES)),
    meanings={
        "name": "The op that allocated the tensor",
        "component": "The allocator: PTA is PyTorch's, and GE the graph engine's",
        "start_ns": "When it was allocated. Missing if that was before the capture",
        "end_ns": "When it was released. Missing if that was after the capture",
        "life_us": "From allocation to release",
    },
    formulas=(
        "allocated [MiB] = SUM(bytes) / 1048576  # Over the whole capture, not at one time\n"
        "largest [MiB] = MAX(bytes) / 1048576  # The largest tensor\n"
        "mean_life [us] = MEAN(life_us)  # Of tensors that were allocated and released\n"
    ),
)
READER = Reader(files=text.FILE, tables=(MEMORY, ALLOCATIONS), group=_newest_of_each)
IN_A_DATABASE = (
    replace(
        MEMORY,
        read=database.read_memory,
        is_in=lambda files: sqlite.has_rows(files[0], *database.SAMPLES),
    ),
    replace(
        ALLOCATIONS,
        read=database.read_allocations,
        is_in=lambda files: sqlite.has_rows(files[0], *database.LIVES),
    ),
)
