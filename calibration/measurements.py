"""The public measurements, read in place, and how an error is stated."""

from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
TWINS = 1.1
"""Kernels whose sizes are within this factor count as one size."""


def read(name):
    return pd.read_csv(SHARED / f"kernel/measured/{name}.csv")


def errors(what, predicted, measured, **more):
    """A row of an error table: |predicted / measured - 1|, in percent."""
    off = 100 * np.abs(np.asarray(predicted, float) / np.asarray(measured, float) - 1)
    figures = {"median": np.median(off), "p90": np.percentile(off, 90)}
    return {
        "what": what,
        "points": len(off),
        **{k: round(float(v), 1) for k, v in figures.items()},
    } | more
