"""Workbooks that other programs wrote."""

import zipfile

import openpyxl
import pytest

import ascend_nb as anb

HEADER = ["Name", "Start Time(ns)", "Duration(us)", "cube_utilization(%)"]
START_NS = 1_764_250_000_123_456_789


def saved(tmp_path, rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in [HEADER, *rows]:
        book.active.append(row)
    change(book.active)
    book.save(file := tmp_path / "kernel_details.xlsx")
    return file


def edited(file, old, new):
    with zipfile.ZipFile(file) as package:
        parts = {name: package.read(name) for name in package.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile(file, "w") as package:
        for name, part in parts.items():
            package.writestr(name, part.replace(old, new))
    return file


def test_cells_keep_their_digits_and_their_text(tmp_path):
    file = saved(tmp_path, [[12, 777, 0.1, 5], ['a t="e"> b', 888, 2, "#DIV/0!"]])
    for old, start in ((b">777<", START_NS), (b">888<", START_NS + 1001)):
        edited(file, old, b">%d<" % start)
    profile = anb.load(file)
    assert profile.tasks["name"].tolist() == ["12", 'a t="e"> b']
    assert profile.tasks["start_ns"].tolist() == [START_NS, START_NS + 1001]
    assert "cube_utilization(%) is not a number on line 3" in " ".join(profile.notes)


@pytest.mark.parametrize(("form", "percent"), [("0%", 50), ("0.000%", 50), ('0.0"%"', 0.5)])
@pytest.mark.parametrize("sign", [1, -1])
def test_only_a_percent_format_scales_a_cell(tmp_path, form, percent, sign):
    def moved(sheet):
        sheet.move_range("A1:D3", rows=2, cols=1)
        sheet["E4"].number_format = form

    file = saved(tmp_path, [["a", 1, 1, sign * 0.5], ["b", 5000, 1, 7]], moved)
    assert anb.load(file)._table.printed.popitem()[1].tolist() == [sign * percent, 7]


def test_a_cell_in_the_far_corner_is_refused_unless_it_is_empty(tmp_path):
    def with_corner(name, value):
        file = saved(tmp_path, [["a", 1, 1, 1]], lambda sheet: setattr(sheet["Z9"], name, value))
        return edited(edited(file, b'"Z9"', b'"XFD1048576"'), b'r="9"', b'r="1048576"')

    assert len(anb.load(with_corner("number_format", "0.0")).tasks) == 1
    file = with_corner("value", "x")
    with pytest.raises(anb.AscendError, match="as far as row 1,048,576 and column 16,384"):
        anb.load(file)


@pytest.mark.parametrize(("old", "new"), [(b"</sheetData>", b"<"), (b"sheet1.xml", b"gone.xml")])
def test_a_damaged_workbook_is_named(tmp_path, old, new):
    with pytest.raises(anb.AscendError, match=r"kernel_details.xlsx. It is not a readable xlsx"):
        anb.load(edited(saved(tmp_path, [["a", 1, 1, 1]]), old, new))


def test_chinese_changes_the_notes_and_not_the_table(tmp_path):
    english = anb.load(file := saved(tmp_path, [["a", 1, 1, 1], ["b", 5000, None, 1]]))
    anb.set_language("zh")
    profile = anb.load(file)
    assert profile.tasks.equals(english.tasks)
    assert "Left out" not in " ".join(profile.notes)
    assert any("第 3 行" in note for note in profile.notes)
