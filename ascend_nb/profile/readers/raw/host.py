"""The host's records: which op each task on a stream belongs to."""

import re
import sys
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.formula.api import Mask, Positions
from ascend_nb.locale import tr, trn
from ascend_nb.profile.readers.joins import (
    Keys,
    Timeline,
    batches,
    expand,
    last_like,
    last_of,
    pick,
)
from ascend_nb.profile.readers.raw import records as rec
from ascend_nb.profile.readers.raw import tensors
from ascend_nb.profile.readers.raw.device import pack, wide_keys
from ascend_nb.profile.readers.raw.metadata import Metadata
from ascend_nb.profile.readers.raw.streams import Streams
from ascend_nb.profile.table import categorical

_LONG_RECORD = 40
_DROPPED_TYPES = ("WRITE_BACK", "INVALID")


@dataclass(frozen=True)
class HostTasks:
    """The launched tasks of all devices. ``columns`` describes the one at each of ``rows``."""

    device: Keys
    key: Keys
    batch: Positions
    rows: Positions
    columns: dict[str, Any]


class _Intervals:
    """The API calls of one level."""

    def __init__(self, api: rec.Fields, chosen: Mask) -> None:
        self.names, self._ends = api["name"][chosen], api["end"][chosen]
        self._timeline = Timeline(api["thread"][chosen], api["time"][chosen])

    def holding(self, threads: Keys, times: Keys) -> Positions:
        return self._timeline.enclosing(self._ends, threads, times)


def hashed_texts(streams: Streams) -> tuple[Keys, list[str]]:
    """The hashes, and the text of each."""
    lines = "\n" + streams.text("additional.hash_dic").replace("\r", "\n")
    parts = re.split(r"\n([0-9]{1,20}):(.*)", lines)
    return np.fromstring(" ".join(parts[1::3]), np.uint64, sep=" "), parts[2::3]


def type_names(streams: Streams) -> dict[tuple[int, int], str]:
    """By level and number."""
    lines = re.findall(r"(?m)^(\d{1,5})_(\d{1,10}):(\S+)", streams.text("additional.type_info_dic"))
    return {(int(level), int(number)): name for level, number, name in lines}


class Host:
    def __init__(self, streams: Streams, notes: list[str]) -> None:
        self._streams, self._notes = streams, notes
        self._hashes, self._texts = hashed_texts(streams)
        types = type_names(streams).items()
        self._task_types = {n: name for (level, n), name in types if level == rec.RUNTIME_LEVEL}
        self.expanded = bool((streams.read(rec.EXPANSION)["expanded"] == 1).any())
        api = rec.fields(streams.read(rec.API))
        calls = streams.marked(rec.API, api) & (api["time"] != 0) & (api["end"] != 2**64 - 1)
        self._launches = _Intervals(api, calls & (api["level"] == rec.NODE_LEVEL))
        self._models = _Intervals(api, calls & (api["level"] == rec.MODEL_LEVEL))
        self.communicates = bool((calls & (api["level"] == rec.COMMUNICATION_LEVEL)).any())

    def tasks(self, meta: Metadata) -> HostTasks | None:
        """None if the records that name tasks are missing."""
        track = rec.fields(self._streams.read(rec.TASK_TRACK))
        valid = self._streams.marked(rec.TASK_TRACK, track)
        if not valid.any() or not self._task_types:
            return None
        codes, numbers = pd.factorize(track["task_type"])
        names = [self._task_types.get(number, "") for number in numbers.tolist()]
        wanted = [
            name.startswith("KERNEL") or name in ("FFTS_PLUS", "STARS_COMMON") for name in names
        ]
        chosen = valid & np.array(wanted)[codes]
        is_flip = valid & np.array([name == "FLIP_TASK" for name in names])[codes]
        kernels, flips = ({name: track[name][own] for name in track} for own in (chosen, is_flip))
        del track
        kinds = categorical([*names], codes[chosen])
        launch = self._launches.holding(kernels["thread"], kernels["time"])
        columns, kept = self._describe(kernels, kinds, launch, meta.level0)
        if meta.platform.wide_ids:
            return _with_wide_ids(kernels, columns, np.flatnonzero(kept))
        rows, context = self._contexts(launch, _starts_with(kinds, "KERNEL_MIX_"), kept)
        batch = batches(
            _lane(kernels), kernels["task"], kernels["time"], flips | {"stream": _lane(flips)}
        )
        device, stream, task = (kernels[field][rows] for field in ("device", "stream", "task"))
        return HostTasks(device, pack(stream, task, context), batch[rows], rows, columns)

    def _owned(self, form: rec.Format) -> tuple[rec.Records, Positions, int]:
        """Records, the launch of each (-1 for none), and how many of the first are unaging."""
        records, unaging = self._streams.read_with_age(form)
        head = rec.fields(records, "mark", "thread", "time")
        launches = self._launches.holding(head["thread"], head["time"])
        return records, np.where(self._streams.marked(form, head), launches, -1), unaging

    def _text(self, hashes: Keys, known: Mask) -> "pd.Categorical[str]":
        lines = np.where(known, last_like(self._hashes, hashes), -1)
        if lost := np.count_nonzero(np.unique(hashes[known & (lines < 0)])):
            self._notes.append(
                trn(
                    "hash_dic lacks the text of {n:,} name, which is shown as missing.",
                    "hash_dic lacks the text of {n:,} names, which are shown as missing.",
                    lost,
                )
            )
        is_used = last_of(lines, len(self._texts)) >= 0
        labels: list[str | None] = [*compress(self._texts, is_used.tolist())]
        return categorical(labels, pick(np.cumsum(is_used) - 1, lines, -1))

    def _describe(
        self, kernels: dict[str, Keys], kinds: Any, launch: Positions, level0: bool
    ) -> tuple[dict[str, Any], Mask]:
        launched = launch >= 0
        hashes = np.where(launched, pick(self._launches.names, launch, 0), kernels["name"])
        kept = launched | (hashes != 0)
        model = self._models.holding(kernels["thread"], kernels["time"])
        columns: dict[str, Any] = {
            "name": self._text(hashes, kept),
            "model": pick(self._models.names, model, rec.NONE).astype(np.float64),
            "blocks": np.zeros(len(launch)),
            "mix_blocks": np.zeros(len(launch)),
        }
        if not level0:
            columns |= self._nodes(launch, hashes, kinds)
            kept &= ~_starts_with(columns["core_type"], *_DROPPED_TYPES)
            records, owners, _ = self._owned(rec.TENSORS)
            described = tensors.describe(records, owners, len(self._launches.names))
            columns |= {
                name: text.take(launch, allow_fill=True) for name, text in described.items()
            }
        stated = (kernels["length"] == _LONG_RECORD) & ~_starts_with(kinds, "KERNEL_SIMT")
        columns["blocks"][stated] = kernels["blocks"][stated]
        columns["mix_blocks"][stated] = columns["blocks"][stated] * (
            kernels["mix_ratio"][stated] & 7
        )
        return columns, kept & ~_starts_with(columns["name"], "Lccl")

    def _nodes(self, launch: Positions, hashes: Keys, kinds: Any) -> dict[str, Any]:
        """Each kernel's node_basic_info. A kernel with no launch uses its own task record."""
        records, owners, unaging = self._owned(rec.NODE)
        node = pick(last_of(owners, len(self._launches.names)), launch, -1)
        found, alone = node >= 0, launch < 0
        codes, numbers = pd.factorize(pick(records["task_type"], node, 0))
        names = rec.enumeration("task_type")
        labels: list[str | None] = [names.get(number, str(number)) for number in numbers.tolist()]
        runtime = [rec.table("kernel_type").get(kind) for kind in kinds.categories]
        own = np.where(alone, kinds.codes.astype(np.intp) + len(labels), -1)
        blocks = pick(records["blocks"], node, 0)
        # msprof drops a launch without a node record. That is right for a few internal ones, but
        # if all lack it, the file is missing. The tasks are then kept, without their types.
        if len(records):
            labels, own = (
                [*labels, *runtime, "INVALID"],
                np.where(alone, own, len(labels) + len(runtime)),
            )
        else:
            labels = [*labels, *runtime]
            if not alone.all():
                self._notes.append(
                    tr("node_basic_info is missing, so types and block counts are unknown.")
                )
        return {
            "type": self._text(
                np.where(alone, hashes, pick(records["op_type"], node, 0)), found | alone
            ),
            "core_type": categorical(labels, np.where(found, codes, own)),
            "op_state": categorical(["static", "dynamic"], np.where(found, node >= unaging, -1)),
            "hf32": categorical(
                ["NO", "YES"], np.where(found, pick(records["hf32"], node, 0) != 0, -1)
            ),
            "blocks": (blocks & 0xFFFF).astype(np.float64),
            "mix_blocks": (blocks & 0xFFFF).astype(np.float64) * (blocks >> 16),
        }

    def _contexts(self, launch: Positions, mixed: Mask, kept: Mask) -> tuple[Positions, Keys]:
        """One task for each context of a kept kernel's launch, or one task with no context."""
        records, owners, _ = self._owned(rec.CONTEXTS)
        order = np.flatnonzero(owners >= 0)
        order = order[np.argsort(owners[order], kind="stable")]
        holder, slot = expand(np.minimum(records["count"][order], 55).astype(np.intp))
        ids = records["ids"][order[holder], slot]
        counts = np.bincount(owners[order[holder]], minlength=len(self._launches.names))
        rows, nth = expand(np.maximum(pick(counts, launch, 0), 1) * kept)
        first = pick(np.where(counts > 0, np.cumsum(counts) - counts, -1), launch[rows], -1)
        context = pick(ids, np.where(first >= 0, first + nth, -1), rec.NONE)
        context[(mixed & (launch < 0))[rows]] = 0
        return rows, context


def _with_wide_ids(kernels: dict[str, Keys], columns: dict[str, Any], rows: Positions) -> HostTasks:
    """The device's records name no stream, and there are no contexts and no wraps."""
    key = wide_keys(kernels["flip"].astype(np.uint32) << 16 | kernels["task"])[rows]
    described = columns | {"stream": kernels["stream"].astype(np.float64)}
    return HostTasks(kernels["device"][rows], key, np.zeros(len(rows), np.intp), rows, described)


def _lane(records: Any) -> Keys:
    lane: Keys = records["device"].astype(np.uint32) << 16 | records["stream"]
    return lane


def _starts_with(text: "pd.Categorical[str]", *prefixes: str) -> Mask:
    """The categories are sorted, so those with one prefix lie together."""
    labels, found = np.asarray(text.categories), np.zeros(len(text), bool)
    for prefix in prefixes:
        first, end = labels.searchsorted([prefix, prefix + chr(sys.maxunicode)])
        found |= (text.codes >= first) & (text.codes < end)
    return found
