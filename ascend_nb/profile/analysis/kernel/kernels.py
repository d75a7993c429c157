"""A profile's compute tasks in groups, and where their time went."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.common.numbers import share_text, time_text
from ascend_nb.errors import AscendError, listing
from ascend_nb.formula import Result
from ascend_nb.formula.api import (
    Floats,
    Groups,
    Keys,
    Level,
    Mask,
    Plan,
    Positions,
    Reducer,
    Value,
    condition_of,
    groups_of,
)
from ascend_nb.locale import marked, tr
from ascend_nb.profile.analysis.step import timeline
from ascend_nb.profile.analysis.tables import Noted, noted
from ascend_nb.profile.roles import HELPER, WAIT
from ascend_nb.profile.scope import ProfileScope
from ascend_nb.profile.table import for_users

KERNEL = ("type", "input_shapes")
TOTALS = "calls = SUM(task_calls)\ntotal_us = SUM(duration_us)\nmean_us = total_us / calls"
TOTALS_OF_TYPES = "all_calls = SUM(calls)\nall_us = SUM(total_us)\nmean_us = all_us / all_calls"
_RENAMED = {"all_calls": "calls", "all_us": "total_us"}
FROM_TYPES = marked("These totals are msprof's, from op_statistic. The profile has no tasks.")
NO_KEYS = marked("Give at least one key by which to match the two runs.")
KINDS = ("compute", "communication", "wait")
_COVERAGE = {
    (True, False): marked("Covers all {kind} tasks, and no others: {time}."),
    (True, True): marked("Covers all {kind} tasks that pass the filter, and no others: {time}."),
    (False, False): marked("There are no {kind} tasks."),
    (False, True): marked("There are no {kind} tasks that pass the filter."),
}
"""By whether there are tasks, and whether there is a filter."""
_ASIDE = {
    HELPER: marked(
        "The helper kernels of collectives take {time}. They run beside their collective, so they "
        "count as neither compute nor communication."
    ),
    WAIT: marked(
        "Barriers and flags take {time}. Waiting is not work, so it is left out of compute. "
        'hotspots(kind="wait") lists it.'
    ),
}
SIMULATED = marked(
    "These times are modelled by the vendor's simulator, and a row is an instruction, not a "
    'kernel. Pipes and cores overlap: hotspots(by=["core", "pipe"]) keeps them apart.'
)


class Kernels:
    """Totals over each group's tasks of one kind. Arrays have an item for every group."""

    def __init__(self, scope: ProfileScope, by: Keys = KERNEL, kind: str = "compute") -> None:
        self.scope, self.kind = scope, kind
        self.groups: Groups = groups_of(Plan([], scope), by, sql=False)
        self.counted = scope.work.is_compute
        if kind != "compute":
            self.counted = scope.numbers(kind_filter(kind, None)) > 0
        self.durations: Floats = scope.cleaned.column("duration_us")
        self.calls = Reducer(self.groups, self.counted).sizes
        if "calls" in scope.cleaned.table.columns:
            self.calls = np.nan_to_num(self.reduce("sum", scope.cleaned.table.calls)).astype(
                np.intp
            )
        self.total_us = self.reduce("sum", self.durations)
        self.all_us = float(np.nansum(self.total_us))

    @cached_property
    def ranked(self) -> Positions:
        """The groups that have tasks, the most time first."""
        order = np.argsort(-self.total_us, kind="stable")
        return order[self.calls[order] > 0]

    def reduce(self, word: str, values: Floats) -> Floats:
        known = self.counted & ~np.isnan(values)
        return Reducer(self.groups, known).reduce(word, [Value(values, Level.TASK)]).data

    def percentiles(self, values: Floats, *percents: float) -> list[Floats]:
        return Reducer(self.groups, self.counted & ~np.isnan(values)).percentiles(values, percents)

    def over_time(self, values: Floats) -> Floats:
        """The mean over the tasks that have a value, weighted by their durations."""
        weights = np.where(np.isnan(values), np.nan, np.fmax(self.durations, 1e-9))
        return self.reduce("sum", values * weights) / self.reduce("sum", weights)

    def having(self, tasks: Mask) -> Mask:
        """The groups that hold any of some tasks."""
        return np.bincount(self.groups.codes[tasks], minlength=self.groups.count) > 0

    def anywhere(self, condition: str) -> Mask:
        return self.having(self.counted & (self.scope.numbers(condition) > 0))

    def covering(self, known: Mask) -> str:
        """The share of all the time that some groups take, as text."""
        return share_text(float(np.nansum(self.total_us[known])) / (self.all_us or np.nan))

    def types(self, which: Mask) -> str:
        """The types of some groups, the most time first, as text."""
        kinds = self.groups.keys["type"][self.ranked[which[self.ranked]]]
        return listing(pd.Series(kinds).dropna().unique(), 3)

    def keys(self, order: Positions) -> dict[str, Any]:
        return {
            name: keys[order] if keys.dtype.kind != "f" else for_users(keys[order], integer=True)
            for name, keys in self.groups.keys.items()
        }

    def table(self, **columns: Any) -> pd.DataFrame:
        """The keys, calls and total, then these columns, the most time first."""
        own = {"calls": self.calls, "total_us": self.total_us} | columns
        for name in own.keys() & self.groups.keys.keys():
            raise AscendError(
                tr("{name} is a column of the result, so it cannot be a key too.", name=name)
            )
        ranked = {name: column[self.ranked] for name, column in own.items()}
        return pd.DataFrame(self.keys(self.ranked) | ranked, copy=False)


def origin_notes(scope: ProfileScope) -> list[str]:
    """What every result has to say of its profile: what was not measured, lost or set aside."""
    table = scope.cleaned.table
    aside = [
        tr(text, time=time_text(np.nansum(table.columns["duration_us"][rows])))
        for role, text in _ASIDE.items()
        if (rows := table.roles == role).any()
    ]
    return [
        *scope.notes,
        *[tr(SIMULATED)] * table.simulated,
        *aside,
        *table.lost.values(),
        *table.assumed,
    ]


def kind_filter(kind: str, where: str | None) -> str:
    """A condition for the tasks of one kind that pass the user's filter."""
    if kind not in KINDS:
        raise AscendError(
            tr("kind is 'compute' or 'communication' or 'wait', not {given!r:.60}.", given=kind)
        )
    own = f'task_role == "{kind}"'
    condition = condition_of(where)
    return f"({condition.source()}) and {own}" if condition else own


def hotspot_table(totals: Result, kind: str, where: str | None, notes: Iterable[str] = ()) -> Noted:
    """From the values of ``TOTALS``, of one profile or of many."""
    table = totals.per_group.rename(columns=_RENAMED)
    table = table[table["calls"] > 0].astype({"calls": np.int64})
    table = table.sort_values("total_us", ascending=False, kind="stable", ignore_index=True)
    for name in table.select_dtypes(float).columns.difference(["total_us", "mean_us"]):
        table[name] = for_users(table[name].to_numpy(), integer=True)
    whole_us = table["total_us"].sum()
    table["share"] = table["total_us"] / (whole_us or np.nan)
    about = tr(_COVERAGE[bool(len(table)), bool(where)], kind=tr(kind), time=time_text(whole_us))
    return noted(table, [about, *totals.notes, *notes])


def breakdown(scope: ProfileScope) -> Noted:
    table = timeline.breakdown(scope.cleaned, scope.work.is_compute)
    about = (
        tr("Some tasks have no start time, so durations are added up and idle time is unknown.")
        if table["span_us"].isna().any()
        else tr("Idle time is unknown, because some tasks are missing from the table.")
        if table["idle_us"].isna().any()
        else tr(
            "Compute, communication and idle time add up to the span, from the first task to the "
            "last. Communication that compute hides is counted separately, as overlapped."
        )
    )
    return noted(table, [about, *origin_notes(scope)])
