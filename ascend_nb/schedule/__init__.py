"""Vector schedules for A2 and A3: plan them, execute them, price them, and beat them."""

from ascend_nb.schedule._parse import parse
from ascend_nb.schedule._run import Run
from ascend_nb.schedule._schedule import Schedule, plan
from ascend_nb.schedule._search import search
from ascend_nb.schedule._steps import Step
from ascend_nb.schedule._sweep import sweep

__all__ = ["Run", "Schedule", "Step", "parse", "plan", "search", "sweep"]
