"""Cycles against shape, with the cliffs between the vendor's paths."""

from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes

from ascend_nb.errors import AscendError
from ascend_nb.plot.theme import BAD, GOOD, INK, LINE, MARKERS, SERIES, axes, plain_axes

INCHES = (8.0, 4.2)
_COLUMNS = {"op", "dtype", "model", "rows", "columns", "path", "fits"}
_COLUMNS |= {"vendor_cycles", "found_cycles"}


def cliffs(sweep: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the result of ``anb.schedule.sweep``: the vendor's cycles by path, and the search's."""
    if not isinstance(sweep, pd.DataFrame) or sweep.empty or _COLUMNS - set(sweep):
        raise AscendError("cliffs draws the table that anb.schedule.sweep returns.")
    along, fixed = ("rows", "columns") if sweep["rows"].nunique() > 1 else ("columns", "rows")
    if len(sweep[[fixed, "op", "dtype", "model"]].drop_duplicates()) > 1:
        raise AscendError("cliffs draws one op, with either its rows or its columns varying.")
    ax = axes(ax, INCHES)
    sweep, first = sweep.sort_values(along), sweep.iloc[0]
    ax.plot(sweep[along], sweep["vendor_cycles"], color=LINE, linewidth=1)
    styles = cycle(zip(MARKERS, SERIES, strict=True))
    for path, part in sweep.groupby("path", sort=False):
        marker, colour, size = ("*", BAD, 120) if "fast" in str(path) else (*next(styles), 20)
        points = part[along], part["vendor_cycles"]
        ax.scatter(*points, size, colour, marker=marker, zorder=3, label=f"vendor: {path}")
    if not (unfit := sweep[~sweep["fits"]]).empty:
        points, label = (unfit[along], unfit["vendor_cycles"]), "vendor: overflows the buffer"
        ax.scatter(*points, 90, facecolors="none", edgecolors=INK, linewidths=0.7, label=label)
    if not (found := sweep.dropna(subset="found_cycles")).empty:
        cycles = found["found_cycles"].astype(float)
        ax.plot(found[along], cycles, ".--", color=GOOD, linewidth=1.2, label="found by search")
    ax.set_title(f"{first['op']} {first['dtype']}, {first[fixed]} {fixed}", color=INK, loc="left")
    plain_axes(ax, f"Valid {along}", f"Modelled cycles ({first['model']} model)")
    ax.set_ylim(bottom=0)
    ax.legend(frameon=False, labelcolor=INK, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
