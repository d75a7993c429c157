"""The counter records of the 910B and the 310B, summed for each side of each task."""

from functools import cached_property
from typing import Any

import numpy as np

from ascend_nb.formula.api import Floats, Mask, Positions
from ascend_nb.profile.readers.joins import expand, last_of, pick
from ascend_nb.profile.readers.raw import clock, device
from ascend_nb.profile.readers.raw import records as rec
from ascend_nb.profile.readers.raw.counters import OVERFLOW, Counters


class FftsCounters(Counters):
    """A task has one record, and the other side of a mixed task has one for each block."""

    @cached_property
    def _records(self) -> rec.Records:
        return self.device.streams.read(rec.PMU)

    @cached_property
    def _fields(self) -> rec.Fields:
        names = "head", "a", "b", "context", "subtype", "flags", "core", "mode", "end"
        return rec.fields(self._records, *names)

    @cached_property
    def _run(self) -> Positions:
        in_context = self._fields["mode"] >> 5 == rec.CONTEXT_MODE
        key = device.keys(self._fields, in_context, expanded=self.device.expanded)
        return self._owners(self._kind, key, self._fields["end"], (rec.TASK_PMU, rec.BLOCK_PMU))

    @cached_property
    def _kind(self) -> Any:
        return self._fields["head"] & 63

    @cached_property
    def _record_of_run(self) -> Positions:
        return last_of(np.where(self._kind == rec.TASK_PMU, self._run, -1), len(self.runs.key))

    @property
    def counted(self) -> Mask:
        return self._record_of_run >= 0

    def counts(self, runs: Positions, mix_blocks: Floats) -> dict[str, Any]:
        records, own, layout = self._fields, self._record_of_run[runs], self.layout
        mode, subtype = pick(records["mode"], own, 0) >> 5, pick(records["subtype"], own, 0)
        in_context = mode == rec.CONTEXT_MODE
        on_cube = (mode == 0) | (in_context & np.isin(subtype, (0, rec.MIX_AIC)))
        on_cube |= (mode == 5) & (not self.device.meta.native) | (not layout.platform.split)
        mixed = in_context & np.isin(subtype, (rec.MIX_AIC, rec.MIX_AIV)) & layout.platform.split
        blocks, rows = self._other_side(runs, mixed, on_cube, mix_blocks)
        counts: dict[str, Any] = {
            "on_cube": np.where(own >= 0, on_cube, np.nan),
            "overflowed": pick(records["flags"], own, 0) & OVERFLOW != 0,
            "spare_blocks": np.bincount(rows, minlength=len(runs)) * (mix_blocks == 0),
            **clock.core_clocks(
                self.device.streams, pick(records["end"], own, 0), self.device.meta
            ),
        }
        if not self.device.meta.native:
            counts["msprof_drops"] = counts["overflowed"]
        firsts = np.flatnonzero(np.diff(rows, prepend=-1))
        summed, sums = rows[firsts], np.add.reduceat(_slots(self._records, blocks), firsts, axis=1)
        mains = _slots(self._records, np.maximum(own, 0))
        for side in layout.sides:
            is_main = on_cube != (side.prefix == "aiv_")
            slots, is_other = mains * np.where(own >= 0, is_main, np.nan), ~is_main[summed]
            slots[:, summed[is_other]] = sums[:, is_other]
            names = (side.prefix + name for name in ("task_cyc", *side.counters))
            counts.update(zip(names, slots, strict=False))
        return counts

    def _other_side(
        self, runs: Positions, mixed: Mask, on_cube: Mask, mix_blocks: Floats
    ) -> tuple[Positions, Positions]:
        """The block records of mixed tasks' other sides, in order of row, and the row of each.

        That is the first Mix Block Num of them, or all where that number was not recorded.
        """
        row_of_run = np.full(len(self.runs.key) + 1, -1)
        row_of_run[runs[mixed]] = np.flatnonzero(mixed)
        blocks = np.flatnonzero((self._kind == rec.BLOCK_PMU) & (row_of_run[self._run] >= 0))
        rows = row_of_run[self._run[blocks]]
        opposite = (self._fields["core"][blocks] & 1 == 1) == on_cube[rows]
        by_row = np.flatnonzero(opposite)[np.argsort(rows[opposite], kind="stable")]
        blocks, rows = blocks[by_row], rows[by_row]
        most = np.where(mix_blocks == 0, np.inf, mix_blocks)
        counted_in = expand(np.bincount(rows))[1] < most[rows]
        return blocks[counted_in], rows[counted_in]


def _slots(records: rec.Records, picked: Positions) -> Floats:
    """The cycles and each counter of these records, fetched in one pass over them."""
    slots = np.empty((1 + records["counters"].shape[1], len(picked)))
    for block in rec.blocks(records, len(picked)):
        some = records.take(picked[block])
        slots[0, block], slots[1:, block] = some["cycles"], some["counters"].T
    return slots
