"""Why the device was idle: from a cause to a gap, to its line, and to that line's kernels."""

from markupsafe import Markup

from ascend_nb.locale import marked, tr
from ascend_nb.profile.api import CAUSES, stored
from ascend_nb.views.profile.analyses import Analyses
from ascend_nb.views.profile.step_parts import kernels_table, render, unread
from ascend_nb.views.screen import Screen

TITLE = marked("Idle")
_GAPS = "gaps"


def is_offered(shown: Analyses) -> bool:
    return _GAPS in shown.profile.tables


def html(shown: Analyses, screen: Screen) -> Markup:
    if not shown.details.has_host_at_hand:
        return unread(shown, screen)
    gaps, causes = shown.gaps(shown.step)
    cause = screen.chosen("cause", ["", *causes["cause"]])
    by_cause = screen.table("causes", causes, rows=None, label=tr("Causes"))
    by_cause.select(
        lambda row: ("choose cause", "" if row["cause"] == cause else row["cause"]),
        causes["cause"] == cause,
    )
    gaps = gaps[gaps["cause"] == cause] if cause else gaps
    number = screen.choices.get("gap", "")
    is_chosen = gaps["gap"] == (int(number) if number.isdecimal() else -1)
    longest = screen.table("gaps", gaps, rows=8, noun="gap", label=tr("Gaps"))
    longest.select(lambda row: ("choose gap", str(row["gap"])), is_chosen)
    gap = next(iter(gaps[is_chosen].to_dict("records")), None)
    line = screen.choices.get("line") if gap else None
    line = line if gap and line in (gap["source"], gap["cause_source"]) else None
    return render(
        "idle",
        screen=screen,
        by_cause=by_cause,
        longest=longest,
        meanings=CAUSES,
        gap=gap,
        line=line,
        kernels=line and kernels_table(shown, screen, "source", line),
        notes=stored(shown.details.recording, _GAPS).read()[1],
    )
