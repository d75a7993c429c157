"""Device memory: how much was in use at each time, and the tensors that took it."""

from dataclasses import replace
from pathlib import Path

from ascend_nb.locale import marked
from ascend_nb.profile.readers.database import tables as sqlite
from ascend_nb.profile.readers.memory import database, text
from ascend_nb.profile.readers.reader import Reader, Table, commented

_CAPTURE = marked("Capture with profile_memory=True, or with msprof --task-memory=on.")


def _newest_of_each(files: list[Path]) -> list[list[Path]]:
    by_name = sorted(files, key=lambda file: (-len(file.name), file.name))  # copies come first
    return [sorted({text.FILE.sub(r"\1\2", file.name): file for file in by_name}.values())]


MEMORY = Table(
    name="memory",
    row=marked("sample"),
    capture=_CAPTURE,
    keys=("device", "component"),
    read=text.read_memory,
    is_in=lambda files: bool(text.holding(files, text.SAMPLES)),
    meanings={
        "component": marked(
            "PTA is PyTorch's allocator, GE is the graph engine's, and APP is the whole process"
        ),
        "kind": marked("allocator, process, or module (a part of CANN, such as HCCL)"),
        "allocated_bytes": marked("The memory that tensors use. Only allocators record it"),
        "reserved_bytes": marked("The device memory that the component has reserved"),
    },
    formulas=commented(
        {
            "most_allocated [MiB] = MAX(allocated_bytes) / 1048576": marked("Group by component"),
            "most_reserved [MiB] = MAX(reserved_bytes) / 1048576": marked("Group by component"),
            "unused [MiB] = (reserved_bytes - allocated_bytes) / 1048576": marked(
                "Reserved, but not used by a tensor"
            ),
        }
    ),
)
ALLOCATIONS = Table(
    name="allocations",
    row=marked("allocation"),
    capture=_CAPTURE,
    keys=("name",),
    read=text.read_allocations,
    is_in=lambda files: bool(text.holding(files, text.LIVES)),
    meanings={
        "name": marked("The op that allocated the tensor"),
        "component": marked("The allocator: PTA is PyTorch's, and GE the graph engine's"),
        "start_ns": marked("When it was allocated. Missing if that was before the capture"),
        "end_ns": marked("When it was released. Missing if that was after the capture"),
        "life_us": marked("The time from allocation to release"),
    },
    formulas=commented(
        {
            "allocated [MiB] = SUM(bytes) / 1048576": marked(
                "The sum over the whole capture, not the use at one time"
            ),
            "largest [MiB] = MAX(bytes) / 1048576": marked("The largest tensor"),
            "mean_life [us] = MEAN(life_us)": marked(
                "Counts only tensors that were both allocated and released"
            ),
        }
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
