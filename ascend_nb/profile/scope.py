"""A profile as the scope of formulas."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.chips import Chip
from ascend_nb.errors import listing
from ascend_nb.formula.api import (
    Defined,
    Entry,
    Evaluator,
    Floats,
    Groups,
    Plan,
    Positions,
    Scope,
    Value,
    parse_line,
)
from ascend_nb.locale import tr
from ascend_nb.profile import advice
from ascend_nb.profile.analysis.kernel.derived import Derived
from ascend_nb.profile.analysis.kernel.work import Assumptions, TaskWork
from ascend_nb.profile.analysis.step import host
from ascend_nb.profile.cleaned import CleanedTasks
from ascend_nb.profile.metrics.layout import Column
from ascend_nb.profile.names import Name, Names, stored
from ascend_nb.profile.recording import Recording
from ascend_nb.profile.roles import COMMUNICATION, COMPUTE, ROLES
from ascend_nb.profile.table import categorical, no_text, plain_header

_OWN = "own."
"""A prefix for a side's name: its built-in value, even if the sheet redefines the bare name."""
_OF_THE_HOST = {
    key: Name(key, "column", Entry(), "", meaning) for key, (meaning, _) in host.NAMES.items()
}
_COMES_FROM = {"idle_us": "start_ns"}


class ProfileScope(Scope):
    """``tasks`` is the user's own copy of the table, whose added columns are names too."""

    def __init__(
        self,
        cleaned: CleanedTasks,
        candidates: tuple[Chip, ...],
        given: Assumptions,
        recording: Recording,
    ) -> None:
        super().__init__(cleaned.table.size, [tr(advice.SYNTHETIC)] * cleaned.table.synthetic)
        self.cleaned, self.chips, self.given = cleaned, candidates, given
        self.work, self.recording = TaskWork(cleaned), recording
        self.tasks: pd.DataFrame | None = None

    @cached_property
    def built_in(self) -> Names:
        cleaned = self.cleaned
        names = Names(cleaned, self.chips, self.numbers)
        for name, meaning, entry in (
            (
                "task_role",
                tr("What the time counts as: {roles}", roles=listing(ROLES)),
                Entry(self._roles),
            ),
            (
                "task_calls",
                tr("How many executions a row stands for: 1, except in the simulator's output"),
                Entry(lambda: cleaned.table.calls, integer=True),
            ),
        ):
            names.known[name] = Name(name, "column", entry, "", meaning)
        return names

    def _roles(self) -> "pd.Categorical[str]":
        roles = self.cleaned.table.roles
        is_collective = (roles == COMPUTE) & ~self.work.is_compute
        return categorical([*ROLES], np.where(is_collective, COMMUNICATION, roles))

    @cached_property
    def derived(self) -> Derived:
        return Derived(self.cleaned, self.built_in, self.chips, self.work, self.given)

    @property
    def known(self) -> dict[str, Name]:
        """Every built-in name, by key."""
        own, later = self.built_in.known, self.derived.known | _OF_THE_HOST
        return own | {key: name for key, name in later.items() if key not in own}

    @property
    def has_host(self) -> bool:
        """Whether there are host calls that may be linked to these tasks."""
        stored = self.recording.host
        return bool(stored and stored.links_tasks and not self.cleaned.table.timed)

    def _of_the_host(self, key: str) -> Entry:
        """The record is read here, since a result says how many tasks it covers."""
        if not self.has_host:
            note = tr(
                "{name} is missing, because no host calls are linked to these tasks. {advice}",
                name=key,
                advice=tr(host.CAPTURE_HOST),
            )
            return Entry(lambda: no_text(self.size), note=note)
        links = host.links_of(self.recording)
        return stored(links.column(key), note=links.coverage(key))

    def is_there(self, key: str) -> bool:
        """Whether a built-in name has values."""
        if key in self.built_in.known:
            return self.built_in.is_there(key)
        return self.has_host if key in _OF_THE_HOST else self.derived.is_there(key)

    def key(self, name: str) -> str:
        folded, names = name.casefold(), self.built_in
        if folded in names.known:
            return folded
        if folded.isidentifier():
            return names.aliases.get(folded, folded)
        return names.headers.get(plain_header(folded), folded)

    def entry(self, key: str, defined: Defined) -> Entry | None:
        known = self.built_in.known
        if (name := known.get(key.removeprefix(_OWN))) is None:
            return self._with_cause(key, self._added_or_derived(key))
        bare = key[4:] if key.startswith(("aic_", "aiv_")) and "on_cube" in known else None
        if bare in known and bare in defined and not self._uses(bare, key, defined):
            # A bare name is the task's main side, so its new definition holds there.
            is_main = f"coalesce(on_cube == {int(key.startswith('aic_'))}, 0)"
            return Entry(formula=f"if({is_main}, {bare}, {_OWN}{key})", integer=name.entry.integer)
        return self._with_cause(key, name.entry)

    def _with_cause(self, key: str, entry: Entry | None) -> Entry | None:
        """A name that is missing because its column was lost says so in every result."""
        cause = self.cleaned.table.lost.get(_COMES_FROM.get(key, key))
        return replace(entry, note=cause) if entry and cause else entry

    def names(self) -> Iterable[str]:
        """The derived names are made only if the caller reads that far."""
        own = self.built_in.known
        yield from (name.label for name in own.values())
        yield from (name.label for key, name in self.known.items() if key not in own)
        yield from (*self.built_in.aliases, *self.added())

    def why_absent(self, key: str) -> str | None:
        return advice.why_absent(self.cleaned.table, key.removeprefix(_OWN))

    def numbers(self, text: str, rows: Positions | None = None) -> Floats:
        """A formula over built-in names, on some tasks or all. An absent name gives missing."""
        numbers: Floats = self._value(text, rows).column(self.size if rows is None else len(rows))
        return numbers

    def _value(self, text: str, rows: Positions | None = None) -> Value:
        line, size = parse_line(text), self.size if rows is None else len(rows)
        if not all(self.is_there(self.key(node.word)) for node in line.uses):
            return Value(np.asarray(np.nan))
        return Evaluator(Plan([], self), Groups.of({}, size), rows).evaluate(line, sql=False)

    def metric_columns(self, columns: list[Column]) -> dict[str, Floats]:
        """Fresh arrays, made one side at a time with a cache that is then dropped."""
        # One large array is much faster to allocate than many small ones.
        table = np.empty((len(columns), self.size))
        found = dict(zip((column.name for column in columns), table, strict=True))
        for prefix in dict.fromkeys(column.prefix for column in columns):
            passing = copy.copy(self)
            passing.cache, passing.built_in = {}, self.built_in
            for name in (column.name for column in columns if column.prefix == prefix):
                found[name][:] = passing._value(name).data
                if not self.cleaned.table.counts:  # printed metrics share no steps
                    passing.cache.clear()
        return found

    def _added_or_derived(self, key: str) -> Entry | None:
        """A user's own column called flops, say, takes the place of the derived one."""
        added = self.added()
        if key in added:
            return stored(added[key], volatile=True)
        if key in _OF_THE_HOST:
            return self._of_the_host(key)
        if (name := self.derived.known.get(key)) is None:
            return None
        return replace(name.entry, volatile=not added.keys().isdisjoint(self.derived.known))

    def added(self) -> dict[str, Any]:
        """The columns that the user has added to the tasks, by key."""
        if self.tasks is None or len(self.tasks) != self.size:
            return {}
        layout = self.cleaned.table.layout
        taken = {*self.built_in.known, *(c.name for c in (layout.columns if layout else ()))}
        labels = (label for label in self.tasks if self.key(str(label)) not in taken)
        # The index still numbers the tasks if the user has sorted the table in place.
        return {self.key(str(label)): self.tasks[label].sort_index() for label in labels}

    def _uses(self, start: str, wanted: str, defined: Defined) -> bool:
        """Whether the sheet's definition of one name is computed from another."""
        reached, seen = [start], {start}
        for key in reached:
            name = self.built_in.known.get(key) or self.derived.known.get(key)
            built_from = parse_line(name.entry.formula).uses if name and name.entry.formula else ()
            fresh = {*defined.get(key, (self.key(node.word) for node in built_from))} - seen
            seen |= fresh
            reached += fresh
        return wanted in seen
