"""The tabs of the profile explorer, which are also the sections of the report."""

from ascend_nb.views.profile import (
    communication,
    comparison,
    findings,
    hotspots,
    memory,
    roofline,
    timeline,
)
from ascend_nb.views.screen import Tab

PROFILE_TABS: list[Tab] = [
    hotspots,
    findings,
    timeline,
    roofline,
    communication,
    memory,
    comparison,
]
