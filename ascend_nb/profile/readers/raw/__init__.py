"""Raw ``PROF_*`` folders, read from their binary files."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError, counted, listing
from ascend_nb.formula._values import Positions
from ascend_nb.profile.readers.progress import progress
from ascend_nb.profile.readers.raw import clock, device, metadata
from ascend_nb.profile.readers.raw import records as rec
from ascend_nb.profile.readers.raw.host import Host, HostTasks
from ascend_nb.profile.readers.raw.joins import Timeline, pick
from ascend_nb.profile.readers.raw.pmu import Counters
from ascend_nb.profile.readers.raw.streams import Streams
from ascend_nb.profile.table import TaskTable, fixed_columns, joined, no_text

LACKS_COMMUNICATION = (
    "This run has communication ops, which are not read from raw files: their rows are absent, "
    "and their time shows as waiting. msprof's export has them."
)


def device_folders(dump: Path) -> list[Path]:
    found = [
        path for path in dump.glob("device_*") if re.fullmatch(r"device_[0-9]{1,5}", path.name)
    ]
    return sorted(filter(Path.is_dir, found), key=lambda path: (len(path.name), path.name))


def read(dump: Path, only: Path | None = None) -> TaskTable:
    """The tasks of every device, or ``only`` of one device's folder."""
    notes: list[str] = []
    devices = _devices(dump, [only] if only else device_folders(dump), notes)
    first = next(iter(devices.values()))
    size = sum(file.stat().st_size for file in dump.glob("*/data/*slice_*[0-9]") if file.is_file())
    with progress(f"Reading {dump.name[:30]}", size) as bar:
        host = Host(Streams(dump / "host" / "data", notes, bar.update), notes)
        launched = host.tasks(level0=first.level0)
        tables = [
            _device_table(
                Streams(folder / "data", notes, bar.update), meta, launched, host.expanded, notes
            )
            for folder, meta in devices.items()
        ]
    if host.communicates:
        notes.append(LACKS_COMMUNICATION)
    table = _merged(tables)
    what = (
        f"Read {counted(table.size, 'task')} from the raw dump {dump.name}, of a "
        f"{first.platform.product}."
    )
    return replace(table, provenance=what, notes=tuple(dict.fromkeys(notes)), sources=(dump,))


def _devices(dump: Path, folders: list[Path], notes: list[str]) -> dict[Path, metadata.Metadata]:
    """The devices that can be read. It is an error if none can."""
    devices, failures = {}, []
    for folder in folders:
        try:
            meta = metadata.read(folder, notes)
            if meta.platform.records != "stars":
                raise AscendError(
                    f"Raw dumps of platform {meta.platform.version} ({meta.platform.product}) are "
                    "not decoded. Run 'msprof --export=on', and open its op_summary CSV."
                )
            devices[folder] = meta
        except AscendError as error:
            failures.append(str(error))
    if not devices:
        lacking = "It has no device_<n> folder, so nothing was recorded on an NPU."
        raise AscendError(f"Cannot read {dump.name}. {failures[0] if failures else lacking}")
    notes += [f"One device was left out. {failure}" for failure in failures]
    return devices


def _matched(runs: device.Executions, launched: HostTasks, number: int) -> tuple[Positions, int]:
    """The host task of each execution or -1, and how many host tasks never ran."""
    own = np.flatnonzero(launched.device == number)
    key = device.pack(launched.stream[own], launched.task[own], launched.context[own])
    timeline = Timeline(key, launched.batch[own])
    found = timeline.enclosing(launched.batch[own], runs.key, runs.batch)
    ran = np.bincount(found + 1, minlength=len(own) + 1)[1:] > 0
    idle = np.setdiff1d(launched.rows[own[~ran]], launched.rows[own[ran]]) if not ran.all() else ()
    return pick(own, found, -1), len(idle)


def _device_table(
    streams: Streams,
    meta: metadata.Metadata,
    launched: HostTasks | None,
    expanded: bool,
    notes: list[str],
) -> TaskTable:
    runs = device.executions(streams, meta, expanded=expanded)
    counters = Counters(streams, meta, runs, notes, expanded=expanded) if meta.layout else None
    counted_runs = counters.record_of_run >= 0 if counters else np.zeros(len(runs.key), bool)
    if not len(runs.key):
        notes.append(
            f"Device {meta.device} has no task log ({rec.TASK_LOG.stem}), so it has no tasks. The "
            "run was aborted, ran nothing on the NPU, or was captured with --task-time=off."
        )
    if launched is None:
        rows = np.flatnonzero(counted_runs) if counted_runs.any() else np.arange(len(runs.key))
        if len(rows):
            notes.append("The host's task records (host/data) are missing, so tasks have no names.")
    else:
        found, never_ran = _matched(runs, launched, meta.device)
        rows = np.flatnonzero(found >= 0)
        if never_ran and len(runs.key):
            notes.append(
                f"Left out {counted(never_ran, 'launched task')} with no start and end "
                "in the task log."
            )
        if unnamed := np.count_nonzero(counted_runs & (found < 0)):
            notes.append(
                f"Left out {counted(unnamed, 'task')} with counters but no record on the host."
            )
        if len(runs.key) and not len(rows):
            notes.append("No kernel ran: the device's log holds only housekeeping tasks.")
    times = clock.task_times(runs.start[rows], runs.end[rows], meta)
    early = times["start_ns"] + times["duration_ns"] < meta.origin.begin_us * 1000
    if early.any():
        notes.append(
            f"Left out {counted(int(early.sum()), 'task')} that ended before the capture began."
        )
        rows, times = rows[~early], {name: column[~early] for name, column in times.items()}
    duration_ns = times.pop("duration_ns")
    columns = _blank_columns(runs.key[rows], meta) | times | {"wait_us": _waits(**times)}
    if launched is not None:
        described = launched.rows[found[rows]]
        columns |= {name: column[described] for name, column in launched.columns.items()}
    table = TaskTable(columns, meta.hardware, synthetic=meta.synthetic)
    if meta.sampled:
        notes.append("The counters were sampled by core, not by task. Only the timings were read.")
    if counters is None or meta.layout is None or not counted_runs.any():
        return table
    counts = counters.counts(meta.layout, rows, columns["mix_blocks"]) | {
        "duration_ns": duration_ns
    }
    if not meta.native:
        counts["msprof_drops"] = counts["overflowed"]
    return replace(table, layout=meta.layout, counts=counts)


def _blank_columns(key: Any, meta: metadata.Metadata) -> dict[str, Any]:
    """What the device alone tells of its tasks."""
    stream, task, context = (part.astype(np.float64) for part in device.unpack(key))
    fixed = {"device": meta.device, "model": rec.NONE, "blocks": 0, "mix_blocks": 0}
    fixed |= {} if meta.rank is None else {"rank": meta.rank}
    return {
        **{
            name: no_text(len(key))
            for name, about in fixed_columns().items()
            if about["kind"] == "text"
        },
        **{name: np.broadcast_to(float(value), len(key)) for name, value in fixed.items()},
        "stream": stream,
        "task": task,
        "context": np.where(context == rec.NONE, np.nan, context),
    }


def _waits(start_ns: Any, duration_us: Any) -> Any:
    gaps_ns = np.diff(start_ns) - np.rint(duration_us[:-1] * 1000)
    return np.append(0.0, np.maximum(gaps_ns, 0) / 1000)[: len(start_ns)]


def _merged(tables: list[TaskTable]) -> TaskTable:
    """The devices of one capture, which share their settings, in one table."""
    model = next((table for table in tables if table.layout), tables[0])
    if len({(table.layout, table.hardware) for table in tables if table.layout}) > 1:
        raise AscendError(
            "The devices "
            f"({listing(int(t.columns['device'][0]) for t in tables if t.size)}) differ "
            "in chip or counter group. Open one device_<n> folder at a time."
        )

    def part(table: TaskTable, source: dict[str, Any], name: str, like: Any) -> Any:
        absent = np.nan if pd.api.types.is_float_dtype(like) else 0
        return source[name] if name in source else np.full(table.size, absent, like.dtype)

    columns = {
        n: joined([part(t, t.columns, n, like) for t in tables])
        for n, like in model.columns.items()
    }
    counts = {
        n: joined([part(t, t.counts, n, like) for t in tables]) for n, like in model.counts.items()
    }
    return replace(model, columns=columns, counts=counts).in_start_order()
