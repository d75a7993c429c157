"""This run against a baseline: a waterfall from its step to this one, and the rows of each bar."""

from typing import Any

import pandas as pd
from markupsafe import Markup

from ascend_nb.errors import AscendError
from ascend_nb.locale import marked, tr
from ascend_nb.profile.api import ProfileDetails, by_part, gap
from ascend_nb.views.profile.analyses import Analyses, selecting
from ascend_nb.views.screen import Screen
from ascend_nb.views.table import Table
from ascend_nb.views.templates import templates

render = templates(__package__)
TITLE = marked("Compare")
MATCHINGS: dict[str, tuple[str, ...] | None] = {
    marked("Best available"): None,
    marked("Type and shapes"): ("type", "input_shapes"),
    marked("Type"): ("type",),
    marked("Name"): ("name",),
    marked("Op class"): ("op_class",),
}
HOST_MATCHINGS = {
    marked("Host op"): ("host_op",),
    marked("Module"): ("module",),
    marked("Source line"): ("source",),
}


def is_offered(shown: Analyses) -> bool:
    return shown.details.has_tasks


def html(shown: Analyses, screen: Screen) -> Markup:
    if (baseline := shown.baseline) is None:
        return (
            render("comparison", screen=screen, baseline=None) if screen.interactive else Markup()
        )
    has_host = all("host" in run.tables for run in (shown.profile, baseline))
    matchings = MATCHINGS | (HOST_MATCHINGS if has_host else {})
    keys = matchings[screen.chosen("matching", matchings)]
    try:
        frame = shown.changes(keys)
        parts = by_part(frame, shown.profile.steps(), baseline.steps())
        notes: list[str] = list(frame.notes)
        order = parts["delta_us"].abs().sort_values(ascending=False, kind="stable").index
    except AscendError as error:  # with no step to compare, the kernels' totals are still useful
        totals = shown.profile.compare(baseline, keys) if keys else shown.comparison
        frame = totals.rename(columns={"total_us": "step_us"})
        frame = frame.assign(part="compute", what=frame.iloc[:, 0], within_noise=None)
        parts, notes, order = None, [str(error), *totals.notes], pd.Index(["compute"])
    chosen = screen.chosen("part", order)
    rows = {
        part: frame[frame["part"] == part].dropna(axis=1, how="all")
        for part in ([chosen] if screen.interactive else order)
    }
    compute = frame[frame["part"] == "compute"]
    return render(
        "comparison",
        screen=screen,
        baseline=ProfileDetails(baseline).title,
        notes=notes,
        waterfall=None if parts is None else _waterfall(parts),
        chosen=chosen,
        tables={part: _table(shown, screen, part, own) for part, own in rows.items()},
        shared=(compute["status"] == "both").sum(),
        causes=gap(compute),
        matching=screen.choice("matching", tr("Match kernels by"), matchings),
    )


def _table(shown: Analyses, screen: Screen, part: str, rows: pd.DataFrame) -> Table:
    needed = dict.fromkeys([*rows, "status", "calls", "baseline_calls", "within_noise"])
    rows = rows.reindex(columns=list(needed)).reset_index(drop=True)
    noise = rows.pop("within_noise").map(
        {True: marked("within noise"), False: marked("above noise")}
    )
    rows["noise"] = noise.astype(object).mask(
        noise.isna() & (rows["status"] == "both"), marked("unknown")
    )
    if "source" in rows:  # keep the end of a long path
        rows["what"] = rows["what"].str.replace(r"\S*/(?=[^/]+/[^/]+$)", "…/", regex=True)
    name = "compare" if part == "compute" else f"compare_{part}"
    label = tr("Compare") if part == "compute" else tr("Compare: {part}", part=tr(part.title()))
    table = screen.table(name, rows.infer_objects(), label=label)
    if part == "compute" and ("type" in rows or "name" in rows):
        table.select(
            lambda row: selecting(row) if row["status"] in ("both", "new") else None,
            shown.is_selected(rows),
        )
    return table


def _waterfall(parts: pd.DataFrame) -> dict[str, Any]:
    """Where each bar begins, and its length, as shares of the axis.

    The axis leaves out the time that no change reaches, or small changes could not be seen.
    """
    start, end = parts["baseline_us"].sum(), parts["step_us"].sum()
    ends = start + parts["delta_us"].cumsum()
    low, high = min(start, ends.min()), max(start, ends.max())
    origin = max(low - 2 * (high - low), 0) if high - low > 1e-3 else 0
    length = (high - origin) or 1
    bars = parts.assign(
        left=(ends - parts["delta_us"].clip(lower=0) - origin) / length,
        width=parts["delta_us"].abs() / length,
    )
    totals = [{"us": us, "width": (us - origin) / length} for us in (start, end)]
    return {"origin": origin, "totals": totals, "bars": bars.to_dict("index")}
