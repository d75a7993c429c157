"""Applying rules to every kernel, and ranking what they find by the time at stake."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError, counted, listing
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
from ascend_nb.profile.analysis.efficiency import assumptions
from ascend_nb.profile.analysis.kernels import Kernels, origin_notes
from ascend_nb.profile.analysis.rules import Rule, Rules
from ascend_nb.profile.analysis.tables import Noted, kernel_text, noted, time_text
from ascend_nb.profile.scope import ProfileScope
from ascend_nb.profile.table import categorical, for_users

OUTCOMES = ("fired", "passed", "not collected", "not applicable")
FIRED, PASSED, NOT_COLLECTED, NOT_APPLICABLE = range(4)
_UNKNOWN = "What it needs is unknown for these tasks."


@dataclass(frozen=True)
class Verdicts:
    """One rule on every kernel. ``why`` says what to do where it is not collected."""

    name: str
    rule: Rule
    outcomes: Any
    values: Floats
    stakes: Floats
    why: str


class _RulePlan(Plan):
    """Rules use deep built-in names, and the scope knows already which of those have values."""

    def __init__(self, lines: list[Definition], scope: ProfileScope) -> None:
        self._is_there = scope.is_there
        super().__init__(lines, scope)

    def problem(self, name: str) -> str | None:
        return None if self._is_there(self.scope.key(name)) else super().problem(name)


class _Trial:
    """One rule being applied."""

    def __init__(self, kernels: Kernels, rule: Rule) -> None:
        self._kernels, self._rule, self._scope = kernels, rule, kernels.scope
        self._why = ""

    def verdicts(self, name: str) -> Verdicts:
        kernels, rule = self._kernels, self._rule
        eligible = kernels.counted | (rule.time == "idle")
        applies = self._applies()
        rows = np.flatnonzero(eligible & (np.abs(applies) > 0))
        values, stakes = self._measure(rows)
        fired = values > rule.threshold if rule.fires == "above" else values < rule.threshold
        may_apply = np.bincount(kernels.groups.codes, eligible & (applies != 0), len(values)) > 0
        outcomes = np.select([fired, ~np.isnan(values), may_apply], range(3), NOT_APPLICABLE)
        spent = self._scope.numbers("idle_us") if rule.time == "idle" else kernels.durations
        most = np.bincount(kernels.groups.codes[rows], np.fmax(spent[rows], 0), len(values))
        stakes = np.where(fired, np.clip(stakes, 0, most), np.nan)
        why = rule.needs or self._why or _UNKNOWN
        return Verdicts(name, rule, outcomes.astype(np.int8), values, stakes, why)

    def _line(self, field: str) -> Definition:
        """The formula, less the alternatives that this profile lacks, or else "missing"."""
        line, scope = self._rule._line(field), self._scope
        plan, own = _RulePlan([], scope), () if field == "applies" else ("value", "threshold")
        problems = {n.word: plan.problem(n.word) for n in line.uses if n.word.lower() not in own}
        for word, problem in problems.items():
            key = scope.key(word)
            if problem and scope.entry(key, {}) is None and not scope.why_absent(key):
                raise AscendError(problem)
        text = line.pruned(lambda word: not problems.get(word))
        if text is None and not self._why:
            reason = next(filter(None, problems.values()))
            self._why = reason.partition("computed here. ")[2] or reason
        return parse_line(f"{field} = {text or '0 / 0'}")

    def _applies(self) -> Floats:
        plan = _RulePlan([self._line("applies")], self._scope)
        run = Evaluator(plan, self._kernels.groups, filtering=True)
        run.compute(plan.own)
        return self._numbers(run, "applies")[0]

    def _measure(self, rows: Positions) -> tuple[Floats, Floats]:
        """A value of each call is averaged over time, and a stake of each call is added up."""
        groups = self._kernels.groups
        lines = [self._line("value"), self._line("at_stake"), self._rule._line("threshold")]
        run = Evaluator(_RulePlan(lines, self._scope), Groups(groups.codes[rows], groups.count, {}), rows)
        run.compute(run.plan.own)
        values, _ = self._numbers(run, "value")
        weights = np.fmax(self._kernels.durations[rows], 1e-9)
        means = _sums(run, values * weights) / _sums(
            run, np.where(np.isnan(values), values, weights)
        )
        stakes, level = self._numbers(run, "at_stake")
        # Rounding keeps a mean of equal values from crossing a threshold that they only touch.
        return _rounded(means, 12), (
            run.value("at_stake").data if level is Level.GROUP else _sums(run, stakes)
        )

    def _numbers(self, run: Evaluator, key: str) -> tuple[Floats, Level]:
        value = run.value(key)
        if value.labels is not None:
            raise AscendError(f"{key} gives text, and must give a number.")
        return np.broadcast_to(run.spread(value).data, run.size), value.level


def _sums(run: Evaluator, values: Floats) -> Floats:
    known = ~np.isnan(values)
    codes, count = run.groups.codes[known], run.groups.count
    return np.where(
        np.bincount(codes, minlength=count) > 0, np.bincount(codes, values[known], count), np.nan
    )


def _rounded(values: Floats, digits: int) -> Floats:
    """To some significant digits."""
    rounded = values.copy()
    at = np.flatnonzero((np.abs(values) > 1e-9) & (np.abs(values) < 10.0**digits))
    scale = 10 ** (digits - 1 - np.floor(np.log10(np.abs(values[at]))))
    rounded[at] = np.rint(values[at] * scale) / scale
    return rounded


class Diagnosis:
    """Every rule's verdict on every kernel."""

    def __init__(self, kernels: Kernels, rules: Rules) -> None:
        self.kernels, self.verdicts = kernels, list[Verdicts]()
        for name, rule in rules.items():
            try:
                self.verdicts.append(_Trial(kernels, rule).verdicts(name))
            except AscendError as error:
                raise AscendError(f"In rule {name}: {error}") from None

    def _leaders(self, time: str) -> tuple[Positions, Floats]:
        """For each kernel: the rule with the most of that time at stake, or -1, and its stake."""
        leaders, most = np.full(self.kernels.groups.count, -1), np.zeros(self.kernels.groups.count)
        for number, each in enumerate(self.verdicts):
            if each.rule.time == time:
                # A rule that fires with an unknown stake is still a finding, if a last one.
                unpriced = (each.outcomes == FIRED) & np.isnan(each.stakes) & (leaders < 0)
                ahead = each.stakes > most * (1 + 1e-9)
                leaders[ahead | unpriced], most[ahead] = number, each.stakes[ahead]
        return leaders, np.where(most > 0, most, np.nan)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The findings, with the number of the ``kernel`` that explains each."""
        leaders, stakes = self._leaders("kernel")
        found = np.flatnonzero(leaders >= 0)
        found = found[np.argsort(-stakes[found], kind="stable")]
        table = self._rows(found, leaders[found], stakes[found])
        leaders, stakes = self._leaders("idle")
        for number in np.unique(leaders[stakes > 0]):
            row = self._idle_row(number, np.where(leaders == number, stakes, np.nan))
            at = int((table["at_stake_us"] > row["at_stake_us"].iloc[0]).sum())
            table = pd.concat([table[:at], row, table[at:]], ignore_index=True)
        return table

    def _rows(self, found: Positions, leaders: Positions, stakes: Floats) -> pd.DataFrame:
        def said(field: str) -> Any:
            return _texts([getattr(each.rule, field) for each in self.verdicts], leaders)

        values, fired = np.full(len(found), np.nan), {}
        for number, each in enumerate(self.verdicts):
            leads = leaders == number
            values[leads] = each.values[found[leads]]
            beside = (each.outcomes[found] == FIRED) & ~leads & ~(each.stakes[found] == 0)
            if each.rule.time == "kernel" and beside.any():
                fired[each.name] = beside
        # Kernels can be a million, so each distinct sentence is put together once.
        others = Groups.of(fired, len(found))
        also = [[n for n in fired if others.keys[n][at]] for at in range(others.count)]
        cases = Groups.of(
            {"rule": leaders, "value": _rounded(values, 3), "also": others.codes}, len(found)
        )
        titles = {each.name: each.rule.title for each in self.verdicts}
        evidence = [
            self.verdicts[rule].rule._evidence(value)
            + (f" Also: {'; '.join(titles[name] for name in also[at])}." if also[at] else "")
            for rule, value, at in zip(*cases.keys.values(), strict=True)
        ]
        columns = {
            "rule": _texts(list(titles), leaders),
            **self.kernels.keys(found),
            "at_stake_us": stakes,
            "evidence": _texts(evidence, cases.codes),
            "advice": said("advice"),
            "title": said("title"),
            "value": values,
            "threshold": np.array([each.rule.threshold for each in self.verdicts])[leaders],
            "method": said("method"),
            "source": said("source"),
            "also": _texts([", ".join(names) for names in also], others.codes),
            "kernel": found,
        }
        return pd.DataFrame(columns, copy=False)

    def _idle_row(self, number: int, stakes: Floats) -> pd.DataFrame:
        """Idle time belongs to no kernel, so it is one finding that names where it is worst."""
        each, keys = self.verdicts[number], self.kernels.groups.keys
        worst = np.argsort(-stakes, kind="stable")[: min(3, np.count_nonzero(stakes > 0))]
        row = self._rows(worst[:1], np.array([number]), np.nansum(stakes, keepdims=True))
        value = (np.max if each.rule.fires == "above" else np.min)(each.values[stakes > 0])
        places = "; ".join(
            f"{time_text(stakes[at])} before {kernel_text(keys['type'][at], None)}" for at in worst
        )
        evidence = f"{each.rule._evidence(value)} Most at stake, over all calls: {places}."
        blank = {name: row[name].where(np.array([False])) for name in keys}
        return row.assign(**blank, value=value, evidence=evidence, also="")

    def findings(self) -> Noted:
        table = self.ranking.drop(columns="kernel")
        total = (
            f"{time_text(table['at_stake_us'].sum())} is at stake in "
            f"{counted(len(table), 'finding')}. Stakes are modelled, by each rule's method. Of the "
            "rules that fire on one kernel only the largest counts, so no time is counted twice."
        )
        about = total if len(table) else "No rule found time to recover."
        return noted(table, [about, *self.blind_spots(), *assumptions(self.kernels.scope)])

    def blind_spots(self) -> list[str]:
        """The rules that could not look at a hundredth of the time, and what they need."""
        kernels, by_reason = self.kernels, dict[tuple[str, str], list[str]]()
        for each in self.verdicts:
            unseen: Mask = each.outcomes == NOT_COLLECTED
            if np.nansum(kernels.total_us[unseen]) > 0.01 * kernels.all_us:
                by_reason.setdefault((kernels.covering(unseen), each.why), []).append(each.name)
        return [
            f"Not checked on {share} of compute time: {listing(names)}. {why}"
            for (share, why), names in by_reason.items()
        ]

    def checks(self) -> Noted:
        kernels, rows = self.kernels, []
        for each in self.verdicts:
            counts = np.bincount(each.outcomes, minlength=len(OUTCOMES))
            seen_us = np.nansum(kernels.total_us[each.outcomes <= PASSED])
            leads = self.ranking["rule"] == each.name
            rows.append(
                {
                    "rule": each.name,
                    "outcome": OUTCOMES[next(iter(np.flatnonzero(counts)), NOT_APPLICABLE)],
                    **{o.replace(" ", "_"): n for o, n in zip(OUTCOMES, counts, strict=True)},
                    "time_share": seen_us / (kernels.all_us or np.nan),
                    "at_stake_us": self.ranking["at_stake_us"][leads].sum(),
                    "needs": each.why if counts[NOT_COLLECTED] else "",
                }
            )
        about = "Counts are of kernels. time_share is the share of compute time that a rule judged."
        return noted(rows, [about, *origin_notes(kernels.scope)])

    def of_kernel(self, kernel: int) -> pd.DataFrame:
        rows = [
            {
                "rule": each.name,
                "outcome": OUTCOMES[each.outcomes[kernel]],
                "value": each.values[kernel],
                "threshold": each.rule.threshold,
                "at_stake_us": each.stakes[kernel],
                "source": each.rule.source,
                "advice": each.why if each.outcomes[kernel] == NOT_COLLECTED else each.rule.advice,
            }
            for each in self.verdicts
        ]
        rows.sort(
            key=lambda row: (OUTCOMES.index(row["outcome"]), -np.nan_to_num(row["at_stake_us"]))
        )
        columns = ["rule", "outcome", "value", "threshold", "at_stake_us", "source", "advice"]
        return pd.DataFrame(rows, columns=columns)


def _texts(labels: list[Any], codes: Positions) -> Any:
    return for_users(categorical(labels, codes))
