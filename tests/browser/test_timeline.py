import ast

import pytest
from playwright.sync_api import expect

import ascend_nb as anb
from ascend_nb.views.api import plain
from tests.browser.lab import ask
from tests.reference import SHARED

REAL = SHARED / "step/real/cnn-text-level1/rank0_ascend_pt"
SETTLED = """() => {
  const { window, pictured } = document.querySelector(".anb-lanes").dataset;
  return window === pictured && window;
}"""


def window(page):
    """The window on show, once its picture has come."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    return [int(time) for time in page.wait_for_function(SETTLED).json_value().split()]


def drag(page, y, *xs):
    page.mouse.move(xs[0], y)
    page.mouse.down()
    page.mouse.move(xs[1], y, steps=4)
    page.mouse.up()


def test_zoom_to_a_kernel_and_recompute_a_formula_over_a_range(lab):
    """On a real profile where the reference folder is present, and on the sample otherwise."""
    path = REAL if REAL.exists() else anb.sample()
    tasks = anb.load(path).tasks
    cell = (
        f"import ascend_nb as anb\nexplorer = anb.widgets.ProfileExplorer({str(path)!r})\nexplorer"
    )
    with lab.notebook(cell, height=2400) as page:
        page.get_by_role("textbox", name="Formula", exact=True).fill("total = SUM(duration_us)")
        page.get_by_role("tab", name="Timeline").click()
        canvas = page.get_by_role("application", name="Timeline")
        canvas.wait_for()
        whole = window(page)

        kernel = tasks[tasks["stream"].notna()].nlargest(1, "duration_us").iloc[0]
        middle = kernel["start_ns"] + int(kernel["duration_us"] * 500)
        zero = int(ask(page, "explorer.timeline.extent[0]"))
        lane = page.locator(".anb-lane", has_text=f"Stream {kernel['stream']}").bounding_box()
        box, y = canvas.bounding_box(), lane["y"] + 9

        def x_of(time):
            start, end = window(page)
            return box["x"] + box["width"] * (time - zero - start) / (end - start)

        page.keyboard.down("Control")
        page.mouse.move(x_of(middle), y)
        for _ in range(7):
            page.mouse.wheel(0, -100)
        page.keyboard.up("Control")
        assert x_of(middle) - x_of(kernel["start_ns"]) > 10
        page.mouse.move(x_of(middle) + 1, y)
        exact = f"{kernel['duration_us']:,.3f} µs"
        expect(page.get_by_role("tooltip")).to_contain_text(f"duration: {exact}")
        page.mouse.click(x_of(middle), y)
        expect(page.get_by_label("Clicked event")).to_contain_text(f"took {exact}")
        expect(page.get_by_label("Explanation", exact=True)).to_contain_text(kernel["type"])

        near = window(page)
        page.mouse.wheel(0, 1)  # a plain wheel is the page's
        assert window(page) == near
        canvas.press("s")
        wider = window(page)
        assert wider[1] - wider[0] == pytest.approx(1.5 * (near[1] - near[0]), abs=1)
        way = 1 if wider[0] > whole[1] - wider[1] else -1
        drag(page, y, box["x"] + 400, box["x"] + 400 + 100 * way)
        assert window(page)[0] - wider[0] == pytest.approx(
            -100 * way * (wider[1] - wider[0]) / box["width"], abs=1
        )

        page.get_by_role("button", name="Show all").click()
        expect(page.locator(".anb-lanes")).to_have_attribute("data-window", "{} {}".format(*whole))
        first, last = tasks["start_ns"].iloc[[len(tasks) // 4, 3 * len(tasks) // 4]]
        y = canvas.bounding_box()["y"] + 9
        page.keyboard.down("Shift")
        drag(page, y, x_of(first), x_of(last))
        page.keyboard.up("Shift")
        expect(page.locator(".anb-range").first).to_contain_text("Hotspots and formulas cover")
        start, end = ast.literal_eval(ask(page, "explorer.timeline.range"))
        assert abs(start - first) + abs(end - last) < 3 * whole[1] / box["width"]
        expected = tasks["duration_us"][tasks["start_ns"].between(start, end, "left")].sum()
        assert expected < 0.9 * tasks["duration_us"].sum()
        expect(page.locator(".anb-results .anb-figure")).to_have_text(f"total{plain(expected)}")
