import io
import json

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import ascend_nb as anb
from ascend_nb.widgets import DumpConfigEditor, PrecisionExplorer
from tests.precision.runs import X, compared, sample_pair, write
from tests.widgets.test_formula_editor import from_browser


@pytest.fixture(scope="module")
def pair():
    return sample_pair()


def page(pane):
    return BeautifulSoup(pane.html, "html.parser")


def click(pane, **attributes):
    button = page(pane).find("button", attrs=attributes)
    return from_browser(pane, {"action": button["data-action"], "value": button["data-value"]})


def test_it_opens_on_the_origin_and_walks_from_there(pair):
    explorer = PrecisionExplorer(pair)
    assert (explorer.comparison, explorer.selection) == (pair, pair.origin.name)
    for part in (pair.origin.reason, "blocks.1.fc2", "self.fc2(h)"):
        assert part in page(explorer._summary).text
    assert "source" in page(explorer._tree).find("li", attrs={"aria-current": "true"}).text
    assert page(explorer._table).find("tr", attrs={"aria-current": "true"})
    figures = [
        svg["aria-label"] for svg in BeautifulSoup(explorer.snapshot().data, "html.parser")("svg")
    ]
    assert [label.split()[0] for label in figures] == ["Error", "Headroom", "Histogram", "Map"]

    click(explorer._entry, **{"aria-label": "Next entry"})
    assert explorer.selection == "Module.blocks.1.fc2.Linear.forward.0"
    explorer._picker.value = 0
    assert "pass" in page(explorer._entry).find("tbody").find_all("tr")[-1].text
    from_browser(explorer._chart, {"action": "point", "across": 0})
    assert explorer.selection == "Functional.layer_norm.0.forward"
    explorer.selection = "Tensor.softmax.1.forward"
    assert page(explorer._entry).h4.text == "Tensor.softmax.1.forward"
    with pytest.raises(anb.AscendError, match=r"Did you mean Tensor\.softmax"):
        explorer.selection = "Tensor.softmax.1"
    click(explorer._summary, **{"aria-label": "Go to it"})
    assert (explorer._picker.value, explorer.selection) == (1, pair.origin.name)
    click(explorer._tree, **{"aria-label": "Contents of blocks"})
    assert len(page(explorer._tree)("li")) == 3


def test_the_table_filters_sorts_and_exports(pair):
    explorer = PrecisionExplorer(pair)
    explorer._search.value, explorer._status.value = "FC2 output", "spread"
    assert len(page(explorer._table).tbody("tr")) == 3
    explorer._search.value, explorer._status.value = "", "pass"
    click(explorer._table, **{"data-value": "headroom"})
    assert "144×" in page(explorer._table).tbody.tr.text
    for kind, read in (("csv", pd.read_csv), ("xlsx", pd.read_excel)):
        ((_, (data,)),) = click(explorer._table, **{"data-value": kind})
        assert read(io.BytesIO(data))["verdict"].tolist() == pair.frame["verdict"].tolist()


def test_formulas_over_the_statistics(pair):
    for source in (pair, pair.target):
        editor = PrecisionExplorer(source).editor
        for metric in editor._sheet.metrics:
            editor.formula = metric["line"]
            assert editor.error is None
        editor.by = "step"
        expected = source.frame.groupby("step")["headroom"].min().tolist()
        assert editor.result.frame["least_room"].tolist() == expected
        exec(editor._files.python, names := {})
        assert names["result"].frame.equals(editor.result.frame)
        editor.formula = "nrom"
        assert "Did you mean norm" in str(editor.error)


def test_names_stay_text_and_a_bad_tensor_is_an_alert(tmp_path):
    calls = [("<img src=x>", [X, "<img>"], X)]
    explorer = PrecisionExplorer(compared(tmp_path, calls, calls, "tensor"))
    assert "The runs agree" in explorer._summary.html
    for file in tmp_path.rglob("*input.0.pt"):
        file.write_bytes(b"")
    click(explorer._entry, **{"aria-label": "input.0"})
    assert "Cannot read" in page(explorer._entry).find(role="alert").text
    assert not any(page(pane).img for pane in (explorer._tree, explorer._entry, explorer._table))


def test_runs_that_both_overflow_open_on_the_overflow(tmp_path):
    calls = [("Torch.tanh", [X], X), ("Torch.exp", [X], X * np.float32("nan"))]
    explorer = PrecisionExplorer(compared(tmp_path, calls, calls))
    assert explorer.selection == "Torch.exp.0.forward"
    assert "NaN" in page(explorer._entry).tbody.text
    with pytest.raises(anb.AscendError, match="Nothing was recorded"):
        PrecisionExplorer(write(tmp_path / "empty", []))


def test_the_magic(shell, pair):
    shell.user_ns["bench"] = pair.bench
    both = shell.run_line_magic("ascend_precision", f'"{anb.sample("precision-target")}" bench')
    assert both.comparison.origin == pair.origin
    alone = shell.run_line_magic("ascend_precision", "bench")
    assert (alone.comparison, alone.dump) == (None, pair.bench)


def test_the_form_builds_a_config():
    editor = DumpConfigEditor()
    assert editor.check.ok
    editor._fields["task",].control.label = "tensor"
    editor._fields["step",].control.value = "0, 4-6,"
    editor._fields["tensor", "list"].control.value = "relu, linear"
    assert editor.value == {
        "task": "tensor",
        "dump_path": "./dump",
        "level": "mix",
        "step": [0, "4-6"],
        "tensor": {"list": ["relu", "linear"]},
    }
    assert editor._fields["step",].control.value == "0, 4-6,"
    editor._fields["step",].control.value = "6-4"
    assert 'role="alert">step must be' in editor._outcome.value
    assert click(editor._buttons, **{"data-action": "download"}) == []
    editor.framework = "mindspore"
    assert "from msprobe.mindspore import PrecisionDebugger" in editor._outcome.value
    editor.schema = "legacy"
    assert ("tensor", "file_format") in editor._fields


def test_an_opened_config_keeps_what_the_form_does_not_know(tmp_path):
    config = {
        "mine": {"a": [1]},
        "dump_path": "x",
        "level": "l1",
        "statistics": {"odd": 1, "list": ["a,b"]},
    }
    file, other = tmp_path / "config.json", tmp_path / "other.json"
    file.write_text(json.dumps(config))
    editor = DumpConfigEditor(file)
    assert editor.value == config
    with pytest.raises(anb.AscendError, match="level must be"):
        editor.save(file)
    editor._fields["level",].control.label = "L0"
    click(editor._buttons, **{"data-action": "save"})
    assert json.loads(file.read_text()) == config | {"level": "L0"}
    other.write_text("precious")
    editor._path.value = str(other)
    for action, message in (("save", "there already"), ("open", "not JSON")):
        click(editor._buttons, **{"data-action": action})
        assert message in page(editor._buttons).find(role="alert").text
    assert (other.read_text(), editor.value["level"]) == ("precious", "L0")
