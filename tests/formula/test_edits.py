"""An edit recomputes what it changed, and nothing else."""

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import ascend_nb as anb
from ascend_nb.formula.api import details, evaluate_in

CHOICES = {
    "a": ["duration_us", "rc / task_cyc", "SUM(rc)", "2", "aic_mac_time"],
    "b": ["a * 2", "MEAN(a)", "a / SUM(a)", "a / SUM_ALL(a)", "core_time", "type"],
    "c": ["b", "SUM(a) / SUM(task_cyc)", "a > 5", "aiv_vec_time"],
    "freq": [None, "1e9", "2e9"],
    "task_cyc": [None, None, "1000"],
    "duration_us": [None, None, "wait_us"],
    "by": [None, "type", "c", "core_time"],
    "where": [None, "a > 3", "c", "core_time > 1"],
}
EDITS = st.sampled_from([(name, each) for name, all_of in CHOICES.items() for each in all_of])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(EDITS, min_size=2, max_size=10))
def test_a_run_of_edits_gives_what_a_fresh_evaluation_does(profile, edits):
    state, earlier = {name: all_of[0] for name, all_of in CHOICES.items()}, None
    for name, choice in edits:
        state[name] = choice
        lines = dict(state)
        by, where = lines.pop("by"), lines.pop("where")
        text = "\n".join(f"{name} = {body}" for name, body in lines.items() if body)
        try:
            fresh = profile.evaluate(text, by, where)
        except anb.AscendError:
            continue
        earlier = evaluate_in(profile._scope, text, by, where, earlier=earlier)
        pd.testing.assert_frame_equal(details(earlier).frame(per_task=True), fresh.per_task)
        pd.testing.assert_frame_equal(details(earlier).frame(per_task=False), fresh.per_group)
        pd.testing.assert_frame_equal(earlier.coverage, fresh.coverage)
        np.testing.assert_equal(details(earlier).spread("a").mean, details(fresh).spread("a").mean)
        assert sorted(earlier.notes) == sorted(fresh.notes)


def test_the_editor_keeps_the_values_that_an_edit_left_alone(profile):
    sheet = "slow = MEDIAN(duration_us)\nx = duration_us * {}\ny = x + 1"
    editor = anb.widgets.FormulaEditor(profile, formula=sheet.format(2), by="type", where="slow")
    before = details(editor.result).evaluator
    editor.formula = sheet.format(3)
    now = details(editor.result).evaluator
    assert now.rows is before.rows
    kept = [name for name in ("slow", "x", "y") if now.value(name) is before.value(name)]
    assert kept == ["slow"]


def test_a_frame_that_the_user_changed_does_not_reach_the_next_result(profile):
    editor = anb.widgets.FormulaEditor(profile, formula="x = duration_us * 2")
    editor.result.frame.loc[0, "x"] = -1
    editor.formula += "\ny = 1 + x"
    assert editor.result.frame.loc[0, "x"] == 2 * profile.tasks.loc[0, "duration_us"]


def test_an_added_column_is_read_again(profile):
    profile.tasks["mine"] = 1
    editor = anb.widgets.FormulaEditor(profile, formula="x = MAX(mine)")
    profile.tasks["mine"] = 5
    editor.formula += "\ny = 2"
    assert editor.result.frame["x"].tolist() == [5]
