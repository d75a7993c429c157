import argparse
import io
import json
import os

import nbformat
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


@pytest.fixture
def opened(monkeypatch):
    """The notebooks on which JupyterLab would have started."""
    files = []
    monkeypatch.setattr("os.execv", lambda _, command: files.append(command[3]))
    monkeypatch.setattr("subprocess.call", lambda command: 0)
    return files


def test_lab_copies_the_course_and_keeps_what_a_student_changed(tmp_path, opened, capsys):
    def lab(*options):
        anb.set_language("en")  # as in a new process
        assert cli.main(["lab", "--dir", str(tmp_path), *options]) == 0

    lab()
    assert len(list(tmp_path.rglob("*.ipynb"))) == 22
    assert "image/png" in (tmp_path / "tour.ipynb").read_text(encoding="utf-8")
    edited, broken, deleted = sorted(tmp_path.glob("0*.ipynb"))[:3]
    edited.write_bytes(mine := edited.read_bytes().replace(b"= ...", b"= 1"))
    broken.write_text("{")
    deleted.unlink()
    lab("--lang", "zh_CN", "--seed", "it's me")
    assert "随机种子：01-ai-core.ipynb。" in capsys.readouterr().err
    written = deleted.stat().st_mtime_ns
    lab()
    assert opened == [
        str(tmp_path / name) for name in ("tour.ipynb", "zh/tour.ipynb", "tour.ipynb")
    ]
    assert (edited.read_bytes(), broken.read_text()) == (mine, "{")
    assert deleted.stat().st_mtime_ns == written
    for file in (deleted, tmp_path / "zh/tour.ipynb"):
        assert """Course(seed="it's me",""" in nbformat.read(file, as_version=4).cells[1].source


def test_lab_opens_a_precision_dump(tmp_path, opened, shell):
    assert cli.main(["lab", str(anb.sample("precision-target")), "--dir", str(tmp_path)]) == 0
    _, cell = nbformat.read(opened[0], as_version=4).cells
    assert isinstance(shell.run_cell(cell.source).result, anb.widgets.PrecisionExplorer)


def test_a_dump_does_not_take_the_name_of_a_lesson(dump, tmp_path, opened):
    cli.main(["lab", str(dump.rename(tmp_path / "tour")), "--dir", str(tmp_path / "notebooks")])
    assert opened == [str(tmp_path / "notebooks/tour-2.ipynb")]


def test_lab_keeps_an_edited_notebook(dump, tmp_path, opened):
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


@pytest.mark.parametrize(
    ("words", "passed"),
    [
        ("--port 8899", ["--port=8899"]),
        ("--no-browser DUMP --port=8899", ["--no-browser", "--port=8899"]),
        ("--ServerApp.base_url /a DUMP --no-browser", ["--ServerApp.base_url=/a", "--no-browser"]),
    ],
)
def test_lab_hands_options_and_their_values_to_jupyterlab(
    dump, tmp_path, monkeypatch, words, passed
):
    commands = []
    monkeypatch.setattr("os.execv", lambda _, command: commands.append(command))
    monkeypatch.setattr("subprocess.call", commands.append)
    words = [str(dump) if word == "DUMP" else word for word in words.split()]
    cli.main(["lab", *words, "--dir", str(tmp_path / "notebooks")])
    assert commands[0][3].endswith("PROF_1.ipynb" if str(dump) in words else "tour.ipynb")
    assert commands[0][4 : 4 + len(passed)] == passed


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["--help"], 0, "显示帮助信息并退出"),
        (["report", "x"], 2, "错误：缺少必需的参数：-o/--output"),
        (["check", "x", "--baseline=y", "--tolerance=z"], 2, "'z' 不是有效的 float 值"),
        (["export", "x", "--nope"], 2, "无法识别的参数：--nope"),
    ],
)
def test_help_and_usage_errors_follow_the_language(chinese, capsys, words, status, said):
    with pytest.raises(SystemExit) as stop:
        cli.main(words)
    output = "".join(capsys.readouterr())
    assert stop.value.code == status
    assert output.startswith("用法：ascend-nb")
    assert said in output
    assert argparse.ArgumentParser("other").format_usage().startswith("usage: ")


def test_lab_passes_its_language_on_to_the_kernels(dump, tmp_path, opened):
    assert cli.main(["lab", "--lang", "zh", str(dump), "--dir", str(tmp_path / "out")]) == 0
    assert os.environ["ASCEND_NB_LANG"] == "zh"
    assert "运行所有单元格" in nbformat.read(opened[0], as_version=4).cells[0].source
