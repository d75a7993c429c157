"""A device's task log: when each task started and ended."""

from dataclasses import dataclass

import numpy as np

from ascend_nb.errors import AscendError
from ascend_nb.formula.api import Mask, Positions
from ascend_nb.locale import tr
from ascend_nb.profile.readers.joins import Keys, Timeline, batches
from ascend_nb.profile.readers.raw import clock
from ascend_nb.profile.readers.raw import records as rec
from ascend_nb.profile.readers.raw.metadata import Metadata
from ascend_nb.profile.readers.raw.streams import Streams

_FLIP_TAG = 14
_KEEPS_ITS_WORDS = (3, 4)  # SQE types of log records whose two id words are never swapped


@dataclass(frozen=True)
class Device:
    """A device's folder. ``expanded`` comes from the host, and says how ids are packed."""

    streams: Streams
    meta: Metadata
    expanded: bool
    notes: list[str]


@dataclass(frozen=True)
class Executions:
    """Runs of tasks, in start order. A ``key`` packs the stream, the task and the context."""

    key: Keys
    start: Keys
    end: Keys
    batch: Positions


def pack(stream: Keys, task: Keys, context: Keys | np.uint32) -> Keys:
    packed: Keys = (stream.astype(np.uint64) << 16 | task) << 32 | context
    return packed


def unpack(key: Keys) -> tuple[Keys, Keys, Keys]:
    return key >> 48, (key >> 32) & 0xFFFF, key & rec.NONE


def keys(
    records: rec.Fields, has_context: Mask, *, expanded: bool, plain: Mask | None = None
) -> Keys:
    """Each record's key. Flag bits say how the stream and task share its two id words."""
    a, b = records["a"], records["b"]
    if expanded:
        swapped = (a >= 0x8000) if plain is None else (a >= 0x8000) & ~plain
        stream = np.where(swapped, b, a) & 0x7FFF
        task = np.where(swapped, (b & 0x8000) | (a & 0x7FFF), b)
    else:
        widened = a & 0x1000 != 0
        swapped = (a & 0x2000 != 0) & ~widened
        stream = np.where(swapped, b, a) & 0x7FF
        task = np.where(swapped, (a & 0xFFF) | (b & 0xF000), b)
        task = np.where(widened, (b & 0x1FFF) | (a & 0xE000), task)
    return pack(stream, task, np.where(has_context, records["context"].astype(np.uint32), rec.NONE))


def wide_keys(task: Keys) -> Keys:
    """On the newest chips a 32-bit task id is the whole key. Its top half is the key's stream."""
    return pack(task >> 16, task & 0xFFFF, np.uint32(rec.NONE))


def _stars_events(log: rec.Fields, expanded: bool) -> tuple[Keys, Mask]:
    head = log["head"]
    kind = head & 63
    is_subtask = (kind == rec.SUBTASK_START) | (kind == rec.SUBTASK_END)
    key = keys(log, is_subtask, expanded=expanded, plain=np.isin(head >> 10, _KEEPS_ITS_WORDS))
    return key, is_subtask | (kind <= rec.TASK_END)


def _v6_events(log: rec.Fields, expanded: bool) -> tuple[Keys, Mask]:
    return wide_keys(log["task"]), log["head"] & 63 <= rec.TASK_END


def _hwts_events(log: rec.Fields, expanded: bool) -> tuple[Keys, Mask]:
    key = pack(log["stream"] & 0x7FF, log["task"], np.uint32(rec.NONE))
    return key, log["head"] & 7 <= rec.TASK_END


LOGS = {
    "stars": (rec.TASK_LOG, _stars_events),
    "stars_v6": (rec.V6_TASK_LOG, _v6_events),
    "hwts": (rec.HWTS_LOG, _hwts_events),
}
"""For each kind of device: its log, and what gives each record's key and whether it is timed."""


def executions(device: Device) -> Executions:
    streams, meta = device.streams, device.meta
    form, events = LOGS[meta.platform.records]
    log = rec.fields(streams.read(form))
    tick, is_end = log["tick"], log["head"] & 1 == 1
    key, timed = events(log, device.expanded)
    timed &= clock.plausible(tick, meta.origin)
    valid = streams.marked(form, log) if form.mark else timed
    timed &= valid
    del log
    if form.stem in streams.stems and not valid.any():
        raise AscendError(
            tr(
                "{file} holds no task record: it is truncated, or it is not a task log. Copy the "
                "dump again, in binary mode.",
                file=streams.files(form.stem)[0].name,
            )
        )
    key, tick, is_end = key[timed], tick[timed], is_end[timed]
    order = Timeline(key, tick).order
    first, second = order[:-1], order[1:]
    paired = (key[first] == key[second]) & ~is_end[first] & is_end[second]
    first, second = first[paired], second[paired]
    in_file = np.argsort(first)  # nearly start order, which makes the next sort quick
    by_start = in_file[np.argsort(tick[first[in_file]], kind="stable")]
    key, start, end = key[first[by_start]], tick[first[by_start]], tick[second[by_start]]
    if meta.platform.wide_ids:
        return Executions(key, start, end, np.zeros(len(key), np.intp))
    track = streams.read(rec.FLIPS)
    flips = track[track["tag"] == _FLIP_TAG]
    marks = {"time": flips["tick"], "stream": flips["stream"].astype(np.uint64)}
    stream, task, _ = unpack(key)
    batch = batches(stream, task, start, marks | {"flip": flips["flip"], "task": flips["task"]})
    return Executions(key, start, end, batch)
