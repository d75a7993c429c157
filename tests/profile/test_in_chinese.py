"""A profile's text follows the language, and its data and files do not."""

import pandas as pd
import pytest

import ascend_nb as anb
from ascend_nb.formula.api import partial_of
from ascend_nb.profile.api import ProfileDetails, library
from tests.english import chinese_in


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("duration_uss", "未知名称 duration_uss"),
        ("1 +", "还需要一个值"),
        ("2 ^ 3", "乘方请写"),
        ("SUM(SUM(rc))", "不能嵌套"),
        ("ub_read_bw", "未采集"),
    ],
)
def test_formula_errors(chinese, dump, text, words):
    with pytest.raises(anb.AscendError, match=words):
        anb.load(dump).evaluate(text)


def test_the_marks_stay_under_the_fault_after_wide_characters(chinese):
    with pytest.raises(anb.AscendError) as caught:
        anb.formula.evaluate("耗时 = x + typo", {"x": [1]})
    line, marks = caught.value.__notes__[0].splitlines()
    assert marks.index("^") == line.index("typo")
    assert marks.count("\u3000") == len(chinese_in(line)) + 1  # and the colon


def test_a_used_profile_follows_a_change_of_language(dump):
    profile = anb.load(dump)
    profile.tasks["mine"] = 2.0

    def outcome():
        result = profile.evaluate("x = mine * chip.ub_bytes * rc")
        scope = ProfileDetails(profile).task_scope
        names = [each for each in library.completions(scope) if each["word"].endswith("rc")]
        problems = [each["problem"] for each in library.metrics(scope) if "problem" in each]
        texts = [*result.notes, *(each["meaning"] for each in names), *problems, profile.notes[-1]]
        return result.frame, texts

    frame, english = outcome()
    anb.set_language("zh")
    same, texts = outcome()
    pd.testing.assert_frame_equal(same, frame)
    assert all(map(chinese_in, texts))
    anb.set_language("en")
    assert outcome()[1] == english


def test_a_misspelt_name_is_told_from_one_that_was_not_collected(chinese, dump):
    scope = ProfileDetails(anb.load(dump)).task_scope
    assert partial_of(scope, "SUM(typo)", None, None).misspelt
    assert not partial_of(scope, "SUM(ub_read_bw)", "type", None).misspelt


def test_lanes_are_translated_and_a_saved_trace_is_not(tmp_path):
    path = anb.sample("job") / "rank0_ascend_pt"
    anb.load(path).save_trace(tmp_path / "en.json")
    anb.set_language("zh")
    profile = anb.load(path)
    assert "空闲" in [lane.title for lane in ProfileDetails(profile).scene().lanes]
    profile.save_trace(tmp_path / "zh.json")
    assert (tmp_path / "zh.json").read_bytes() == (tmp_path / "en.json").read_bytes()
