import numpy as np
import pandas as pd
import pytest

import ascend_nb as anb
from tests.analysis.exports import loaded, real_rank, task
from tests.reference import shared

WITH_STATISTICS = ["matmul-basic-op-summary", "pt-both-exports", "pt-text-level1"]
WITH_STATISTICS += ["pt-train-level2-rank0", "pt-train-level2-rank2"]
WITH_STATISTICS += ["910b-spmm-l2", "910b-eye-2025", "310b-addcmul", "310b-lpnorm"]


@pytest.mark.parametrize("name", WITH_STATISTICS)
def test_totals_equal_the_profilers_own(name):
    (folder,) = shared("profile/real").glob(f"*/{name}")
    (file,) = folder.rglob("op_statistic*.csv")
    theirs = pd.read_csv(file).groupby("OP Type")[["Count", "Total Time(us)"]].sum()
    ours = anb.load(folder).hotspots("type").set_index("type").sort_index()
    assert list(ours.index) == list(theirs.index)
    assert list(ours["calls"]) == list(theirs["Count"])
    np.testing.assert_allclose(ours["total_us"], theirs["Total Time(us)"], rtol=0, atol=0.05)


@pytest.mark.parametrize("rank", [0, 2])
def test_the_breakdown_equals_the_vendors_step_trace(rank):
    theirs = pd.read_csv(
        shared("profile/peer_results/cluster_llm_step_trace.csv"), index_col="index"
    )
    ours = anb.load(real_rank(rank)).breakdown().iloc[0]
    assert list(ours[["compute_us", "communication_us", "idle_us"]]) == pytest.approx(
        list(theirs.loc[rank, ["computing", "communication_not_overlapped", "free"]]), abs=0.05
    )


@pytest.fixture
def mixed(tmp_path):
    return loaded(
        tmp_path,
        task("A", 10, "8", start=0),
        task("hcom_allReduce_", 30, core="HCCL", start=5),
        task("A", 20, None, start=50),
        task("B", 40, "8", start=60),
    )


def test_compute_communication_and_idle_are_kept_apart(mixed):
    assert mixed.breakdown().iloc[0, 2:].to_dict() == {
        "compute_us": 60,
        "communication_us": 25,
        "overlapped_us": 5,
        "idle_us": 15,
        "span_us": 100,
    }
    assert mixed.hotspots("type", kind="communication")["total_us"].tolist() == [30]
    assert mixed.evaluate("idle_us").frame["value"].tolist() == [0, 0, 15, 0]


def test_a_missing_key_is_a_group_and_the_costliest_comes_first(mixed):
    table = mixed.hotspots()
    assert list(table) == ["type", "input_shapes", "calls", "total_us", "mean_us", "share"]
    assert table["total_us"].tolist() == [40, 20, 10]
    assert table["input_shapes"].isna().tolist() == [False, True, False]
    assert table["share"].sum() == pytest.approx(1)
    assert table.index.equals(pd.RangeIndex(3))
    assert "70 µs" in repr(table)


def test_any_keys_and_a_filter(mixed):
    table = mixed.hotspots(["core_type", "blocks"], where="duration_us < 35  # short")
    assert table.iloc[:, :4].to_numpy().tolist() == [["AI_CORE", 20, 2, 30]]
    with pytest.raises(anb.AscendError, match="Did you mean type"):
        mixed.hotspots("tpye")
    with pytest.raises(anb.AscendError, match="'compute' or 'communication'"):
        mixed.hotspots(kind="idle")


def test_devices_are_idle_on_their_own(tmp_path):
    rows = [
        task("A", 10, start=at, columns={"Device_id": n}) for n, at in [(0, 0), (1, 8), (0, 15)]
    ]
    assert loaded(tmp_path, *rows).breakdown()["idle_us"].tolist() == [5, 0]


def test_a_synthetic_profile_says_so_in_every_table(profile):
    tables = [profile.hotspots(), profile.efficiency(), profile.findings(), profile.checks()]
    for shown in [*tables, profile.breakdown(), profile.compare(profile), profile.explain("Add")]:
        assert "synthetic" in repr(shown)
        assert "synthetic" in shown._repr_html_()
