"""A model for each op type of a profile."""

from functools import partial

from markupsafe import Markup

from ascend_nb.latency.api import FitDetails
from ascend_nb.locale import marked, tr
from ascend_nb.plot.api import latency_charts
from ascend_nb.profile.api import ProfileDetails
from ascend_nb.views.api import Screen, templates
from ascend_nb.widgets.latency.results import Results

render = templates(__package__)
TITLE = marked("Fit")
INPUTS: tuple[str, ...] = ("profile",)
_PER = {"flops": (1e9, "GFLOP"), "bytes": (1e6, "MB"), "elements": (1e6, marked("M elements"))}
_MODELS = {"line": marked("straight line"), "corrected estimate": marked("corrected estimate")}


def html(shown: Results, screen: Screen) -> Markup:
    fit, chosen = shown.fit, shown.op_type
    if fit is None:
        return render("fit", details=None, screen=screen)
    details, is_fitted = FitDetails(fit), fit.frame["model"].notna()
    table = screen.table("fit", fit.frame[is_fitted], label=tr("Fit"))
    table.select(
        lambda row: ("type", "" if row["type"] == chosen else row["type"]),
        fit.frame["type"][is_fitted] == chosen,
    )
    label = tr("Measured and predicted durations")
    draw = partial(latency_charts.predictions, fit, type=chosen)
    return render(
        "fit",
        details=details,
        profile=ProfileDetails(details.profile).title,
        table=table,
        chosen=chosen,
        per=_PER,
        models=_MODELS,
        chart=is_fitted.any() and shown.chart(label, (fit, chosen), draw),
        unfitted=list(fit.frame[~is_fitted].itertuples()),
        prediction=shown.prediction,
    )
