"""Grouping tasks, and reducing values over the groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.errors import AscendError
from ascend_nb.formula.blocks import BLOCK, in_blocks
from ascend_nb.formula.functions import numbers
from ascend_nb.formula.sqlite import with_exact
from ascend_nb.formula.syntax import Node
from ascend_nb.formula.values import NOT_INTEGER, Floats, Level, Mask, Positions, Value
from ascend_nb.locale import marked, tr


@dataclass(frozen=True)
class Aggregate:
    least: int
    most: int
    usage: str
    meaning: str


SUM_ALL = "sum_all"
AGGREGATES = {
    "sum": Aggregate(1, 1, "SUM(x)", marked("Total over the group")),
    SUM_ALL: Aggregate(1, 1, "SUM_ALL(x)", marked("Total over all groups, after the filter")),
    "mean": Aggregate(1, 1, "MEAN(x)", marked("Unweighted average over the group")),
    "min": Aggregate(1, 1, "MIN(x)", marked("The smallest value in the group")),
    "max": Aggregate(1, 1, "MAX(x)", marked("The largest value in the group")),
    "count": Aggregate(
        0,
        1,
        "COUNT(x)",
        marked("The number of tasks on which x is known; COUNT() counts all tasks"),
    ),
    "median": Aggregate(1, 1, "MEDIAN(x)", marked("The middle value of the group")),
    "percentile": Aggregate(2, 2, "PERCENTILE(x, 0 to 100)", marked("Interpolated percentile")),
}
_FEW = 8
_STEPS: dict[str, np.ufunc] = {"sum": np.add, "min": np.minimum, "max": np.maximum}


def is_aggregate(node: Node) -> bool:
    several = node.word in ("min", "max") and len(node.args) > 1
    return node.kind == "call" and node.word in AGGREGATES and not several


def aggregates_in(root: Node) -> list[Node]:
    """The aggregates of a term that are not inside another."""
    calls = frozenset(filter(is_aggregate, root.walk()))
    return [node for node in root.walk(calls) if node in calls]


@dataclass(frozen=True)
class Groups:
    """Each task's group number, and each group's keys. Groups are in key order, missing last."""

    numbers: NDArray[np.integer[Any]]
    count: int
    keys: dict[str, Any]

    @classmethod
    def of(cls, columns: dict[str, Any], size: int) -> "Groups":
        groups = cls(np.zeros(size, np.uint8), 1, {})
        for name, column in columns.items():
            own, distinct = _numbered(column)
            pairs = groups.codes * len(distinct) + own if groups.keys else own
            codes, used = _without_gaps(pairs, groups.count * len(distinct))
            earlier, latest = np.divmod(used, len(distinct))
            keys = {key: each[earlier] for key, each in groups.keys.items()}
            groups = cls(codes, len(used), keys | {name: distinct[latest]})
        return groups

    @cached_property
    def codes(self) -> Positions:
        """The group numbers in a type that is safe for arithmetic."""
        return self.numbers.astype(np.intp, copy=False)

    @cached_property
    def narrow_codes(self) -> Any:
        """In the fewest bytes that also hold ``count``. They are quicker to copy and to sort."""
        return self.numbers.astype(np.min_scalar_type(self.count), copy=False)

    def among(self, rows: Positions) -> "Groups":
        """The groups that are left when only these tasks count."""
        codes = self.numbers[rows]
        if not self.keys:
            return Groups(codes, 1, {})
        kept = np.bincount(codes, minlength=self.count) > 0
        keys = {name: column[kept] for name, column in self.keys.items()}
        return Groups((np.cumsum(kept) - 1)[codes], int(kept.sum()), keys)


def _numbered(column: Any) -> tuple[Any, Any]:
    """Each row's position in a sorted array of values, with missing last. Some may be unused."""
    if isinstance(column, pd.Categorical):
        labels, codes = column.categories.array, column.codes
        if codes.min(initial=0) >= 0:
            return codes, labels
        with_missing = labels.take([*range(len(labels)), -1], allow_fill=True)
        return np.where(codes < 0, len(labels), codes), with_missing
    codes, distinct = pd.Series(column, copy=False).factorize(True, use_na_sentinel=False)
    member = np.zeros(len(distinct), np.intp)
    member[codes] = np.arange(len(codes))
    return codes, column[member]


def _without_gaps(codes: Any, limit: int) -> tuple[Any, Positions]:
    """Codes below ``limit`` renumbered from 0 in order, and the old code of each new one."""
    if limit > len(codes):
        return pd.factorize(codes, sort=True)
    is_used = np.zeros(limit, bool)
    for start in range(0, len(codes), BLOCK):
        is_used[codes[start : start + BLOCK]] = True
        if is_used.all():
            return codes, np.arange(limit)
    return (np.cumsum(is_used) - 1)[codes], np.flatnonzero(is_used)


class Reducer:
    """Aggregates over the ``known`` tasks of each group. The others go to a spare last group."""

    def __init__(self, groups: Groups, known: Mask | None) -> None:
        self._count, self._codes = groups.count, groups.narrow_codes
        if known is not None:
            self._codes = np.maximum(self._codes, ~known * self._codes.dtype.type(self._count))

    @cached_property
    def sizes(self) -> Positions:
        return np.bincount(self._codes, minlength=self._count + 1)[:-1]

    def reduce(self, word: str, operands: list[Value]) -> Value:
        if word == "count":
            return Value(self.sizes.astype(np.float64), Level.GROUP)
        data = np.broadcast_to(numbers(operands[0]), self._codes.shape)
        with np.errstate(all="ignore"):
            if word in ("sum", "mean"):
                result = self._sum(data) / (self.sizes if word == "mean" else 1)
            elif word in ("min", "max"):
                result = self._folded(_STEPS[word], np.inf if word == "min" else -np.inf, data)
            else:
                result = self.percentiles(data, [percent_of(operands)])[0]
        return Value(np.where(np.isinf(result), np.nan, result), Level.GROUP)

    def retype(self, word: str, operands: list[Value], result: Value) -> Value:
        """For the msprof dialect: the result as an integer where SQLite's would be one."""
        if word == "count":
            return result.as_integers()
        if word not in _STEPS or operands[0].ints is None:
            return result
        ints = np.broadcast_to(operands[0].ints, self._codes.shape)
        start = {"sum": 0, "min": np.iinfo(np.int64).max, "max": NOT_INTEGER}[word]
        exact = self._folded(_STEPS[word], start, ints, np.int64)
        floats = np.bincount(self._codes[ints == NOT_INTEGER], minlength=self._count + 1)
        return with_exact(result, exact, floats[:-1] == 0)

    def _sum(self, data: Floats) -> Floats:
        def add_up(rows: slice) -> Any:
            return np.bincount(self._codes[rows], data[rows], self._count + 1)[:-1]

        is_small = self._count < BLOCK // 8  # each block has a sum for every group
        parts = in_blocks(add_up, len(data)) if is_small else [add_up(slice(None))]
        sums: Floats = np.sum(parts, axis=0, dtype=np.float64)
        zeros = np.flatnonzero(sums == 0)
        if len(zeros) > _FEW:
            sums[self.sizes == 0] = np.nan
        else:  # searching for a few groups is faster than counting them all
            sums[[group for group in zeros.tolist() if group not in self._codes]] = np.nan
        return sums

    def _folded(self, step: np.ufunc, start: float, data: Any, dtype: type = np.float64) -> Any:
        result: Any = np.full(self._count + 1, start, dtype)
        step.at(result, self._codes, data)
        return result[:-1]

    def percentiles(self, data: Floats, percents: Sequence[float]) -> list[Floats]:
        order = np.argsort(data)
        ranked = np.append(data[order[np.argsort(self._codes[order], kind="stable")]], np.nan)
        return [interpolated(ranked.take, self.sizes, percent) for percent in percents]


def interpolated(value_at: Callable[[Any], Floats], sizes: Positions, percent: float) -> Floats:
    """Each group's percentile. ``value_at`` reads the values as sorted by group, then by size."""
    first, rank = np.cumsum(sizes) - sizes, (sizes - 1) * (percent / 100)
    low, high = (value_at(first + side(rank).astype(np.intp)) for side in (np.floor, np.ceil))
    return np.where(sizes > 0, low + (high - low) * (rank % 1), np.nan)


def percent_of(operands: list[Value]) -> float:
    """The percentile that the arguments of MEDIAN or PERCENTILE ask for."""
    if len(operands) == 1:
        return 50
    value = operands[1]
    if value.level is not Level.CONSTANT or not 0 <= numbers(value) <= 100:
        raise AscendError(tr("The second argument of PERCENTILE is a fixed number from 0 to 100."))
    return float(value.data)
