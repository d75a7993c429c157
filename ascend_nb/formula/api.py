"""What other packages may import from here, besides the names for users."""

from ascend_nb.formula.aggregates import AGGREGATES, Aggregate, Groups, Reducer
from ascend_nb.formula.completions import function_completions
from ascend_nb.formula.evaluator import Evaluator
from ascend_nb.formula.functions import FUNCTIONS, Function
from ascend_nb.formula.merge import Merged, merge
from ascend_nb.formula.partial import Partial, partial_of
from ascend_nb.formula.plan import Plan
from ascend_nb.formula.query import ClauseError, Keys, condition_of, evaluate_in, groups_of
from ascend_nb.formula.result import details, row_values
from ascend_nb.formula.rounding import round_away, round_even, split_scaled
from ascend_nb.formula.scope import Defined, Entry, Scope, TableScope
from ascend_nb.formula.sheet import sheet_bytes, sheet_parts
from ascend_nb.formula.summary import Spread, change, sorted_page
from ascend_nb.formula.syntax import Definition, parse, parse_line
from ascend_nb.formula.values import Floats, Ints, Level, Mask, Positions, Value

__all__ = [
    "AGGREGATES",
    "FUNCTIONS",
    "Aggregate",
    "ClauseError",
    "Defined",
    "Definition",
    "Entry",
    "Evaluator",
    "Floats",
    "Function",
    "Groups",
    "Ints",
    "Keys",
    "Level",
    "Mask",
    "Merged",
    "Partial",
    "Plan",
    "Positions",
    "Reducer",
    "Scope",
    "Spread",
    "TableScope",
    "Value",
    "change",
    "condition_of",
    "details",
    "evaluate_in",
    "function_completions",
    "groups_of",
    "merge",
    "parse",
    "parse_line",
    "partial_of",
    "round_away",
    "round_even",
    "row_values",
    "sheet_bytes",
    "sheet_parts",
    "sorted_page",
    "split_scaled",
]
