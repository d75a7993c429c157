"""The memory curve, its peak, and what held memory at the peak."""

from functools import partial

from markupsafe import Markup

from ascend_nb.errors import AscendError
from ascend_nb.locale import marked, tr
from ascend_nb.profile.api import on_device
from ascend_nb.views.profile.analyses import Analyses
from ascend_nb.views.screen import Screen
from ascend_nb.views.templates import templates

render = templates(__package__)
TITLE = marked("Memory")
_MOST = "bytes = MAX(reserved_bytes)"


def is_offered(shown: Analyses) -> bool:
    return "memory" in shown.profile.tables


def html(shown: Analyses, screen: Screen) -> Markup:
    from ascend_nb.plot.api import inline_svg, memory_chart

    samples, devices, device = None, [], None
    try:
        samples = shown.profile.tables["memory"]
        if len(devices := [str(each) for each in sorted(samples["device"].dropna().unique())]) > 1:
            device = int(float(screen.chosen("memory device", devices)))
        peak = shown.memory_peak(device)
    except AscendError as error:  # the report's other sections must not fail with it
        most = (
            None if samples is None else shown.profile.evaluate(_MOST, "component", table="memory")
        )
        outside = most and screen.table("memory", most.frame, noun="component", label=tr(TITLE))
        return render("memory", peak=None, refusal=str(error), outside=outside)
    if (key := ("memory", device)) not in shown.drawings:
        draw = partial(memory_chart.draw, on_device(samples, peak.device), peak)
        shown.drawings[key] = inline_svg(
            draw, memory_chart.INCHES, tr("Memory over time"), (0.6, 0.5)
        )
    return render(
        "memory",
        peak=peak,
        choice=screen.choice("memory device", tr("Device"), devices) if len(devices) > 1 else "",
        chart=Markup(shown.drawings[key]),
        holders=screen.table("holders", peak.holders, rows=8, noun="holder", label=tr("Holders")),
        outside=len(peak.outside)
        and screen.table(
            "outside", peak.outside, rows=None, label=tr("Held outside the allocator")
        ),
    )
