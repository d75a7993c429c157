"""What ``anb.latency.fit`` covers of real profiles, and its errors on sizes left out."""

import numpy as np

import ascend_nb as anb
from calibration.measurements import SHARED, errors

PROFILES = {
    "Training, rank 0": "pt-train-level2-rank0",
    "Training, rank 2": "pt-train-level2-rank2",
    "Short run": "pt-text-level1",
}


def table():
    rows = []
    for what, name in PROFILES.items():
        fit = anb.latency.fit(anb.load(SHARED / "profile/real/exports" / name))
        spent, points = fit.frame["total_us"], fit.points.dropna(subset="held_out_us")
        held_out, measured = points["held_out_us"], points["measured_us"]
        off = np.average(abs(held_out / measured - 1), weights=points["calls"] * measured)
        covered = round(100 * spent[fit.frame["model"].notna()].sum() / spent.sum())
        rows.append(errors(what, held_out, measured, covered=covered, by_time=round(100 * off)))
    return rows
