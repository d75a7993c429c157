"""Vector schedules for A2 and A3: plan, execute and model them, and search for faster ones."""

from ascend_nb.schedule.ascendc.reading import from_ascendc
from ascend_nb.schedule.run import Run
from ascend_nb.schedule.schedule import Schedule, plan
from ascend_nb.schedule.searching.search import search
from ascend_nb.schedule.searching.sweep import sweep
from ascend_nb.schedule.steps import Step
from ascend_nb.schedule.text.parse import parse

__all__ = ["Run", "Schedule", "Step", "from_ascendc", "parse", "plan", "search", "sweep"]
