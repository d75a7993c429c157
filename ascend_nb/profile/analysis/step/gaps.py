"""The times in which a device ran none of its tasks, and why."""

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError
from ascend_nb.locale import marked, tr
from ascend_nb.profile.analysis.step.gap_causes import CAUSES, causes, waited_at
from ascend_nb.profile.analysis.step.host import CAPTURE_HOST, HostLinks, links_of
from ascend_nb.profile.analysis.step.intervals import Intervals, working_rows
from ascend_nb.profile.analysis.step.steps import StepWindows, steps_of_tasks
from ascend_nb.profile.readers.reader import commented
from ascend_nb.profile.recording import DerivedTable, Recording
from ascend_nb.profile.table import categorical, for_users, no_text


def _has_gaps(recording: Recording) -> bool:
    if recording.tasks is None or recording.tasks.simulated:
        return False
    table = recording.tasks.timed or recording.tasks
    return table.size > 1 and "start_ns" in table.columns and "start_ns" not in table.lost


def _reads_host(recording: Recording) -> bool:
    return bool(recording.host and recording.host.links_tasks)


def _links(recording: Recording, notes: list[str]) -> HostLinks | None:
    """If the host's record cannot be read, the gaps are still found, without causes."""
    try:
        links = links_of(recording) if _reads_host(recording) else None
    except AscendError as error:
        notes.append(tr("The causes are unknown. {error}", error=error))
        return None
    if not links:
        problem = tr("The causes are unknown, because no host calls are linked to the tasks.")
        notes.append(f"{problem} {tr(CAPTURE_HOST)}")
        return None
    known = np.count_nonzero(links.launch_ns >= 0)
    notes += [
        tr(
            "The launch is known for {known:,} of {all:,} tasks.",
            known=known,
            all=len(links.launch_ns),
        ),
        *links.record.notes,
    ]
    return links


def _gaps(recording: Recording, notes: list[str]) -> pd.DataFrame:
    assert recording.tasks, "only a recording with tasks has gaps"
    table, links = recording.tasks.timed or recording.tasks, _links(recording, notes)
    starts, numbers = table.columns["start_ns"], steps_of_tasks(recording, table)
    parts = [(*np.zeros((3, 0), np.int64), *np.zeros((2, 0)))]
    for keys, rows in working_rows(table):
        own = Intervals.of_tasks(table, rows).gaps()
        windows, following = (
            StepWindows(starts[rows], numbers[rows]),
            rows[np.searchsorted(starts[rows], own.ends)],
        )
        host_us, why = np.full(len(following), np.nan), np.full(len(following), len(CAUSES) - 1)
        if links:
            host_us, why = causes(links, following, own, keys.get("device", np.nan))
        parts.append(
            (following, own.starts, why, host_us, windows.steps[windows.holding(own.starts)])
        )
    tasks, begins, why, host_us, steps = (np.concatenate(own) for own in zip(*parts, strict=True))
    ids = {"device": np.full(len(tasks), np.nan)}
    ids |= {
        name: table.columns[name][tasks] for name in ("rank", "device") if name in table.columns
    }
    if np.isnan(ids.get("rank", 0)).all():
        del ids["rank"]
    blank = no_text(table.size)
    columns = {
        **{name: for_users(own, integer=True) for name, own in (ids | {"step": steps}).items()},
        "start_ns": begins,
        "duration_us": (starts[tasks] - begins) / 1000,
        "name": for_users(table.columns.get("name", blank)[tasks]),
        "host_us": host_us,
        "cause": for_users(categorical([*CAUSES], why)),
        **{
            name: for_users((links.column(name) if links else blank)[tasks])
            for name in ("host_op", "source")
        },
        "cause_source": for_users(waited_at(links, tasks, why) if links else blank[tasks]),
    }
    return pd.DataFrame(columns, copy=False)


TABLE = DerivedTable(
    name="gaps",
    row="gap",
    capture=marked("It needs a whole table of tasks, with their start times."),
    keys=("cause", "name"),
    time="idle",
    derive=_gaps,
    is_in=_has_gaps,
    reads_host=_reads_host,
    meanings={
        "step": marked("The step in which the gap starts"),
        "start_ns": marked("When the device's last task ended"),
        "duration_us": marked("How long the device ran nothing"),
        "name": marked("The task that ended the gap"),
        "host_us": marked("The part of the gap before that task's launch began"),
        "cause": marked(
            "What took the largest part of the gap: copy, data loading, compiling, "
            "synchronisation, python, launching, host, queue or unknown"
        ),
        "host_op": marked("The framework op that launched that task"),
        "source": marked("The line that launched that task"),
        "cause_source": marked(
            "The line of the synchronisation or the data loading that caused the gap"
        ),
    },
    formulas=commented(
        {
            "idle [ms] = SUM(duration_us) / 1000": marked(
                "The time in which the device ran nothing"
            ),
            "gaps = COUNT()": marked("How many gaps there are"),
            "before_launch [%] = 100 * SUM(host_us) / SUM(duration_us)": marked(
                "The share of idle time before the next launch began"
            ),
            "after_launch [us] = duration_us - host_us": marked(
                "From the launch, or the gap's start, to the task's start"
            ),
            "longest [us] = MAX(duration_us)": marked("The longest gap"),
            "in_long_gaps [%] = 100 * SUM(if(duration_us > 1000, duration_us, 0)) "
            "/ SUM(duration_us)": marked("The share of idle time in gaps of over 1 ms"),
        }
    ),
)
