"""The simulator's lanes: each core's pipes, with waits apart from work, and its buffers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.formula.api import evaluate_in, row_values
from ascend_nb.lanes.api import Events, Group, Lane, Link, Scene, lanes_by, union
from ascend_nb.locale import marked, tr
from ascend_nb.profile import tables
from ascend_nb.profile.readers.simulator import buffers
from ascend_nb.profile.recording import Recording

INSTRUCTIONS = "instructions"
_FACTS = ["name", "core", "pipe", "waits_for", "lane_use", "source", "address", "detail"]
_OPEN_CORES = 2
_BUFFERS = marked(
    "A buffer's lane is derived from the instructions that copy into it, compute on it and copy "
    "out of it. Scalar loads and stores are left out. The simulator does not record how full it is."
)


def simulated_scene(recording: Recording, title: str) -> Scene:
    frame, notes = tables.stored(recording, INSTRUCTIONS).read()
    starts, ends = (frame[name].to_numpy(np.int64) for name in ("start_cycle", "end_cycle"))
    events = Events(INSTRUCTIONS, frame[_FACTS], starts, ends, key=("name",))
    waits, groups = frame["is_wait"].to_numpy(bool), []
    uses = list(buffers.uses(frame))
    for number, core in enumerate(lanes_by(events, ["core"], str)):
        rows = core.positions
        work = list(lanes_by(events, ["pipe"], str, rows[~waits[rows]]))
        waiting = lanes_by(
            events, ["pipe"], lambda pipe: tr("{pipe} waits", pipe=pipe), rows[waits[rows]]
        )
        pipes = sorted([*work, *waiting], key=lambda lane: lane.title)
        lanes = [*_buffer_lanes(events, rows, uses), *pipes]
        groups.append(Group(core.title, lanes, number >= _OPEN_CORES, outline=work))
    sets = frame.index.get_indexer(pd.Index(frame["released_by"].fillna(-1)))
    clocks = frame["clock_mhz"].dropna()
    return Scene(
        title,
        "simulated",
        "cycles",
        events,
        groups,
        [Link(tr("released by"), events, events, sets, at_ends=True)],
        [*notes, _BUFFERS],
        lambda text: row_values(evaluate_in(tables.scope_of(recording, INSTRUCTIONS), text)),
        clock_mhz=float(clocks.iloc[0]) if len(clocks) else None,
    )


def _buffer_lanes(events: Events, rows: Any, uses: list[tuple[str, list[Any]]]) -> Iterator[Lane]:
    """A lane for each buffer that these rows use. Instructions that overlap make one event."""
    for buffer, masks in uses:
        spells = [
            union(events.starts[own], events.ends[own]) for own in (rows[m[rows]] for m in masks)
        ]
        starts, ends = map(np.concatenate, zip(*spells, strict=True))
        if len(starts):
            names = np.repeat(buffers.USES, [len(own) for own, _ in spells])
            frame = pd.DataFrame({"name": names, "buffer": buffer})
            yield Lane.of(buffer, Events("buffers", frame, starts, ends, has_labels=True))
