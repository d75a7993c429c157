"""The parts of the precision explorer, as HTML."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes

from ascend_nb.locale import tr, trc
from ascend_nb.plot.api import inline_svg
from ascend_nb.plot.api import precision_charts as plots
from ascend_nb.precision.api import (
    STATISTICS,
    STATUSES,
    TENSOR,
    RankStep,
    TreeNode,
    frame_text,
    histogram,
    magnitudes,
    source_line,
    status_label,
)
from ascend_nb.views.api import Screen, templates

render = partial(templates(__package__), status_label=status_label)
MOST_ROWS = 40
MOST_BRANCHES = 300
_PLOT_AREA = (0.125, 0.19, 0.835, 0.68)
_PICTURE_AREA = (0.125, 0.19, 0.8, 0.68)  # with room for half of a long last tick label
Branch = tuple[str, ...]


def _svg(draw: Callable[[Axes], object], label: str, *, is_picture: bool = False) -> Markup:
    def placed(ax: Axes) -> None:
        ax.set_position(_PICTURE_AREA if is_picture else _PLOT_AREA)
        draw(ax)

    return Markup(inline_svg(placed, (5.0 if is_picture else 6.2, 2.3), label))


class Charts:
    """Drawn once for a step and rank. The selection is a line laid over them."""

    def __init__(self, part: RankStep) -> None:
        self._svgs = [
            _svg(partial(plots.draw_headroom, part), tr("Headroom along the execution order"))
        ]
        if part.pair:
            self._svgs[:0] = [
                _svg(partial(plots.draw_errors, part), tr("Error along the execution order"))
            ]
        self._first, self._last = plots.extent(part)

    def html(self, position: int) -> str:
        share = (position - self._first) / (self._last - self._first)
        return render("charts", svgs=self._svgs, across=_PLOT_AREA[0] + share * _PLOT_AREA[2])

    def position_at(self, across: float) -> int:
        share = (across - _PLOT_AREA[0]) / _PLOT_AREA[2]
        return round(self._first + share * (self._last - self._first))


def tree_html(part: RankStep, opened: set[Branch], position: int) -> str:
    selected = tuple(part.branch(position))

    def lines(node: TreeNode, above: Branch) -> Iterator[dict[str, Any]]:
        for label, child in node.children.items():
            branch = (*above, label)
            is_open = branch in opened
            yield {
                "node": child,
                "branch": branch,
                "is_open": is_open,
                "is_selected": branch == selected,
            }
            if is_open:
                yield from lines(child, branch)

    every = list(lines(part.tree, ()))
    middle = next((at for at, line in enumerate(every) if line["is_selected"]), 0)
    start = max(min(middle - MOST_BRANCHES // 2, len(every) - MOST_BRANCHES), 0)
    return render(
        "tree",
        lines=every[start : start + MOST_BRANCHES],
        hidden=max(len(every) - MOST_BRANCHES, 0),
        statuses=STATUSES,
        has_modules=any(entry.is_module for entry in part.entries),
    )


def _worst_first(rows: pd.DataFrame) -> "pd.Index[int]":
    return rows.iloc[::-1].sort_values("status", kind="stable").index


def tensor_to_draw(part: RankStep, position: int, chosen: int | None) -> int | None:
    """The chosen row, or else the most serious one that has a saved tensor."""
    saved = part.saved(position)
    return next((at for at in (chosen, *_worst_first(part.rows(position))) if at in saved), None)


def entry_html(
    part: RankStep, screen: Screen, position: int, drawn: int | None, pictures: list[Markup]
) -> str:
    entry, every = part.entries[position], part.rows(position)
    rows = every.loc[_worst_first(every)[:MOST_ROWS]].sort_index()
    stack = part.trace_of(position).stack(entry)
    return render(
        "entry",
        table=screen.table(
            "slots", rows.assign(at=rows.index), rows=None, label=tr("Inputs and outputs")
        ),
        sides=partial(_sides, part),
        is_pair=bool(part.pair),
        entry=entry,
        bench_names=rows["bench_entry"].dropna().tolist() if part.pair else [],
        position=position,
        count=len(part.entries),
        notes=rows[["slot", "note"]].dropna().to_numpy() if part.pair else [],
        hidden=len(every) - len(rows),
        source=source_line(stack),
        stack=[frame_text(frame) for frame in stack[:100]],
        saved=dict(islice(part.saved(position).items(), MOST_ROWS)),
        drawn=drawn,
        pictures=pictures,
    )


def pictures(part: RankStep, at: int) -> list[Markup]:
    tensors = part.tensors(at)
    title = trc("of two tensors", "Difference") if part.pair else tr("Magnitude")
    bars = partial(plots.draw_histogram, histogram(tensors))
    picture = partial(plots.draw_map, magnitudes(tensors), title)
    return [
        _svg(bars, tr("Histogram of the values"), is_picture=True),
        _svg(
            picture,
            tr("Map of the difference") if part.pair else tr("Map of the magnitude"),
            is_picture=True,
        ),
    ]


def table_html(part: RankStep, screen: Screen, rows: pd.DataFrame, position: int) -> str:
    table = screen.table(
        "precision",
        rows.assign(at=rows.index),
        noun="row",
        label=tr("Precision"),
        css="anb-statistics",
        formats=("csv", "xlsx"),
        exported=lambda picks: rows.iloc[picks],
        nan_at={name: mask[rows.index] for name, mask in part.recorded_nans.items()},
    )
    table.select(lambda row: ("select", str(row["position"])), rows["position"] == position)
    return render("rows", table=table, sides=partial(_sides, part), is_pair=bool(part.pair))


def _sides(part: RankStep, at: int, name: str) -> list[Any]:
    """Each run's statistic as it was recorded, since the frame does not tell NaN from unknown.

    An argument that is not a tensor has one value, which stands under "max".
    """
    sides = part.sides(at)
    if name != "max" and not any(side.kind == TENSOR for side in sides):
        return []
    return [side.statistics[STATISTICS.index(name)] for side in sides]
