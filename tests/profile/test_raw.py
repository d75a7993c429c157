"""Raw dumps that the tests write themselves."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import ascend_nb as anb
from ascend_nb.profile.readers.joins import Timeline, batches
from ascend_nb.profile.readers.raw import records as rec
from ascend_nb.profile.readers.raw import tensors
from tests.dumps import KERNELS, edit_json, notes, records, stream, write


def test_a_dump_gives_back_what_was_written(profile):
    tasks = profile.tasks
    assert tasks["type"].tolist() == [kernel.type for kernel in KERNELS] * 3
    assert tasks["core_type"][:4].tolist() == ["AI_CORE", "AI_VECTOR_CORE", "MIX_AIC", "AI_CPU"]
    assert tasks["input_shapes"][0] == "512,1024;1024,2048"
    assert tasks["output_shapes"][2] == "512,1,1024;512,1,1024;512,1,1024"  # from a second record
    assert tasks[["blocks", "mix_blocks"]][:3].values.tolist() == [[20, 0], [40, 0], [20, 40]]
    assert tasks["start_ns"].dtype == np.int64
    assert tasks["start_ns"].is_monotonic_increasing
    for row, name, prefix, counter in [
        (0, "mac", "aic_", "r416"),
        (1, "vec", "aiv_", "r8"),
        (2, "vec", "aiv_", "r8"),
    ]:
        assert tasks[f"{prefix}{name}_time"][row] == pytest.approx(
            KERNELS[row].busy_us[prefix][counter], rel=2e-4
        )
    assert [chip.name for chip in profile.chips] == ["Ascend910B3", "Ascend910_9372"]


def test_an_idle_side_is_missing_where_msprof_prints_zero(profile):
    assert profile.tasks["aiv_vec_ratio"][:4].isna().tolist() == [True, False, False, True]
    assert profile.tasks["cube_utilization"][:4].isna().tolist() == [False, True, False, True]
    printed = profile.op_summary()
    assert printed["aiv_vec_ratio"][0] == printed["cube_utilization(%)"][1] == 0
    assert pd.isna(printed["aiv_vec_ratio"][3])


def test_times_are_missing_without_blocks_and_recovered_with_them(level0, profile):
    bare = anb.load(level0)
    assert bare.tasks["type"].equals(bare.tasks["name"])
    assert bare.tasks[["blocks", "aicore_time", "aic_mac_time", "aiv_time"]].isna().all(axis=None)
    assert bare.tasks["aic_mac_ratio"].equals(profile.tasks["aic_mac_ratio"])
    assert all(
        words in notes(bare)
        for words in ("No block count", "blocks=", "--task-time=l1", "40 per-block")
    )
    given = anb.load(level0, blocks={kernel.name: kernel.blocks for kernel in KERNELS})
    pd.testing.assert_frame_equal(given.tasks.filter(like="ai"), profile.tasks.filter(like="ai"))
    assert "No block count" not in notes(given)
    assert (given.op_summary()["aic_mac_time(us)"].dropna() == 0).all()
    assert "too low" in notes(anb.load(level0, blocks=1))


def test_blocks_never_replace_a_recorded_count(dump, profile):
    pd.testing.assert_frame_equal(anb.load(dump, blocks=3).tasks, profile.tasks)


@pytest.mark.parametrize("blocks", [0, -1, 2.5, "20", True, {"aclnnAdd": 0}, {"aclnnAd": 4}])
def test_bad_blocks(level0, blocks):
    with pytest.raises(anb.AscendError, match="blocks"):
        anb.load(level0, blocks=blocks)


def test_absurd_cycles_and_overflow_are_flagged(dump):
    assert not any(word in notes(anb.load(dump)) for word in ("absurd", "overflow"))
    counters = records(dump, rec.PMU)
    counters["cycles"][0], counters["flags"][1] = 7 * 10**12, 4
    assert "absurd for 1 task (aclnnMatmul_MatMulV3)" in notes(anb.load(dump))
    assert "overflowed in 1 task (aclnnAdd)" in notes(anb.load(dump))


@pytest.mark.parametrize(("form", "factor"), [(rec.OLD_CLOCKS, 2), (rec.NEW_CLOCKS, 1)])
def test_a_clock_change(dump, form, factor):
    before = anb.load(dump).tasks["aic_mac_time"]
    change = np.zeros(1, form.dtype)
    change["count"], change["entries"][0, 0] = 1, (records(dump, rec.PMU)["end"][1], 900)
    change.tofile(dump / f"device_0/data/{form.stem}.0.slice_0")
    profile = anb.load(dump)
    assert_allclose(profile.tasks["aic_mac_time"][[0, 4]], before[[0, 4]] * [1, factor])
    assert_allclose(
        profile.evaluate("freq = logged_freq\naic_mac_time").frame["value"][4], 2 * before[4]
    )
    assert "900 MHz" in notes(profile)


def test_task_ids_wrap(tmp_path):
    tasks = anb.load(write(tmp_path / "PROF", [*KERNELS[:2], KERNELS[3]], rounds=22_000)).tasks
    assert tasks["task"][65_536] == 0
    assert tasks["type"].tolist() == ["MatMulV3", "Add", "Sort"] * 22_000
    assert tasks["aic_total_cycles"].notna().tolist() == [True, False, False] * 22_000


def test_slices_join_in_numeric_order_wherever_they_are_cut(dump, profile):
    expected = profile.tasks
    for form in (rec.PMU, rec.TASK_LOG, rec.TENSORS):
        file = stream(dump, form)
        data = file.read_bytes()
        for part in file.parent.glob(f"{file.name}*"):
            part.unlink()
        for number, piece in ((9, data[:777]), (10, data[777:800]), (11, data[800:])):
            file.with_name(f"{file.name[:-1]}{number}").write_bytes(piece)
    pd.testing.assert_frame_equal(anb.load(dump).tasks, expected)


@pytest.mark.parametrize(
    ("kept", "words", "tasks"),
    [(slice(None, -70), "truncated", slice(11)), (slice(70, None), "older data", slice(1, 12))],
)
def test_a_cut_log_gives_the_whole_tasks_and_a_note(dump, profile, kept, words, tasks):
    expected, file = profile.tasks["start_ns"][tasks], stream(dump, rec.TASK_LOG)
    file.write_bytes(file.read_bytes()[kept])
    assert anb.load(dump).tasks["start_ns"].tolist() == expected.tolist()
    assert words in notes(anb.load(dump))


@pytest.mark.parametrize(
    ("lost", "words", "count"),
    [
        ("ffts_profile*", "--aic-metrics=PipeUtilization", 12),
        ("sample.json", "counters cannot be named", 12),
        ("start_info.0", "own zero", 12),
        ("*node_basic_info*", "types and block counts are unknown", 12),
        ("*hash_dic*", "lacks the text", 12),
        ("*task_track*", "no names", 9),
        ("stars_soc*", "no task log", 0),
    ],
)
def test_a_lost_file_costs_only_its_part(dump, profile, lost, words, count):
    durations = set(profile.tasks["duration_us"])
    for file in dump.rglob(lost):
        file.unlink()
    rest = anb.load(dump)
    assert len(rest.tasks) == len(rest.op_summary()) == count
    assert set(rest.tasks["duration_us"]) <= durations
    assert words in notes(rest)


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("info.json.0", b'{"platform_version": "5", "Devi', "info.json.0 is truncated"),
        ("info.json.0", b'{"platform_version": "9"}', "platform 9"),
        ("info.json.0", b'{"platform_version": "5"}', "hwts_frequency"),
        ("data/stars_soc.data.0.slice_0", b"not a log" * 99, "not a task log"),
    ],
)
def test_a_dump_that_cannot_be_read_says_why(dump, name, data, words):
    (dump / "device_0" / name).write_bytes(data)
    with pytest.raises(anb.AscendError, match=words):
        anb.load(dump)


def test_several_devices(dump):
    shutil.copytree(dump / "device_0", dump / "device_3")
    records(dump, rec.TASK_TRACK)["device"][6:] = 3
    profile = anb.load(dump)
    assert profile.tasks["device"].tolist() == [0] * 6 + [3] * 6
    assert profile.tasks["aic_mac_ratio"].count() == 6
    assert anb.load(dump / "device_3").tasks["task"].tolist() == list(range(6, 12))


def test_a_310b_has_one_side_and_does_not_count_the_vector_unit(dump):
    edit_json(dump / "device_0/info.json.0", lambda info: info.update(platform_version="7"))
    events = {
        "ai_core_metrics": "PipeUtilization",
        "ai_core_profiling_events": "0x8,0xa,0x9,0xb,0xc,0xd,0x54,0x55",
    }
    edit_json(dump / "device_0/sample.json", lambda settings: settings.update(events))
    profile = anb.load(dump)
    printed = profile.op_summary()
    assert printed["vec_ratio"].isna().all()
    assert printed["aicore_time(us)"][0] == round(profile.tasks["aicore_time"][0], 2)
    assert printed["memory_bound"][0] > 0
    with pytest.raises(anb.AscendError, match="310B does not count vec_ratio"):
        profile.evaluate("vec_ratio")


def test_loading_writes_nothing(dump):
    before = {file: file.stat().st_mtime_ns for file in dump.rglob("*")}
    anb.load(dump).op_summary()
    assert {file: file.stat().st_mtime_ns for file in dump.rglob("*")} == before


SPANS = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 20), st.integers(0, 12)), max_size=12)


@given(SPANS, st.lists(st.tuples(st.integers(0, 2), st.integers(0, 33)), max_size=12))
def test_a_record_belongs_to_the_innermost_interval(spans, points):
    keys, starts, lengths = np.array(spans, np.uint64).reshape(-1, 3).T
    found = Timeline(keys, starts).enclosing(
        starts + lengths, *np.array(points, np.uint64).reshape(-1, 2).T
    )
    for (key, time), own in zip(points, found, strict=True):
        holding = [(s, at) for at, (k, s, n) in enumerate(spans) if k == key and s <= time <= s + n]
        assert own == max(holding, default=(0, -1))[1]


@pytest.mark.parametrize(
    ("number", "expected"), [(1, [0, 0, 1, 1, 1, 0]), (65535, [0, 0, 0, 0, 1, 0])]
)
def test_tasks_between_a_wrap_and_its_flip_count_as_wrapped(number, expected):
    streams, tasks, times = np.array(
        [[1, 1, 1, 1, 1, 2], [0, 65535, 0, 1, 3, 0], [1, 2, 3, 4, 6, 7]], np.uint64
    )
    flip = {"stream": 1, "time": 5, "task": 2, "flip": number}
    assert (
        batches(
            streams, tasks, times, {k: np.array([v], np.uint64) for k, v in flip.items()}
        ).tolist()
        == expected
    )


TENSOR = st.tuples(
    st.integers(0, 1), st.integers(0, 2), st.lists(st.sampled_from([1, 2, 2**32 - 1]), max_size=8)
)


@given(st.lists(st.lists(TENSOR, max_size=7), max_size=8))
def test_kernels_that_share_some_fields_keep_their_own_text(kernels):
    parts = [(at, own[n : n + 5]) for at, own in enumerate(kernels) for n in (0, 5) if len(own) > n]
    found = np.zeros(len(parts), rec.TENSORS.dtype)
    for record, (_, own) in zip(found, parts, strict=True):
        record["count"] = len(own)
        for slot, (way, dtype, shape) in enumerate(own):
            record["tensors"][slot, : 3 + len(shape)] = [way, 2, dtype, *shape]
    columns = tensors.describe(found, np.array([at for at, _ in parts], np.intp), len(kernels))
    names = rec.enumeration("data_type")
    for at, kernel in enumerate(kernels):
        for number, way in enumerate(["input", "output"]):
            own = [(dtype, shape) for side, dtype, shape in kernel if side == number]
            texts = [columns[f"{way}_{what}"][at] for what in ("shapes", "dtypes")]
            shapes = ";".join(",".join(map(str, shape)) for _, shape in own)
            dtypes = ";".join(names[dtype] for dtype, _ in own)
            assert texts == [f'"{shapes}"', dtypes] if own else pd.isna(texts).all()


def test_only_names_that_start_with_lccl_are_left_out(tmp_path):
    names = ["Lcc", "Lccl", "LcclAllReduce", "Lccl归约", "Lccm", "aLccl"]
    dump = write(tmp_path / "PROF", [replace(KERNELS[1], name=name) for name in names], rounds=1)
    assert anb.load(dump).tasks["name"].tolist() == ["Lcc", "Lccm", "aLccl"]
