"""Each kernel against the chip's roofs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb import dtypes
from ascend_nb.errors import listing
from ascend_nb.formula.api import Floats, Mask, Plan
from ascend_nb.locale import marked, tr, trn
from ascend_nb.profile.analysis.kernel.estimates import Estimates
from ascend_nb.profile.analysis.kernel.kernels import Kernels, origin_notes
from ascend_nb.profile.analysis.kernel.pipes import OVERCOUNTED, facts
from ascend_nb.profile.analysis.tables import Noted, noted
from ascend_nb.profile.scope import ProfileScope
from ascend_nb.profile.table import categorical, for_users

CAPTURE_SHAPES = marked("Capture with msprof --task-time=l1 (from PyTorch, ProfilerLevel.Level1).")
_NO_CHIP = marked(
    "The profile does not identify its chip, so its roofs are unknown. "
    "Choose one in the Chip list, or pass chip=."
)
_BOUND_SHARE = 0.8
_BOUND_BY = {"cube": "compute", "vector": "compute", "mte2": "memory", "mte3": "memory"}


@dataclass(frozen=True)
class Roofs:
    """FLOP/s by the dtypes that reach them, and bytes a second by memory. Only the known ones."""

    peaks: dict[str, float]
    bandwidths: dict[str, float]


def roofs(scope: ProfileScope) -> Roofs:
    """The peaks of the dtypes that the profile has FLOPs in, or else that of f16."""
    cleaned, derived = scope.cleaned, scope.derived
    places = {name: float(at) for at, name in enumerate(dtypes.NAMES)}
    own = scope.work.by_dtype(lambda name: places.get(name or "", np.nan))
    used = np.unique(own[~np.isnan(own + scope.numbers("flops"))]).astype(int)
    names: dict[float, list[str]] = {}
    for name in [dtypes.NAMES[at] for at in used] or ["f16"]:
        by_chip = cleaned.cores("") * cleaned.base_freq * derived.cube_rate(name)
        if peak := next((p for p in (derived.given_peak(name), by_chip) if p > 0), None):
            names.setdefault(peak, []).append(name)
    figures = {"Memory": "chip.hbm_bw_tb_s", "L2": "chip.l2_bw_tb_s"}
    rates = {name: 1e12 * scope.numbers(figure)[:1].sum() for name, figure in figures.items()}
    return Roofs(
        {", ".join(same): peak for peak, same in names.items()},
        {name: float(rate) for name, rate in rates.items() if rate > 0},
    )


def efficiency(kernels: Kernels) -> Noted:
    scope = kernels.scope
    estimates = Estimates(kernels)
    flops, too_many = estimates.flops, estimates.flops_withheld
    size, too_large = estimates.bytes, estimates.bytes_withheld
    mfu = np.where(too_many, np.nan, kernels.over_time(scope.numbers("mfu")))
    intensity = flops / np.where(size > 0, size, np.nan)
    pipe, by_pipe = _busiest(kernels)
    ridge = kernels.reduce("mean", scope.numbers("peak_flops / chip.hbm_bw_tb_s / 1e12"))
    memory = np.where(too_large, np.nan, kernels.over_time(scope.numbers("memory_share")))
    at_roof = {
        "compute": (mfu >= _BOUND_SHARE) & ~(memory > mfu),
        "memory": memory >= _BOUND_SHARE,
    }
    by_vector = {"compute": by_pipe["compute"] & np.asarray(pipe == "Vector", bool)}
    by_intensity = {"compute": intensity >= ridge, "memory": intensity < ridge}
    table = kernels.table(
        flops=flops,
        mfu=mfu,
        bytes=size,
        intensity=intensity,
        bound=_first(at_roof, by_vector, by_intensity, by_pipe),
        pipe=pipe,
        tflops=_rate(kernels, "flops", too_many),
        tb_s=_rate(kernels, "bytes", too_large),
        flops_from=_first(
            {
                "withheld": too_many,
                "given": kernels.anywhere("not missing(given_flops)"),
                "shapes, causal": estimates.is_causal,
                "shapes": kernels.anywhere("not missing(model_flops)"),
                "counters": ~np.isnan(flops) | ~np.isnan(mfu),
            }
        ),
        bytes_from=_first(
            {
                "withheld": too_large,
                "given": kernels.anywhere("not missing(given_bytes)"),
                "counters": kernels.anywhere("not missing(counted_bytes)"),
                "shapes": ~np.isnan(size),
            }
        ),
        flops_is_bound=estimates.flops_is_bound,
        flops_note=estimates.flops_notes,
        bytes_note=estimates.bytes_notes,
    )
    columns = {"flops": flops, "mfu": mfu, "bytes": size, "roofline": intensity}
    covers = {name: kernels.covering(~np.isnan(column)) for name, column in columns.items()}
    coverage = (
        tr(
            "Of compute time, FLOPs cover {flops}, MFU {mfu}, bytes {bytes} and the "
            "roofline {roofline}.",
            **covers,
        )
        if kernels.all_us
        else tr("There is no compute time to measure against the roofs.")
    )
    lacks = _lacks(kernels, estimates, ~np.isnan(flops) & np.isnan(mfu))
    return noted(table, [coverage, *lacks, *assumptions(scope)])


def assumptions(scope: ProfileScope) -> list[str]:
    """What FLOPs, bytes and roofs assume. Figures that only the checks use are left out."""
    plan = Plan([], scope)
    of_chip = ("peak_flops", "chip.hbm_bw_tb_s") if scope.chips else ()
    for name in ("shape_flops", "shape_bytes", "given_flops", *of_chip):
        plan.problem(name)
    own = [note for note in plan.notes if note not in scope.notes]
    notes = [" ".join(own + [tr(_NO_CHIP)] * (not scope.chips))]
    if unused := np.count_nonzero(scope.derived.overcounted):
        problem = trn(
            "The counters of {n:,} task are implausible.",
            "The counters of {n:,} tasks are implausible.",
            unused,
        )
        notes.append(f"{problem} {tr(OVERCOUNTED)}")
    return [*notes, *origin_notes(scope)]


def _rate(kernels: Kernels, name: str, withheld: Mask) -> Floats:
    rates = kernels.over_time(kernels.scope.numbers(f"{name} / duration_us / 1e6"))
    return np.where(withheld, np.nan, rates)


def _first(*choices: dict[str, Mask]) -> Any:
    """For each kernel, the first label whose condition holds."""
    labels, holds = zip(*(item for each in choices for item in each.items()), strict=True)
    return for_users(categorical(list(labels), np.select(holds, range(len(labels)), -1)))


def _busiest(kernels: Kernels) -> tuple[Any, dict[str, Mask]]:
    """Each kernel's busiest pipe, and the bound that this points to."""
    pipes = facts("pipe")
    shares = {unit: kernels.over_time(kernels.scope.numbers(f"{unit}_busy")) for unit in pipes}
    most = np.fmax.reduce(list(shares.values()))
    bounds = {"compute": most < 0, "memory": most < 0, "latency": most >= 0}
    for unit, bound in _BOUND_BY.items():
        bounds[bound] |= (shares[unit] == most) & (most >= _BOUND_SHARE)
    return _first({pipes[unit]["label"]: share == most for unit, share in shares.items()}), bounds


def _lacks(kernels: Kernels, estimates: Estimates, peakless: Mask) -> Iterator[str]:
    def some(which: Mask) -> str:
        return trn(
            "{n:,} kernel ({types})",
            "{n:,} kernels ({types})",
            which.sum(),
            types=kernels.types(which),
        )

    shapeless = np.asarray(pd.isna(kernels.groups.keys["input_shapes"])) & (kernels.calls > 0)
    if np.nansum(kernels.total_us[shapeless]) > 0.01 * kernels.all_us:
        yield tr(
            "No shapes are recorded for {share} of compute time. {how} Or supply flops= and bytes= "
            "to assuming().",
            share=kernels.covering(shapeless),
            how=tr(CAPTURE_SHAPES),
        )
    if unknown := kernels.scope.work.calls.unknown_dtypes():
        yield tr(
            "The size of these dtypes is unknown, so bytes are missing: {dtypes}.",
            dtypes=listing(unknown),
        )
    if (is_bound := estimates.flops_is_bound).any():
        yield tr(
            "FLOPs and MFU are upper bounds for {kernels}. flops_note says why.",
            kernels=some(is_bound),
        )
    if (withheld := estimates.flops_withheld | estimates.bytes_withheld).any():
        yield tr(
            "Estimates that would exceed the chip's roofs are withheld for {kernels}.",
            kernels=some(withheld),
        )
    if peakless.any():
        yield tr(
            "The peak is unknown for the chip or the dtype of {kernels}, so they have no MFU. "
            "Supply peak_tflops= to assuming(), or pick a chip that has one.",
            kernels=some(peakless),
        )
