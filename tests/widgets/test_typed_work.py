"""Sheets keep their grouping and filter, and nothing overwrites typed text for good."""

import shutil

import pytest

import ascend_nb as anb
from ascend_nb.formula import Sheet
from tests.widgets.user import act, control, is_stale, parts, send, text, upload, with_trait

MINE = Sheet("n = COUNT()", by="type", where="duration_us > 100")


@pytest.fixture
def editor():
    return anb.widgets.FormulaEditor(anb.sample(), formula=MINE)


def on_show(editor):
    return Sheet(editor.formula, editor.by, editor.where)


@pytest.mark.parametrize("by", [None, "类型", ("type", "name")])
@pytest.mark.parametrize("where", [None, 'name == "a\\"\n# where: 1'])
def test_a_sheet_loads_as_it_was_saved(tmp_path, by, where):
    sheet = Sheet("# by: 1\nx = (", by, where)
    sheet.save(tmp_path / "s")
    assert Sheet.load(tmp_path / "s") == sheet


def test_evaluate_uses_the_sheets_grouping_and_filter_unless_given_its_own():
    sheet, table = Sheet("s = SUM(x)", by="k", where="x > 1"), {"k": [*"aabb"], "x": [1, 2, 3, 4]}

    def sums(**own):
        return sorted(anb.formula.evaluate(sheet, table, **own).frame["s"])

    assert [sums(), sums(where="x > 0"), sums(by=[]), sums(where="")] == [
        [2, 7], [3, 7], [9], [3, 7]
    ]  # fmt: skip
    ranks, one = anb.load_many([anb.sample()]), anb.load(anb.sample())
    expected = sorted(one.evaluate(MINE.text, MINE.by, MINE.where).frame["n"])
    assert sorted(ranks.evaluate(MINE).frame["n"]) == expected


def test_a_saved_sheet_gives_the_same_numbers_elsewhere_and_loading_can_be_undone(editor, tmp_path):
    ((_, (data,)),) = send(with_trait(editor, "python"), {"action": "save"})
    (tmp_path / "a.sheet").write_bytes(data)
    other = anb.widgets.FormulaEditor(anb.sample(), formula="mine = 1", by="name")
    upload(other, "sheet", tmp_path / "a.sheet")
    assert other.result.frame.equals(editor.result.frame)
    assert control(other, "Filter").value == MINE.where
    other.formula = "typed_since = 2"
    act(other, "Undo")
    assert on_show(other) == Sheet("mine = 1", by="name")
    act(other, "Redo")
    assert on_show(other) == Sheet("typed_since = 2", MINE.by, MINE.where)


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", "Op Name,Time\nAdd,1.5\n"), ("a.sheet", " \n"), ("a.txt", "#")]
)
def test_a_file_with_no_formulas_is_refused(editor, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert not upload(editor, "sheet", tmp_path / name)
    assert on_show(editor) == MINE
    assert f"{name} holds no formulas" in text(editor)


def test_the_chips_lines_set_the_users_own_aside(editor):
    editor.chip, editor.formula = "910B2", (own := "FREQ [Hz] = 1e9\nf = MAX(freq)")
    control(editor, "Use its cores and clock").value = True
    assert set(editor.result.frame["f"]) == {anb.chips.get("910B2").clock_mhz * 1e6}
    control(editor, "Use its cores and clock").value = False
    assert editor.formula == own


def test_after_an_upload_the_box_and_the_copied_code_are_true(editor, level0, tmp_path):
    control(editor, "Use its cores and clock").value = True
    editor.formula += "\nbroken = ("
    upload(editor, "dump", tmp_path / shutil.make_archive(tmp_path / "up", "zip", level0))
    files = with_trait(editor, "python")
    assert "anb.load('up.zip')" in files.python
    assert "not kept" in files.caution
    control(editor, "Use its cores and clock").value = False
    assert editor.formula == f"{MINE.text}\nbroken = ("


def test_chip_details_show_the_assumed_chip(editor):
    (details,) = (part for part in parts(editor) if part.has_trait("selected_index"))
    details.selected_index = 0
    assert f"this is {editor.profile.chips[0].name}" in text(details.children[0])
    assert editor.chip is None
    editor.chip = "910B2"
    assert "No chip is picked" not in text(details.children[0])


def test_an_assigned_schedule_can_be_undone():
    visualizer = anb.widgets.ScheduleVisualizer()
    control(visualizer, "Show").value = "Your own"
    with_trait(visualizer, "bad_lines").text = mine = "vcadd dst, src  # mine"
    other = anb.schedule.parse("barrier", anb.schedule.plan("rowmax", (8, 64)))
    visualizer.schedule = other
    act(visualizer, "Undo")
    assert with_trait(visualizer, "bad_lines").text == mine
    assert (visualizer.schedule.op, visualizer.schedule.shape) == ("rowsum", (64, 128))


def test_a_refused_sheet_leaves_the_view_as_current_as_it_was(editor, tmp_path):
    (file := tmp_path / "a.txt").write_text("#")
    for formula, is_broken in (("n = COUNT()", False), ("n = (", True)):
        editor.formula = formula
        assert not upload(editor, "sheet", file)
        assert "holds no formulas" in text(editor)
        assert ("out of date" in text(editor), is_stale(editor)) == (is_broken, is_broken)


def test_a_restored_config_keeps_its_framework_and_can_be_undone():
    typed, fresh = (anb.widgets.DumpConfigEditor(framework=f) for f in ("MindSpore", "PyTorch"))
    control(typed, "dump_path").value = "/数据"
    send(with_trait(fresh, "place"), {"action": "restore", "value": typed._draft()})
    assert (fresh.value, fresh.framework) == (typed.value, "MindSpore")
    assert control(fresh, "dump_path").value == "/数据"
    act(fresh, "Undo")
    assert (fresh.value["dump_path"], fresh.framework) == ("./dump", "PyTorch")
