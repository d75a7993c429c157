"""The cost of single ops against their size."""

import math
from functools import partial

import pandas as pd
from markupsafe import Markup

from ascend_nb.latency.api import (
    GETS_FALLBACK,
    MEANING,
    PIPE_OF,
    Reduction,
    cautions,
    pipe_label,
    source_label,
    unknown_note,
    weaknesses_of,
)
from ascend_nb.locale import marked, tr
from ascend_nb.plot.api import latency_charts
from ascend_nb.views.api import Screen, templates
from ascend_nb.widgets.latency.results import Results

render = templates(__package__)
TITLE = marked("Ops")
INPUTS: tuple[str, ...] = ("ops", "target")
_SIZES = {f"cycles_at_{size}_bytes": size for size in (256, 8192, 65536)}
_LINKED_TILE = 64, 128


def html(shown: Results, screen: Screen) -> Markup:
    curves, rows, touched = shown.curves, [], dict[str, list[str]]()
    for op, line in curves.groupby("op", sort=False):
        source = line["source"].iloc[0]
        pipe = pipe_label(PIPE_OF[str(op)]) if op in PIPE_OF else tr("none")
        rows.append((op, pipe, source, *line["cycles"][line["bytes"].isin(_SIZES.values())]))
        for weakness in weaknesses_of(str(op), str(source), arch=line["arch"].iloc[0]):
            touched.setdefault(weakness, []).append(str(op))
    ops, (dtype, arch) = list(curves["op"].unique()), curves[["dtype", "arch"]].iloc[0]
    unknown = filter(None, (unknown_note(op, GETS_FALLBACK) for op in ops))
    chart = shown.chart(
        tr("Modelled cycles of each op against size"),
        (ops, dtype, arch, curves["cycles"].tolist()),
        partial(latency_charts.op_curves, curves),
        legend_rows=math.ceil(len(ops) / 3),
    )
    frame = pd.DataFrame(rows, columns=["op", "pipe", "source", *_SIZES])
    return render(
        "ops",
        chart=chart,
        table=screen.table("ops", frame, rows=12, label=tr("Ops")),
        sizes=_SIZES,
        source_label=source_label,
        cautions=[*unknown, *cautions(touched, "here")],
        links=[Reduction(op, *_LINKED_TILE, dtype) for op in ops if op in MEANING["reduction"]],
    )
