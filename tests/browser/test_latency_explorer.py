import json

from playwright.sync_api import expect

from tests.browser.lab import ask


def test_a_slider_goes_from_overlap_to_none_to_no_fit(lab):
    with lab.notebook("%load_ext ascend_nb", "explorer = %ascend_latency\nexplorer") as page:
        slider, view = page.get_by_role("slider", name="tile_rows"), page.locator(".anb-latency")
        slider.wait_for()
        outcome, chart = view.locator(".anb-upshot").first, view.locator(".anb-lanes")
        expect(outcome).to_contain_text("Copies overlap compute, for 99%")
        expect(chart).to_contain_text("UB reserved")
        assert ask(page, "explorer.timeline.overlap > 0.9") == "True"

        for _ in range(3):
            slider.press("ArrowRight")
        expect(outcome).to_contain_text("No overlap: copies and compute take turns")
        expect(slider).to_have_attribute("aria-valuetext", "192")
        assert ask(page, "explorer.timeline.overlap") == "0.0"
        with page.expect_download() as download:
            view.get_by_role("button", name="Download trace").click()
        trace = json.loads(download.value.path().read_text())
        assert trace["otherData"]["total_cycles"] == 149_631

        box = slider.bounding_box()
        slider.click(position={"x": 0.75 * box["width"], "y": box["height"] / 2})
        expect(outcome).to_contain_text("Does not fit")
        expect(outcome).to_contain_text("UB is full")
        expect(chart).not_to_contain_text("Critical path")
        assert ask(page, "explorer.timeline.deadlock") == "True"


def test_a_linked_chip_the_sweep_a_schedule_and_an_error(lab):
    cell = """
import traitlets, ascend_nb as anb
explorer = %ascend_latency softmax 256x512 --tile 40
selector = anb.widgets.ChipSelector()
traitlets.link((selector, "value"), (explorer, "chip"))
display(explorer, selector)
"""
    with lab.notebook("%load_ext ascend_nb", cell, width=700) as page:
        view, slider = page.locator(".anb-latency"), page.get_by_role("slider", name="tile_rows")
        slider.wait_for()
        expect(view.locator(".anb-upshot[role=status]")).to_contain_text("Does not fit")
        page.get_by_role("listbox", name="Chips").select_option(index=0)
        expect(view.locator(".anb-upshot[role=status]")).to_contain_text(
            f"buffers of {ask(page, 'selector.value')[1:-1]}"
        )
        view.get_by_label("Chip", exact=True).select_option("Ascend910B3")

        view.get_by_role("tab", name="Sweep").click()
        expect(view.locator(".anb-upshot[role=status]")).to_contain_text(
            "double buffering starts to help"
        )
        view.locator("tbody tr").first.click()
        best = ask(page, "explorer.sweep.best['tile_rows']")
        expect(slider).to_have_attribute("aria-valuetext", best)

        view.get_by_role("tab", name="Sweep").press("ArrowLeft")
        view.get_by_role("button", name="Schedule of ROWSUM_SINGLE").click()
        expect(view.get_by_role("button", name="Next step")).to_be_visible()
        shape = view.get_by_role("textbox", name="Shape").first
        shape.fill("0x512")
        shape.press("Enter")
        expect(view.get_by_role("alert").first).to_contain_text("each 1 or more")
        expect(view.get_by_role("application", name="Timeline")).to_be_visible()

        view.get_by_label("Kernel", exact=True).select_option("matmul")
        last, frame = page.get_by_role("slider", name="tile_n").bounding_box(), view.bounding_box()
        assert last["x"] + last["width"] < frame["x"] + frame["width"]
