import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from matplotlib.figure import Figure

import ascend_nb as anb
from ascend_nb import latency, plot
from ascend_nb.latency.api import TimelineDetails
from ascend_nb.plot.timeline_chart import STEPS
from tests.latency.graphs import additions, graphs


def drawn(chart, result, **options):
    ax = chart(result, Figure().subplots(), **options)
    ax.figure.draw_without_rendering()
    return ax


def keys(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def lines(ax):
    return {line.get_label(): line.get_xydata().tolist() for line in ax.lines}


def bars(collection):
    return [tuple(path.get_extents().intervalx) for path in collection.get_paths()]


def test_every_chart_is_exported():
    assert [name for name in dir(plot) if getattr(plot, name).__name__ != name] == []


def test_ops_are_drawn_at_their_times_above_the_buffer():
    ax = drawn(plot.timeline, latency.simulate(*additions()))
    assert bars(ax.collections[0]) == [(4, 1495), (1497, 2988)]
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels == ["MTE2 (load)", "Vector", "MTE3 (store)", "UB, 192 KiB"]
    frame, _, live = ax.patches
    tops, _, floor = live.get_data()
    assert (floor - tops.min()) / frame.get_height() == pytest.approx(3 * 8 / 192, rel=0.02)
    assert ax.get_xlabel() == "Modelled cycles (A2A3 costs)"


def test_a_long_run_is_merged_without_inventing_work():
    result = latency.simulate(*additions(1500))
    spells = bars(drawn(plot.timeline, result).collections[2])
    assert len(spells) <= STEPS + 1
    assert np.diff(spells).sum() == pytest.approx(1500 * 117)
    ax = drawn(plot.timeline, result, cycles=(2000, 4000))
    assert bars(ax.collections[0]) == [(2000, 2988), (2990, 4000)]
    assert f"of {result.total_cycles:,} in all" in ax.get_xlabel()


def test_a_fall_back_and_a_deadlock_are_marked():
    assert "fall-back cost" in keys(drawn(plot.timeline, latency.softmax((32, 64)).simulate()))
    assert keys(drawn(plot.timeline, latency.simulate(*additions(1, (512, 512)))))[0] == "deadlock"
    ax = drawn(plot.op_curves, latency.op_curves(["ADD", "RSQRT"]))
    assert keys(ax) == ["ADD", "RSQRT (fall-back)"]
    assert [8192, 117] in ax.lines[0].get_xydata().tolist()


@settings(max_examples=12)
@given(graphs())
def test_any_timeline_can_be_drawn(graph):
    result = latency.simulate(*graph)
    assert drawn(plot.timeline, result).get_xlim()[1] >= TimelineDetails(result).last_cycle


def test_the_sweep_shows_both_bufferings_the_best_and_what_does_not_fit():
    kernel = latency.elementwise((768, 256))
    result = latency.sweep(kernel, tile_rows=[64, 128, 192, 256], tile_cols=256)
    found = lines(drawn(plot.tilings, result))
    assert found["best"] == [[65536, result.timeline.total_cycles]]
    assert found["single-buffered"][-1] == found["double-buffered if it fits"][-1]
    assert found["double buffering helps up to here"][0][0] == 65536
    assert found["does not fit"][0][0] == 131072
    nothing = latency.sweep(kernel, tile_rows=256, tile_cols=256)
    assert keys(drawn(plot.tilings, nothing)) == ["does not fit"]


def test_measured_beside_predicted():
    fit = latency.fit(anb.load(anb.sample()))
    points = fit.points.dropna(subset="held_out_us")
    found = lines(drawn(plot.predictions, fit))
    assert found["fit, held out"] == points[["measured_us", "held_out_us"]].to_numpy().tolist()
    own = points[points["type"] == "MatMulV3"]
    found = lines(drawn(plot.predictions, fit, type="MatMulV3"))
    assert found["synthetic"] == own[["size", "measured_us"]].to_numpy().tolist()
    assert found["extrapolated"][-1][0] == found["fit (modelled)"][0][0] == own["size"].min()


def test_refusals(profile):
    for chart in (plot.timeline, plot.tilings, plot.op_curves, plot.predictions):
        with pytest.raises(anb.AscendError, match="draws"):
            drawn(chart, latency.softmax((8, 8)))
    with pytest.raises(anb.AscendError, match="first, last"):
        drawn(plot.timeline, latency.simulate(*additions()), cycles=(5, 5))
    with pytest.raises(anb.AscendError, match="cannot be compared"):
        drawn(plot.op_curves, pd.concat(latency.op_curves("ADD", arch=a) for a in ("A5", "A2A3")))
    with pytest.raises(anb.AscendError, match="nothing to draw"):
        drawn(plot.predictions, latency.fit(profile))
