import json

import pytest

import ascend_nb as anb
from ascend_nb.widgets import DumpConfigEditor, PrecisionExplorer, explore
from tests.widgets.user import act, control, page, text

CONFIG = {"task": "statistics", "dump_path": "x", "level": "L1"}
MINDSPORE = CONFIG | {"statistics": {"summary_mode": ["max", "nan count"]}}


@pytest.fixture
def file(tmp_path):
    (made := tmp_path / "config.json").write_text(json.dumps(CONFIG))
    return made


def status(editor):
    return page(editor).find(role="status").text


def test_the_form_builds_a_config():
    editor = DumpConfigEditor()
    assert editor.check.ok
    control(editor, "task").label = "tensor"
    control(editor, "step").value = "0, 4-6,"
    control(editor, "list").value = "relu, linear"
    assert editor.value == {
        "task": "tensor",
        "dump_path": "./dump",
        "level": "mix",
        "step": [0, "4-6"],
        "tensor": {"list": ["relu", "linear"]},
    }
    assert control(editor, "step").value == "0, 4-6,"
    ((_, (data,)),) = act(editor, "Download")
    assert json.loads(data) == editor.value
    control(editor, "step").value = "6-4"
    assert page(editor).find(role="alert").text.startswith("step must be")
    assert act(editor, "Download") == []
    editor.framework = "mindspore"
    assert "from msprobe.mindspore import PrecisionDebugger" in text(editor)
    editor.schema = "legacy"
    control(editor, "file_format").label = "bin"
    assert editor.value["tensor"]["file_format"] == "bin"


def test_an_opened_config_keeps_what_the_form_does_not_know(file):
    config = {
        "mine": {"a": [1]},
        "dump_path": "x",
        "level": "l1",
        "statistics": {"odd": 1, "list": ["a,b"]},
    }
    file.write_text(json.dumps(config))
    editor = DumpConfigEditor(file)
    assert editor.value == config
    with pytest.raises(anb.AscendError, match="level must be"):
        editor.save(file)
    control(editor, "level").label = "L0"
    act(editor, "Save")
    assert json.loads(file.read_text()) == config | {"level": "L0"}
    (other := file.with_name("other.json")).write_text("precious")
    control(editor, "File").value = str(other)
    for action, message in (("Save", "already exists"), ("Open", "not JSON")):
        act(editor, action)
        assert message in page(editor).find(role="alert").text
    assert (other.read_text(), editor.value["level"]) == ("precious", "L0")


def test_an_existing_file_is_replaced_only_on_request(file):
    editor = DumpConfigEditor()
    control(editor, "step").value, control(editor, "File").value = "3", str(file)
    act(editor, "Save")
    assert json.loads(file.read_text()) == CONFIG
    control(editor, "File").value = f"{file}.other"
    assert "Replace the file" not in text(editor)
    control(editor, "File").value = str(file)
    act(editor, "Save")
    act(editor, "Replace the file")
    assert (json.loads(file.read_text())["step"], editor.error) == ([3], None)


def test_open_can_be_undone(file):
    editor = DumpConfigEditor()
    control(editor, "step").value, control(editor, "File").value = "3", str(file)
    typed = editor.value
    act(editor, "Open")
    assert editor.value == CONFIG
    act(editor, "Undo Open")
    assert (editor.value, control(editor, "step").value) == (typed, "3")


def test_a_change_on_disk_is_not_overwritten_unasked(file):
    editor = DumpConfigEditor(file)
    file.write_text(outside := json.dumps(CONFIG | {"level": "L0"}))
    act(editor, "Save")
    assert "changed on disk" in str(editor.error)
    assert file.read_text() == outside
    act(editor, "Replace the file")
    assert json.loads(file.read_text()) == CONFIG


def test_the_status_and_the_error_follow_the_form(file):
    editor = DumpConfigEditor(file)
    act(editor, "Save")
    assert status(editor).startswith(f"Saved {file}")
    control(editor, "step").value = "6-4"
    assert status(editor) == "The form has changes that are not saved."
    act(editor, "Save")
    assert "not valid" in str(editor.error)
    control(editor, "step").value = ""
    assert (editor.error, page(editor).find(role="alert")) == (None, None)
    assert status(editor).startswith("Saved")
    control(editor, "File").value = ""
    assert status(editor) == ""


@pytest.mark.parametrize(
    ("config", "framework"),
    [
        (CONFIG, "PyTorch"),
        (CONFIG | {"level": "wrong"}, "PyTorch"),
        (MINDSPORE, "MindSpore"),
        (CONFIG | {"task": "exception_dump"}, "MindSpore"),
        (CONFIG | {"statistics": {"list": ["Cell.fc1"]}}, "MindSpore"),
    ],
)
def test_a_file_opens_in_the_framework_that_it_fits(file, config, framework):
    file.write_text(json.dumps(config))
    editor = DumpConfigEditor()
    editor.load(file)
    assert editor.framework == DumpConfigEditor(file).framework == framework
    assert f"as a {framework} config" in status(editor)
    assert DumpConfigEditor(file, framework="PyTorch").framework == "PyTorch"


def test_a_config_is_known_under_any_name(shell, tmp_path):
    (file := tmp_path / "config_l1.json").write_text(json.dumps(CONFIG))
    assert shell.run_line_magic("ascend", f'"{file}"').value == CONFIG
    dump = next(anb.sample("precision-bench").rglob("dump.json"))
    assert isinstance(explore(dump), PrecisionExplorer)


def test_the_file_is_the_same_in_both_languages(tmp_path):
    for language in ("en", "zh"):
        anb.set_language(language)
        (editor := DumpConfigEditor()).save(tmp_path / language)
    assert (tmp_path / "zh").read_bytes() == (tmp_path / "en").read_bytes()
    assert "配置有效" in text(editor)
    assert "已保存" in text(editor)
