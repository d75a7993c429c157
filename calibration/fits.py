"""What ``anb.latency.fit`` covers of real profiles, and its errors on sizes left out."""

from functools import cache
from unittest.mock import patch

import numpy as np

import ascend_nb as anb
from ascend_nb.latency.fitting.measured import KEYS
from ascend_nb.ops.durations import fitted
from calibration import kernels
from calibration.measurements import SHARED, TWINS, errors

PROFILES = {
    "Training, rank 0": ("pt-train-level2-rank0", "msinsight-train"),
    "Training, rank 2": ("pt-train-level2-rank2", "msinsight-train"),
    "Short run": ("pt-text-level1", "msinsight-short"),
    "Training on a 910B1": ("arithmetic-kernel-details", "analyze-llm"),
}


@cache
def _profile(name):
    return anb.load(SHARED / "profile/real/exports" / name)


@cache
def _fit(name, *without):
    """``without`` names a source that the constants of the estimates must not have seen."""
    with patch.dict(fitted(), constants=kernels.constants(*without)):
        return anb.latency.fit(_profile(name))


def _tested(fit):
    points = fit.points.dropna(subset="held_out_us")
    return points["held_out_us"], points["measured_us"], points["calls"]


def table():
    rows = []
    for what, (name, source) in PROFILES.items():
        fit = _fit(name, source)
        spent, (held_out, measured, calls) = fit.frame["total_us"], _tested(fit)
        off = np.average(abs(held_out / measured - 1), weights=calls * measured)
        more = {
            "covered": round(100 * spent[fit.frame["model"].notna()].sum() / spent.sum()),
            "by_time": round(100 * off),
            "shipped": errors("", *_tested(_fit(name))[:2])["median"],
        }
        rows.append(errors(what, held_out, measured, **more))
    return rows


def _next_calls(profile):
    """For each kernel that ran again, its first call and its second."""
    tasks = profile.tasks.dropna(subset="input_shapes").query("duration_us > 0")
    keys = [*KEYS, "input_formats", "output_formats"]
    calls = tasks.groupby(keys, dropna=False, observed=True)["duration_us"].agg(list)
    return np.array([each[:2] for each in calls if len(each) > 1]).T


def _twins(fit):
    """For neighbours in one type whose sizes are within a tenth, the time of each."""
    points = fit.points.dropna(subset="held_out_us").sort_values(["size", *KEYS])
    before = points.groupby("type", observed=True)[["size", "measured_us"]].shift()
    is_twin = points["size"] <= TWINS * before["size"]
    return before["measured_us"][is_twin], points["measured_us"][is_twin]


def scatter_table():
    """How far a profile's own measurements are from each other. No model takes part."""
    rows = []
    for what, (name, _) in PROFILES.items():
        again = errors("", *_next_calls(_profile(name)))
        more = {"repeated": again["points"], "by_call": again["median"]}
        rows.append(errors(what, *_twins(_fit(name)), **more))
    return rows
