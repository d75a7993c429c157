"""The formula language: text and columns in, columns out."""

from ascend_nb.formula.query import evaluate
from ascend_nb.formula.result import Result
from ascend_nb.formula.sheet import Sheet

__all__ = ["Result", "Sheet", "evaluate"]
