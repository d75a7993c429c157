"""Executing a checked sheet over some of a scope's tasks."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from ascend_nb.errors import AscendError
from ascend_nb.formula import sqlite
from ascend_nb.formula.aggregates import SUM_ALL, Groups, Reducer, aggregates_in
from ascend_nb.formula.functions import apply
from ascend_nb.formula.plan import Plan
from ascend_nb.formula.syntax import Definition, Node
from ascend_nb.formula.values import Level, Mask, Positions, Value, from_column, text_value
from ascend_nb.locale import tr

Operands = dict[Node, list[Value]]


class Evaluator:
    """The values of a plan's names on the tasks at ``rows`` (None for all), in ``groups``."""

    def __init__(
        self,
        plan: Plan,
        groups: Groups,
        rows: Positions | None = None,
        *,
        sql: bool = False,
        filtering: bool = False,
    ) -> None:
        self.plan, self.groups, self.rows, self.sql = plan, groups, rows, sql
        self.size = len(groups.codes)
        self._three_valued = sql or filtering
        self._values: dict[str, Value] = {}
        self._aggregated: dict[Definition, list[Mask]] = {}

    def inherit(self, earlier: "Evaluator", keys: Iterable[str]) -> None:
        """Take over values from a run on the same tasks, in which these names meant the same."""
        for key in earlier._values.keys() & keys:
            if (key in self.plan.own) == (key in earlier.plan.own):
                self._values[key] = earlier._values[key]
                if key in self.plan.own:
                    masks = earlier._aggregated[earlier.plan.own[key]]
                    self._aggregated[self.plan.own[key]] = masks

    def compute(self, keys: Iterable[str]) -> None:
        for key in self.plan.order(keys):
            if key in self._values or (definition := self.plan.definition(key)) is None:
                continue
            if key in self.plan.own:
                self._values[key] = self.evaluate(definition, sql=self.sql)
                continue
            try:
                self._values[key] = self._typed(key, self.evaluate(definition, sql=False))
            except AscendError as error:
                culprit = self.plan.own[(self.plan.redefined or list(self.plan.own))[0]]
                raise culprit.error(
                    tr(
                        "The built-in {name} cannot use this definition. {reason}",
                        name=key,
                        reason=error,
                    )
                ) from None

    def value(self, key: str) -> Value:
        """The value of a built-in name, or of a definition that has been computed."""
        if key not in self._values:
            value = self._unaffected(key)
            self._values[key] = value if self.rows is None else value.take(self.rows)
        return self._values[key]

    def spread(self, value: Value) -> Value:
        return value.take(self.groups.codes) if value.level is Level.GROUP else value

    def known(self, key: str) -> Mask:
        """The tasks on which a definition is known, or which went into its aggregates."""
        return ~np.isnan(self.spread(self.value(key)).data) & self.aggregated(key)

    def aggregated(self, key: str) -> Mask:
        """The tasks that went into all of a definition's aggregates."""
        masks: list[Any] = [np.True_]
        if self.value(key).level is Level.GROUP:
            for used in self.plan.order([key]):
                if used in self.plan.own and self.value(used).level is Level.GROUP:
                    masks += self._aggregated.get(self.plan.own[used], [])
        return np.broadcast_to(reduce(np.logical_and, masks), self.size)

    def evaluate(self, definition: Definition, *, sql: bool) -> Value:
        self._aggregated[definition] = []
        return self.part_of(definition, definition.body, sql=sql)

    def part_of(self, line: Definition, root: Node, *, sql: bool = False) -> Value:
        """The value of a term, as if it were a definition of its own."""
        calls = aggregates_in(root)
        operands = {call: [self.part_of(line, arg, sql=sql) for arg in call.args] for call in calls}
        within = {call: args for call, args in operands.items() if call.word != SUM_ALL}
        across = {call: args for call, args in operands.items() if call.word == SUM_ALL}
        reduced = self._reduced(line, within, sql)
        if across:
            reduced |= self._totals(line, across, sql)
        return self._term(line, root, reduced, sql)

    def level(self, root: Node) -> Level:
        """What a term of a computed definition has a value for."""
        calls = frozenset(aggregates_in(root))
        names = (self.plan.scope.key(node.word) for node in root.walk(calls) if node.kind == "name")
        least = Level.GROUP if calls else Level.CONSTANT
        return max([least, *(self.value(key).level for key in names)])

    def _reduced(self, line: Definition, operands: Operands, sql: bool) -> dict[Node, Value]:
        """Aggregates within each group, over the tasks on which all their operands are known."""
        spread = {call: [*map(self.spread, args)] for call, args in operands.items()}
        reduced, known = _reduce_together(line, self.groups, spread, sql)
        self._aggregated[line] = [*self._aggregated[line], *known]
        return reduced

    def _totals(self, line: Definition, operands: Operands, sql: bool) -> dict[Node, Value]:
        """SUM_ALL adds up the groups. What has no value for each group is first summed in each."""
        of_tasks = {call: x for call, x in operands.items() if x[0].level is not Level.GROUP}
        sums = {call: [value] for call, value in self._reduced(line, of_tasks, sql).items()}
        whole = Groups.of({}, self.groups.count)
        totals, _ = _reduce_together(line, whole, operands | sums, sql)
        return {
            call: replace(total.take(whole.codes), level=Level.GROUP)
            for call, total in totals.items()
        }

    def _term(self, line: Definition, root: Node, reduced: dict[Node, Value], sql: bool) -> Value:
        stack: list[Value] = []
        for node in root.walk(frozenset(reduced)):
            try:
                if node in reduced:
                    stack.append(reduced[node])
                elif node.kind == "call":
                    operands = [stack.pop() for _ in node.args][::-1]
                    stack.append(self._call(node.word, operands, sql))
                elif node.kind == "name":
                    stack.append(self.value(self.plan.scope.key(node.word)))
                else:
                    stack.append(_literal(node, sql))
            except AscendError as error:
                raise line.error(str(error), node) from None
        return stack[0]

    def _call(self, word: str, operands: list[Value], sql: bool) -> Value:
        if any(operand.level is Level.TASK for operand in operands):
            operands = [self.spread(operand) for operand in operands]
        result = apply(word, operands, three_valued=self._three_valued)
        return sqlite.retype(word, operands, result) if sql else result

    def _typed(self, key: str, value: Value) -> Value:
        entry = self.plan.entry(key)
        return value.as_integers() if self.sql and entry and entry.integer else value

    def _unaffected(self, key: str) -> Value:
        """A built-in name on all of the scope's tasks, which the scope keeps for the next sheet."""
        cache, entry = self.plan.scope.cache, self.plan.entry(key)
        if (key, self.sql) not in cache or (entry and entry.volatile):
            if entry and entry.load:
                value = from_column(entry.load(), integers=self.sql)
            else:
                definition = self.plan.definition(key)
                assert definition, "the plan has checked every name"
                everywhere = Evaluator(self.plan, self.groups, sql=self.sql)
                value = everywhere._term(definition, definition.body, {}, sql=False)
                value.data.flags.writeable = False
            cache[key, self.sql] = self._typed(key, value) if value.ints is None else value
        cached: Value = cache[key, self.sql]
        return cached


def _reduce_together(
    line: Definition, groups: Groups, operands: Operands, sql: bool
) -> tuple[dict[Node, Value], list[Mask]]:
    """Each call's value, and the rows that went into them all unless no call has an operand."""

    def reducer_of(known: Mask | None) -> Reducer:
        return Reducer(groups, None if known is None or known.all() else known)

    known = {
        call: np.broadcast_to(~np.isnan(args[0].data), len(groups.codes))
        for call, args in operands.items()
        if args
    }
    common = [reduce(np.logical_and, known.values())] if known else []
    shared, reduced = reducer_of(next(iter(common), None)), {}
    for call, args in operands.items():
        word = "sum" if call.word == SUM_ALL else call.word
        # SQLite's aggregates each skip their own missing values.
        reducer = reducer_of(known.get(call)) if sql else shared
        try:
            value = reducer.reduce(word, args)
        except AscendError as error:
            raise line.error(str(error), call) from None
        reduced[call] = reducer.retype(word, args, value) if sql else value
    return reduced, common


def _literal(node: Node, sql: bool) -> Value:
    if node.kind == "text":
        return text_value([node.word], 0, Level.CONSTANT)
    number = float(node.word)
    whole = sql and node.word.isdigit() and number < 2.0**63
    ints = np.asarray(int(node.word[-20:]), np.int64) if whole else None
    return Value(np.asarray(number), ints=ints)
