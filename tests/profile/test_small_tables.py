"""msprof op, its simulator and MindSpore, on files that the tests write."""

import csv
import re
import shutil

import pytest
from pandas.testing import assert_frame_equal

import ascend_nb as anb
from tests.conversions import TEXTS, write_texts
from tests.dumps import notes
from tests.profile.test_exports import rows_of, saved


@pytest.fixture
def folder(tmp_path):
    return write_texts(tmp_path)


@pytest.mark.parametrize("header", ["Block Dim", "Device Id", "Rated Freq", "Current Freq"])
def test_a_word_in_the_basic_info_is_no_number(folder, header):
    file = folder / "OPPROF_1" / "OpBasicInfo.csv"
    file.write_text(f"Op Name,Task Duration(us),{header}\ngemv,5,fast\n")
    profile = anb.load(file.parent)
    assert len(profile.tasks) == 3
    assert "OpBasicInfo.csv has 'fast' in place of a number" in notes(profile)


def test_the_groups_are_joined_core_by_core(folder):
    profile = anb.load(folder / "OPPROF_1")
    tasks = profile.tasks
    assert tasks["name"].tolist() == ["gemv"] * 3
    assert tasks["core_id"].tolist() == [0, 1, 2]
    assert tasks["sub_block_id"].tolist() == ["cube0", "vector0", "vector1"]
    assert tasks["GM_to_UB_datas"].tolist()[1:] == [32.5, 96.5]
    assert tasks["aic_mac_ratio"].count() == 1
    imbalance = profile.evaluate("MAX(duration_us) / MEAN(duration_us)", by="core_type")
    assert imbalance.frame["value"].tolist() == [1, 1.5]
    assert profile.op_summary()["Task Duration(us)"].tolist() == [31.5]


@pytest.mark.parametrize(
    ("formula", "total"),
    [
        ("aic_cube_ratio", 0.8),
        ("`aic_time(us)`", 2.5),
        ("aic_time", 2.5),
        ("vec_time", 12.5),
        ("`GM_to_UB_datas(KB)`", 129),
        ("`L1_to_GM_datas(KB)(estimate)`", 5.5),
        ("task_cyc * 1e6 / freq", 42.5),
    ],
)
def test_the_files_own_names_work_in_formulas(folder, formula, total):
    assert anb.load(folder / "OPPROF_1").evaluate(f"SUM({formula})").frame["value"][0] == total


def test_one_table_brings_the_others(folder):
    alone = anb.load(folder / "OPPROF_1/Memory.csv").tasks
    assert_frame_equal(alone, anb.load(folder / "OPPROF_1").tasks)


def test_several_kernels_of_one_run(folder):
    for launch in ("a/0", "a/1", "b/0"):
        shutil.copytree(folder / "OPPROF_1", folder / "OPPROF_3" / launch)
    profile = anb.load(folder / "OPPROF_3")
    assert profile.tasks["task"].tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert len(profile.op_summary()) == 3


def test_a_table_that_fails_costs_only_its_columns(folder):
    (folder / "OPPROF_1/Memory.csv").write_text("block_id,sub_b")
    profile = anb.load(folder / "OPPROF_1")
    assert profile.tasks["aiv_vec_ratio"].count() == 2
    assert "Cannot read Memory.csv" in notes(profile)


def test_the_simulator_is_labelled(folder):
    profile = anb.load(folder / "OPPROF_2")
    assert "2 instructions, simulated" in repr(profile)
    assert profile.evaluate("SUM(cycles)", by="pipe").frame["value"].tolist() == [4500, 900]


def test_mindspore_gives_milliseconds(folder):
    tasks = anb.load(folder / "mindspore").tasks
    assert tasks[["type", "duration_us"]].values.tolist() == [["MatMul", 250], ["Cast", 4.5]]


@pytest.mark.parametrize("name", [name for name in TEXTS if "Basic" not in name])
def test_a_renamed_table_is_known_by_its_header(folder, name):
    copy = shutil.copy(folder / name, folder / "sent to me.csv")
    assert len(anb.load(copy).tasks) == len(TEXTS[name]) - 1


AGAIN = {
    "decimal commas": lambda f, r: saved(
        f, [[re.sub(r"^(\d+)\.(?=\d+$)", r"\1,", cell) for cell in row] for row in r], delimiter=";"
    ),
    "gbk and a title": lambda f, r: saved(f, [["我的数据"], [], r[0], [], *r[1:], []], "gbk"),
    "tabs": lambda f, r: saved(f, r, "utf-16", delimiter="\t", quoting=csv.QUOTE_ALL),
    "columns reversed": lambda f, r: saved(f, [row[::-1] for row in r], "utf-8-sig"),
    "headers": lambda f, r: saved(f, [[f" {h.upper().replace('(', ' (')}" for h in r[0]], *r[1:]]),
}


@pytest.mark.parametrize("way", AGAIN)
@pytest.mark.parametrize("run", ["OPPROF_1", "OPPROF_2", "mindspore"])
def test_files_saved_again_give_the_same_tasks(folder, run, way):
    clean = anb.load(folder / run).tasks.rename(columns=str.lower)
    for file in (folder / run).rglob("*.csv"):
        AGAIN[way](file, rows_of(file))
    again = anb.load(folder / run).tasks.rename(columns=str.lower)
    assert_frame_equal(again, clean, check_like=True)


def test_a_short_row_is_reported_by_line(folder):
    file = folder / "OPPROF_1/PipeUtilization.csv"
    file.write_text(file.read_text().replace("NA,NA,5.0,0.5,", "5.0,0.5,"))
    profile = anb.load(file)
    assert profile.tasks["aiv_vec_time"].dropna().tolist() == [7.5]
    assert "PipeUtilization.csv with too few or too many fields" in notes(profile)
    assert "line 3" in notes(profile)


@pytest.mark.parametrize("header", ["full_op_name,execution_time", "Name,Duration(us)"])
def test_a_total_is_no_task_even_without_start_times(tmp_path, header):
    file = tmp_path / "times.csv"
    for last, tasks in (("Total,3.5", 2), ("合计,3.5", 2), ("Sum,9", 3), ("Mul,3.5", 3)):
        file.write_text(f"{header}\nAdd,1.5\nCast,2\n{last}\n", encoding="utf-8")
        assert len(anb.load(file).tasks) == tasks
