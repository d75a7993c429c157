"""A profile's kernels, each with its median duration, its tensors and the vendor's time."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError
from ascend_nb.formula.api import Mask
from ascend_nb.latency.fitting.work import likeness, sizes, vendor_cycles
from ascend_nb.locale import marked, tr
from ascend_nb.ops.api import BOUNDS, Calls, Device, Durations, Load, class_of
from ascend_nb.profile import Profile
from ascend_nb.profile.api import ProfileDetails, device_of

KEYS = ["type", "input_shapes", "input_dtypes", "output_shapes", "output_dtypes"]
_FORMATS = ["input_formats", "output_formats"]


def measured_kernels(
    profile: Profile, fitted: Profile | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The kernels, with their ``inputs`` (None if unknown), ``outputs`` and sizes, and notes.

    A kernel ``is_brief`` if it is mostly launch.
    The estimates are for the chip of ``fitted``, if that is given.
    """
    if not isinstance(profile, Profile):
        raise AscendError(
            tr("Expected a Profile from anb.load, but got {profile!r:.60}.", profile=profile)
        )
    tasks, notes = _compute_tasks(*ProfileDetails(profile).analysed)
    kernels = (
        tasks.groupby([*KEYS, *_FORMATS], dropna=False, sort=False, observed=True)
        .agg(
            calls=("duration_us", "size"),
            total_us=("duration_us", "sum"),
            measured_us=("duration_us", "median"),
            blocks=("blocks", "max"),
            core_type=("core_type", "first"),
        )
        .reset_index()
    )
    calls = Calls(kernels)
    for way in ("in", "out"):
        operands = [calls.operands(way, call) for call in range(calls.size)]
        kernels[f"{way}puts"] = pd.Series(operands, dtype=object)
    kernels["outputs"] = pd.Series([each or [] for each in kernels["outputs"]], dtype=object)
    device, on_cores = profiled_device(fitted or profile), ~kernels["core_type"].isin(["AI_CPU"])
    kernels = kernels.assign(**sizes(calls), estimate_us=np.nan, base_us=np.nan, is_brief=False)
    if device is not None and calls.size:
        exact, rough = (Durations(Load.of(calls, rough=each), device) for each in (False, True))
        kernels["estimate_us"] = np.where(on_cores, exact.us, np.nan)
        kernels["base_us"] = np.where(on_cores, rough.us, np.nan)
        kernels["is_brief"] = rough.bounds == BOUNDS.index("launch")
    alike = map(likeness, kernels["type"], kernels["inputs"], kernels["outputs"])
    kernels["likeness"] = pd.Series(list(alike), dtype=object)
    times = [_vendor_us(kernel, profile) for kernel in kernels.itertuples()]
    return kernels.assign(vendor_us=pd.Series(times, dtype=float)), notes


def profiled_device(profile: Profile) -> Device | None:
    return device_of(profile.chips, ProfileDetails(profile).hardware)


def base_us(call: Calls, device: Device | None) -> float:
    """What a fit corrects: the estimate or, for an op that has none, the time by its roofs."""
    if device is None:
        return math.nan
    return float(Durations(Load.of(call, rough=True), device).us[0])


def _compute_tasks(tasks: pd.DataFrame, is_compute: Mask) -> tuple[pd.DataFrame, list[str]]:
    tasks = tasks[[*KEYS, *_FORMATS, "core_type", "blocks", "duration_us"]]
    on_cpu = tasks["core_type"].eq("AI_CPU").fillna(False).astype(bool)
    reasons = {
        marked("Communication and waiting tasks left out: {n:,}."): pd.Series(~is_compute),
        marked("Tasks with no type or no duration left out: {n:,}."): tasks["type"].isna()
        | ~(tasks["duration_us"] > 0),
        marked("AI CPU tasks left out because their type also ran on AI cores: {n:,}."): on_cpu
        & tasks["type"].isin(tasks["type"][~on_cpu].unique()),
    }
    notes = [tr(reason, n=mask.sum()) for reason, mask in reasons.items() if mask.any()]
    return tasks[~pd.DataFrame(reasons).any(axis=1)], notes


def vendor_basis(profile: Profile) -> tuple[str, float] | None:
    """The table and the clock for the vendor's times, if the profile's chip has both."""
    if not profile.chips:
        return None
    chip = profile.chips[0]
    clock_mhz = ProfileDetails(profile).hardware.clock_mhz or chip.clock_mhz
    return (chip.cost_model_arch, clock_mhz) if chip.cost_model_arch and clock_mhz else None


def _vendor_us(kernel: Any, profile: Profile) -> float:
    basis, core_type = vendor_basis(profile), str(kernel.core_type)
    if basis is None or kernel.inputs is None or core_type == "AI_CPU":
        return math.nan
    chip, (arch, clock_mhz) = profile.chips[0], basis
    cores = chip.ai_cores if class_of(kernel.type) == "matmul" else chip.vector_cores
    if not cores:
        return math.nan
    if pd.notna(kernel.blocks) and kernel.blocks > 0:
        cores = min(cores, int(kernel.blocks))
    return vendor_cycles(kernel.type, kernel.inputs, kernel.outputs, cores, arch) / clock_mhz
