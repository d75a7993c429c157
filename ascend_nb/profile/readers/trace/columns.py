"""From batches of events to compact columns."""

import re
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation
from itertools import count
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.formula.api import Ints
from ascend_nb.profile.host_record import ABSENT, CANN, FRAMEWORK, PYTHON, QUEUE
from ascend_nb.profile.readers.trace.stream import Event, FlowEnd, FlowStart, Metadata, Slice
from ascend_nb.profile.table import categorical

FLOWS = ("async_npu", "HostToDevice", "async_task_queue", "fwdbwd")
COLLECTIVE_ARGS = ("count", "data_type", "alg_type")
SUB_TASK_ARGS = ("src_rank", "dst_rank", "transport", "link", "bytes")
_LEVELS = {"python_function": PYTHON, "cpu_op": FRAMEWORK, "user_annotation": FRAMEWORK}
_LEVELS |= {"enqueue": QUEUE, "dequeue": QUEUE}
_WHOLE_NS = re.compile(rb"(?:\d{1,16}+\.\d{3},)*+")
_LATEST_NS = 2**62
_LANE = attrgetter("pid", "tid")


class Labels:
    """Each distinct value is kept once, and has a number."""

    def __init__(self) -> None:
        self._codes: dict[Any, int] = defaultdict(count().__next__)

    def codes(self, values: Iterable[Any]) -> Any:
        return np.fromiter(map(self._codes.__getitem__, values), np.int32)

    @property
    def values(self) -> list[Any]:
        return list(self._codes)

    def text(self, codes: Any) -> "pd.Categorical[str]":
        return categorical([str(label) if label else None for label in self._codes], codes)


def _nanoseconds(text: bytes) -> int:
    try:
        value = Decimal(text.decode(errors="replace")) * 1000
        return round(value) if 0 <= value < _LATEST_NS else ABSENT
    except (InvalidOperation, ArithmeticError):
        return ABSENT


def _starts(events: list[Slice]) -> Ints:
    text = b",".join([event.ts for event in events]).replace(b'"', b"")
    if _WHOLE_NS.fullmatch(text + b","):
        starts: Ints = np.fromstring(text.replace(b".", b""), np.int64, sep=",")
        if len(starts) == len(events):
            return np.where(starts < _LATEST_NS, starts, ABSENT)
    return np.array([_nanoseconds(bytes(event.ts).strip(b'"')) for event in events], np.int64)


def _connections(events: list[Slice]) -> Ints:
    ids = [event.args.connection_id for event in events]
    return np.array([ABSENT if own in (None, -1) else hash(own) for own in ids], np.int64)


def _numbers(values: list[Any]) -> Any:
    return np.array([own if type(own) is int and abs(own) < 2**53 else np.nan for own in values])


class Columns:
    """The slices and the flows of a trace, by kind.

    A slice's arguments decide its kind, since a trace that is cut off may lack process names.
    """

    def __init__(self) -> None:
        self.names, self.stacks, self.lanes, self.words = Labels(), Labels(), Labels(), Labels()
        self.metadata: dict[tuple[Any, ...], str] = {}
        """Names of processes and threads, and labels of processes."""
        self.untimed = 0
        self._parts: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        self.add([])

    def add(self, events: list[Event]) -> None:
        kinds: dict[type, dict[Any, list[Any]]] = {}
        for kind in (Slice, FlowStart, FlowEnd):
            kinds[kind] = by_category = defaultdict(list)
            own: Any
            for own in [event for event in events if type(event) is kind]:
                by_category[own.cat].append(own)
        for flow in FLOWS:
            for end, kind in (("s", FlowStart), ("f", FlowEnd)):
                own = kinds[kind][flow]
                self._keep(f"{flow} {end}", own, id=np.array([hash(e.id) for e in own], np.int64))
        for category, level in _LEVELS.items():
            self._calls(kinds[Slice].pop(category, []), level)
        self._of_cann([event for own in kinds[Slice].values() for event in own])
        for event in [event for event in events if type(event) is Metadata]:
            place = _LANE(event) if event.name == "thread_name" else (event.pid,)
            self.metadata[event.name, *place] = str(event.args.name or event.args.labels)

    def take(self, kind: str) -> dict[str, Any]:
        """One kind's columns, which are then no longer held here."""
        parts = self._parts.pop(kind)
        return {name: np.concatenate(parts.pop(name)) for name in list(parts)}

    def _of_cann(self, slices: list[Slice]) -> None:
        tasks, calls, hccl = list[Slice](), list[Slice](), list[Slice]()
        for event in slices:
            args = event.args
            if args.task_type is not None:
                tasks.append(event)
            elif args.cann_thread is not None:
                calls.append(event)
            elif args.transport is not None or args.connection_id is not None or args.alg_type:
                hccl.append(event)
        self._calls(calls, CANN)
        self._slices(
            "tasks",
            tasks,
            connection=_connections(tasks),
            kind=self.words.codes([event.args.task_type for event in tasks]),
            task=_numbers([event.args.task for event in tasks]),
            model=_numbers([event.args.model for event in tasks]),
        )
        given = {
            name: self.words.codes(map(attrgetter(f"args.{name}"), hccl))
            for name in (*COLLECTIVE_ARGS, *SUB_TASK_ARGS)
        }
        self._slices("communication", hccl, connection=_connections(hccl), **given)

    def _calls(self, events: list[Slice], level: int) -> None:
        if not events and "calls" in self._parts:
            return
        self._slices(
            "calls",
            events,
            level=np.full(len(events), level, np.int8),
            stack=self.stacks.codes([event.args.stack for event in events]),
            connection=_connections(events) if level == CANN else np.full(len(events), ABSENT),
        )

    def _slices(self, part: str, events: list[Slice], **more: Any) -> None:
        durations = np.array([event.dur for event in events], float)
        names = self.names.codes([event.name for event in events])
        self._keep(part, events, name=names, duration_us=durations, **more)

    def _keep(self, part: str, events: list[Slice], **columns: Any) -> None:
        if not events and part in self._parts:
            return
        columns |= {"lane": self.lanes.codes(map(_LANE, events)), "start_ns": _starts(events)}
        durations = columns.get("duration_us", 0)
        is_timed = (columns["start_ns"] >= 0) & (durations >= 0) & (durations < 1e15)
        self.untimed += len(events) - int(is_timed.sum())
        for name, column in columns.items():
            self._parts[part][name].append(column[is_timed])
