"""Merging the partial aggregates of a table's parts into the result for the whole."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError
from ascend_nb.formula.aggregates import Groups, Reducer, interpolated
from ascend_nb.formula.partial import Partial, Term
from ascend_nb.formula.query import evaluate
from ascend_nb.formula.result import Result
from ascend_nb.formula.values import Floats, Level, Positions, Value
from ascend_nb.locale import tr

_GROUP = "`group`"  # no formula can spell this


def merge(parts: list[Partial]) -> Partial:
    """One partial that stands for them all. It lacks only the names that each of them lacks."""
    sizes = [len(part.states["tasks", "sum"]) for part in parts]
    keys = {name: _joined([part.keys[name] for part in parts]) for name in parts[0].keys}
    groups = Groups.of(keys, sum(sizes))
    states = {}
    for name, way in parts[0].states:
        values = np.concatenate([part.states[name, way] for part in parts])
        reducer = Reducer(groups, ~np.isnan(values))
        states[name, way] = reducer.reduce(way, [Value(values, Level.TASK)]).data
    places = np.split(groups.codes, np.cumsum(sizes)[:-1])
    return replace(
        parts[0],
        keys=groups.keys,
        states=states,
        sketches={
            name: _merged_sketch([part.sketches[name] for part in parts], places)
            for name in parts[0].sketches
        },
        absent={k: e for k, e in parts[0].absent.items() if all(k in p.absent for p in parts)},
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def _joined(columns: list[Any]) -> Any:
    """Keys end to end. A part in which they are all missing does not decide their type."""
    series = [pd.Series(column, copy=False) for column in columns]
    typed = next((each for each in series if each.notna().any()), series[0])
    like = typed[:0].astype(float) if typed.dtype.kind in "biu" else typed[:0]
    whole = pd.concat(
        each if each.notna().any() else (like if len(each) else typed).reindex(range(len(each)))
        for each in series
    )
    return whole.to_numpy() if isinstance(whole.dtype, np.dtype) else whole.array


def _merged_sketch(sketches: list["pd.Series[int]"], places: list[Positions]) -> "pd.Series[int]":
    groups = [own[s.index.get_level_values(0)] for s, own in zip(sketches, places, strict=True)]
    values = [sketch.index.get_level_values(1) for sketch in sketches]
    counts = pd.Series(np.concatenate(sketches))
    return counts.groupby([np.concatenate(groups), np.concatenate(values)]).sum()


def _final(part: Partial, name: str, term: Term) -> Floats:
    if term.word == "same":
        if (part.states[name, "min"] < part.states[name, "max"]).any():
            raise AscendError(
                tr(
                    "{name} differs between the ranks, so it cannot be merged. Use it inside an "
                    "aggregate, or group by rank.",
                    name=term.source,
                )
            )
        return part.states[name, "min"]
    counts = part.states[f"count {name}", "sum"]
    if name in part.sketches:
        ends = np.cumsum(part.sketches[name].to_numpy())
        values = np.append(part.sketches[name].index.get_level_values(1), np.nan)
        return interpolated(
            lambda at: values[ends.searchsorted(at, "right")], counts.astype(np.intp), term.percent
        )
    if term.word == "mean":
        return part.states[name, "sum"] / np.maximum(counts, 1)
    return counts if term.word == "count" else part.states[name, term.word]


class Merged(Result):
    """A Result over many ranks. No task comes back, so ``per_task`` is empty."""

    def __init__(self, part: Partial) -> None:
        self._part = part
        terms = {name: _final(part, name, term) for name, term in part.terms.items()}
        size = len(part.states["tasks", "sum"])
        groups = pd.DataFrame(terms | {_GROUP: np.arange(size)})
        approximate = [
            tr(
                "{term} cannot be merged exactly. It is approximate: the values are first "
                "rounded to within 0.05%.",
                term=part.terms[name].source,
            )
            for name in part.sketches
        ]
        merged = evaluate(part.sheet, groups, by=[_GROUP])
        super().__init__(merged._details, part.notes + approximate)

    @cached_property
    def per_task(self) -> pd.DataFrame:
        """Empty: over many ranks there are aggregates only."""
        return pd.DataFrame()

    @cached_property
    def per_group(self) -> pd.DataFrame:
        """A row for each group: its keys, then a column for each definition."""
        run = self._details.evaluator
        values = {name: run.value(key).column(run.size) for name, key in self._details.keys.items()}
        return pd.DataFrame(self._part.keys | values)

    @property
    def frame(self) -> pd.DataFrame:
        """The same as ``per_group``."""
        return self.per_group

    @property
    def rows(self) -> Positions:
        """Empty, as ``per_task`` is."""
        return np.zeros(0, np.intp)

    def _coverage_of(self, name: str) -> tuple[int, float]:
        states, known = self._part.states, self.per_group[name].notna().to_numpy()
        tasks, time = (states[f"{what} {name}", "sum"][known].sum() for what in ("tasks", "time"))
        return int(tasks), time / (states["time", "sum"].sum() or np.nan)

    def _labelled(self) -> list[pd.DataFrame]:
        return [self.per_group.rename(columns=self._details.headers)]
