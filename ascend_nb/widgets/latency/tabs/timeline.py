"""When each pipe works, and how full each buffer is."""

from functools import partial

from markupsafe import Markup

from ascend_nb.latency.api import TimelineDetails, pipe_label
from ascend_nb.plot.api import timeline_chart
from ascend_nb.views.api import Screen, templates
from ascend_nb.widgets.latency.results import Results

render = templates(__package__)
TITLE = "Timeline"
INPUTS: tuple[str, ...] = ("kernel", "target", "tiling")
_ZOOMS = (40, 400)
"""The numbers of ops that the chart can be cut down to."""


def html(shown: Results, screen: Screen) -> Markup:
    timeline, details = shown.timeline, TimelineDetails(shown.timeline)
    zooms = [count for count in _ZOOMS if 1.5 * count < len(details.ran)]
    zoom = int(screen.chosen("zoom", map(str, [*zooms, 0])))
    cycles = (0, int(details.ran["end"].nsmallest(zoom).max())) if zoom else None
    chart = shown.chart(
        "Modelled timeline of the pipes, and occupancy of the buffers",
        (timeline, zoom),
        partial(timeline_chart.timeline, timeline, cycles=cycles),
        inches=timeline_chart.inches(timeline),
        left=1.1,
        legend_rows=1,
    )
    return render(
        "timeline",
        title=shown.kernel.name if shown.kernel else "Your graph",
        timeline=timeline,
        details=details,
        screen=screen,
        chart=chart,
        zoom=zoom,
        zooms=zooms,
        pipe_label=pipe_label,
        peaks=list(timeline.occupancy.groupby("space", sort=False)["live_bytes"].max().items()),
        waits=timeline.critical_path["waited_for"][1:].value_counts().items(),
    )
