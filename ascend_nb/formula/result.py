"""The outcome of evaluating a sheet."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb._html import page, tagged
from ascend_nb.errors import AscendError
from ascend_nb.formula.evaluator import Evaluator
from ascend_nb.formula.plan import Plan
from ascend_nb.formula.scope import Scope
from ascend_nb.formula.summary import Spread
from ascend_nb.formula.values import Level, Positions

WEIGHT = "duration_us"


@dataclass(frozen=True)
class Request:
    """All that an evaluation depends on, but for the sheet."""

    scope: Scope
    by: list[str]
    where: str | None
    sql: bool


class Result:
    """The values of a sheet's definitions. Made by ``evaluate``.

    ``notes`` lists what to know about them: assumptions, approximations and hints.
    ``units`` gives the unit of each definition that states one.
    """

    def __init__(self, run: Evaluator, notes: list[str], request: Request) -> None:
        self._evaluator, self._request = run, request
        self._coverages: dict[str, tuple[int, float]] = {}
        self._spreads: dict[str, Spread] = {}
        self._keys = {line.name: key for key, line in run.plan.own.items()}
        self.notes = notes
        self.units = {line.name: line.unit for line in run.plan.own.values() if line.unit}

    @cached_property
    def per_task(self) -> pd.DataFrame:
        """A row for each task that passed the filter, and a column for each per-task definition."""
        return self._frame(per_task=True)

    @cached_property
    def per_group(self) -> pd.DataFrame:
        """A row for each group: its keys, then a column for each per-group definition."""
        return self._frame(per_task=False)

    @property
    def frame(self) -> pd.DataFrame:
        """Whichever of ``per_task`` and ``per_group`` holds the last definition."""
        return self.per_task if self._is_per_task(list(self._keys)[-1]) else self.per_group

    @property
    def rows(self) -> Positions:
        """For each row of ``per_task``, its position in the table that was evaluated."""
        return (
            np.arange(self._evaluator.size)
            if self._evaluator.rows is None
            else self._evaluator.rows.copy()
        )

    @cached_property
    def coverage(self) -> pd.DataFrame:
        """For each definition: the number of tasks it is known on, and their share of the time.

        Both count the tasks that passed the filter. Time is the ``duration_us`` column.
        """
        rows = [(name, *self._coverage_of(name)) for name in self._keys]
        return pd.DataFrame(rows, columns=["name", "tasks", "time_share"])

    @property
    def _is_handed_out(self) -> bool:
        """Whether the user has a frame. It shares the values' memory, and may have been changed."""
        return "per_task" in vars(self) or "per_group" in vars(self)

    def _inherit(self, earlier: "Result", same: set[str]) -> None:
        """Keep what was worked out about the definitions that an edit left alone."""
        self._coverages = {key: each for key, each in earlier._coverages.items() if key in same}
        self._spreads = {key: each for key, each in earlier._spreads.items() if key in same}
        if self._evaluator.plan.is_fixed(WEIGHT) and "_weights" in vars(earlier):
            self._weights = earlier._weights

    def _coverage_of(self, name: str) -> tuple[int, float]:
        if (key := self._keys[name]) not in self._coverages:
            known = self._evaluator.known(key)
            weights, total = self._weights
            count = int(np.count_nonzero(known))
            share = 1.0 if count == known.size else np.einsum("i,i", weights, known) / (total or 1)
            self._coverages[key] = count, share if total else np.nan
        return self._coverages[key]

    def _spread_of(self, name: str) -> Spread:
        if (key := self._keys[name]) not in self._spreads:
            size = self._evaluator.size if self._is_per_task(name) else self._evaluator.groups.count
            self._spreads[key] = Spread(np.broadcast_to(self._evaluator.value(key).data, size))
        return self._spreads[key]

    def _positions(self, rows: Positions) -> Positions:
        return rows if self._evaluator.rows is None else self._evaluator.rows[rows]

    @cached_property
    def _weights(self) -> tuple[Any, float]:
        run, scope = self._evaluator, self._evaluator.plan.scope
        if scope.entry(WEIGHT, {}):
            value = Evaluator(Plan([], scope), run.groups, run.rows).value(WEIGHT)
            if value.labels is None:
                weights = np.broadcast_to(np.fmax(value.data, 0), run.size)
                return weights, weights.sum()
        return np.zeros(run.size), 0

    def _is_per_task(self, name: str) -> bool:
        return self._evaluator.value(self._keys[name]).level is Level.TASK

    def _frame(self, *, per_task: bool) -> pd.DataFrame:
        size = self._evaluator.size if per_task else self._evaluator.groups.count
        columns = (
            {} if per_task else {name: k.copy() for name, k in self._evaluator.groups.keys.items()}
        )
        for name, key in self._keys.items():
            if self._is_per_task(name) == per_task:
                column = self._evaluator.value(key).column(size)
                is_alias = self._evaluator.plan.own[key].body.kind == "name"
                columns[name] = column.copy() if is_alias else column
        return pd.DataFrame(columns, index=pd.RangeIndex(size), copy=False)

    @cached_property
    def _built_in(self) -> dict[str, tuple[bool, Any]]:
        """What each number would be without the sheet's redefinitions of built-in names.

        Holds, for the definitions that this changes, whether the values are per task, and them.
        """
        run, plan = self._evaluator, self._evaluator.plan
        untouched = Plan([], plan.scope)
        redefined = {key for key in plan.redefined if not untouched.problem(key)}
        if not redefined:
            return {}
        kept = [line for key, line in plan.own.items() if key not in redefined]
        try:
            plain = Evaluator(Plan(kept, plan.scope), run.groups, run.rows, sql=run.sql)
            plain.compute(plain.plan.own)
        except AscendError:  # the sheet makes sense only with its redefinitions
            return {}
        changed = {}
        for name, key in self._keys.items():
            before, now = plain.value(key), run.value(key)
            if before.labels is None and now.labels is None and redefined & {*plan.order([key])}:
                if now.level is Level.TASK:
                    before = replace(run.spread(before), level=Level.TASK)
                per_task = before.level is Level.TASK
                changed[name] = per_task, before.column(run.size if per_task else run.groups.count)
        return changed

    @property
    def _headers(self) -> dict[str, str]:
        return {name: f"{name} [{unit}]" for name, unit in self.units.items()}

    def _labelled(self) -> list[pd.DataFrame]:
        kinds = dict.fromkeys(map(self._is_per_task, self._keys))
        frames = [self.per_task if per_task else self.per_group for per_task in kinds]
        return [frame.rename(columns=self._headers) for frame in frames]

    def __repr__(self) -> str:
        return "\n\n".join([*map(repr, self._labelled()), *self.notes])

    def _repr_html_(self) -> str:
        tables = (frame.to_html(max_rows=20, na_rep="–") for frame in self._labelled())
        return page(*tables, tagged("p", *self.notes))
