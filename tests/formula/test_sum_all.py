"""A share of the whole."""

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st

import ascend_nb as anb
from ascend_nb.formula import evaluate
from ascend_nb.formula.api import Merged, TableScope, merge, partial_of
from tests.dumps import KERNELS, write
from tests.reference import export

TABLE = {"k": ["a", "a", "b", None], "x": [1, 3, 6, 10], "y": [2, None, 3, None]}
SHARE = "share [%] = 100 * SUM(duration_us) / SUM_ALL(duration_us)"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SUM(x) / SUM_ALL(x)", [0.2, 0.3, 0.5]),
        ("t = SUM(x)\nt / sum_all(t)", [0.2, 0.3, 0.5]),
        ("SUM(x) / SUM_ALL(SUM(x))", [0.2, 0.3, 0.5]),
        ("SUM(x / SUM_ALL(x))", [0.2, 0.3, 0.5]),
        ("x / SUM_ALL(x)", [0.05, 0.15, 0.3, 0.5]),
        ("COUNT() / SUM_ALL(COUNT())", [0.5, 0.25, 0.25]),
        ("COUNT() / SUM_ALL(1)", [0.5, 0.25, 0.25]),
        ("SUM_ALL(MAX(x))", [19] * 3),
        ("SUM_ALL(x - MEAN(x) + 1)", [4] * 3),
        ("SUM(y) / SUM_ALL(x)", [0.1, 0.15, np.nan]),
        ("SUM(x) / SUM_ALL(y)", [0.8, 1.2, 2]),
        ("SUM_ALL(y) / SUM_ALL(x)", [5 / 7] * 3),
        ("SUM_ALL(x / 0)", [np.nan] * 3),
    ],
)
def test_values(text, expected):
    result = evaluate(text, TABLE, by="k")
    np.testing.assert_allclose(result.frame["value"], expected)
    assert result.notes == []


def test_the_whole_is_what_passes_the_filter():
    def values(text, **options):
        return evaluate(text, TABLE, **options).frame["value"].tolist()

    assert values("SUM(x) / SUM_ALL(x)", by="k", where="x < 10") == [0.4, 0.6]
    assert values("SUM(x) / SUM_ALL(x)", by="k", where="x < 0") == []
    assert values("SUM(x) / SUM_ALL(x)") == [1]
    assert values("x", by="k", where="SUM(x) > SUM_ALL(x) / 4") == [6, 10]
    assert values("SUM_ALL(x) / 3", dialect="msprof") == [6]
    with pytest.raises(anb.AscendError, match="needs numbers"):
        values("SUM_ALL(k)")


def test_an_aggregate_of_a_groups_value_points_to_it():
    with pytest.raises(anb.AscendError, match="use SUM_ALL"):
        evaluate("SUM(x) / SUM(SUM(x))", TABLE, by="k")
    for text in ("t / SUM(t)", "t / MAX(t)"):
        (note,) = evaluate(f"t = SUM(x)\n{text}", TABLE, by="k").notes
        assert "write SUM_ALL(t)" in note
    assert evaluate("m = MEAN(x)\nMEAN((x - m) ** 2)", TABLE, by="k").notes == []


def test_the_editor_offers_it_and_keeps_the_note_through_an_edit(profile):
    editor = anb.widgets.FormulaEditor(
        profile, formula="t = SUM(duration_us)\ns = t / SUM(t)", by="type"
    )
    editor.formula += "\nn = COUNT()"
    assert "SUM_ALL(t)" in editor.snapshot()._repr_html_()
    assert "SUM_ALL(x)" in str(editor._sheet.get_state())


def test_the_share_of_matmul_on_a_real_rank():
    profile = anb.load(export("pt-train-level2-rank0"))
    for text in (SHARE, "t = SUM(duration_us)\nshare = 100 * t / SUM_ALL(t)"):
        shares = profile.evaluate(text, by="type").frame.set_index("type")["share"]
        assert round(shares["MatMulV3"], 2) == 7.37
    wrong = profile.evaluate("t = SUM(duration_us)\n100 * t / SUM(t)", by="type")
    assert any("SUM_ALL(t)" in note for note in wrong.notes)


_NUMBERS = st.none() | st.integers(-9, 9)
_ROWS = st.lists(st.tuples(st.sampled_from("abc"), _NUMBERS, _NUMBERS), max_size=6)


@settings(max_examples=40)
@given(st.lists(_ROWS, min_size=1, max_size=3))
def test_any_split_merges_to_the_whole(parts):
    text = """
    a = SUM(x) + SUM_ALL(y)
    b = SUM_ALL(x) - SUM_ALL(y) + SUM_ALL(1)
    c = SUM_ALL(a * 2) + SUM_ALL(x)
    d = MAX(y) + SUM_ALL(MIN(x) * COUNT())
    e = SUM_ALL(b)
    """

    def table(rows):
        frame = pd.DataFrame(rows, columns=["k", "x", "y"], dtype=object)
        return frame.astype({"x": float, "y": float})

    ours = Merged(merge([partial_of(TableScope(table(rows)), text, "k", None) for rows in parts]))
    theirs = evaluate(text, table([row for rows in parts for row in rows]), "k")
    np.testing.assert_allclose(ours.frame.iloc[:, 1:], theirs.frame.iloc[:, 1:])
    assert ours.coverage["tasks"].tolist() == theirs.coverage["tasks"].tolist()


def test_it_merges_across_ranks_here_and_on_dask(tmp_path):
    paths = [write(tmp_path / f"rank{n}", KERNELS[n:], rounds=n + 1) for n in range(3)]
    tasks = pd.concat(anb.load(path).tasks for path in paths).query("duration_us > 15")
    totals = tasks.groupby("type", observed=True)["duration_us"].sum()
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
        Client(cluster) as c,
    ):
        for executor in (None, c):
            frame = anb.load_many(paths, executor).evaluate(SHARE, "type", "duration_us > 15").frame
            shares = frame.set_index("type")["share"].to_dict()
            assert shares == pytest.approx((100 * totals / totals.sum()).to_dict())
    for text in ("t = SUM(duration_us)\nt / SUM(t)", "SUM(duration_us / SUM_ALL(duration_us))"):
        with pytest.raises(anb.AscendError, match=r"write SUM\(x\) / SUM_ALL\(x\)"):
            anb.load_many(paths).evaluate(text, by="type")
