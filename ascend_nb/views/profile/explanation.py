"""One kernel, compared with a pinned one or else with the same kernel in the baseline."""

from contextlib import suppress
from functools import partial

from markupsafe import Markup

from ascend_nb.common import numbers
from ascend_nb.errors import AscendError
from ascend_nb.formula.api import Spread
from ascend_nb.locale import marked, tr
from ascend_nb.profile.api import Explanation, KernelDetails, evidence_text, value_text
from ascend_nb.views.profile.analyses import Analyses
from ascend_nb.views.screen import Screen
from ascend_nb.views.templates import templates

render = templates(__package__)
_SPREAD = {
    "min_us": marked("min"),
    "median_us": marked("median"),
    "p95_us": "p95",
    "max_us": marked("max"),
    "std_us": marked("std"),
}
_MEASURES = {
    "calls": marked("calls"),
    "total_us": marked("total duration"),
    "mean_us": marked("mean duration"),
    "min_us": marked("min duration"),
    "median_us": marked("median duration"),
    "p95_us": marked("p95 duration"),
    "max_us": marked("max duration"),
    "std_us": marked("std of the duration"),
    "mfu": "MFU",
    "flops": "FLOPs",
    "bytes": marked("bytes"),
}


def html(
    shown: Analyses, screen: Screen, one: Explanation, pinned: Explanation | None = None
) -> Markup:
    details = KernelDetails(one)
    if (key := ("explanation", details.key)) not in shown.drawings:
        shown.drawings[key] = _charts(one), _in_baseline(shown, details)
    charts, twin = shown.drawings[key]
    beside = None
    if other := pinned or twin:
        measures = one.compare(other)
        is_spread = measures["measure"].str.endswith("_us") & (measures["measure"] != "mean_us")
        beside = measures if max(one.calls, other.calls) > 1 else measures[~is_spread]
    return render(
        "explanation",
        has_timeline=shown.details.has_timeline,
        screen=screen,
        one=one,
        details=details,
        charts=charts,
        spread=Spread(one.durations),
        beside=beside,
        pinned=pinned and KernelDetails(pinned).title,
        evidence_text=evidence_text,
        value_text=value_text,
        measure_text=_measure_text,
        measure_label=_measure_label,
        spread_labels=_SPREAD,
    )


def _charts(one: Explanation) -> dict[str, Markup]:
    from ascend_nb.plot.api import core_diagram, inline_svg, pipes_chart

    charts, details = {}, KernelDetails(one)
    if len(one.pipes):
        draw = partial(pipes_chart.pipes, one)
        charts["pipes"] = inline_svg(draw, pipes_chart.inches(one), tr("Pipes"), margins=(1.5, 0.5))
    if details.chips and details.mean("on_cores"):
        charts["core"] = inline_svg(
            partial(core_diagram.traffic, one), core_diagram.INCHES, tr("Traffic")
        )
    return {name: Markup(svg) for name, svg in charts.items()}


def _in_baseline(shown: Analyses, details: KernelDetails) -> Explanation | None:
    with suppress(AscendError):  # it has no such kernel
        other = shown.baseline and shown.baseline.explain(*details.key)
        if other and KernelDetails(other).key == details.key:
            return other
    return None


def _measure_label(measure: str) -> str:
    """The label of a row of ``Explanation.compare``."""
    pipe, _, unit = measure.partition(" [")
    if unit:
        return tr("{pipe} busy", pipe=tr(pipe)) if unit == "us]" else f"{tr(pipe)} [{unit}"
    return tr(_MEASURES[measure]) if measure in _MEASURES else measure


def _measure_text(value: float, measure: str) -> str:
    """A value of ``Explanation.compare``, in the unit of its row."""
    if measure.endswith(("_us", "[us]")):
        return numbers.time_text(value)
    if unit := {"flops": "FLOP", "bytes": "B"}.get(measure):
        return numbers.amount_text(value, unit)
    return numbers.share_text(value) if measure == "mfu" else numbers.number_text(value)
