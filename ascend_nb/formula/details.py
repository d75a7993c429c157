"""A computed sheet, piece by piece: what a Result is made from, and what its views read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError
from ascend_nb.formula.blocks import in_blocks
from ascend_nb.formula.evaluator import Evaluator
from ascend_nb.formula.plan import Plan
from ascend_nb.formula.scope import Scope
from ascend_nb.formula.summary import Spread
from ascend_nb.formula.values import Level, Mask, Positions

WEIGHT = "duration_us"


@dataclass(frozen=True)
class Request:
    """Everything that an evaluation depends on, except the sheet."""

    scope: Scope
    by: list[str]
    where: str | None
    sql: bool


class Details:
    """``keys`` has the scope's key for each definition's name, in the order of the sheet."""

    def __init__(self, run: Evaluator, request: Request) -> None:
        self.evaluator, self.request = run, request
        self.keys = {line.name: key for key, line in run.plan.own.items()}
        self.units = {line.name: line.unit for line in run.plan.own.values() if line.unit}
        self._of_groups: dict[tuple[object, ...], tuple[int, float]] = {}
        self._earlier = dict(self._of_groups)
        self._spreads: dict[str, Spread] = {}

    def inherit(self, earlier: "Details", same: set[str]) -> None:
        """Keep what was worked out about the definitions that an edit did not change."""
        self._earlier = earlier._of_groups
        self._spreads = {key: each for key, each in earlier._spreads.items() if key in same}
        if self.evaluator.plan.is_fixed(WEIGHT) and "_weights" in vars(earlier):
            self._weights = earlier._weights

    def coverage(self, name: str) -> tuple[int, float]:
        """The number of tasks on which a definition is known, and their share of the time."""
        run, key = self.evaluator, self.keys[name]
        if self.is_per_task(name):
            known = self.spread(name)
            return self._share(known.count, self._weights[1] - known.missing_weight)
        # Most edits change neither the aggregates nor the groups that have a value.
        has_value = ~np.isnan(np.broadcast_to(run.value(key).data, run.groups.count))
        if (case := (*run.reductions(key), has_value.tobytes())) not in self._of_groups:
            went_in, codes = run.aggregated(key), run.groups.numbers
            self._of_groups[case] = self._earlier.get(case) or self._covered(
                lambda rows: has_value[codes[rows]] & went_in[rows]
            )
        return self._of_groups[case]

    def _covered(self, known_on: Callable[[slice], Mask]) -> tuple[int, float]:
        weights, _ = self._weights

        def add_up(rows: slice) -> tuple[int, float]:
            known = known_on(rows)
            return int(np.count_nonzero(known)), np.einsum("i,i", weights[rows], known)

        return self._share(*map(sum, zip(*in_blocks(add_up, len(weights)), strict=True)))

    def _share(self, count: int, time: float) -> tuple[int, float]:
        """All and none are exact, whatever the rounding of the sums."""
        if not (total := self._weights[1]):
            return count, np.nan
        is_all_or_none = count in (0, self.evaluator.size)
        return count, float(count > 0) if is_all_or_none else max(time / total, 0.0)

    def spread(self, name: str) -> Spread:
        if (key := self.keys[name]) not in self._spreads:
            run = self.evaluator
            if self.is_per_task(name):
                spread = Spread(np.broadcast_to(run.value(key).data, run.size), self._weights[0])
            else:
                spread = Spread(np.broadcast_to(run.value(key).data, run.groups.count))
            self._spreads[key] = spread
        return self._spreads[key]

    def positions(self, rows: Positions) -> Positions:
        return rows if self.evaluator.rows is None else self.evaluator.rows[rows]

    @cached_property
    def _weights(self) -> tuple[Any, float]:
        run, scope = self.evaluator, self.evaluator.plan.scope
        if scope.entry(WEIGHT, {}):
            value = Evaluator(Plan([], scope), run.groups, run.rows).value(WEIGHT)
            if value.labels is None:
                weights = np.broadcast_to(np.fmax(value.data, 0), run.size)
                return weights, weights.sum()
        return np.zeros(run.size), 0

    def is_per_task(self, name: str) -> bool:
        return self.evaluator.value(self.keys[name]).level is Level.TASK

    def frame(self, *, per_task: bool) -> pd.DataFrame:
        size = self.evaluator.size if per_task else self.evaluator.groups.count
        columns = (
            {} if per_task else {name: k.copy() for name, k in self.evaluator.groups.keys.items()}
        )
        for name, key in self.keys.items():
            if self.is_per_task(name) == per_task:
                column = self.evaluator.value(key).column(size)
                is_alias = self.evaluator.plan.own[key].body.kind == "name"
                columns[name] = column.copy() if is_alias else column
        return pd.DataFrame(columns, index=pd.RangeIndex(size), copy=False)

    @cached_property
    def built_in(self) -> dict[str, tuple[bool, Any]]:
        """What each number would be without the sheet's redefinitions of built-in names.

        Holds, for the definitions that this changes, whether the values are per task, and them.
        """
        run, plan = self.evaluator, self.evaluator.plan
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
        for name, key in self.keys.items():
            before, now = plain.value(key), run.value(key)
            if before.labels is None and now.labels is None and redefined & {*plan.order([key])}:
                if now.level is Level.TASK:
                    before = replace(run.spread(before), level=Level.TASK)
                per_task = before.level is Level.TASK
                changed[name] = per_task, before.column(run.size if per_task else run.groups.count)
        return changed

    @property
    def headers(self) -> dict[str, str]:
        return {name: f"{name} [{unit}]" for name, unit in self.units.items()}
