"""Choosing the explorer for a thing."""

import os
from typing import Any

from ascend_nb import widgets
from ascend_nb.chips import Chip
from ascend_nb.common.files import as_path
from ascend_nb.errors import AscendError
from ascend_nb.latency import Kernel, LatencyFit, Sweep, Timeline
from ascend_nb.locale import tr
from ascend_nb.precision import Comparison, Dump
from ascend_nb.precision.api import holds_a_dump, is_a_config
from ascend_nb.profile import Profile, load
from ascend_nb.profile.api import Ranks, is_a_job
from ascend_nb.schedule import Schedule
from ascend_nb.widgets.shared.explorer import Explorer

_BY_TYPE = {
    Profile: "ProfileExplorer",
    Ranks: "JobExplorer",
    Chip: "ChipSelector",
    Schedule: "ScheduleVisualizer",
    Kernel: "LatencyExplorer",
    Timeline: "LatencyExplorer",
    Sweep: "LatencyExplorer",
    LatencyFit: "LatencyExplorer",
    Dump: "PrecisionExplorer",
    Comparison: "PrecisionExplorer",
}


def explorer_for(thing: object) -> str:
    """The name of the explorer's class."""
    if isinstance(thing, str | os.PathLike):
        path = as_path(thing)
        if is_a_config(path):
            return "DumpConfigEditor"
        if holds_a_dump(path):
            return "PrecisionExplorer"
        return "JobExplorer" if is_a_job(path) else "ProfileExplorer"
    for kind, explorer in _BY_TYPE.items():
        if isinstance(thing, kind):
            return explorer
    kinds = ", ".join(kind.__name__ for kind in _BY_TYPE)
    raise AscendError(
        tr(
            "No explorer fits this {type}. Give a path, or one of: {types}.",
            type=type(thing).__name__,
            types=kinds,
        )
    )


def explore(thing: Any) -> Explorer:
    """The explorer that fits a thing.

    That is a Profile, a Chip, a Schedule, a precision Dump or Comparison, a latency Kernel,
    Timeline, Sweep or LatencyFit, the ranks of ``load_many``, or the path of a profile, of a job's
    folder, of a precision dump or of a ``config.json``.
    A profile with no tasks opens in the formula editor, on the table that it has.
    """
    if (kind := explorer_for(thing)) == "ProfileExplorer":
        thing = thing if isinstance(thing, Profile) else load(thing)
        kind = kind if "tasks" in thing.tables else "FormulaEditor"
    explorer: Explorer = getattr(widgets, kind)(thing)
    return explorer
