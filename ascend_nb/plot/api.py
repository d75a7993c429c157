"""What other packages may import from here, besides the names for users."""

from ascend_nb.plot import (
    core_diagram,
    latency_charts,
    memory_chart,
    pipes_chart,
    precision_charts,
    roofline_chart,
    schedule_chart,
    timeline_chart,
)
from ascend_nb.plot.theme import (
    ACCENT,
    BUFFER,
    INK,
    LINE,
    MUTED,
    PANEL,
    UNIT,
    WARM,
    axes,
    inline_svg,
    plain_axes,
)

__all__ = [
    "ACCENT",
    "BUFFER",
    "INK",
    "LINE",
    "MUTED",
    "PANEL",
    "UNIT",
    "WARM",
    "axes",
    "core_diagram",
    "inline_svg",
    "latency_charts",
    "memory_chart",
    "pipes_chart",
    "plain_axes",
    "precision_charts",
    "roofline_chart",
    "schedule_chart",
    "timeline_chart",
]
