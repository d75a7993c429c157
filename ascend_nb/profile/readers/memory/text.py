"""The memory tables that PyTorch's profiler and msprof export as CSV."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import marked, tr
from ascend_nb.profile.readers.export import grid, small
from ascend_nb.profile.readers.memory import rows
from ascend_nb.profile.table import plain_header

FILE = re.compile(
    r"(memory_record|npu_module_mem|npu_mem|operator_memory)(_slice_\d+)?.*\.(csv|xlsx)",
    re.IGNORECASE,
)
_UNITS = {"b": 1, "kb": 2**10, "mb": 2**20, "gb": 2**30}
_AMOUNT = re.compile(r"(\w+)\(([kmg]?b)\)")
_TEXTS = {"component", "event", "name", "device", "devicetype"}
_TIMES = {"timestamp(us)": "time_ns", "allocationtime(us)": "start_ns", "releasetime(us)": "end_ns"}
_AMOUNTS = {"totalallocated": "allocated_bytes", "totalreserved": "reserved_bytes"}
_AMOUNTS |= {"memory": "reserved_bytes", "size": "bytes"}
_GRAPH_PREFIX = "cann::"


def _amounts(row: Iterable[str]) -> set[str]:
    return {found[1] for found in map(_AMOUNT.fullmatch, row) if found}


SAMPLES = small.Form(
    lambda row: (
        "timestamp(us)" in row
        and bool(row & {"component", "event"} and _amounts(row) & {"totalreserved", "memory"})
    ),
    _TEXTS,
    marked(
        "It is not a table of memory samples, with 'Component', 'Timestamp(us)' and "
        "'Total Reserved(MB)'."
    ),
    times={*_TIMES},
)
LIVES = small.Form(
    lambda row: {"name", "allocationtime(us)"} <= row and "size" in _amounts(row),
    _TEXTS,
    marked(
        "It is not an operator_memory table, with 'Name', 'Size(KB)' and 'Allocation Time(us)'."
    ),
    times={*_TIMES},
)


def holding(files: list[Path], form: small.Form) -> list[Path]:
    """The files of this form. The name decides, or the header if the file was renamed."""
    return [file for file in files if _is_of(file, form)]


def _is_of(file: Path, form: small.Form) -> bool:
    if named := FILE.fullmatch(file.name):
        return (named[1].lower() == "operator_memory") == (form is LIVES)
    with suppress(AscendError):
        return bool(grid.header_of(file, form))
    return False


def _read(file: Path, form: small.Form, notes: list[str]) -> pd.DataFrame:
    table = small.read(file, form, notes).rename(columns=plain_header)
    table = small.renamed(table, _TIMES | {"devicetype": "device"})
    for header in list(table):
        if (found := _AMOUNT.fullmatch(str(header))) and found[1] in _AMOUNTS:
            table[_AMOUNTS[found[1]]] = np.rint(table[header] * _UNITS[found[2]])
    device: Any = table.get("deviceid", np.nan)
    if "device" in table:  # as NPU:0. The host's memory is listed as CPU.
        labels = table["device"].fillna("").astype(str)
        device = labels.str.extract(r"(\d+)$", expand=False).astype(float)
        table = table[~labels.str.startswith("CPU")]
    table = table.assign(device=device)
    if "component" in table:
        table["component"] = table["component"].astype(object).str.upper()
    is_record = (table.reindex(columns=[*_TIMES.values(), "device"]) >= 0).any(axis=1)
    if lines := table.index[~is_record].tolist():
        notes.append(
            tr(
                "Left out line {lines} of {file}, with no time and no device.",
                lines=listing(lines),
                file=file.name,
            )
        )
    return table[is_record]


def read_memory(files: list[Path], notes: list[str]) -> pd.DataFrame:
    parts = []
    for file in holding(files, SAMPLES):
        own = _read(file, SAMPLES, notes)
        if "event" in own:  # npu_mem has the process, and the device with all its processes
            own = own[own["event"].astype(str).str.upper() == rows.PROCESS]
            parts.append(own.assign(component=rows.PROCESS))
        else:
            parts.append(own if "allocated_bytes" in own else rows.of_modules(own))
    return rows.memory(parts)


def read_allocations(files: list[Path], notes: list[str]) -> pd.DataFrame:
    lives = pd.concat([_read(file, LIVES, notes) for file in holding(files, LIVES)])
    names = lives["name"].astype(object)
    is_graph = names.str.startswith(_GRAPH_PREFIX, na=False) | ("end_ns" not in lives)
    if "end_ns" not in lives:  # msprof lists only the graph engine's tensors, with durations
        life_us = lives.reindex(columns=["duration(us)"])["duration(us)"]
        ends = lives["start_ns"] + np.rint(life_us.fillna(0) * 1000).astype(np.int64)
        lives["end_ns"] = ends.where((life_us >= 0) & (lives["start_ns"] >= 0), -1)
    return rows.allocations(
        lives.assign(
            name=names.str.removeprefix(_GRAPH_PREFIX),
            component=np.where(is_graph, rows.GRAPH, rows.TORCH),
        )
    )
