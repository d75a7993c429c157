"""The figures' colours and fonts, and their form as inline SVG that follows Jupyter's theme."""

import io
import re
from collections.abc import Callable, Mapping
from html import escape
from typing import Any
from unicodedata import east_asian_width

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.text import Text

INK, MUTED, LINE, PANEL = "#212121", "#616161", "#9e9e9e", "#f5f5f5"
BUFFER, UNIT = "#dbeafe", "#ffe8c7"
ACCENT, WARM, PAPER = "#1976d2", "#e8710a", "#fefefe"
BAD, GOOD = "#e53935", "#2e9e44"
SERIES = ["#1e88e5", "#ef6c00", "#8e5bd6", "#00a0a0", "#b58900", "#d8439a", "#7b8f22"]
"""Colours that stand out on white and on black. Give each one of the markers too."""
MARKERS = "os^Dv<>"
_POINTS_PER_INCH = 72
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
_CHINESE_FONTS = (
    *("Microsoft YaHei", "DengXian", "SimHei"),
    *("PingFang SC", "Arial Unicode MS", "Hiragino Sans GB", "Heiti SC", "Heiti TC", "Songti SC"),
    *("Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "Source Han Sans CN"),
    *("Noto Sans CJK JP", "WenQuanYi Micro Hei", "Droid Sans Fallback", "WenQuanYi Zen Hei"),
    *("SimSun", "AR PL UMing CN"),
)
"""The usual ones of Windows, macOS and Linux, best first.

Before 3.11, matplotlib sees only the JP font in Noto's file. It has the Chinese glyphs too.
"""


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


def _is_wide(letter: str) -> bool:
    return east_asian_width(letter) in "WF"


def with_chinese_font(ax: Axes) -> Axes:
    """Give each Chinese text an installed Chinese font, after the user's own fonts."""
    installed = fontManager.get_font_names()
    fallback = [name for name in _CHINESE_FONTS if name in installed][:1]
    for text in ax.findobj(Text):
        if any(map(_is_wide, text.get_text())):
            text.set_fontfamily([*text.get_fontfamily(), *fallback])
    return ax


class _BrowserText(RendererSVG):
    """The browser draws the text, so this machine needs no Chinese font.

    A Chinese character is measured as "@", which is also one em wide in matplotlib's font.
    """

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> Any:
        measurable = "".join("@" if _is_wide(letter) else letter for letter in s)
        return super().get_text_width_height_descent(measurable, prop, ismath)  # type: ignore[no-untyped-call]


def inline_svg(
    draw: Callable[[Axes], object],
    inches: tuple[float, float],
    label: str,
    margins: tuple[float, float] = (0, 0),
) -> str:
    """A drawing with real text, coloured by the widgets' CSS variables.

    ``margins`` are the inches left free for labels, on the left and below.
    """
    figure = Figure(figsize=inches, dpi=_POINTS_PER_INCH, frameon=False)
    left, bottom = (margin / size for margin, size in zip(margins, inches, strict=True))
    draw(figure.add_axes((left, bottom, 1 - left, 1 - bottom), facecolor="none"))
    text = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        renderer: Any = _BrowserText(*figure.bbox.size, text)  # type: ignore[no-untyped-call]
        figure.draw(renderer)
        renderer.finalize()
    svg = text.getvalue()
    svg = re.sub(r"<(metadata|style)\b.*?</\1>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    svg = re.sub(r"(fill|stroke): (#[0-9a-f]{6})", _themed, svg)
    return svg.replace("<svg", f'<svg role="img" aria-label="{escape(label)}"', 1)


def _themed(match: re.Match[str]) -> str:
    name = _VARIABLES.get(match[2])
    return f"{match[1]}: var(--anb-{name}, {match[2]})" if name else match[0]
