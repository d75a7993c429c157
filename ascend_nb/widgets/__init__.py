"""Explorers for Jupyter. Each is a thin view of objects that plain functions return."""

from typing import TYPE_CHECKING

from ascend_nb.common import lazy

if TYPE_CHECKING:
    from ascend_nb.widgets.chips.selector import ChipSelector
    from ascend_nb.widgets.choosing import explore
    from ascend_nb.widgets.dump_config.editor import DumpConfigEditor
    from ascend_nb.widgets.formulas.editor import FormulaEditor
    from ascend_nb.widgets.job.explorer import JobExplorer
    from ascend_nb.widgets.latency.explorer import LatencyExplorer
    from ascend_nb.widgets.precision.explorer import PrecisionExplorer
    from ascend_nb.widgets.profile.explorer import ProfileExplorer
    from ascend_nb.widgets.schedule.visualizer import ScheduleVisualizer
    from ascend_nb.widgets.timeline.viewer import TimelineViewer

__all__ = [
    "ChipSelector",
    "DumpConfigEditor",
    "FormulaEditor",
    "JobExplorer",
    "LatencyExplorer",
    "PrecisionExplorer",
    "ProfileExplorer",
    "ScheduleVisualizer",
    "TimelineViewer",
    "explore",
]

_HOMES = {
    "ChipSelector": "chips.selector",
    "DumpConfigEditor": "dump_config.editor",
    "FormulaEditor": "formulas.editor",
    "JobExplorer": "job.explorer",
    "LatencyExplorer": "latency.explorer",
    "PrecisionExplorer": "precision.explorer",
    "ProfileExplorer": "profile.explorer",
    "ScheduleVisualizer": "schedule.visualizer",
    "TimelineViewer": "timeline.viewer",
    "explore": "choosing",
}
__getattr__ = lazy.getter(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
