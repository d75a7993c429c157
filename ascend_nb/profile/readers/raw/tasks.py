"""One device's task table, from its executions, the host's launches and the counters."""

from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import numpy as np

from ascend_nb.formula.api import Mask, Positions
from ascend_nb.locale import tr, trn
from ascend_nb.profile.readers.raw import clock
from ascend_nb.profile.readers.raw import records as rec
from ascend_nb.profile.readers.raw.counters import Counters, HwtsCounters, V6Counters
from ascend_nb.profile.readers.raw.device import LOGS, Device, executions, unpack
from ascend_nb.profile.readers.raw.ffts import FftsCounters
from ascend_nb.profile.readers.raw.host import HostTasks
from ascend_nb.profile.readers.raw.launches import Launches
from ascend_nb.profile.readers.raw.metadata import Metadata
from ascend_nb.profile.table import TaskTable, fixed_columns, no_text, waits_us

_COUNTERS: dict[str, type[Counters]] = {
    "stars": FftsCounters,
    "stars_v6": V6Counters,
    "hwts": HwtsCounters,
}


def task_table(device: Device, host: Future[HostTasks | None]) -> TaskTable:
    """Another thread is still reading ``host``, so its result is used as late as possible."""
    meta, runs = device.meta, executions(device)
    if not len(runs.key):
        device.notes.append(
            tr(
                "Device {device} has no task log ({stream}), so it has no tasks. The run was "
                "aborted, ran nothing on the NPU, or was captured with --task-time=off.",
                device=meta.device,
                stream=LOGS[meta.platform.records][0].stem,
            )
        )
    launches = Launches(device, runs, host)
    reader = _COUNTERS[meta.platform.records]
    counters = reader(device, meta.layout, runs, launches) if meta.layout else None
    has_counters = counters.counted if counters else np.zeros(len(runs.key), bool)
    times = clock.task_times(runs.start, runs.end, meta)
    rows, times = _timed(device, times, _kernels(launches.rows, has_counters, device.notes))
    duration_ns = times.pop("duration_ns")
    columns = _blank_columns(runs.key[rows], meta) | times | {"wait_us": waits_us(**times)}
    columns |= launches.columns(rows)
    shown = {name: own for name, own in columns.items() if name not in meta.platform.unprinted}
    table = TaskTable(shown, meta.hardware, synthetic=meta.synthetic)
    if counters is None or not has_counters.any():
        return table
    counts = counters.counts(rows, columns["mix_blocks"]) | {"duration_ns": duration_ns}
    return replace(table, layout=meta.layout, counts=counts)


def _kernels(launch: Positions | None, has_counters: Mask, notes: list[str]) -> Positions:
    """The executions that are kernels, and not the runtime's control tasks."""
    if launch is None:
        if len(has_counters):
            notes.append(
                tr("The host's task records (host/data) are missing, so tasks have no names.")
            )
        return np.flatnonzero(has_counters | ~has_counters.any())
    if unnamed := np.count_nonzero(has_counters & (launch < 0)):
        notes.append(
            trn(
                "Left out {n:,} task with counters but no record on the host.",
                "Left out {n:,} tasks with counters but no record on the host.",
                unnamed,
            )
        )
    if len(launch) and launch.max() < 0:
        notes.append(tr("No kernel ran: the device's log holds only the runtime's control tasks."))
    return np.flatnonzero(launch >= 0)


def _timed(
    device: Device, times: dict[str, Any], rows: Positions
) -> tuple[Positions, dict[str, Any]]:
    early = (times["start_ns"] + times["duration_ns"] < device.meta.origin.begin_us * 1000)[rows]
    if early.any():
        device.notes.append(
            trn(
                "Left out {n:,} task that ended before the capture began.",
                "Left out {n:,} tasks that ended before the capture began.",
                early.sum(),
            )
        )
        rows = rows[~early]
    return rows, {name: column[rows] for name, column in times.items()}


def _blank_columns(key: Any, meta: Metadata) -> dict[str, Any]:
    """The columns that are known from the device's records alone."""
    stream, task, context = (part.astype(np.float64) for part in unpack(key))
    if meta.platform.wide_ids:
        stream, task = np.full(len(key), np.nan), stream * 2**16 + task
    fixed = {"device": meta.device, "model": rec.NONE, "blocks": 0, "mix_blocks": 0}
    fixed |= {} if meta.rank is None else {"rank": meta.rank}
    texts = [name for name, about in fixed_columns().items() if about["kind"] == "text"]
    return {
        **dict.fromkeys(texts, no_text(len(key))),
        **{name: np.broadcast_to(float(value), len(key)) for name, value in fixed.items()},
        "stream": stream,
        "task": task,
        "context": np.where(context == rec.NONE, np.nan, context),
    }
