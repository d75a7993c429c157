"""A whole trace, with its flows resolved into links between calls and tasks."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.common.progress import progress
from ascend_nb.errors import AscendError, listing
from ascend_nb.formula.api import Floats, Ints, Mask, Positions
from ascend_nb.locale import marked, tr, trn
from ascend_nb.profile.host_names import named
from ascend_nb.profile.host_record import (
    ABSENT,
    CANN,
    FRAMEWORK,
    QUEUE,
    Calls,
    DeviceEvents,
    HostRecord,
)
from ascend_nb.profile.readers.joins import Timeline, last_like, nth_of, pick
from ascend_nb.profile.readers.raw.records import table as enums
from ascend_nb.profile.readers.reader import OtherFormatError
from ascend_nb.profile.readers.trace import stream
from ascend_nb.profile.readers.trace.columns import COLLECTIVE_ARGS, SUB_TASK_ARGS, Columns
from ascend_nb.profile.roles import devices_of
from ascend_nb.profile.table import TaskTable, categorical, waits_us

Part = dict[str, Any]
_SLACK_NS = 1
"""A collective and its flow may be rounded differently."""
_LAYER = re.compile(r"^(AscendCL|Runtime|Node|Model|HCCL|Communication)@")
_COLLECTIVE = re.compile(r"(\w+?_)_\d.*")
_CORE_TYPES = ("AI_VECTOR_CORE", "AI_CPU", "MIX_AIC", "MIX_AIV", "DSA_SQE")
_ONLY_TIMES = marked(
    "A trace has no op types, shapes or counters, so each kernel's name is used as its type. To "
    "get them, open the capture's whole folder."
)


def _at(part: Part, chosen: Mask, lanes: Any, times: Ints) -> Positions:
    """The shortest of the chosen slices that starts in each lane at each time, or -1."""
    rows = np.flatnonzero(chosen)
    rows = rows[np.argsort(-part["duration_us"][rows], kind="stable")]
    timeline = Timeline(part["lane"][rows], part["start_ns"][rows])
    found = pick(rows[timeline.order], timeline.around(lanes, times)[0], ABSENT)
    return np.where(times - pick(part["start_ns"], found, 0) <= 2 * _SLACK_NS, found, ABSENT)


def _ends(part: Part) -> Ints:
    ends: Ints = part["start_ns"] + np.rint(part["duration_us"] * 1000).astype(np.int64)
    return ends


def _known(ids: Ints) -> Floats:
    return np.where(ids < 0, np.nan, ids)


class Trace:
    def __init__(self, files: list[Path]) -> None:
        self._files, self._columns, self._notes = files, Columns(), list[str]()
        name, size = files[0].name, sum(file.stat().st_size for file in files)
        with progress(tr("Reading {name}", name=name[:30]), size) as advance:
            for file in files:
                for events in stream.batches(file, self._notes, advance):
                    self._columns.add(events)
        if untimed := self._columns.untimed:
            self._notes.append(
                trn(
                    "Left out {n:,} event of {file} with no time.",
                    "Left out {n:,} events of {file} with no time.",
                    untimed,
                    file=name,
                )
            )
        self._calls, tasks, self._hccl = map(
            self._columns.take, ("calls", "tasks", "communication")
        )
        if not len(self._calls["name"]) + len(tasks["name"]) + len(self._hccl["name"]):
            raise (AscendError if self._notes else OtherFormatError)(
                " ".join(
                    [tr("{file} holds no host calls and no NPU tasks.", file=name), *self._notes]
                )
            )
        words = self._columns.words.values
        self._is_collective = np.array([w is None for w in words], bool)[self._hccl["transport"]]
        collectives = {key: column[self._is_collective] for key, column in self._hccl.items()}
        count = len(collectives["name"])
        blank = {
            "kind": np.full(count, ABSENT),
            **dict.fromkeys(("task", "model"), np.full(count, np.nan)),
        }
        self._events = {key: np.append(tasks[key], (collectives | blank)[key]) for key in tasks}
        lanes = self._columns.lanes.values
        self._threads = np.array(
            [tid if type(tid) is int and 0 <= tid < 2**53 else ABSENT for _, tid in lanes], np.int64
        )
        self._devices = np.array([self._device(pid) for pid, _ in lanes], np.int64)

    def _device(self, pid: Any) -> int:
        """Older traces do not number a device in its label, but do in the low bits of its pid."""
        metadata = self._columns.metadata
        if label := re.fullmatch(r"NPU (\d{1,5})", metadata.get(("process_labels", pid), "")):
            return int(label[1])
        has_several = list(metadata.values()).count("Ascend Hardware") > 1
        return pid % 32 if has_several and isinstance(pid, int) else ABSENT

    def _flow(self, name: str, part: Part, chosen: Mask) -> tuple[Positions, Any, Ints]:
        """The chosen slices that a kind of flow ends at, and the lane and time of each start."""
        starts, ends = (self._columns.take(f"{name} {end}") for end in "sf")
        begun = nth_of(starts["id"], ends["id"])
        reached = _at(part, chosen, ends["lane"], ends["start_ns"] + _SLACK_NS)
        is_whole = (begun >= 0) & (reached >= 0)
        begun = begun[is_whole]
        return reached[is_whole], starts["lane"][begun], starts["start_ns"][begun]

    @cached_property
    def host(self) -> HostRecord:
        calls, columns = self._calls, self._columns
        origin: Any = np.full(len(calls["name"]), ABSENT, np.int32)
        for flow, level in (("fwdbwd", FRAMEWORK), ("async_task_queue", QUEUE)):
            later, lanes, times = self._flow(flow, calls, calls["level"] == level)
            origin[later] = _at(calls, calls["level"] == level, lanes, times)
        names = [_LAYER.sub("", name) if name else None for name in columns.names.values]
        found = Calls(
            name=categorical(names, calls["name"]),
            level=calls["level"],
            thread=self._threads[calls["lane"]],
            start_ns=calls["start_ns"],
            end_ns=_ends(calls),
            stack=columns.stacks.text(calls["stack"]),
            origin=origin,
        )
        return HostRecord(found, self._device_events(), (*self._notes,), self._communication())

    def _device_events(self) -> DeviceEvents:
        calls, events = self._calls, self._events
        every, is_cann = np.ones(len(events["name"]), bool), calls["level"] == CANN
        ops = np.full(len(every), ABSENT)
        reached, lanes, times = self._flow("async_npu", events, every)
        ops[reached] = _at(calls, calls["level"] == FRAMEWORK, lanes, times)
        launches = last_like(calls["connection"], events["connection"])
        launch_ns = pick(calls["start_ns"], launches, ABSENT)
        reached, lanes, times = self._flow("HostToDevice", events, every)
        # Some releases start this flow inside the launch, which the connection id then names.
        own = launches[reached]
        is_inside = (launch_ns[reached] <= times) & (times <= pick(_ends(calls), own, ABSENT))
        launches[reached] = np.where(is_inside, own, _at(calls, is_cann, lanes, times))
        launch_ns[reached] = np.where(is_inside, launch_ns[reached], times)
        return DeviceEvents(
            name=self._columns.names.text(events["name"]).remove_unused_categories(),
            device=self._devices[events["lane"]],
            start_ns=events["start_ns"],
            end_ns=_ends(events),
            op=ops,
            launch=launches,
            launch_ns=launch_ns,
        )

    def _communication(self) -> pd.DataFrame:
        hccl, columns = self._hccl, self._columns
        lanes = [columns.metadata.get(("thread_name", *lane)) for lane in columns.lanes.values]
        words = columns.words.values
        numbers = np.array(
            [w if type(w) is int and abs(w) < 2**62 else np.nan for w in words], float
        )
        found = {
            "name": columns.names.text(hccl["name"]),
            "is_collective": self._is_collective,
            "device": _known(self._devices[hccl["lane"]]),
            "thread": self._threads[hccl["lane"]],
            "lane": categorical(lanes, hccl["lane"]),
            "start_ns": hccl["start_ns"],
            "duration_us": hccl["duration_us"],
        }
        for name in (*COLLECTIVE_ARGS, *SUB_TASK_ARGS):
            is_number = name in ("count", "src_rank", "dst_rank", "bytes")
            found[name] = numbers[hccl[name]] if is_number else columns.words.text(hccl[name])
        return pd.DataFrame(found, copy=False)

    def _core_types(self, kinds: Any) -> "pd.Categorical[str]":
        """Older traces say AI_CORE for vector cores too. Trust it only beside AI_VECTOR_CORE."""
        words = self._columns.words.values
        known = enums("kernel_type") | {kind: kind for kind in _CORE_TYPES}
        known |= {"AI_CORE": "AI_CORE"} if "AI_VECTOR_CORE" in words else {}
        labels = [*(known.get(word) for word in words), "COMMUNICATION"]
        return categorical(labels, np.where(kinds < 0, len(words), kinds))

    def tasks(self) -> TaskTable:
        calls, events = self.host.calls, self.host.events
        rows = np.flatnonzero(~named(events.name, "events.control") | (self._events["kind"] < 0))
        rows = rows[np.argsort(events.start_ns[rows], kind="stable")]
        own = {key: column[rows] for key, column in self._events.items()}
        names, is_collective = events.name[rows].remove_unused_categories(), own["kind"] < 0
        types = [
            match[1] if (match := _COLLECTIVE.fullmatch(n)) else None for n in names.categories
        ]
        columns: Part = {
            "name": names,
            "type": categorical(types, np.where(is_collective, names.codes, ABSENT)),
            "core_type": self._core_types(own["kind"]),
            "device": _known(events.device[rows]),
            "stream": _known(np.where(is_collective, ABSENT, self._threads[own["lane"]])),
            **{key: own[key] for key in ("task", "model", "start_ns")},
            "duration_us": np.round(own["duration_us"], 3),
            "wait_us": np.zeros(len(rows)),
        }
        for device in devices_of(columns):
            columns["wait_us"][device] = waits_us(
                own["start_ns"][device], own["duration_us"][device]
            )
        launched = np.where(events.launch_ns < 0, events.start_ns, events.launch_ns)[rows]
        asked = pick(calls.start_ns, events.op[rows], ABSENT)
        columns["step"] = calls.steps_at(np.where(asked < 0, launched, asked))
        files = listing(file.name for file in self._files)
        return TaskTable(
            columns,
            provenance=trn(
                "Read {n:,} task from the trace {files}.",
                "Read {n:,} tasks from the trace {files}.",
                len(rows),
                files=files,
            ),
            notes=(*self._notes, tr(_ONLY_TIMES)),
            sources=tuple(self._files),
            host=self.host,
        )
