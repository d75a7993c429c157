import numpy as np
import pandas as pd
import pytest

import ascend_nb as anb
from tests.analysis.exports import SLOW_MATMUL, loaded, real_rank, row_of, task, written
from tests.dumps import HOSTILE, hostile_dump
from tests.reference import shared


def test_the_slow_matmul_is_explained():
    one = anb.load(real_rank(2)).explain(*SLOW_MATMUL)
    assert (one.calls, one.total_us) == (2, pytest.approx(36818.62))
    assert one.peaks["share"][0] == one.mfu == pytest.approx(0.256, abs=0.0005)
    assert one.peaks["peak"].tolist() == pytest.approx([270.336, 0.8, 4])
    assert "Busiest pipe: MTE2 (cube side), 44.4%" in repr(one)
    assert "cube_utilization is 99.93%" in repr(one)


def test_pipes_are_set_against_the_duration_and_may_add_up_to_more(tmp_path):
    rows = [task("A", us, "8", mac=0.75, mte2=0.5) for us in (10, 20, 60)]
    one = loaded(tmp_path, *rows, task("A", 5, "4")).explain("A")
    pipes = one.pipes.set_index("pipe")
    assert pipes.loc["Cube", ["time_us", "share"]].tolist() == pytest.approx([22.5, 0.75])
    assert pipes["share"].sum() == pytest.approx(1.25)
    assert "Vector" not in pipes.index
    assert one.spread[["min_us", "median_us", "max_us"]].tolist() == [10, 20, 60]
    assert "Of the 2 kernels of that type" in one.notes[0]


def test_without_a_block_count_pipe_times_are_missing_and_shares_remain(level0):
    pipes = anb.load(level0).explain("aclnnAdd").pipes
    assert pipes["time_us"].isna().all()
    assert (pipes["share"] > 0).all()


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (("Ad",), "Did you mean Add"),
        (("Add", "512,1024"), "512,1024;512,1024"),
        ((3,), "A kernel is"),
    ],
)
def test_an_unknown_kernel_is_refused(profile, kernel, message):
    with pytest.raises(anb.AscendError, match=message):
        profile.explain(*kernel)


def test_names_stay_text(tmp_path):
    profile = anb.load(hostile_dump(tmp_path / "PROF"))
    for shown in (profile.explain(HOSTILE[0]), profile.hotspots(), profile.findings()):
        assert "<img" not in shown._repr_html_()


def test_the_gap_between_the_real_ranks_is_different_work():
    table = anb.load(real_rank(2)).compare(real_rank(0))
    both = table[table["status"] == "both"]
    assert len(both) == 95
    assert (both["total_us"].sum() // 1000, both["baseline_us"].sum() // 1000) == (221, 221)
    assert table["delta_us"].sum() // 1000 == 169
    assert "mostly different work: +169 ms" in repr(table)
    theirs = pd.read_csv(shared("profile/peer_results/pandas_rank0_vs_rank2.csv"))
    columns = {"total_us": "sum_rank2", "baseline_us": "sum_rank0", "delta_us": "delta_us"}
    np.testing.assert_allclose(table[list(columns)][: len(theirs)], theirs[list(columns.values())])


def test_kernels_are_matched_by_identity(tmp_path):
    old = [task("Gone", 7), task("A", 10, "8", scalar=0.2), task("A", 30), task("B", 5, "8")]
    new = [task("B", 5, "8"), task("A", 30), task("B", 9, "4")]
    new += [task("A", us, "8", scalar=0.5) for us in (20, 40)]
    new += [task("hcom_send_", 500, core="COMMUNICATION")]
    table = loaded(tmp_path, *new).compare(written(tmp_path / "old.csv", *old))
    assert list(table)[:6] == [
        "type",
        "input_shapes",
        "status",
        "total_us",
        "baseline_us",
        "delta_us",
    ]
    assert table["status"].tolist() == ["both", "new", "gone", "both", "both"]
    assert table["delta_us"].tolist() == [50, 9, -7, 0, 0]
    row = row_of(table, ("A", "8"))
    assert (row.aic_scalar_us, row.baseline_aic_scalar_us) == (30, 2)
    assert (row.calls, row.median_us, row.p95_us, row.baseline_median_us) == (2, 30, 39, 10)


def test_the_samples_regression_is_a_change_of_speed():
    table = anb.load(anb.sample("transformer-slow")).compare(anb.sample())
    assert table["type"][0] == "FlashAttentionScoreGrad"
    assert set(table["type"][table["status"] == "new"]) == {"TransData"}
    assert "mostly a change of speed" in repr(table)


def test_runs_of_two_levels_are_told_how_to_match(profile, level0):
    assert "Match kernels by name" in repr(profile.compare(level0))
    assert set(profile.compare(level0, by="name")["status"]) == {"both"}


def test_two_kernels_of_one_run_even_of_one_type(tmp_path):
    rows = [task("K", 10, name="fixed", scalar=0.1), task("K", 54, name="strided", scalar=0.5)]
    profile = loaded(tmp_path, *rows * 3)
    table = profile.explain("strided").compare(profile.explain("fixed")).set_index("measure")
    assert table["ratio"]["median_us"] == pytest.approx(5.4)
    assert table.loc["Scalar (cube side) [us]"].tolist() == pytest.approx([27, 1, 26, 27])
