"""A device's counter records, summed for each side of each task."""

from typing import Any

import numpy as np

from ascend_nb.errors import counted, listing
from ascend_nb.formula._values import Floats, Mask, Positions
from ascend_nb.profile.metrics.layout import Layout
from ascend_nb.profile.readers.raw import clock, device
from ascend_nb.profile.readers.raw import records as rec
from ascend_nb.profile.readers.raw.joins import Timeline, last_of, pick, places
from ascend_nb.profile.readers.raw.metadata import Metadata
from ascend_nb.profile.readers.raw.streams import Streams

_OVERFLOW = 0b100


class Counters:
    """The PMU records of one device, matched to its executions."""

    def __init__(
        self,
        streams: Streams,
        meta: Metadata,
        runs: device.Executions,
        notes: list[str],
        *,
        expanded: bool,
    ) -> None:
        self._streams, self._meta = streams, meta
        self._records = records = streams.read(rec.PMU)
        kind, self._mode = records["head"] & 63, records["mode"] >> 5
        key = device.keys(records, self._mode == rec.CONTEXT_MODE, expanded=expanded)
        self._run = Timeline(runs.key, runs.start).enclosing(runs.end, key, records["end"].copy())
        self._is_block = kind == rec.BLOCK_PMU
        is_task = kind == rec.TASK_PMU
        if (others := kind[~is_task & ~self._is_block]).size:
            notes.append(
                f"{rec.PMU.stem}: {counted(len(others), 'record')} of kinds that are not decoded "
                f"({listing(np.unique(others))}) were skipped. The file may be damaged."
            )
        if strays := np.count_nonzero(is_task & (self._run < 0)):
            notes.append(f"{counted(strays, 'counter record')} matched no task in the task log.")
        self.record_of_run = last_of(np.where(is_task, self._run, -1), len(runs.key))

    def counts(self, layout: Layout, runs: Positions, mix_blocks: Floats) -> dict[str, Any]:
        """The ``counts`` of a task table whose rows are these executions."""
        records, own = self._records, self.record_of_run[runs]
        mode, subtype = pick(self._mode, own, 0), pick(records["subtype"], own, 0)
        in_context = mode == rec.CONTEXT_MODE
        on_cube = (mode == 0) | (in_context & np.isin(subtype, (0, rec.MIX_AIC)))
        on_cube |= (mode == 5) & (not self._meta.native) | (not layout.platform.split)
        mixed = in_context & np.isin(subtype, (rec.MIX_AIC, rec.MIX_AIV)) & layout.platform.split
        blocks, rows = self._other_side(runs, mixed, on_cube, mix_blocks)
        counts: dict[str, Any] = {
            "on_cube": np.where(own >= 0, on_cube, np.nan),
            "overflowed": pick(records["flags"], own, 0) & _OVERFLOW != 0,
            "spare_blocks": np.bincount(rows, minlength=len(runs)) * (mix_blocks == 0),
            **self._clocks(pick(records["end"], own, 0)),
        }
        is_main = {side.prefix: on_cube != (side.prefix == "aiv_") for side in layout.sides}
        idle = np.where(own >= 0, 0.0, np.nan)
        for slot, column in enumerate([records["cycles"], *records["counters"].T]):
            main = pick(column, own, 0) + idle
            other = idle + np.bincount(rows, column[blocks], len(runs)) if len(blocks) else idle
            for side in layout.sides:
                if slot <= len(side.counters):
                    name = side.prefix + ("task_cyc", *side.counters)[slot]
                    counts[name] = np.where(is_main[side.prefix], main, other)
        return counts

    def _other_side(
        self, runs: Positions, mixed: Mask, on_cube: Mask, mix_blocks: Floats
    ) -> tuple[Positions, Positions]:
        """The block records of mixed tasks' other sides, and the row of each.

        That is the first Mix Block Num of them, or all where that number was not recorded.
        """
        row_of_run = np.full(len(self.record_of_run) + 1, -1)
        row_of_run[runs[mixed]] = np.flatnonzero(mixed)
        blocks = np.flatnonzero(self._is_block & (row_of_run[self._run] >= 0))
        rows = row_of_run[self._run[blocks]]
        opposite = (self._records["core"][blocks] & 1 == 1) == on_cube[rows]
        blocks, rows = blocks[opposite], rows[opposite]
        counted_in = (places(rows) < mix_blocks[rows]) | (mix_blocks[rows] == 0)
        return blocks[counted_in], rows[counted_in]

    def _clocks(self, ticks: clock.Ticks) -> dict[str, Floats]:
        old, new = self._streams.read(rec.OLD_CLOCKS), self._streams.read(rec.NEW_CLOCKS)
        actual = clock.core_clock_hz([old, new[new["type"] == 0]], ticks, self._meta)
        # msprof's native engine does not read the newer file.
        assumed = clock.core_clock_hz([old], ticks, self._meta) if self._meta.native else actual
        return {"freq": assumed, "logged_freq": actual}
