import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ascend_nb.formula.api import Spread, sorted_page

COLUMNS = st.lists(st.sampled_from([np.nan, -1.5, 0, 2, 2, 1e9]), max_size=30).map(
    lambda x: np.array(x, float)
)


@given(COLUMNS, st.booleans())
def test_pages_join_up_to_a_stable_sort(column, descending):
    pages = [
        sorted_page(column, start, start + 4, descending=descending) for start in range(0, 32, 4)
    ]
    expected = pd.Series(column).sort_values(ascending=not descending, kind="stable").index
    assert np.concatenate(pages).tolist() == expected.tolist()


@given(COLUMNS)
def test_bins_are_numpys(column):
    known = column[~np.isnan(column)]
    expected = np.histogram(known, 32)[0].tolist() if len(set(known)) > 1 else []
    assert [each.count for each in Spread(column).bins()] == expected


@pytest.mark.parametrize(
    ("values", "order"),
    [
        (["b", 10, None, 1.5, "a"], [3, 1, 4, 0, 2]),
        (["b", None, "a"], [2, 0, 1]),
        ([[1], pd.NA, "a", 2], [3, 0, 2, 1]),
    ],
)
def test_objects_sort_as_numbers_then_text_then_missing(values, order):
    column = pd.Series(values, dtype=object)
    for given_as in (column.array, column.to_numpy()):
        assert sorted_page(given_as, 0, 9, descending=False).tolist() == order
