import json

from playwright.sync_api import expect

from tests.browser.lab import ask, open_editor
from tests.reference import shared

NO_COLUMN_IS_CUT = """() => [...document.querySelectorAll(".anb-table .anb-scroll")].every(
  (box) => box.scrollWidth <= box.clientWidth + 1 && box.getBoundingClientRect().right <= innerWidth
)"""


def test_the_fp16_overflow_case_names_the_faulty_layer(lab):
    case = shared("precision/reference/cases/stat_mix_fp16_overflow")
    layer = json.loads((case / "case.json").read_text())["faulty_layer"]
    with lab.notebook(
        "%load_ext ascend_nb", f"%ascend_precision {case}/target {case}/bench"
    ) as page:
        origin = page.get_by_role("region", name="First divergence")
        origin.wait_for()
        expect(origin).to_contain_text(f"First divergence in {layer}")
        expect(origin).to_contain_text("train.py")
        expect(page.locator('.anb-tree li[aria-current="true"]')).to_contain_text("source")
        for width in (1400, 1100, 700):
            page.set_viewport_size({"width": width, "height": 1100})
            expect(page.locator(".anb-table .anb-scroll")).to_have_count(2)
            page.wait_for_function(NO_COLUMN_IS_CUT, timeout=10_000)


def test_walk_through_the_sample_and_edit_a_config(lab):
    cells = ["%load_ext ascend_nb", "explorer = %ascend_precision\nexplorer"]
    cells += ["import ascend_nb as anb\n(editor := anb.widgets.DumpConfigEditor())"]
    with lab.notebook(*cells, height=2600) as page:
        entry = page.get_by_role("region", name="Selected entry")
        entry.get_by_role("img", name="Map of the difference").wait_for()
        page.get_by_role("img", name="Error along").click(position={"x": 5, "y": 80})
        expect(entry.get_by_role("heading")).to_have_text("Functional.layer_norm.0.forward")
        entry.get_by_role("button", name="Next entry").press("Enter")
        expect(entry.get_by_role("heading")).to_contain_text("norm1")
        assert "norm1" in ask(page, "explorer.selection")
        row = page.get_by_role("table", name="Precision").locator("tbody tr").first
        row.locator("td").last.click()
        expect(entry.get_by_role("heading")).to_have_text("Functional.layer_norm.0.forward")
        with page.expect_download() as download:
            page.get_by_role("button", name="Export xlsx").click()
        assert download.value.path().read_bytes().startswith(b"PK")
        page.get_by_text("Formulas over the statistics").click()
        open_editor(page).fill('SUM(cause == "source")')
        expect(page.locator(".anb-figure .anb-number")).to_have_text("1")

        default = page.get_by_label("summary_mode").locator("option:checked")
        expect(default).to_contain_text("default")
        page.get_by_label("step", exact=True).press_sequentially("0, 4-6")
        expect(page.locator(".anb-check")).to_contain_text('"4-6"')
        page.get_by_label("level", exact=True).select_option(label="L2")
        expect(page.locator(".anb-check").get_by_role("alert")).to_contain_text("L2 needs")
        assert ask(page, "editor.value['step']") == "[0, '4-6']"
