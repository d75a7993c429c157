"""The constants of ``estimate``, and its errors on sources that the fit did not see."""

from functools import cache, partial

import numpy as np
import pandas as pd

import ascend_nb as anb
from ascend_nb.ops.api import COLUMNS, REGIMES, Calls, Device, Durations, Load
from ascend_nb.ops.durations import families
from calibration.measurements import TWINS, errors, read

UNTUNED = "catlass-gemm"
_ARITHMETIC = sorted({f"{each['cycles']}_cycles" for each in families() if "cycles" in each})
_FIRST_GUESS = {
    **dict.fromkeys(["vector_start_us", "reduction_start_us", "matmul_start_us"], 3),
    **dict.fromkeys(["both_share", "write_share", "cube_share"], 0.9),
    "core_us": 0.1,
    "core_bytes_per_cycle": 50,
    "l2_turnover": 1,
    "miss_power": 0.5,
    "exposed_share": 0.5,
    "row_cycles": 50,
    **dict.fromkeys(_ARITHMETIC, 30),
}
_MOST = {"cube_share": 1, "exposed_share": 1}
_STEPS, _SOFT, _PULL = 40, 0.05, 0.05


@cache
def measured():
    """The library's kernels that have an estimate, their load, and the chip of each."""
    rows = read("kernels").query("source != @UNTUNED").assign(output_formats=None)
    load = _load(rows)
    rows = rows[~np.isnan(Durations(load, _device(rows), _FIRST_GUESS).us)].reset_index(drop=True)
    rows["third"] = rows.sort_values(["type", "bytes"]).index.argsort() % 3
    return rows, _load(rows), _device(rows)


def _load(rows):
    return Load.of(Calls({name: rows[name].astype("string") for name in COLUMNS}))


def _device(rows):
    each = rows[["chip", "cube_cores", "mhz"]].itertuples(index=False)
    devices = [Device.of(anb.chips.get(chip), cores, mhz) for chip, cores, mhz in each]
    return Device(*np.array(devices).T)


def fit(is_seen):
    """Least absolute error in the logarithm, by reweighted Gauss-Newton steps."""
    rows, load, device = measured()
    names, wanted = list(_FIRST_GUESS), np.log(rows["measured_us"].to_numpy())
    most = np.log([_MOST.get(name, np.inf) for name in names])

    def misses(logs):
        durations = Durations(load, device, dict(zip(names, np.exp(logs), strict=True)))
        return (np.log(durations.us) - wanted)[is_seen]

    logs = np.log(list(_FIRST_GUESS.values()))
    for _ in range(_STEPS):
        now = misses(logs)
        slopes = np.array([(misses(logs + 0.01 * unit) - now) / 0.01 for unit in np.eye(len(logs))])
        weighted = slopes / np.hypot(now, _SOFT)
        step = np.linalg.solve(weighted @ slopes.T + _PULL * np.eye(len(logs)), -weighted @ now)
        # Rounded, because later steps amplify last bits, which differ between NumPy's versions.
        logs = np.minimum(logs + step.clip(-0.2, 0.2), most).round(4)
    found = dict(zip(names, np.exp(logs), strict=True))
    # An op that only the unseen source measures gets the median cost of the others.
    seen = {f"{families()[at].get('cycles')}_cycles" for at in load.family[is_seen]}
    usual = np.median([found[name] for name in _ARITHMETIC if name in seen])
    found |= {name: usual for name in _ARITHMETIC if name not in seen}
    return {name: float(f"{value:.3g}") for name, value in found.items()}


@cache
def _fit_without(sources, third=None):
    rows = measured()[0]
    return fit((~rows["source"].isin(sources) & (rows["third"] != third)).to_numpy())


def constants(*without):
    """Fitted to all the sources but these."""
    return _fit_without(frozenset(without))


def _left_out(column, constants_without):
    rows, load, device = measured()
    predicted = pd.Series(np.nan, rows.index)
    for fold, own in rows.groupby(column):
        predicted[own.index] = Durations(load, device, constants_without(fold)).us[own.index]
    return predicted


@cache
def points(*without):
    """Each kernel, predicted without its source, and without the third of the shapes it is in.

    The sources ``without`` are in no fit and no row.
    """
    rows, load, device = measured()
    regimes = np.array(REGIMES)[Durations(load, device, constants(*without)).regimes]
    return rows.assign(
        regime=regimes,
        group=np.where(
            pd.Series(regimes).str.contains("matmul"),
            regimes,
            [families()[at]["group"] for at in load.family],
        ),
        predicted_us=_left_out("source", lambda source: constants(source, *without)),
        by_shapes_us=_left_out("third", partial(_fit_without, frozenset(without))),
    )[~rows["source"].isin(without)]


def ranges(rows):
    """For each regime, the factor, either way, within which 8 in 10 kernels were predicted.

    One source's errors say how far another may be off, but not in which direction. Most ops with
    much arithmetic have one source, so their errors are from shapes that were left out.
    """
    predicted = rows["predicted_us"].where(rows["regime"] != "arithmetic", rows["by_shapes_us"])
    factors, found = np.exp(np.log(rows["measured_us"] / predicted).abs()), {}
    for regime in REGIMES:
        own = factors[rows["regime"] == regime]
        factor = np.quantile(own if len(own) > 3 else factors, 0.8, method="weibull")
        found[regime] = round(float(factor), 2)
    return found


def scatter_table():
    """How far kernels that only stream their bytes are from each other.

    A pair is from chips with the same memory, and within a tenth in bytes. No model takes part.
    """
    rows, load, device = measured()
    streams = [not {"cycles", "rows"} & set(each) for each in families()]
    groups = np.array([each["group"] for each in families()])[load.family]
    is_plain = np.array(streams)[load.family] & np.isin(groups, ["elementwise", "cast", "copy"])
    rows = rows.assign(bytes=load.bytes, l2=device.l2_bytes)[is_plain & (load.unaligned_rows == 0)]
    pairs = rows.reset_index().merge(rows.reset_index(), on="l2", suffixes=("", "_other"))
    is_near = (pairs["bytes"] / pairs["bytes_other"]).between(1 / TWINS, TWINS)
    pairs = pairs[is_near & (pairs["index"] < pairs["index_other"])]
    parts = {
        "Under 1 MB": pairs["bytes"] < 1e6,
        "From 1 MB to twice L2": pairs["bytes"].between(1e6, 2 * pairs["l2"]),
        "Over twice L2": pairs["bytes"] > 2 * pairs["l2"],
    }
    return [
        errors(what, pairs["measured_us_other"][own], pairs["measured_us"][own])
        for what, own in parts.items()
    ]


def table():
    rows, (_, load, device) = points().assign(is_held=False, is_in_shipped=False), measured()
    for source, own in rows.groupby("source"):
        durations = Durations(load, device, constants(source))
        for column, seen in (("is_held", points(source)), ("is_in_shipped", points())):
            low, high = (durations.limit(side, ranges(seen)) for side in ("low", "high"))
            rows.loc[own.index, column] = rows["measured_us"].between(low, high)
    is_large = rows["group"] == "large_matmul"
    parts = {"Large f16 and bf16 matmuls": rows[is_large], "All the rest": rows[~is_large]}
    for group, own in rows[~is_large].groupby("group"):
        parts[f"Of those: {group.replace('_', ' ')}"] = own
    parts |= {f"Source: {source}": own for source, own in rows.groupby("source")} | {"All": rows}
    return [
        errors(
            what,
            own["predicted_us"],
            own["measured_us"],
            in_range=round(100 * own["is_held"].mean()),
            in_shipped_range=round(100 * own["is_in_shipped"].mean()),
            by_shapes=errors("", own["by_shapes_us"], own["measured_us"])["median"],
        )
        for what, own in parts.items()
    ]
