"""The times in which a device ran none of its tasks, and why."""

import numpy as np
import pandas as pd

from ascend_nb.profile.analysis.intervals import Intervals, working_rows
from ascend_nb.profile.analysis.steps import StepWindows, steps_of_tasks
from ascend_nb.profile.recording import DerivedTable, Recording
from ascend_nb.profile.table import for_users, no_text


def _has_gaps(recording: Recording) -> bool:
    if recording.tasks is None or recording.tasks.simulated:
        return False
    table = recording.tasks.timed or recording.tasks
    return table.size > 1 and "start_ns" in table.columns and "start_ns" not in table.lost


def _gaps(recording: Recording, notes: list[str]) -> pd.DataFrame:
    assert recording.tasks, "only a recording with tasks has gaps"
    table = recording.tasks.timed or recording.tasks
    starts, numbers = table.columns["start_ns"], steps_of_tasks(recording, table)
    parts = [(np.zeros(0, np.intp), np.zeros(0, np.int64), np.zeros(0))]
    for _, rows in working_rows(table):
        own, windows = (
            Intervals.of_tasks(table, rows).gaps(),
            StepWindows(starts[rows], numbers[rows]),
        )
        following = rows[np.searchsorted(starts[rows], own.ends)]
        parts.append((following, own.starts, windows.steps[windows.holding(own.starts)]))
    tasks, begins, steps = (np.concatenate(column) for column in zip(*parts, strict=True))
    ids = {"device": np.full(len(tasks), np.nan)}
    ids |= {n: table.columns[n][tasks] for n in ("rank", "device") if n in table.columns}
    return pd.DataFrame(
        {
            **{name: for_users(own, integer=True) for name, own in (ids | {"step": steps}).items()},
            "start_ns": begins,
            "duration_us": (starts[tasks] - begins) / 1000,
            "name": for_users(table.columns.get("name", no_text(table.size))[tasks]),
            "host_us": np.full(len(tasks), np.nan),
            "cause": pd.array(["unknown"] * len(tasks), dtype=str),
            "host_op": for_users(no_text(len(tasks))),
            "source": for_users(no_text(len(tasks))),
        }
    )


TABLE = DerivedTable(
    name="gaps",
    row="gap",
    capture="It needs a whole table of tasks, with their start times.",
    keys=("cause", "name"),
    time="idle",
    derive=_gaps,
    is_in=_has_gaps,
    meanings={
        "step": "The step in which the gap starts",
        "start_ns": "When the device's last task ended",
        "duration_us": "How long the device ran nothing",
        "name": "The task that ended the gap",
        "host_us": "The part of the gap before that task's launch began",
        "cause": "What took the largest part of the gap",
    },
)
