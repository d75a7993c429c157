import pytest
from bs4 import BeautifulSoup

import ascend_nb as anb
from ascend_nb.chips import Tile
from ascend_nb.widgets import ChipSelector


def text(selector):
    return BeautifulSoup(selector.snapshot().data, "html.parser").get_text(" ")


def test_search_and_pick():
    selector = ChipSelector()
    assert selector.chip is None
    selector._search.value = "310p"
    assert all("310P" in name for _, name in selector._list.options)
    selector._list.value = "Ascend310P3"
    assert selector.value == "Ascend310P3"
    selector._search.value = "no such chip"
    assert selector.chip is anb.chips.get("310P3")


def test_every_chip_can_be_shown():
    selector = ChipSelector()
    for name in anb.chips.table().index:
        selector.value = name
        assert selector.chip.name == name
        assert "None" not in selector._figures.value


def test_two_chips_stand_side_by_side_with_disputed_figures():
    shown = text(ChipSelector("910B4", other="310P3"))
    assert "Cube core × 20" in shown
    assert "AI core × 8" in shown
    assert "but 64 GiB" in shown


def test_the_budget_offers_a_size_that_fits():
    selector = ChipSelector("910B3", tiles=[Tile("UB", (375, 256), "f32")])
    assert not selector.fit.ok
    assert "3072000 of 1572864 bits" in selector._budget._verdict.value.replace(
        '<i class="anb-gap"></i>', ""
    )
    selector._budget._adopt.click()
    assert selector.fit.ok
    assert selector.fit.tiles[0].shape == (192, 256)


def test_a_bad_shape_leaves_the_last_verdict():
    selector = ChipSelector("910B3")
    before = selector.fit
    selector._budget._rows.children[0].children[1].value = "12xq"
    assert 'role="alert"' in selector._budget._verdict.value
    assert selector.fit == before


def test_explore_picks_the_explorer(dump):
    assert anb.explore(anb.chips.get("910B3")).value == "Ascend910B3"
    assert len(anb.explore(dump).profile.tasks) == 12
    with pytest.raises(anb.AscendError, match="No explorer fits"):
        anb.explore(3)


def test_a_list_that_code_sets_back_to_none_is_not_blank():
    selector = anb.widgets.ChipSelector("910B3", other="910B2")
    selector.other = None
    assert selector._other.label == "with no other chip"
