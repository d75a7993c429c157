"""Workbooks that other programs wrote."""

import datetime
import re
import zipfile

import openpyxl
import pytest
from openpyxl.utils.datetime import MAC_EPOCH

import ascend_nb as anb
from ascend_nb.profile.readers.export import workbook_copy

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


def rewritten(file, change, name="xl/worksheets/sheet1.xml"):
    with zipfile.ZipFile(file) as package:
        old = package.read(name)
    assert change(old) != old
    return edited(file, old, change(old))


def uneven(tmp_path):
    """A table away from the corner, with a gap, a percentage, a short row and a long one."""

    def changed(sheet):
        sheet.move_range("A21:D41", rows=5)
        sheet.move_range("A1:D46", rows=2, cols=1)
        sheet["E30"].number_format = "0%"
        sheet["B35"] = sheet["E35"] = sheet["D40"] = None
        sheet["G44"] = "checked"

    return saved(tmp_path, [[f"op{n}", 5000 * n, n + 0.5, n] for n in range(40)], changed)


@pytest.mark.parametrize("size", [50, 700])
@pytest.mark.parametrize(
    "spelling",
    [
        lambda xml: xml + b" ",
        lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
        lambda xml: xml.replace(b"</row>", b"</row>\n  "),
    ],
    ids=["plain", "prefixed", "indented"],
)
def test_a_sheet_may_be_cut_after_any_row(tmp_path, monkeypatch, size, spelling):
    whole = anb.load(file := uneven(tmp_path))
    assert len(whole.tasks) == 38
    assert all(f"line {line}." in " ".join(whole.notes) for line in (40, 44))
    monkeypatch.setattr(workbook_copy, "_PIECE_BYTES", size)
    cut = anb.load(rewritten(file, spelling))
    assert cut.tasks.equals(whole.tasks)
    assert cut.notes == whole.notes


def test_rows_and_cells_need_not_state_their_places(tmp_path, monkeypatch):
    file = saved(tmp_path, [[f"op{n}", 5000 * n, n + 0.5, n] for n in range(40)])
    whole = anb.load(file).tasks
    monkeypatch.setattr(workbook_copy, "_PIECE_BYTES", 700)
    assert anb.load(rewritten(file, lambda xml: re.sub(rb' r="\w+"', b"", xml))).tasks.equals(whole)


def test_parsing_shows_progress_and_stops_on_an_interrupt(tmp_path, monkeypatch):
    shares = []

    def update(bar, step):
        if bar.desc.startswith("Reading"):
            shares.append((bar.n + step) / bar.total)
            raise KeyboardInterrupt

    monkeypatch.setattr("ascend_nb.common.progress.DELAY_SECONDS", 0)
    monkeypatch.setattr("tqdm.tqdm.update", update)
    monkeypatch.setattr(workbook_copy, "_PIECE_BYTES", 700)
    monkeypatch.setattr(workbook_copy, "Sheet", lambda _: pytest.fail("all was parsed"))
    with pytest.raises(KeyboardInterrupt):
        anb.load(uneven(tmp_path))
    assert 0 < shares[0] < 0.5


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_ROWLESS_BYTES", "that is not rows"), ("_MOST_ROWS", "more rows")]
)
def test_a_sheet_past_a_limit_is_refused(tmp_path, monkeypatch, limit, cause):
    monkeypatch.setattr(workbook_copy, limit, 10)
    with pytest.raises(anb.AscendError, match=cause):
        anb.load(uneven(tmp_path))


def test_dates_keep_their_epoch(tmp_path):
    def dated(sheet):
        sheet.parent.epoch = MAC_EPOCH
        sheet["E1"], sheet["E2"] = "seen", datetime.date(2026, 3, 1)

    assert anb.load(saved(tmp_path, [["a", 1, 1, 1]], dated)).tasks["seen"][0] == "2026-03-01"


def test_text_may_be_in_the_shared_strings(tmp_path):
    file = edited(saved(tmp_path, [[777, 1, 1, 1]]), b't="n"><v>777', b't="s"><v>0')
    with zipfile.ZipFile(file) as package:
        parts = {name: package.read(name) for name in package.namelist()}
    strings = parts.get("xl/sharedStrings.xml", b"<sst><si><t>Name</t></si></sst>")
    with zipfile.ZipFile(file, "w") as package:
        for name, part in (parts | {"xl/sharedStrings.xml": strings}).items():
            package.writestr(name, part)
    assert anb.load(file).tasks["name"].tolist() == ["Name"]
