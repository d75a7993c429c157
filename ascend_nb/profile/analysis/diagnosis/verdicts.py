"""Applying one rule to every kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ascend_nb.errors import AscendError
from ascend_nb.formula.api import (
    Definition,
    Evaluator,
    Floats,
    Groups,
    Level,
    Mask,
    Plan,
    Positions,
    parse_line,
)
from ascend_nb.locale import marked, tr
from ascend_nb.profile.analysis.diagnosis.rules import Rule, definition
from ascend_nb.profile.analysis.kernel.kernels import Kernels
from ascend_nb.profile.analysis.kernel.pipes import OVERCOUNTED
from ascend_nb.profile.scope import ProfileScope

OUTCOMES = (marked("fired"), marked("passed"), marked("not collected"), marked("not applicable"))
FIRED, PASSED, NOT_COLLECTED, NOT_APPLICABLE = range(4)
_UNKNOWN = marked("The values that the rule needs are unknown for these tasks.")


@dataclass(frozen=True)
class Verdicts:
    """One translated rule on every kernel. ``why`` says what to do where it is not collected."""

    name: str
    rule: Rule
    outcomes: Any
    values: Floats
    savings: Floats
    why: str


class _RulePlan(Plan):
    """Does not look into built-in names, since the scope knows which of them have values.

    None of them is computed from a rule's own names.
    """

    def __init__(self, lines: list[Definition], scope: ProfileScope) -> None:
        self._is_there = scope.is_there
        super().__init__(lines, scope)

    def problem(self, name: str) -> str | None:
        return None if self._is_there(self.scope.key(name)) else super().problem(name)

    def is_affected(self, key: str) -> bool:
        return key in self.own


class RuleRun:
    """One rule being applied."""

    def __init__(self, kernels: Kernels, rule: Rule) -> None:
        self._kernels, self._rule, self._scope = kernels, rule.translated, kernels.scope
        self._why = ""

    def verdicts(self, name: str) -> Verdicts:
        kernels, rule = self._kernels, self._rule
        eligible = kernels.counted | (rule.time == "idle")
        applies = self._applies()
        rows = np.flatnonzero(eligible & (np.abs(applies) > 0))
        values, savings = self._measure(rows)
        fired = values > rule.threshold if rule.fires == "above" else values < rule.threshold
        may_apply = np.bincount(kernels.groups.codes, eligible & (applies != 0), len(values)) > 0
        outcomes = np.select([fired, ~np.isnan(values), may_apply], range(3), NOT_APPLICABLE)
        spent = self._scope.numbers("idle_us") if rule.time == "idle" else kernels.durations
        most = np.bincount(kernels.groups.codes[rows], np.fmax(spent[rows], 0), len(values))
        savings = np.where(fired, np.clip(savings, 0, most), np.nan)
        why = (
            self._why_unusable(outcomes == NOT_COLLECTED) or rule.needs or self._why or tr(_UNKNOWN)
        )
        return Verdicts(name, rule, outcomes.astype(np.int8), values, savings, why)

    def _why_unusable(self, unseen: Mask) -> str:
        """If what the rule needs was captured and cannot be used: the cause."""
        scope, kernels = self._scope, self._kernels
        lost = scope.cleaned.table.lost.values()
        plan = Plan([], scope)
        fields = ("applies", "value") if lost else ()
        said = [plan.problem(n.word) or "" for f in fields for n in definition(self._rule, f).uses]
        for cause in lost:
            if any(cause in text for text in (*said, *plan.notes)):
                return cause
        if self._why or not unseen.any() or not scope.derived.overcounted.any():
            return ""
        return tr(OVERCOUNTED) * bool(scope.derived.overcounted[unseen[kernels.groups.codes]].all())

    def _line(self, field: str) -> Definition:
        """The formula without the alternatives that this profile lacks, or else "missing"."""
        line, scope = definition(self._rule, field), self._scope
        plan, own = _RulePlan([], scope), () if field == "applies" else ("value", "threshold")
        problems = {n.word: plan.problem(n.word) for n in line.uses if n.word.lower() not in own}
        for word, problem in problems.items():
            key = scope.key(word)
            if problem and scope.entry(key, {}) is None and not scope.why_absent(key):
                raise AscendError(problem)
        text = line.pruned(lambda word: not problems.get(word))
        if text is None and not self._why:
            word = next(word for word, problem in problems.items() if problem)
            self._why = plan.missing_input(scope.key(word))
        return parse_line(f"{field} = {text or '0 / 0'}")

    def _applies(self) -> Floats:
        plan = _RulePlan([self._line("applies")], self._scope)
        run = Evaluator(plan, self._kernels.groups, filtering=True)
        run.compute(plan.own)
        return self._numbers(run, "applies")[0]

    def _measure(self, rows: Positions) -> tuple[Floats, Floats]:
        """A value of each call is averaged over time, and a saving of each call is added up."""
        groups = self._kernels.groups
        lines = [self._line("value"), self._line("at_stake"), definition(self._rule, "threshold")]
        run = Evaluator(
            _RulePlan(lines, self._scope), Groups(groups.codes[rows], groups.count, {}), rows
        )
        run.compute(run.plan.own)
        values, _ = self._numbers(run, "value")
        weights = np.fmax(self._kernels.durations[rows], 1e-9)
        means = _sums(run, values * weights) / _sums(
            run, np.where(np.isnan(values), values, weights)
        )
        savings, level = self._numbers(run, "at_stake")
        # Rounding keeps a mean of equal values from crossing a threshold that they only touch.
        return rounded(means, 12), (
            run.value("at_stake").data if level is Level.GROUP else _sums(run, savings)
        )

    def _numbers(self, run: Evaluator, key: str) -> tuple[Floats, Level]:
        value = run.value(key)
        if value.labels is not None:
            raise AscendError(tr("{key} gives text, and must give a number.", key=key))
        return np.broadcast_to(run.spread(value).data, run.size), value.level


def _sums(run: Evaluator, values: Floats) -> Floats:
    known = ~np.isnan(values)
    codes, count = run.groups.codes[known], run.groups.count
    return np.where(
        np.bincount(codes, minlength=count) > 0, np.bincount(codes, values[known], count), np.nan
    )


def rounded(values: Floats, digits: int) -> Floats:
    """To some significant digits."""
    found = values.copy()
    at = np.flatnonzero((np.abs(values) > 1e-9) & (np.abs(values) < 10.0**digits))
    scale = 10 ** (digits - 1 - np.floor(np.log10(np.abs(values[at]))))
    found[at] = np.rint(values[at] * scale) / scale
    return found
