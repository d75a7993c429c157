"""The host's calls as a table, and the links from each task to the calls that launched it."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.common.numbers import share_text
from ascend_nb.errors import AscendError
from ascend_nb.formula.api import Floats, Ints, Positions
from ascend_nb.locale import marked, tr
from ascend_nb.profile.analysis.step.call_tree import CallTree, frames_of
from ascend_nb.profile.host_record import ABSENT, LEVELS, DeviceEvents, HostRecord
from ascend_nb.profile.readers.joins import Timeline, pick
from ascend_nb.profile.readers.reader import commented
from ascend_nb.profile.recording import DerivedTable, Recording
from ascend_nb.profile.roles import COMPUTE
from ascend_nb.profile.table import TaskTable, categorical, for_users, no_text

CAPTURE_HOST = marked(
    "Capture from PyTorch with ProfilerActivity.CPU and NPU, and open the folder that holds "
    "trace_view.json or the database."
)
_CAPTURE_STACKS = marked("Capture from PyTorch with with_stack=True and with_modules=True.")
NAMES = {
    "host_op": (marked("The outermost framework op that launched the task"), CAPTURE_HOST),
    "module": (marked("The innermost nn.Module that launched the task"), _CAPTURE_STACKS),
    "source": (
        marked("The innermost line outside torch and torch_npu, as path:line"),
        _CAPTURE_STACKS,
    ),
    "phase": (marked("forward, backward or optimizer"), CAPTURE_HOST),
}
"""The names that the host adds to the tasks, with the meaning of each and how to capture it."""
_SAME_START_NS = 1_000
"""Files round a task's start differently, and a spreadsheet keeps about a microsecond."""


def _events_of(table: TaskTable, events: DeviceEvents) -> Positions:
    """For each task, the event of its name that starts at the same time, or -1."""
    if "start_ns" not in table.columns:
        return np.full(table.size, ABSENT)
    starts, names = table.columns["start_ns"], table.columns.get("name", no_text(table.size))
    numbers = events.name.categories.get_indexer(names.categories)
    timeline = Timeline(events.name.codes.astype(np.intp), events.start_ns)
    sides = timeline.around(pick(numbers, names.codes, ABSENT), starts)
    before, after = (pick(timeline.order, side, ABSENT) for side in sides)
    early, late = (np.abs(pick(events.start_ns, own, -(2**61)) - starts) for own in (before, after))
    nearest = np.where(early <= late, before, after)
    return np.where(np.minimum(early, late) <= _SAME_START_NS, nearest, ABSENT)


class HostLinks:
    """For each task: its calls as positions in ``record.calls``, and when its launch began.

    ``ops`` are the framework's innermost calls, and ``launches`` are CANN's. Unknown is -1.
    """

    def __init__(self, record: HostRecord, table: TaskTable | None) -> None:
        self.record, self.tree, self._table = record, CallTree(record.calls), table
        self._columns: dict[str, pd.Categorical[str]] = {}

    @cached_property
    def _events(self) -> Positions:
        assert self._table, "only a recording with tasks is asked for their calls"
        return _events_of(self._table, self.record.events)

    @cached_property
    def launches(self) -> Positions:
        return pick(self.record.events.launch, self._events, ABSENT)

    @cached_property
    def launch_ns(self) -> Ints:
        return pick(self.record.events.launch_ns, self._events, ABSENT)

    @cached_property
    def ops(self) -> Positions:
        """A trace that is cut off loses the direct flows first. The queue leads there too."""
        ops = pick(self.record.events.op, self._events, ABSENT)
        if len(lacking := np.flatnonzero((ops < 0) & (self.launches >= 0))):
            ops[lacking] = self.tree.asking(self.launches[lacking])
        return ops

    def column(self, name: str) -> "pd.Categorical[str]":
        """One of ``NAMES``, or "stack"."""
        if name not in self._columns:
            self._columns[name] = getattr(self.tree, f"{name}s")(self.ops)
        return self._columns[name]

    def call_stacks(self, tasks: Positions, durations_us: Floats) -> pd.DataFrame:
        """The places that some tasks come from, the most time first. A frame is a line of text."""
        keys = [*NAMES, "stack"]
        each = pd.DataFrame({key: self.column(key)[tasks] for key in keys}).assign(us=durations_us)
        places = each[self.ops[tasks] >= 0].groupby(keys, dropna=False, observed=True)["us"]
        table = places.agg(calls="size", total_us="sum").reset_index()
        table = table.assign(**{key: for_users(table[key].array) for key in keys})
        table["stack"] = table["stack"].map(lambda own: "\n".join(frames_of(own)), "ignore")
        return table.sort_values("total_us", ascending=False, kind="stable", ignore_index=True)

    def coverage(self, name: str) -> str:
        """The note on how many tasks have one of ``NAMES``."""
        assert self._table
        is_known = self.column(name).codes >= 0
        durations = self._table.columns["duration_us"] * (self._table.roles == COMPUTE)
        share = share_text(np.nansum(durations[is_known]) / (np.nansum(durations) or np.nan))
        said = tr(
            "{name} is known for {known:,} of {all:,} tasks, which take {share} of compute time.",
            name=name,
            known=is_known.sum(),
            all=len(is_known),
            share=share,
        )
        return " ".join([said, *[tr(NAMES[name][1])] * (not is_known.any()), *self.record.notes])


def links_of(recording: Recording) -> HostLinks:
    """This reads the host's record, once for a recording."""
    assert recording.host, "the caller checks that there is a record of the host"
    if "links" not in recording.kept:
        tasks = recording.tasks and (recording.tasks.timed or recording.tasks)
        recording.kept["links"] = HostLinks(recording.host.read(), tasks)
    links: HostLinks = recording.kept["links"]
    return links


def links_at_hand(recording: Recording) -> HostLinks | None:
    """The links, or None if the host's record is absent, damaged, or large and not yet read."""
    if recording.host and recording.host.links_tasks and recording.host.is_at_hand:
        with suppress(AscendError):
            return links_of(recording)
    return None


def call_order(record: HostRecord) -> Positions:
    """The calls as the rows of the table ``host``: by start, and the outer first."""
    calls = record.calls
    return np.lexsort((calls.thread, calls.level, -calls.end_ns, calls.start_ns))


def _calls(recording: Recording, notes: list[str]) -> pd.DataFrame:
    links = links_of(recording)
    calls, rows = links.record.calls, call_order(links.record)
    notes += links.record.notes
    starts, threads = calls.start_ns[rows], calls.thread[rows]
    columns: dict[str, Any] = {
        "name": calls.name[rows],
        "level": categorical([*LEVELS], calls.level[rows]),
        "thread": np.where(threads < 0, np.nan, threads),
        "step": calls.steps_at(starts, inside=True),
        "start_ns": starts,
        "duration_us": (calls.end_ns[rows] - starts) / 1000,
        "self_us": links.tree.self_us()[rows],
        "source": links.tree.sources(rows),
    }
    shown = {n: for_users(own, integer=n in ("thread", "step")) for n, own in columns.items()}
    return pd.DataFrame(shown, copy=False)


TABLE = DerivedTable(
    name="host",
    row="call",
    capture=marked(
        "Capture from PyTorch with ProfilerActivity.CPU and NPU, and open the folder that holds "
        "trace_view.json or the database. A PROF_* folder has the calls into CANN."
    ),
    keys=("name", "level"),
    time="idle",
    derive=_calls,
    is_in=lambda recording: recording.host is not None,
    reads_host=lambda _: True,
    meanings={
        "level": marked("python, framework, queue or cann"),
        "step": marked("The step in which the call starts"),
        "duration_us": marked("From the call's start to its end, with the calls inside it"),
        "self_us": marked("The duration minus that of the calls inside it on its thread"),
        "source": marked("The innermost line outside torch and torch_npu, as path:line"),
    },
    formulas=commented(
        {
            "own [ms] = SUM(self_us) / 1000": marked(
                "Time in these calls themselves, which can be added up"
            ),
            "calls = COUNT()": marked("How many calls there are"),
            "typical [us] = MEDIAN(duration_us)": marked(
                "The median call, with the calls inside it"
            ),
            "longest [us] = MAX(duration_us)": marked("The longest call"),
            'in_python [%] = 100 * SUM(if(level == "python", self_us, 0)) / SUM(self_us)': marked(
                "The share of the time that is in Python functions"
            ),
            'in_cann [%] = 100 * SUM(if(level == "cann", self_us, 0)) / SUM(self_us)': marked(
                "The share of the time that is in CANN, with its waits"
            ),
        }
    ),
)
