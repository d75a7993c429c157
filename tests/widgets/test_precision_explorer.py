import io

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import ascend_nb as anb
from ascend_nb.widgets import PrecisionExplorer
from tests.precision.runs import X, compared, sample_pair, write
from tests.widgets.user import act, column, control, exported, page, parts, send, text, with_trait

ROWS = "table[aria-label=Precision]"
AS_TEXT = {"dtype": str, "keep_default_na": False}


@pytest.fixture(scope="module")
def pair():
    return sample_pair()


def test_it_opens_on_the_origin_and_walks_from_there(pair):
    explorer = PrecisionExplorer(pair)
    assert (explorer.comparison, explorer.selection) == (pair, pair.origin.name)
    assert explorer.error is None
    assert "no device ran it" in page(explorer).select_one(".anb-heading details").text
    assert not page(explorer).select(".anb-cautions")
    for part in (pair.origin.reason, "First divergence in blocks.1.fc2", "self.fc2(h)"):
        assert part in page(explorer).select_one(".anb-origin").text
    assert "source" in page(explorer).select_one("li[aria-current=true]").text
    assert pair.origin.name in page(explorer).select_one(f"{ROWS} tr[aria-current=true]").text
    figures = [
        svg["aria-label"] for svg in BeautifulSoup(explorer.snapshot().data, "html.parser")("svg")
    ]
    assert [label.split()[0] for label in figures] == ["Error", "Headroom", "Histogram", "Map"]

    act(explorer, "Next entry")
    assert explorer.selection == "Module.blocks.1.fc2.Linear.forward.0"
    control(explorer, "Step and rank").value = 0
    assert "pass" in column(explorer, "Status", ".anb-entry table")[-1]
    chart = next(part for part in parts(explorer) if "anb-along" in getattr(part, "html", ""))
    send(chart, {"action": "point", "across": 0})
    assert explorer.selection == "Functional.layer_norm.0.forward"
    explorer.selection = "Tensor.softmax.1.forward"
    assert page(explorer).select_one(".anb-entry h4").text == "Tensor.softmax.1.forward"
    with pytest.raises(anb.AscendError, match=r"Did you mean Tensor\.softmax"):
        explorer.selection = "Tensor.softmax.1"
    act(explorer, "Go to it")
    assert (control(explorer, "Step and rank").value, explorer.selection) == (1, pair.origin.name)
    act(explorer, "Contents of blocks")
    assert len(page(explorer).select(".anb-tree li")) == 3


def test_a_selection_can_be_given_and_cleared(pair):
    explorer = PrecisionExplorer(pair, selection="Tensor.softmax.1.forward")
    assert page(explorer).select_one(".anb-entry h4").text == "Tensor.softmax.1.forward"
    explorer.selection = None
    assert explorer.selection == pair.origin.name


def test_the_table_filters_sorts_and_exports(pair):
    explorer = PrecisionExplorer(pair)
    find, show = control(explorer, "Find"), control(explorer, "Show")
    find.value, show.value = "FC2 output", "spread"
    assert len(column(explorer, "Entry")) == len(exported(explorer)) == 3
    find.value, show.value = "", "pass"
    act(explorer, "Headroom", within=ROWS)
    assert column(explorer, "Headroom", ROWS)[0] == "144×"
    wanted = pair.frame.query("step == 1 and verdict == 'pass'")
    wanted = wanted.sort_values("headroom", kind="stable")[["entry", "slot"]]
    for kind, read in (("CSV", pd.read_csv), ("xlsx", pd.read_excel)):
        ((_, (data,)),) = act(explorer, f"Export {kind}")
        assert read(io.BytesIO(data))[["entry", "slot"]].values.tolist() == wanted.values.tolist()
        ((_, (data,)),) = act(explorer, f"Export all as {kind}")
        assert read(io.BytesIO(data))["verdict"].tolist() == pair.frame["verdict"].tolist()


def test_a_long_argument_is_whole_in_its_tooltip(tmp_path):
    calls = [("Torch.gelu", [X, word := "a long argument, " * 4], X)]
    cells = page(PrecisionExplorer(compared(tmp_path, calls, calls))).select(f"{ROWS} [title]")
    assert word in [cell["title"] for cell in cells]


def test_find_takes_a_full_name(pair):
    explorer = PrecisionExplorer(pair)
    control(explorer, "Find").value = "Functional.linear.1.forward.output.0"
    assert column(explorer, "Entry") == ["Functional.linear.1.forward"]
    assert column(explorer, "Slot", ROWS) == ["output.0"]
    control(explorer, "Find").value = "no such name"
    assert "No rows to show" in text(explorer)


@pytest.mark.parametrize(("kind", "read"), [("CSV", pd.read_csv), ("xlsx", pd.read_excel)])
@pytest.mark.parametrize("is_pair", [True, False])
def test_exports_tell_nan_from_not_recorded(tmp_path, kind, read, is_pair):
    calls = [("Torch.tanh", [X, "word"], X), ("Torch.exp", [X, "word"], X * np.float32("nan"))]
    result = compared(tmp_path, calls, calls)
    result = result if is_pair else result.target
    result.export(file := tmp_path / f"whole.{kind.lower()}")
    whole, explorer = read(file, **AS_TEXT), PrecisionExplorer(result)
    control(explorer, "Find").value = "exp"
    act(explorer, "Slot", within=ROWS)
    act(explorer, "Slot", within=ROWS)
    ((_, (data,)),) = act(explorer, f"Export {kind}")
    shown = read(io.BytesIO(data), **AS_TEXT)
    assert shown["slot"].tolist() == ["output.0", "input.1", "input.0"]
    for name in ["max", "bench_max"][: 1 + is_pair]:
        assert shown[name].tolist()[:2] == ["NaN", ""]
    ((_, (data,)),) = act(explorer, f"Export all as {kind}")
    assert read(io.BytesIO(data), **AS_TEXT).equals(whole)


def test_formulas_over_the_statistics(pair):
    for source in (pair, pair.target):
        editor = PrecisionExplorer(source).editor
        sheet = with_trait(editor, "metrics")
        assert {"norm", "SUM"} <= {name["word"] for name in sheet.names}
        for metric in sheet.metrics:
            editor.formula = metric["line"]
            assert editor.error is None
        editor.by = "step"
        expected = source.frame.groupby("step")["headroom"].min().tolist()
        assert editor.result.frame["least_room"].tolist() == expected
        exec(with_trait(editor, "python").python, names := {})
        assert names["result"].frame.equals(editor.result.frame)
        editor.formula = "nrom"
        assert "Did you mean norm" in str(editor.error)


def test_names_stay_text_and_a_bad_tensor_is_an_alert(tmp_path):
    calls = [("<img src=x>", [X, "<img>"], X)]
    explorer = PrecisionExplorer(compared(tmp_path, calls, calls, "tensor"))
    assert "The runs agree" in text(explorer)
    for file in tmp_path.rglob("*input.0.pt"):
        file.write_bytes(b"")
    act(explorer, "input.0")
    assert "Cannot read" in str(explorer.error)
    assert page(explorer).find(role="alert").text == str(explorer.error)
    assert not page(explorer).select("img, .anb-entry svg")
    act(explorer, "output.0")
    assert (explorer.error, len(page(explorer).select(".anb-entry svg"))) == (None, 2)


def test_runs_that_both_overflow_open_on_the_overflow(tmp_path):
    calls = [("Torch.tanh", [X], X), ("Torch.exp", [X], X * np.float32("nan"))]
    explorer = PrecisionExplorer(compared(tmp_path, calls, calls))
    assert explorer.selection == "Torch.exp.0.forward"
    assert "NaN" in page(explorer).select_one(".anb-entry tbody").text
    with pytest.raises(anb.AscendError, match="Nothing was recorded"):
        PrecisionExplorer(write(tmp_path / "empty", []))


def test_the_magic(shell, pair):
    shell.user_ns["bench"] = pair.bench
    both = shell.run_line_magic("ascend_precision", f'"{anb.sample("precision-target")}" bench')
    assert both.comparison.origin == pair.origin
    alone = shell.run_line_magic("ascend_precision", "bench")
    assert (alone.comparison, alone.dump) == (None, pair.bench)


def test_statuses_are_shown_in_chinese_and_exported_in_english(pair, chinese):
    explorer = PrecisionExplorer(pair)
    assert "首个差异点：模块 blocks.1.fc2" in text(explorer)
    control(explorer, "显示").label = "源头"
    assert column(explorer, "状态", ".anb-statistics table") == ["◆ 源头"]
    assert exported(explorer, "导出 CSV")["status"].tolist() == ["source"]
