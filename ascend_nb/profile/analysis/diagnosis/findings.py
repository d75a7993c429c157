"""Applying rules to every kernel, and ranking what they find by estimated saving."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.common.numbers import time_text
from ascend_nb.errors import AscendError, listing
from ascend_nb.formula.api import (
    Floats,
    Groups,
    Mask,
    Positions,
)
from ascend_nb.locale import marked, tr, trn
from ascend_nb.profile.analysis.diagnosis.rules import Rules, error_in, evidence_text
from ascend_nb.profile.analysis.diagnosis.table_rules import TableDiagnosis
from ascend_nb.profile.analysis.diagnosis.verdicts import (
    FIRED,
    NOT_APPLICABLE,
    NOT_COLLECTED,
    OUTCOMES,
    PASSED,
    RuleRun,
    Verdicts,
    rounded,
)
from ascend_nb.profile.analysis.kernel.efficiency import assumptions
from ascend_nb.profile.analysis.kernel.estimates import Estimates
from ascend_nb.profile.analysis.kernel.kernels import Kernels, origin_notes
from ascend_nb.profile.analysis.kernel.work import kernel_rows
from ascend_nb.profile.analysis.tables import Noted, kernel_text, long_listing, noted
from ascend_nb.profile.table import categorical, for_users

_NAMED = 3
_CHECKED = marked("{checked} of the {all} rules that apply could be checked.")
_FEW_CHECKED = marked(
    "Only {checked} of the {all} rules that apply could be checked, so there may be problems that "
    "are not listed."
)
_MODELLED = marked(
    "Savings are modelled, by each rule's method. If several rules fire on one kernel, only the "
    "largest saving counts. Findings about the same time share it, so no time is counted twice."
)


class Diagnosis:
    """Every rule's verdict on every kernel."""

    def __init__(self, kernels: Kernels, rules: Rules) -> None:
        self.kernels, self.verdicts = kernels, list[Verdicts]()
        for name, rule in rules.items():
            try:
                self.verdicts.append(RuleRun(kernels, rule).verdicts(name))
            except AscendError as error:
                raise error_in(name, error) from None

    def leaders(self, time: str) -> tuple[Positions, Floats]:
        """For each kernel: the rule that saves the most of that time, or -1, and its saving."""
        leaders, most = np.full(self.kernels.groups.count, -1), np.zeros(self.kernels.groups.count)
        for number, each in enumerate(self.verdicts):
            if each.rule.time == time:
                # A rule that fires with an unknown saving is still a finding. It is listed last.
                is_unknown = (each.outcomes == FIRED) & np.isnan(each.savings) & (leaders < 0)
                ahead = each.savings > most * (1 + 1e-9)
                leaders[ahead | is_unknown], most[ahead] = number, each.savings[ahead]
        return leaders, np.where(most > 0, most, np.nan)

    @cached_property
    def estimates(self) -> Estimates:
        return Estimates(self.kernels)

    @cached_property
    def of_kernels(self) -> tuple[Positions, Floats]:
        return self.leaders("kernel")

    def _found(self, among: Mask) -> tuple[Positions, Positions, Floats]:
        """Those of some kernels that have a finding, with rule and saving, the largest first."""
        leaders, savings = self.of_kernels
        found = np.flatnonzero(among & (leaders >= 0))
        found = found[np.argsort(-savings[found], kind="stable")]
        return found, leaders[found], savings[found]

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The findings, the largest first."""
        is_dynamic = self.kernels.having(self.kernels.scope.derived.is_dynamic)
        parts = [self._rows(*self._found(~is_dynamic))]
        found, leaders, savings = self._found(is_dynamic)
        kinds = np.asarray(self.kernels.groups.keys["type"][found], object)
        types = pd.Series(found).groupby(pd.factorize(kinds)[0])
        parts += [
            self._type_row(found[at], leaders[at], savings[at]) for at in types.indices.values()
        ]
        leaders, savings = self.leaders("idle")
        for number in np.unique(leaders[savings > 0]):
            parts.append(self._idle_row(number, np.where(leaders == number, savings, np.nan)))
        table = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
        return table.sort_values("at_stake_us", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def by_kernel(self) -> pd.DataFrame:
        """Each kernel's keys, and the title and the saving of its top rule."""
        leaders, savings = self.of_kernels
        titles = _texts([each.rule.title for each in self.verdicts], leaders)
        return pd.DataFrame(self.kernels.groups.keys | {"finding": titles, "at_stake_us": savings})

    def of_type(self, kind: str) -> pd.DataFrame:
        """As ``ranking``, with a row for each kernel of one type."""
        return self._rows(
            *self._found(self.kernels.having(kernel_rows(self.kernels.scope.cleaned, kind)))
        )

    def _rows(self, found: Positions, leaders: Positions, savings: Floats) -> pd.DataFrame:
        def said(field: str) -> Any:
            return _texts([getattr(each.rule, field) for each in self.verdicts], leaders)

        values, fired = np.full(len(found), np.nan), {}
        for number, each in enumerate(self.verdicts):
            leads = leaders == number
            values[leads] = each.values[found[leads]]
            beside = (each.outcomes[found] == FIRED) & ~leads & ~(each.savings[found] == 0)
            if each.rule.time == "kernel" and beside.any():
                fired[each.name] = beside
        # Kernels can be a million, so each distinct sentence is put together once.
        others = Groups.of(fired, len(found))
        also = [[n for n in fired if others.keys[n][at]] for at in range(others.count)]
        cases = Groups.of(
            {"rule": leaders, "value": rounded(values, 3), "also": others.codes}, len(found)
        )
        titles = {each.name: each.rule.title for each in self.verdicts}
        evidence = [
            evidence_text(self.verdicts[rule].rule, value)
            + _also([titles[name] for name in also[at]])
            for rule, value, at in zip(*cases.keys.values(), strict=True)
        ]
        columns = {
            "rule": _texts(list(titles), leaders),
            **self.kernels.keys(found),
            "at_stake_us": savings,
            "evidence": _texts(evidence, cases.codes),
            "advice": said("advice"),
            "title": said("title"),
            "value": values,
            "threshold": np.array([each.rule.threshold for each in self.verdicts])[leaders],
            "method": said("method"),
            "source": said("source"),
            "also": _texts([", ".join(names) for names in also], others.codes),
            "kernels": np.ones(len(found), np.int64),
        }
        return pd.DataFrame(columns, copy=False)

    def _type_row(self, found: Positions, leaders: Positions, savings: Floats) -> pd.DataFrame:
        """One finding for a type with dynamic shapes. It shows the rule that saves the most."""
        if len(found) == 1:
            return self._rows(found, leaders, savings)
        totals = (
            pd.Series(savings).groupby(leaders).sum().sort_values(ascending=False, kind="stable")
        )
        lead, *others = (self.verdicts[number] for number in totals.index)
        own = np.flatnonzero(leaders == totals.index[0])
        total = pd.Series(savings).sum(min_count=1)
        row = self._rows(found[own[:1]], leaders[own[:1]], np.array([total]))
        weights = np.fmax(self.kernels.total_us[found[own]], 1e-9)
        value = np.average(lead.values[found[own]], weights=weights)
        covers = trn(
            "That is the mean of {n:,} shape. This finding covers {all:,} shapes, and {shapes} has "
            "the largest saving under this rule.",
            "That is the mean of {n:,} shapes. This finding covers {all:,} shapes, and {shapes} "
            "has the largest saving under this rule.",
            len(own),
            all=len(found),
            shapes=row["input_shapes"][0],
        )
        also = _also([each.rule.title for each in others])
        evidence = f"{evidence_text(lead.rule, value)} {covers}{also}"
        return row.assign(
            input_shapes=_blank(row["input_shapes"]),
            value=value,
            evidence=evidence,
            also=", ".join(each.name for each in others),
            kernels=len(found),
        )

    def _idle_row(self, number: int, savings: Floats) -> pd.DataFrame:
        """Idle time belongs to no kernel, so it is one finding that names where it is worst."""
        each, keys = self.verdicts[number], self.kernels.groups.keys
        worst = np.nanargmax(savings, keepdims=True)
        row = self._rows(worst, np.array([number]), np.nansum(savings, keepdims=True))
        value = (np.max if each.rule.fires == "above" else np.min)(each.values[savings > 0])
        by_type = pd.Series(savings).groupby(np.asarray(keys["type"], object), dropna=False).sum()
        places = long_listing(
            tr("{time} before {kernel}", time=time_text(saving), kernel=kernel_text(kind, None))
            for kind, saving in by_type[by_type > 0].nlargest(_NAMED).items()
        )
        largest = tr("Largest savings, by op type: {places}.", places=places)
        evidence = f"{evidence_text(each.rule, value)} {largest}"
        blank = {name: _blank(row[name]) for name in keys}
        count = np.count_nonzero(savings > 0)
        return row.assign(**blank, value=value, evidence=evidence, also="", kernels=count)

    def findings(self, others: TableDiagnosis, kind: str | None = None) -> Noted:
        """``others`` has the findings of the other tables, which one type's list leaves out."""
        table = others.merged(self.ranking) if kind is None else self.of_type(kind)
        folded = table["type"][(table["kernels"] > 1) & table["type"].notna()]
        notes = [self._headline(table), *self.unchecked_notes(), *self._set_aside()]
        notes += others.unchecked_notes() if kind is None else ()
        if len(folded):
            notes.append(
                tr(
                    "One finding covers all the shapes of each of these types: {types}. "
                    "findings(type={first!r}) lists them one by one.",
                    types=listing(folded),
                    first=folded.iloc[0],
                )
            )
        return noted(table, [*notes, *assumptions(self.kernels.scope)])

    def _headline(self, table: pd.DataFrame) -> str:
        """The total, and how much was checked. A rule counts if it saw most of what it is for."""
        times = [
            [
                np.fmax(self.kernels.total_us[seen], 1e-9).sum()
                for seen in _seen_and_unseen(each.outcomes)
            ]
            for each in self.verdicts
            if (each.outcomes != NOT_APPLICABLE).any()
        ]
        checked = sum(bool(seen > unseen) for seen, unseen in times)
        if not times:
            return tr("Nothing was checked, because no rule applies to this profile.")
        if not checked and table.empty:
            causes = self.kernels.scope.cleaned.table.lost.values()
            nothing = tr("None of the {all} rules that apply could be checked.", all=len(times))
            return " ".join([nothing, *dict.fromkeys(causes)])
        is_little = 2 * checked < len(times)
        coverage = tr(_FEW_CHECKED if is_little else _CHECKED, checked=checked, all=len(times))
        if table.empty:
            return f"{coverage} {tr('The rules that were checked found no time to save.')}"
        total = trn(
            "The estimated saving is {time}, in {n:,} finding.",
            "The estimated saving is {time}, in {n:,} findings.",
            len(table),
            time=time_text(table["at_stake_us"].sum()),
        )
        return " ".join([*([coverage, total] if is_little else [total, coverage]), tr(_MODELLED)])

    def _set_aside(self) -> Iterator[str]:
        kernels = self.kernels
        communicating = kernels.anywhere("communicates")
        if communicating.any():
            yield tr(
                "Kernels that also communicate take {share} of compute time: {types}. Their "
                "durations include waiting for other ranks, so the built-in rules on pipes and MFU "
                "do not judge them.",
                share=kernels.covering(communicating),
                types=kernels.types(communicating),
            )

    def unchecked_notes(self) -> list[str]:
        """The rules that could not check over 1% of the time, and what they need."""
        kernels, by_reason = self.kernels, dict[tuple[str, str], list[str]]()
        for each in self.verdicts:
            unseen: Mask = each.outcomes == NOT_COLLECTED
            if np.nansum(kernels.total_us[unseen]) > 0.01 * kernels.all_us:
                by_reason.setdefault((kernels.covering(unseen), each.why), []).append(each.name)
        return [
            tr(
                "Not checked on {share} of compute time: {rules}. {why}",
                share=share,
                rules=listing(names),
                why=why,
            )
            for (share, why), names in by_reason.items()
        ]

    def checks(self) -> Noted:
        kernels, rows = self.kernels, []
        led = {"kernel": self.of_kernels, "idle": self.leaders("idle")}
        for number, each in enumerate(self.verdicts):
            leaders, savings = led[each.rule.time]
            counts = np.bincount(each.outcomes, minlength=len(OUTCOMES))
            seen_us = np.nansum(kernels.total_us[each.outcomes <= PASSED])
            rows.append(
                {
                    "rule": each.name,
                    "outcome": OUTCOMES[next(iter(np.flatnonzero(counts)), NOT_APPLICABLE)],
                    **{o.replace(" ", "_"): n for o, n in zip(OUTCOMES, counts, strict=True)},
                    "time_share": seen_us / (kernels.all_us or np.nan),
                    "at_stake_us": np.nansum(savings[leaders == number]),
                    "needs": each.why if counts[NOT_COLLECTED] else "",
                }
            )
        about = tr(
            "Counts are of kernels. time_share is the share of compute time that a rule judged."
        )
        return noted(rows, [about, *origin_notes(kernels.scope)])

    def of_kernel(self, kernel: int) -> pd.DataFrame:
        rows = [
            {
                "rule": each.name,
                "outcome": OUTCOMES[each.outcomes[kernel]],
                "value": each.values[kernel],
                "threshold": each.rule.threshold,
                "at_stake_us": each.savings[kernel],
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


def _also(titles: list[str]) -> str:
    """A sentence on the other rules that fired, with a space before it; or nothing."""
    return " " + tr("Also: {rules}.", rules=long_listing(titles)) if titles else ""


def _seen_and_unseen(outcomes: Any) -> tuple[Mask, Mask]:
    return outcomes <= PASSED, outcomes == NOT_COLLECTED


def _blank(column: "pd.Series[Any]") -> "pd.Series[Any]":
    return column.where(np.zeros(len(column), bool))


def _texts(labels: list[Any], codes: Positions) -> Any:
    return for_users(categorical(labels, codes))
