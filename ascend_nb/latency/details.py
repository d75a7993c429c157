"""What charts and views read from this package's results, besides what users do."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ascend_nb.lanes.api import Scene
from ascend_nb.latency.fitting.fit import LatencyFit
from ascend_nb.latency.kernels.ready import Problem
from ascend_nb.latency.kernels.sweep import Sweep
from ascend_nb.latency.pipeline.costs import Target
from ascend_nb.latency.pipeline.scene import scene_of
from ascend_nb.latency.pipeline.timeline import Timeline
from ascend_nb.latency.reductions import Reduction, reductions
from ascend_nb.locale import tr
from ascend_nb.profile import Profile


class TimelineDetails:
    """``ran`` has the rows of the ops that ran, and ``last_cycle`` is where the run stopped."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self.target: Target = timeline._target
        self.ran: pd.DataFrame = timeline._ran
        self.last_cycle, self.ops_left = timeline._run.total, timeline._run.ops_left
        self.outcome, self.time = timeline._outcome, timeline._time
        self.verdict, self.overlaps = timeline._verdict, timeline._overlaps
        self.multiplies = "CUBE" in timeline._spans

    def scene(self) -> Scene:
        return scene_of(self._timeline)

    @property
    def reductions(self) -> list[Reduction]:
        return reductions(self._timeline._graph)


class SweepDetails:
    """``sizes`` names the tile sizes, and double buffering helps up to ``paying_bytes``."""

    def __init__(self, sweep: Sweep) -> None:
        source = sweep._source
        self.title = str(source) if isinstance(source, Problem) else tr("Your kernel")
        self.target: Target = sweep._target
        self.sizes, self.tally = sweep._names, sweep._tally
        self.fitting: pd.DataFrame = sweep.frame[sweep._fits]
        self.paying_bytes: int | None = sweep._paying["tile_bytes"] if sweep._paying else None


@dataclass(frozen=True)
class FitDetails:
    fit: LatencyFit

    @property
    def profile(self) -> Profile:
        return self.fit._profile

    @property
    def origin(self) -> str:
        """Whether the durations are measured, simulated or synthetic."""
        return self.fit._origin

    @property
    def sentences(self) -> tuple[str, list[str], list[str]]:
        """The title, the errors found, and how they were taken."""
        return self.fit._title, self.fit._findings, self.fit._method

    def line(self, op_type: str) -> dict[str, Any]:
        """The type's row of the frame. A type with no fit is refused."""
        return self.fit._line_of(op_type)

    def example(self, op_type: str) -> str:
        """The input shapes of one of the type's kernels."""
        return str(self.fit._kernels[op_type].dropna(subset="size")["input_shapes"].iloc[0])
