"""Every export equals its table, cell by cell, as CSV and as xlsx."""

import csv
import io
import math

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape
from python_calamine import CalamineWorkbook

from ascend_nb import AscendError, set_language
from ascend_nb.common.spreadsheet import csv_bytes, unguarded, write_table, xlsx_bytes

START_NS = 1_764_250_000_123_456_789


def csv_rows(data):
    rows = csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""))
    return [[cell if cell == "-inf" else unguarded(cell) for cell in row] for row in rows]


def xlsx_values(data):
    rows = openpyxl.load_workbook(io.BytesIO(data)).active.values
    return [[unescape(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]


def kind(cell):
    """A worksheet has one type of number."""
    return float if type(cell) is int else type(cell)


def both(frame, **options):
    """The cells under the header, which are the same in both forms."""
    values = xlsx_values(xlsx_bytes(frame, "sheet", **options))
    for row, texts in zip(values, csv_rows(csv_bytes(frame, **options)), strict=True):
        for cell, text in zip(row, texts, strict=True):
            if kind(cell) is float:
                assert float(text) == cell
            else:
                assert text == ("" if cell is None else str(cell))
    assert values[0] == list(frame.columns)
    return [row[1] for row in values[1:]]


def table(column):
    return pd.DataFrame({"row": range(len(column)), "=x": column})


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ([0.1 + 0.2, np.nan, np.inf, -np.inf], [0.30000000000000004, None, "inf", "-inf"]),
        (np.array([0.1], np.float32), [float(np.float32(0.1))]),
        (pd.array([0.5, None], "Float64"), [0.5, None]),
        ([True, False], [True, False]),
        (pd.array([True, None], "boolean"), [True, None]),
        ([START_NS, -7], [str(START_NS), -7]),
        (pd.array([START_NS, None], "Int64"), [str(START_NS), None]),
        (pd.array(["a", None], "string"), ["a", None]),
        (pd.Categorical(["=a", None]), ["=a", None]),
        (np.array([True, 1, "1", None, np.float64(2.5)], object), [True, 1, "1", None, 2.5]),
        (
            np.array([1, True, 2.5, False, "a", 10**400], object),
            [1, True, 2.5, False, "a", str(10**400)],
        ),
        (np.array([2.5, True, 3, -math.inf], object), [2.5, True, 3, "-inf"]),
        ([(1, 2), (3, 4)], ["(1, 2)", "(3, 4)"]),
        (["a\udc80"], ["a\\udc80"]),
    ],
)
def test_values(column, cells):
    found = both(table(column))
    assert [(cell, kind(cell)) for cell in found] == [(cell, kind(cell)) for cell in cells]


@pytest.mark.parametrize("in_memory_cells", [0, 1000])
def test_text_stays_itself(monkeypatch, in_memory_cells):
    monkeypatch.setattr("ascend_nb.common.spreadsheet._IN_MEMORY_CELLS", in_memory_cells)
    texts = ["=1+1", "'=1", "@a", "-5", "007", "1e5", "#N/A", "TRUE", " a ", "矩阵乘", "{=1}"]
    texts += ["a\x01b", "a\rb", "a\r\nb", "\t", "\0", 'say "a", b', "a\0b", "]\n["]
    assert both(table(texts)) == texts
    assert both(table(["<r>a</r>", "<r></si></r>"])) == ["<r>a</r>", "<r></si></r>"]
    # openpyxl cannot tell these from escapes in a workbook's shared strings.
    texts = ["_x0041_", "_x0041_x0042_", "_x005F_"]
    book = CalamineWorkbook.from_filelike(io.BytesIO(xlsx_bytes(table(texts), "s")))
    sheet = book.get_sheet_by_index(0, load_merged_cells=False)
    assert [row[1] for row in sheet.to_python()[1:]] == texts


@given(st.lists(st.text(min_size=1), min_size=1, max_size=4) | st.lists(st.floats(-1e308, 1e308)))
def test_any_text_or_number(column):
    assert both(table(column)) == column


@given(st.lists(st.floats(allow_nan=False) | st.integers() | st.booleans(), min_size=1))
def test_csv_spells_numbers_as_python_does(column):
    rows = csv_rows(csv_bytes(table(np.array(column, object))))
    assert [row[1] for row in rows[1:]] == [*map(repr, column)]


def test_odd_shapes():
    assert both(pd.DataFrame([[1, 2]], columns=["a", "a"])) == [2]
    assert both(table([])) == []
    assert csv_bytes(pd.DataFrame({"a": [None, "b"]})) == b'a\r\n""\r\nb\r\n'


def test_marks_follow_their_rows_from_batch_to_batch(monkeypatch):
    monkeypatch.setattr("ascend_nb.common.spreadsheet._BATCH_ROWS", 2)
    marks = {"=x": [False, True, True, False, True]}
    assert both(table([np.nan] * 5), nan_at=marks) == [None, "NaN", "NaN", None, "NaN"]


def test_a_recorded_nan_differs_from_a_gap():
    frame = table([np.nan, np.nan, 1.5])
    assert both(frame, nan_at={"=x": [True, False, True]}) == ["NaN", None, 1.5]
    assert both(frame, missing="N/A") == ["N/A", "N/A", 1.5]


def test_a_formula_is_never_live():
    assert csv_bytes(table(["=1+1", "-5"])) == b"row,'=x\r\n0,'=1+1\r\n1,-5\r\n"
    sheet = openpyxl.load_workbook(io.BytesIO(xlsx_bytes(table(["=1+1"]), "s"))).active
    assert [cell.data_type for cell in sheet["B"]] == ["s", "s"]


@pytest.mark.parametrize(("text", "has_bom"), [("Add", False), ("加", True), ("µs", True)])
def test_only_text_that_is_not_ascii_gets_a_bom(tmp_path, text, has_bom):
    write_table(table([text]), tmp_path / "a.csv", sheet="s")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf") == has_bom


@pytest.mark.parametrize("column", [["x" * 40_000], np.zeros(2**20)])
def test_what_a_worksheet_cannot_hold_is_refused(tmp_path, column):
    with pytest.raises(AscendError, match="Write CSV"):
        write_table(table(column), tmp_path / "a.xlsx", sheet="s")
    assert not list(tmp_path.iterdir())


def test_a_large_sheet_holds_the_same_cells(monkeypatch):
    monkeypatch.setattr("ascend_nb.common.spreadsheet._IN_MEMORY_CELLS", 0)
    cells = ["_x0041_", 0.1 + 0.2, True, None, "矩阵乘"]
    assert both(table(np.array(cells, object))) == cells


def test_a_large_sheet_on_a_full_disk_is_refused(monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr("ascend_nb.common.spreadsheet._IN_MEMORY_CELLS", 0)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(AscendError, match=r"File too large\. Free some space"):
            xlsx_bytes(table(["x" * 30_000] * 50), "s")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_files_are_the_same_in_chinese_and_errors_are_translated(tmp_path):
    english = csv_bytes(frame := table([1.5, None, True]))
    set_language("zh")
    assert csv_bytes(frame) == english
    with pytest.raises(AscendError, match=r"无法写入 .*：文件或目录不存在"):
        write_table(frame, tmp_path / "no" / "a.csv", sheet="s")
