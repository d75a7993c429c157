"""A timeline's colours and its static picture, for saved notebooks and the report."""

import numpy as np
from markupsafe import Markup

from ascend_nb.lanes.api import MARKED, Curve, Group, Line, Span, View
from ascend_nb.views.templates import templates

render = templates(__package__)
PALETTE = [
    "#a8b0b8",
    *("#64a9ee", "#ffa94d", "#69c779", "#c39bf0", "#f58fb5"),
    *("#4fcfcf", "#e0c73c", "#c99a76", "#f27c70", "#a9c95a"),
    *("#5b93d6", "#62b5c9", "#86cf9a", "#e3dc5c", "#f9a845", "#f26b4f"),
]
"""Neutral, the kinds, and the shades. Dark text can be read on each, in both themes."""
_PIXELS, _LEFT, _MOST_LINES, _LETTER = 640, 150, 40, 6


def height_of(line: Line) -> int:
    return 38 if isinstance(line.content, Curve) else 19


def legend(view: View) -> Markup:
    return render(
        "legend",
        table=view.scene.main.table,
        source=view.colour_source,
        keys=view.colours_of(view.scene.main).legend,
        palette=PALETTE,
    )


def still(view: View, window: Span | None = None) -> Markup:
    start, end = window = window or view.scene.extent
    lines, top, drawn = view.lines[:_MOST_LINES], 18, []
    pictures, names = view.picture(window, _PIXELS, lines)
    for line, picture in zip(lines, pictures, strict=True):
        shapes = _area(picture) if isinstance(line.content, Curve) else _bars(picture, names)
        drawn.append(
            {"label": line.label, "top": top, "is_group": isinstance(line.owner, Group)} | shapes
        )
        top += height_of(line)
    return render(
        "timeline",
        lines=drawn,
        left=_LEFT,
        pixels=_PIXELS,
        height=top,
        ends=[view.length_text(time - view.zero) for time in (start, end)],
        scene=view.scene,
        view_notes=view.notes,
        left_out=len(view.lines) - len(lines),
        legend=legend(view),
    )


def _bars(boxes: np.ndarray, names: list[str]) -> dict[str, object]:
    """One path for each colour. Boxes that touch in one colour are joined."""
    lefts = boxes["left"].clip(0, _PIXELS - 1).astype(int)
    rights = np.maximum(boxes["right"].clip(0, _PIXELS).round().astype(int), lefts + 1)
    paths = {}
    for colour in np.unique(boxes["colour"]):
        left, right = (side[boxes["colour"] == colour] for side in (lefts, rights))
        apart = left[1:] > right[:-1]
        spans = zip(left[np.append(True, apart)], right[np.append(apart, True)], strict=True)
        paths[PALETTE[colour]] = "".join(f"M{a} 9H{b}" for a, b in spans)
    labels = [
        (left + 3, names[name][: (right - left - 4) // _LETTER])
        for left, right, name in zip(lefts, rights, boxes["name"], strict=True)
        if name and right - left > 5 * _LETTER
    ]
    marks = "".join(
        f"M{a} 18H{b}"
        for a, b, ink in zip(lefts, rights, boxes["ink"], strict=True)
        if ink >= MARKED
    )
    return {"paths": paths, "labels": labels, "marks": marks, "area": ""}


def _area(heights: np.ndarray) -> dict[str, object]:
    tops = (36 - 34 * np.nan_to_num(heights).clip(0, 1)).round().astype(int)
    changes = np.flatnonzero(np.diff(tops, prepend=-1))
    steps = "".join(f"H{at * _PIXELS // len(tops)}V{tops[at]}" for at in changes)
    return {"paths": {}, "labels": [], "marks": "", "area": f"M0 36{steps}H{_PIXELS}V36z"}
