"""The figures' colours, and their form as inline SVG that follows Jupyter's theme."""

import io
import re
from collections.abc import Callable, Mapping
from html import escape
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, MUTED, LINE, PANEL = "#212121", "#616161", "#9e9e9e", "#f5f5f5"
BUFFER, UNIT = "#dbeafe", "#ffe8c7"
ACCENT, WARM, PAPER = "#1976d2", "#e8710a", "#fefefe"
BAD, GOOD = "#e53935", "#2e9e44"
SERIES = ["#1e88e5", "#ef6c00", "#8e5bd6", "#00a0a0", "#b58900", "#d8439a", "#7b8f22"]
"""Colours that stand out on white and on black. Give each one of the markers too."""
MARKERS = "os^Dv<>"
_VARIABLES = {
    ACCENT: "accent",
    PAPER: "paper",
    INK: "ink",
    MUTED: "muted",
    LINE: "line",
    PANEL: "panel",
    BUFFER: "buffer",
    UNIT: "unit",
}


def axes(ax: Axes | None, inches: tuple[float, float]) -> Axes:
    """The user's axes, or those of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=inches, layout="constrained").add_subplot()


def plain_axes(ax: Axes, x_label: str, y_label: str) -> None:
    """Label the axes, and draw them in the theme's colours."""
    ax.set_xlabel(x_label, color=MUTED, size=9)
    ax.set_ylabel(y_label, color=MUTED, size=9)
    ax.tick_params(color=LINE, labelcolor=INK, labelsize=9)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(LINE)


def legend(ax: Axes, keys: Mapping[str, Any] | None = None, columns: int = 3) -> None:
    """Above the axes, where it hides nothing."""
    handles, labels = (keys.values(), keys) if keys else ax.get_legend_handles_labels()
    drawn = ax.legend(
        list(handles),
        list(labels),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        labelcolor=INK,
        fontsize=8.5,
        borderaxespad=0,
        columnspacing=1.4,
        handletextpad=0.5,
    )
    for text in drawn.get_texts():
        text.set_parse_math(False)


def inline_svg(
    draw: Callable[[Axes], object],
    inches: tuple[float, float],
    label: str,
    margins: tuple[float, float] = (0, 0),
) -> str:
    """A drawing with real text, coloured by the widgets' CSS variables.

    ``margins`` are the inches left free for labels, on the left and below.
    """
    figure = Figure(figsize=inches)
    left, bottom = (margin / size for margin, size in zip(margins, inches, strict=True))
    draw(figure.add_axes((left, bottom, 1 - left, 1 - bottom)))
    text = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "savefig.bbox": None}):
        figure.savefig(text, format="svg", transparent=True)
    svg = text.getvalue()
    svg = re.sub(r"<(metadata|style)\b.*?</\1>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    svg = re.sub(r"(fill|stroke): (#[0-9a-f]{6})", _themed, svg)
    return svg.replace("<svg", f'<svg role="img" aria-label="{escape(label)}"', 1)


def _themed(match: re.Match[str]) -> str:
    name = _VARIABLES.get(match[2])
    return f"{match[1]}: var(--anb-{name}, {match[2]})" if name else match[0]
