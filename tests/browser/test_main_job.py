"""The main job. CI also runs this file against a built wheel and a git URL."""

import numpy as np
import pytest
from playwright.sync_api import expect

from ascend_nb.profile.readers.raw import records as rec
from tests.browser.lab import open_editor
from tests.reference import shared


def pmu_sums(dump):
    """Straight from the bytes: the cycles and the fifth counter (MTE2) of every task."""
    (file,) = dump.rglob("ffts_profile.data*slice_0")
    words = np.fromfile(file, "<u8").reshape(-1, 16)
    tasks = words[words[:, 0] & 63 == rec.TASK_PMU]
    return int(tasks[:, 4].sum()), int(tasks[:, 10].sum())


@pytest.mark.parametrize("source", ["real", "synthetic"])
def test_type_a_formula_change_the_chip_and_make_a_typo(lab, dump, source):
    dump = shared("profile/real/raw/910b-spmm-l2") if source == "real" else dump
    cycles, loading = pmu_sums(dump)
    with lab.notebook("%load_ext ascend_nb", f"%ascend {dump}") as page:
        formula, figures = open_editor(page), page.locator(".anb-figure .anb-number")
        formula.fill("")
        formula.press_sequentially("cycles = SUM(task_cyc)\nbusy = SUM(rc) / SUM(task_cyc)\n")
        shown = [str(cycles), f"{loading / cycles:.6g}"]
        expect(figures).to_have_text(shown)

        formula.press_sequentially("each = cycles // chip.ai_cores")
        expect(figures).to_have_text([*shown, str(cycles // 20)])
        page.get_by_label("Chip", exact=True).select_option(label="Ascend910B2")
        expect(figures).to_have_text([*shown, str(cycles // 24)])

        formula.press_sequentially("z")
        alert = page.locator(".anb").get_by_role("alert")
        expect(alert).to_contain_text("Unknown name chip.ai_coresz. Did you mean chip.ai_cores")
        expect(page.locator(".anb-wrong")).to_have_text("chip.ai_coresz")
        expect(figures).to_have_text([*shown, str(cycles // 24)])


def test_the_notebook_that_lab_opens_shows_the_sample(lab):
    assert f"{lab.url}/lab/tree/tour.ipynb?token=" in lab.log.read_text()
    with lab.notebook(name="tour.ipynb") as page:
        expect(page.locator(".anb-heading").first).to_contain_text("402 tasks, synthetic")
        expect(page.get_by_role("img", name="The core of Ascend910B3").first).to_be_visible()
        expect(page.locator(".jp-CodeCell").last.locator(".anb").first).to_contain_text("402 tasks")
        expect(page.get_by_text("○ Not answered.")).to_be_visible()
        expect(page.locator("[data-mime-type$='stderr'], [data-mime-type$='error']")).to_have_count(
            0
        )
