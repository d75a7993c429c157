"""What a task's time counts as: compute, communication, or neither.

A collective's helper kernel runs beside it and only drives it, so its time is in the collective's
already. A barrier or a flag in the simulator waits for another pipe's work.
"""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.formula.api import Mask

ROLES = ("compute", "communication", "helper", "wait")
COMPUTE, COMMUNICATION, HELPER, WAIT = range(4)
_HELPER = re.compile(r"(Aicpu|Aiv)Kernel[_\d]*$")


def _having(columns: dict[str, Any], name: str, test: Any) -> Mask:
    if name not in columns:
        return np.zeros(len(columns["duration_us"]), bool)
    found: Mask = np.array([*map(test, columns[name].categories.tolist()), False], bool)
    return found[columns[name].codes] if found.any() else np.zeros(len(columns[name]), bool)


def _is_helper(label: str) -> bool:
    return "Kernel" in label and bool(_HELPER.search(label))


def _on_helpers_streams(columns: dict[str, Any], is_helper: Mask) -> Mask:
    """The AI CPU server of fused collectives (MC2) has a stream that runs nothing else."""
    on_cpu = _having(columns, "core_type", lambda kind: kind.upper() == "AI_CPU")
    if "stream" not in columns or not (is_helper & on_cpu).any():
        return is_helper
    keys = [columns["stream"], np.nan_to_num(columns.get("device", np.zeros(len(on_cpu))))]
    streams = pd.DataFrame({"cpu": on_cpu, "helper": is_helper}).groupby(keys)
    is_own = streams["cpu"].transform("min").eq(True) & streams["helper"].transform("max").eq(True)
    return is_helper | is_own.to_numpy(bool)


def roles_of(columns: dict[str, Any]) -> NDArray[np.int8]:
    """Each task's place in ROLES. Where no collective has a row, its helper stands for it."""
    is_collective = _having(columns, "core_type", lambda k: k.upper() in ("COMMUNICATION", "HCCL"))
    is_collective |= _having(
        columns, "type" if "type" in columns else "name", lambda label: label.startswith("hcom_")
    )
    is_helper = _having(columns, "name", _is_helper) | _having(columns, "type", _is_helper)
    is_helper = _on_helpers_streams(columns, is_helper | columns.get("is_helper", False))
    roles = is_collective.astype(np.int8)
    roles[is_helper] = HELPER if (is_collective & ~is_helper).any() else COMMUNICATION
    roles[columns.get("is_wait", False)] = WAIT
    return roles
