import pytest
from bs4 import BeautifulSoup

import ascend_nb as anb
from ascend_nb import report
from ascend_nb.profile import recording
from tests.reference import shared
from tests.traces import training
from tests.widgets.user import act, column, page, text, with_trait

MARKUP = "/job/<img src=x>.py(7)"


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    return anb.load(training(5, 9000, MARKUP).trace(tmp_path_factory.mktemp("run")))


def test_from_the_idle_tile_to_a_line_and_a_call_stack(profile):
    explorer = anb.widgets.ProfileExplorer(profile)
    act(explorer, "Idle time")
    act(explorer, "data loading")
    assert set(column(explorer, "Cause", "[aria-label=Gaps]")) == {"data loading"}
    act(explorer, "MatMul", within="[aria-label=Gaps]")
    act(explorer, "Kernels of /job/<img src=x>.py:7")
    assert column(explorer, "Kernel", "[aria-label=Kernels]") == ["MatMulGrad", "MatMul"]
    act(explorer, "MatMulGrad", within="[aria-label=Kernels]")
    assert MARKUP in page(explorer).select_one("[aria-label='Call stack']").text
    assert not page(explorer).select("img")


def test_a_step_or_the_mean(profile):
    explorer = anb.widgets.ProfileExplorer(profile)
    assert "1 (warm-up)" in text(explorer)
    assert "Compute 14 ms" in text(explorer)
    act(explorer, "Step", "1")
    assert explorer.step == 1
    assert "Idle 16.2 ms" in text(explorer)
    act(explorer, "Step", "mean")
    assert "Compute 2.8 ms" in text(explorer)
    assert set(column(explorer, "Calls")) == {"1"}
    explorer.step = 9
    assert "no step 9" in str(explorer.error)


def test_the_module_tree(profile):
    explorer = anb.widgets.ProfileExplorer(profile, step=2)
    act(explorer, "Modules")
    assert column(explorer, "Module") == ["Net_0", "Linear_0"]
    assert column(explorer, "Total") == ["1.5 ms", "500 µs"]
    act(explorer, "Linear_0")
    assert column(explorer, "Phase") == ["backward", "forward"]


def test_a_real_module_has_the_mfu_of_its_kernels():
    real = anb.load(shared("step/real/cnn-text-level1/rank0_ascend_pt")).assuming(peak_tflops=150)
    explorer = anb.widgets.ProfileExplorer(real)
    act(explorer, "Modules")
    shown = dict(zip(column(explorer, "Module"), column(explorer, "MFU"), strict=True))
    formula = "100 * SUM(coalesce(flops, 0)) / 150e6 / SUM(duration_us)"
    mfu = real.evaluate(formula, where='module == "Conv2d_1"').frame.iloc[0, -1]
    assert float(shown["Conv2d_1"].removesuffix("%")) == pytest.approx(mfu, abs=0.06)


def test_a_large_trace_is_read_on_a_click(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "MAX_UNASKED_BYTES", 100)
    explorer = anb.widgets.ProfileExplorer(training().database(tmp_path))
    act(explorer, "Idle time")
    assert "has not been read yet" in text(explorer)
    assert "Modules" not in text(explorer)
    act(explorer, "Read ascend_pytorch_profiler.db")
    assert "data loading" in column(explorer, "Cause")
    assert "Modules" in text(explorer)


@pytest.mark.parametrize("table", ["host", "gaps"])
def test_every_formula_of_a_tables_library_works(profile, table):
    library = with_trait(anb.widgets.FormulaEditor(profile, table=table), "metrics").metrics
    result = profile.evaluate("\n".join(entry["line"] for entry in library), table=table)
    assert len(library) > 4
    assert result.per_group.notna().all(axis=None)


def test_the_reports_tiles_lead_to_their_sections(profile):
    soup = BeautifulSoup(report.html(profile), "html.parser")
    assert soup.select_one(soup.select_one("[aria-label='Idle time']")["href"]).text == "Idle"
    assert not soup.select("img")
