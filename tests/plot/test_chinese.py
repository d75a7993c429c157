import re
import warnings

import matplotlib
import pytest
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

import ascend_nb as anb
from ascend_nb.plot import theme
from tests.english import chinese_in
from tests.precision.runs import sample_pair

CHARTS = {
    "cliffs": lambda: anb.schedule.sweep("rowsum", 64, [56, 64]),
    "core": lambda: "910B3",
    "op_curves": lambda: anb.latency.op_curves(["ADD"]),
    "pipes": lambda: anb.load(anb.sample()).explain("MatMulV2"),
    "precision_headroom": sample_pair,
    "roofline": lambda: anb.load(anb.sample()),
}


@pytest.mark.parametrize("name", CHARTS)
def test_a_figure_finds_an_installed_chinese_font(chinese, name):
    if not set(theme._CHINESE_FONTS) & set(fontManager.get_font_names()):
        pytest.skip("matplotlib knows no Chinese font here")
    before = matplotlib.rcParams["font.family"], matplotlib.rcParams["font.sans-serif"][:]
    ax = getattr(anb.plot, name)(CHARTS[name](), Figure().subplots())
    with warnings.catch_warnings(action="error"):  # matplotlib warns of each missing glyph
        ax.figure.draw_without_rendering()
    assert chinese_in(ax.get_xlabel() or ax.texts[-1].get_text())
    assert (matplotlib.rcParams["font.family"], matplotlib.rcParams["font.sans-serif"]) == before


def test_an_svg_needs_no_chinese_font_and_leaves_room_for_each_character():
    def draw(ax):
        ax.set_axis_off()
        theme.legend(ax, {"一二三四五六七八九十": ax.plot([0])[0], "next": ax.plot([1])[0]})

    with warnings.catch_warnings(action="error"):
        svg = theme.inline_svg(draw, (6, 2), "legend")
    first, second = map(float, re.findall(r'<text [^>]* x="([\d.]+)"', svg))
    assert "一二三四五六七八九十" in svg
    assert second - first > (10 + 2) * 8.5  # ten characters and the next key, of 8.5 points
