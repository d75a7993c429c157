"""The simulator's lanes: each core's pipes, with their waits apart from their work."""

import numpy as np
import pandas as pd

from ascend_nb.formula.api import evaluate_in, row_values
from ascend_nb.lanes.api import Events, Group, Link, Scene, lanes_by
from ascend_nb.locale import tr
from ascend_nb.profile import tables
from ascend_nb.profile.recording import Recording

INSTRUCTIONS = "instructions"
_FACTS = ["name", "core", "pipe", "waits_for", "lane_use", "source", "address", "detail"]
_OPEN_CORES = 2


def simulated_scene(recording: Recording, title: str) -> Scene:
    frame, notes = tables.stored(recording, INSTRUCTIONS).read()
    starts, ends = (frame[name].to_numpy(np.int64) for name in ("start_cycle", "end_cycle"))
    events = Events(INSTRUCTIONS, frame[_FACTS], starts, ends, key=("name",))
    waits, groups = frame["is_wait"].to_numpy(bool), []
    for number, core in enumerate(lanes_by(events, ["core"], str)):
        rows = core.positions
        work = list(lanes_by(events, ["pipe"], str, rows[~waits[rows]]))
        waiting = lanes_by(
            events, ["pipe"], lambda pipe: tr("{pipe} waits", pipe=pipe), rows[waits[rows]]
        )
        lanes = sorted([*work, *waiting], key=lambda lane: lane.title)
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
        list(notes),
        lambda text: row_values(evaluate_in(tables.scope_of(recording, INSTRUCTIONS), text)),
        clock_mhz=float(clocks.iloc[0]) if len(clocks) else None,
    )
