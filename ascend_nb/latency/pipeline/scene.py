"""A modelled timeline as lanes: the pipes, the critical path and the buffers."""

import numpy as np
import pandas as pd

from ascend_nb.formula.api import TableScope, evaluate_in, row_values
from ascend_nb.lanes.api import Curve, Events, Group, Lane, Link, Scene
from ascend_nb.latency.model import MEANING, PIPES
from ascend_nb.latency.ops import FALLBACK
from ascend_nb.latency.pipeline.timeline import Timeline
from ascend_nb.locale import marked


def scene_of(timeline: Timeline) -> Scene:
    """Its text is English. The viewer translates it."""
    labels = {name: pipe["label"] for name, pipe in PIPES.items()}
    ran, path = timeline._ran[timeline._ran["pipe"].notna()], timeline.critical_path
    names = ran["op"].mask(ran["source"] == FALLBACK, ran["op"].astype(str) + f" ({FALLBACK})")
    facts = {"name": names, "pipe": ran["pipe"].map(labels), "source": ran["source"]}
    starts, ends = (ran[name].to_numpy(np.int64) for name in ("start", "end"))
    frame = pd.DataFrame(facts | {"position": ran.index.to_series()})
    ops = Events("ops", frame, starts, ends, key=("name",))
    pipes = [
        Lane(labels[pipe], ops, own)
        for pipe in timeline.pipes["pipe"]
        if len(own := np.flatnonzero(ran["pipe"] == pipe))
    ]
    on_path, before = ran.index.get_indexer(pd.Index(path["position"])), np.full(len(ran), -1)
    if len(on_path := on_path[on_path >= 0]):
        pipes.append(Lane(marked("Critical path"), ops, on_path))
    buffers = [
        Curve(title, own["cycle"].to_numpy(), own[column].to_numpy(float), capacity)
        for space, own in timeline.occupancy.groupby("space", sort=False)
        for capacity in [timeline.capacity_bytes[str(space)]]
        for column, title in MEANING["curve_titles"][space].items()
    ]
    before[on_path[1:]] = on_path[:-1]
    return Scene(
        marked("Timeline of one core"),
        "modelled",
        "cycles",
        ops,
        [Group(marked("Pipes"), pipes), Group(marked("Buffers"), buffers)],
        [Link(marked("waited for"), ops, ops, before)],
        evaluate=lambda formula: row_values(
            evaluate_in(TableScope(ran.assign(name=names)), formula)
        ),
    )
