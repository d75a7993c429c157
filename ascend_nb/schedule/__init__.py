"""Vector schedules for A2 and A3: plan them, execute them, price them, and beat them."""

from ascend_nb.schedule._run import Run
from ascend_nb.schedule._schedule import Schedule, plan
from ascend_nb.schedule._steps import Step

__all__ = ["Run", "Schedule", "Step", "plan"]
