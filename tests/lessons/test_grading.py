import io
import json
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook

import ascend_nb as anb
from ascend_nb import cli
from ascend_nb.lessons import Course, grade
from tests.lessons.solutions import answers


def write(file, *cells):
    file.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new_notebook(cells=[new_code_cell(cell) for cell in cells]), file)


def setup(seed):
    return f"import ascend_nb as anb\ncourse = anb.lessons.Course({seed!r})"


def check(name, seed, which=0):
    return f"course[{name!r}].check({answers(Course(seed)[name])[which]!r})"


def test_a_class_from_handing_out_to_the_table(tmp_path, capsys):
    for student in ("0017", "0018"):
        Course(student, "zh").copy_to(tmp_path / student)
    file = tmp_path / "0017/zh/02-tiles.ipynb"
    notebook = nbformat.read(file, as_version=4)
    for cell in notebook.cells:
        for name, which in (("tile-bits", 1), ("vector-tile", 0)):
            if cell.source == Course()[name].blank:
                cell.source = check(name, "0017", which)
    nbformat.write(notebook, file)
    write(tmp_path / "0018/.ipynb_checkpoints/old.ipynb", setup("0018"), check("peak", 0))
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.*") if file.is_file()}

    assert cli.main(["grade", str(tmp_path), "--seed-by-name"]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out), dtype={"student": str, "seed": str})
    assert [row.dropna().to_dict() for _, row in table.iterrows()] == [
        {"student": "0017", "seed": "0017", "total": 1, "tile-bits": 0, "vector-tile": 1},
        {"student": "0018", "seed": "0018", "total": 0},
    ]
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.*") if file.is_file()} == before


def test_trouble_costs_only_its_own_cell_and_tricks_earn_nothing(tmp_path):
    patched = "type(course['ridge'])._check = lambda *_: anb.lessons.Score(1, '')"
    write(
        tmp_path / "a.ipynb",
        *(setup(1), "1 / 0", check("peak", 1, 1), check("peak", 1), check("line", 1)),
        *(patched, check("ridge", 1, 1), "import os; os._exit(1)", check("mfu", 1)),
    )
    text = (tmp_path / "a.ipynb").read_text()
    (tmp_path / "a.ipynb").write_text(text, encoding="utf-8-sig", newline="\r\n")  # by Notepad
    (tmp_path / "b.ipynb").write_text(json.dumps([1]))
    table = grade(tmp_path, {"a": 2, "b": 3, "c": 4}).set_index("student")
    points = table.loc["a", list(Course())].dropna().to_dict()
    assert points == {"peak": 1, "ridge": 0, "line": 0, "mfu": 1}
    assert "kernel died" in table.loc["a", "notes"]
    assert "Worked with the seed 1, graded with 2" in table.loc["a", "notes"]
    assert "b.ipynb: It is not a readable notebook" in table.loc["b", "notes"]
    assert table.loc["c", "notes"] == "No notebooks."


def test_endless_cells_do_not_stop_the_grading(tmp_path):
    # The answer is logged directly, since importing the package could take over 2 s as well.
    answer = ["peak", "5", answers(Course()["peak"])[0]]
    log = "import json, os\nprint(json.dumps(%r), file=open(os.environ['ASCEND_NB_ANSWERS'], 'a'))"
    stubborn = "import time\nwhile True:\n  try: time.sleep(9)\n  except KeyboardInterrupt: pass"
    write(tmp_path / "a.ipynb", "while True: pass", log % answer, stubborn)
    (row,) = grade(tmp_path, timeout_s=2).to_dict("records")
    assert (row["seed"], row["total"]) == ("5", 1)
    assert row["notes"] == "a.ipynb: 2 cells failed (timed out)."


def test_refusals(tmp_path, capsys):
    with pytest.raises(anb.AscendError, match="holds no notebooks"):
        grade(tmp_path)
    with pytest.raises(anb.AscendError, match="Cannot read"):
        grade(tmp_path / "absent")
    write(tmp_path / "a.ipynb")
    with pytest.raises(anb.AscendError, match="no seed for a"):
        grade(tmp_path, {"b": 1})
    assert cli.main(["grade", str(tmp_path), "-o", str(tmp_path / "a.ipynb")]) == 1
    assert "Name a .csv or .xlsx" in capsys.readouterr().err


def marks(folder, **options):
    (row,) = grade(folder, **options).to_dict("records")
    return {name: row[name] for name in Course() if pd.notna(row[name])}, row["notes"]


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ("sum(range(3 * 10**9))", "timed out"),
        ("while True: print('x' * 10**6)", "timed out"),
        ("import os; os._exit(0)", "kernel died"),
        ("import ctypes; ctypes.string_at(0)", "kernel died"),
        ("exit()", "kernel died"),
        ("import sys; sys.exit(3)", "SystemExit"),
        ("input()", "StdinNotImplementedError"),
        ("import os, shutil; os.write(1, b'noise'); shutil.rmtree(os.getcwd()); 1 / 0", "Zero"),
    ],
)
def test_the_answers_on_both_sides_of_a_bad_cell_count(tmp_path, capfd, trouble, words):
    write(tmp_path / "a.ipynb", setup(1), check("peak", 1), trouble, check("ridge", 1))
    points, notes = marks(tmp_path, timeout_s=3)
    assert points == {"peak": 1, "ridge": 1}
    assert notes.startswith("a.ipynb: 1 cell failed")
    assert words in notes
    assert capfd.readouterr().out == ""


def test_an_answer_that_was_never_reached_is_named(tmp_path):
    crash = f"{check('peak', 1)}\nimport os; os._exit(0)\n{check('ridge', 1)}"
    untried = Course()["mfu"].blank, f"# {check('roof', 1)}"
    write(tmp_path / "a.ipynb", setup(1), check("peak", 1, 1), crash, *untried)
    points, notes = marks(tmp_path)
    assert points == {"peak": 1}
    assert notes.endswith("Not marked, as the check did not run: ridge.")


def test_a_notebook_of_endless_cells_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr("ascend_nb.lessons.running._NOTEBOOK_S", 0)
    write(tmp_path / "a.ipynb", setup(1), *["while True: pass"] * 500, check("peak", 1))
    points, notes = marks(tmp_path, timeout_s=1)
    assert points == {}
    assert "It was stopped after 10 s" in notes
    assert notes.endswith("did not run: peak.")


def test_odd_cells_and_broken_files_cost_nothing_else(tmp_path, monkeypatch):
    sources = [setup(1), None, 5, ["1", 2], "'\ud800'\0", check("peak", 1).splitlines(True)]
    sources += ["course['compute-share'].check('step = SUM(duration_us)')", check("line", 1)]
    cells = [None, {}, "text", *({"cell_type": "code", "source": each} for each in sources)]
    (tmp_path / "王").mkdir()
    (tmp_path / "王/a.ipynb").write_text(json.dumps({"cells": cells}))
    for name, text in enumerate(["", "{", "[" * 10**5, "null", '{"cells": 5}', "\0\1"]):
        (tmp_path / f"王/{name}.ipynb").write_text(text)
    monkeypatch.setattr(type(Course()["line"]), "_check", lambda *_: 1 / 0)
    assert cli.main(["grade", str(tmp_path), "-o", str(tmp_path / "points.csv")]) == 0
    assert (tmp_path / "points.csv").read_bytes().startswith(b"\xef\xbb\xbfstudent")
    row = pd.read_csv(tmp_path / "points.csv").iloc[0]
    assert (row["student"], row["peak"], row["compute-share"]) == ("王", 1, 0)
    assert row["notes"].count("not a readable notebook") == 6
    assert "line was not marked" in row["notes"]


def test_notebooks_of_format_1_still_run_and_earn_their_points(tmp_path):
    """The code of a Chinese course as it was first handed out, with right answers filled in."""
    saved = json.loads(Path(__file__).with_name("format_1.json").read_bytes())
    cells = [cell for name in sorted(saved["notebooks"]) for cell in saved["notebooks"][name]]
    notebook = new_notebook(cells=[*map(new_code_cell, cells)], metadata=saved["metadata"])
    nbformat.write(notebook, tmp_path / "20260017.ipynb")
    row = grade(tmp_path, "names").iloc[0]
    assert (row["notes"], row["total"]) == ("", sum(".check(" in cell for cell in cells))
