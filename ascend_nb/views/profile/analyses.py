"""What the views of a profile show."""

import json
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.formula.api import Mask
from ascend_nb.lanes.api import Span, View
from ascend_nb.profile import Profile
from ascend_nb.profile.api import Kernel, ProfileDetails


def kernel_of(row: Any) -> Kernel:
    kind, shapes = row.get("type", row.get("name")), row.get("input_shapes")
    return kind if isinstance(kind, str) else None, shapes if isinstance(shapes, str) else None


def kernel_value(kernel: Kernel) -> str:
    """A kernel, as the value of a link."""
    return json.dumps(kernel)


def selecting(row: Any) -> tuple[str, str]:
    """The target of a row that stands for a kernel."""
    return "select", kernel_value(kernel_of(row))


class Analyses:
    """A profile, its baseline and the selected kernel. Each table is computed when first shown."""

    def __init__(self, profile: Profile, baseline: Profile | None = None) -> None:
        self.profile, self.details = profile, ProfileDetails(profile)
        self.baseline = baseline and self.details.as_baseline(baseline)
        self.selected: Kernel | None = None
        self.within: str | None = None
        """The condition for the tasks in the dragged range, over which hotspots are shown."""
        self.timeline: tuple[View, Span | None] | None = None
        """The live timeline and its window, once it has been opened."""
        self.hotspots, self.findings = cache(profile.hotspots), cache(profile.findings)
        self.efficiency, self.checks = cache(profile.efficiency), cache(profile.checks)
        self.breakdown = cache(profile.breakdown)
        self.memory_peak = cache(profile.memory_peak)
        self._changes: dict[tuple[str, ...] | None, pd.DataFrame] = {}
        self.drawings: dict[Any, Any] = {}
        """Charts, which take far longer than tables, by what they depend on."""

    @cached_property
    def comparison(self) -> pd.DataFrame:
        assert self.baseline, "the views that use this check for a baseline"
        return self.profile.compare(self.baseline)

    def changes(self, by: tuple[str, ...] | None) -> pd.DataFrame:
        assert self.baseline, "the views that use this check for a baseline"
        if by not in self._changes:
            self._changes[by] = self.profile.changes(self.baseline, by)
        return self._changes[by]

    @cached_property
    def task_lanes(self) -> View:
        return View(self.details.scene(whole=False))

    def is_selected(self, table: pd.DataFrame) -> Mask:
        if self.selected is None or "input_shapes" not in table:
            return np.zeros(len(table), bool)
        kind, shapes = (
            table[name].isna() if key is None else table[name] == key
            for name, key in zip(("type", "input_shapes"), self.selected, strict=True)
        )
        return (kind & shapes).to_numpy(bool, na_value=False)
