"""The kernel's tilings, fastest first."""

import json
from functools import partial

from markupsafe import Markup

from ascend_nb.latency.api import SweepDetails
from ascend_nb.locale import marked, tr
from ascend_nb.plot.api import latency_charts
from ascend_nb.views.api import Screen, templates
from ascend_nb.widgets.latency.results import Results

render = templates(__package__)
TITLE = marked("Sweep")
INPUTS: tuple[str, ...] = ("kernel", "target", "sweep")


def html(shown: Results, screen: Screen) -> Markup:
    if (sweep := shown.sweep) is None:
        return Markup() if shown.tiling else render("sweep", sweep=None)
    details = SweepDetails(sweep)
    frame = details.fitting
    tilings = frame[details.sizes].to_dict("records")
    is_current = [tiling == shown.tiling for tiling in tilings]
    rows = frame.drop(columns=details.sizes).assign(rank=range(1, len(frame) + 1))
    table = screen.table("tilings", rows, rows=8, exported=frame.take, label=tr("Tilings"))
    table.select(
        lambda row: ("tiling", json.dumps(tilings[row["rank"] - 1])), is_current, follow=False
    )
    draw = partial(latency_charts.tilings, sweep)
    return render(
        "sweep",
        sweep=sweep,
        details=details,
        table=table,
        tilings=tilings,
        rank=any(is_current) and is_current.index(True) + 1,
        chart=shown.chart(tr("Modelled cycles against tile size"), sweep, draw),
    )
