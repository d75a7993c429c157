import os
import zipfile

import pandas as pd
from playwright.sync_api import expect

import ascend_nb as anb
from tests.browser.lab import ask, open_editor
from tests.dumps import HOSTILE, hostile_dump

SAMPLE = "import ascend_nb as anb\neditor = anb.widgets.FormulaEditor(anb.sample())\neditor"


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).first.click()
    return download.value.path()


def test_completion_the_library_and_the_table(lab):
    with lab.notebook(SAMPLE) as page:
        formula = open_editor(page)
        formula.fill("")
        formula.press_sequentially("x = vec_bus")
        expect(page.locator(".anb-options li").first).to_contain_text("the vector unit was busy")
        formula.press("Tab")
        expect(formula).to_have_value("x = vec_busy_cycles")
        expect(page.locator(".anb-box .anb-t-counter")).to_have_text("vec_busy_cycles")
        formula.press("Control+z")
        expect(formula).not_to_have_value("x = vec_busy_cycles")
        formula.press("Control+Shift+z")
        formula.press("End")
        formula.press("Shift+Enter")  # must not run the cell again

        search = page.get_by_label("Find a built-in metric")
        search.fill("l1_read_bw")
        greyed = page.locator(".anb-library button").first
        expect(greyed).to_be_disabled()
        expect(greyed).to_contain_text("--aic-metrics=Memory")
        search.fill("aiv_vec_ratio")
        page.locator(".anb-library button").first.click()
        expect(formula).to_have_value(
            "x = vec_busy_cycles\naiv_vec_ratio [fraction] = aiv_r8 / aiv_task_cyc"
        )
        formula.press_sequentially(" / 2")
        expect(page.locator(".anb-notes")).to_contain_text("(-50%)")

        formula.fill("n = COUNT()")
        page.get_by_label("Group by").fill("type")
        page.get_by_label("Filter", exact=True).fill("core_type != 'AI_CPU'")
        page.get_by_role("button", name="n", exact=True).click()
        expect(page.locator(".anb-table tbody tr").first).to_contain_text("MatMulV3 144")
        page.get_by_role("button", name="Next page").click()
        expect(page.locator(".anb-pager")).to_contain_text("11–")
        assert pd.read_csv(downloaded(page, "Export CSV"))["n"].sum() == 401
        assert ask(page, "int(editor.result.frame['n'].sum())") == "401"


def test_sheets_uploads_and_names_that_stay_text(lab, tmp_path):
    dump = hostile_dump(tmp_path / "PROF")
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as package:
        package.writestr("filler.bin", os.urandom(12 * 2**20))  # past Jupyter's limit for a message
        for file in dump.rglob("*"):
            package.write(file, file.relative_to(tmp_path))
    anb.formula.Sheet("时间 = duration_us").save(tmp_path / "mine.sheet")
    with lab.notebook(SAMPLE) as page:
        formula = open_editor(page)
        page.locator("input[data-action=sheet]").set_input_files(tmp_path / "mine.sheet")
        expect(formula).to_have_value("时间 = duration_us")
        assert anb.formula.Sheet.load(downloaded(page, "Save sheet")).text == "时间 = duration_us"
        page.locator("input[data-action=dump]").set_input_files(tmp_path / "run.zip")
        expect(page.locator(".anb-table tbody td:nth-child(2)")).to_have_text(HOSTILE)
        assert page.evaluate("window.hacked") is None
        page.get_by_role("button", name="Copy Python").click()
        status = page.locator(".anb-toolbar").get_by_role("status")
        expect(status).to_contain_text("Copied. The upload was not kept")
        assert "anb.load('run.zip')" in page.evaluate("navigator.clipboard.readText()")


def test_edits_that_arrive_while_the_kernel_works_are_merged(lab):
    slow = "editor.observe(lambda change: (seen.append(change), time.sleep(2)), 'formula')"
    with lab.notebook(SAMPLE, "import time\nseen = []", slow) as page:
        formula = open_editor(page)
        assert ask(page, "seen") == "[]"
        formula.fill("")
        formula.press_sequentially("123456 + 654321")
        expect(page.locator(".anb-figure")).to_contain_text("777777")
        assert int(ask(page, "len(seen)")) <= 5


def test_the_choice_of_table(lab, dump):
    (dump / "op_statistic.csv").write_text(
        "OP Type,Core Type,Count,Total Time(us)\nPad,AI_CPU,4,90"
    )
    code = f"import ascend_nb as anb\neditor = anb.widgets.FormulaEditor({str(dump)!r})\neditor"
    with lab.notebook(code) as page:
        formula = open_editor(page)
        formula.fill("mine = COUNT()")
        expect(page.locator(".anb-figure")).to_contain_text("12")
        page.get_by_label("Table", exact=True).select_option("op_statistic")
        expect(formula).to_have_value("rows = COUNT()\nlargest = MAX(total_us)")
        formula.fill("each = total_us / calls")
        expect(page.locator(".anb-table tbody tr").first).to_contain_text("Pad 22.5")
        page.get_by_label("Table", exact=True).select_option("tasks")
        expect(formula).to_have_value("mine = COUNT()")
