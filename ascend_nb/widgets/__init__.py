"""Explorers for Jupyter. Each is a thin view of objects that plain functions return."""

from ascend_nb.widgets._chip_selector import ChipSelector
from ascend_nb.widgets._explore import explore
from ascend_nb.widgets._formula_editor import FormulaEditor

__all__ = ["ChipSelector", "FormulaEditor", "explore"]
