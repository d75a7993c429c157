import shutil

import numpy as np
import pytest
import traitlets
from bs4 import BeautifulSoup
from pandas.testing import assert_frame_equal

import ascend_nb as anb
from ascend_nb.widgets import ChipSelector, FormulaEditor
from tests.conversions import write_texts
from tests.dumps import HOSTILE, KERNELS, exported, hostile_dump, write
from tests.widgets import user
from tests.widgets.user import act, column, control, page, send, text, upload, with_trait


def test_the_result_is_that_of_evaluate(profile):
    editor = FormulaEditor(profile, formula="t = SUM(duration_us)", by="type")
    assert_frame_equal(editor.result.frame, profile.evaluate(editor.formula, by="type").frame)
    editor.where = "core_type == 'AI_CPU'"
    assert editor.result.frame["type"].tolist() == ["Sort"]
    editor.by = ["type", "stream"]
    assert list(editor.result.frame) == ["type", "stream", "t"]
    assert control(editor, "Group by").value == "type, stream"


def test_it_opens_on_formulas_that_the_dump_can_compute(dump):
    assert FormulaEditor(dump).error is None
    for file in dump.rglob("ffts_profile*"):
        file.unlink()
    editor = FormulaEditor(dump)
    assert editor.error is None
    assert "task_cyc" not in editor.formula


def test_an_error_leaves_the_last_good_result(profile):
    editor = FormulaEditor(profile, formula="x = r9 / task_cyc")
    good, shown = editor.result, page(editor).table
    editor.formula = "x = r9 / task_cyk"
    assert editor.error.span == (9, 17)
    assert "task_cyc" in str(editor.error)
    assert editor.result is good
    assert page(editor).table == shown
    editor.formula = "x = r9"
    assert editor.error is None
    assert editor.result is not good


@pytest.mark.parametrize(("trait", "value"), [("where", "nope > 1"), ("by", "nope"), ("blocks", 0)])
def test_a_fault_elsewhere_underlines_nothing_in_the_sheet(profile, trait, value):
    editor = FormulaEditor(profile, formula="n = COUNT()")
    setattr(editor, trait, value)
    assert editor.error is not None
    assert with_trait(editor, "fault").fault["span"] is None
    assert editor.result.frame["n"][0] == 12


def test_the_chip_links_to_a_selector(profile):
    editor, selector = FormulaEditor(profile, formula="chip.ai_cores"), ChipSelector()
    traitlets.link((selector, "value"), (editor, "chip"))
    assert editor.result.frame["value"][0] == 20
    selector.value = "910b2"
    assert editor.chip == "Ascend910B2"
    assert editor.result.frame["value"][0] == 24
    with pytest.raises(anb.AscendError, match="ambiguous"):
        editor.chip = "910"
    editor.chip = anb.chips.get("910B2").replace(ai_cores=7)
    assert editor.result.frame["value"][0] == 7


def test_the_switch_asks_what_another_chip_would_give(profile):
    editor = FormulaEditor(profile, formula="t = SUM(aic_mac_time)", chip="910B4")
    before = editor.result.frame["t"][0]
    control(editor, "Use its cores and clock").value = True
    clock = anb.chips.get("910B4").clock_mhz
    assert editor.result.frame["t"][0] == pytest.approx(before * 1800 / clock)
    assert "Modelled" in page(editor).text
    control(editor, "Use its cores and clock").value = False
    assert editor.formula == "t = SUM(aic_mac_time)"


def test_blocks_typed_in_the_editor_recover_the_times(level0, profile):
    editor = FormulaEditor(level0, formula="t = MAX(aic_mac_time)")
    assert np.isnan(editor.result.frame["t"][0])
    assert "No block count" in text(editor)
    control(editor, "Blocks").value = "20"
    assert editor.result.frame["t"][0] == pytest.approx(profile.tasks["aic_mac_time"].max())
    assert "No block count" not in text(editor)


def test_a_redefined_metric_shows_its_change(profile):
    editor = FormulaEditor(profile, formula="aic_mac_ratio = 2 * aic_r416 / aic_task_cyc")
    assert "(+100%)" in page(editor).select_one(".anb-was").text


def test_the_library_offers_only_lines_that_evaluate(profile, dump):
    for each in (profile, anb.load(exported(dump))):
        metrics = {
            metric["word"]: metric for metric in with_trait(FormulaEditor(each), "metrics").metrics
        }
        assert "--aic-metrics=Memory" in metrics["ub_read_bw"]["problem"]
        assert "line" in metrics["aic_mac_ratio"]
        for metric in metrics.values():
            assert metric.get("problem") or not each.evaluate(metric["line"]).frame.empty


def test_sorting_and_paging(tmp_path):
    profile = anb.load(write(tmp_path / "PROF", KERNELS, rounds=6))
    editor = FormulaEditor(profile, formula="t = task")
    act(editor, "t", within="th")
    assert column(editor, "t") == [str(task) for task in range(23, 13, -1)]
    act(editor, "Last page")
    assert column(editor, "t") == ["3", "2", "1", "0"]
    assert user.exported(editor)["t"].tolist() == list(range(23, -1, -1))
    assert user.exported(editor)["t"].dtype == int
    editor.where = "task > 2"
    assert "1–10 of 21" in text(editor)


def test_what_goes_to_the_browser_does_not_grow_with_the_dump(tmp_path):
    small, large = (
        len(str(page(FormulaEditor(write(tmp_path / f"PROF_{n}", KERNELS, rounds=n)))))
        for n in (10, 2000)
    )
    assert large < 1.1 * small


def test_names_stay_text(tmp_path):
    editor = FormulaEditor(hostile_dump(tmp_path / "PROF"), formula="`<b>` [<i>] = task # </pre>")
    editor.by = "name"
    for html in (str(page(editor)), editor._repr_mimebundle_()["text/html"]):
        soup = BeautifulSoup(html, "html.parser")
        assert soup.find("img") is None
        assert all(text in soup.text for text in (*HOSTILE, "<b>", "<i>"))
    assert user.exported(editor)["name"].tolist() == [HOSTILE[0], "'=1+1", HOSTILE[2]]


@pytest.mark.parametrize("formula", ['n = COUNT() # """ \\', "x = name == 'a\\b'\r\ny = 1"])
def test_the_copied_python_gives_the_same_result(level0, formula):
    editor = FormulaEditor(level0, formula=formula, by="name", where="task > 1", chip="910B2")
    editor.blocks = 8
    names = {}
    exec(with_trait(editor, "python").python, names)
    assert_frame_equal(names["result"].frame, editor.result.frame)
    assert names["profile"].notes == editor.profile.notes


def test_a_sheet_is_saved_and_loaded(profile, tmp_path):
    editor = FormulaEditor(profile, formula="时间 = SUM(duration_us)")
    (_, (data,)), *_ = send(with_trait(editor, "python"), {"action": "save"})
    (tmp_path / "a.sheet").write_bytes(data)
    other = FormulaEditor(profile)
    assert upload(other, "sheet", tmp_path / "a.sheet")
    assert other.formula == editor.formula


def test_an_upload_in_pieces_opens_and_a_bad_one_changes_nothing(profile, tmp_path):
    editor = FormulaEditor(profile, formula="n = COUNT()")
    archive = shutil.make_archive(tmp_path / "up", "zip", write(tmp_path / "P", KERNELS, rounds=5))
    assert upload(editor, "dump", tmp_path / archive, piece=1000)
    assert editor.result.frame["n"][0] == 20
    (tmp_path / "bad.csv").write_text("a,b\n1,2\n")
    assert not upload(editor, "dump", tmp_path / "bad.csv")
    assert "bad.csv" in str(editor.error)
    assert editor.result.frame["n"][0] == 20


def test_the_profile_can_be_followed_through_an_upload(profile, level0, tmp_path):
    editor, seen = FormulaEditor(profile), []
    editor.observe(lambda change: seen.append(change["new"]), "profile")
    editor.formula = "COUNT()"
    assert seen == []
    upload(editor, "dump", tmp_path / shutil.make_archive(tmp_path / "up", "zip", level0))
    assert seen == [editor.profile]
    assert editor.profile is not profile


def test_rows_that_are_cores_say_which_kind(tmp_path):
    editor = FormulaEditor(write_texts(tmp_path) / "OPPROF_1")
    assert column(editor, "core_type") == ["AI_CORE", "AI_VECTOR_CORE", "AI_VECTOR_CORE"]


def test_numbers_in_a_column_have_no_trailing_zeros():
    formula = "x = MAX(if(type == 'Add', 79.1, if(type == 'Cast', 60, 1 / 3)))"
    editor = anb.widgets.FormulaEditor(anb.sample(), formula=formula, by="type")
    assert column(editor, "x")[:3] == ["79.1", "0.3333", "60"]
