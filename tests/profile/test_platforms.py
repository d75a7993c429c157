"""The raw formats other than the 910B's, on dumps that the tests write."""

import shutil

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import ascend_nb as anb
from ascend_nb.profile.readers.raw import records as rec
from tests.conversions import as_hwts, as_sampled, as_v6, relabel
from tests.dumps import edit_json, notes, records

SAME = ["name", "type", "stream", "duration_us", "blocks", "input_shapes"]


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_the_older_chips(dump, profile, version):
    older = anb.load(as_hwts(dump, version))
    assert_frame_equal(older.tasks[[*SAME, "task"]], profile.tasks[[*SAME, "task"]])
    assert older.evaluate("task_cyc\nx = rc").frame.equals(
        profile.evaluate("task_cyc\nx = rc").frame
    )
    assert not {"Mix Block Num", "Context ID"} & set(older.op_summary())
    assert "memory_bound" in older.tasks


def test_a_task_without_counters_shifts_no_record_of_its_id(dump, profile):
    as_hwts(dump)
    # Task 3 runs on the AI CPU. Task 4 takes its id, as if the ids had wrapped.
    for form in (rec.HWTS_LOG, rec.HWTS_PMU, rec.TASK_TRACK):
        own = records(dump, form)
        own["task"][own["task"] == 4] = 3
    flip = np.zeros(1, rec.FLIPS.dtype)
    flip["tag"], flip["stream"], flip["tick"] = 14, 2, records(dump, rec.HWTS_LOG)["tick"][8] - 1
    flip.tofile(dump / "device_0/data/ts_track.data.0.slice_0")
    mark = records(dump, rec.TASK_TRACK)[4:5].copy()
    mark["task_type"], mark["task"], mark["time"] = 98, 0, mark["time"] - 3
    mark.tofile(dump / "host/data/unaging.compact.task_track.slice_0")
    assert anb.load(dump).evaluate("task_cyc").frame.equals(profile.evaluate("task_cyc").frame)


@pytest.mark.parametrize("version", [15, 16])
def test_the_950(dump, profile, version):
    newer = anb.load(as_v6(dump, version))
    tasks = newer.tasks
    assert_frame_equal(tasks[SAME], profile.tasks[SAME])
    assert tasks["task"].tolist() == list(range(2**16, 2**16 + 12))
    assert newer.evaluate("task_cyc").frame.equals(profile.evaluate("task_cyc").frame)
    # Core time is the record's own length, which ends a tick before the task.
    assert tasks["aiv_time"][1] == pytest.approx(tasks["duration_us"][1] - 0.02)
    assert tasks["aiv_vec_ratio"][1] == profile.tasks["aiv_vec_ratio"][1]


@pytest.mark.parametrize("version", [4, 5, 7, 15])
def test_in_sample_mode_formulas_run_for_each_core(dump, profile, version):
    _, samples = as_sampled(dump, version, cores=(0, 40))
    sampled = anb.load(dump)
    assert sampled.tasks["core_id"].tolist() == [0, 40]
    sums = [samples[samples["core"] == core] for core in (0, 40)]
    ratios = [own["counters"][:, 2].sum() / own["cycles"].sum() for own in sums]
    assert sampled.evaluate("scalar_ratio").frame["value"].tolist() == ratios
    cubes = sampled.core_summary("aic")
    assert cubes["Core ID"].tolist() == ["Core0", *["Core40"] * (version == 4), "Average"]
    assert cubes["scalar_ratio"][0] == round(ratios[0], 3)
    assert cubes["vec_ratio"].isna().all() == (version == 7)
    assert sampled.op_summary()["Task Duration(us)"].equals(profile.tasks["duration_us"])
    assert "a row is one core" in notes(sampled)


def test_a_zero_ends_a_slice_of_samples(dump):
    _, samples = as_sampled(dump, cores=(0,))
    samples["mode"][1] = 0
    samples[:3].tofile(dump / "device_0/data/ffts_profile.data.0.slice_0")
    samples[3:].tofile(dump / "device_0/data/ffts_profile.data.0.slice_1")
    assert anb.load(dump).tasks["aic_total_cycles"][0] == samples["cycles"][[0, 3, 4]].sum()


def test_each_device_has_its_own_average(dump):
    as_sampled(dump)
    shutil.copytree(dump / "device_0", dump / "device_1")
    table = anb.load(dump).core_summary("aiv")
    assert table[["Device_id", "Core ID"]].values.tolist() == [
        [device, core] for device in (0, 1) for core in ("Core40", "Average")
    ]


def test_core_summary_says_why_there_is_none(dump, profile):
    with pytest.raises(anb.AscendError, match="--aic-mode=sample-based"):
        profile.core_summary("aic")
    as_sampled(dump, cores=(0,))
    for side, words in (("aiv", "No AI_VECTOR_CORE was sampled"), ("cube", '"aic" or "aiv"')):
        with pytest.raises(anb.AscendError, match=words):
            anb.load(dump).core_summary(side)


@pytest.mark.parametrize("version", ["0", "9", "42"])
def test_a_platform_that_is_not_decoded_is_named(dump, version):
    edit_json(dump / "device_0/info.json.0", lambda info: info.update(platform_version=version))
    with pytest.raises(anb.AscendError, match=f"platform {version}"):
        anb.load(dump)


def test_records_that_are_not_decoded_are_named(dump):
    relabel(dump, 8)
    records(dump, rec.PMU)["head"][0] = 57
    (dump / "device_0/data/hwts.aiv_data.0.slice_0").write_bytes(bytes(64))
    said = notes(anb.load(dump))
    assert "not decoded (57)" in said
    assert "hwts.aiv_data is not decoded" in said


@pytest.mark.parametrize(("version", "is_relative"), [(3, True), (4, False)])
def test_a_platform_that_is_read_as_another_says_so(dump, version, is_relative):
    said = " ".join(anb.load(as_hwts(dump, version)).notes)
    assert (f"Platform {version} is a relative of the 310P," in said) == is_relative
    assert f"of a 310P{'-like chip' * is_relative}." in said
