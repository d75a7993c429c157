"""A profile's title, its notes, and where its time went."""

from collections.abc import Collection

from markupsafe import Markup

from ascend_nb.views.profile.analyses import Analyses
from ascend_nb.views.screen import Screen
from ascend_nb.views.templates import templates

render = templates(__package__)
_TABS = {
    "compute": "Hotspots",
    "communication": "Communication",
    "idle": "Idle",
    "savings": "Findings",
}


def html(shown: Analyses, screen: Screen, tabs: Collection[str]) -> Markup:
    """Each tile leads to its tab, if that is among ``tabs``."""
    links = {part: screen.link("choose tab", tab) for part, tab in _TABS.items() if tab in tabs}
    about = shown.details
    if not tabs:
        about.scope()  # which says that there are no tasks, and what there is
    has_findings = about.has_findings and shown.with_findings
    findings = shown.findings() if has_findings else ()
    return render(
        "summary",
        details=about,
        devices=len(shown.breakdown()),
        times=shown.times(),
        links=links,
        shown=shown,
        interactive=screen.interactive,
        findings=findings,
        is_simulated=about.has_tasks and about.origin == "simulated",
        is_checked=has_findings and (len(findings) > 0 or _is_checked(shown)),
    )


def _is_checked(shown: Analyses) -> bool:
    checks, is_timed = (
        shown.checks(),
        shown.details.has_tasks and shown.details.origin != "simulated",
    )
    judged = checks["time_share"] if is_timed else checks["fired"] + checks["passed"]
    return bool(judged.gt(0).any())
