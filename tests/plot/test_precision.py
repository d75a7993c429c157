import numpy as np
import pytest
from matplotlib.figure import Figure

from ascend_nb.plot import precision_errors, precision_headroom
from ascend_nb.plot.api import precision_charts
from tests.precision.runs import X, compared, sample_pair


def points(ax):
    return {each.get_label(): each.get_offsets().tolist() for each in ax.collections}


def test_the_source_is_marked_in_the_origins_step():
    pair = sample_pair()
    (position,) = pair.frame.query("cause == 'source'")["position"]
    for draw, result in ((precision_errors, pair), (precision_headroom, pair.target)):
        assert [x for x, _ in points(draw(result, Figure().add_subplot()))["source"]] == [position]
        assert "source" not in points(draw(result, Figure().add_subplot(), step=0))


def test_a_wide_type_does_not_flatten_the_headroom_of_a_narrow_one(tmp_path):
    calls = [("Torch.abs", [], X.astype(dtype)) for dtype in (np.float16, np.float32)]
    ax = precision_headroom(compared(tmp_path, calls, calls), Figure().add_subplot())
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels == ["overflow", "1×", "100×", "10,000×", "≥10⁶×"]


def test_a_long_run_keeps_its_worst_point(tmp_path):
    bench = [("Torch.abs", [], X[0])] * 1000
    target = [*bench[:701], ("Torch.abs", [], X[0] * 1.5), *bench[702:]]
    drawn = points(precision_errors(compared(tmp_path, target, bench), Figure().add_subplot()))
    assert drawn["source"] == [[701, pytest.approx(np.log10(0.5), rel=1e-4)]]
    assert sum(map(len, drawn.values())) <= precision_charts.MOST_POINTS + 1
