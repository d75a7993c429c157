"""What the readers of counter records share, and the readers for the oldest and newest chips."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ascend_nb.errors import listing
from ascend_nb.formula.api import Mask, Positions
from ascend_nb.locale import trn
from ascend_nb.profile.metrics.layout import Layout, Side
from ascend_nb.profile.readers.joins import Timeline, last_of, nth_of, pick
from ascend_nb.profile.readers.raw import clock
from ascend_nb.profile.readers.raw import records as rec
from ascend_nb.profile.readers.raw.device import Device, Executions, pack, wide_keys
from ascend_nb.profile.readers.raw.launches import Launches

OVERFLOW = 0b100
_MAIN_SIDE = 0b1


@dataclass(frozen=True)
class Counters:
    """One device's counter records. A subclass knows their layout."""

    device: Device
    layout: Layout
    runs: Executions
    launches: Launches

    @property
    def counted(self) -> Mask:
        """Which executions have a record."""
        raise NotImplementedError

    def counts(self, runs: Positions, mix_blocks: Any) -> dict[str, Any]:
        """The ``counts`` of a task table whose rows are these executions."""
        raise NotImplementedError

    def _owners(self, kind: Any, key: Any, ends: Any, kinds: tuple[int, ...]) -> Positions:
        """The execution in which each record ends. The first of ``kinds`` is that of a task."""
        runs, notes = self.runs, self.device.notes
        owners = Timeline(runs.key, runs.start).enclosing(runs.end, key, ends)
        if (others := kind[~np.isin(kind, kinds)]).size:
            notes.append(
                trn(
                    "{stream}: {n:,} record of a kind that is not decoded ({kinds}) was skipped. "
                    "The file may be damaged.",
                    "{stream}: {n:,} records of kinds that are not decoded ({kinds}) were skipped. "
                    "The file may be damaged.",
                    len(others),
                    stream=rec.PMU.stem,
                    kinds=listing(np.unique(others)),
                )
            )
        self._note_unmatched(np.count_nonzero((kind == kinds[0]) & (owners < 0)))
        return owners

    def _note_unmatched(self, count: Any) -> None:
        if count:
            self.device.notes.append(
                trn(
                    "{n:,} counter record matched no task in the task log.",
                    "{n:,} counter records matched no task in the task log.",
                    count,
                )
            )


def _of_side(side: Side, records: rec.Records, own: Positions, idle: Any) -> dict[str, Any]:
    columns = [
        ("task_cyc", records["cycles"]),
        *zip(side.counters, records["counters"].T, strict=False),
    ]
    return {side.prefix + name: pick(column, own, 0) + idle for name, column in columns}


class HwtsCounters(Counters):
    """Records have no time. The nth with a stream and task id belongs to its nth execution."""

    @cached_property
    def _records(self) -> rec.Records:
        return self.device.streams.read(rec.HWTS_PMU)

    @cached_property
    def _record_of_run(self) -> Positions:
        records, runs = self._records, self.launches.on_cores()
        keys = pack(records["stream"] & 0x7FF, records["task"], np.uint32(rec.NONE))
        found = np.full(len(self.runs.key), -1)
        found[runs] = nth_of(keys, self.runs.key[runs])
        self._note_unmatched(len(records) - np.count_nonzero(found >= 0))
        return found

    @property
    def counted(self) -> Mask:
        return self._record_of_run >= 0

    def counts(self, runs: Positions, mix_blocks: Any) -> dict[str, Any]:
        own = self._record_of_run[runs]
        idle = np.where(own >= 0, 0.0, np.nan)
        hertz = np.broadcast_to((self.device.meta.hardware.clock_mhz or np.nan) * 1e6, len(runs))
        counts = {"on_cube": idle + 1, "freq": hertz}
        return counts | _of_side(self.layout.sides[0], self._records, own, idle)


class V6Counters(Counters):
    """Each side of a task has a record of its own."""

    @cached_property
    def _records(self) -> rec.Records:
        return self.device.streams.read(rec.V6_PMU)

    @cached_property
    def _by_side(self) -> list[Positions]:
        records = rec.fields(self._records, "head", "task", "end", "core")
        kind, key = records["head"] & 63, wide_keys(records["task"])
        owners = self._owners(kind, key, records["end"], (rec.SIDE_PMU, rec.BLOCK_PMU))
        owners[kind != rec.SIDE_PMU] = -1
        sides = (np.where(records["core"] & 1 == is_vector, owners, -1) for is_vector in (0, 1))
        return [last_of(own, len(self.runs.key)) for own in sides]

    @property
    def counted(self) -> Mask:
        found: Mask = np.maximum(*self._by_side) >= 0
        return found

    def counts(self, runs: Positions, mix_blocks: Any) -> dict[str, Any]:
        records, meta = self._records, self.device.meta
        cube, vector = (own[runs] for own in self._by_side)
        idle = np.where(self.counted[runs], 0.0, np.nan)
        cube_flags, vector_flags = (pick(records["flags"], own, 0) for own in (cube, vector))
        counts = {
            "on_cube": idle + ((cube >= 0) & ((vector < 0) | (cube_flags & _MAIN_SIDE != 0))),
            "overflowed": (cube_flags | vector_flags) & OVERFLOW != 0,
            **clock.core_clocks(self.device.streams, self.runs.end[runs], meta),
        }
        ticks = records["end"].astype(np.int64) - records["start"].astype(np.int64)
        for side, own in zip(self.layout.sides, (cube, vector), strict=True):
            microseconds = pick(ticks, own, 0) / (meta.origin.ticks_mhz * 1e6) * 1e6
            counts |= _of_side(side, records, own, idle)
            counts[f"{side.prefix}record_time"] = microseconds + idle
        return counts
