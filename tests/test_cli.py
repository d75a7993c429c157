import io
import json

import openpyxl
import pytest

import ascend_nb as anb
from ascend_nb import cli
from tests.dumps import HOSTILE, exported, hostile_dump
from tests.reference import assert_same_summary, read_summary


def test_export_writes_to_standard_output(dump, capsys):
    assert cli.main(["export", str(dump)]) == 0
    written = capsys.readouterr()
    assert_same_summary(anb.load(dump).op_summary(), read_summary(io.StringIO(written.out)))
    assert "synthetic" in written.err


def test_names_stay_text_in_spreadsheets(tmp_path):
    dump = hostile_dump(tmp_path / "PROF")
    names = [row[4] for row in openpyxl.load_workbook(exported(dump, "a.xlsx")).active][1:]
    assert [(cell.value, cell.data_type) for cell in names] == [(name, "s") for name in HOSTILE]
    assert read_summary(exported(dump))["Op Name"][1] == "'=1+1"
    assert anb.load(exported(dump)).tasks["name"].tolist() == HOSTILE


def test_export_never_writes_into_its_input(dump, capsys):
    file = exported(dump)
    before = file.read_bytes()
    assert cli.main(["export", str(dump), "-o", str(dump / "host/out.csv")]) == 1
    assert cli.main(["export", str(file), "-o", str(file)]) == 1
    assert "into the dump" in capsys.readouterr().err
    assert file.read_bytes() == before
    assert not (dump / "host/out.csv").exists()


@pytest.mark.parametrize("command", ["export", "lab"])
def test_a_failure_is_one_line(tmp_path, capsys, command):
    assert cli.main([command, str(tmp_path / "absent")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("ascend-nb: There is no file or folder")


def test_lab_keeps_an_edited_notebook(dump, tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr("os.execv", lambda _, command: opened.append(command[3]))
    monkeypatch.setattr("subprocess.call", lambda command: 0)
    folder = tmp_path / "notebooks"
    folder.mkdir()
    (folder / "PROF_1.ipynb").write_text("somebody else's")
    cli.main(["lab", str(dump), "--dir", str(folder)])
    file = folder / "PROF_1-2.ipynb"
    edited = json.dumps(json.loads(file.read_text()) | {"cells": []})
    file.write_text(edited)
    cli.main(["lab", str(dump), "--dir", str(folder)])
    assert opened == [str(file)] * 2
    assert file.read_text() == edited
    assert (folder / "PROF_1.ipynb").read_text() == "somebody else's"
