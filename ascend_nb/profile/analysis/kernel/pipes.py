"""How long each pipe worked. No pipe is busy for longer than its core ran."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ascend_nb.common.files import package_data
from ascend_nb.formula.api import Floats, Mask
from ascend_nb.locale import marked

_SIDES = {"aic_": " (cube side)", "aiv_": " (vector side)", "": ""}
# The counters start a little before a task and stop a little after it.
_LONGEST_US = "(1.1 * duration_us + 3)"
OVERCOUNTED = marked(
    "Counters that hold more cycles than fit in the task's duration are not used. If you chose "
    "the chip, check its number of cores. Otherwise capture again."
)
_UNEVEN_FACTOR, _ABSURD_FACTOR = 2, 10


def facts(part: str) -> Any:
    return package_data("profile/analysis/data/pipes.toml")[part]


@dataclass(frozen=True)
class Pipe:
    """A pipe of one side. ``stem`` begins the names of its time and its ratio."""

    unit: str
    side: str
    stem: str
    label: str

    @property
    def time(self) -> str:
        """A formula for its busy time, which the duration bounds."""
        return f"min(duration_us, {self.stem}_time * {self.side}time_scale)"

    @property
    def ratio(self) -> str:
        return f"min(1, {self.stem}_ratio * {self.side}cycles_ok)"

    @property
    def share(self) -> str:
        """A formula for its share of the duration. With no block count, that is its ratio."""
        return f"coalesce({self.time} / duration_us, {self.ratio})"


class SideCounters:
    """The pipes that one side counts, and whether each task's counters fit in its duration."""

    def __init__(
        self, side: str, is_there: Callable[[str], bool], numbers: Callable[[str], Floats]
    ) -> None:
        self.side, self._numbers, self.pipes = side, numbers, list[Pipe]()
        for unit, about in facts("pipe").items():
            stems = (side + metric for metric in about["metrics"])
            if stem := next((stem for stem in stems if is_there(f"{stem}_ratio")), None):
                said = "" if unit in ("cube", "vector") else _SIDES[side]
                self.pipes.append(Pipe(unit, side, stem, about["label"] + said))

    @cached_property
    def _excess(self) -> Floats:
        return self._numbers(f"{self.side}core_time / {_LONGEST_US}")

    @cached_property
    def overcounted(self) -> Mask:
        """Where more cycles were counted than all the cores have in the duration."""
        side = self.side
        spread = self._numbers(
            f"{side}task_cyc * 1e6 / max(freq, base_freq) / {side}core_num / {_LONGEST_US}"
        )
        spread = np.where(np.isnan(spread), self._excess / _UNEVEN_FACTOR, spread)
        found: Mask = (spread > 1) & ~(self._excess <= 1)
        return found

    @property
    def overestimated(self) -> Mask:
        """Where the cycles fit, but not the core time, which assumes that all blocks are equal."""
        found: Mask = (self._excess > 1) & ~self.overcounted
        return found

    def cycles_ok(self) -> Floats:
        return np.where(self.overcounted, np.nan, 1)

    def time_scale(self) -> Floats:
        """What brings the pipe times within the duration. It is missing where nothing can."""
        scale = self.cycles_ok()
        if (too_long := self.overestimated).any():
            scale[too_long] = self._numbers(f"duration_us / {self.side}core_time")[too_long]
        # An absurd total is a fault of the cycle counter alone, if the pipes' own counts fit.
        if (absurd := self._excess > _ABSURD_FACTOR).any():
            for pipe in self.pipes:
                absurd &= ~(self._numbers(f"{pipe.stem}_time / {_LONGEST_US}") > 1)
            scale[absurd & self.overcounted] = 1
        return scale
