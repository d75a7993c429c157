"""Exercises on the whole step whose answer is a number: the late rank, and the peak of memory."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ascend_nb.lessons.exercise import Exercise, Score
from ascend_nb.locale import tr

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class LateRank(Exercise):
    _RANKS, _CALLS = 8, 12

    @property
    def _late(self) -> int:
        return int(self._random().integers(self._RANKS))

    @property
    def data(self) -> pd.DataFrame:
        """All ranks leave a call together. One other rank is early, and so waits the longest."""
        random, shape = self._random(1), (self._CALLS, self._RANKS)
        arrivals = random.uniform(0, 300, shape)
        arrivals[:, self._late] += random.uniform(500, 1500, self._CALLS)
        arrivals[:, (self._late + random.integers(1, self._RANKS)) % self._RANKS] -= 600
        ends = arrivals.max(axis=1) + random.uniform(200, 3000, self._CALLS)
        call, rank = np.indices(shape).reshape(2, -1)
        durations = (ends[:, None] - arrivals).ravel().round(1)
        return pd.DataFrame({"call": call, "rank": rank, "duration_us": durations})

    def _draw(self, ax: "Axes") -> None:
        from ascend_nb.lessons.pictures import dots

        dots(ax, self.data, "call", "duration_us")

    def _check(self, answer: Any) -> Score:
        (rank,) = self._numbers(answer, 1, whole=False)
        table = self.data.pivot_table("duration_us", "call", "rank")
        waits = table.sub(table.min(axis=1), axis=0).sum()
        if rank not in waits:
            return Score(0, tr("The ranks are numbered from 0 to {last}.", last=self._RANKS - 1))
        if rank == self._late:
            return Score(
                1, tr("Rank {rank:g} has the shortest durations, so it arrives last.", rank=rank)
            )
        return Score(
            0,
            tr(
                "Rank {rank:g} is not late: it waits for {wait:,.0f} µs in all.",
                rank=rank,
                wait=waits[rank],
            ),
        )


class MemoryPeak(Exercise):
    _TENSORS = 16

    @property
    def data(self) -> pd.DataFrame:
        """No two times are equal, so it does not matter whether a life includes its end."""
        random = self._random()
        starts = 2 * np.sort(random.choice(100, self._TENSORS, replace=False))
        ends = starts + 2 * random.integers(4, 40, self._TENSORS) + 1
        sizes = 16 * random.integers(1, 64, self._TENSORS)
        return pd.DataFrame({"size_mib": sizes, "start_ms": starts, "end_ms": ends})

    def _draw(self, ax: "Axes") -> None:
        from ascend_nb.lessons.pictures import lives

        lives(ax, self.data)

    def _check(self, answer: Any) -> Score:
        (given,) = self._numbers(answer, 1, whole=False)
        sizes, starts, ends = self.data.to_numpy().T
        held = ((starts <= starts[:, None]) & (starts[:, None] < ends)) @ sizes
        if given > held.max():
            return Score(0, tr("The tensors never hold {size:,g} MiB at one time.", size=given))
        if given < held.max():
            return Score(
                0,
                tr(
                    "At {time} ms the tensors hold more than {size:,g} MiB.",
                    time=starts[np.argmax(held > given)],
                    size=given,
                ),
            )
        return Score(
            1,
            tr("The peak is {size:,g} MiB, at {time} ms.", size=given, time=starts[held.argmax()]),
        )
