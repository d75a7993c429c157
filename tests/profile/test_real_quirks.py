"""Every real set against its own files, and each oddity on the file that shows it."""

import csv
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import ascend_nb as anb
from tests.dumps import notes
from tests.reference import SHARED, export, shared

SETS = [f"{p.parent.name}/{p.name}" for p in sorted(SHARED.glob("profile/real/*/*"))] or ["absent"]
NO_TASKS = ["empty-sliced-op-summary", "opprof-basicinfo-only", "310b-no-device-data"]
DURATIONS = {
    "kernel_details.csv": (["Duration(us)"], 1),
    "op_summary*.csv": (["Task Duration(us)"], 1),
    "PipeUtilization.csv": (["aic_time(us)", "aiv_time(us)"], 1),
    "*_instr_exe.csv": (["running_time(us)"], 1),
    "aicore_intermediate_*_detail.csv": (["execution_time"], 1000),
}
IN_A_DATABASE = """
SELECT (endNs - startNs) / 1e3 FROM TASK JOIN COMPUTE_TASK_INFO USING (globalTaskId)
UNION ALL SELECT (endNs - startNs) / 1e3 FROM {}"""


def real(name):
    return shared("profile/real") / ("raw" if name[:5] in ("910b-", "310b-") else "exports") / name


def durations_in(folder):
    """By the standard library alone."""
    for pattern, (headers, scale) in DURATIONS.items():
        files = folder.rglob(pattern)
        rows = [row for file in files for row in csv.DictReader(file.read_text().splitlines())]
        cells = [row[header] for row in rows if None not in row.values() for header in headers]
        if cells:
            return [float(cell) * scale for cell in cells if cell not in ("NA", "N/A")]
    (file,) = folder.rglob("*.db")
    others = "TASK WHERE 0" if "PROF_" in str(file) else "COMMUNICATION_OP"
    with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as connection:
        return [us for (us,) in connection.execute(IN_A_DATABASE.format(others))]


@pytest.mark.parametrize("name", SETS)
def test_every_set_has_its_files_tasks_or_says_that_it_has_none(name):
    folder = shared("profile/real") / name
    if folder.name == NO_TASKS[0]:
        with pytest.raises(anb.AscendError, match="holds no tasks"):
            anb.load(folder)
    elif folder.name in NO_TASKS:
        assert anb.load(folder).tasks.empty
        assert "holds no tasks" in notes(anb.load(folder))
    else:
        ours, theirs = anb.load(folder).tasks["duration_us"], durations_in(folder)
        np.testing.assert_allclose(sorted(ours), sorted(theirs), rtol=0, atol=0.0051)


@pytest.mark.parametrize(
    "name", ["910b-spmm-l2", "910b-matmul-torch", "910b-div-no-op-summary", "910b-add-pypto"]
)
def test_a_database_gives_its_raw_dumps_tasks(name):
    raw, database = anb.load(real(name)), anb.load(next(real(name).rglob("*.db")))
    assert "from the raw dump" in notes(raw)
    assert ".db" in notes(raw)
    # Two parts with different core counts run at 1800 MHz, and the database does not say which.
    unknown = ["start_ns", *["cube_utilization"] * (name == "910b-spmm-l2")]
    ours, theirs = (each.tasks.drop(columns=unknown) for each in (database, raw))
    assert_frame_equal(ours, theirs, rtol=1e-9, atol=0.0011)
    assert (database.tasks["start_ns"] - raw.tasks["start_ns"]).abs().max() <= 1
    assert database.evaluate("r9").frame.equals(raw.evaluate("r9").frame)


# On a set: a formula, a filter, and the value that the files hold.
QUIRKS = [
    (
        "910b-matmul-torch",
        "MIN(missing(input_shapes) and missing(blocks) and type == name)",
        None,
        1,
    ),
    ("910b-matmul-torch", "COUNT(aic_mac_ratio)", "missing(aic_mac_time)", 700),
    ("910b-matmul-torch", "COUNT(core_type)", None, 0),
    ("910b-div-no-op-summary", "COUNT(blocks)", "missing(input_shapes)", 510),
    ("910b-add-pypto", "COUNT(task_cyc)", None, 300),
    ("910b-add-pypto", "MAX(logged_freq) / 1e6", None, 1650),
    ("910b-spmm-l2", "COUNT(aiv_total_cycles)", "core_type == 'MIX_AIC'", 0),
    ("910b-spmm-l2", "COUNT(aic_total_cycles)", None, 21),
    ("910b-eye-2025", "MAX(aiv_time) > 1e8 and MAX(aiv_mte3_time / duration_us) < 1", None, 1),
    ("910b-matmul-ascendc", "MIN(aiv_scalar_ratio) > 0.9", "contains(name, 'matmul_kernel')", 1),
    ("310b-addcmul", "MAX(missing(vec_exe_ratio) or contains(input_formats, 'FORMAT'))", None, 0),
    ("310p-op-summary-excerpt", "floor(MAX(memory_bound))", None, 308),
    ("310p-op-summary-excerpt", "MIN(missing(context) and missing(mix_blocks))", None, 1),
    ("310p-op-summary-excerpt", "MAX(input_shapes == ';;')", None, 1),
    ("310p-op-summary-excerpt", "MAX(contains(input_formats, 'NULL'))", None, 1),
    ("310p-op-summary-excerpt", "MAX(aicore_time / duration_us) > 1", None, 1),
    ("vllm-inflated-cycles-excerpt", "floor(MAX(cube_utilization))", None, 29467),
    ("vllm-inflated-cycles-excerpt", "MAX(contains(input_dtypes, '1769422848;65535'))", None, 1),
    ("vllm-inflated-cycles-excerpt", "MIN(missing(step) and not missing(device))", None, 1),
    ("pt-text-level1", "COUNT()", "missing(task) and missing(stream)", 4),
    ("pt-text-level1", "COUNT(model)", None, 0),
    ("pt-text-level1", "MIN(step)", None, 50),
    ("pt-train-level2-rank0", "COUNT(step + device)", None, 2463),
    ("pt-train-level2-rank0", "MAX(missing(aic_total_cycles))", "core_type == 'MIX_AIV'", 1),
    ("pt-both-exports", "COUNT(blocks + coalesce(aicore_time, aiv_time))", None, 35),
    ("arithmetic-kernel-details", "MIN(missing(op_state) and missing(hf32))", None, 1),
    ("arithmetic-kernel-details", "MAX(aic_cube_fops) > 0", None, 1),
    ("arithmetic-kernel-details", "MAX(context) > 0", None, 1),
    ("arithmetic-kernel-details", "MAX(core_type == 'DSA_SQE')", None, 1),
    ("memoryl0-kernel-details", "MAX(aic_l0a_read_bw) > 0", None, 1),
    ("memoryl0-op-summary", "MAX(missing(start_ns))", None, 0),
    ("advisor-kernel-details", "MAX(scalar_ratio + mte2_ratio + mac_ratio) > 1", None, 1),
    ("matmul-basic-op-summary", "MAX(contains(name, '_Z'))", None, 1),
    ("pt-db-level1", "COUNT(task_cyc)", None, 185),
    ("pt-db-level1", "COUNT()", "core_type != 'COMMUNICATION'", 187),
    ("pt-db-level1", "SUM(aiv_time)", "aiv_total_cycles == 2874988", 49.91298611111111),
    ("pt-db-level1", "MAX(freq) + MAX(rank) + MAX(step)", None, 1800e6 + 50),
    ("pt-db-level0", "COUNT(type)", "missing(input_shapes)", 191),
    ("msprof-db-old", "MAX(blocks)", "task == 17458", 48),
    ("opprof-gemv", "COUNT(aic_mac_ratio + aic_mte3_ratio)", "name == 'FP32CMGemvAiv'", 20),
    ("opprof-gemv", "MAX(aiv_mte2_ratio)", "block_id == 0 and sub_block_id == 'vector0'", 0.632086),
    ("opprof-gemv", "MAX(L1_to_GM_datas)", "core_id == 0", 5.5),
    ("opprof-gemv", "MAX(aiv_vec_fops + aiv_ub_read_bw_vector)", "core_id == 1", 4804095.827526),
    ("opprof-hamming", "COUNT(aic_total_cycles)", None, 0),
    ("opprof-hamming", "MAX(chip.ai_cores + aiv_total_cycles)", None, 268483),
    ("opprof-2026-wide-header", "MAX(aiv_mte2_active_bw + aiv_scalar_time)", None, 5.140137),
    ("simulator-gemv", "MAX(cycles == 494 and duration_us == 0)", None, 1),
    ("simulator-gemv", "MAX(pipe == 'FLOWCTRL') + MAX(contains(detail, ','))", None, 2),
    ("simulator-gemv", "COUNT(start_ns)", None, 0),
    ("mindspore-aicore-detail", "MAX(duration_us)", "contains(name, 'AssignAdd-op552')", 1.5670287),
    ("mindspore-mindinsight", "MAX(task)", "input_shapes == '84'", 30300),
]


@pytest.mark.parametrize(("name", "formula", "where", "expected"), QUIRKS)
def test_quirk(name, formula, where, expected):
    value = anb.load(real(name)).evaluate(formula, where=where).frame["value"][0]
    assert value == pytest.approx(expected, rel=1e-7, nan_ok=True)


def test_what_the_notes_say():
    assert "whole kernel's time" in notes(anb.load(export("opprof-gemv")))
    assert "whole kernel's time" not in notes(anb.load(export("opprof-hamming")))
    assert "rounded" in notes(anb.load(export("arithmetic-kernel-details")))
    assert "not read: " in notes(anb.load(export("pt-both-exports")))
    assert "l2_cache" in notes(anb.load(real("910b-spmm-l2")))


def test_one_name_has_three_rows_a_launch_and_one_has_counters():
    table = anb.load(real("910b-add-pypto")).evaluate("n = COUNT()\nCOUNT(task_cyc)", by="stream")
    assert sorted(table.frame["value"]) == [0, 0, 300]


def test_an_export_of_placeholders():
    tasks = anb.load(next(real("310b-spence-no-pmu").rglob("op_summary*.csv"))).tasks
    assert tasks["core_type"].tolist() == ["PLACE_HOLDER_SQE"] * 4
    assert tasks["name"].isna().all()


@pytest.mark.parametrize("name", ["310b-addcmul", "310b-lpnorm"])
def test_an_old_release_differs_from_its_raw_dump_in_start_times_alone(name):
    raw, old = anb.load(real(name)).tasks, anb.load(next(real(name).rglob("op_summary*"))).tasks
    assert (raw.pop("start_ns") - old.pop("start_ns")).abs().max() < 100_000
    # Its Python engine rounds core times to 0.01 µs, and memory_bound comes from rounded ratios.
    assert_frame_equal(*(t.drop(columns="memory_bound") for t in (raw, old)), rtol=0, atol=0.0151)
