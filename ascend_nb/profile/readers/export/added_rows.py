"""Finding the rows of totals and averages that someone added to a table in a spreadsheet."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.formula.api import Mask

_NEVER_AN_OP = (
    r"(?i)((grand |sub-? ?)?totals?|average|avg|平均值?|均值|求和|总和|总数|总耗时|总时间)\W*"
    r"|.* total|.*(合\s*计|总\s*计|小\s*计|共计|汇总).*"
)
_ALSO_AN_OP = r"(?i)(sum|mean|max|min|median|count|all)\W*"


def _matches(column: Any, pattern: str) -> Mask:
    codes, labels = pd.factorize(column)
    found = [*map(bool, map(re.compile(pattern).fullmatch, map(str, labels))), False]
    matches: Mask = np.array(found)[codes]
    return matches


def summary_rows(labels: list[Any], others: list[Any], durations: Any) -> Mask:
    """``labels`` are the columns that name a row, and ``others`` the rest of what describes it.

    A summary has a word such as Total for a name, or leaves blank what the other rows fill in.
    Sum and Mean are ops as well, so they count only beside such blanks or the right total.
    """
    nowhere = np.zeros(len(durations), bool)
    if len(durations) < 2:
        return nowhere
    labels = [np.asarray(column, object) for column in labels]

    def anywhere(masks: Any) -> Any:
        return np.logical_or.reduce([nowhere, *masks])

    is_named, is_described = (anywhere(map(pd.notna, part)) for part in (labels, others))
    is_bare = ~is_described & (is_described.mean() >= 0.5)
    found: Mask = anywhere(_matches(column, _NEVER_AN_OP) for column in labels)
    found |= is_bare & (~is_named | anywhere(_matches(column, _ALSO_AN_OP) for column in labels))
    is_total = np.isclose(2 * durations, np.nansum(durations[~found]), rtol=5e-4) & ~is_described
    is_sum = anywhere(_matches(column, r"(?i)sum\W*") for column in labels)
    found |= is_total & (is_sum | (~is_named & is_named.any()))
    return found
