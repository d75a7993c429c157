"""The figures' colours, and their form as inline SVG that follows Jupyter's theme."""

import io
import re
from collections.abc import Callable
from html import escape

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, MUTED, LINE, PANEL = "#212121", "#616161", "#9e9e9e", "#f5f5f5"
BUFFER, UNIT = "#dbeafe", "#ffe8c7"
_VARIABLES = {
    INK: "ink",
    MUTED: "muted",
    LINE: "line",
    PANEL: "panel",
    BUFFER: "buffer",
    UNIT: "unit",
}


def inline_svg(draw: Callable[[Axes], object], inches: tuple[float, float], label: str) -> str:
    """A drawing with real text, coloured by the widgets' CSS variables."""
    figure = Figure(figsize=inches)
    draw(figure.add_axes((0, 0, 1, 1)))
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
