"""When each pipe works, and how full each buffer is."""

from markupsafe import Markup

from ascend_nb.common.numbers import bytes_text
from ascend_nb.errors import listing
from ascend_nb.lanes.api import Span
from ascend_nb.latency.api import TimelineDetails, pipe_label, source_label
from ascend_nb.locale import marked, tr
from ascend_nb.views.api import Screen, templates
from ascend_nb.widgets.latency.results import Results

render = templates(__package__)
TITLE = marked("Timeline")
INPUTS: tuple[str, ...] = ("kernel", "target", "tiling")
_FIRST_OPS = 40


def first_window(shown: Results) -> Span | None:
    """A long run opens on its first ops, where single ops can be told apart."""
    ends = TimelineDetails(shown.timeline).ran["end"]
    return (0, int(ends.nsmallest(_FIRST_OPS).max())) if len(ends) > 1.5 * _FIRST_OPS else None


def _wait_label(waited_for: str) -> str:
    labels = {"start": tr("nothing"), "data": tr("its input data"), "pipe": tr("its pipe")}
    return labels.get(waited_for) or tr("room in {space}", space=waited_for)


def upshot(shown: Results, screen: Screen) -> Markup:
    """What goes above the lanes."""
    title = shown.kernel.name if shown.kernel else tr("Your graph")
    return render(
        "upshot",
        title=title,
        screen=screen,
        timeline=shown.timeline,
        details=TimelineDetails(shown.timeline),
    )


def html(shown: Results, screen: Screen) -> Markup:
    """The explorer puts the summary and the live lanes above this."""
    timeline = shown.timeline
    peaks = timeline.occupancy.groupby("space", sort=False)["live_bytes"].max()
    waits = timeline.critical_path["waited_for"][1:].value_counts()
    return render(
        "timeline",
        timeline=timeline,
        details=TimelineDetails(timeline),
        screen=screen,
        pipe_label=pipe_label,
        source_label=source_label,
        wait_label=_wait_label,
        peaks=listing(
            f"{space} "
            + tr(
                "{used} of {room}",
                used=bytes_text(peak),
                room=bytes_text(timeline.capacity_bytes[str(space)]),
            )
            for space, peak in peaks.items()
        ),
        waits=listing(f"{_wait_label(str(reason))} ({count:,})" for reason, count in waits.items()),
    )
