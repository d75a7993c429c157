"""Explorers for Jupyter. Each is a thin view of objects that plain functions return."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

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


def __getattr__(name: str) -> Any:
    """An explorer loads on first use, so that it does not wait for the others' imports."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
