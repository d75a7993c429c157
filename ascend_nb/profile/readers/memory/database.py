"""The memory tables of PyTorch's and msprof's databases."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.profile.readers.database import tables as sqlite
from ascend_nb.profile.readers.memory import rows

SAMPLES = ("MEMORY_RECORD", "NPU_OP_MEM", "NPU_MEM", "NPU_MODULE_MEM")
LIVES = ("OP_MEMORY", "NPU_OP_MEM")
_TEXTS = ("name", "component", "type")


def _read(tables: sqlite.Tables, table: str, **fields: str) -> pd.DataFrame:
    """Columns under our names. Early schemas spell allocationTime as allocation_time."""
    spelt = {name.replace("_", "").lower(): name for name in tables.columns(table)}
    theirs = {
        ours: spelt.get(field.lower(), field)
        for ours, field in (fields | {"device": "deviceId"}).items()
    }
    records = tables.read(table, **dict.fromkeys(theirs.values(), int))
    found: dict[str, Any] = {}
    for ours, field in theirs.items():
        found[ours] = own = pd.Series(records[field])
        if ours in _TEXTS:
            found[ours] = tables.labels("STRING_IDS", "value", own)
        elif not ours.endswith("_ns"):
            found[ours] = own.where(own != sqlite.ABSENT)
    return pd.DataFrame(found)


def read_memory(files: list[Path], notes: list[str]) -> pd.DataFrame:
    with sqlite.opened(files[0]) as tables:
        source = ("MEMORY_RECORD", "timestamp", "totalAllocated", "totalReserved")
        if not tables.has_rows(source[0]):  # PyTorch's table includes the rows of msprof's
            source = ("NPU_OP_MEM", "timestampNs", "totalAllocate", "totalReserve")
        fields = dict(
            zip(("time_ns", "allocated_bytes", "reserved_bytes"), source[1:], strict=True)
        )
        pools = _read(tables, source[0], component="component", **fields)
        at = {"time_ns": "timestampNs"}
        whole = _read(tables, "NPU_MEM", type="type", hbm="hbm", ddr="ddr", **at)
        own = _read(tables, "NPU_MODULE_MEM", id="moduleId", reserved_bytes="totalReserved", **at)
        own["component"] = tables.labels("ENUM_MODULE", "name", own["id"])
    whole = whole[whole["type"].isin([rows.PROCESS, rows.PROCESS.lower()])]
    whole = whole.assign(component=rows.PROCESS, reserved_bytes=whole["hbm"] + whole["ddr"])
    if (pools["component"] == rows.PROCESS).any():
        whole = whole[:0]
    return rows.memory([pools, whole, rows.of_modules(own)])


def _paired(events: pd.DataFrame) -> pd.DataFrame:
    """Each allocation, with the release that comes next at its address."""
    events = events.sort_values("start_ns", kind="stable")
    places = events.groupby(["device", "address"], dropna=False)
    is_released = places["type"].shift(-1) == "release"
    ends = places["start_ns"].shift(-1, fill_value=sqlite.ABSENT).where(is_released, sqlite.ABSENT)
    return events.assign(end_ns=ends, component=rows.GRAPH)[events["type"] == "allocate"]


def read_allocations(files: list[Path], notes: list[str]) -> pd.DataFrame:
    with sqlite.opened(files[0]) as tables:
        times = {"start_ns": "allocationTime", "end_ns": "releaseTime"}
        lives = _read(tables, "OP_MEMORY", name="name", bytes="size", **times)
        fields = {"name": "operatorName", "start_ns": "timestampNs", "address": "addr"}
        graph = _paired(_read(tables, "NPU_OP_MEM", type="type", bytes="size", **fields))
    is_graph = lives["start_ns"].isin(graph["start_ns"])
    lives["component"] = np.where(is_graph, rows.GRAPH, rows.TORCH)
    return rows.allocations(lives if len(lives) else graph)
