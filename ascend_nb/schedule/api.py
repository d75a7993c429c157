"""What other packages may import from here, besides the names for users."""

from ascend_nb.schedule.cost import MODELS, TIE, price
from ascend_nb.schedule.job import DTYPES, OPS, Array, Job, make_job, shape_text
from ascend_nb.schedule.run import DATA_KINDS
from ascend_nb.schedule.schedule import FOUND, planned
from ascend_nb.schedule.searching.sweep import around
from ascend_nb.schedule.steps import too_large
from ascend_nb.schedule.vendor.planner import can_search

__all__ = [
    "DATA_KINDS",
    "DTYPES",
    "FOUND",
    "MODELS",
    "OPS",
    "TIE",
    "Array",
    "Job",
    "around",
    "can_search",
    "make_job",
    "planned",
    "price",
    "shape_text",
    "too_large",
]
