"""Tables that were converted, filtered or exported keep their meaning, or say what they lost."""

import numpy as np
import openpyxl
import pytest
from pandas.testing import assert_frame_equal

import ascend_nb as anb
from ascend_nb import cli
from tests.dumps import notes
from tests.profile.test_counted_time import (
    EPOCH_US,
    HEADER,
    assert_has_no_starts,
    outcome,
    parts,
    spaced,
    written,
)

MATMUL = "mm,MatMul,AI_CORE,2,0,400"


@pytest.mark.parametrize(
    "name", ["RunAicpuRpcSrvLaunchV2_allreduce", "RunAicpuKfcSrvLaunch", "aiv_all_reduce_half"]
)
def test_helpers_are_known_by_hccls_names(tmp_path, name):
    rows = [MATMUL, "hcom_a,hcom_allReduce_,HCCL,5,400,600", f"{name},{name},AI_CPU,7,400,600"]
    profile = anb.load(written(tmp_path, [HEADER, *rows]))
    assert parts(profile) == [400, 600, 0]
    assert "ai_cpu" not in set(profile.findings()["rule"])


@pytest.mark.parametrize(("start", "talk"), [(500, 700), (490, 690)])
def test_a_helper_stands_for_its_collective_among_unrelated_ones(tmp_path, start, talk):
    rows = [MATMUL, "hcom_a,hcom_allGather_,HCCL,5,400,100", "AivKernel,x,MIX_AIV,7,400,100"]
    rows += [f"AivKernel,hcom_allReduce_,COMMUNICATION,7,{start},600"]
    profile = anb.load(written(tmp_path, [HEADER, *rows]))
    assert parts(profile) == [400, talk, 0]
    assert profile.hotspots(kind="communication")["total_us"].sum() == 700


def test_a_collective_on_another_device_is_not_the_helpers(tmp_path):
    rows = ["0,hcom_a,hcom_allGather_,HCCL,5,400,600", "1,AivKernel,x,MIX_AIV,7,400,600"]
    profile = anb.load(written(tmp_path, [f"Device_id,{HEADER}", *rows]))
    assert profile.breakdown()["communication_us"].tolist() == [600, 600]


@pytest.mark.parametrize("cell", ["90.5%", "90,5 %", "90.5\uff05"])
def test_a_percent_sign_means_what_it_says(tmp_path, cell):
    header = "Name;Duration(us);aic_mac_ratio;cube_utilization(%);mine;Wait Time(us)"
    profile = anb.load(written(tmp_path, [header, ";".join(["a", "10", *[cell] * 4])]))
    task = profile.tasks.iloc[0]
    assert task[["aic_mac_ratio", "cube_utilization", "mine"]].tolist() == [0.905, 90.5, 0.905]
    assert "Wait Time(us) is not a number" in notes(profile)


def test_percentages_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Name", "Duration(us)", "aic_mac_ratio", "cube_utilization(%)"])
    book.active.append(["a", 10, 0.905, 0.905])
    book.active["C2"].number_format = book.active["D2"].number_format = "0.0%"
    book.save(file := tmp_path / "kernel_details.xlsx")
    task = anb.load(file).tasks.iloc[0]
    assert task[["aic_mac_ratio", "cube_utilization"]].tolist() == [0.905, 90.5]


@pytest.mark.parametrize(("unit", "us"), [("ns", 0.001), ("µs", 1), ("ms", 1e3), ("s", 1e6)])
def test_times_are_converted_from_the_stated_unit(tmp_path, unit, us):
    times = ",".join(f"{n}({unit})" for n in ("Start Time", "Duration", "Wait Time", "aiv_time"))
    task = anb.load(written(tmp_path, [f"Name,{times}", "a,7,5,3,2"])).tasks.iloc[0]
    found = task[["start_ns", "duration_us", "wait_us", "aiv_time"]].tolist()
    assert found == pytest.approx([7000 * us, 5 * us, 3 * us, 2 * us])


@pytest.mark.parametrize("name", ["kernel_details.csv", "mine.csv"])
@pytest.mark.parametrize("header", ["耗时(us)", "Duration(min)"])
def test_a_kernel_table_with_no_durations_is_no_other_format(tmp_path, name, header):
    file = written(tmp_path, [f"Name,{header},aiv_time(us)", "a,5,2"], name)
    for path in (file, tmp_path):
        with pytest.raises(anb.AscendError, match=r"no column of durations.*Duration\(us\)"):
            anb.load(path)


def waiting(folder, kept, wait=lambda us: us):
    rows, start = [], EPOCH_US
    for n in range(30):
        start += (gap := 20.25 + n)
        rows.append(f"op{n},Add,AI_CORE,2,{start},100.5,{wait(gap)}")
        start += 100.5
    return anb.load(written(folder, [f"{HEADER},Wait Time(us)", *rows[kept]]))


def test_a_filtered_table_has_no_idle_time(tmp_path):
    profile = waiting(tmp_path, slice(None, None, 3))
    assert parts(profile)[0] == 1005
    assert np.isnan(parts(profile)[2])
    assert outcome(profile, "host_gaps") == "not collected"
    results = [profile.breakdown(), profile.findings(), profile.checks()]
    for result in [profile, *results, profile.evaluate("SUM(idle_us)")]:
        assert "Rows are missing" in notes(result)


@pytest.mark.parametrize("kept", [slice(None), slice(5, 20), slice(None, None, -1)])
@pytest.mark.parametrize("wait", [float, round, lambda _: 0, lambda _: 1.5, lambda _: "N/A"])
def test_an_unbroken_run_of_rows_keeps_its_idle_time(tmp_path, kept, wait):
    profile = waiting(tmp_path, kept, wait)
    assert parts(profile)[2] > 0
    assert "Rows are missing" not in notes(profile)


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_an_export_of_the_simulator_loads_as_it_was(tmp_path, name):
    rows = ["instr,pipe,call_count,cycles,running_time(us)", "VADD,VECTOR,8,90,2"]
    rows += ["MOV,MTE2,2,90,3", "BAR,VECTOR,4,900,40"]
    file = written(tmp_path, rows, "core0.veccore0_instr_exe.csv")
    assert cli.main(["export", str(file), "-o", str(tmp_path / name)]) == 0
    before, after = anb.load(file), anb.load(tmp_path / name)
    assert parts(after)[0] == 5
    assert "simulator" in notes(after)
    for kind in ("compute", "wait"):
        assert_frame_equal(*(p.hotspots(["core", "pipe"], kind=kind) for p in (before, after)))


@pytest.mark.parametrize(
    "spelt",
    [
        lambda us: float(np.float32(us)),
        lambda us: f"{float(np.float32(us)) + 0.123:.3f}",
        lambda us: float(np.float32(us - EPOCH_US + 2e8)),
    ],
)
def test_start_times_that_passed_through_float32(tmp_path, spelt):
    profile = spaced(tmp_path, spelt, 9.25)
    assert_has_no_starts(profile)
    assert parts(profile)[0] == 370
