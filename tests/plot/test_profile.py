import pytest
from matplotlib.figure import Figure

import ascend_nb as anb
from ascend_nb.plot.core_diagram import traffic
from ascend_nb.plot.pipes_chart import pipes
from ascend_nb.plot.roofline_chart import roofline
from ascend_nb.profile.api import KernelDetails
from tests.analysis.exports import PEAK, loaded, task


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_the_roofline_has_the_three_roofs_and_a_dot_for_each_kernel(profile, ax):
    assert roofline(profile, ax) is ax
    cube, memory, l2, *dots = (line.get_xydata() for line in ax.lines)
    assert cube[0, 1] == pytest.approx(PEAK / 1e12)
    assert [line[1, 1] / line[1, 0] for line in (memory, l2)] == pytest.approx([1.75, 7.78])
    drawn = profile.efficiency().dropna(subset="intensity")
    assert [dot[0].tolist() for dot in dots] == drawn[["intensity", "tflops"]].to_numpy().tolist()


def test_the_dots_names_lie_inside_the_roofline(ax):
    roofline(anb.load(anb.sample()), ax)
    names = [text.get_window_extent() for text in ax.texts if "TFLOP" not in text.get_text()]
    assert names
    assert all(ax.bbox.x0 <= name.x0 and name.x1 <= ax.bbox.x1 for name in names)


def test_a_roofline_with_nothing_on_it_is_still_drawn(level0, ax):
    assert [line.get_gid() for line in roofline(anb.load(level0), ax).lines] == [None] * 3


@pytest.mark.parametrize("plot", [roofline, pipes])
def test_the_wrong_result_is_refused(profile, ax, plot):
    with pytest.raises(anb.AscendError, match="Give"):
        plot(profile.efficiency(), ax)


def test_pipes_are_bars_side_by_side_and_never_stacked(profile, ax):
    one = profile.explain("FlashAttentionScoreGrad")
    bars = pipes(one, ax).patches
    assert [bar.get_x() for bar in bars] == [0] * 9
    assert [bar.get_width() for bar in bars] == one.pipes["share"].tolist()


def test_the_core_shows_a_kernels_traffic(tmp_path, ax):
    row = task("MatMul", 100, "1000,500;500,1000", "1000,1000", mac=0.25, mte2=0.9, fixpipe=0.1)
    texts = [text.get_text() for text in traffic(loaded(tmp_path, row).explain("MatMul"), ax).texts]
    assert {"25% busy", "90%", "10%"} <= set(texts)
    assert "2 MB in, 2 MB out" in texts[-1]


def test_a_core_without_a_chip_names_the_argument_only_in_python(ax, monkeypatch):
    explanation = anb.load(anb.sample()).explain("MatMulV2")
    monkeypatch.setattr(KernelDetails, "chips", ())
    with pytest.raises(anb.AscendError, match="Choose a chip") as refusal:
        traffic(explanation, ax)
    assert "chip=" not in str(refusal.value)
    assert "chip=" in refusal.value._render_traceback_()[-1]
