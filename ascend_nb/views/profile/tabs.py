"""The tabs of the profile explorer, which are also the sections of the report."""

from ascend_nb.views.profile import (
    communication,
    comparison,
    findings,
    hotspots,
    idle,
    memory,
    modules,
    roofline,
    timeline,
)
from ascend_nb.views.screen import Tab

PROFILE_TABS: list[Tab] = [
    hotspots,
    findings,
    timeline,
    roofline,
    modules,
    communication,
    idle,
    memory,
    comparison,
]
