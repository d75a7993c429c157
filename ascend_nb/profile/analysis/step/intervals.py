"""Sets of times, in whole nanoseconds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ascend_nb.formula.api import Ints, Positions
from ascend_nb.lanes.api import union
from ascend_nb.profile.roles import COMMUNICATION, devices_of
from ascend_nb.profile.table import TaskTable

_NEVER = 2**62


@dataclass(frozen=True)
class Intervals:
    """In order, and apart from each other."""

    starts: Ints
    ends: Ints

    @classmethod
    def union(cls, starts: Ints, ends: Ints) -> "Intervals":
        return cls(*union(starts, ends))

    @classmethod
    def of_tasks(cls, table: TaskTable, rows: Positions) -> "Intervals":
        starts, durations_us = (table.columns[name][rows] for name in ("start_ns", "duration_us"))
        lengths = np.rint(np.fmin(np.fmax(durations_us, 0), 1e15) * 1000).astype(np.int64)
        return cls.union(starts, starts + lengths)

    def __or__(self, other: "Intervals") -> "Intervals":
        return self.union(np.append(self.starts, other.starts), np.append(self.ends, other.ends))

    def gaps(self) -> "Intervals":
        return Intervals(self.ends[:-1], self.starts[1:])

    def less(self, other: "Intervals") -> "Intervals":
        outside = Intervals(np.append(-_NEVER, self.ends), np.append(self.starts, _NEVER))
        return (outside | other).gaps()

    def within(self, starts: Ints, ends: Ints) -> Ints:
        """How much of each span these intervals cover."""
        covered: Ints = self._before(ends) - self._before(starts)
        return covered

    def _before(self, times: Ints) -> Ints:
        begun = np.searchsorted(self.starts, times, "right")
        totals = np.append(0, np.cumsum(self.ends - self.starts))
        found: Ints = totals[begun] - np.maximum(np.append(-_NEVER, self.ends)[begun] - times, 0)
        return found


def working_rows(table: TaskTable) -> Iterator[tuple[dict[str, float], Positions]]:
    """For each device: its rank and number, and its tasks that compute or communicate."""
    for device in devices_of(table.columns):
        rows = np.arange(table.size)[device]
        if len(rows := rows[table.roles[rows] <= COMMUNICATION]):
            names = [name for name in ["rank", "device"] if name in table.columns]
            names = [name for name in names if not np.isnan(table.columns[name][rows[0]])]
            yield {name: table.columns[name][rows[0]] for name in names}, rows
