"""The exercises' pictures. Their labels are names and numbers, which serve both languages."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from ascend_nb.plot.api import ACCENT, BUFFER, INK, LINE, MUTED, PANEL, UNIT, WARM, plain_axes

INCHES = (7.0, 2.0)
_STYLES: list[dict[str, Any]] = [
    {"color": ACCENT},
    {"color": WARM, "hatch": "//"},
    {"color": LINE, "hatch": ".."},
    {"color": INK, "hatch": "xx"},
]


def _legend(ax: Axes) -> None:
    ax.legend(frameon=False, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))


def bars(ax: Axes, table: pd.DataFrame, columns: Sequence[str], label: str | None = None) -> None:
    """A group of bars for each row."""
    places, width = np.arange(len(table)), 0.8 / len(columns)
    for at, (column, style) in enumerate(zip(columns, _STYLES, strict=False)):
        shifted = places - 0.4 + width * (at + 0.5)
        ax.bar(shifted, table[column].fillna(0), width, label=column, edgecolor="white", **style)
    plain_axes(ax, "" if label else "data.index", "")
    if label:
        ax.set_xticks(places, table[label], rotation=15, ha="right", size=8)
    _legend(ax)


def dots(ax: Axes, table: pd.DataFrame, x: str, y: str, *, log: bool = False) -> None:
    ax.plot(table[x], table[y], "o", color=ACCENT, markersize=5, alpha=0.8, clip_on=False)
    if log:
        ax.set(xscale="log", yscale="log")
    else:
        ax.set(xlim=(0, 1.05 * table[x].max()), ylim=(0, 1.1 * table[y].max()))
    plain_axes(ax, x, y)


def timeline(ax: Axes, tasks: pd.DataFrame, lane: str) -> None:
    """The first step's tasks, in a lane for each value of a column."""
    first = tasks[tasks["step"] == 1]
    lanes = sorted(set(first[lane]))
    for at, name in enumerate(lanes):
        own = first[first[lane] == name]
        spans = list(zip(own["start_us"], own["duration_us"], strict=True))
        ax.broken_barh(spans, (at - 0.35, 0.7), color=ACCENT, linewidth=0)
    plain_axes(ax, "start_us (step 1)", "")
    ax.set_yticks(range(len(lanes)), lanes, size=8)


def moments(ax: Axes, table: pd.DataFrame, columns: Sequence[str]) -> None:
    """Each row's times, from its first column's."""
    for column, style, marker in zip(columns, _STYLES, "osx", strict=False):
        times = table[column] - table[columns[0]]
        ax.plot(times, table.index, marker, color=style["color"], markersize=5, label=column)
    plain_axes(ax, f"µs - {columns[0]}", "data.index")
    _legend(ax)


OF_A_TABLE = (bars, dots, moments, timeline)


def lives(ax: Axes, tensors: pd.DataFrame) -> None:
    """A bar for each tensor, from its allocation to its release."""
    lengths = tensors["end_ms"] - tensors["start_ms"]
    ax.barh(tensors.index, lengths, left=tensors["start_ms"], color=ACCENT)
    plain_axes(ax, "start_ms, end_ms", "data.index")


def strided(ax: Axes, columns: int, valid: int) -> None:
    """Rows of float32 in DataBlocks, with the part that is to be read."""
    _canvas(ax)
    blocks = columns // 8
    width = 90 / blocks
    for row, at in np.ndindex(5, blocks):
        corner, share = (5 + at * width, 21 - 4 * row), min(max(valid / 8 - at, 0), 1)
        ax.add_patch(Rectangle(corner, width * share, 4, facecolor=UNIT, linewidth=0))
        ax.add_patch(Rectangle(corner, width, 4, fill=False, edgecolor=LINE, linewidth=0.6))
    _write(ax, 5, 27.5, f"x[:, :{valid}]", "left")
    _write(ax, 95, 27.5, f"{columns} float = {blocks} DataBlock", "right")
    _write(ax, 50, 2, "⋮")


def _box(
    ax: Axes, at: tuple[float, float], size: tuple[float, float], fill: str, text: str
) -> None:
    ax.add_patch(Rectangle(at, *size, facecolor=fill, edgecolor=MUTED, linewidth=0.8))
    _write(ax, at[0] + size[0] / 2, at[1] + size[1] / 2, text)


def _write(ax: Axes, x: float, y: float, text: str, across: str = "center") -> None:
    ax.text(x, y, text, ha=across, va="center", size=9, color=INK)


def _canvas(ax: Axes) -> None:
    ax.set(xlim=(0, 100), ylim=(0, 30))
    ax.set_axis_off()


def product(ax: Axes, sizes: Sequence[str], sign: str = "=") -> None:
    _canvas(ax)
    for left, name, size, fill in zip(
        (8, 40, 72), "CAB", sizes, (UNIT, BUFFER, BUFFER), strict=True
    ):
        _box(ax, (left, 4), (20, 22), fill, f"{name}\n{size}")
    _write(ax, 34, 15, sign)
    _write(ax, 66, 15, "@")


def roof(ax: Axes, x: str) -> None:
    ax.plot([0, 40, 100], [0, 20, 20], color=ACCENT)
    ax.plot([40, 40], [0, 20], ":", color=MUTED)
    _write(ax, 70, 22.5, "peak_tflops")
    _write(ax, 22, 15, "hbm_bw_tb_s", "right")
    plain_axes(ax, "FLOP/B", "TFLOP/s")
    ax.set(xlim=(0, 100), ylim=(0, 26), xticks=[40], xticklabels=[x], yticks=[])


def padding(ax: Axes) -> None:
    """Two copies of a tile whose rows end inside a block."""
    _canvas(ax)
    for left in (8, 56):
        ax.add_patch(Rectangle((left, 5), 33, 20, facecolor=BUFFER))
        ax.add_patch(Rectangle((left + 33, 5), 7, 20, fill=False, hatch="//", edgecolor=LINE))
        for row, at in np.ndindex(5, 4):
            corner = (left + 10 * at, 5 + 4 * row)
            ax.add_patch(Rectangle(corner, 10, 4, fill=False, edgecolor=MUTED, linewidth=0.6))
        _write(ax, left + 5, 23, "32 B")
        _write(ax, left + 16, 27.5, "columns × item_bytes")
    _write(ax, 7, 15, "rows", "right")
    _write(ax, 52, 1.5, "buffers = 2")


def buffers(ax: Axes, spaces: Mapping[str, Sequence[str]]) -> None:
    """Each buffer as a strip, with what has to lie in it. Not to scale."""
    _canvas(ax)
    height = min(28 / len(spaces), 14)
    for row, (space, parts) in enumerate(spaces.items()):
        bottom, width = 15 + height * (len(spaces) / 2 - row - 1), 84 / len(parts)
        _write(ax, 0, bottom + height * 0.45, space, "left")
        for at, part in enumerate(parts):
            fill = BUFFER if "×" in part else PANEL
            _box(ax, (15 + at * width, bottom), (width, height * 0.9), fill, part)


def job(ax: Axes, op: str, shape: Sequence[int], valid: Sequence[int], block: int) -> None:
    """A tile in blocks, with its first repeat and its valid part, and the result beside it."""
    _canvas(ax)
    (rows, columns), shown = shape, min(shape[0], 8)
    blocks = columns // block
    across = min(blocks, 16)
    width, height = 48 / max(across, 8), 20 / 8
    top, left = 15 + shown * height / 2, 50 - across * width
    for row, at in np.ndindex(shown, across):
        share = min(max(valid[1] / block - at, 0), 1)
        corner = (left + at * width, top - (row + 1) * height)
        fill = UNIT if row * blocks + at < 8 else BUFFER
        ax.add_patch(Rectangle(corner, width * share, height, facecolor=fill, linewidth=0))
        ax.add_patch(Rectangle(corner, width, height, fill=False, edgecolor=LINE, linewidth=0.6))
    more = "  ⋮" * (rows > shown) + "  ⋯" * (blocks > across)
    part = f", valid {valid[0]}×{valid[1]}" * (tuple(valid) != tuple(shape))
    _write(ax, 50, 28, f"src {rows}×{columns}{part}{more}", "right")
    for x, fill, text in (
        (2, UNIT, "repeat 0 = 8 blocks"),
        (27, BUFFER, f"block = {block} values"),
    ):
        _box(ax, (x, 0.5), (2.5, 2.5), fill, "")
        _write(ax, x + 3.5, 1.6, text, "left")
    ax.annotate("", (67, 15), (53, 15), arrowprops={"arrowstyle": "->", "color": MUTED})
    _write(ax, 60, 18, op)
    tall, wide = not op.startswith("col"), not op.startswith("row")
    size = (28 if wide else 2.5, shown * height if tall else height)
    _box(ax, (70, 15 - size[1] / 2), size, BUFFER, "")
    _write(ax, 70, 28, f"dst {valid[0] if tall else 1}×{valid[1] if wide else 1}", "left")


def entries(ax: Axes, rows: pd.DataFrame) -> None:
    """The largest magnitude of each result, in order of execution."""
    results = rows[rows["role"] == "output"]
    peaks = results[["max", "min"]].abs().max(axis=1)
    finite = np.isfinite(peaks)
    ax.plot(results["position"][finite], peaks[finite], ".", color=ACCENT, label="max |output|")
    ax.plot(
        results["position"][~finite], [1e6] * (~finite).sum(), "x", color=WARM, label="inf, NaN"
    )
    ax.axhline(65504, color=MUTED, linestyle="--", linewidth=1, label="65504")
    ax.set_yscale("log")
    plain_axes(ax, "position", "")
    _legend(ax)
