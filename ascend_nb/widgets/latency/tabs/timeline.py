"""When each pipe works, and how full each buffer is."""

from markupsafe import Markup

from ascend_nb.lanes.api import Span
from ascend_nb.latency.api import TimelineDetails, pipe_label
from ascend_nb.views.api import Screen, templates
from ascend_nb.widgets.latency.results import Results

render = templates(__package__)
TITLE = "Timeline"
INPUTS: tuple[str, ...] = ("kernel", "target", "tiling")
_FIRST_OPS = 40


def first_window(shown: Results) -> Span | None:
    """A long run opens on its first ops, where single ops can be told apart."""
    ends = TimelineDetails(shown.timeline).ran["end"]
    return (0, int(ends.nsmallest(_FIRST_OPS).max())) if len(ends) > 1.5 * _FIRST_OPS else None


def upshot(shown: Results, screen: Screen) -> Markup:
    """What goes above the lanes."""
    title = shown.kernel.name if shown.kernel else "Your graph"
    return render(
        "upshot",
        title=title,
        screen=screen,
        timeline=shown.timeline,
        details=TimelineDetails(shown.timeline),
    )


def html(shown: Results, screen: Screen) -> Markup:
    """The explorer puts the upshot and the live lanes above this."""
    timeline = shown.timeline
    return render(
        "timeline",
        timeline=timeline,
        details=TimelineDetails(timeline),
        screen=screen,
        pipe_label=pipe_label,
        peaks=list(timeline.occupancy.groupby("space", sort=False)["live_bytes"].max().items()),
        waits=timeline.critical_path["waited_for"][1:].value_counts().items(),
    )
