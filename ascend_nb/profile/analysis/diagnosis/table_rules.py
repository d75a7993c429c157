"""Rules over the named tables, and one list of findings in which no time is counted twice.

If several savings may be the same time, the smallest counts in full, and each larger one counts
only its excess over the one before. So they add up to the largest. That is done for the rules
that fire on one row, and then for the tables that cover one part of the step.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.common.numbers import bytes_text, time_text
from ascend_nb.errors import AscendError, listing
from ascend_nb.formula.api import Floats, TableScope, details, evaluate_in
from ascend_nb.locale import tr
from ascend_nb.profile import tables
from ascend_nb.profile.analysis.diagnosis.rules import Rule, Rules, error_in, evidence_text
from ascend_nb.profile.analysis.tables import Noted, long_listing, noted
from ascend_nb.profile.recording import TASKS, Recording

_COLUMNS = ["rule", "type", "input_shapes", "at_stake_us", "evidence", "advice", "title", "value"]
_COLUMNS += ["threshold", "method", "source", "also", "kernels"]
_ROW = "rule row"
_NOTHING_US = 1e-6


def of_the_tasks(rules: Rules) -> Rules:
    return Rules({name: rule for name, rule in rules.items() if rule.table == TASKS})


def unread_note(recording: Recording) -> str:
    assert recording.host, "only a record of the host waits to be asked for"
    return tr(
        '{file} is {size}, so it is read only on request. Ask for profile.tables["gaps"], or '
        "click Read in the explorer's Idle tab.",
        file=recording.host.files[0].name,
        size=bytes_text(recording.host.bytes),
    )


def _unknown_savings(findings: pd.DataFrame) -> list[str]:
    lacking = findings["rule"][findings["at_stake_us"].isna()].unique()
    note = tr(
        "The savings of these rules are unknown, because the files lack a value such as the "
        "clock: {rules}.",
        rules=listing(lacking),
    )
    return [note] * bool(len(lacking))


def _excesses(savings: Floats) -> Floats:
    """Along the first axis: what each saving adds to the next smaller one."""
    order = np.argsort(savings, axis=0, kind="stable")
    steps = np.diff(np.take_along_axis(savings, order, 0), axis=0, prepend=0)
    return np.take_along_axis(steps, np.argsort(order, axis=0), 0)


def _rows(scope: TableScope, rule: Rule, keys: list[str]) -> dict[str, Any]:
    """Each row that the rule applies to: its group's first row and mean value, and its saving.

    A saving of a whole group is spread evenly over its rows.
    """
    applies, *lines = (
        " ".join(str(text).splitlines())
        for text in (rule.applies, rule.value, rule.threshold, rule.at_stake)
    )
    sheet = "value = {}\nthreshold = {}\nat_stake = {}".format(*lines)
    own = evaluate_in(scope, sheet, keys, applies)
    is_per_row = details(own).is_per_task("at_stake")
    wanted = {"row": f"`{_ROW}`", "first": f"MIN(`{_ROW}`)", "value": "MEAN(value)"}
    wanted["saving"] = "at_stake" if is_per_row else "at_stake / COUNT()"
    sheet += "".join(f"\n`its {name}` = 0 * `{_ROW}` + {text}" for name, text in wanted.items())
    run = details(evaluate_in(scope, sheet, keys, applies, earlier=own)).evaluator
    rows = {name: run.value(f"its {name}").data for name in wanted}
    return rows | {name: rows[name].astype(np.intp) for name in ("row", "first")}


def _label(key: object, value: Any) -> Any:
    return tr(value) if key == "cause" else value


def _place(keys: dict[Any, Any]) -> str:
    """A sentence that names a group, with a space before it; or nothing."""
    names = (f"{key} {_label(key, value)}".removeprefix("cause_") for key, value in keys.items())
    return " " + tr("Where: {place}.", place=listing(names, len(keys))) if keys else ""


def _largest_shares(rows: pd.DataFrame, labels: "pd.Series[Any]") -> dict[Any, str]:
    """For each group whose rows differ in a label: a sentence on those that save the most."""
    own = labels.to_numpy(object)[rows["row"]]
    sums = rows.assign(label=own).groupby(["first", "label"], as_index=False)[["saving"]].sum()
    sums = sums[sums["saving"] > _NOTHING_US].sort_values("saving", ascending=False, kind="stable")
    sentences = {}
    for first, part in sums[sums.duplicated("first", keep=False)].groupby("first"):
        most = long_listing(
            tr("{place}, {time}", place=_label(labels.name, label), time=time_text(us))
            for label, us in part[["label", "saving"]].to_numpy()[:3]
        )
        sentences[first] = " " + tr(
            "Largest savings, by {key}: {places}.", key=labels.name, places=most
        )
    return sentences


class TableDiagnosis:
    """Adds the outcomes of such rules to those of the rules on the tasks."""

    def __init__(self, recording: Recording, rules: Rules) -> None:
        self._recording, self._rules = recording, rules
        self._found: list[dict[str, Any]] = []
        self._checks: dict[str, dict[str, Any]] = {}
        for table in dict.fromkeys(rule.table for rule in rules.values() if rule.table != TASKS):
            own = {name: rule for name, rule in rules.items() if rule.table == table}
            if table not in recording.others and not tables.could_have(recording, table):
                for name in own:
                    self._check(name, 0, 0, 0, "")
            elif isinstance(frame := self._frame(table), str):
                for name in own:
                    self._check(name, 0, 0, 1, frame)
            else:
                numbers = {_ROW: np.arange(len(frame))}
                scope = TableScope({str(name): column for name, column in frame.items()} | numbers)
                self._find(frame, {name: self._fired(frame, scope, name) for name in own})

    def _frame(self, table: str) -> pd.DataFrame | str:
        """The table, or why it cannot be used. A damaged table stops only its own rules."""
        if (stored := self._recording.others.get(table)) is None:
            return tr(
                "It needs the table {table}. {how}", table=table, how=tables.how_to_capture(table)
            )
        try:
            return stored.read()[0] if stored.is_at_hand else unread_note(self._recording)
        except AscendError as error:
            return str(error)

    def _keys(self, frame: pd.DataFrame, rule: Rule) -> list[str]:
        if rule.by:
            return [key.strip() for key in rule.by.split(",")]
        return [key for key in self._recording.others[rule.table].about.keys if key in frame]

    def _fired(self, frame: pd.DataFrame, scope: TableScope, name: str) -> pd.DataFrame:
        rule = self._rules[name]
        try:
            rows = _rows(scope, rule, self._keys(frame, rule))
        except AscendError as error:
            raise error_in(name, error) from None
        values, leads = rows["value"], rows["row"] == rows["first"]
        fires = values > rule.threshold if rule.fires == "above" else values < rule.threshold
        fired, unknown = (int((leads & own).sum()) for own in (fires, np.isnan(values)))
        needs = rule.translated.needs or tr(
            "Its value is missing in the table {table}.", table=rule.table
        )
        self._check(name, fired, int(leads.sum()) - fired - unknown, unknown, needs * bool(unknown))
        rows["saving"] = np.maximum(rows["saving"], 0)
        return pd.DataFrame({field: column[fires] for field, column in rows.items()})

    def _find(self, frame: pd.DataFrame, fired: dict[str, pd.DataFrame]) -> None:
        fired = {name: rows for name, rows in fired.items() if len(rows)}
        savings = np.zeros((len(fired), len(frame)))
        for own, rows in zip(savings, fired.values(), strict=True):
            own[rows["row"]] = rows["saving"].fillna(0)
        for kept, (name, rows) in zip(_excesses(savings), fired.items(), strict=True):
            rule = self._rules[name].translated
            groups = rows.assign(kept=kept[rows["row"]]).groupby("first")
            totals = groups[["saving", "kept"]].sum(min_count=1).join(groups["value"].first())
            labels = frame.iloc[totals.index].reindex(columns=self._keys(frame, rule))
            key = self._recording.others[rule.table].about.keys[0]
            shares = _largest_shares(rows, frame[key]) if key in frame else {}
            for at, (saving, left, value) in enumerate(totals.to_numpy()):
                keys = labels.iloc[at].dropna().to_dict()
                evidence = evidence_text(rule, value) + _place(keys)
                self._found.append(
                    {field: getattr(rule, field) for field in ("advice", "title", "threshold")}
                    | {field: getattr(rule, field) for field in ("method", "source", "table")}
                    | {"rule": name, "type": keys.get("type"), "also": "", "kernels": 0}
                    | {"value": value, "whole_us": saving, "at_stake_us": left + 0 * saving}
                    | {"evidence": evidence + shares.get(totals.index[at], "")}
                )

    def _check(self, name: str, fired: int, passed: int, unknown: int, needs: str) -> None:
        counts = {"fired": fired, "passed": passed, "not collected": unknown, "not applicable": 0}
        outcome = next((word for word, count in counts.items() if count), "not applicable")
        self._checks[name] = {"rule": name, "outcome": outcome, "needs": needs}
        self._checks[name] |= {word.replace(" ", "_"): count for word, count in counts.items()}

    def _part(self, name: str) -> str:
        """The part of the step that a rule saves."""
        rule = self._rules[name]
        if rule.table == TASKS:
            return rule.time
        return self._recording.others[rule.table].about.time or rule.table

    def merged(self, of_tasks: pd.DataFrame | None) -> pd.DataFrame:
        """All the findings, the largest first. ``of_tasks`` is None for a profile with no tasks."""
        own = pd.DataFrame(columns=_COLUMNS) if of_tasks is None else of_tasks
        own = own.assign(table=TASKS)
        if not self._found:
            return own
        parts = [pd.DataFrame(self._found), own.assign(whole_us=own["at_stake_us"])]
        table = pd.concat([part for part in parts if len(part)], ignore_index=True)
        savings = self._counted_once(table)
        shared = table["whole_us"].to_numpy(float) - savings
        is_less = shared > _NOTHING_US
        table.loc[is_less, "evidence"] += np.array(
            [
                " " + tr("Other findings count another {time} of this saving.", time=time_text(us))
                for us in shared[is_less]
            ],
            object,
        )
        table["at_stake_us"], table["type"] = savings, table["type"].astype(own["type"].dtype)
        order = np.argsort(-savings, kind="stable")
        kept = order[(~is_less | (savings > _NOTHING_US))[order]]
        return table.take(kept).reindex(columns=own.columns).reset_index(drop=True)

    def _counted_once(self, findings: pd.DataFrame) -> Floats:
        """The savings, where each table keeps its excess over the others in a part of the step."""
        rules, names = pd.factorize(findings["rule"])
        parts = np.array([self._part(name) for name in names])[rules]
        savings = findings["at_stake_us"].to_numpy(float, copy=True)
        for rows in (parts == part for part in set(map(self._part, names))):
            of_table = pd.factorize(findings["table"].to_numpy()[rows])[0]
            totals: Any = np.bincount(of_table, np.nan_to_num(savings[rows]))
            savings[rows] *= (_excesses(totals) / np.where(totals == 0, np.inf, totals))[of_table]
        return savings

    def unchecked_notes(self) -> Iterator[str]:
        by_need: dict[str, list[str]] = {}
        for name, check in self._checks.items():
            if check["outcome"] == "not collected":
                by_need.setdefault(check["needs"], []).append(name)
        return (
            tr("Not checked: {rules}. {why}", rules=listing(names), why=needs)
            for needs, names in by_need.items()
        )

    def checks(self, of_tasks: Noted | None, findings: pd.DataFrame) -> Noted:
        """A rule's saving is what it adds to ``findings``."""
        rows = [] if of_tasks is None else of_tasks.to_dict("records")
        table = pd.DataFrame([*rows, *(self._checks[n] for n in self._rules if n in self._checks)])
        savings = findings.groupby("rule")["at_stake_us"].sum(min_count=1)
        listed = savings.reindex(table["rule"], fill_value=0.0).to_numpy(float)
        table["time_share"] = table.get("time_share", np.nan)
        is_kernels = [
            (r.table, r.time) == (TASKS, "kernel")
            for r in map(self._rules.__getitem__, table["rule"])
        ]
        table["at_stake_us"] = np.where(is_kernels, table.get("at_stake_us", 0.0), listed)
        return noted(table, [] if of_tasks is None else of_tasks.notes)

    @property
    def stands_alone(self) -> bool:
        """Whether there is nothing for the rules on tasks to add.

        The built-in ones judge a device's kernels, and a simulation's tasks are instructions.
        """
        recording = self._recording
        if not any(self._rules[name].table in recording.others for name in self._checks):
            return False
        is_built_in = of_the_tasks(self._rules).items() <= Rules().items()
        return recording.tasks is None or (recording.is_simulated and is_built_in)

    def notes(self, findings: pd.DataFrame) -> list[str]:
        """For findings that stand alone."""
        checked = sum(each["outcome"] in ("fired", "passed") for each in self._checks.values())
        own = [tr("Rules that applied and were checked: {n}. Savings are modelled.", n=checked)]
        own += [
            tr("The cycles are modelled by the vendor's simulator.")
        ] * self._recording.is_simulated
        return [*own, *_unknown_savings(findings), *self.unchecked_notes()]

    def __bool__(self) -> bool:
        return bool(self._checks)
