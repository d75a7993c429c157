import re

import pytest
from playwright.sync_api import expect

import ascend_nb as anb
from ascend_nb import cli
from tests.analysis.exports import SLOW_MATMUL, real_rank
from tests.browser.lab import ask


def test_from_the_magic_through_the_finding_to_its_explanation(lab):
    with lab.notebook(
        "%load_ext ascend_nb", f"explorer = %ascend {real_rank(2)}\nexplorer"
    ) as page:
        page.get_by_role("tab", name="Findings").click()
        page.locator(".anb-findings tr", has_text=SLOW_MATMUL[1]).get_by_text("25.6%").click()
        explanation = page.get_by_role("region", name="Explanation")
        expect(explanation.locator(".anb-lead")).to_be_in_viewport()
        expect(explanation).to_contain_text("2 calls take 36.8 ms. That is 9.19% of compute time.")
        expect(explanation).to_contain_text("It runs at 25.6%")
        expect(explanation).to_contain_text("cube_utilization is 99.93%")
        expect(explanation.get_by_role("img", name="Pipes")).to_contain_text("44.4%, 8.17 ms")
        expect(explanation.get_by_role("img", name="Traffic")).to_contain_text("26.9% busy")
        assert ask(page, "explorer.selection") == repr(SLOW_MATMUL)


def test_a_dot_the_keyboard_and_a_baseline(lab):
    with lab.notebook("%load_ext ascend_nb", "%ascend", width=700) as page:
        table = page.get_by_role("tabpanel", name="Hotspots").locator(".anb-scroll")
        assert table.evaluate("box => box.scrollWidth <= box.clientWidth")
        page.get_by_role("tab", name="Roofline").click()
        page.locator(".anb-dot", has_text="4096,2048;2048,50257").click()
        explanation = page.get_by_role("region", name="Explanation")
        expect(explanation).to_contain_text("Misaligned shape")
        expect(page.locator("tr[aria-current]")).to_contain_text("4096,2048;2048,50257")

        page.get_by_role("tab", name="Roofline").press("ArrowRight")
        expect(page.get_by_role("tab", name="Roofline")).to_have_attribute("aria-selected", "false")
        page.get_by_role("tab", name="Compare").click()
        baseline = page.get_by_role("textbox", name="Baseline")
        baseline.fill("/no/such/run")
        baseline.press("Enter")
        expect(page.locator(".anb-profile .anb-error").first).to_contain_text("no file or folder")
        baseline.fill(str(anb.sample("transformer-slow")))
        baseline.press("Enter")
        expect(page.get_by_role("tabpanel", name="Compare")).to_contain_text(
            "mostly a change of speed"
        )
        compare = page.get_by_role("tabpanel", name="Compare")
        compare.get_by_role("button", name="Next page").click()
        expect(compare).to_contain_text("11–20 of")
        compare.get_by_role("button", name="First page").click()
        page.get_by_role("button", name="FlashAttentionScoreGrad").press("Enter")
        expect(explanation).to_contain_text("FlashAttentionScoreGrad")
        expect(explanation).to_contain_text("the same kernel in the baseline")


@pytest.mark.parametrize("width", [700, 1400])
def test_the_report_opens_offline(lab, dump, tmp_path, width):
    file = tmp_path / "report.html"
    assert cli.main(["report", str(dump), "-o", str(file)]) == 0
    with lab.browser.new_context(offline=True, viewport={"width": width, "height": 800}) as context:
        page, requests = context.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        page.locator(".anb-findings").get_by_role("link", name="Sort").click()
        expect(page.locator(":target")).to_contain_text("AI CPU fallback")
        assert requests == [file.as_uri()]
        assert page.evaluate("document.documentElement.scrollWidth") <= width


SLOW_EFFICIENCY = """
import ascend_nb as anb, pathlib, time
efficiency = anb.Profile.efficiency
def slow(profile):
    while pathlib.Path("hold").exists():
        time.sleep(0.05)
    return efficiency(profile)
anb.Profile.efficiency = slow
anb.explore(anb.sample())
"""


def test_a_long_update_shows_its_seconds_in_the_explorer(lab):
    with lab.notebook(SLOW_EFFICIENCY) as page:
        tab = page.get_by_role("tab", name="Roofline")
        tab.scroll_into_view_if_needed()
        top = tab.bounding_box()["y"]
        (hold := lab.folder / "hold").touch()
        tab.click()
        clock = page.get_by_text(re.compile(r"Updating the view: \d+ s"))
        expect(clock).to_be_visible()
        assert tab.bounding_box()["y"] == top
        hold.unlink()
        expect(clock).to_have_count(0)
