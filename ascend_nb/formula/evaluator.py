"""Executing a checked sheet over some of a scope's tasks."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from ascend_nb.errors import AscendError
from ascend_nb.formula import blocks, sqlite
from ascend_nb.formula.aggregates import SUM_ALL, Groups, Reducer, aggregates_in
from ascend_nb.formula.functions import apply
from ascend_nb.formula.plan import Plan
from ascend_nb.formula.syntax import Definition, Node
from ascend_nb.formula.values import Level, Mask, Positions, Value, from_column
from ascend_nb.locale import tr

Operands = dict[Node, list[Value]]


@dataclass(frozen=True, eq=False)
class Reduction:
    """The values of one term's aggregates, the names that they use, and the tasks that went in."""

    values: list[Value]
    names: frozenset[str]
    masks: list[Mask]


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
        self.size = len(groups.numbers)
        self._three_valued = sql or filtering
        self._values: dict[str, Value] = {}
        self._aggregated: dict[Definition, list[Reduction]] = {}
        self._reductions: dict[tuple[object, ...], Reduction] = {}

    def inherit(self, earlier: "Evaluator", keys: set[str]) -> None:
        """Take over values from a run on the same tasks, in which these names meant the same."""
        used = {each for own in earlier._aggregated.values() for each in own}
        self._reductions = {
            text: each
            for text, each in earlier._reductions.items()
            if each in used and each.names <= keys
        }
        for key in earlier._values.keys() & keys:
            if (key in self.plan.own) == (key in earlier.plan.own):
                self._values[key] = earlier._values[key]
                if key in self.plan.own:
                    reductions = earlier._aggregated[earlier.plan.own[key]]
                    self._aggregated[self.plan.own[key]] = reductions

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

    def reductions(self, key: str) -> list[Reduction]:
        """The aggregates that a value for each group is computed from."""
        behind = self.plan.order([key]) if self.value(key).level is Level.GROUP else ()
        return [
            reduction
            for used in behind
            if used in self.plan.own and self.value(used).level is Level.GROUP
            for reduction in self._aggregated.get(self.plan.own[used], [])
        ]

    def aggregated(self, key: str) -> Mask:
        """The tasks that went into all of a definition's aggregates."""
        masks: list[Any] = [mask for each in self.reductions(key) for mask in each.masks]
        return np.broadcast_to(reduce(np.logical_and, masks or [True]), self.size)

    def evaluate(self, definition: Definition, *, sql: bool) -> Value:
        self._aggregated[definition] = []
        return self.part_of(definition, definition.body, sql=sql)

    def part_of(self, line: Definition, root: Node, *, sql: bool = False) -> Value:
        """The value of a term, as if it were a definition of its own."""
        if not (calls := aggregates_in(root)):
            return self._term(line, root, {}, sql)
        # They are kept by their text, so an edit outside the aggregates does not repeat them.
        if (text := (sql, *map(line.source, calls))) not in self._reductions:
            self._reductions[text] = self._reduction(line, calls, sql)
        self._aggregated[line] = [*self._aggregated.get(line, ()), self._reductions[text]]
        reduced = dict(zip(calls, self._reductions[text].values, strict=True))
        return self._term(line, root, reduced, sql)

    def _reduction(self, line: Definition, calls: list[Node], sql: bool) -> Reduction:
        """SUM_ALL adds up the groups. What has no value for each group is first summed in each."""
        before = len(self._aggregated.setdefault(line, []))
        operands = {call: [self.part_of(line, arg, sql=sql) for arg in call.args] for call in calls}
        masks = [mask for inner in self._aggregated[line][before:] for mask in inner.masks]
        within = {call: args for call, args in operands.items() if call.word != SUM_ALL}
        reduced = self._within_groups(line, within, masks, sql)
        if across := {call: args for call, args in operands.items() if call.word == SUM_ALL}:
            of_tasks = {call: x for call, x in across.items() if x[0].level is not Level.GROUP}
            sums = self._within_groups(line, of_tasks, masks, sql)
            across |= {call: [value] for call, value in sums.items()}
            whole = Groups.of({}, self.groups.count)
            for call, total in _reduce_together(line, whole, across, sql)[0].items():
                reduced[call] = replace(total.take(whole.codes), level=Level.GROUP)
        for value in reduced.values():
            value.data.flags.writeable = False  # several definitions may share it
        names = (node.word for call in calls for node in call.walk() if node.kind == "name")
        keys = frozenset(map(self.plan.scope.key, names))
        return Reduction([reduced[call] for call in calls], keys, masks)

    def level(self, root: Node) -> Level:
        """What a term of a computed definition has a value for."""
        calls = frozenset(aggregates_in(root))
        names = (self.plan.scope.key(node.word) for node in root.walk(calls) if node.kind == "name")
        least = Level.GROUP if calls else Level.CONSTANT
        return max([least, *(self.value(key).level for key in names)])

    def _within_groups(
        self, line: Definition, operands: Operands, masks: list[Mask], sql: bool
    ) -> dict[Node, Value]:
        """Aggregates over the tasks on which all their operands are known. ``masks`` gets those."""
        spread = {call: [*map(self.spread, args)] for call, args in operands.items()}
        reduced, known = _reduce_together(line, self.groups, spread, sql)
        masks += known
        return reduced

    def _term(self, line: Definition, root: Node, reduced: dict[Node, Value], sql: bool) -> Value:
        """Long arithmetic runs block by block, so that its steps stay in the processor's cache."""
        leaves = dict(reduced)
        for node in root.walk(frozenset(reduced)):
            if node.kind != "call":
                with _blaming(line, node):
                    is_name = node.kind == "name"
                    leaves[node] = (
                        self.value(self.plan.scope.key(node.word))
                        if is_name
                        else _literal(node, sql)
                    )
        sizes = {leaf.data.size for leaf in leaves.values() if leaf.level is Level.TASK}
        is_plain = not sql and all(leaf.labels is None for leaf in leaves.values())
        has_steps = any(arg not in leaves for arg in root.args) and root not in leaves
        if not (is_plain and has_steps) or (size := max(sizes, default=0)) <= blocks.LONG:
            return self._combined(line, root, leaves, sql)
        data = np.empty(size)

        def fill(rows: slice) -> None:
            own = {node: self._on_rows(leaf, rows) for node, leaf in leaves.items()}
            data[rows] = self._combined(line, root, own, sql).data

        blocks.in_blocks(fill, size)
        return Value(data, Level.TASK)

    def _on_rows(self, value: Value, rows: slice) -> Value:
        if value.level is Level.TASK:
            return Value(value.data[rows], Level.TASK)
        return value.take(self.groups.numbers[rows])

    def _combined(
        self, line: Definition, root: Node, leaves: dict[Node, Value], sql: bool
    ) -> Value:
        stack: list[Value] = []
        for node in root.walk(frozenset(leaves)):
            if node in leaves:
                stack.append(leaves[node])
                continue
            with _blaming(line, node):
                stack.append(self._call(node.word, [stack.pop() for _ in node.args][::-1], sql))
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


@contextmanager
def _blaming(line: Definition, node: Node) -> Iterator[None]:
    try:
        yield
    except AscendError as error:
        raise line.error(str(error), node) from None


def _reduce_together(
    line: Definition, groups: Groups, operands: Operands, sql: bool
) -> tuple[dict[Node, Value], list[Mask]]:
    """Each call's value, and the rows that went into them all unless no call has an operand."""

    def reducer_of(known: Mask | None) -> Reducer:
        return Reducer(groups, None if known is None or known.all() else known)

    known = {
        call: np.broadcast_to(~np.isnan(args[0].data), len(groups.numbers))
        for call, args in operands.items()
        if args
    }
    common = [reduce(np.logical_and, known.values())] if known else []
    shared, reduced = reducer_of(next(iter(common), None)), {}
    for call, args in operands.items():
        word = "sum" if call.word == SUM_ALL else call.word
        # SQLite's aggregates each skip their own missing values.
        reducer = reducer_of(known.get(call)) if sql else shared
        with _blaming(line, call):
            value = reducer.reduce(word, args)
        reduced[call] = reducer.retype(word, args, value) if sql else value
    return reduced, common


def _literal(node: Node, sql: bool) -> Value:
    if node.kind == "text":
        return Value(np.asarray(0.0), labels=np.array([node.word], object))
    number = float(node.word)
    whole = sql and node.word.isdigit() and number < 2.0**63
    ints = np.asarray(int(node.word[-20:]), np.int64) if whole else None
    return Value(np.asarray(number), ints=ints)
