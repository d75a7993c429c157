"""A scene in the JSON object form of Chrome's trace event format, which Perfetto opens."""

import json
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ascend_nb.common.files import replacing
from ascend_nb.lanes.scene import Curve, Events, Lane, Row, Scene

FORMAT_VERSION = 1
_CHUNK = 20_000
_NO_CLOCK = "The clock is unknown, so one nanosecond stands for one cycle."
_BACKWARDS = (
    "Arrows left out: {count} of {every} ({title}). Their cause is recorded later than their "
    "effect, and the format has no arrow that goes back in time."
)
_Record = dict[str, Any]
_Clock = Callable[[Any], Any]


def write_trace(scene: Scene, path: Path) -> None:
    """Times count from the first event, as a float cannot hold nanoseconds since 1970.

    The format has no cycles. Without a clock, a cycle is written as one nanosecond.
    """
    curves = (lane for group in scene.groups for lane in group.lanes if isinstance(lane, Curve))
    zero = min([scene.extent[0], *(int(curve.times[0]) for curve in curves)])
    notes = scene.notes + [_NO_CLOCK] * (scene.unit != "ns" and not scene.clock_mhz)
    about = {
        "ascend_nb_format": FORMAT_VERSION,
        "origin": scene.origin,
        f"zero_{scene.unit}": str(zero),
        "clock_mhz": scene.clock_mhz,
        "notes": notes,
    }

    def ns_of(times: Any) -> Any:
        since = times - zero
        return np.rint(since * 1000 / scene.clock_mhz) if scene.clock_mhz else since

    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.write('{"traceEvents":[')
        for number, records in enumerate(filter(None, _records(scene, ns_of, notes))):
            file.write(",\n" * bool(number) + json.dumps(records, separators=(",", ":"))[1:-1])
        file.write(f'],\n"displayTimeUnit":"ns","otherData":{json.dumps(about)}}}\n')


def _records(scene: Scene, ns_of: _Clock, notes: list[str]) -> Iterator[list[_Record]]:
    """What cannot be written is added to ``notes``."""
    threads = count(len(scene.groups) + 1)
    places: dict[Events, Any] = {}
    for pid, group in enumerate(scene.groups, 1):
        yield _naming("process", f"{group.title} ({scene.origin})", {"pid": pid}, pid)
        for lane in group.lanes:
            if isinstance(lane, Curve):
                times, head = (ns_of(lane.times) / 1000).tolist(), {"ph": "C", "pid": pid}
                yield [
                    head | {"name": lane.title, "ts": time, "args": {"bytes": value}}
                    for time, value in zip(times, lane.values.tolist(), strict=True)
                ]
                continue
            if lane.events not in places:
                places[lane.events] = np.zeros((len(lane.events.starts), 2), np.int32)
            for number, positions in enumerate(_threads(lane)):
                place = {"pid": pid, "tid": next(threads)}
                title = f"{lane.title} ({number + 1})" if number else lane.title
                yield _naming("thread", title, place, place["tid"])
                places[lane.events][positions] = pid, place["tid"]
                for at in range(0, len(positions), _CHUNK):
                    yield _slices(lane.events, positions[at : at + _CHUNK], place, ns_of)
    ids = count(1)
    for link in scene.links:
        effects, backwards = np.flatnonzero(link.positions >= 0).tolist(), 0
        for effect in effects:
            ends = (link.causes, link.positions[effect]), (link.effects, effect)
            head = {"name": link.title, "cat": "link", "id": next(ids)}
            pair: list[_Record] = [
                head
                | phase
                | dict(zip(("pid", "tid"), places[events][at].tolist(), strict=True))
                | {"ts": _within(events, at, link.at_ends, ns_of) / 1000}
                for phase, (events, at) in zip(
                    ({"ph": "s"}, {"ph": "f", "bp": "e"}), ends, strict=True
                )
            ]
            if pair[0]["ts"] <= pair[1]["ts"]:
                yield pair
            else:
                backwards += 1
        if backwards:
            notes.append(_BACKWARDS.format(count=backwards, every=len(effects), title=link.title))


def _within(events: Events, at: int, at_end: bool, ns_of: _Clock) -> int:
    """A flow belongs to the slice that encloses it, and a slice does not enclose its own end."""
    start, end = int(ns_of(events.starts[at])), int(ns_of(events.ends[at]))
    return max(start, end - 1) if at_end else start


def _naming(what: str, title: str, place: _Record, order: int) -> list[_Record]:
    return [
        {"ph": "M", "name": f"{what}_name", **place, "args": {"name": title}},
        {"ph": "M", "name": f"{what}_sort_index", **place, "args": {"sort_index": order}},
    ]


def _threads(lane: Lane) -> list[Any]:
    """The slices of one thread must nest. Where a lane's do not, each row is a thread."""
    if not all(map(_encloses, lane.rows, lane.rows[1:])):
        return [row.positions for row in lane.rows]
    every = np.concatenate([row.positions for row in lane.rows])
    return [every[np.argsort(lane.events.starts[every], kind="stable")]]


def _encloses(outer: Row, inner: Row) -> bool:
    parents = np.searchsorted(outer.starts, inner.starts, "right") - 1
    return bool(((parents >= 0) & (outer.ends[parents] >= inner.ends)).all())


def _slices(events: Events, positions: Any, place: _Record, ns_of: _Clock) -> list[_Record]:
    (codes, names), starts = events.names, ns_of(events.starts[positions])
    facts = events.frame.iloc[positions].drop(columns="name")
    rows = json.loads(facts.to_json(orient="records")) or [{}] * len(positions)
    times = (starts / 1000).tolist(), ((ns_of(events.ends[positions]) - starts) / 1000).tolist()
    return [
        {"ph": "X", "name": names[code], "cat": events.table, **place, "ts": ts, "dur": dur}
        | {"args": {name: cell for name, cell in row.items() if cell is not None}}
        for code, ts, dur, row in zip(codes[positions].tolist(), *times, rows, strict=True)
    ]
