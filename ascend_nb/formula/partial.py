"""One part of a table, reduced to what a sheet's aggregates need in order to be merged."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError
from ascend_nb.formula.aggregates import SUM_ALL, Reducer, aggregates_in, percent_of
from ascend_nb.formula.details import WEIGHT
from ascend_nb.formula.evaluator import Evaluator
from ascend_nb.formula.functions import numbers
from ascend_nb.formula.plan import Plan
from ascend_nb.formula.query import NO_FORMULA, ClauseError, Keys, groups_of, quoting, rows_where
from ascend_nb.formula.scope import Defined, Entry, Scope
from ascend_nb.formula.syntax import Definition, Node, parse
from ascend_nb.formula.values import Floats, Level, Mask, Value
from ascend_nb.locale import tr

SKETCH_BITS = 11
"""Percentiles are taken of values rounded to this many bits, which is to within 0.05%."""


@dataclass(frozen=True)
class Term:
    """What a merged column is: an aggregate's word, or "same" for a figure of the whole part."""

    word: str
    source: str
    percent: float = 50


@dataclass
class Partial:
    """``states`` has a column for each (name, way to merge it) and a row for each group.

    ``sheet`` gives the results from a table with a column for each of ``terms``. ``sketches``
    counts the values of each percentile's argument, by group and rounded value. ``absent`` has the
    error for each name that this part lacks, and ``unknown`` has those that are not valid names.
    """

    keys: dict[str, Any]
    sheet: str = ""
    terms: dict[str, Term] = field(default_factory=dict)
    states: dict[tuple[str, str], Floats] = field(default_factory=dict)
    sketches: dict[str, "pd.Series[int]"] = field(default_factory=dict)
    absent: dict[str, AscendError] = field(default_factory=dict)
    unknown: set[str | None] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    @property
    def misspelt(self) -> bool:
        """Whether it lacks a name that means nothing, rather than one that was not collected."""
        return not self.unknown.isdisjoint(self.absent)

    @property
    def size(self) -> int:
        return len(self.states["tasks", "sum"]) + sum(map(len, self.sketches.values()))


class _Lenient(Scope):
    """A scope in which some names are all missing, as they would be in a concatenated table."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope.size, scope.notes)
        self._scope = scope
        self.absent: dict[str, AscendError] = {}
        self.wanted: str | None = None
        self.unknown: set[str | None] = set()

    def key(self, name: str) -> str:
        return self._scope.key(name)

    def entry(self, key: str, defined: Defined) -> Entry | None:
        if key in self.absent:
            return Entry(lambda: np.full(self.size, np.nan))
        return self._scope.entry(key, defined)

    def names(self) -> Iterable[str]:
        self.unknown.add(self.wanted)  # a plan asks for these to correct a misspelt name
        return self._scope.names()

    def why_absent(self, key: str) -> str | None:
        self.wanted = key  # a plan asks this just before it refuses the name
        return self._scope.why_absent(key)


def partial_of(scope: Scope, source: str, by: Keys, where: str | None) -> Partial:
    lenient = _Lenient(scope)
    while True:
        lenient.wanted = None
        try:
            with quoting(source):
                part = _reduced(Plan(parse(source), lenient), by, where)
        except AscendError as error:
            if lenient.wanted is None:
                raise
            lenient.absent[lenient.wanted] = error
        else:
            return replace(part, absent=lenient.absent, unknown=lenient.unknown)


def _uses_aggregates(plan: Plan, keys: Iterable[str]) -> bool:
    return any(aggregates_in(plan.own[key].body) for key in plan.order(keys) if key in plan.own)


def _reduced(plan: Plan, by: Keys, where: str | None) -> Partial:
    if not plan.own:
        raise AscendError(tr(NO_FORMULA), (0, 0))
    groups = groups_of(plan, by, sql=False)
    rows = rows_where(plan, groups, where, sql=False)
    clauses = parse(where or "")
    used = [*map(plan.scope.key, groups.keys), *(key for c in clauses for key in plan.uses(c))]
    if any(aggregates_in(c.body) for c in clauses) or _uses_aggregates(plan, used):
        raise ClauseError(
            tr(
                "Each rank is read separately, so an aggregate in the filter or the grouping "
                "cannot be merged."
            )
        )
    run = Evaluator(plan, groups if rows is None else groups.among(rows), rows)
    run.compute(plan.own)
    part = Partial(run.groups.keys, notes=list(plan.notes))
    _cover(part, "", run, np.ones(run.size, bool))
    lines = []
    for key, line in plan.own.items():
        if run.value(key).level is not Level.TASK:
            unit = f" [{line.unit}]" if line.unit else ""
            lines.append(f"`{line.name}`{unit} = {_over_terms(part, run, line, line.body)}")
            _cover(part, line.name, run, run.aggregated(key))
        elif key == list(plan.own)[-1] or _uses_aggregates(plan, [key]):
            raise line.error(
                tr(
                    "Each rank is read separately, and only aggregates come back. {name} has a "
                    "value for each task. Put it inside an aggregate, such as SUM or MEAN, that "
                    "uses no other aggregate.",
                    name=line.name,
                )
            )
    part.sheet = "\n".join(lines)
    return part


def _cover(part: Partial, name: str, run: Evaluator, known: Mask) -> None:
    weights = run.value(WEIGHT).data if run.plan.entry(WEIGHT) else np.nan
    for what, amounts in (("tasks", known), ("time", known * np.fmax(weights, 0))):
        totals = np.bincount(run.groups.codes, amounts, run.groups.count)
        part.states[f"{what} {name}".strip(), "sum"] = totals.astype(np.float64)


def _over_terms(part: Partial, run: Evaluator, line: Definition, root: Node) -> str:
    """A term's formula, over new terms in place of its aggregates and built-in figures."""
    plan, calls, renamed = run.plan, aggregates_in(root), {}
    for call in calls:
        if call.word == SUM_ALL and run.level(call.args[0]) is Level.GROUP:
            renamed[call] = f"SUM_ALL({_over_terms(part, run, line, call.args[0])})"
    operands = {call: _operands(run, line, call) for call in calls if call not in renamed}
    known = dict.fromkeys((True, False), np.ones(run.size, bool))  # for SUM_ALL, and for the rest
    for call, args in operands.items():
        for first in args[:1]:
            known[call.word == SUM_ALL] = known[call.word == SUM_ALL] & ~np.isnan(first.data)
    for node in root.walk(frozenset(calls)):
        name = f"term {len(part.terms)}"
        if node in operands:
            is_total = node.word == SUM_ALL
            word = "sum" if is_total else node.word
            _add_aggregate(part, name, run, known[is_total], word, operands[node])
            percent = percent_of(operands[node]) if name in part.sketches else 50
            part.terms[name] = Term(word, line.source(node), percent)
            renamed[node] = f"SUM_ALL(`{name}`)" if is_total else f"`{name}`"
        elif node.kind == "name" and (key := plan.scope.key(node.word)) not in plan.own:
            if _uses_aggregates(plan, [key]):
                raise line.error(
                    tr(
                        "Each rank is read separately, so {name} cannot be computed from an "
                        "aggregate.",
                        name=node.word,
                    ),
                    node,
                )
            part.terms[name] = Term("same", node.word)
            figure = np.broadcast_to(numbers(run.value(key)), run.groups.count)
            part.states[name, "min"] = part.states[name, "max"] = figure
            renamed[node] = f"`{name}`"
    return line.rewritten(root, renamed)


def _operands(run: Evaluator, line: Definition, call: Node) -> list[Value]:
    names = [run.plan.scope.key(node.word) for node in call.walk() if node.kind == "name"]
    if any(map(aggregates_in, call.args)) or _uses_aggregates(run.plan, names):
        raise line.error(
            tr(
                "Each rank is read separately, so an aggregate of another aggregate cannot be "
                "merged exactly. For a group's share of the whole, write SUM(x) / SUM_ALL(x)."
            ),
            call,
        )
    return [run.part_of(line, arg) for arg in call.args]


def _add_aggregate(
    part: Partial, name: str, run: Evaluator, known: Mask, word: str, operands: list[Value]
) -> None:
    reducer = Reducer(run.groups, known)
    part.states[f"count {name}", "sum"] = reducer.sizes.astype(np.float64)
    if word in ("median", "percentile"):
        fraction, exponent = np.frexp(np.broadcast_to(operands[0].data, run.size)[known])
        rounded = np.ldexp(np.rint(fraction * 2**SKETCH_BITS), exponent - SKETCH_BITS)
        pairs = pd.DataFrame({"group": run.groups.codes[known], "value": rounded})
        part.sketches[name] = pairs.groupby(["group", "value"]).size()
    elif word != "count":
        way = "sum" if word == "mean" else word
        part.states[name, way] = reducer.reduce(way, operands).data
