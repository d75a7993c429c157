"""The whole kernel table is read: not a part of it, a total under it, or some other table."""

import shutil

import openpyxl
import pytest

import ascend_nb as anb
from tests.dumps import exported, notes
from tests.profile.test_counted_time import fault, written
from tests.profile.test_exports import rows_of, saved
from tests.reference import shared


@pytest.mark.parametrize("name", ["two.xlsx", "folder", "total.csv"])
def test_a_partial_table_does_not_win(name):
    profile = anb.load(fault("partial-table-wins") / name)
    assert len(profile.tasks) == 30
    assert "Total" not in set(profile.hotspots()["type"])


def test_the_largest_sheet_of_kernels_is_read_and_the_others_are_named(dump, tmp_path):
    rows, book = rows_of(exported(dump)), openpyxl.Workbook()
    tensors = [["Name", "Size(KB)", "Duration(us)"], *[["aten::empty", 1, 9]] * 50]
    for title, own in {"top": rows[:3] + [[None]] * 40, "memory": tensors, "all": rows}.items():
        sheet = book.create_sheet(title)
        for row in own:
            sheet.append(row)
    book.save(tmp_path / "renamed.dat")
    profile = anb.load(tmp_path / "renamed.dat")
    assert len(profile.tasks) == 12
    assert "'all', was read, and these were not: 'top'." in notes(profile)


@pytest.mark.parametrize(
    ("whole", "part"),
    [
        ("op_summary_1.csv", "op_summary_1_筛选.csv"),
        ("op_summary_1 - 副本.csv", "op_summary_1.csv"),
        ("op_summary_1.csv", "op_summary_2.csv"),
        ("op_summary_1.xlsx", "op_summary_1.csv"),
        ("op_summary_slice_0_1.csv", "op_summary_slice_0_1_top.csv"),
    ],
)
def test_a_filtered_copy_loses_to_the_whole(dump, tmp_path, whole, part):
    (output := tmp_path / "run/mindstudio_profiler_output").mkdir(parents=True)
    saved(output / part, rows_of(exported(dump, "rows.csv"))[:4])
    exported(dump, whole).rename(output / whole)
    profile = anb.load(output.parent)
    assert len(profile.tasks) == 12
    assert f"not read: {part}" in notes(profile)


@pytest.mark.parametrize(
    "added",
    ["合计,,,99", ",总计,,99", "Grand Total,,,3", "Add 汇总,,,1", "Average,,,2", "Sum,,,9", ",,,7"],
)
@pytest.mark.parametrize("at", [1, 3, 4])
def test_a_row_of_totals_is_no_task_wherever_it_is(tmp_path, added, at):
    lines = ["Name,Type,Accelerator Core,Duration(us)", "a,Add,AI_CORE,1"]
    lines += ["Sum,Sum,AI_CORE,3", "Mean,Mean,AI_CORE,2"]
    profile = anb.load(written(tmp_path, [*lines[:at], added, *lines[at:]]))
    assert profile.tasks["name"].tolist() == ["a", "Sum", "Mean"]
    assert "Left out 1 row of totals" in notes(profile)


def test_no_other_table_of_a_real_capture_opens_as_tasks():
    files = [f for root in ("step/real", "profile/real") for f in shared(root).rglob("*.csv")]
    outputs = [file for file in files if file.parent.name.lower().endswith("profiler_output")]
    others = [f for f in outputs if not f.name.startswith(("op_summary", "kernel_d", "op_stat"))]
    assert any(file.name == "operator_memory.csv" for file in others)
    for file in others:
        if "mem" in file.name or file.stem == "step_trace_time":
            assert list(anb.load(file).tables) in (["memory"], ["allocations"], [file.stem])
            continue
        with pytest.raises(anb.AscendError, match=f"{file.name} is not a kernel table"):
            anb.load(file)


@pytest.mark.parametrize(
    ("name", "header", "words"),
    [
        ("sent.csv", "Name,Size(KB),Duration(us)", "a tensor's life"),
        ("kernel_details.csv", "Name,Size(KB),Duration(us)", "a tensor's life"),
        ("operator_memory.csv", "Name,Type,Duration(us)", "a tensor's life"),
        ("acl.csv", "Name,Thread ID,Duration(us)", "calls on the host"),
        ("new.csv", "Name,Queue Depth,Duration(us)", "unknown: Queue Depth.*rename it"),
    ],
)
def test_a_table_of_something_else_says_what_it_is(tmp_path, name, header, words):
    for path in (written(tmp_path, [header, "a,1,2"], name), tmp_path):
        with pytest.raises(anb.AscendError, match=words):
            anb.load(path)


@pytest.mark.parametrize(
    "name", ["a_ascend_pt", "b_ascend_pt", "b_ascend_pt/ASCEND_PROFILER_OUTPUT", "."]
)
def test_a_real_capture_without_device_data(name):
    words = "a PyTorch capture with host data only: no kernel ran, or the device capture failed"
    with pytest.raises(anb.AscendError, match=words):
        anb.load(fault("pt-folder-without-device-data") / name)


def capture(folder, rank, *files):
    root = folder / f"worker{rank}_ascend_pt"
    for name in (f"profiler_info_{rank}.json", *files):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("{}")
    return root


def test_ranks_without_a_kernel_table_are_named(dump, tmp_path):
    job, output = tmp_path / "job", "ASCEND_PROFILER_OUTPUT"
    kernels = f"{output}/kernel_details.csv"
    shutil.copy(exported(dump), capture(job, 0, kernels) / kernels)
    capture(job, 1, f"{output}/communication.json")
    capture(job, 2, "FRAMEWORK/torch.op_range", "PROF_1/host/data/a")
    said = notes(anb.load_many(job).hotspots())
    assert "Over 1 of 3 ranks" in said
    assert "(rank 1) has no kernel table. It holds communication.json" in said
    assert "(rank 2) has no kernel table. It is a PyTorch capture with host data only" in said
    assert "no kernel table: worker1_ascend_pt, worker2_ascend_pt" in notes(anb.load(job))


def test_the_real_job_names_ranks_1_and_3():
    said = notes(anb.load_many(shared("step/real/llm-4rank")).hotspots())
    assert "Over 2 of 4 ranks" in said
    assert all(f"(rank {rank}) has no kernel table" in said for rank in (1, 3))
