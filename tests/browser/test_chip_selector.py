from playwright.sync_api import expect


def test_pick_compare_and_fit(lab):
    with lab.notebook("%load_ext ascend_nb", "%ascend_chip") as page:
        widget = page.locator(".anb")
        chips = widget.get_by_label("Chips")
        chips.select_option(index=0)
        chips.press("ArrowDown")
        expect(chips).to_have_js_property("selectedIndex", 1)
        widget.get_by_label("Search").fill("910b3")
        expect(widget.get_by_label("Chips").locator("option")).to_have_count(1)
        widget.get_by_label("Chips").select_option(index=0)
        expect(widget.get_by_role("img", name="The core of Ascend910B3")).to_contain_text("192 KiB")
        expect(widget.locator(".anb-fit")).to_contain_text("✓ Fits Ascend910B3")
        widget.get_by_label("Shape").first.fill("375x256")
        expect(widget.locator(".anb-fit")).to_contain_text("3596288 of 1572864 bits")
        widget.get_by_role("button", name="Use the size that fits").press("Enter")
        expect(widget.locator(".anb-fit")).to_contain_text("✓ Fits")
        widget.get_by_label("Compare with").select_option(label="Ascend310P3")
        expect(widget.get_by_role("img")).to_have_count(2)
