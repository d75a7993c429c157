"""A device's memory over time: allocated to tensors, and reserved."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ascend_nb.common.numbers import bytes_text
from ascend_nb.locale import tr
from ascend_nb.plot.theme import ACCENT, INK, MUTED, WARM, legend, plain_axes
from ascend_nb.profile.api import MemoryPeak

INCHES = 9.0, 2.7
_MOST_POINTS = 1_200


def _thinned(values: "pd.Series[float]") -> "pd.Series[float]":
    """Each stretch keeps its highest and its lowest point, so that no peak is lost."""
    if len(values) <= _MOST_POINTS:
        return values
    stretches = values.groupby(np.arange(len(values)) * (_MOST_POINTS // 2) // len(values))
    kept = {*stretches.idxmin(), *stretches.idxmax(), values.index[0], values.index[-1]}
    return values.loc[sorted(kept)]


def draw(samples: pd.DataFrame, peak: MemoryPeak, ax: Axes) -> None:
    """``samples`` are the rows of the table ``memory`` for the peak's device."""
    pool, whole = samples["component"] == peak.component, samples["kind"] == "process"
    first = samples.loc[pool, "time_ns"].min()
    ms = (samples["time_ns"] - first) / 1e6
    unit, size = ("GiB", 2**30) if peak.bytes >= 2**30 else ("MiB", 2**20)
    curves = [
        (tr("Allocated to tensors"), pool, "allocated_bytes", ACCENT, "-"),
        (tr("Reserved by the allocator"), pool, "reserved_bytes", WARM, "--"),
        (tr("Whole process"), whole, "reserved_bytes", MUTED, ":"),
    ]
    top = peak.bytes / size
    for label, rows, column, colour, dashes in curves:
        if len(values := _thinned(samples.loc[rows, column].dropna().astype(float) / size)):
            ax.step(ms[values.index], values, dashes, where="post", color=colour, label=label)
            top = max(top, values.max())
    at = (peak.time_ns - first) / 1e6
    ax.plot(
        at, peak.bytes / size, "o", color=INK, label=tr("Peak, {size}", size=bytes_text(peak.bytes))
    )
    ax.set(xlim=(0, ms[pool].max() * 1.01 or 1), ylim=(0, top * 1.06 or 1))
    plain_axes(ax, tr("Time from the allocator's first sample (ms)"), unit)
    legend(ax, columns=4)
    left, bottom, width, height = ax.get_position().bounds
    ax.set_position((left, bottom, width - 0.02, height - 0.1))
