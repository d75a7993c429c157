"""The msprof dialect against SQLite itself."""

import re
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ascend_nb.formula import evaluate
from tests.reference import json_lines


def assert_as_sqlite(text, table, by=None):
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("t", database)
        rows = database.execute(
            f"SELECT {text} FROM t" + (f" GROUP BY {by} ORDER BY {by}" if by else "")
        )
        expected = np.array(rows.fetchall(), float)[:, 0]
    actual = evaluate(text, table, by=by, dialect="msprof").frame["value"]
    assert_allclose(np.broadcast_to(actual, expected.shape), expected, rtol=1e-14, err_msg=text)


@pytest.mark.parametrize("largest", [50, 10**9, 10**14])
def test_the_vendors_expressions(largest):
    texts = [line["text"] for line in json_lines("profile/reference/msprof_formulas.jsonl")]
    random = np.random.default_rng(largest)
    names = sorted({name for text in texts for name in re.findall(r"\b[a-z]\w*", text)})
    table = pd.DataFrame(
        {n: random.integers(0, largest, 60) * (random.random(60) > 0.1) for n in names}
    )
    table = table.assign(
        block_num=random.integers(0, 99, 60),
        core_num=20,
        freq=1_650_000_000,
        core=np.arange(60) % 7,
    )
    assert len(texts) == 211
    for text in texts:
        if "SUM(" not in text:
            assert_as_sqlite(text, table)
        elif re.search(
            r"\b[a-z]", re.sub(r"(?i)SUM\(.*?\)(?=[*/+)-]|$)", "", text)
        ) and not text.startswith("SUM("):
            # Beside an aggregate, SQLite takes a bare column from any row of the group.
            assert_as_sqlite(text, table.assign(core=np.arange(60)), by="core")
        else:
            assert_as_sqlite(text, table, by="core")


SQL = st.recursive(
    st.sampled_from(["i", "j", "f", "0", "3", "2.0", "4611686018427387904"]),
    lambda inner: st.one_of(
        st.builds(
            "({} {} {})".format, inner, st.sampled_from([*"+-*/<", "==", "and", "or"]), inner
        ),
        st.builds(str.format, st.sampled_from(["(- {})", "(not {})", "abs({})"]), inner),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max", "coalesce"]), inner, inner),
    ),
    max_leaves=6,
)
TABLE = pd.DataFrame(
    {
        "i": [7, -7, 0, 9, 2],
        "j": pd.array([2, 2, 0, None, -5], "Int64"),
        "f": [0.5, -2, 0, 7, np.nan],
        "k": [0, 0, 1, 1, 0],
    }
)


@given(SQL)
def test_any_expression(text):
    assert_as_sqlite(f"{text} / 2", TABLE)


@pytest.mark.parametrize(
    "text",
    [
        "i % j",
        "f % 2",
        "SUM(i) / SUM(j)",
        "SUM(f) / COUNT()",
        "MAX(i) / 2",
        "COUNT(j) / 2",
        "SUM(i / j) / 2",
    ],
)
def test_integers_stay_integers(text):
    assert_as_sqlite(text, TABLE, by="k" if text[0].isupper() else None)


def test_integers_past_float_precision_are_exact():
    assert_as_sqlite("(i + 1) - i", pd.DataFrame({"i": [2**60]}))
