"""Raw ``PROF_*`` folders, read from their binary files."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.common.progress import progress
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import marked, tr, trn
from ascend_nb.profile.readers.raw import metadata, samples
from ascend_nb.profile.readers.raw import records as rec
from ascend_nb.profile.readers.raw.device import LOGS, Device
from ascend_nb.profile.readers.raw.host import Host
from ascend_nb.profile.readers.raw.streams import Streams
from ascend_nb.profile.readers.raw.tasks import task_table
from ascend_nb.profile.table import TaskTable, joined

_LACKS_COMMUNICATION = marked(
    "This run has communication ops, which are not read from raw files: their rows are absent, "
    "and their time shows as waiting. msprof's export has them."
)
_SAMPLED = marked(
    "The counters were sampled by core, so a row is one core, and its duration_us is how long that "
    "core was sampled. op_summary() has the tasks' timings."
)


class _ExportHasMore(str):
    """A note about something that is not read here, and that msprof's export has."""

    __slots__ = ()


def device_folders(dump: Path) -> list[Path]:
    found = [
        path for path in dump.glob("device_*") if re.fullmatch(r"device_[0-9]{1,5}", path.name)
    ]
    return sorted(filter(Path.is_dir, found), key=lambda path: (len(path.name), path.name))


def read(dump: Path, only: Path | None = None) -> TaskTable:
    """The tasks of every device, or ``only`` of one device's folder."""
    notes: list[str] = []
    described = _devices(dump, [only] if only else device_folders(dump), notes)
    first = next(iter(described.values()))
    size = sum(file.stat().st_size for file in dump.glob("*/data/*slice_*[0-9]") if file.is_file())
    later: list[str] = []
    title = tr("Reading {name}", name=dump.name[:30])
    with progress(title, size) as advance, ThreadPoolExecutor(1) as beside:
        streams = Streams(dump / "host" / "data", notes, advance)
        host = Host(streams, notes)
        launched = beside.submit(host.tasks, first)
        devices = [
            Device(Streams(folder / "data", later, advance), meta, host.expanded, later)
            for folder, meta in described.items()
        ]
        table = _merged([task_table(device, launched) for device in devices])
        if first.sampled:
            table = samples.read(devices, table) or table
            later.append(
                tr(_SAMPLED)
                if table.timed
                else tr("Sample mode was on, but the dump has no samples.")
            )
    notes += later
    if host.communicates:
        notes.append(_ExportHasMore(tr(_LACKS_COMMUNICATION)))
    notes += _undecoded([streams, *(device.streams for device in devices)], table)
    what = _provenance(table, dump=dump.name, product=first.platform.product)
    return replace(table, provenance=what, notes=tuple(dict.fromkeys(notes)), sources=(dump,))


def _provenance(table: TaskTable, **names: str) -> str:
    if table.timed:
        return trn(
            "Read {n:,} core from the raw dump {dump}, of a {product}.",
            "Read {n:,} cores from the raw dump {dump}, of a {product}.",
            table.size,
            **names,
        )
    return trn(
        "Read {n:,} task from the raw dump {dump}, of a {product}.",
        "Read {n:,} tasks from the raw dump {dump}, of a {product}.",
        table.size,
        **names,
    )


def lacks_rows(table: TaskTable) -> bool:
    """Whether msprof's export would have more than this table from ``read``."""
    return any(isinstance(note, _ExportHasMore) for note in table.notes)


def _devices(dump: Path, folders: list[Path], notes: list[str]) -> dict[Path, metadata.Metadata]:
    """The devices that can be read. It is an error if none can."""
    devices, failures = {}, []
    for folder in folders:
        try:
            meta = metadata.read(folder, notes)
            if meta.platform.records not in LOGS:
                raise AscendError(
                    tr(
                        "Raw dumps of platform {version} ({product}) are not decoded. Run "
                        "'msprof --export=on', and open its op_summary CSV.",
                        version=meta.platform.version,
                        product=meta.platform.product,
                    )
                )
            devices[folder] = meta
        except AscendError as error:
            failures.append(str(error))
    if not devices:
        failures.append(tr("It has no device_<n> folder, so nothing was recorded on an NPU."))
        raise AscendError(tr("Cannot read {name}. {reason}", name=dump.name, reason=failures[0]))
    notes += [tr("One device was left out. {reason}", reason=failure) for failure in failures]
    return devices


def _undecoded(folders: list[Streams], table: TaskTable) -> list[str]:
    """The streams that would change msprof's table, and that are not read."""
    stems = sorted({stem for streams in folders for stem in streams.stems})
    return [
        _ExportHasMore(tr(about["note"], stream=stem))
        for start, about in rec.table("undecoded").items()
        for stem in stems
        if stem.startswith(start) and not (table.timed and about.get("sampled"))
    ]


def _merged(tables: list[TaskTable]) -> TaskTable:
    """The devices of one capture, which share their settings, in one table."""
    model = next((table for table in tables if table.layout), tables[0])
    if len({(table.layout, table.hardware) for table in tables if table.layout}) > 1:
        raise AscendError(
            tr(
                "The devices ({devices}) differ in chip or counter group. Open one device_<n> "
                "folder at a time.",
                devices=listing(int(t.columns["device"][0]) for t in tables if t.size),
            )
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
