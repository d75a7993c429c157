"""Evaluating a sheet: check it, group and filter the tasks, and run it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.common.progress import clocked
from ascend_nb.errors import AscendError
from ascend_nb.formula.aggregates import SUM_ALL, Groups, is_aggregate
from ascend_nb.formula.details import Details, Request
from ascend_nb.formula.evaluator import Evaluator
from ascend_nb.formula.plan import Plan, ceiling_hints
from ascend_nb.formula.result import Result
from ascend_nb.formula.scope import Scope, Table, TableScope
from ascend_nb.formula.sheet import Keys as Keys
from ascend_nb.formula.sheet import Sheet, sheet_parts
from ascend_nb.formula.syntax import Definition, parse
from ascend_nb.formula.values import Level, Positions
from ascend_nb.locale import marked, tr

_LISTED = re.compile(r"(?:`[^`]*`|[^,\uff0c、])+")
DIALECTS = ("default", "msprof")
_IN_GROUPING, _IN_FILTER = marked("In the grouping: {reason}"), marked("In the filter: {reason}")
NO_FORMULA = marked("There is no formula yet. Write one, such as: n = COUNT()")


class ClauseError(AscendError):
    """A fault in ``by`` or ``where``. Its span counts in that text, not in the sheet."""


@clocked
def evaluate(
    text: str | Sheet,
    table: Table,
    by: Keys = None,
    where: str | None = None,
    dialect: str = "default",
) -> Result:
    """Evaluate a sheet of formulas over a DataFrame or a dict of arrays.

    ``by`` names the columns to group by, and ``where`` is a condition that picks the rows. Both
    may use the sheet's definitions. With ``dialect="msprof"``, arithmetic follows SQLite.

    >>> evaluate("share = x / SUM(x)", {"x": [1, 3]}).frame["share"].tolist()
    [0.25, 0.75]
    """
    return evaluate_in(TableScope(table), text, by, where, dialect)


def evaluate_in(
    scope: Scope,
    text: str | Sheet,
    by: Keys = None,
    where: str | None = None,
    dialect: str = "default",
    earlier: Result | None = None,
) -> Result:
    """``earlier`` is the result before an edit. Values that did not change are reused."""
    if dialect not in DIALECTS:
        raise AscendError(tr("Unknown dialect {name!r}. Use 'default' or 'msprof'.", name=dialect))
    source, by, where = sheet_parts(text, by, where)
    sql = dialect == "msprof"
    with quoting(source):
        definitions = parse(source)
        if not definitions:
            raise AscendError(tr(NO_FORMULA), (0, 0))
        plan = Plan(definitions, scope)
        with _clause(_IN_GROUPING):
            request = Request(scope, _key_names(plan, by), where, sql)
        if earlier and (same := _unchanged(plan, request, earlier)) is not None:
            before = earlier._details.evaluator
            run = Evaluator(plan, before.groups, before.rows, sql=sql)
            run.inherit(before, same)
        else:
            groups, same = groups_of(plan, by, sql), None
            rows = rows_where(plan, groups, where, sql)
            run = Evaluator(plan, groups if rows is None else groups.among(rows), rows, sql=sql)
        run.compute(plan.own)
    hints = [] if sql else [hint for line in definitions for hint in ceiling_hints(line)]
    hints += [hint for line in definitions for hint in _group_hints(run, line)]
    details = Details(run, request)
    if earlier and same is not None:
        details.inherit(earlier._details, same)
    return Result(details, [*plan.notes, *dict.fromkeys(hints)])


def _group_hints(run: Evaluator, line: Definition) -> Iterator[str]:
    """Advice for each aggregate of a group's value. Users expect it to span the groups."""
    for call in filter(is_aggregate, line.body.walk()):
        if call.word != SUM_ALL and call.args and run.level(call.args[0]) is Level.GROUP:
            yield tr(
                "Hint: {value} has one value for each group. {call} stays inside the group, and "
                "takes that same value once for each task. For the total over all groups, write "
                "SUM_ALL({value}).",
                value=line.source(call.args[0]),
                call=line.source(call),
            )


def _unchanged(plan: Plan, request: Request, earlier: Result) -> set[str] | None:
    """The names that an edit has not changed. It is None if the tasks or their groups may have."""
    if earlier._details.request != request or earlier._is_handed_out:
        return None
    condition = condition_of(request.where)
    deciding = [*map(plan.scope.key, request.by), *(plan.uses(condition) if condition else ())]
    if any(map(plan.problem, deciding)):
        return None
    same = plan.unchanged(earlier._details.evaluator.plan, [*deciding, *plan.own])
    return same if same.issuperset(deciding) else None


@contextmanager
def quoting(source: str) -> Iterator[None]:
    """Attach the faulty line to an error, for readers who have no editor to underline it."""
    try:
        yield
    except AscendError as error:
        if error.span and source.strip() and not isinstance(error, ClauseError):
            start, end = error.span
            line_start = source.rfind("\n", 0, start) + 1
            shown = source[max(line_start, start - 60) : start + 60].partition("\n")[0].rstrip()
            margin = "  " + tr("line {n}: ", n=source.count("\n", 0, start) + 1)
            before = margin + source[max(line_start, start - 60) : start]
            marks = "".join(map(_blank, before)) + "^" * min(end - start, 60)
            error.add_note(f"{margin}{shown}\n{marks}")
        raise


def _blank(character: str) -> str:
    """A space that is as wide as the character."""
    return "\u3000" if unicodedata.east_asian_width(character) in "WF" else " "


@contextmanager
def _clause(message: str) -> Iterator[None]:
    try:
        yield
    except AscendError as error:
        raise ClauseError(tr(message, reason=error), error.span) from None


def _key_names(plan: Plan, by: Keys) -> list[str]:
    if isinstance(by, str):
        whole = plan.entry(plan.scope.key(by))
        by = [by] if whole else [part.strip().strip("`") for part in _LISTED.findall(by)]
    if not isinstance(by, Sequence | pd.Index | None) or not all(
        isinstance(name, str) for name in (() if by is None else by)
    ):
        raise AscendError(tr("Give a name, or a list of names."))
    return [] if by is None else [name for name in dict.fromkeys(by) if name]


def groups_of(plan: Plan, by: Keys, sql: bool) -> Groups:
    scope = plan.scope
    with _clause(_IN_GROUPING):
        names = _key_names(plan, by)
        for problem in filter(None, map(plan.problem, names)):
            raise AscendError(problem)
    keys = [scope.key(name) for name in names]
    volatile = any(entry.volatile for entry in map(plan.entry, keys) if entry)
    cache = {} if volatile or any(map(plan.is_affected, keys)) else scope.cache
    if ("groups", *names) not in cache:
        run = Evaluator(plan, Groups.of({}, scope.size), sql=sql)
        run.compute(keys)
        with _clause(_IN_GROUPING):
            columns = {_spelling(plan, name): _key_column(run, scope.key(name)) for name in names}
        cache["groups", *names] = Groups.of(columns, scope.size)
    groups: Groups = cache["groups", *names]
    return groups


def _spelling(plan: Plan, name: str) -> str:
    """A key's name as its table spells it."""
    own, alike = (line.name for line in plan.own.values()), None
    for known in chain(own, plan.scope.names()):
        if known == name:
            return name
        if alike is None and known.lower() == name.lower():
            alike = known
    return alike or name


def _key_column(run: Evaluator, key: str) -> Any:
    """A stored column as it is, so that integers stay exact; anything else as it was computed."""
    entry = run.plan.entry(key)
    if entry and entry.load and not run.plan.is_affected(key):
        stored = entry.load()
        if isinstance(stored, pd.Categorical):
            return stored
        if np.ndim(stored) and (series := pd.Series(stored, copy=False)).dtype.kind in "biumM":
            return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array
    if run.value(key).level is Level.GROUP:
        raise AscendError(
            tr(
                "The sheet defines {name} as an aggregate, so the tasks cannot be grouped by it. "
                "Give that definition another name.",
                name=key,
            )
        )
    return run.value(key).column(run.size)


def condition_of(where: str | None) -> Definition | None:
    with _clause(_IN_FILTER):
        if not isinstance(where, str | None):
            raise AscendError(tr('Give a condition as text, such as "duration_us > 10".'))
        lines = parse(where or "")
        if not lines:
            return None
        condition = lines[-1]
        if len(lines) > 1 or condition.name_span != condition.body.span:
            raise condition.error(
                tr("Write one condition. '=' only defines a name: compare with ==.")
            )
    return condition


def rows_where(plan: Plan, groups: Groups, where: str | None, sql: bool) -> Positions | None:
    if (condition := condition_of(where)) is None:
        return None
    with _clause(_IN_FILTER):
        plan.check(condition)
    run = Evaluator(plan, groups, sql=sql, filtering=True)
    run.compute(plan.uses(condition))
    with _clause(_IN_FILTER):
        value = run.spread(run.evaluate(condition, sql=sql))
        if value.labels is not None:
            raise condition.error(tr('This is text, not a condition. Compare it: type == "Add"'))
    return np.flatnonzero(np.broadcast_to(np.abs(value.data) > 0, run.size))
