import numpy as np
import pytest

import ascend_nb as anb
from tests.precision.runs import X, chain, compared


def test_a_comparison_follows_the_language_and_keeps_its_values(tmp_path):
    double, overflow = ("Torch.mul", lambda x: 2 * x), ("Torch.exp", lambda x: x * np.inf)
    comparison = compared(tmp_path, chain([double, overflow]), chain([double, ("Torch.exp", abs)]))
    origin, frame, table = comparison.origin, comparison.frame, comparison.msprobe_table()
    assert "holds +inf and -inf where the bench has finite values" in origin.reason

    anb.set_language("zh")
    assert (comparison.origin.name, comparison.origin.kind) == (origin.name, "overflow")
    assert "float32 的最大值" in comparison.origin.reason
    assert "含有 +inf 和 -inf" in comparison.target.first_overflow().reason
    assert "合成" in comparison.notes[0]
    assert "首个差异点" in repr(comparison)
    assert comparison.frame["note"].dropna().tolist() == ["两次运行的 NaN 或 inf 不一致。"]
    assert comparison.frame.drop(columns="note").equals(frame.drop(columns="note"))
    assert comparison.msprobe_table().equals(table)


def test_errors_are_in_chinese(chinese, tmp_path):
    with pytest.raises(anb.AscendError, match="没有精度 dump 数据"):
        anb.precision.load(tmp_path)
    with pytest.raises(anb.AscendError, match="没有共同的调用"):
        compared(tmp_path, [("Torch.abs", [X], X)], [("Torch.neg", [X], X)])
    check = anb.precision.check_config({"dump_path": "out", "async_dump": 1, "seed": 1})
    assert check.errors == ["async_dump 必须是 true 或 false。 当前值为 1。"]
    assert check.warnings == ["seed 已不再支持，会被忽略。"]
