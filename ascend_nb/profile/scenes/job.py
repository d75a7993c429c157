"""A job's lanes: each rank's compute and communication, on one clock."""

from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from ascend_nb.common.files import PathLike, as_path
from ascend_nb.errors import AscendError, listing
from ascend_nb.formula.api import Mask, TableScope, evaluate_in, row_values
from ascend_nb.lanes.api import Events, Group, Lane, Scene
from ascend_nb.locale import marked, tr, trc
from ascend_nb.profile import loading
from ascend_nb.profile.analysis.job.ranks import TIMED, Ranks
from ascend_nb.profile.analysis.kernel.kernels import KERNEL
from ascend_nb.profile.recording import TASKS
from ascend_nb.profile.roles import COMMUNICATION
from ascend_nb.profile.scenes.events import has_starts, table_events, task_events

MOST_TASKS = 20_000_000
_OPEN_RANKS = 16
_LABELS = ("name", *KERNEL)


@dataclass(frozen=True)
class RankTasks:
    rank: int
    origin: str | None
    """None for a rank with only collectives, whose table does not record it."""
    tasks: Events
    computes: Mask
    communicates: Mask

    @property
    def collective_ends(self) -> "pd.Series[int]":
        """By name. A name that repeats cannot be matched with another rank's."""
        names = pd.Index(self.tasks.frame["name"][self.communicates].astype(object))
        is_unique = ~names.duplicated(keep=False) & names.notna()
        ends: pd.Series[int] = pd.Series(
            self.tasks.ends[self.communicates][is_unique], names[is_unique]
        )
        return ends


def rank_tasks(whole: tuple[Any, pd.DataFrame | None, int]) -> RankTasks | None:
    scope, collectives, rank = whole
    if scope is None or not has_starts(scope):
        return None if collectives is None else _only_collectives(collectives, rank)
    tasks, table, computes = task_events(scope), scope.cleaned.table, scope.work.is_compute
    communicates = (table.roles <= COMMUNICATION) & ~computes
    rank = int(np.nan_to_num(scope.cleaned.column("rank")[0]))
    return RankTasks(rank, table.origin, tasks, computes, communicates)


def _only_collectives(table: pd.DataFrame, place: int) -> RankTasks | None:
    timed = table.reindex(columns=[*_LABELS, "start_ns", "duration_us"])
    events = table_events(TASKS, timed.astype(dict.fromkeys(_LABELS, "category")))
    if not len(every := np.ones(len(events.starts), bool)):
        return None
    rank = int(table["rank"].iloc[0]) if "rank" in table else place
    return RankTasks(rank, None, events, ~every, every)


def _has_no_tasks(path: PathLike) -> bool:
    """Tells a rank that has only other tables from one that cannot be read."""
    with suppress(AscendError, OSError):
        return loading.read(as_path(path)).tasks is None
    return False


def shifts(ranks: list[RankTasks]) -> list[int | None]:
    """What to add to each rank's times, so that collectives end when they do on the first rank.

    A rank that shares none with the first is aligned through those that do, or else is None.
    """
    ends = [rank.collective_ends for rank in ranks]
    found: list[int | None] = [0, *[None] * (len(ranks) - 1)]
    known, waiting = ends[0], len(ranks)
    while waiting != (waiting := found.count(None)):
        for at in (at for at, shift in enumerate(found) if shift is None):
            if len(shared := ends[at].index.intersection(known.index)):
                gaps = np.sort(known[shared].to_numpy() - ends[at][shared].to_numpy())
                found[at] = shift = int(gaps[len(gaps) // 2])
                known = pd.concat([known, ends[at].drop(shared) + shift])
    return found


def scene_of_ranks(many: Ranks) -> Scene:
    """Every rank's tasks come back to this process, so their number has a limit."""
    ranks, untimed, count = [], [], 0
    with closing(many._each(rank_tasks, TIMED, timed=True)) as each:
        for path, rank in each:
            if rank is None:
                untimed.append(path)
                continue
            ranks.append(rank)
            if (count := count + len(rank.computes)) > MOST_TASKS:
                raise AscendError(
                    tr(
                        "These ranks have more than {n:,} tasks, which is the limit of a "
                        "timeline. Open fewer ranks.",
                        n=MOST_TASKS,
                    )
                )
    for path in list(filter(_has_no_tasks, many.failures)):
        del many.failures[path]
        untimed.append(path)
    left_out = tr(
        "These ranks are left out, as they have no task or collective with a start time: {paths}.",
        paths=listing(untimed),
    )
    return _scene(ranks, [*[left_out] * bool(untimed), *many._notes()])


def _scene(ranks: list[RankTasks], notes: list[str]) -> Scene:
    if not ranks:
        raise AscendError(tr("A timeline needs start times, and no rank has them."))
    ranks = sorted(ranks, key=lambda rank: rank.rank)
    moved, sizes = shifts(ranks), [len(rank.computes) for rank in ranks]
    frame = pd.DataFrame(
        {
            name: union_categoricals([_as_objects(rank.tasks.frame[name]) for rank in ranks])
            for name in _LABELS
        }
    ).assign(rank=np.repeat([rank.rank for rank in ranks], sizes))
    by = np.repeat([shift or 0 for shift in moved], sizes)
    starts = np.concatenate([rank.tasks.starts for rank in ranks]) + by
    ends = np.concatenate([rank.tasks.ends for rank in ranks]) + by
    tasks, groups = Events(TASKS, frame, starts, ends, "type", KERNEL), []
    for rank, first in zip(ranks, np.cumsum([0, *sizes]), strict=False):
        kinds = {tr("Compute"): rank.computes, tr("Collectives"): rank.communicates}
        lanes = [
            Lane(t, tasks, first + np.flatnonzero(own)) for t, own in kinds.items() if own.any()
        ]
        groups.append(Group(f"Rank {rank.rank}", lanes, starts_folded=len(ranks) > _OPEN_RANKS))
    if largest := max(abs(shift or 0) for shift in moved):
        notes = [
            tr(
                "Times are on the clock of rank {rank}. The other ranks are shifted, by at most "
                "{shift:,.3f} µs, so that each collective ends at the same time on all ranks.",
                rank=ranks[0].rank,
                shift=largest / 1000,
            ),
            *notes,
        ]
    if apart := [str(rank.rank) for rank, own in zip(ranks, moved, strict=True) if own is None]:
        notes = [
            tr(
                "These ranks share no collective with rank {rank}, directly or through other "
                "ranks, so they stay on their own clocks: {others}.",
                rank=ranks[0].rank,
                others=listing(apart),
            ),
            *notes,
        ]
    if bare := [str(rank.rank) for rank in ranks if rank.origin is None]:
        only = tr(
            "These ranks have no tasks with start times, so only their collectives are shown: "
            "{ranks}.",
            ranks=listing(bare),
        )
        notes = [only, *notes]
    origins = list(dict.fromkeys(rank.origin for rank in ranks if rank.origin))
    origins = origins or [marked("measured")]
    origin = trc("between two names", " and ").join(map(tr, origins)) if origins[1:] else origins[0]

    def evaluate(formula: str) -> "pd.Series[float]":
        scope = TableScope(frame.assign(duration_us=(ends - starts) / 1000))
        return row_values(evaluate_in(scope, formula))

    return Scene(tr("The job"), origin, "ns", tasks, groups, [], notes, evaluate)


def _as_objects(column: "pd.Series[str]") -> "pd.Categorical[str]":
    """A column with no text has categories of another type, which could not be joined."""
    return pd.Categorical.from_codes(column.cat.codes, column.cat.categories.astype(object))
