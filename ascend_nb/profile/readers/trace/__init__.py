"""PyTorch's ``trace_view.json`` and msprof's ``msprof_*.json``."""

import re
from pathlib import Path

from ascend_nb.profile.host_record import HostRecord
from ascend_nb.profile.readers.reader import Reader
from ascend_nb.profile.table import TaskTable

_SLICE = re.compile(r"msprof.*_slice_(\d+)")


def _read_host(files: list[Path]) -> HostRecord:
    from ascend_nb.profile.readers.trace.linked import Trace  # most loads never need msgspec

    return Trace(files).host


def _read_tasks(files: list[Path]) -> TaskTable:
    from ascend_nb.profile.readers.trace.linked import Trace

    return Trace(files).tasks()


def _group(files: list[Path]) -> list[list[Path]]:
    """Only the best: PyTorch's own file, or else the newest of msprof's, in all its slices."""
    best = max(files, key=lambda f: (f.name.startswith("trace_view"), -len(f.name), f.name))
    slices = {int(match[1]): file for file in sorted(files) if (match := _SLICE.match(file.name))}
    return [[slices[at] for at in sorted(slices)] if _SLICE.match(best.name) else [best]]


READER = Reader(
    files=re.compile(r"(trace_view.*|msprof(_slice)?(_\d+)*)\.json", re.IGNORECASE),
    read_tasks=_read_tasks,
    read_host=_read_host,
    is_last_resort=True,
    group=_group,
)
