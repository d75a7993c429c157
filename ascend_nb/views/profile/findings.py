"""What is worth fixing, and what each rule could check."""

from typing import Any

from markupsafe import Markup

from ascend_nb.locale import marked, tr
from ascend_nb.profile.api import TASKS, value_text
from ascend_nb.views.profile.analyses import Analyses, selecting
from ascend_nb.views.screen import Screen
from ascend_nb.views.templates import templates

render = templates(__package__)
TITLE = marked("Findings")
_TABS = {"gaps": "Idle", "collectives": "Communication", "links": "Communication"}
_TABS |= {"memory": "Memory", "allocations": "Memory"}


def is_offered(shown: Analyses) -> bool:
    return shown.details.has_findings


def html(shown: Analyses, screen: Screen) -> Markup:
    every, rules = shown.findings(), shown.profile.rules
    kind = screen.chosen("type", ["", *every["type"][_covers_shapes(every)]])
    frame = shown.findings(type=kind) if kind else every

    def target(row: Any) -> tuple[str, str] | None:
        rule = rules[row["rule"]]
        if rule.time == "idle" and screen.interactive and "gaps" in shown.profile.tables:
            return "locate", "Idle"
        if rule.time == "idle" or rule.table != TASKS:
            tab = _TABS.get("gaps" if rule.table == TASKS else rule.table)
            return ("choose tab", tab) if tab else None
        is_folded = row["kernels"] > 1 and screen.interactive
        return ("choose type", row["type"]) if is_folded else selecting(row)

    table = screen.table("findings", frame, rows=6, css="anb-findings", label=tr(TITLE))
    table.select(target, shown.is_selected(frame))
    checks = screen.table("checks", shown.checks(), rows=None, label=tr("Checks"))
    values = {"rules": rules, "value_text": value_text, "notes": frame.notes}
    return render("findings", table=table, checks=checks, kind=kind, **values)


def _covers_shapes(findings: Any) -> Any:
    return findings["type"].notna() & (findings["kernels"] > 1)
