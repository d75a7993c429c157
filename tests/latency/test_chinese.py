import re

import pandas as pd
import pytest

import ascend_nb as anb
from ascend_nb import latency
from tests.english import chinese_in

ENGLISH = re.compile(r"\b[a-z]{2,} [a-z]{2,} [a-z]{2,}\b")


def in_both(make):
    english = make()
    anb.set_language("zh")
    return english, make()


def test_results_are_explained_in_chinese(chinese):
    kernel = latency.softmax((64, 512))
    sweep = latency.sweep(kernel, "910B3", tile_rows=[8, 16, 64])
    tiles = [anb.chips.Tile("UB", (375, 256), "f32", buffers=2)]
    for words in [
        *sweep.advice,
        *sweep.cautions,
        *kernel.retile(tile_rows=64).simulate().problems,
        *anb.chips.get("910B3").fit(tiles).problems,
        *anb.chips.get("910B4").figures()["meaning"],
        repr(latency.estimate("Add", "64;64", "f16")),
    ]:
        assert chinese_in(words)
        assert not ENGLISH.search(words)


def test_errors_are_chinese(chinese):
    with pytest.raises(anb.AscendError, match="没有实测数据可用于估算"):
        latency.estimate("Conv2D", "8,8", "f16")
    with pytest.raises(anb.AscendError, match="有歧义"):
        anb.chips.get("910B")


@pytest.mark.parametrize("rows", [16, 64])
def test_a_trace_is_the_same_in_both_languages(rows):
    timeline = latency.softmax((64, 512), tile_rows=rows).simulate("910B3")
    (english, problems), (chinese, translated) = in_both(
        lambda: (timeline.to_trace(), [*timeline.problems, *timeline.notes])
    )
    assert english == chinese
    assert problems != translated


def test_columns_and_status_values_are_the_same_in_both_languages():
    profile, kernel = anb.load(anb.sample()), latency.softmax((64, 512))

    def frames():
        sweep = latency.sweep(kernel, "910B3", arch="measured", tile_rows=[8, 64])
        fit = latency.fit(profile)
        return (
            sweep.frame.drop(columns="problem"),
            sweep.timeline.frame,
            fit.frame.drop(columns="note"),
        )

    for english, chinese in zip(*in_both(frames), strict=True):
        pd.testing.assert_frame_equal(english, chinese)
