import pytest

import ascend_nb as anb
from ascend_nb.chips import Tile
from ascend_nb.widgets import ChipSelector
from tests.widgets.user import control, page, parts, send, text


def test_search_and_pick():
    selector = ChipSelector()
    assert selector.chip is None
    control(selector, "Search").value = "310p"
    assert all("310P" in name for _, name in control(selector, "Chips").options)
    control(selector, "Chips").value = "Ascend310P3"
    assert selector.value == "Ascend310P3"
    control(selector, "Search").value = "no such chip"
    assert selector.chip is anb.chips.get("310P3")


def test_every_chip_can_be_shown():
    selector = ChipSelector()
    for name in anb.chips.table().index:
        selector.value = name
        assert selector.chip.name == name
        assert "None" not in text(selector)


def test_two_chips_stand_side_by_side_with_disputed_figures():
    shown = text(ChipSelector("910B4", other="310P3"))
    assert "Cube core × 20" in shown
    assert "AI core × 8" in shown
    assert "another source: 64 GiB" in shown


def test_the_budget_offers_a_size_that_fits():
    selector = ChipSelector("910B3", tiles=[Tile("UB", (375, 256), "f32")])
    assert not selector.fit.ok
    assert "3072000 of 1572864 bits" in text(selector)
    control(selector, "Use the size that fits").click()
    assert selector.fit.ok
    assert selector.fit.tiles[0].shape == (192, 256)


def shapes(selector):
    return [part for part in parts(selector) if getattr(part, "description", "") == "Shape"]


def test_a_bad_shape_gives_no_verdict_and_loses_no_edit():
    selector = ChipSelector("910B3")
    before = selector.fit
    for box, shape in zip(shapes(selector), ("12xq", "4096x4096"), strict=True):
        box.value = shape
    assert "Tile 1" in page(selector).find(role="alert").text
    assert "Fits" not in text(selector)
    assert (selector.fit, type(selector.error)) == (before, anb.AscendError)
    control(selector, "Add a tile").click()
    assert [box.value for box in shapes(selector)] == ["12xq", "4096x4096", "128x128"]
    shapes(selector)[0].value = "8x8"
    assert "Does not fit" in text(selector)
    assert selector.error is None


def test_enter_picks_the_only_match():
    selector = ChipSelector()
    for typed, picked in (("310p", None), ("910b3", "Ascend910B3")):
        control(selector, "Search").value = typed
        send(control(selector, "Search"), {"event": "submit"})
        assert selector.value == picked


def test_explore_picks_the_explorer(dump):
    assert anb.explore(anb.chips.get("910B3")).value == "Ascend910B3"
    assert len(anb.explore(dump).profile.tasks) == 12
    with pytest.raises(anb.AscendError, match="No explorer fits"):
        anb.explore(3)


def test_a_list_that_code_sets_back_to_none_is_not_blank():
    selector = anb.widgets.ChipSelector("910B3", other="910B2")
    selector.other = None
    assert control(selector, "Compare with").label == "no other chip"
