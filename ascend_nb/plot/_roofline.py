"""The roofline: each kernel's rate against its arithmetic for each byte."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator

from ascend_nb.plot._theme import ACCENT, INK, LINE, MUTED, PAPER, WARM, axes, plain_axes
from ascend_nb.profile import Profile
from ascend_nb.profile.analysis.efficiency import Roofs, roofs
from ascend_nb.profile.analysis.tables import number_text

INCHES = (8.0, 3.9)
MOST_DOTS = 150
_MOST_NAMED = 4
DOT = "anb-dot-"


def roofline(profile: Profile, ax: Axes | None = None) -> Axes:
    """Draw the costliest kernels that have FLOPs and bytes, under the cube, memory and L2 roofs.

    A dot's area follows its kernel's time. Positions are estimates: see ``Profile.efficiency``.
    """
    return draw(dots(profile.efficiency()), roofs(profile._timed._scope), None, axes(ax, INCHES))


def dots(efficiency: pd.DataFrame) -> pd.DataFrame:
    drawable = (efficiency["intensity"] > 0) & (efficiency["tflops"] > 0)
    return efficiency.take(np.flatnonzero(drawable)[:MOST_DOTS]).reset_index(drop=True)


def draw(kernels: pd.DataFrame, limits: Roofs, selected: int | None, ax: Axes) -> Axes:
    peaks = {name: peak / 1e12 for name, peak in limits.peaks.items()}
    rates = {name: rate / 1e12 for name, rate in limits.bandwidths.items()}
    ridges = [peak / rate for peak in peaks.values() for rate in rates.values()]
    xs, ys = [*kernels["intensity"], *ridges] or [1], [*kernels["tflops"], *peaks.values()] or [1]
    left, right, bottom, top = min(xs) / 4, max(xs) * 2.5, min(ys) / 2, max(ys) * 2
    ax.set(xscale="log", yscale="log", xlim=(left, right), ylim=(bottom, top))
    plain_axes(ax, "FLOPs for each byte (estimated)", "TFLOP/s (estimated)")
    for axis, low, high in ((ax.xaxis, left, right), (ax.yaxis, bottom, top)):
        axis.set_ticks(_ticks(low, high))
        axis.set_major_formatter(FuncFormatter(lambda value, _: number_text(value)))
        axis.set_minor_locator(NullLocator())
    ceiling = max(peaks.values(), default=top)
    for name, peak in peaks.items():
        start = peak / max(rates.values()) if rates else left
        label = f"Cube, {name}: {number_text(peak)} TFLOP/s"
        ax.plot([start, right], [peak, peak], color=INK, linewidth=1.3)
        ax.annotate(
            label, (right, peak), (-2, 3), textcoords="offset points", ha="right", color=INK, size=9
        )
    for (name, rate), dashes in zip(rates.items(), ("-", "--"), strict=False):
        label = f"{name} roof: {rate:g} TB/s"
        ax.plot(
            [left, ceiling / rate],
            [left * rate, ceiling],
            dashes,
            color=MUTED,
            linewidth=1.3,
            label=label,
        )
    if rates:
        ax.legend(loc="upper left", frameon=False, fontsize=9, labelcolor=INK)
    sizes = 6 + 16 * np.sqrt(kernels["total_us"] / kernels["total_us"].max())
    for at, (x, y, size) in enumerate(
        zip(kernels["intensity"], kernels["tflops"], sizes, strict=True)
    ):
        shape, colour = ("D", WARM) if at == selected else ("o", ACCENT)
        ax.plot(x, y, shape, ms=size, color=colour, mec=PAPER, alpha=0.85, gid=f"{DOT}{at}")
    _name_dots(ax, kernels[:_MOST_NAMED], sizes)
    ax.grid(color=LINE, alpha=0.3, linewidth=0.5)
    return ax


def _name_dots(ax: Axes, kernels: pd.DataFrame, sizes: "pd.Series[float]") -> None:
    """Write the costliest kernels' types under their dots, where no other name is in the way."""
    taken: list[Any] = []
    points = zip(kernels["intensity"], kernels["tflops"], strict=True)
    for kind, point, size in zip(kernels["type"], points, sizes, strict=False):
        place = (ax.transScale + ax.transLimits).transform(point)
        is_clear = not any((np.abs(place - other) < (0.1, 0.07)).all() for other in taken)
        if is_clear and str(kind).isascii():  # matplotlib's own font has no Chinese
            taken.append(place)
            style: Any = {"ha": "center", "va": "top", "color": INK, "size": 8, "parse_math": False}
            ax.annotate(
                str(kind)[:24], point, (0, -2 - size / 2), textcoords="offset points", **style
            )


def _ticks(low: float, high: float) -> list[float]:
    steps = (1, 2, 5) if high / low < 1000 else (1,)
    powers = range(int(np.floor(np.log10(low))), int(np.ceil(np.log10(high))))
    return [
        tick for power in powers for step in steps if low <= (tick := step * 10.0**power) <= high
    ]
