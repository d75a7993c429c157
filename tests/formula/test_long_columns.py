"""Long columns are worked through in blocks, and must give what one pass gives."""

import numpy as np
import pandas as pd
import pytest

from ascend_nb.formula import blocks, evaluate
from ascend_nb.formula.api import Groups, TableScope, details, evaluate_in

SIZE = 2 * blocks.BLOCK + 77
SHEET = """
a = x / duration_us * 3 + 1
b = if(x > 0, x, 0) / SUM(x) - SUM_ALL(duration_us)
c = SUM(x) / SUM(duration_us)
d = (kind == "b") * x + 1
e = SUM(0 * x)
"""


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    kinds = random.choice(["a", "b", "c"], SIZE)
    x = np.where((random.random(SIZE) < 0.1) | (kinds == "c"), np.nan, random.normal(1, 1, SIZE))
    return pd.DataFrame({"kind": kinds, "x": x, "duration_us": random.integers(0, 9, SIZE)})


@pytest.mark.parametrize("where", [None, "duration_us != 3"])
def test_blocks_give_what_one_pass_gives(table, monkeypatch, where):
    def outcome():
        result = evaluate(SHEET, table, by="kind", where=where)
        spread = details(result).spread("a")
        figures = [spread.low, spread.high, spread.mean, *(each.count for each in spread.bins())]
        return result.per_task, result.per_group, result.coverage, pd.DataFrame(figures)

    whole = outcome()
    monkeypatch.setattr(blocks, "LONG", 10)
    for ours, expected in zip(outcome(), whole, strict=True):
        pd.testing.assert_frame_equal(ours, expected, rtol=1e-12)
    np.testing.assert_array_equal(whole[1]["e"], [0, 0, np.nan])


@pytest.mark.parametrize("last", ["a", "z", None])
def test_a_key_that_first_occurs_in_the_last_row_is_a_group(last):
    kinds = pd.Categorical(["m"] * SIZE + [last], categories=["a", "m", "unused", "z"])
    groups = Groups.of({"kind": kinds}, SIZE + 1)
    assert groups.count == 2
    assert groups.keys["kind"][groups.codes[0]] == "m"
    key = groups.keys["kind"][groups.codes[-1]]
    assert (None if pd.isna(key) else key) == last


@pytest.mark.parametrize(
    "edited",
    [
        "y = x\nz = SUM(y) / SUM(duration_us) * 2",
        "y = x * 2\nz = SUM(y) / SUM(duration_us)",
        "y = x\nz = SUM(y) / SUM(duration_us) / 0",
        "y = x\nz = SUM(duration_us)",
        "y = coalesce(x, 0)\nz = SUM(y) / SUM(duration_us)",
    ],
)
def test_aggregates_kept_from_before_an_edit_are_still_right(table, edited):
    scope = TableScope(table[:500])
    earlier = evaluate_in(scope, "y = x\nz = SUM(y) / SUM(duration_us)", "kind")
    assert 0 < details(earlier).coverage("z")[0] < 500
    now, fresh = (
        evaluate_in(scope, edited, "kind", earlier=earlier),
        evaluate_in(scope, edited, "kind"),
    )
    pd.testing.assert_frame_equal(now.per_group, fresh.per_group)
    pd.testing.assert_frame_equal(now.coverage, fresh.coverage)
