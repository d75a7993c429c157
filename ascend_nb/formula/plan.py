"""Checking a sheet against a scope, and ordering its definitions."""

from collections.abc import Iterable
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from ascend_nb.errors import AscendError, listing, near_matches
from ascend_nb.formula.aggregates import AGGREGATES, SUM_ALL, aggregates_in, is_aggregate
from ascend_nb.formula.functions import FUNCTIONS
from ascend_nb.formula.scope import Entry, Scope
from ascend_nb.formula.syntax import Definition, Node, parse_line
from ascend_nb.locale import tr

_CALLABLE = [*(word.upper() for word in AGGREGATES), *(w for w, f in FUNCTIONS.items() if f.usage)]
_OTHER_NAMES = {
    "avg": "mean",
    "average": "mean",
    "ifnull": "coalesce",
    "log": "ln",
    "total": SUM_ALL,
}


class Plan:
    """A checked sheet. Definitions and built-in names are both known by the scope's keys."""

    def __init__(self, definitions: list[Definition], scope: Scope) -> None:
        self.scope = scope
        self.own: dict[str, Definition] = {}
        for definition in definitions:
            if self.own.setdefault(scope.key(definition.name), definition) is not definition:
                message = tr("{name} is defined twice.", name=definition.name)
                if definition.name == "value":
                    message += " " + tr("Name each line, as in: x = ...")
                raise definition.error(message)
        self._defined = {key: frozenset(self.uses(line)) for key, line in self.own.items()}
        self._entries: dict[str, Entry | None] = {}
        self._affected = dict.fromkeys(self.own, True)
        self.notes: dict[str, None] = dict.fromkeys(scope.notes)
        for definition in definitions:
            self.check(definition)
        self.order(self.own)

    @cached_property
    def redefined(self) -> list[str]:
        return [key for key in self.own if self.scope.entry(key, {}) is not None]

    def uses(self, definition: Definition) -> list[str]:
        return [self.scope.key(node.word) for node in definition.uses]

    def entry(self, key: str) -> Entry | None:
        if key not in self._entries:
            self._entries[key] = self.scope.entry(key, self._defined)
        return self._entries[key]

    def definition(self, key: str) -> Definition | None:
        if key in self.own:
            return self.own[key]
        entry = self.entry(key)
        return parse_line(entry.formula) if entry and entry.formula else None

    def is_affected(self, key: str) -> bool:
        """Whether the sheet defines this name, or anything that it is computed from."""
        if key not in self._affected:
            definition = self.definition(key) if self.own else None
            self._affected[key] = any(
                map(self.is_affected, self.uses(definition) if definition else ())
            )
        return self._affected[key]

    def order(self, wanted: Iterable[str]) -> list[str]:
        """The affected names that the wanted ones need, each after those that it uses."""
        graph: dict[str, list[str]] = {}
        waiting = [key for key in wanted if self.is_affected(key)]
        while waiting:
            if (key := waiting.pop()) not in graph and (definition := self.definition(key)):
                graph[key] = [used for used in self.uses(definition) if self.is_affected(used)]
                waiting += graph[key]
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            cycle = error.args[1][:0:-1]
            first = next(key for key in self.own if key in cycle)
            start = cycle.index(first)
            through = [key for key in cycle[start + 1 :] + cycle[:start] if "." not in key]
            line = self.own[first]
            message = tr(
                "{name} is circular: it depends on itself. Give it another name.", name=line.name
            )
            if through:
                message = tr(
                    "{name} is circular: it depends on itself, through {others}. "
                    "Give it another name.",
                    name=line.name,
                    others=listing(through),
                )
            raise line.error(message) from None

    def unchanged(self, earlier: "Plan", wanted: Iterable[str]) -> set[str]:
        """The wanted names, and those that they use, that mean the same in the earlier sheet."""
        order = self.order(wanted := list(wanted))
        lines = {key: line for key in order if (line := self.definition(key))}
        leaves = {*wanted, *(used for line in lines.values() for used in self.uses(line))}
        same = {key for key in leaves if self.is_fixed(key) and earlier.is_fixed(key)}
        for key, line in lines.items():
            was = earlier.definition(key) if earlier.is_affected(key) else None
            reads_the_same = was and (was.name, was.source()) == (line.name, line.source())
            if reads_the_same and same.issuperset(self.uses(line)):
                same.add(key)
        return same

    def is_fixed(self, key: str) -> bool:
        """Whether a built-in name keeps its values from one evaluation to the next."""
        entry = None if self.is_affected(key) else self.entry(key)
        return entry is not None and not entry.volatile

    def check(self, definition: Definition) -> None:
        """Refuse what cannot be evaluated, and collect the notes that apply."""
        # Calls come first, so that the 'us' of time(us) is not reported as an unknown name.
        for node in definition.body.walk():
            if node.kind == "call":
                self._check_call(definition, node)
        for node in definition.uses:
            if problem := self.problem(node.word):
                raise definition.error(problem, node)

    def problem(self, name: str) -> str | None:
        """Why a name cannot be used, if it cannot."""
        key = self.scope.key(name)
        absent = self._first_absent(key)
        if absent is None:
            return None
        if absent != key:
            return tr(
                "{name} cannot be computed here. {reason}",
                name=name,
                reason=self.missing_input(key),
            )
        if reason := self.scope.why_absent(key):
            return reason
        if key in FUNCTIONS or key in AGGREGATES:
            return tr(
                "{name} is a function. Write {usage}.",
                name=name,
                usage=(AGGREGATES.get(key) or FUNCTIONS[key]).usage,
            )
        known = [*(line.name for line in self.own.values()), *self.scope.names()]
        return tr("Unknown name {name}.", name=name[:80]) + near_matches(name, known)

    def missing_input(self, key: str) -> str:
        """For a built-in name that cannot be computed: which input is absent, and why."""
        if (absent := self._first_absent(key)) is None:
            return ""
        return self.scope.why_absent(absent) or tr("It needs {name}.", name=absent)

    def _first_absent(self, key: str) -> str | None:
        if key in self.own:
            return None
        if (entry := self.entry(key)) is None:
            return key
        is_loaded = entry.formula is None or (entry.load and not self.is_affected(key))
        note = entry.note() if callable(entry.note) else tr(entry.note)
        if note and (is_loaded or not entry.load):
            self.notes[note] = None
        if is_loaded or entry.formula is None:
            return None
        used = self.uses(parse_line(entry.formula))
        return next(filter(None, map(self._first_absent, used)), None)

    def _check_call(self, definition: Definition, node: Node) -> None:
        function = AGGREGATES[node.word] if is_aggregate(node) else FUNCTIONS.get(node.word)
        if function is None:
            raise self._unknown_function(definition, node)
        if not function.least <= len(node.args) <= function.most:
            raise definition.error(
                tr("Wrong number of arguments. Write {usage}.", usage=function.usage), node
            )
        if is_aggregate(node) and node.word != SUM_ALL:
            for inner in (call for arg in node.args for call in aggregates_in(arg)):
                if inner.word != SUM_ALL:
                    raise definition.error(
                        tr(
                            "An aggregate cannot be inside another. For a total over all groups, "
                            "use SUM_ALL, as in SUM(x) / SUM_ALL(x). To use the group's value in "
                            "each of its tasks, give the inner aggregate a definition of its own."
                        ),
                        inner,
                    )

    def _unknown_function(self, definition: Definition, node: Node) -> AscendError:
        written = definition.source(node)
        if self.entry(self.scope.key(written)):
            return definition.error(
                tr("This is a column header. Quote it in backticks: `{header}`", header=written),
                node,
            )
        close = near_matches(_OTHER_NAMES.get(node.word, node.word), _CALLABLE)
        start = node.span[0] + len(written) - len(written.lstrip("( \t"))
        word = Node("name", node.word, (start, start + len(node.word)))
        advice = close or " " + tr(
            "The functions are {names}.", names=listing(dict.fromkeys(_CALLABLE), len(_CALLABLE))
        )
        return definition.error(
            tr("Unknown function {name}.", name=definition.source(word)[:80]) + advice, word
        )


def ceiling_hints(definition: Definition) -> list[str]:
    """Advice for each (a + b - 1) / b, which rounds up only where integers divide as integers."""
    hints = []
    for node in definition.body.walk():
        if node.kind == "call" and node.word == "/":
            top, bottom = node.args
            if top.kind != "call" or top.word != "-" or top.args[1].word != "1":
                continue
            if top.args[0].kind == "call" and top.args[0].word == "+":
                a, b, divisor = (definition.source(n) for n in (*top.args[0].args, bottom))
                if divisor.casefold() in (a.casefold(), b.casefold()):
                    other = a if divisor.casefold() == b.casefold() else b
                    hints.append(
                        tr(
                            "Hint: / is true division, so {term} does not round up. Write "
                            'ceil({a} / {b}), or in Python use dialect="msprof".',
                            term=definition.source(node),
                            a=other,
                            b=divisor,
                        )
                    )
    return hints
