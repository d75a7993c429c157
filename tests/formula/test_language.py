import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

import ascend_nb as anb
from ascend_nb.formula import evaluate

TABLE = pd.DataFrame(
    {
        "a": [1, 2, nan, 4],
        "b": [0, 2, 3, 4],
        "type": ["MatMul", "Add", None, "MatMul"],
        "duration_us": [10.0, 20, 30, 40],
        "t(us)": [1, 2, 3, 4],
        "耗时": [4, 3, 2, 1],
    },
    index=[9, 7, 5, 3],
)


def values(text, table=TABLE, **options):
    return evaluate(text, table, **options).frame.iloc[:, -1].to_numpy()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7 / 2", [3.5]),
        ("-2 ** 2", [-4]),
        ("2 ** 3 ** 2", [512]),
        ("2 ** -1", [0.5]),
        ("-7 // 2", [-4]),
        ("-7 % 3", [2]),
        ("not 1 == 2 AND 0 Or 1", [1]),
        ("1 < b <= 3", [0, 1, 1, 0]),
        ("a / b", [nan, 1, nan, 1]),
        ("a // b + a % b", [nan, 1, nan, 1]),
        ("a > 1", [0, 1, nan, 1]),
        ("a or 1", [1, 1, nan, 1]),
        ("a ** 0", [1, 1, nan, 1]),
        ("9 ** 9 ** 9", [nan]),
        ("1e308 * 10 > 0", [nan]),
        ("ln(b - 2)", [nan, nan, 0, math.log(2)]),
        ("sqrt(-1)", [nan]),
        ("abs(-2) + log2(8) + LOG10(100) + ceil(0.2) + floor(-0.2) + exp(0)", [8]),
        ("if(b == 0, 0, a / b)", [0, 1, nan, 1]),
        ("if(a > 1, 1, 2)", [2, 1, nan, 1]),
        ("missing(a) + missing(type)", [0, 0, 2, 0]),
        ("coalesce(a / b, a, -1)", [1, 1, -1, 1]),
        ("min(a, b, 3)", [0, 2, nan, 3]),
        ("max(a, 2)", [2, 2, nan, 4]),
        ("round(2.5) - round(-2.5) + round(0.5)", [7]),
        ("round(1.0005, 3)", [1.001]),
        ("round(1250, -2)", [1300]),
        ("round(0.49999999)", [0]),
        ("type == 'MatMul'", [1, 0, nan, 1]),
        ('type != "# not a comment"  # a comment', [1, 1, nan, 1]),
        ("contains(type, 'Mul') + contains(lower(type), 'add')", [1, 1, nan, 1]),
        ("contains(type, '.*')", [0, 0, nan, 0]),
        ("`t(us)` + 耗时 + DURATION_US", [15, 25, 35, 45]),
        ("SUM(a)", [7]),
        ("Mean(a)", [7 / 3]),
        ("MIN(a) * 10 + MAX(b)", [14]),
        ("COUNT()", [4]),
        ("COUNT(type)", [3]),
        ("SUM(2)", [8]),
        ("MEDIAN(b)", [2.5]),
        ("PERCENTILE(b, 25 + 50)", [3.25]),
        ("b / SUM(b)", [0, 2 / 9, 3 / 9, 4 / 9]),
    ],
)
def test_value(text, expected):
    assert_allclose(values(text), expected, rtol=1e-15)


def test_aggregates_of_one_definition_use_the_same_tasks():
    result = evaluate(
        "shared = SUM(a) / SUM(b)\nall = SUM(b)\napart = SUM(a) / all\nn = COUNT() + 0 * SUM(a)",
        TABLE,
    )
    assert result.frame.iloc[0].to_dict() == {"shared": 7 / 6, "all": 9, "apart": 7 / 9, "n": 3}
    assert result.coverage.values.tolist() == [
        ["shared", 3, 0.7],
        ["all", 4, 1],
        ["apart", 3, 0.7],
        ["n", 3, 0.7],
    ]


def test_a_sheet_is_in_any_order_and_has_two_kinds_of_definition():
    result = evaluate(
        "# note\r\n\r\nshare [%] = 100 * b / Total\r\ntotal = SUM(b)", TABLE, by="TYPE"
    )
    assert result.units == {"share": "%"}
    assert result.frame is result.per_group
    assert list(result.per_group) == ["type", "total"]
    assert result.per_group["type"].fillna("?").tolist() == ["Add", "MatMul", "?"]
    pd.testing.assert_frame_equal(result.per_task, pd.DataFrame({"share": [0.0, 100, 100, 100]}))


def test_filter_and_keys_can_use_definitions():
    result = evaluate(
        "size = if(b > 2, 'big', 'small')\nn = COUNT()",
        TABLE,
        by=["size", "type"],
        where="n > 0 and b > 0",
    )
    assert result.frame.fillna("?").values.tolist() == [
        ["big", "MatMul", 1],
        ["big", "?", 1],
        ["small", "Add", 1],
    ]
    assert result.rows.tolist() == [1, 2, 3]


def test_a_filter_keeps_a_task_that_one_alternative_accepts():
    assert_array_equal(values("b", where="a > 3 or b == 3"), [3, 4])
    assert_array_equal(values("b", where="a > 1"), [2, 4])


def test_no_tasks_give_missing_not_zero():
    frame = evaluate(
        "s = SUM(b)\nm = MEDIAN(b)\nl = MIN(b)\nn = COUNT()", TABLE, where="b > 9"
    ).frame
    assert_array_equal(frame.iloc[0], [nan, nan, nan, 0])
    assert evaluate("MEDIAN(b)", TABLE, by="type", where="0").frame.empty
    assert evaluate("b", TABLE[:0], where="type == 'Add'").frame.empty


def test_any_kind_of_column_is_read_and_never_changed():
    table = {
        "big": np.array([2**62, 2**62]),
        "listed": [1, None],
        "nullable": pd.array([None, 2], "Int64"),
        "flag": [True, False],
        "kind": pd.Categorical(["z", "a"], ["z", "a"]),
        "x": np.array([1.0, np.inf]),
        "X": np.array([5.0, 6.0]),
        "one": 1,
    }
    assert_array_equal(values("big * 4 + flag * one", table), [2.0**64] * 2)
    assert_array_equal(values("coalesce(listed, nullable) + (kind < 'b')", table), [1, 3])
    assert_array_equal(values("X - x", table), [4, nan])
    frame = evaluate("p = X\nq = p", table).frame
    frame.loc[0, "p"] = 0
    assert table["X"][0] == frame.loc[0, "q"] == 5
    assert evaluate("COUNT()", {"id": [2**62, 2**62 + 1]}, by="id").frame["id"].tolist() == [
        2**62,
        2**62 + 1,
    ]


def test_the_vendors_ceiling_gets_a_hint():
    assert "ceil(a / b)" in repr(evaluate("(a + b - 1) / b", TABLE))
    assert evaluate("(a + b - 1) / b", TABLE, dialect="msprof").notes == []
    assert evaluate("(a + b - 1) / 2", TABLE).notes == []


def test_text_stays_text_in_html():
    html = evaluate("`<i>` [<b>] = COUNT()", {"k": ["<script>"]}, by="k")._repr_html_()
    assert not any(tag in html for tag in ("<i>", "<b>", "<script>"))


def test_wide_and_long_sheets_are_within_the_limits():
    assert values(" + ".join(["b"] * 900))[1] == 1800
    chain = "\n".join(f"x{n} = x{n - 1} + 1" for n in range(900, 0, -1))
    assert evaluate(f"x0 = 0\n{chain}", TABLE).frame["x900"][0] == 900


EXPRESSIONS = st.recursive(
    st.sampled_from(["p", "q", "2.0", "0.5", "7.0"]),
    lambda inner: st.one_of(
        st.builds(
            "{} {} {}".format, inner, st.sampled_from(["+", "-", "*", "/", "//", "%"]), inner
        ),
        st.builds(str.format, st.sampled_from(["({})", "-{}", "abs({})", "({}) ** 2"]), inner),
        st.builds("({} {} {})".format, inner, st.sampled_from(["<", ">=", "==", "!="]), inner),
    ),
    max_leaves=8,
)


@given(EXPRESSIONS, st.integers(-4, 4), st.integers(-4, 4))
def test_arithmetic_is_pythons(text, p, q):
    try:
        expected = eval(text, {"p": float(p), "q": float(q)})  # text that the test itself made
    except ZeroDivisionError:
        expected = nan
    assert_allclose(values(text, {"p": [p], "q": [q]}), [expected], rtol=1e-14)


@given(
    st.lists(
        st.tuples(st.sampled_from(["u", "v", None]), st.none() | st.integers(-9, 9)), min_size=1
    )
)
def test_aggregates_are_pandass(rows):
    table = pd.DataFrame(rows, columns=["k", "x"]).astype({"x": float})
    sheet = "s = SUM(x)\nm = MEAN(x)\nl = MIN(x)\nh = MAX(x)\nn = COUNT(x)\np = PERCENTILE(x, 90)"
    groups = table.groupby(table["k"].fillna("~").astype(str))["x"]
    expected = [
        groups.sum(min_count=1),
        groups.mean(),
        groups.min(),
        groups.max(),
        groups.count(),
        groups.quantile(0.9),
    ]
    assert_allclose(
        evaluate(sheet, table, by="k").frame.iloc[:, 1:].to_numpy().T, expected, atol=1e-12
    )


@given(st.integers(-(10**7), 10**7), st.integers(0, 4))
def test_rounding_of_decimal_halves(whole, digits):
    half = float(f"{whole}.5e-{digits}")
    away = float(f"{whole + (1 if whole >= 0 else -1)}e-{digits}")
    assert values(f"round(x, {digits})", {"x": [half]})[0] == away
    assert values(f"round_even(x, {digits})", {"x": [half]})[0] == round(half, digits)


WORDS = [
    "a",
    "b",
    "type",
    "x",
    "=",
    "(",
    ")",
    ",",
    "+",
    "**",
    "/",
    "<",
    "not",
    "SUM(",
    "if(",
    "min(",
    "1",
    "'s'",
]
WORDS += [
    "contains(",
    "lower(",
    "coalesce(",
    "PERCENTILE(",
    "round(",
    "COUNT()",
    "\n",
    "[",
    "]",
    "`",
    "#",
    "é",
]


@given(
    st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join) | st.text(max_size=20),
    st.sampled_from(["default", "msprof"]),
)
def test_any_text_gives_a_result_or_an_error_with_a_place(text, dialect):
    try:
        outcome = len(evaluate(text, TABLE, by="type", dialect=dialect).frame) in (3, 4)
    except anb.AscendError as error:
        outcome = 0 <= error.span[0] <= error.span[1] <= len(text)
    assert outcome


@pytest.mark.parametrize("groups", [255, 256, 257, 65_536])
def test_missing_values_stay_out_of_every_group_however_many_there_are(groups):
    keys = np.arange(groups)
    table = {"k": np.tile(keys, 2), "x": np.append(keys, np.full(groups, np.nan))}
    frame = evaluate("s = SUM(x)\nm = MEDIAN(x)\nn = COUNT(x)", table, by="k").frame
    assert frame["s"].tolist() == frame["m"].tolist() == keys.tolist()
    assert (frame["n"] == 1).all()
