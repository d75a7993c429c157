"""The databases that msprof and PyTorch's profiler export."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.common.files import is_database
from ascend_nb.errors import AscendError
from ascend_nb.formula.api import Floats
from ascend_nb.locale import tr, trn
from ascend_nb.profile.readers.database import host, metrics
from ascend_nb.profile.readers.database.tables import ABSENT, Tables, opened
from ascend_nb.profile.readers.joins import last_like, pick
from ascend_nb.profile.readers.reader import OtherFormatError, Reader
from ascend_nb.profile.table import TaskTable, categorical, joined, waits_us

_NONE = 0xFFFFFFFF
_IDS = {"device": "deviceId", "model": "modelId", "stream": "streamId", "task": "taskId"}
_TEXTS = {"name": "name", "type": "opType", "core_type": "taskType"}
_TEXTS |= {"op_state": "opState", "hf32": "hf32Eligible"}
_TEXTS |= {
    f"{way}_{ours}": way + theirs
    for way in ("input", "output")
    for ours, theirs in (("shapes", "Shapes"), ("dtypes", "DataTypes"), ("formats", "Formats"))
}
_BLOCKS = {"blockNum": "blockDim", "mixBlockNum": "mixBlockDim"}
_SPAN = ["startNs", "endNs", "connectionId"]


def read(files: list[Path]) -> TaskTable:
    (file,) = files
    if file.suffix.lower() not in (".db", ".sqlite") and not is_database(file):
        raise OtherFormatError(tr("{file} is not a database.", file=file.name))
    with opened(file) as tables:
        if "TASK" not in tables and "PYTORCH_API" in tables:
            raise AscendError(
                tr(
                    "{file} holds no tasks. It is a PyTorch capture with host data only: no "
                    "kernel ran, or the device capture failed.",
                    file=file.name,
                )
            )
        if "TASK" not in tables or "STRING_IDS" not in tables:
            raise AscendError(
                tr(
                    "{file} holds no tasks: it has no TASK and STRING_IDS tables. Open the "
                    "msprof_*.db or ascend_pytorch_profiler*.db of a run on an NPU.",
                    file=file.name,
                )
            )
        table = _Reader(tables).table()
    what = trn(
        "Read {n:,} task from the database {file}.",
        "Read {n:,} tasks from the database {file}.",
        table.size,
        file=file.name,
    )
    return replace(table, provenance=what, sources=(file,))


def _numbers(values: Any) -> Floats:
    return np.where(values == ABSENT, np.nan, values)


class _Reader:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._integers, self._text = tables.integers, tables.text

    def table(self) -> TaskTable:
        kernels = self._kernels()
        operations = self._communication(kernels)
        columns = {name: joined([own, operations[name]]) for name, own in kernels.items()}
        is_timed = (columns["start_ns"] >= 0) & (columns["duration_us"] >= 0)
        notes = []
        if untimed := np.count_nonzero(~is_timed):
            notes.append(
                trn(
                    "Left out {n:,} task with no usable start and end.",
                    "Left out {n:,} tasks with no usable start and end.",
                    untimed,
                )
            )
        if "SAMPLE_PMU_SUMMARY" in self._tables:
            notes.append(
                tr("Samples by core are not read from a database. Open the PROF_* folder.")
            )
        rows = np.flatnonzero(is_timed)[np.argsort(columns["start_ns"][is_timed], kind="stable")]
        columns = {name: column[rows] for name, column in columns.items()}
        ids, launches = columns.pop("id"), columns.pop("launch")
        columns |= self._placement(columns, launches)
        table = TaskTable(columns, notes=tuple(notes), unrounded=True)
        return metrics.added(table, self._tables, ids, self._text)

    def _kernels(self) -> dict[str, Any]:
        tasks = self._integers("TASK", "globalTaskId", "contextId", *_SPAN, *_IDS.values())
        kinds = ("COMPUTE_TASK_INFO", "COMMUNICATION_SCHEDULE_TASK_INFO")
        computing, helping = map(self._described, kinds)
        about = np.concatenate([computing, helping])
        found = last_like(about["globalTaskId"], tasks["globalTaskId"])
        tasks, about = tasks.compress(found >= 0), about.take(found[found >= 0])
        return {
            **_spans(tasks),
            **{name: _numbers(tasks[field]) for name, field in _IDS.items()},
            **{name: self._text(about[field]) for name, field in _TEXTS.items()},
            "context": _numbers(np.where(tasks["contextId"] == _NONE, ABSENT, tasks["contextId"])),
            "blocks": _numbers(about["blockNum"]),
            "mix_blocks": _numbers(about["mixBlockNum"]),
            "is_helper": found[found >= 0] >= len(computing),
            "id": tasks["globalTaskId"],
        }

    def _described(self, kind: str) -> Any:
        """blockDim is the count only in schemas without blockNum. In others it is a string's id."""
        about = self._integers(kind, "globalTaskId", *_BLOCKS, *_BLOCKS.values(), *_TEXTS.values())
        for name in _BLOCKS.keys() - self._tables.columns(kind):
            about[name] = about[_BLOCKS[name]]
        return about

    def _communication(self, kernels: dict[str, Any]) -> dict[str, Any]:
        """Communication ops, with the kernels' columns. Older schemas have only one device."""
        ops = self._integers("COMMUNICATION_OP", "opName", "opType", "deviceId", *_SPAN)
        absent, devices = np.full(len(ops), ABSENT), np.unique(kernels["device"])
        only = devices[0] if len(devices) == 1 else np.nan
        blank = {n: self._text(absent) if n in _TEXTS else _numbers(absent) for n in kernels}
        return blank | {
            **_spans(ops),
            "name": self._text(ops["opName"]),
            "type": self._text(ops["opType"]),
            "core_type": categorical(["COMMUNICATION"], np.zeros(len(ops), np.intp)),
            "device": np.where(ops["deviceId"] == ABSENT, only, ops["deviceId"]),
            "model": np.full(len(ops), float(_NONE)),
            "blocks": np.zeros(len(ops)),
            "is_helper": np.zeros(len(ops), bool),
            "id": absent,
        }

    def _placement(self, columns: dict[str, Any], launches: Any) -> dict[str, Floats]:
        """Each task's wait, its rank, and the step in which the host launched it."""
        starts, devices = columns["start_ns"], np.nan_to_num(columns["device"], nan=ABSENT)
        waits = np.zeros(len(starts))
        for rows in pd.Series(devices).groupby(devices).indices.values():
            waits[rows] = waits_us(starts[rows], columns["duration_us"][rows])
        ranks = self._integers("RANK_DEVICE_MAP", "rankId", "deviceId")
        rank = pick(ranks["rankId"], last_like(ranks["deviceId"], devices), ABSENT)
        found = {"wait_us": waits, "rank": _numbers(rank)}
        if len(steps := np.sort(self._integers("STEP_TIME", "startNs", "id"), order="startNs")):
            calls = self._integers("CANN_API", "connectionId", "startNs")
            launched = pick(calls["startNs"], last_like(calls["connectionId"], launches), ABSENT)
            times = np.where(launched == ABSENT, starts, launched)
            step = np.searchsorted(steps["startNs"], times, "right") - 1
            found["step"] = _numbers(pick(steps["id"], step, ABSENT))
        return found


def _spans(records: Any) -> dict[str, Any]:
    return {
        "start_ns": records["startNs"],
        "duration_us": (records["endNs"] - records["startNs"]) / 1000,
        "launch": records["connectionId"],
    }


READER = Reader(
    files=re.compile(r"(msprof|ascend_(pytorch|mindspore)_profiler).*\.db", re.IGNORECASE),
    read_tasks=read,
    read_host=host.read,
    has_host=host.is_in,
)
