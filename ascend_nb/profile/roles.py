"""What a task's time counts as: compute, communication, or neither.

A collective's helper kernel runs beside it and only drives it, so its time is in the collective's
already. A barrier or a flag in the simulator waits for another pipe's work.
"""

import re
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.common.files import package_data
from ascend_nb.formula.api import Floats, Mask

ROLES = ("compute", "communication", "helper", "wait")
COMPUTE, COMMUNICATION, HELPER, WAIT = range(4)


def having(columns: dict[str, Any], name: str, test: Any) -> Mask:
    """Where the text of a column passes a test. Each distinct text is tested once."""
    if name not in columns:
        return np.zeros(len(columns["duration_us"]), bool)
    labels = np.asarray(columns[name].categories).tolist()
    found: Mask = np.append(np.fromiter(map(test, labels), bool, len(labels)), False)
    return found[columns[name].codes] if found.any() else np.zeros(len(columns[name]), bool)


@cache
def _helper_names() -> re.Pattern[str]:
    return re.compile("|".join(package_data("profile/roles.toml")["helpers"]))


def devices_of(columns: dict[str, Any]) -> list[Any]:
    """For each device of each rank, what picks its rows."""
    keys = [np.nan_to_num(columns[name], nan=-1) for name in ("rank", "device") if name in columns]
    if not (keys := [key for key in keys if (key != key[:1]).any()]):
        return [slice(None)]
    return list(pd.Series(keys[0]).groupby(keys).indices.values())


def _halfway_within(starts: Floats, ends: Floats, others: Floats, their_ends: Floats) -> Mask:
    """Where the middle of an interval lies in one of the others, or the middle of one in it."""
    order, middles = np.argsort(others), (starts + ends) / 2
    reach = np.append(-np.inf, np.maximum.accumulate(their_ends[order]))
    theirs = np.sort((others + their_ends) / 2)
    found: Mask = reach[np.searchsorted(others[order], middles, "right")] >= middles
    return found | (np.searchsorted(theirs, ends, "right") > np.searchsorted(theirs, starts))


def _beside_a_collective(columns: dict[str, Any], is_helper: Mask, is_collective: Mask) -> Mask:
    """The helpers that share with a collective on their device half of the shorter one's time.

    Without start times, any collective on the device may be the helper's.
    """
    beside = np.zeros(len(is_helper), bool)
    for device in devices_of(columns):
        rows = np.arange(len(beside))[device]
        helpers, collectives = rows[is_helper[rows]], rows[is_collective[rows]]
        if not len(collectives) or "start_ns" not in columns:
            beside[helpers] = len(collectives) > 0
            continue
        starts = (columns["start_ns"] - columns["start_ns"][collectives[0]]) / 1000
        ends = starts + np.fmax(columns["duration_us"], 0)
        beside[helpers] = _halfway_within(
            starts[helpers], ends[helpers], starts[collectives], ends[collectives]
        )
    return beside


def _on_helpers_streams(columns: dict[str, Any], is_helper: Mask) -> Mask:
    """The AI CPU server of fused collectives (MC2) has a stream that runs nothing else."""
    on_cpu = having(columns, "core_type", lambda kind: kind.upper() == "AI_CPU")
    if "stream" not in columns or not (is_helper & on_cpu).any():
        return is_helper
    keys = [columns["stream"], np.nan_to_num(columns.get("device", np.zeros(len(on_cpu))))]
    streams = pd.DataFrame({"cpu": on_cpu, "helper": is_helper}).groupby(keys)
    is_own = streams["cpu"].transform("min").eq(True) & streams["helper"].transform("max").eq(True)
    return is_helper | is_own.to_numpy(bool)


def roles_of(columns: dict[str, Any]) -> NDArray[np.int8]:
    """Each task's place in ROLES. A helper with no collective beside it stands for one."""
    is_collective = having(columns, "core_type", lambda k: k.upper() in ("COMMUNICATION", "HCCL"))
    is_collective |= having(
        columns, "type" if "type" in columns else "name", lambda label: label.startswith("hcom_")
    )
    is_named = _helper_names().fullmatch
    is_helper = having(columns, "name", is_named) | having(columns, "type", is_named)
    is_helper = _on_helpers_streams(columns, is_helper | columns.get("is_helper", False))
    roles = (is_collective | is_helper).astype(np.int8)
    if is_helper.any():
        roles[_beside_a_collective(columns, is_helper, is_collective & ~is_helper)] = HELPER
    roles[columns.get("is_wait", False)] = WAIT
    return roles
