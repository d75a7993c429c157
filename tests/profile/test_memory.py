import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import ascend_nb as anb
from tests.profile.test_communication import KERNELS, OUTPUT, capture, real

MB, T = 2**20, 1736408883694
SAMPLES = [
    "Component,Timestamp(us),Total Allocated(MB),Total Reserved(MB),Device Type",
    f"APP,{T}000.001\t,,900,NPU:3",
    *(
        f"PTA,{T}{at}00.001\t,{size},200,NPU:3"
        for at, size in enumerate([110, 104, 134, 154, 124], 1)
    ),
    f"PTA+GE,{T}400.001\t,300,400,NPU:3",
]
LIVES = [
    "Name,Size(KB),Allocation Time(us),Release Time(us),Device Type",
    f"aten::mm,10240,{T}100.001\t,,NPU:3",
    f"aten::old,6144,,{T}200.001\t,NPU:3",
    f"<b>mul,30720,{T}300.001\t,{T}500.001\t,NPU:3",
    f"aten::mm,20480,{T}400.001\t,,NPU:3",
    f"cann::Conv,9999,{T}300.001\t,{T}900.001\t,NPU:3",
]
MODULES = [
    "Component,Timestamp(us),Total Reserved(MB),Device",
    *(f"{name},{T}000.001\t,{mb},NPU:3" for name, mb in (("HCCL", 400), ("APP", 200), ("CCE", 0))),
]


def written(folder, samples=SAMPLES, lives=LIVES, modules=MODULES):
    root = capture(folder, KERNELS)
    files = {"memory_record": samples, "operator_memory": lives, "npu_module_mem": modules}
    for name, lines in files.items():
        if lines:
            (root / OUTPUT / f"{name}.csv").write_text("\n".join(lines), "utf-8")
    return root


def pairs(table):
    return [(name, size / MB) for name, size in table.iloc[:, :2].to_numpy()]


def test_the_peak_and_who_held_it(tmp_path):
    peak = anb.load(written(tmp_path)).memory_peak()
    assert (peak.bytes, peak.time_ns, peak.device) == (154 * MB, T * 10**6 + 400_001, 3)
    assert (peak.reserved_bytes, peak.process_bytes) == (200 * MB, 900 * MB)
    before = "(held before the capture)"
    assert pairs(peak.holders) == [(before, 94), ("<b>mul", 30), ("aten::mm", 30)]
    assert pairs(peak.outside) == [("HCCL", 400)]
    assert "<b>mul" not in peak._repr_html_()


def test_a_time_outside_the_capture_is_missing(tmp_path):
    lives = anb.load(written(tmp_path)).tables["allocations"].set_index("name")
    assert pd.isna(lives.loc["aten::old", "start_ns"])
    assert lives.loc["aten::mm", "end_ns"].isna().all()
    assert lives.loc["Conv", ["component", "life_us"]].tolist() == ["GE", 600]


def test_unknown_owners_are_not_called_old(tmp_path):
    peak = anb.load(written(tmp_path / "a", lives=None)).memory_peak()
    assert pairs(peak.holders) == [("(not recorded)", 154)]
    assert "operator_memory.csv" in peak.notes[0]
    cut = anb.load(written(tmp_path / "b", lives=LIVES[:2])).memory_peak()
    assert "upper bound" in cut.notes[-1]
    # The allocator fell to 104 MiB before the peak, so no more than that is older.
    assert pairs(cut.holders) == [
        ("(held before the capture)", 104),
        ("(not recorded)", 40),
        ("aten::mm", 10),
    ]
    assert cut.holders["bytes"].sum() == 154 * MB


def test_no_samples_names_the_capture_option(tmp_path, profile):
    for lacking in (profile, anb.load(written(tmp_path, samples=None))):
        with pytest.raises(anb.AscendError, match="profile_memory=True"):
            lacking.memory_peak()
    with pytest.raises(anb.AscendError, match="on device 1"):
        anb.load(written(tmp_path)).memory_peak(device=1)


def test_a_renamed_file_from_a_spreadsheet(tmp_path):
    lines = [line.replace(",", ";").replace(".", ",") for line in SAMPLES]
    (file := tmp_path / "sent.csv").write_text("\r\n".join(lines), "utf-16")
    peak = anb.load(file).memory_peak()
    assert (peak.bytes, peak.time_ns) == (154 * MB, T * 10**6 + 400_001)


def test_msprofs_text_and_database_agree(tmp_path):
    text = tmp_path / "PROF_1" / "mindstudio_profiler_output"
    text.mkdir(parents=True)
    files = {
        "memory_record": "Device_id,Component,Timestamp(us),Total Allocated(KB),Total Reserved(KB)"
        "\n0,GE,1.000,2,8\n0,GE,2.000,5,8\n0,GE,3.500,3,8",
        "operator_memory": "Device_id,Name,Size(KB),Allocation Time(us),Duration(us)"
        "\n0,a,2,1.000,2.5\n0,b,3,2.000,",
        "npu_mem": "Device_id,event,ddr(KB),hbm(KB),memory(KB),timestamp(us)"
        "\n0,APP,0,20,20,1.500\n0,Device,0,90,90,1.500",
    }
    for name, lines in files.items():
        (text / f"{name}_20260101000000.csv").write_text(lines, "utf-8")
    with closing(sqlite3.connect(file := tmp_path / "msprof_1.db")) as database:
        database.executescript("""
            CREATE TABLE STRING_IDS(id, value);
            INSERT INTO STRING_IDS VALUES (1, 'a'), (2, 'b'), (3, 'allocate'), (4, 'release'),
                (5, 'GE'), (6, 'app'), (7, 'device');
            CREATE TABLE TASK(globalTaskId);
            CREATE TABLE NPU_MEM(type, ddr, hbm, timestampNs, deviceId);
            INSERT INTO NPU_MEM VALUES (6, 0, 20480, 1500, 0), (7, 0, 92160, 1500, 0);
            CREATE TABLE NPU_OP_MEM(operatorName, addr, type, size, timestampNs, totalAllocate,
                totalReserve, component, deviceId);
            INSERT INTO NPU_OP_MEM VALUES (1, 64, 3, 2048, 1000, 2048, 8192, 5, 0),
                (2, 4096, 3, 3072, 2000, 5120, 8192, 5, 0),
                (1, 64, 4, 2048, 3500, 3072, 8192, 5, 0);
        """)
    exported, stored = anb.load(text.parent), anb.load(file)
    for name in ("memory", "allocations"):
        pd.testing.assert_frame_equal(exported.tables[name], stored.tables[name])
    assert stored.memory_peak().holders["bytes"].tolist() == [3072, 2048]


def test_the_real_peak():
    peak = anb.load(real("llm-4rank")).memory_peak()
    holders = dict(pairs(peak.holders))
    assert peak.bytes / MB == pytest.approx(10_282.75, abs=0.01)
    assert holders["(held before the capture)"] == pytest.approx(4_304.96, abs=0.01)
    assert holders["aten::matmul"] == pytest.approx(2_208, abs=0.5)
    assert peak.holders["bytes"].sum() == peak.bytes


def test_real_text_and_database_runs_of_one_job_agree():
    text, database = (anb.load(real(f"cnn-{form}-level1")) for form in ("text", "db"))
    for name in ("holders", "outside"):
        pd.testing.assert_frame_equal(*(getattr(p.memory_peak(), name) for p in (text, database)))
    keys = ["component", "name"]
    totals = (p.tables["allocations"].groupby(keys)["bytes"].sum() for p in (text, database))
    pd.testing.assert_series_equal(*totals)


def test_added_totals_and_letter_case_change_nothing(tmp_path):
    clean = anb.load(written(tmp_path / "clean")).tables
    lives = [LIVES[0], ",KB,us,us,", *LIVES[1:], "Total,99999,,,"]
    samples = [line.replace("APP", "app").replace("PTA", "pta") for line in SAMPLES]
    edited = anb.load(written(tmp_path / "edited", samples, lives)).tables
    for name in ("memory", "allocations"):
        pd.testing.assert_frame_equal(edited[name], clean[name])
