"""A row of events as boxes, and a curve as heights. The work for a row follows the pixels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascend_nb.lanes.scene import Curve, Ints, Row

BIN_PIXELS = 2
BOX = np.dtype(
    [("left", "<f4"), ("right", "<f4"), ("name", "<u2"), ("colour", "u1"), ("ink", "u1")]
)
"""Edges are pixels from the window's start. ``ink`` is how busy the box is, below MARKED."""
MARKED = 128
Positions = NDArray[np.intp]


def edges_of(start: int, end: int, pixels: int) -> Ints:
    count = max(pixels // BIN_PIXELS, 1)
    return start + np.ceil(np.linspace(0, end - start, count + 1)).astype(np.int64)


def runs(row: Row, edges: Ints) -> tuple[Positions, Positions]:
    """Where each box begins and stops in the row. Every event in the window is in one box.

    Events that start in one bin share a box, but one that is as long as a bin has its own.
    """
    cuts = np.searchsorted(row.starts, edges)
    cuts[-1] = np.searchsorted(row.starts, edges[-1], "right")
    if not cuts[-1]:
        return cuts[:0], cuts[:0]
    lasts = np.maximum(cuts - 1, 0)
    is_long = row.ends[lasts] - row.starts[lasts] >= (edges[-1] - edges[0]) / (len(edges) - 1)
    is_long[0] = row.ends[lasts[0]] > edges[0]
    both = np.empty(2 * len(cuts), np.intp)
    both[::2], both[1::2] = np.where(is_long, lasts, cuts), cuts
    both = np.maximum.accumulate(both)
    is_box = both[1:] > both[:-1]
    return both[:-1][is_box], both[1:][is_box]


def boxes(
    row: Row, edges: Ints, pixels: int, marked: Positions | None
) -> tuple[NDArray[Any], Positions]:
    """The boxes without names and colours, and for each the event that stands for it.

    That is a marked one if it has any, and otherwise the one in its middle.
    """
    firsts, stops = runs(row, edges)
    starts, ends, scale = row.starts[firsts], row.ends[stops - 1], pixels / (edges[-1] - edges[0])
    found = np.zeros(len(firsts), BOX)
    found["left"] = np.maximum((starts - edges[0]) * scale, -pixels)
    found["right"] = np.minimum((ends - edges[0]) * scale, 2 * pixels)
    busy = (row.busy[stops] - row.busy[firsts] + 1) / (ends - starts + 1)
    found["ink"] = busy * (MARKED - 1)
    shown = (firsts + stops - 1) // 2
    if marked is not None and len(marked):
        nearest = marked.take(np.searchsorted(marked, firsts), mode="clip")
        holds = (nearest >= firsts) & (nearest < stops)
        found["ink"][holds] += MARKED
        shown = np.where(holds, nearest, shown)
    return found, row.positions[shown]


def heights(curve: Curve, edges: Ints) -> NDArray[np.float32]:
    """The highest value in each bin, as a share of the top. It is missing before the first."""
    after = np.searchsorted(curve.times, edges, "right")
    carried = np.where(after[:-1] > 0, curve.values[after[:-1] - 1], np.nan)
    if (has_own := after[1:] > after[:-1]).any():
        own = np.fmax.reduceat(curve.values[: after[-1]], after[:-1][has_own])
        carried[has_own] = np.fmax(carried[has_own], own)
    return (carried / (curve.top or 1)).astype(np.float32)
