import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import ascend_nb as anb
from tests.analysis.jobs import job_rows, write_communication, write_job, write_tasks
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


def stragglers_of(folder, ranks):
    paths = [write_tasks(folder / f"rank{rank}", rows) for rank, rows in enumerate(ranks)]
    return anb.load_many(paths).stragglers()


def delayed(delays):
    """Two ranks, and for each step the rank that is late in it and by how much."""
    ranks, now = [[], []], 1000
    for step, (slow, us) in enumerate(delays):
        for rank, rows in enumerate(ranks):
            own = us * (rank == slow)
            rows.append((step, "MatMul", now + own, 1000, 64))
            rows.append((step, f"hcom_allReduce__001_{step}_1", now + own + 1000, 100 + us - own))
        now += 1100 + us
    return ranks


def test_ranks_that_are_late_in_turn_are_named_with_their_steps(tmp_path):
    said = " ".join(stragglers_of(tmp_path, delayed([(0, 0), (1, 500), (0, 500)])).notes)
    assert "Rank 1 is late in 1 of 3 steps. In step 1 it came 500 µs after" in said
    assert "Rank 0 is late in 1 of 3 steps. In step 2" in said


def test_a_delay_in_the_first_step_alone_may_be_the_profilers(tmp_path):
    for step, is_said in ((0, True), (1, False)):
        table = stragglers_of(tmp_path, delayed([(1, 900 * (at == step)) for at in range(3)]))
        assert table["verdict"][1] == "late"
        assert ("profiler started later: 1" in " ".join(table.notes)) == is_said


def test_most_ranks_being_late_is_said(tmp_path):
    table = stragglers_of(tmp_path, job_rows(4, 4, idle={1: 300, 2: 300, 3: 300}))
    assert "those may all be late: 0." in table.notes[1]


def test_a_rank_with_fewer_steps_has_no_other_work(tmp_path):
    for slow, verdict, causes in (({}, "typical", []), ({2: 300}, "late", ["compute"])):
        ranks = job_rows(4, 4, slow=slow)
        ranks[2] = [row for row in ranks[2] if row[0] == 0]
        table = stragglers_of(tmp_path, ranks)
        assert (table["verdict"][2], table["cause"].dropna().tolist()) == (verdict, causes)


def test_a_duration_of_zero_is_not_an_arrival(tmp_path):
    ranks = job_rows(4, 1)
    ranks[1][1] = (*ranks[1][1][:3], 0)
    assert "late" not in set(stragglers_of(tmp_path, ranks)["verdict"])


def test_a_missing_rank_is_said(tmp_path):
    for rank in range(4):
        folder = write_job(tmp_path, 4, idle={2: 300}) / f"rank{rank}_ascend_pt"
        (folder / f"profiler_info_{rank}.json").write_text(f'{{"rank_id": {rank}}}')
    shutil.rmtree(tmp_path / "rank2_ascend_pt")
    assert "at least 1 more rank" in anb.load_many(tmp_path).stragglers().notes[1]


def test_a_late_rank_beyond_the_captured_ones_is_suspected(tmp_path):
    write_communication(tmp_path, 4, transit_us=100, idle={3: 300})
    assert "may be late" not in anb.load_many(tmp_path).stragglers().notes[0]
    shutil.rmtree(tmp_path / "rank3_ascend_pt")
    assert "one of those may be late" in anb.load_many(tmp_path).stragglers().notes[0]
