"""A timeline in Chrome's trace event format."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ascend_nb.latency._model import PIPES, pipe_label
from ascend_nb.latency._ops import FALLBACK

if TYPE_CHECKING:
    from ascend_nb.latency._timeline import Timeline

FORMAT_VERSION = 1
_THREADS = {pipe: number for number, pipe in enumerate(PIPES, 1)}
Event = dict[str, Any]


def chrome_trace(timeline: "Timeline") -> dict[str, Any]:
    events = [*_names(timeline), *_slices(timeline), *_counters(timeline)]
    return {
        "traceEvents": [{"pid": 1, **event} for event in events],
        "displayTimeUnit": "ns",
        "otherData": {
            "ascend_nb_format": FORMAT_VERSION,
            "origin": "modelled",
            "clock_mhz": timeline.clock_mhz,
            "total_cycles": timeline.total_cycles,
            "notes": [*timeline.problems, *timeline.notes],
        },
    }


def _names(timeline: "Timeline") -> Iterator[Event]:
    title = f"{timeline._outcome} (modelled; {timeline._target})"
    yield {"ph": "M", "name": "process_name", "args": {"name": title}}
    for pipe in timeline.pipes["pipe"]:
        thread = {"ph": "M", "tid": _THREADS[pipe]}
        yield thread | {"name": "thread_name", "args": {"name": pipe_label(pipe)}}
        yield thread | {"name": "thread_sort_index", "args": {"sort_index": _THREADS[pipe]}}


def _slices(timeline: "Timeline") -> Iterator[Event]:
    graph, critical = timeline._graph, set(timeline.critical_path["position"])
    ran = timeline._ran[["op", "pipe", "start", "cycles", "source"]]
    for position, op, pipe, start, cycles, source in ran.itertuples(name=None):
        yield {
            "ph": "X",
            "name": f"{op} ({FALLBACK})" if source == FALLBACK else op,
            "cat": "modelled",
            "tid": _THREADS[pipe],
            "ts": start / timeline.clock_mhz,
            "dur": cycles / timeline.clock_mhz,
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


def _counters(timeline: "Timeline") -> Iterator[Event]:
    for space, cycle, allocated, live in timeline.occupancy.itertuples(index=False, name=None):
        levels = {"allocated_bytes": allocated, "live_bytes": live}
        yield {"ph": "C", "name": space, "ts": cycle / timeline.clock_mhz, "args": levels}
