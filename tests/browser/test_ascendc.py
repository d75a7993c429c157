import re

from playwright.sync_api import expect

from tests.schedule.softmax import BROKEN, SOFTMAX, WANTED

SETUP = """
%load_ext ascend_nb
import numpy as np
x = np.random.default_rng(0).standard_normal((8, 64)).astype("f4")
row, wide, z = np.zeros(8, "f4"), np.zeros((8, 8), "f4"), np.zeros_like(x)
wanted = np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
"""
CELL = "%%ascend_c x row wide z --expect z=wanted\nAbs(z, x, 8);"


def test_a_pasted_softmax_reaches_numpys_result_and_a_broken_stride_shows(lab):
    with lab.notebook(SETUP, CELL, height=1800) as page:
        box, stepper = page.get_by_label("Your schedule"), page.locator(".anb-stepper")
        z, wide = (page.locator(f"canvas[data-tile={name}]") for name in ("z", "wide"))
        box.fill(SOFTMAX)
        expect(page.locator(".anb-facts")).to_contain_text("Equals the expected z")
        for step in range(1, 18):
            page.get_by_role("button", name="Next step").click()
            expect(stepper).to_have_attribute("data-step", str(step))
            if step == 5:  # with a block stride of 0, 64 values serve all 512 lanes
                expect(page.locator(".anb-sentence")).to_contain_text("Sub(z, x, wide")
                expect(wide).to_have_attribute("data-read", "64")
                expect(page.locator(".anb-banks .anb-queued")).to_have_count(1)
        expect(z).to_have_attribute("data-wrong", "0")
        z.hover(position={"x": 3, "y": z.bounding_box()["height"] - 4})
        readout = page.locator(".anb-readout")
        expect(readout).to_contain_text("z[7, 0] = ")
        assert abs(float(readout.inner_text().split()[3]) - WANTED[7, 0]) < 1e-7

        box.fill(BROKEN)
        expect(page.locator(".anb-problems")).to_contain_text("448 of 512 elements of z")
        stepper.press("End")
        expect(z).to_have_attribute("data-wrong", "448")
        for height, words in ((3, "read, written$"), (-4, "read, written, wrong$")):
            z.hover(position={"x": 3, "y": height % z.bounding_box()["height"]})
            expect(readout).to_contain_text(re.compile(words))
