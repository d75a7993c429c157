"""The latency explorer's views, as HTML."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd
from markupsafe import Markup

from ascend_nb.latency import LatencyFit, Sweep, Timeline
from ascend_nb.latency._costs import cautions, weaknesses_of
from ascend_nb.latency._kernels import Tiling
from ascend_nb.latency._model import MEANING, PIPE_OF, pipe_label, unknown_note
from ascend_nb.latency._ops import GETS_FALLBACK
from ascend_nb.latency._reductions import Reduction, reductions
from ascend_nb.plot import latency_charts as plots
from ascend_nb.plot import timeline_chart as _latency_timeline
from ascend_nb.plot.theme import inline_svg
from ascend_nb.views.api import templates

render = templates(__package__)
ZOOMS = (40, 400)
"""The numbers of ops that the timeline can be cut down to."""
_TABLE_BYTES = [256, 8192, 65536]
_PER = {"flops": (1e9, "GFLOP"), "bytes": (1e6, "MB"), "elements": (1e6, "M elements")}
_MOST_TILINGS, _MOST_STEPS = 8, 12


def _chart(
    draw: Callable[[Any], object],
    label: str,
    inches: tuple[float, float] = plots.INCHES,
    left: float = 0.85,
    legend_rows: int = 2,
) -> Markup:
    def placed(ax: Any) -> None:
        box = ax.get_position()
        height = box.height - (0.08 + 0.19 * legend_rows) / inches[1]
        ax.set_position((box.x0, box.y0, box.width - 0.3 / inches[0], height))
        draw(ax)

    return Markup(inline_svg(placed, inches, label, (left, 0.45)))


def timeline_view(title: str, timeline: Timeline, zoom: int, *, interactive: bool) -> str:
    """``zoom`` is the number of ops to show, or 0 for all."""
    zooms = [count for count in ZOOMS if 1.5 * count < len(timeline._ran)]
    zoom = zoom if zoom in zooms else 0
    cycles = (0, int(timeline._ran["end"].nsmallest(zoom).max())) if zoom else None
    draw = partial(_latency_timeline.timeline, timeline, cycles=cycles)
    label = "Modelled timeline of the pipes, and occupancy of the buffers"
    path = timeline.critical_path
    return render(
        "timeline",
        title=title,
        timeline=timeline,
        chart=_chart(draw, label, _latency_timeline.inches(timeline), 1.1, 1),
        zoom=zoom,
        zooms=zooms,
        pipes=timeline.pipes.assign(pipe=timeline.pipes["pipe"].map(pipe_label)).itertuples(),
        peaks=list(timeline.occupancy.groupby("space", sort=False)["live_bytes"].max().items()),
        waits=path["waited_for"][1:].value_counts().items(),
        steps=list(path.head(_MOST_STEPS).itertuples()),
        links=reductions(timeline._graph),
        interactive=interactive,
    )


def sweep_view(sweep: Sweep | None, tiling: Tiling, *, interactive: bool) -> str:
    if sweep is None:
        return render("sweep", sweep=None)
    rows = sweep.frame[sweep._fits].to_dict("records")
    ranked = [(rank, sweep._of(row), row) for rank, row in enumerate(rows, 1)]
    return render(
        "sweep",
        sweep=sweep,
        chart=_chart(partial(plots.tilings, sweep), "Modelled cycles against tile size"),
        rows=[each for each in ranked if each[0] <= _MOST_TILINGS or each[1] == tiling],
        tiling=tiling,
        interactive=interactive,
    )


def ops_view(curves: pd.DataFrame, links: Sequence[Reduction], *, interactive: bool) -> str:
    rows, touched = [], dict[str, list[str]]()
    for (op, source), line in curves.groupby(["op", "source"], sort=False):
        pipe = pipe_label(PIPE_OF[op]) if op in PIPE_OF else "none"
        rows.append((op, pipe, source, line["cycles"][line["bytes"].isin(_TABLE_BYTES)].tolist()))
        for weakness in weaknesses_of(str(op), str(source)):
            touched.setdefault(weakness, []).append(str(op))
    unknown = filter(None, (unknown_note(op, GETS_FALLBACK) for op in curves["op"].unique()))
    draw, label = partial(plots.op_curves, curves), "Modelled cycles of each op against size"
    return render(
        "ops",
        chart=_chart(draw, label, legend_rows=math.ceil(len(rows) / 3)),
        sizes=_TABLE_BYTES,
        rows=rows,
        cautions=[*unknown, *cautions(touched, "here")],
        links=links,
        interactive=interactive,
    )


def fit_view(fit: LatencyFit | None, kind: str | None, shapes: str, *, interactive: bool) -> str:
    """``kind`` is the op type on show, or None for all, and ``shapes`` a kernel to predict."""
    if fit is None:
        return render("fit", fit=None, interactive=interactive)
    is_fitted = fit.frame["slope_us"].notna()
    draw = partial(plots.predictions, fit, type=kind)
    return render(
        "fit",
        fit=fit,
        kind=kind,
        per=_PER,
        chart=is_fitted.any() and _chart(draw, "Measured beside predicted durations"),
        fitted=list(fit.frame[is_fitted].itertuples()),
        unfitted=list(fit.frame[~is_fitted].itertuples()),
        prediction=fit.predict(kind, shapes) if kind and shapes.strip() else None,
        interactive=interactive,
    )


def weaknesses_view() -> str:
    return render("weaknesses", facts=[w["fact"] for w in MEANING["weakness"].values()])
