"""A timeline in Chrome's trace event format."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from ascend_nb.latency.model import PIPES, pipe_label
from ascend_nb.latency.ops import FALLBACK
from ascend_nb.latency.pipeline.graph import Graph

FORMAT_VERSION = 1
_THREADS = {pipe: number for number, pipe in enumerate(PIPES, 1)}
Event = dict[str, Any]


def document(events: Iterable[Event], **about: Any) -> dict[str, Any]:
    return {
        "traceEvents": [{"pid": 1, **event} for event in events],
        "displayTimeUnit": "ns",
        "otherData": {"ascend_nb_format": FORMAT_VERSION, "origin": "modelled", **about},
    }


def names(title: str, pipes: Iterable[str]) -> Iterator[Event]:
    yield {"ph": "M", "name": "process_name", "args": {"name": title}}
    for pipe in pipes:
        thread = {"ph": "M", "tid": _THREADS[pipe]}
        yield thread | {"name": "thread_name", "args": {"name": pipe_label(pipe)}}
        yield thread | {"name": "thread_sort_index", "args": {"sort_index": _THREADS[pipe]}}


def slices(
    graph: Graph, ran: pd.DataFrame, critical: set[int], clock_mhz: float
) -> Iterator[Event]:
    ran = ran[["op", "pipe", "start", "cycles", "source"]]
    for position, op, pipe, start, cycles, source in ran.itertuples(name=None):
        yield {
            "ph": "X",
            "name": f"{op} ({FALLBACK})" if source == FALLBACK else op,
            "cat": "modelled",
            "tid": _THREADS[pipe],
            "ts": start / clock_mhz,
            "dur": cycles / clock_mhz,
            "args": {
                "position": position,
                "start_cycle": start,
                "cycles": cycles,
                "source": source,
                "critical": position in critical,
                "in": [graph.names[tile] for tile in graph.ops[position].reads],
                "out": [graph.names[tile] for tile in graph.ops[position].writes],
            },
        }


def counters(occupancy: pd.DataFrame, clock_mhz: float) -> Iterator[Event]:
    for space, cycle, allocated, live in occupancy.itertuples(index=False, name=None):
        levels = {"allocated_bytes": allocated, "live_bytes": live}
        yield {"ph": "C", "name": space, "ts": cycle / clock_mhz, "args": levels}
