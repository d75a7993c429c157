"""Telling a slow rank from a rank that has other work."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.common.numbers import share_text
from ascend_nb.errors import listing
from ascend_nb.formula.api import Floats, Positions
from ascend_nb.profile.analysis import timeline
from ascend_nb.profile.analysis.kernels import Kernels
from ascend_nb.profile.analysis.tables import Noted, noted
from ascend_nb.profile.scope import ProfileScope

_SHAPELESS = "Where no shapes are recorded, larger inputs to the same op look like a slower rank."
_TIMES = ["compute_us", "communication_us", "idle_us"]
VERDICTS: Any = ["slow", "other work", "typical"]
MOST_KERNELS = 1_000
"""Each rank's costliest kernels are compared, so what comes back does not grow with its tasks."""


@dataclass(frozen=True)
class RankLoad:
    """One rank: its times, and its costliest kernels by the hashes of their keys."""

    rank: float
    times: dict[str, float]
    kernels: NDArray[np.uint64]
    calls: Positions
    total_us: Floats
    notes: tuple[str, ...]


def load_of(scope: ProfileScope) -> RankLoad:
    kernels = Kernels(scope)
    top = kernels.ranked[kernels.total_us[kernels.ranked] > 0][:MOST_KERNELS]
    parts: Any = timeline.breakdown(scope.cleaned, kernels.counted)[_TIMES]
    keys = pd.DataFrame(kernels.keys(top), dtype=object).fillna("")
    return RankLoad(
        next(iter(scope.cleaned.column("rank")), np.nan),
        parts.sum(min_count=1).to_dict() | {"compute_us": kernels.all_us},
        np.asarray(pd.util.hash_pandas_object(keys, index=False), np.uint64),
        kernels.calls[top],
        kernels.total_us[top],
        (
            *scope.notes,
            *scope.cleaned.table.lost.values(),
            *[_SHAPELESS] * bool(len(keys) and (keys["input_shapes"] == "").all()),
        ),
    )


def _median_of_others(groups: Positions, values: Floats) -> Floats:
    """For each value, the median of the other values of its group. It is missing if it is alone."""
    order, sizes = np.lexsort((values, groups)), np.bincount(groups)
    firsts, places = (np.cumsum(sizes) - sizes)[groups], np.argsort(order)
    ranked, others = np.append(values[order], np.nan), sizes[groups] - 1
    low, high = (firsts + middle for middle in ((others - 1) // 2, others // 2))
    medians = (ranked[low + (low >= places)] + ranked[high + (high >= places)]) / 2
    return np.where(others > 0, medians, np.nan)


def table(named: list[tuple[str, RankLoad]], tolerance: float) -> Noted:
    paths, loads = zip(*named, strict=True)
    owners = np.repeat(np.arange(len(loads)), [len(load.calls) for load in loads])
    kernels, calls, total_us = (
        np.concatenate([getattr(load, name) for load in loads])
        for name in ("kernels", "calls", "total_us")
    )
    groups, each_us = pd.factorize(kernels)[0], total_us / calls
    expected = calls * _median_of_others(groups, each_us)
    common = calls * pd.Series(each_us).groupby(groups).transform("median").to_numpy()

    def shared(values: Floats) -> Floats:
        sums = np.bincount(owners, np.where(np.isnan(expected), 0, values), len(loads))
        return sums.astype(np.float64)

    ranks = pd.array([load.rank for load in loads], "Int64")
    frame = pd.DataFrame({"rank": ranks, "path": paths}).join(pd.DataFrame(e.times for e in loads))
    frame["shared_us"] = shared(total_us)
    frame["slowdown"] = frame["shared_us"] / np.where(
        shared(expected) > 0, shared(expected), np.nan
    )
    frame["slow_us"] = (frame["shared_us"] - shared(expected)).where(frame["slowdown"].notna())
    work = (frame["compute_us"] - frame["shared_us"]).to_numpy() + shared(common)
    usual = _median_of_others(np.zeros(len(loads), np.intp), work)
    frame["extra_work_us"] = work - usual
    # Kernels that are a sliver of a rank's time do not make it slow, however slow they are.
    is_slow = (frame["slowdown"] > 1 + tolerance) & (
        frame["slow_us"] > tolerance / 2 * frame["compute_us"]
    )
    shares_nothing = frame["slowdown"].isna() & (len(loads) > 1) & (work + usual > 0)
    has_other_work = shares_nothing | (np.abs(work - usual) > tolerance * usual)
    frame.insert(2, "verdict", np.select([is_slow, has_other_work], VERDICTS[:2], VERDICTS[2]))
    return noted(frame, [*_story(frame, tolerance), *(n for load in loads for n in load.notes)])


def _story(frame: pd.DataFrame, tolerance: float) -> Iterator[str]:
    slow, other = (frame["rank"][frame["verdict"] == verdict] for verdict in VERDICTS[:2])
    if len(frame) == 1:
        yield "There is one rank, and nothing to compare it with."
    elif len(slow):
        yield f"Slower than the others on the same kernels: rank {listing(slow)}."
    else:
        yield f"No rank is over {share_text(tolerance)} slower than the others on the same kernels."
    if len(other):
        yield f"With other work than the rest: rank {listing(other)}."
    yield f"Each rank's {MOST_KERNELS:,} costliest kernels are matched by type and shapes."
