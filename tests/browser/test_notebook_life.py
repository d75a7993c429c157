"""Every explorer in one notebook, which is saved, reopened, reloaded, restarted and slowed."""

import re

import nbformat
import pytest
from nbconvert import HTMLExporter
from playwright.sync_api import expect

import ascend_nb as anb
from tests.browser.lab import (
    ALL_ARE_LIVE,
    KERNEL_IS_IDLE,
    TIMEOUT_MS,
    ask,
    command,
    run_all,
    throttled,
)

PAIR = "anb.sample('precision-target'), anb.sample('precision-bench')"
# Each explorer's cell, and a text that reaches its live and its saved view only with its results.
EXPLORERS = {
    "FormulaEditor": ("(anb.sample(), formula='calls = COUNT() * 1000')", "calls"),
    "ScheduleVisualizer": ("()", "vcgadd"),
    "ChipSelector": ("('910B3')", "none was measured here"),
    "ProfileExplorer": ("()", "MatMulV2"),
    "LatencyExplorer": ("()", "MTE2"),
    "PrecisionExplorer": (f"(anb.precision.compare({PAIR}))", "overflow"),
    "DumpConfigEditor": ("()", "The config is valid"),
    "JobExplorer": ("()", "late (host)"),
    "TimelineViewer": ("()", "FlashAttentionScoreGrad"),
}
CELLS = [
    f"import ascend_nb as anb\nw{at} = anb.widgets.{name}{arguments}\nw{at}"
    for at, (name, (arguments, _)) in enumerate(EXPLORERS.items())
]
FORMULA, SCHEDULE = "calls_by_hand = COUNT()", "vcadd dst, src  # typed_by_hand"
OUTPUTS_HAVE = """([at, text]) => JSON.stringify(
  jupyterapp.shell.currentWidget.content.model.cells.get(at).toJSON().outputs).includes(text)"""
SLOW = {"timeout": TIMEOUT_MS}


def output(page, at):
    return page.locator(".jp-CodeCell").nth(at).locator(".jp-OutputArea")


def shown(within, text):
    return within.get_by_text(text).locator("visible=true")


def box(page, at, name):
    return output(page, at).get_by_label(name, exact=True)


def expect_all(page, view):
    for at, (_, text) in enumerate(EXPLORERS.values()):
        expect(shown(output(page, at).locator(view), text).first).to_be_visible(**SLOW)
    expect(shown(page, re.compile("Error displaying|Loading widget"))).to_have_count(0)


def expect_live(page):
    expect_all(page, ".anb.widget-vbox")
    expect(shown(page, "This is a saved view")).to_have_count(0)


def expect_no_kernel(page):
    for at in range(len(CELLS)):
        expect(shown(output(page, at), "The kernel has stopped").first).to_be_visible()


def type_work(page):
    box(page, 0, "Formula").fill(FORMULA)
    box(page, 0, "Group by").fill("type")
    box(page, 0, "Filter").fill("duration_us > 77")
    output(page, 1).get_by_role("button", name="Write your own").click()
    expect(box(page, 1, "Your schedule")).to_have_value(re.compile("vcgadd"))
    box(page, 1, "Your schedule").fill(SCHEDULE)
    expect(shown(output(page, 1), "unwritten").first).to_be_visible()


def test_every_explorer_is_covered():
    assert set(EXPLORERS) == set(anb.widgets.__all__) - {"explore"}


def test_a_reopened_notebook_shows_the_last_views(lab):
    with lab.notebook(*CELLS) as page:
        expect_live(page)
        type_work(page)
        for at_and_text in ([0, "duration_us &gt; 77"], [1, SCHEDULE]):
            page.wait_for_function(OUTPUTS_HAVE, arg=at_and_text)
        command(page, "docmanager:save")

        page.reload()
        page.wait_for_function(KERNEL_IS_IDLE)
        expect_live(page)
        box(page, 0, "Formula").fill(f"{FORMULA}\ncalls = 5 + COUNT()")
        page.wait_for_function(OUTPUTS_HAVE, arg=[0, "calls = 5 + COUNT()"])
        command(page, "docmanager:save")
        name = page.evaluate("jupyterapp.shell.currentWidget.context.path")

        page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
        expect_no_kernel(page)
        page.reload()
        page.wait_for_function(KERNEL_IS_IDLE)
        expect(page.get_by_text("model not found")).to_have_count(len(CELLS))  # given up, unseen
        expect_all(page, ".anb-static")
        expect(shown(page, "Run the cell to make it live again")).to_have_count(len(CELLS))
        expect(shown(output(page, 0), "calls = 5 + COUNT()")).to_be_visible()
        expect(shown(output(page, 1), SCHEDULE).first).to_be_visible()
        expect(page.locator(".anb-static :is(h4, h5):not(.jp-toc-ignore)")).to_have_count(0)

        saved = nbformat.read(lab.folder / name, 4)
        assert {str(cell.outputs).count("This is a saved view") for cell in saved.cells} == {1}
        with page.context.new_page() as exported:
            exported.route("**/*", lambda route: route.abort())
            html, _ = HTMLExporter().from_notebook_node(saved)
            exported.set_content(re.sub(r"(?s)<script.*?</script>", "", html))
            expect_all(exported, ".anb-static")
            expect(shown(exported, FORMULA)).to_be_visible()


@pytest.mark.release
def test_a_slow_browser_only_draws_late(lab):
    with lab.notebook(*CELLS, "w0.formula = 'calls_later = COUNT()'", slowdown=14) as page:
        expect_live(page)
        expect(box(page, 0, "Formula")).to_have_value("calls_later = COUNT()")
        command(page, "docmanager:save")
        with throttled(page, 4):
            page.reload()
            page.locator(".anb.widget-vbox").first.wait_for()
            page.wait_for_function(ALL_ARE_LIVE)
        expect_live(page)
        box(page, 0, "Formula").fill("answer = 123456 + 654321")
        expect(output(page, 0).locator(".anb-figure")).to_contain_text("777777")


def test_typed_work_outlives_a_restart(lab):
    with lab.notebook(*CELLS) as page:
        expect_live(page)
        type_work(page)
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        expect_no_kernel(page)

        formula = f"{FORMULA}\ncalls = COUNT()  # typed with no kernel"
        box(page, 0, "Formula").fill(formula)
        with page.expect_download() as download:
            output(page, 0).get_by_role("button", name="Save sheet").click()
        sheet = anb.formula.Sheet(formula, by="type", where="duration_us > 77")
        assert anb.formula.Sheet.load(download.value.path()) == sheet
        output(page, 1).get_by_role("button", name="Copy my text").click()
        expect(shown(output(page, 1), "Copied")).to_be_visible()
        assert page.evaluate("navigator.clipboard.readText()") == SCHEDULE

        page.wait_for_function(KERNEL_IS_IDLE)
        run_all(page)
        expect_live(page)
        expect(page.get_by_role("button", name="Restore my text")).to_have_count(2)
        for at in (0, 1):
            output(page, at).get_by_role("button", name="Restore my text").click()
        expect(box(page, 1, "Your schedule")).to_have_value(SCHEDULE)
        expect(box(page, 0, "Filter")).to_have_value(sheet.where)
        assert ask(page, "w0.formula, w0.by").replace("\n", "") == repr((formula, "type"))
        expect(page.get_by_role("button", name="Restore my text")).to_have_count(0)
        output(page, 0).get_by_role("button", name="Undo").click()
        expect(box(page, 0, "Formula")).to_have_value("calls = COUNT() * 1000")


def test_a_config_outlives_a_restart(lab):
    with lab.notebook("import ascend_nb as anb\nanb.widgets.DumpConfigEditor()") as page:
        box(page, 0, "dump_path").fill("/data/typed")
        expect(shown(page, '"dump_path": "/data/typed"')).to_be_visible()
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        expect(shown(page, "The kernel has stopped")).to_be_visible()
        box(page, 0, "step").fill("3, 5")
        page.get_by_role("button", name="Copy my text").click()
        expect(shown(page, "Copied")).to_be_visible()
        copied = page.evaluate("navigator.clipboard.readText()")
        assert '"dump_path": "/data/typed"' in copied
        assert copied.endswith("step: 3, 5")
        page.wait_for_function(KERNEL_IS_IDLE)
        run_all(page)
        page.get_by_role("button", name="Restore my text").click()
        expect(box(page, 0, "dump_path")).to_have_value("/data/typed")
        expect(box(page, 0, "step")).to_have_value("3, 5")
        expect(shown(page, re.compile(r'"step": \[\s*3,\s*5'))).to_be_visible()
        expect(page.get_by_role("button", name="Restore my text")).to_have_count(0)
