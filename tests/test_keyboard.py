"""Full-width input, as a Chinese keyboard types it."""

# ruff: noqa: RUF001

import pandas as pd
import pytest

import ascend_nb as anb
from ascend_nb.formula import evaluate

TABLE = {"x": [1.5, 2, 4], "k": ["a，b（1）", "a,b(1)", "it’s"], "耗时（us）": [1, 2, 3]}


def wide(text):
    return "".join("\u3000" if each == " " else chr(ord(each) + 0xFEE0) for each in text)


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("y ＝ ceil（x）", "y = ceil(x)"),
        ("max（x，２） + min(x、3)", "max(x, 2) + min(x, 3)"),
        ("y 【ms】 = x × 1。5 ÷ 2", "y [ms] = x * 1.5 / 2"),
        ("＃ 注释\nx 》= 2 ＃ 它's", "x >= 2"),
        ("k == “a,b(1)” or k == ‘z’", "k == 'a,b(1)'"),
        *(
            (wide(text), text)
            for text in ("y [ms] = if(x != 2, x ** 2 // 1e1, -x % 3)", "SUM(x) / SUM_ALL(x)")
        ),
        ("x * 65_504", "x * 65504"),
    ],
)
def test_formulas(typed, plain):
    pd.testing.assert_frame_equal(evaluate(typed, TABLE).frame, evaluate(plain, TABLE).frame)


def test_what_is_quoted_stays_as_typed():
    for quotes in ('""', "''", "“”", "＂＂"):
        text = f"k ＝＝ {quotes[0]}a，b（1）{quotes[1]}"
        assert evaluate(text, TABLE).frame["value"].tolist() == [1, 0, 0]
    result = evaluate("y [微秒（均值）] = `耗时（us）`", TABLE, where='k == "it’s"')
    assert (result.frame["y"].tolist(), result.units) == ([3], {"y": "微秒（均值）"})
    assert list(evaluate("COUNT（）", TABLE, by="k，耗时（us）").frame)[:2] == ["k", "耗时（us）"]


def test_an_error_keeps_its_place():
    with pytest.raises(anb.AscendError, match="Unknown name z") as caught:
        evaluate("y ＝ ceil（z）", TABLE)
    assert caught.value.span == (9, 10)


@pytest.mark.parametrize(
    "shape", ["（64，128）", "６４ｘ１２８", "64＊128", "【64、128】", "64×128"]
)
def test_shapes(shell, shape):
    assert anb.chips.Tile("UB", shape, wide("f16")).shape == (64, 128)
    assert anb.schedule.plan("rowsum", shape).shape == (64, 128)
    widget = shell.run_line_magic("ascend_schedule", f"abs\u3000{shape} --valid {shape}")
    assert widget.schedule == anb.schedule.plan("abs", (64, 128))
    for line in (f"elementwise\u3000{shape} {wide('f16')}", shape):
        widget = shell.run_line_magic("ascend_latency", f"{line} --tile {shape}")
        assert "64×128" in repr(widget.kernel)


def test_a_chip_and_a_prediction():
    assert anb.chips.get(wide("910B3")).name == "Ascend910B3"
    fit = anb.latency.fit(anb.load(anb.sample()))
    kind, shapes = "MatMulV3", "4096,2048;2048,4096"
    for typed in (wide(shapes), "4096×2048; 2048*4096", "(4096, 2048);2048 4096"):
        assert repr(fit.predict(kind, typed)) == repr(fit.predict(kind, shapes))
