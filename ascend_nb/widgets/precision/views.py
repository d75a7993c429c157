"""The parts of the precision explorer, as HTML."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes

from ascend_nb.errors import AscendError
from ascend_nb.formula.api import sorted_page
from ascend_nb.plot import precision_charts as plots
from ascend_nb.plot.theme import inline_svg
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
)
from ascend_nb.views.api import templates
from ascend_nb.views.results import PAGE_ROWS, Position

render = templates(__package__)
MOST_ROWS = 40
MOST_BRANCHES = 300
_PLOT_AREA = (0.125, 0.19, 0.835, 0.68)
_PICTURE_INCHES = 5.0
Branch = tuple[str, ...]


def _svg(draw: Callable[[Axes], object], label: str, width_inches: float = 6.2) -> Markup:
    def placed(ax: Axes) -> None:
        ax.set_position(_PLOT_AREA)
        draw(ax)

    return Markup(inline_svg(placed, (width_inches, 2.3), label))


class Charts:
    """Drawn once for a step and rank. The selection is a line laid over them."""

    def __init__(self, part: RankStep) -> None:
        self._svgs = [
            _svg(partial(plots.draw_headroom, part), "Headroom along the execution order")
        ]
        if part.pair:
            self._svgs[:0] = [
                _svg(partial(plots.draw_errors, part), "Error along the execution order")
            ]
        self._first, self._last = plots.extent(part)

    def html(self, position: int) -> str:
        share = (position - self._first) / (self._last - self._first)
        return render(
            "charts", svgs=self._svgs, across=_PLOT_AREA[0] + share * _PLOT_AREA[2]
        )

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


def entry_html(
    part: RankStep, position: int, drawn: int | None, *, interactive: bool = True
) -> str:
    entry, run, rows = part.entries[position], part.trace_of(position), part.rows(position)
    saved = part.saved(position)
    gravest = rows.iloc[::-1].sort_values("status", kind="stable").index
    drawn = next((at for at in (drawn, *gravest) if at in saved), None)
    pictures, problem = [], None
    try:
        pictures = [] if drawn is None else _pictures_of(part, drawn)
    except AscendError as error:
        problem = str(error)
    return render(
        "entry",
        entry=entry,
        position=position,
        count=len(part.entries),
        is_pair=bool(part.pair),
        rows=_records(part, rows.loc[gravest[:MOST_ROWS]].sort_index()),
        hidden=max(len(rows) - MOST_ROWS, 0),
        source=source_line(run.stack(entry)),
        stack=[frame_text(frame) for frame in run.stack(entry)[:100]],
        saved=dict(islice(saved.items(), MOST_ROWS)),
        drawn=drawn,
        pictures=pictures,
        problem=problem,
        interactive=interactive,
    )


def _pictures_of(part: RankStep, at: int) -> list[Markup]:
    tensors = part.tensors(at)
    title = "Difference" if part.pair else "Magnitude"
    bars = partial(plots.draw_histogram, histogram(tensors))
    picture = partial(plots.draw_map, magnitudes(tensors), title)
    return [
        _svg(bars, "Histogram of the values", _PICTURE_INCHES),
        _svg(picture, f"Map of the {title.lower()}", _PICTURE_INCHES),
    ]


def table_html(part: RankStep, rows: pd.DataFrame, place: Position, position: int) -> str:
    last_page = max(len(rows) - 1, 0) // PAGE_ROWS
    place.page = min(max(place.page, 0), last_page)
    start, stop = place.page * PAGE_ROWS, min((place.page + 1) * PAGE_ROWS, len(rows))
    picks: Any = slice(start, stop)
    if place.sort in rows:
        picks = sorted_page(rows[place.sort].array, start, stop, descending=place.descending)
    return render(
        "table",
        rows=_records(part, rows.iloc[picks]),
        is_pair=bool(part.pair),
        place=place,
        selected=position,
        start=start,
        stop=stop,
        total=len(rows),
        last_page=last_page,
    )


def _records(part: RankStep, rows: pd.DataFrame) -> list[dict[Any, Any]]:
    """With the statistics as recorded, since the frame does not tell NaN from unknown."""
    texts = {name: "" for name, dtype in rows.dtypes.items() if isinstance(dtype, pd.StringDtype)}
    records = rows.fillna(texts).to_dict("records")
    for at, record in zip(rows.index, records, strict=True):
        record["is_tensor"] = any(row.kind == TENSOR for row in part.sides(at))
        for prefix, row in zip(("", "bench_"), part.sides(at), strict=False):
            record |= {
                prefix + name: value for name, value in zip(STATISTICS, row.statistics, strict=True)
            }
    return records
