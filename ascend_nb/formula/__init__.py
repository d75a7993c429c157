"""The formula language: text and columns in, columns out."""

from ascend_nb.formula._evaluate import evaluate
from ascend_nb.formula._result import Result
from ascend_nb.formula._sheet import Sheet

__all__ = ["Result", "Sheet", "evaluate"]
