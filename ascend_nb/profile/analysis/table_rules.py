"""Applying rules to a named table other than the tasks. Its keys take the place of the kernel."""

from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError
from ascend_nb.formula.api import evaluate_in
from ascend_nb.profile import tables
from ascend_nb.profile.analysis.rules import Rule, Rules, evidence_text
from ascend_nb.profile.analysis.tables import noted
from ascend_nb.profile.recording import TASKS, Recording

_APART = (
    "Some findings are from other tables than the tasks: see the column table. Their savings may "
    "overlap those of the rest, so the total above leaves them out."
)


def of_the_tasks(rules: Rules) -> Rules:
    return Rules({name: rule for name, rule in rules.items() if rule.table == TASKS})


def _measured(recording: Recording, rule: Rule) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The keys, and the value and saving, of each group that the rule applies to.

    A value of each row is averaged, and a saving of each row is added up.
    """
    scope = tables.scope_of(recording, rule.table)
    keys = [key for key in tables.stored(recording, rule.table).about.keys if key in scope.names()]
    applies, *lines = (
        " ".join(str(text).splitlines())
        for text in (rule.applies, rule.value, rule.threshold, rule.at_stake)
    )
    sheet = "value = {}\nthreshold = {}\nat_stake = {}".format(*lines)
    is_per_row = "at_stake" in evaluate_in(scope, sheet, keys, applies).per_task
    sheet += (
        f"\n`rule value` = MEAN(value)\n`rule saving` = {'SUM' if is_per_row else 'MAX'}(at_stake)"
    )
    groups = evaluate_in(scope, sheet, keys, applies).per_group
    return groups[keys], groups[["rule value", "rule saving"]].set_axis(["value", "saving"], axis=1)


class TableDiagnosis:
    """Adds the outcomes of such rules to those of the rules on the tasks."""

    def __init__(self, recording: Recording, rules: Rules) -> None:
        self._found: list[dict[str, Any]] = []
        self._checks: list[dict[str, Any]] = []
        for name, rule in rules.items():
            try:
                if rule.table != TASKS:
                    self._apply(recording, name, rule)
            except AscendError as error:
                raise AscendError(f"In rule {name}: {error}") from None

    def _apply(self, recording: Recording, name: str, rule: Rule) -> None:
        if rule.table not in recording.others:
            needs = f"It needs the table {rule.table}. {tables.how_to_capture(rule.table)}"
            return self._check(name, 0, 0, 1, 0.0, needs)
        keys, measured = _measured(recording, rule)
        values, savings = measured["value"].to_numpy(), measured["saving"].clip(lower=0).to_numpy()
        fired = values > rule.threshold if rule.fires == "above" else values < rule.threshold
        for at in np.flatnonzero(fired):
            own = keys.iloc[at].to_dict()
            place = ", ".join(f"{key} {label}" for key, label in own.items())
            self._found.append(
                {field: getattr(rule, field) for field in ("advice", "title", "threshold")}
                | {field: getattr(rule, field) for field in ("method", "source", "table")}
                | {"rule": name, "type": own.get("type"), "at_stake_us": savings[at], "also": ""}
                | {
                    "value": values[at],
                    "evidence": f"{evidence_text(rule, values[at])} Where: {place}.",
                }
            )
        unknown = int(np.isnan(values).sum())
        needs = (rule.needs or f"Its value is missing in the table {rule.table}.") * bool(unknown)
        passed = len(values) - unknown - fired.sum()
        return self._check(name, fired.sum(), passed, unknown, np.nansum(savings[fired]), needs)

    def _check(
        self, name: str, fired: int, passed: int, unknown: int, saving_us: float, needs: str
    ) -> None:
        counts = {"fired": fired, "passed": passed, "not collected": unknown, "not applicable": 0}
        outcome = next((word for word, count in counts.items() if count), "not applicable")
        self._checks.append(
            {"rule": name, "outcome": outcome, "at_stake_us": saving_us, "needs": needs}
            | {word.replace(" ", "_"): count for word, count in counts.items()}
        )

    def findings(self, of_tasks: Any) -> pd.DataFrame:
        """``of_tasks`` is None for a profile with no tasks."""
        columns = ["rule", "type", "input_shapes", "at_stake_us", "evidence", "advice"]
        own = pd.DataFrame(columns=columns) if of_tasks is None else pd.DataFrame(of_tasks)
        own = own.assign(table=TASKS)
        table = pd.DataFrame([*own.to_dict("records"), *self._found])
        table = table.reindex(columns=own.columns.union(table.columns, sort=False))
        table = table.sort_values("at_stake_us", ascending=False, kind="stable", ignore_index=True)
        notes = [] if of_tasks is None else [*of_tasks.notes, *[_APART] * bool(self._found)]
        unchecked = [f"Not checked: {c['rule']}. {c['needs']}" for c in self._checks if c["needs"]]
        return noted(table, [*notes, *unchecked])

    def checks(self, of_tasks: Any) -> pd.DataFrame:
        rows = [] if of_tasks is None else of_tasks.to_dict("records")
        return noted([*rows, *self._checks], getattr(of_tasks, "notes", []))

    def __bool__(self) -> bool:
        return bool(self._checks)
