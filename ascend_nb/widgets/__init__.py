"""Explorers for Jupyter. Each is a thin view of objects that plain functions return."""

from typing import TYPE_CHECKING

from ascend_nb import _lazy

if TYPE_CHECKING:
    from ascend_nb.widgets._chip_selector import ChipSelector
    from ascend_nb.widgets._dump_config_editor import DumpConfigEditor
    from ascend_nb.widgets._explore import explore
    from ascend_nb.widgets._formula_editor import FormulaEditor
    from ascend_nb.widgets._latency_explorer import LatencyExplorer
    from ascend_nb.widgets._precision_explorer import PrecisionExplorer
    from ascend_nb.widgets._profile_explorer import ProfileExplorer
    from ascend_nb.widgets._schedule_visualizer import ScheduleVisualizer

__all__ = [
    "ChipSelector",
    "DumpConfigEditor",
    "FormulaEditor",
    "LatencyExplorer",
    "PrecisionExplorer",
    "ProfileExplorer",
    "ScheduleVisualizer",
    "explore",
]

_HOMES = {
    "ChipSelector": "_chip_selector",
    "DumpConfigEditor": "_dump_config_editor",
    "FormulaEditor": "_formula_editor",
    "LatencyExplorer": "_latency_explorer",
    "PrecisionExplorer": "_precision_explorer",
    "ProfileExplorer": "_profile_explorer",
    "ScheduleVisualizer": "_schedule_visualizer",
    "explore": "_explore",
}
__getattr__ = _lazy.getter(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
