"""One profile's lanes: its host, each device, and its memory."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError
from ascend_nb.formula.api import Positions, evaluate_in, row_values
from ascend_nb.lanes.api import Curve, Events, Group, Lane, Link, Scene, lanes_by
from ascend_nb.locale import marked, tr, trc
from ascend_nb.profile import tables
from ascend_nb.profile.analysis.step.host import call_order, links_of
from ascend_nb.profile.analysis.step.intervals import Intervals
from ascend_nb.profile.analysis.step.steps import StepWindows, steps_of_tasks
from ascend_nb.profile.readers.joins import pick
from ascend_nb.profile.recording import TASKS, Recording
from ascend_nb.profile.roles import COMMUNICATION, devices_of
from ascend_nb.profile.scenes.events import table_events, task_events
from ascend_nb.profile.scenes.simulated import INSTRUCTIONS, simulated_scene
from ascend_nb.profile.scope import ProfileScope

_TABLES = ("host", "gaps", "collectives", "memory")
_CURVES = {"allocated": marked("{component} allocated"), "reserved": marked("{component} reserved")}
_LEVELS = {
    "python": "Python",
    "framework": marked("Framework"),
    "queue": marked("Queue"),
    "cann": "CANN",
}


def scene_of(recording: Recording, scope: ProfileScope | None, title: str, *, whole: bool) -> Scene:
    """Unless ``whole`` is set, it has only the tasks' lanes, and no other file is read."""
    if INSTRUCTIONS in recording.others:
        return simulated_scene(recording, title)
    if scope is None:
        raise tables.absent(recording, TASKS)
    tasks, table = task_events(scope), scope.cleaned.table
    notes, frames = [*scope.notes, *table.lost.values()], {}
    for name in filter(recording.others.__contains__, _TABLES if whole else ()):
        try:
            frames[name] = tables.stored(recording, name).read()[0]
        except AscendError as error:
            notes.append(tr("The table {name} has no lane. {reason}", name=name, reason=error))
    gaps = None
    if "gaps" in frames:
        named = frames["gaps"].rename(columns={"name": "next task"}).assign(name=tr("Idle"))
        gaps = table_events("gaps", named)
    steps, every = steps_of_tasks(recording, table) if whole else None, np.arange(table.size)
    groups = [
        _device(scope, tasks, every[device], steps, gaps) for device in devices_of(table.columns)
    ]
    if "collectives" in frames and frames["collectives"]["group"].notna().any():
        collectives = replace(table_events("collectives", frames["collectives"]), is_searched=False)
        lanes = lanes_by(collectives, ["group"], _titles(marked("Group {n}"), marked("No group")))
        groups.append(Group(tr("Collectives by group"), list(lanes), starts_folded=True))
    if "memory" in frames:
        groups.append(Group(tr("Memory"), list(_memory(frames["memory"]))))
    links = []
    if "host" in frames:
        host = table_events("host", frames["host"].sort_index())
        groups += _threads(host)
        links = _launches(recording, host, tasks)
    return Scene(
        title,
        table.origin,
        "ns",
        tasks,
        groups,
        links,
        notes,
        lambda text: row_values(evaluate_in(scope, text)),
    )


def _device(
    scope: ProfileScope, tasks: Events, rows: Positions, steps: Any, gaps: Events | None
) -> Group:
    table, own = scope.cleaned.table, tasks.frame.reindex(columns=["rank", "device"]).iloc[rows[0]]
    ids: Mapping[Any, Any] = own.dropna().astype(int).to_dict()
    working = rows[table.roles[rows] <= COMMUNICATION]
    computes = scope.work.is_compute[working]
    lanes = list(_steps(tasks, working, table.columns.get("step") if steps is None else steps))
    for title, is_kind in ((marked("Compute"), computes), (marked("Communication"), ~computes)):
        if is_kind.any():
            lanes.append(_lane_of(title, Intervals.of_tasks(table, working[is_kind])))
    if gaps is not None:
        is_own = gaps.frame.reindex(columns=list(ids)).eq(pd.Series(ids)).fillna(False).all(axis=1)
        lanes.append(Lane(tr("Idle"), gaps, np.flatnonzero(is_own)))
    elif "start_ns" not in table.lost:
        lanes.append(_lane_of(marked("Idle"), Intervals.of_tasks(table, working).gaps()))
    communicates = np.zeros(table.size, bool)
    communicates[working[~computes]] = True
    of_compute = _titles("Stream {n}", marked("Tasks"))
    of_collectives = _titles(marked("Collectives, stream {n}"), marked("Collectives"))
    streams = [
        *lanes_by(tasks, ["stream"], of_compute, rows[~communicates[rows]]),
        *lanes_by(tasks, ["stream"], of_collectives, rows[communicates[rows]]),
    ]
    title = ", ".join(f"{name} {number}" for name, number in ids.items()).capitalize()
    return Group(title or "Device", [*lanes, *streams], outline=streams)


def _lane_of(title: str, intervals: Intervals) -> Lane:
    events = Events.spells(tr(title), intervals.starts, intervals.ends)
    return Lane.of(tr(title), replace(events, table=title))


def _titles(numbered: str, unnumbered: str) -> Callable[[object], str]:
    return lambda n: tr(unnumbered) if n is None else tr(numbered, n=n)


def _steps(tasks: Events, rows: Positions, steps: Any) -> Iterator[Lane]:
    """A step runs from its first task to the next step's first, as in ``Profile.steps``."""
    if steps is None or np.isnan(steps[rows]).all():
        return
    windows = StepWindows(tasks.starts[rows], steps[rows])
    ends = np.append(windows.starts[1:], tasks.ends[rows].max())
    names = [tr("No step") if np.isnan(step) else f"Step {step:.0f}" for step in windows.steps]
    yield Lane.of(tr("Steps"), Events("steps", pd.DataFrame({"name": names}), windows.starts, ends))


def _threads(host: Events) -> Iterator[Group]:
    """The threads with the most calls come first, and only those two start open."""
    threads = sorted(
        lanes_by(host, ["thread"], _titles(marked("Host thread {n}"), "Host")),
        key=lambda lane: -len(lane.positions),
    )
    titles = {level: tr(title) for level, title in _LEVELS.items()}
    order = list(titles.values())
    for number, thread in enumerate(threads):
        lanes = lanes_by(
            host, ["level"], lambda own: titles.get(own, trc("a lane", "Calls")), thread.positions
        )
        ranked = sorted(lanes, key=lambda lane: [*order, lane.title].index(lane.title))
        yield Group(thread.title, ranked, starts_folded=number >= 2)


def _launches(recording: Recording, host: Events, tasks: Events) -> list[Link]:
    """Each task is joined to the framework's op behind it, and to the call into CANN."""
    found = links_of(recording)
    rows = host.frame.index.get_indexer(pd.Index(np.argsort(call_order(found.record))))
    return [
        Link(title, host, tasks, pick(rows, calls, -1))
        for title, calls in ((tr("called from"), found.ops), (tr("launched by"), found.launches))
    ]


def _memory(samples: pd.DataFrame) -> Iterator[Curve]:
    """Each component's allocated bytes, or its reserved bytes if it records only those."""
    samples = samples.dropna(subset="time_ns").sort_values("time_ns", kind="stable")
    has_several = samples["device"].nunique() > 1
    for (device, component), own in samples.groupby(["device", "component"], dropna=False):
        kind = "allocated" if own["allocated_bytes"].gt(0).any() else "reserved"
        own = own.dropna(subset=f"{kind}_bytes")
        values = own[f"{kind}_bytes"].to_numpy(float)
        if values.any():
            title = tr(_CURVES[kind], component=component)
            if has_several:
                title = tr("{title}, device {device}", title=title, device=device)
            yield Curve(title, own["time_ns"].to_numpy(np.int64), values, values.max())
