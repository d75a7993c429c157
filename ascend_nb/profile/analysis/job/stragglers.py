"""Telling a late rank and a slow rank from a rank that has other work."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.common.numbers import share_text, time_text
from ascend_nb.errors import listing
from ascend_nb.formula.api import Floats, Positions
from ascend_nb.locale import marked, tr, trn
from ascend_nb.profile.advice import SYNTHETIC
from ascend_nb.profile.analysis.job.arrivals import (
    Arrivals,
    RankCollectives,
    collectives_of,
    median_of_others,
)
from ascend_nb.profile.analysis.kernel.kernels import Kernels
from ascend_nb.profile.analysis.step import timeline
from ascend_nb.profile.analysis.tables import Noted, noted
from ascend_nb.profile.scope import ProfileScope

_SHAPELESS = marked(
    "Where no shapes are recorded, larger inputs to the same op look like a slower rank."
)
_TIMES = ["compute_us", "communication_us", "idle_us"]
_MATCHED = marked(
    "All ranks leave a collective together, so the one with the shortest duration came last. "
    "The waits are derived from durations, and need no common clock."
)
_UNMATCHED = marked(
    "No collective was recorded by two ranks, so it is unknown whether a rank is late."
)
_PIPELINE = marked(
    "Ranks that send to each other are treated as pipeline stages, which wait by design. A rank is "
    "late only against the others of its own stage."
)
_CAUSES = {
    "compute": marked("It runs the same kernels more slowly than they do."),
    "other work": marked("It has more work to compute than they have."),
    "host": marked("Its host is the cause: its device was idle for longer, or began later."),
}
_NO_CAUSE = marked("The cause is unknown: kernel tables are missing, or do not explain the delay.")
_NONE_LATE = marked(
    "No rank is late to its collectives by over {share} of its time, against the median of the "
    "others and over the whole capture."
)
_NONE_KNOWN_LATE = marked(
    "No rank that can be judged is late to its collectives by over {share} of its time, against "
    "the median of the others and over the whole capture."
)
_ALL_WAITED = marked(
    "But even the ranks that came last spent {time} in collectives with no transfer. If the job "
    "has more ranks than these, one of those may be late."
)
_EXPLAINS = 0.25
"""A cause accounts for at least this share of the lateness."""
_MOST_NAMED = 3
VERDICTS: Any = ["slow", "other work", "typical"]
MOST_KERNELS = 1_000
"""Only each rank's top kernels are compared, so a worker's result does not grow with its tasks."""


@dataclass(frozen=True)
class RankLoad:
    """One rank: its times, its collectives, and its top kernels by their keys' hashes."""

    rank: float
    times: dict[str, float]
    kernels: NDArray[np.uint64]
    calls: Positions
    total_us: Floats
    collectives: RankCollectives
    steps: int | None
    notes: tuple[str, ...]
    is_synthetic: bool = False


def load_of(
    scope: ProfileScope | None, table: pd.DataFrame | None = None, rank: int = 0
) -> RankLoad:
    """``table`` has the collectives. ``rank`` is for one that has nothing else."""
    collectives = collectives_of(table)
    if scope is None:
        steps = collectives.rows["step"].nunique() if len(collectives.rows) else 0
        none = np.zeros(0, np.uint64), np.zeros(0, np.intp), np.zeros(0)
        return RankLoad(rank, dict.fromkeys(_TIMES, np.nan), *none, collectives, steps or None, ())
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
        collectives,
        pd.Series(scope.cleaned.column("step")).nunique() or None,
        (
            *scope.notes,
            *scope.cleaned.table.lost.values(),
            *[tr(_SHAPELESS)] * bool(len(keys) and (keys["input_shapes"] == "").all()),
        ),
        scope.cleaned.table.synthetic,
    )


def _beyond(values: Any, groups: Positions, loads: Sequence[RankLoad]) -> Floats:
    """Each rank's total minus the median of the others in its group for as many steps."""
    own, steps = np.asarray(values, float), np.array([load.steps or 0 for load in loads])
    is_marked = steps[~np.isnan(own)].all()
    steps = np.maximum(steps, 1) if is_marked else np.ones(len(own))
    beyond: Floats = own - steps * median_of_others(groups, own / steps)
    return beyond


def _by_kernels(paths: Sequence[str], loads: Sequence[RankLoad], tolerance: float) -> pd.DataFrame:
    owners = np.repeat(np.arange(len(loads)), [len(load.calls) for load in loads])
    kernels, calls, total_us = (
        np.concatenate([getattr(load, name) for load in loads])
        for name in ("kernels", "calls", "total_us")
    )
    groups, each_us = pd.factorize(kernels)[0], total_us / calls
    expected = calls * median_of_others(groups, each_us)
    common = calls * pd.Series(each_us).groupby(groups).transform("median").to_numpy()

    def shared(values: Floats) -> Floats:
        sums = np.bincount(owners, np.where(np.isnan(expected), 0, values), len(loads))
        return sums.astype(np.float64)

    ranks = pd.array([load.rank for load in loads], "Int64")
    frame = pd.DataFrame({"rank": ranks, "path": paths}).join(pd.DataFrame(e.times for e in loads))
    frame["shared_us"] = np.where(frame["compute_us"].isna(), np.nan, shared(total_us))
    frame["slowdown"] = frame["shared_us"] / np.where(
        shared(expected) > 0, shared(expected), np.nan
    )
    frame["slow_us"] = (frame["shared_us"] - shared(expected)).where(frame["slowdown"].notna())
    work = (frame["compute_us"] - frame["shared_us"]).to_numpy() + shared(common)
    usual = work - _beyond(work, np.zeros(len(loads), np.intp), loads)
    frame["extra_work_us"] = work - usual
    # Kernels that are a tiny part of a rank's time do not make it slow, however slow they are.
    is_slow = (frame["slowdown"] > 1 + tolerance) & (
        frame["slow_us"] > tolerance / 2 * frame["compute_us"]
    )
    shares_nothing = frame["slowdown"].isna() & (len(loads) > 1) & (work + usual > 0)
    has_other_work = shares_nothing | (np.abs(work - usual) > tolerance * usual)
    frame.insert(2, "verdict", np.select([is_slow, has_other_work], VERDICTS[:2], VERDICTS[2]))
    return frame


def _causes(frame: pd.DataFrame, loads: Sequence[RankLoad], stages: Positions) -> NDArray[Any]:
    """What a rank spent more time on than the others of its stage.

    Ranks leave their last collective together, so one with a shorter span began later. Its host
    did that, as it did the idle time.
    """

    def more(values: Any) -> Floats:
        return _beyond(values, stages, loads)

    spans = frame[_TIMES].sum(axis=1, skipna=False)
    slow = frame["slow_us"].fillna(0).to_numpy()
    times = np.nan_to_num(
        [more(slow), more(frame["compute_us"] - slow), more(frame["idle_us"]) - more(spans)]
    )
    is_explained = times.max(axis=0) > _EXPLAINS * frame["late_us"]
    return np.where(is_explained, np.take(list(_CAUSES), times.argmax(axis=0)), "unknown")


class Survey:
    """What came back from all ranks."""

    def __init__(self, named: list[tuple[str, RankLoad]], notes: list[str]) -> None:
        self._paths, self._loads = zip(*named, strict=True)
        self._notes = notes
        ranks = np.array([load.rank for load in self._loads], float)
        self._arrivals = Arrivals(ranks, [load.collectives for load in self._loads])
        self._waits = self._arrivals.table()

    def collectives(self) -> Noted:
        lacking = [int(load.rank) for load in self._loads if load.collectives.rows.empty]
        notes = [tr(_MATCHED if len(self._waits) else _UNMATCHED)]
        notes += [tr("These ranks record no collectives: {ranks}.", ranks=listing(lacking))] * bool(
            lacking
        )
        origins = [tr(SYNTHETIC)] * any(load.is_synthetic for load in self._loads)
        return noted(self._waits.drop(columns="owner"), [*notes, *origins, *self._notes])

    def stragglers(self, tolerance: float) -> Noted:
        frame, arrivals = _by_kernels(self._paths, self._loads, tolerance), self._arrivals
        stages = arrivals.stages()
        later, held_up = arrivals.later_us(stages), arrivals.held_up_us(stages)
        frame["late_us"] = np.maximum(later.sum(min_count=1).to_numpy(float) - held_up, 0)
        frame["caused_wait_us"] = arrivals.by_owner(self._waits["owner"], self._waits["wait_us"])
        talking = [load.collectives.span_us for load in self._loads]
        known = np.fmax(frame[_TIMES].sum(axis=1), talking)
        is_late = frame["late_us"] > tolerance * known
        frame["verdict"] = frame["verdict"].mask(is_late, "late")
        frame["cause"] = pd.Series(_causes(frame, self._loads, stages)).where(is_late)
        frame["steps"] = pd.array([load.steps for load in self._loads], "Int64")
        verdicts = list(_lateness(frame, tolerance, has_waits=len(self._waits) > 0))
        if (waited := arrivals.last_waited_us()) > tolerance * known.max():
            verdicts[:1] = [" ".join([*verdicts[:1], tr(_ALL_WAITED, time=time_text(waited))])]
        said = [
            *verdicts,
            *_cautions(frame, later, held_up, tolerance * np.asarray(known)),
            *[tr(_PIPELINE)] * (len(set(stages)) > 1),
            *_notes_on_kernels(frame, tolerance),
            *(note for load in self._loads for note in load.notes),
        ]
        return noted(frame, [*said, *self._notes])

    @staticmethod
    def by_step(stragglers: pd.DataFrame) -> pd.DataFrame:
        """The same table for a mean step, with its ``span_us``."""
        frame = pd.DataFrame(stragglers).assign(span_us=stragglers[_TIMES].sum(axis=1, min_count=1))
        times = frame.filter(regex="_us$").div(frame["steps"].fillna(1).astype(float), axis=0)
        return frame.assign(**dict(times.items()))  # type: ignore[arg-type]


def _lateness(frame: pd.DataFrame, tolerance: float, *, has_waits: bool) -> Iterator[str]:
    late = frame[frame["verdict"] == "late"].sort_values("late_us", ascending=False)
    for row in late[:_MOST_NAMED].to_dict("records"):
        yield tr(
            "Rank {rank} is late: it came to its collectives {time} after the others, in total. "
            "{cause}",
            rank=row["rank"],
            time=time_text(row["late_us"]),
            cause=tr(_CAUSES.get(row["cause"], _NO_CAUSE)),
        )
    if len(late) > _MOST_NAMED:
        yield tr("These ranks are late too: {ranks}.", ranks=listing(late["rank"][_MOST_NAMED:]))
    if len(frame) > 1 and not has_waits:
        yield tr(_UNMATCHED)
    elif late.empty and frame["late_us"].notna().any():
        sentence = _NONE_LATE if frame["late_us"].notna().all() else _NONE_KNOWN_LATE
        yield tr(sentence, share=share_text(tolerance))
    if has_waits and len(alone := frame["rank"][frame["late_us"].isna()]):
        yield tr(
            "These ranks share no collective with another rank of their stage, so it is unknown "
            "whether they are late: {ranks}.",
            ranks=listing(alone),
        )


def _cautions(
    frame: pd.DataFrame, later: pd.DataFrame, held_up: Floats, allowed: Floats
) -> Iterator[str]:
    """What a verdict on the whole capture, against the median rank, does not show."""
    ranks, is_late = frame["rank"], (frame["verdict"] == "late").to_numpy()
    steps = later[later.index.notna()]
    if len(steps) > 1:
        over = (steps - held_up > allowed / steps.count().clip(lower=1)).loc[:, ~is_late]
        worst = steps.where(over).max().dropna().nlargest(_MOST_NAMED)
        for at in worst.index:
            yield tr(
                "Rank {rank} is late in {late:,} of {all:,} steps. In step {step:.0f} it came "
                "{time} after the others.",
                rank=ranks[at],
                late=over[at].sum(),
                all=steps[at].count(),
                step=steps[at].idxmax(),
                time=time_text(worst[at]),
            )
        only_first = is_late & (steps.iloc[1:].sum() <= 0.1 * frame["late_us"])
        if only_first.any():
            yield tr(
                "These ranks are late in the first captured step alone, which can also mean that "
                "their profiler started later: {ranks}.",
                ranks=listing(ranks[only_first]),
            )
    if not is_late.any() and len(early := ranks[later.sum() + held_up < -allowed]):
        yield tr(
            "These ranks came early and waited for most of the others, so those may all be late: "
            "{ranks}.",
            ranks=listing(early),
        )
    numbers = np.unique(ranks.dropna().to_numpy(int))
    if later.count().any() and len(numbers) and (absent := numbers[-1] + 1 - len(numbers)) > 0:
        yield trn(
            "The ranks' numbers show that the job has at least {n:,} more rank. A late rank that "
            "was not captured cannot be found: its delay looks like transfer time.",
            "The ranks' numbers show that the job has at least {n:,} more ranks. A late rank that "
            "was not captured cannot be found: its delay looks like transfer time.",
            absent,
        )


def _notes_on_kernels(frame: pd.DataFrame, tolerance: float) -> Iterator[str]:
    is_slow = (frame["verdict"] == "slow") | (frame["cause"] == "compute")
    slow, other = frame["rank"][is_slow], frame["rank"][frame["verdict"] == "other work"]
    has_kernels = frame["compute_us"].notna()
    if len(frame) == 1:
        yield tr("There is one rank, and nothing to compare it with.")
    elif len(slow):
        yield tr("Slower than the others on the same kernels: rank {ranks}.", ranks=listing(slow))
    elif has_kernels.sum() > 1:
        yield tr(
            "No rank is over {share} slower than the others on the same kernels.",
            share=share_text(tolerance),
        )
    if len(other):
        yield tr("These ranks have different work from the rest: {ranks}.", ranks=listing(other))
    if not has_kernels.all():
        yield tr(
            "These ranks have no kernel table, so only their collectives are judged: {ranks}.",
            ranks=listing(frame["rank"][~has_kernels]),
        )
    if has_kernels.any():
        yield tr(
            "Each rank's top {n:,} kernels by total time are matched by type and shapes.",
            n=MOST_KERNELS,
        )
