from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import ascend_nb as anb
from tests.analysis.jobs import write_communication, write_job
from tests.reference import shared


def late(folder):
    table = anb.load_many(folder).stragglers()
    return table[table["verdict"] == "late"].set_index("rank")["cause"].to_dict()


@pytest.mark.parametrize(
    ("option", "cause"), [("idle", "host"), ("slow", "compute"), ("extra", "other work")]
)
def test_one_late_rank_of_eight_and_its_cause(tmp_path, option, cause):
    table = anb.load_many(write_job(tmp_path, **{option: {5: 300}})).stragglers()
    assert table["verdict"].tolist() == ["typical"] * 5 + ["late"] + ["typical"] * 2
    assert table["cause"].dropna().tolist() == [cause]
    assert table["caused_wait_us"].tolist() == pytest.approx([0] * 5 + [1200, 0, 0], rel=0.05)
    assert table.notes[0].startswith("Rank 5 is late")


def test_the_waits_need_no_common_clock(tmp_path):
    many = anb.load_many(write_job(tmp_path, 4, idle={2: 300}))
    table = many.collectives()
    assert table[["ranks", "late_rank"]].to_numpy().tolist() == [[4, 2]] * 4
    assert sorted(table["step"]) == [0, 0, 1, 1]
    assert table["transfer_us"].tolist() == pytest.approx([100] * 4)
    assert table["wait_us"].tolist() == pytest.approx([300] * 4, abs=25)
    with ThreadPoolExecutor(2) as pool:
        pd.testing.assert_frame_equal(anb.load_many(tmp_path, pool).collectives(), table)


def test_jitter_blames_nobody_and_two_late_ranks_are_both_named(tmp_path):
    assert late(write_job(tmp_path / "sound", 4, 20)) == {}
    assert late(write_job(tmp_path / "two", 4, idle={0: 300, 3: 320})) == {0: "host", 3: "host"}


def test_a_rank_that_passes_a_delay_on_is_not_blamed(tmp_path):
    groups = [("allGather", [1, 1, 2, 2]), ("allReduce", [3, 4, 3, 4])]
    assert late(write_job(tmp_path, 4, idle={1: 400}, groups=groups)) == {1: "host"}


def test_a_pipeline_stage_is_late_only_against_its_replicas(tmp_path):
    groups = [("batchSendRecv", [1, 2, 1, 2]), ("allReduce", [3, 3, 4, 4])]
    heavier = {"extra": {2: 800, 3: 800}, "groups": groups}
    assert late(write_job(tmp_path / "sound", 4, **heavier)) == {}
    ahead = heavier | {"groups": groups[::-1]}
    assert late(write_job(tmp_path / "late", 4, idle={3: 400}, **ahead)) == {3: "host"}
    # Rank 1 comes late to its replica only because it waited for rank 3's send.
    assert 1 not in late(write_job(tmp_path / "held", 4, idle={3: 400}, **heavier))


def test_communication_files_alone(tmp_path):
    assert late(write_communication(tmp_path, 4, idle={1: 300})) == {1: "unknown"}


def test_ranks_that_share_no_collective_say_so(tmp_path):
    many = anb.load_many(write_job(tmp_path, 2, groups=[("allReduce", [1, 2])]))
    assert many.collectives().empty
    assert many.stragglers()["late_us"].isna().all()
    assert "unknown whether a rank is late" in many.stragglers().notes[0]


def test_the_real_pipeline_waits_by_design():
    many = anb.load_many(shared("step/real/llm-4rank"))
    row = many.collectives().set_index("name").loc["hcom_allReduce__170_1_1"]
    assert (row["late_rank"], round(row["wait_us"] / 1000, 1)) == (0, 86.4)
    table = many.stragglers()
    assert table["rank"].tolist() == [0, 1, 2, 3]
    assert "late" not in set(table["verdict"])
