"""A database's calls on the host, and their connections to the device's tasks."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError
from ascend_nb.formula.api import Mask, Positions
from ascend_nb.profile.host_record import (
    ABSENT,
    CANN,
    FRAME_SEPARATOR,
    FRAMEWORK,
    PYTHON,
    QUEUE,
    Calls,
    DeviceEvents,
    HostRecord,
)
from ascend_nb.profile.readers.database.tables import Tables, opened
from ascend_nb.profile.readers.joins import last_like, pick
from ascend_nb.profile.table import categorical

_LEVELS = {50002: QUEUE, 50003: PYTHON}
_CALL = ("startNs", "endNs", "globalTid", "name", "type", "connectionId", "callchainId")
_EVENT = ("startNs", "endNs", "deviceId", "connectionId")


def is_in(files: list[Path]) -> bool:
    with suppress(AscendError, OSError), opened(files[0]) as tables:
        return "PYTORCH_API" in tables or "CANN_API" in tables
    return False


def read(files: list[Path]) -> HostRecord:
    with opened(files[0]) as tables:
        torch, cann = (tables.integers(name, *_CALL) for name in ("PYTORCH_API", "CANN_API"))
        torch, cann = (
            own[(own["startNs"] >= 0) & (own["endNs"] >= own["startNs"])] for own in (torch, cann)
        )
        levels = np.select(
            [torch["type"] == kind for kind in _LEVELS], [*_LEVELS.values()], FRAMEWORK
        )
        links = tables.integers("CONNECTION_IDS", "id", "connectionId")
        owners = last_like(torch["connectionId"], links["id"])
        owners, connections = owners[owners >= 0], links["connectionId"][owners >= 0]
        order = np.argsort(torch["startNs"][owners], kind="stable")
        owners, connections = owners[order], connections[order]
        is_op = levels[owners] == FRAMEWORK
        events, names = _events(tables)
        ops = pick(owners[is_op], last_like(connections[is_op], events["connectionId"]), ABSENT)
        launches = last_like(cann["connectionId"], events["connectionId"])
        every = np.concatenate([torch, cann])
        origin = np.full(len(every), ABSENT)
        for level in (FRAMEWORK, QUEUE):
            _link_pairs(origin, owners, connections, levels[owners] == level)
        calls = Calls(
            name=tables.text(every["name"]),
            level=np.append(levels, np.full(len(cann), CANN)).astype(np.int8),
            thread=np.where(every["globalTid"] < 0, ABSENT, every["globalTid"] & 0xFFFFFFFF),
            start_ns=every["startNs"].copy(),
            end_ns=every["endNs"].copy(),
            stack=_stacks(tables, every["callchainId"]),
            origin=origin,
        )
    found = DeviceEvents(
        name=names,
        device=events["deviceId"],
        start_ns=events["startNs"],
        end_ns=events["endNs"],
        op=ops,
        launch=np.where(launches < 0, ABSENT, launches + len(torch)),
        launch_ns=pick(cann["startNs"], launches, ABSENT),
    )
    return HostRecord(calls, found)


def _link_pairs(origin: Positions, owners: Positions, connections: Any, chosen: Mask) -> None:
    """Of the calls that share a connection, the first is the origin of the others."""
    owners, connections = owners[chosen], connections[chosen]
    firsts = pick(owners[::-1], last_like(connections[::-1], connections), ABSENT)
    origin[owners[firsts != owners]] = firsts[firsts != owners]


def _events(tables: Tables) -> tuple[Any, "pd.Categorical[str]"]:
    """An event that is not a kernel is named after its type."""
    tasks = tables.integers("TASK", *_EVENT, "globalTaskId", "taskType")
    names = tasks["taskType"]
    for kind in ("COMPUTE_TASK_INFO", "COMMUNICATION_SCHEDULE_TASK_INFO"):
        about = tables.integers(kind, "globalTaskId", "name")
        own = pick(about["name"], last_like(about["globalTaskId"], tasks["globalTaskId"]), ABSENT)
        names = np.where(own == ABSENT, names, own)
    ops = tables.integers("COMMUNICATION_OP", *_EVENT, "opName")
    events = {field: np.append(tasks[field], ops[field]) for field in _EVENT}
    return events, tables.text(np.append(names, ops["opName"]))


def _stacks(tables: Tables, ids: Any) -> "pd.Categorical[str]":
    frames = tables.integers("PYTORCH_CALLCHAINS", "id", "stackDepth", "stack")
    frames = frames[np.lexsort((frames["stackDepth"], frames["id"]))]
    chains, firsts = np.unique(frames["id"], return_index=True)
    lines = np.asarray(tables.text(frames["stack"]), object)
    texts: list[str | None] = [
        FRAME_SEPARATOR.join(line for line in own if isinstance(line, str)) or None
        for own in np.split(lines, firsts[1:])
    ]
    return categorical(texts, last_like(chains, ids))
