import pytest
from playwright.sync_api import expect

from tests.browser.lab import ask

SETUP = """
import numpy as np, ascend_nb as anb
def show(*job, **options):
    global widget
    schedule = anb.schedule.plan(*job, **options)
    rows, columns = schedule.valid
    data = np.arange(rows)[:, None] % 100 + np.ones(columns)
    widget = anb.widgets.ScheduleVisualizer(schedule, data=data)
    return widget
"""
KERNEL = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
# The hue of a patch of the canvas, given as shares of its width and height.
HUE = """(canvas, [x, y]) => {
  const patch = [x * canvas.width, y * canvas.height, 3, 3].map(Math.floor);
  const [red, green, blue, alpha] = canvas.getContext("2d").getImageData(...patch).data.slice(16);
  if (alpha < 30 || Math.max(red, green, blue) - Math.min(red, green, blue) < 30) return "plain";
  return green < red && green < blue ? "traced" : blue > red ? "read" : "written";
}"""


def tile(page, name):
    return page.locator(f"canvas[data-tile={name}]").first


def expect_marks(page, name, **counts):
    for mark in ("read", "written", "masked"):
        expect(tile(page, name)).to_have_attribute(f"data-{mark}", str(counts.get(mark, 0)))


def hue(page, name, x, y):
    return tile(page, name).evaluate(HUE, [x, y])


def expect_dst(page, row, value):
    """Eight results stand in a line."""
    tile(page, "dst").hover(position={"x": 58 * (row % 8) + 20, "y": 18 * (row // 8) + 9})
    expect(page.locator(".anb-readout").first).to_contain_text(f"dst[{row}, 0] = {value} ")


def test_a_fast_path_and_then_a_masked_generic_path(lab):
    with lab.notebook(SETUP + "show('rowsum', (64, 128))", height=1500) as page:
        stepper, forward = (
            page.locator(".anb-stepper"),
            page.get_by_role("button", name="Next step"),
        )
        forward.click()
        expect(stepper).to_contain_text("Reduces each block of 8 values of src")
        expect_marks(page, "src", read=8192)
        expect_marks(page, "tmp", written=1024)
        page.get_by_role("button", name="Next repeat").click()
        expect_marks(page, "src", read=64)
        expect(stepper).to_contain_text("reads src[0, 0] … src[0, 63] and writes tmp[0, 0] …")
        assert [hue(page, "src", x, 0) for x in (0.27, 0.77)] == ["read", "plain"]
        assert [hue(page, "tmp", x, 0) for x in (0.2, 0.7)] == ["written", "plain"]
        page.keyboard.press("ArrowRight")
        page.keyboard.press("ArrowRight")
        expect(stepper).to_have_attribute("data-step", "3")
        expect_marks(page, "tmp", read=1024, written=512)
        page.get_by_role("button", name="Play").click()
        expect(stepper).to_have_attribute("data-step", "6")
        for row in (0, 13, 63):
            expect_dst(page, row, 128 * (row + 1))
        page.mouse.down()
        page.mouse.up()
        expect(stepper).to_contain_text("128 values of src (row 63, columns 0 to 127")
        assert [hue(page, "src", 0.27, y) for y in (0.5, 63 / 64)] == ["plain", "traced"]
        assert ask(page, "setattr(widget, 'step', 1)") == "None"
        expect_marks(page, "src", read=8192)

        page.get_by_label("Data").select_option("ones")
        page.get_by_label("Valid").fill("60x100")
        page.keyboard.press("Enter")
        expect(page.locator(".anb h4").first).to_contain_text("row_copy")
        page.get_by_role("slider", name="Step", exact=True).fill("4")
        expect_marks(page, "src", read=60 * 36, masked=60 * 28)
        expect_marks(page, "tmp", read=60 * 36, written=60 * 36, masked=60 * 28)
        assert [hue(page, "src", x, 0.5) for x in (0.27, 0.6, 0.9)] == ["plain", "read", "plain"]
        expect(stepper.locator("[aria-current=step]")).to_contain_text("56%")
        stepper.press("End")
        expect_dst(page, 59, 100)
        page.get_by_role("button", name="Previous step").click()
        expect(stepper).to_have_attribute("data-step", "11")

        page.get_by_role("button", name="Find a faster one").click()
        expect(page.locator(".anb-gain")).to_contain_text("faster under stage")
        expect(stepper).to_have_count(2)
        page.get_by_role("button", name="Write your own").click()
        page.get_by_label("Your schedule").fill("barrier\nvcad dst, src")
        expect(page.locator(".anb").get_by_role("alert")).to_contain_text("Line 2: unknown")
        page.get_by_label("Your schedule").fill("vcadd dst, src, repeat=60, src_rep=16")
        expect(page.get_by_label("Problems")).to_contain_text("leaves out 2,160 inputs")


def test_a_full_buffer_and_a_long_listing_step_while_the_kernel_is_busy(lab):
    with lab.notebook(SETUP + "show('colmax', (3000, 16))", height=1500) as page:
        stepper = page.locator(".anb-stepper")
        stepper.wait_for()
        sleep = "import time; time.sleep(90)"
        page.evaluate(f"(code) => void {KERNEL}.requestExecute({{ code }})", sleep)
        page.wait_for_function(f"{KERNEL}.status === 'busy'")
        stepper.press("End")
        expect(stepper).to_have_attribute("data-step", "6003")
        page.get_by_role("slider", name="Step", exact=True).fill("4000")
        expect(stepper.locator("[aria-current=step]")).to_contain_text("vmax dst, dst, src+127936")
        expect_marks(page, "src", read=16, masked=48)
        assert stepper.locator(".anb-step").count() < 20
        assert page.evaluate(f"{KERNEL}.status") == "busy"
        page.evaluate(f"{KERNEL}.interrupt()")


@pytest.mark.parametrize(("width", "valid"), [(1366, (64, 128)), (1110, (60, 100))])
def test_the_controls_the_listing_and_three_tiles_fit_a_small_laptop(lab, width, valid):
    """The narrower window leaves the room that an open file browser does."""
    cell = SETUP + f"show('rowsum', (64, 128), valid={valid})"
    with lab.notebook(cell, width=width, height=680) as page:
        stepper = page.locator(".anb-stepper")
        page.get_by_role("button", name="Next step").click()
        stepper.evaluate("(node) => node.scrollIntoView({ block: 'start' })")
        tiles = [tile(page, name) for name in ("src", "tmp", "dst")]
        for part in (stepper.locator(".anb-transport"), stepper.locator(".anb-listing"), *tiles):
            expect(part).to_be_in_viewport(ratio=0.99)
        assert len({each.bounding_box()["y"] for each in tiles}) == 1


def test_three_tiles_fit_a_small_laptop_beside_another_schedule(lab):
    with lab.notebook(SETUP + "show('rowsum', (64, 128))", width=1366, height=680) as page:
        page.get_by_role("button", name="Write your own").click()
        expect(steppers := page.locator(".anb-stepper")).to_have_count(2)
        steppers.first.evaluate("(node) => node.scrollIntoView({ block: 'start' })")
        expect(parts := page.locator(".anb-transport, canvas[data-tile]")).to_have_count(8)
        for part in parts.all():
            expect(part).to_be_in_viewport(ratio=0.99)


def test_a_wide_tile_is_drawn_in_bands(lab):
    with lab.notebook(SETUP + "show('rowmax', (47, 960))", height=1500) as page:
        page.get_by_role("slider", name="Step", exact=True).fill("3")
        expect(page.locator(".anb-tiles")).to_contain_text("in bands of 512 columns")
        assert [hue(page, "src", 0.105, y) for y in (0.25, 0.75)] == ["read", "plain"]
        size = tile(page, "src").bounding_box()
        tile(page, "src").hover(position={"x": 10.5 * size["width"] / 512, "y": size["height"] - 3})
        expect(page.locator(".anb-readout")).to_contain_text("src[46, 522] = 47 ")
