"""A profile's title, its notes, and where its time went."""

from markupsafe import Markup

from ascend_nb.profile.api import PARTS
from ascend_nb.views.profile.analyses import Analyses
from ascend_nb.views.templates import templates

render = templates(__package__)


def html(shown: Analyses) -> Markup:
    devices = shown.breakdown()
    return render(
        "summary",
        details=shown.details,
        devices=len(devices),
        times=devices[PARTS].sum(min_count=1),
        findings=shown.findings(),
        is_checked=bool(shown.checks()["time_share"].gt(0).any()),
    )
