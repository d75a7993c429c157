"""Time that must not be counted as compute, and start times that cannot be used."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import ascend_nb as anb
from tests.conversions import as_database
from tests.dumps import notes
from tests.reference import export, shared

HEADER = "Name,Type,Accelerator Core,Stream ID,Start Time(us),Duration(us)"
EPOCH_US = 1_764_246_877_000_000


def fault(name):
    return shared("faults") / name


def written(folder, lines, name="kernel_details.csv"):
    (file := folder / name).write_text("\n".join(lines), encoding="utf-8")
    return file


def parts(profile):
    return profile.breakdown()[["compute_us", "communication_us", "idle_us"]].iloc[0].tolist()


def outcome(profile, rule):
    return profile.checks().set_index("rule")["outcome"][rule]


def test_a_helper_kernel_changes_nothing():
    helped, plain = (
        anb.load(fault(f"aicpu-kernel/{n}.csv")) for n in ("kernel_details", "without")
    )
    assert parts(helped) == parts(plain) == [4_000, 6_000, 0]
    assert helped.findings()["rule"].tolist() == plain.findings()["rule"].tolist()
    for kind in ("compute", "communication"):
        assert_frame_equal(helped.hotspots(kind=kind), plain.hotspots(kind=kind))


def test_a_helper_kernel_in_a_real_database():
    helped = anb.load(fault("aicpu-kernel/msprof_schedule.db"))
    plain = anb.load(fault("db-blockdim/msprof_pt.db"))
    assert parts(helped) == pytest.approx(parts(plain))
    assert "allreduceAicpuKernel" not in set(helped.findings()["type"])


@pytest.mark.parametrize(
    "helpers",
    [
        ["allreduceAicpuKernel,allreduceAicpuKernel,AI_CPU,9,390,610"],
        ["AivKernel,hcom_allReduce_,AI_VECTOR_CORE,3,400,600"],
        ["reduceAivKernel_210_0_1,N/A,MIX_AIV,3,400,600"],
        ["Mc2AicpuKernel,N/A,AI_CPU,9,400,100", "RpcServer,RpcServer,AI_CPU,9,500,500"],
    ],
)
def test_helpers_are_neither_compute_nor_communication(tmp_path, helpers):
    rows = ["mm,MatMul,AI_CORE,2,0,400", "hcom_a,hcom_allReduce_,HCCL,N/A,400,600"]
    rows += ["sort,Sort,AI_CPU,2,1050,50"]
    profile = anb.load(written(tmp_path, [HEADER, *rows, *helpers]))
    assert parts(profile) == [450, 600, 50]
    assert profile.hotspots("type")["type"].tolist() == ["MatMul", "Sort"]
    assert profile.hotspots(kind="communication")["total_us"].tolist() == [600]
    assert "helper kernels" in repr(profile.breakdown())


def test_a_helper_stands_for_a_collective_that_has_no_row(tmp_path):
    rows = ["mm,MatMul,AI_CORE,2,0,400", "aAicpuKernel,aAicpuKernel,AI_CPU,9,400,600"]
    assert parts(anb.load(written(tmp_path, [HEADER, *rows]))) == [400, 600, 0]


def changed(file, script):
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(script)
    return file


def test_a_databases_scheduling_tasks_are_helpers_whatever_their_name(dump):
    last = "FROM COMPUTE_TASK_INFO WHERE globalTaskId = 3"
    script = f"CREATE TABLE COMMUNICATION_SCHEDULE_TASK_INFO AS SELECT * {last}; DELETE {last}"
    profile = anb.load(changed(as_database(dump), script))
    roles = profile.evaluate("task_role").frame.iloc[2:4, -1].tolist()
    assert roles == ["compute", "communication"]  # no collective runs beside it


def test_block_dim_is_a_string_id_beside_block_num():
    blocks = anb.load(fault("db-blockdim/msprof_pt.db")).tasks["blocks"]
    databases = sorted(export("pt-db-level1").rglob("ascend_pytorch_profiler*.db"))
    assert len(blocks) == 191
    assert any(blocks.equals(anb.load(file).tasks["blocks"]) for file in databases)


def test_block_dim_counts_only_where_there_is_no_block_num(dump, profile):
    database, table = as_database(dump), "ALTER TABLE COMPUTE_TASK_INFO"
    with closing(sqlite3.connect(database)) as connection:
        there = {row[1] for row in connection.execute("PRAGMA table_info(COMPUTE_TASK_INFO)")}
    if "blockNum" in there:
        changed(database, f"{table} RENAME blockNum TO blockDim")
    expected = profile.tasks["blocks"].tolist()
    assert anb.load(database).tasks["blocks"][:12].tolist() == expected
    changed(database, f"{table} RENAME blockDim TO blockNum; {table} ADD blockDim DEFAULT 977")
    assert anb.load(database).tasks["blocks"][:12].tolist() == expected


def assert_has_no_starts(profile):
    assert profile.tasks["start_ns"].isna().all()
    assert np.isnan(parts(profile)[2])
    assert outcome(profile, "host_gaps") == "not collected"
    results = [profile.breakdown(), profile.findings(), profile.checks()]
    for result in [profile, *results, *map(profile.evaluate, ("SUM(idle_us)", "MIN(start_us)"))]:
        assert "too coarse" in notes(result)


def test_start_times_that_excel_saved():
    profile, original = (
        anb.load(fault(f"excel-start-times/{name}.csv")) for name in ("kernel_details", "original")
    )
    assert_has_no_starts(profile)
    assert parts(profile)[0] == pytest.approx(parts(original)[0])


def test_a_whole_rank_that_excel_saved(tmp_path):
    (file,) = export("pt-train-level2-rank2").rglob("kernel_details.csv")
    table = anb.load(file).op_summary()
    table["Task Start Time(us)"] = "1.76425E+15"
    table.to_csv(tmp_path / "saved.csv", index=False)
    profile = anb.load(tmp_path / "saved.csv")
    assert_has_no_starts(profile)
    assert parts(profile)[0] == pytest.approx(400_000, rel=0.005)


def spaced(folder, spelt, duration_us):
    """Forty tasks, one right after the other."""
    starts = (EPOCH_US + at * (duration_us + 0.5) for at in range(40))
    rows = [f"op{n},Add,AI_CORE,2,{spelt(us)},{duration_us}" for n, us in enumerate(starts)]
    return anb.load(written(folder, [HEADER, *rows]))


@pytest.mark.parametrize("form", ["{:.5E}", "{:.11E}", "{:.14E}"])
def test_start_times_rounded_past_the_tasks_lengths(tmp_path, form):
    profile = spaced(tmp_path, form.format, 7.25)
    assert_has_no_starts(profile)
    assert parts(profile)[0] == 290
    assert "too coarse" in notes(anb.load_many(tmp_path).stragglers())
    assert profile.tasks["name"].tolist() == [f"op{n}" for n in range(40)]


def test_rounding_that_is_small_beside_the_tasks_is_only_noted(tmp_path):
    profile = spaced(tmp_path, "{:.14E}".format, 2_007.25)
    assert parts(profile)[0] == pytest.approx(40 * 2_007.25, rel=0.002)
    assert all("rounded to about 10 µs" in notes(each) for each in (profile, profile.breakdown()))


def test_round_times_that_truly_overlap_are_kept(tmp_path):
    rows = [f"a,Add,AI_CORE,2,{EPOCH_US},150", f"b,Add,AI_CORE,3,{EPOCH_US + 100},150"]
    assert parts(anb.load(written(tmp_path, [HEADER, *rows]))) == [250, 0, 0]


def test_an_old_exports_start_times_are_in_nanoseconds():
    profile = anb.load(fault("old-start-time-column-ignored"))
    assert profile.breakdown()["span_us"][0] == pytest.approx(3_542.31, abs=1e-6)


@pytest.mark.parametrize(
    ("header", "starts"),
    [
        ("Task Start Time", ["1764246877000000001", "1764246877000030501"]),
        ("Start Time", ["1764246877000000.001", "1764246877000030.501"]),
        ("Task Start Time(ns)", ["1764246877000000001", "1764246877000030501"]),
        ("Start Time (ms)", ["1764246877000.000001", "1764246877000.030501"]),
    ],
)
def test_the_unit_of_start_times_is_stated_or_shown_by_the_waits(tmp_path, header, starts):
    rows = [f"a,{starts[0]},10,0", f"b,{starts[1]},5,20.5"]
    file = written(tmp_path, [f"Op Name,{header},Task Duration(us),Task Wait Time(us)", *rows])
    assert (anb.load(file).tasks["start_ns"] - EPOCH_US * 1000).tolist() == [1, 30_501]


def test_start_times_of_no_known_unit_are_missing(tmp_path):
    rows = ["Op Name,Task Start Time,Task Duration(us)", "a,1000,10", "b,90000,5"]
    profile = anb.load(written(tmp_path, rows))
    assert profile.tasks["start_ns"].isna().tolist() == [True, True]
    assert "state no unit" in repr(profile.breakdown())


def test_the_simulators_barriers_are_not_work():
    table = anb.load(fault("simulator-barriers-summed")).hotspots(by=["core", "pipe"])
    assert table["pipe"].tolist() == ["MTE3", "VECTOR", "MTE2"]
    assert table["total_us"].round(1).tolist() == [28.4, 11.1, 10.8]
    assert table["calls"].tolist() == [64, 64, 32]


def test_waits_are_listed_apart_and_calls_are_added_up(tmp_path):
    rows = ["VADD,1,VECTOR,8,90,2", "VADD,2,VECTOR,2,90,3", "BAR,3,VECTOR,4,900,40"]
    rows += ["set_flag,4,MTE2,1,9,7", "WAIT_FLAG_DEVI,5,MTE2,1,9,1"]
    header = "instr,addr,pipe,call_count,cycles,running_time(us)"
    file = written(tmp_path, [header, *rows], "core0.veccore0_instr_exe.csv")
    profile = anb.load(file)
    for table in (profile.hotspots("pipe"), anb.load_many([file]).hotspots("pipe")):
        assert table.values.tolist() == [["VECTOR", 10, 5, 0.5, 1]]
    assert "Barriers and flags take 48 µs" in repr(profile.hotspots())
    assert profile.hotspots("pipe", kind="wait")["total_us"].tolist() == [40, 8]
    assert profile.compare(profile, by="pipe")["calls"].tolist() == [10]
    assert parts(profile)[:2] == [5, 0]
    assert (profile.explain("VADD").calls, profile.explain("VADD").total_us) == (10, 5)
