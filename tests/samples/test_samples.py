import pytest

import ascend_nb as anb


@pytest.mark.parametrize("name", ["transformer", "transformer-slow"])
def test_a_sample_is_consistent_and_says_that_it_is_synthetic(name):
    profile = anb.load(anb.sample(name))
    assert "synthetic" in profile.notes[0]
    assert "synthetic" in profile.evaluate("COUNT()").notes[0]
    assert anb.chips.get("910B3") in profile.chips
    tasks = profile.tasks
    assert tasks.filter(like="_ratio").max().max() <= 1
    assert not (tasks[["aicore_time", "aiv_time"]].max(axis=1) > tasks["duration_us"]).any()
    square = tasks[tasks["input_shapes"] == "4096,2048;2048,2048"].iloc[0]
    flops = square["aic_mac_ratio"] * square["aic_total_cycles"] * 8192
    assert flops == pytest.approx(2 * 4096 * 2048 * 2048, rel=1e-4)


def test_a_damaged_cache_is_written_again():
    before = anb.load(anb.sample()).tasks
    next(anb.sample().rglob("stars_soc*slice_0")).unlink()
    assert anb.load(anb.sample()).tasks.equals(before)


def test_an_unknown_sample():
    with pytest.raises(anb.AscendError, match="The samples are transformer"):
        anb.sample("resnet")
