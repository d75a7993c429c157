"""Exports that the tests write themselves, as they are and as people save them again."""

import csv
import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import ascend_nb as anb
from tests.dumps import HOSTILE, KERNELS, exported, hostile_dump, notes, write


@pytest.fixture
def export(dump):
    return exported(dump)


def rows_of(file):
    return list(csv.reader(io.StringIO(file.read_text(encoding="utf-8-sig"))))


def saved(file, rows, encoding="utf-8", **dialect):
    with file.open("w", encoding=encoding, newline="") as text:
        csv.writer(text, **dialect).writerows(rows)
    return file


def test_an_export_gives_the_raw_dumps_tasks(export, profile):
    loaded = anb.load(export)
    assert_frame_equal(loaded.tasks, profile.tasks, rtol=0, atol=0.00051)
    assert_frame_equal(loaded.op_summary(), profile.op_summary())
    assert loaded.chips == profile.chips


def test_an_export_without_blocks_has_missing_times_until_they_are_given(level0, profile):
    export = exported(level0)
    assert anb.load(export).tasks["aic_mac_time"].isna().all()
    assert "No block count" in notes(anb.load(export))
    assert anb.load(export).chips == profile.chips
    times = anb.load(export, blocks=20).tasks["aic_mac_time"]
    np.testing.assert_allclose(times, profile.tasks["aic_mac_time"], rtol=2e-3)


def test_an_export_that_hides_its_clock_needs_a_chip(tmp_path):
    export = exported(write(tmp_path / "PROF", KERNELS[1:2], level=0))
    assert "in Python, chip=" in notes(anb.load(export, blocks=40))
    time = anb.load(export, chip="910B3", blocks=40).tasks["aiv_time"][0]
    assert time == pytest.approx(KERNELS[1].core_us, rel=0.1)


def numbers(rows, change):
    return [
        [change(cell) if re.fullmatch(r"[\d.]+\t?", cell) else cell for cell in row] for row in rows
    ]


def grouped(cell):
    whole, point, rest = cell.partition(".")
    return f"{int(whole):,}{point}{rest}"


AGAIN = {
    "decimal commas": lambda f, r: saved(
        f, numbers(r, lambda c: c.replace(".", ",")), delimiter=";"
    ),
    "decimal commas but for the start": lambda f, r: saved(
        f, numbers(r, lambda c: c if "\t" in c else c.replace(".", ",")), delimiter=";"
    ),
    "thousands": lambda f, r: saved(f, numbers(r, grouped)),
    "european thousands": lambda f, r: saved(
        f, numbers(r, lambda c: grouped(c).translate({44: 46, 46: 44})), delimiter=";"
    ),
    "full-width digits": lambda f, r: saved(
        f,
        numbers(
            r, lambda c: c if "\t" in c else c.translate({n: n + 0xFEE0 for n in range(46, 58)})
        ),
    ),
    "tabs": lambda f, r: saved(f, r, "utf-16", delimiter="\t"),
    "mark and quotes": lambda f, r: saved(f, r, "utf-8-sig", quoting=csv.QUOTE_ALL),
    "old line ends": lambda f, r: saved(f, r, lineterminator="\r"),
    "headers": lambda f, r: saved(f, [[f" {h.upper().replace('(', ' (')} " for h in r[0]], *r[1:]]),
    "title and gaps": lambda f, r: saved(
        f, [["Duration of my run"], [], r[0], [], *r[1:5], [""] * len(r[0]), *r[5:], []]
    ),
    "trailing commas": lambda f, r: saved(f, [r[0], *([*row, "", ""] for row in r[1:])]),
    "sorted": lambda f, r: saved(f, [r[0], *reversed(r[1:])]),
    "blank for N/A": lambda f, r: saved(
        f, [["" if cell == "N/A" else cell for cell in row] for row in r]
    ),
    "columns reversed": lambda f, r: saved(f, [row[::-1] for row in r]),
}


@pytest.mark.parametrize("way", AGAIN)
def test_a_file_saved_again_gives_the_same_tasks(export, way):
    clean = anb.load(export)
    again = anb.load(AGAIN[way](export, rows_of(export)))
    assert_frame_equal(again.tasks, clean.tasks, check_like=True, check_exact=True)
    assert again.notes == clean.notes


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_names_come_back_whatever_they_hold(tmp_path, encoding):
    export = exported(hostile_dump(tmp_path / "PROF"))
    assert anb.load(saved(export, rows_of(export), encoding)).tasks["name"].tolist() == HOSTILE


def in_blocks(monkeypatch, size):
    monkeypatch.setattr("ascend_nb.profile.readers.export.grid._PIECE_BYTES", 1)
    monkeypatch.setattr("ascend_nb.profile.readers.export.grid._BLOCK_BYTES", size)


@pytest.mark.parametrize("size", [1, 900])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_block_may_end_at_any_line(export, monkeypatch, size, newline):
    clean, rows = anb.load(export).tasks, rows_of(export)
    remarks = ["remark", *(f'{n}" wide,\nthen "more"\n\nof it' for n in range(12))]
    with export.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator=newline)
        writer.writerows([remark, *row] for remark, row in zip(remarks, rows, strict=True))
    in_blocks(monkeypatch, size)
    tasks = anb.load(export).tasks
    assert_frame_equal(tasks.drop(columns="remark"), clean)
    assert tasks["remark"].tolist() == remarks[1:]


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
def test_any_line_ending_in_any_block(export, monkeypatch, newline):
    clean = anb.load(export)
    export.write_bytes(newline.join(export.read_bytes().splitlines()))
    for size in (1, 900, 10**6):
        in_blocks(monkeypatch, size)
        profile = anb.load(export)
        assert_frame_equal(profile.tasks, clean.tasks)
        assert profile.notes == clean.notes


def test_a_long_file_is_read_in_chunks_with_the_same_result(export, monkeypatch):
    rows = rows_of(export)
    for row in rows[1:]:
        row[rows[0].index("Op Name")] = "007"  # text that looks like a number
    clean = anb.load(saved(export, rows)).tasks
    in_blocks(monkeypatch, 700)
    assert_frame_equal(anb.load(export).tasks, clean)
    assert set(clean["name"]) == {"007"}


def test_a_file_may_hold_more_rows_than_its_first_ones_suggest(tmp_path, monkeypatch):
    names = ["long" * 50] * 300 + ["short"] * 3000
    rows = [["Op Name", "Task Duration(us)"], *([name, at] for at, name in enumerate(names))]
    in_blocks(monkeypatch, 5000)
    tasks = anb.load(saved(tmp_path / "op_summary.csv", rows)).tasks
    assert tasks["name"].tolist() == names
    assert tasks["duration_us"].tolist() == list(range(len(names)))


def test_a_workbook(export, tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet()
    for row in [["My run"], *numbers(rows_of(export), float)]:
        sheet.append(row)
    book.save(tmp_path / "run.xlsx")
    loaded, clean = anb.load(tmp_path / "run.xlsx"), anb.load(export)
    assert_frame_equal(loaded.tasks.drop(columns="start_ns"), clean.tasks.drop(columns="start_ns"))
    assert (loaded.tasks["start_ns"] - clean.tasks["start_ns"]).abs().max() < 1000
    assert "Start times were rounded" in notes(loaded)


def test_columns_removed_and_added(export):
    table = pd.read_csv(export, dtype=str)[["Op Name", "Task Duration(us)", "aic_mac_ratio"]]
    table.assign(**{"My score": [1.5, None] * 6, "Owner": ["me", "you"] * 6}).to_csv(
        export, index=False
    )
    profile = anb.load(export)
    assert profile.tasks["aic_mac_ratio"].count() == 6
    assert profile.evaluate("SUM(`my score`)", where="owner == 'me'").frame["value"][0] == 9
    assert "no start times" in notes(profile)


@pytest.mark.parametrize("line", [2, 5, 13])
@pytest.mark.parametrize(
    "damage",
    [lambda row: row[:9] + row[10:], lambda row: ["0", *row], lambda row: ["0", "0", *row]],
)
@pytest.mark.parametrize("block", [1, 1300, 10**6])
def test_a_row_of_the_wrong_length_is_reported_by_line(export, line, damage, block, monkeypatch):
    in_blocks(monkeypatch, block)
    clean, rows = anb.load(export).tasks, rows_of(export)
    rows[line - 1] = damage(rows[line - 1])
    profile = anb.load(saved(export, rows))
    assert_frame_equal(profile.tasks, clean.drop(line - 2).reset_index(drop=True))
    assert f"too many fields (the header has 46): line {line}." in notes(profile)


def test_a_total_is_no_task_and_a_word_is_no_number(export):
    rows = rows_of(export)
    rows[3][rows[0].index("aic_mac_ratio")] = "high"
    total = ["999" if header == "Task Duration(us)" else "" for header in rows[0]]
    profile = anb.load(saved(export, [*rows, total]))
    assert len(profile.tasks) == 12
    assert "no readable start time or duration: line 14" in notes(profile)
    assert "aic_mac_ratio is not a number on line 4" in notes(profile)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "empty"),
        (b"a,b\n1,2\n", "not an op_summary"),
        (bytes(range(256)) * 9, "not an op_summary"),
        (b"Name,Type,Duration(us)\nAdd,Ad", "truncated"),
        (b'Name,Duration(us)\nAdd,"1,234"\n', "thousands"),
        (b"Name;Duration(us)\nAdd;1,5\nMul;2.5\n", "decimal comma"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, data, words):
    (tmp_path / "op_summary.csv").write_bytes(data)
    with pytest.raises(anb.AscendError, match=f"op_summary.csv.*{words}"):
        anb.load(tmp_path)


@given(
    st.integers(0, 9 * 10**18 - 1),
    st.sampled_from(["{}.{:03}\t", '"{}.{:03}\t"', " {}.{:03}000", "{}{:03}e-3"]),
)
def test_start_times_are_exact(tmp_path_factory, start_ns, form):
    file = tmp_path_factory.getbasetemp() / "start.csv"
    file.write_text(
        f"Name,Start Time(us),Duration(us)\nAdd,{form.format(*divmod(start_ns, 1000))},1.5\n"
    )
    assert anb.load(file).tasks["start_ns"].tolist() == [start_ns]
