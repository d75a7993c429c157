"""A profile's title, its notes, and where its time went."""

from collections.abc import Container

from markupsafe import Markup

from ascend_nb.views.profile.analyses import Analyses
from ascend_nb.views.screen import Screen
from ascend_nb.views.templates import templates

render = templates(__package__)
_TABS = {"compute": "Hotspots", "communication": "Communication", "idle": "Idle"}


def html(shown: Analyses, screen: Screen, tabs: Container[str]) -> Markup:
    """Each part of the step leads to its tab, if that is among ``tabs``."""
    links = {part: screen.link("choose tab", tab) for part, tab in _TABS.items() if tab in tabs}
    devices, checks = shown.breakdown(), shown.checks()
    is_simulated = shown.details.origin == "simulated"
    judged = checks["fired"] + checks["passed"] if is_simulated else checks["time_share"]
    return render(
        "summary",
        details=shown.details,
        devices=len(devices),
        times=shown.times(),
        links=links,
        shown=shown,
        interactive=screen.interactive,
        findings=shown.findings(),
        is_simulated=is_simulated,
        is_checked=bool(judged.gt(0).any()),
    )
