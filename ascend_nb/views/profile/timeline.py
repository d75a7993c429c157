"""What ran when. An explorer puts its live timeline above this tab's hotspots."""

from markupsafe import Markup

from ascend_nb.locale import marked
from ascend_nb.views import timeline
from ascend_nb.views.profile import hotspots
from ascend_nb.views.profile.analyses import Analyses
from ascend_nb.views.screen import Screen

TITLE = marked("Timeline")


def is_offered(shown: Analyses) -> bool:
    return shown.details.has_timeline


def html(shown: Analyses, screen: Screen) -> Markup:
    if screen.interactive:
        return hotspots.html(shown, screen)
    return timeline.still(*shown.timeline or (shown.task_lanes,))
