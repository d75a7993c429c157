from playwright.sync_api import expect

from tests.reference import shared


def test_from_the_idle_tile_to_a_gap_its_line_and_the_lines_kernels(lab):
    rank = shared("step/real/cnn-db-level1/rank0_ascend_pt")
    with lab.notebook("%load_ext ascend_nb", f"%ascend {rank}") as page:
        page.get_by_role("button", name="Idle time").click()
        gaps = page.get_by_role("table", name="Gaps")
        gaps.get_by_role("row").filter(has_text="alexnet.py:48").first.click()
        gap = page.get_by_role("region", name="Gap", exact=True)
        gap.get_by_role("button", name="alexnet.py:48").click()
        kernels = gap.get_by_role("table", name="Kernels")
        expect(kernels).to_contain_text("forward")
        kernels.get_by_role("button", name="Conv2DBackprop").first.click()
        expect(page.get_by_label("Call stack").first).to_contain_text("alexnet.py(48): forward")
