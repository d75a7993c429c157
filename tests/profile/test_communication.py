import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascend_nb as anb
from tests.reference import shared

OUTPUT = "ASCEND_PROFILER_OUTPUT"
GROUP_5 = "5862276114690318097"
"""The id that real captures give the group called group_name_5."""
HEADER = "Step Id,Name,Type,Accelerator Core,Start Time(us),Duration(us)"


def real(name, rank=0):
    (folder,) = shared(f"step/real/{name}").glob(f"rank*{rank}_ascend_pt")
    return folder


def moved(mb, ms):
    return {"Transit Size(MB)": mb, "Transit Time(ms)": ms}


def entry(start_us, elapse_ms, transit_ms=0, wait_ms=0, **transports):
    times = {"Start Timestamp(us)": start_us, "Elapse Time(ms)": elapse_ms}
    times |= {"Transit Time(ms)": transit_ms, "Wait Time(ms)": wait_ms}
    return {"Communication Time Info": times, "Communication Bandwidth Info": transports}


def link(mb, ms, op="", transport="HCCS"):
    return {"Transport Type": transport, **moved(mb, ms), "Op Name": op}


def capture(folder, kernels=None, ops=None, matrix=None):
    output = folder / "a_ascend_pt" / OUTPUT
    output.mkdir(parents=True, exist_ok=True)
    if kernels:
        (output / "kernel_details.csv").write_text("\n".join([HEADER, *kernels]), "utf-8")
    for name, own in (("communication", ops), ("communication_matrix", matrix)):
        if own:
            document = {"step7": {"p2p": {}, "collective": own}}
            (output / f"{name}.json").write_text(json.dumps(document), "utf-8")
    return output.parent


KERNELS = [
    "7,mm,MatMul,AI_CORE,1000.001,300",
    "7,hcom_allReduce__097_0_1,hcom_allReduce_,HCCL,1200.001,1000",
    "7,hcom_allGather__123_0_1,N/A,HCCL,2000.001,500",
]
OPS = {
    f"hcom_allReduce__097_0_1@{GROUP_5}": entry(
        1200, 1, 0.25, HCCS=moved(4, 0.5), SDMA=moved(4, 0.5), RDMA=moved(1, 0.1)
    ),
    "hcom_allGather__123_0_1@44123": entry(2000, 0.5, HCCS=moved(2, 0.1), SDMA=moved(2, 0.1)),
    "Total Op Info": entry(0, 1.5),
}


def test_the_kernel_table_alone_gives_exposed_time_and_no_bytes(tmp_path):
    profile = anb.load(capture(tmp_path, KERNELS))
    table = profile.tables["collectives"]
    assert table["type"].tolist() == ["hcom_allReduce_", "hcom_allGather_"]
    assert table["group"].tolist() == ["097", "123"]
    assert table["exposed_us"].tolist() == [900, 300]  # their overlap counts once
    assert table[["bytes", "transfer_us", "wait_us"]].isna().all(axis=None)
    assert "Level1" in " ".join(profile.evaluate("x = SUM(bytes)", table="collectives").notes)
    with pytest.raises(anb.AscendError, match="Level1"):
        profile.tables["links"]


@pytest.mark.parametrize("kernels", [KERNELS, None])
def test_bytes_and_transfer_come_from_the_communication_file(tmp_path, kernels):
    table = anb.load(capture(tmp_path, kernels, OPS)).tables["collectives"]
    assert table["bytes"].tolist() == [5_000_000, 2_000_000]  # SDMA repeats HCCS
    assert table["transfer_us"].tolist() == [250, 100]
    assert table["wait_us"].tolist() == [750, 400]
    assert table["group"].tolist() == [GROUP_5, "44123"]
    assert table["step"].tolist() == [7, 7]
    assert table["exposed_us"].isna().all() == (kernels is None)


def test_msprof_has_no_steps_and_lists_each_op_in_its_matrix(tmp_path):
    folder = tmp_path / "PROF_1" / "analyze"
    folder.mkdir(parents=True)
    (folder / "communication.json").write_text(json.dumps(OPS), "utf-8")
    matrix = {"hcom_a@1": {"0-1": link(20, 1)}, "hcom_b@1": {"0-1": link(0.001, 1)}}
    (folder / "communication_matrix.json").write_text(json.dumps(matrix), "utf-8")
    tables = anb.load(folder.parent).tables
    assert tables["collectives"]["step"].isna().tolist() == [True, True]
    assert tables["links"]["large_gb_s"].tolist() == [20]


def test_links_have_global_ranks_and_are_judged_on_large_messages(tmp_path):
    matrix = {
        f"allreduce-total@{GROUP_5}": {"0-0": link(9, 1, "", "LOCAL"), "0-1": link(20.002, 3)},
        f"allreduce-top1@{GROUP_5}": {"0-1": link(20, 1, "a")},
        f"allreduce-middle@{GROUP_5}": {"0-1": link(20, 1, "a")},
        f"allreduce-bottom1@{GROUP_5}": {"0-1": link(0.001, 1, "b")},
        "allgather-total@9": {"0-1": link(0.001, 1)},
    }
    folder = capture(tmp_path, matrix=matrix)
    groups = {"parallel_group_info": {"group_name_5": {"global_ranks": [4, 6]}}}
    (folder / "profiler_metadata.json").write_text(json.dumps(groups), "utf-8")
    local, known = anb.load(folder).tables["links"].to_dict("records")
    assert (known["src_rank"], known["dst_rank"], known["large_gb_s"]) == (4, 6, 20)
    assert known["gb_s"] == pytest.approx(20.002 / 3)
    assert pd.isna(known["local_to"])
    assert (local["dst_rank"], local["local_to"]) == (1, "9")
    assert np.isnan(local["large_gb_s"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_renamed_file_in_another_encoding(tmp_path, encoding):
    (file := tmp_path / "sent.json").write_text(json.dumps(OPS, indent=2), encoding)
    assert anb.load(file).tables["collectives"]["bytes"].sum() == 7_000_000


def test_a_cut_file_leaves_what_the_tasks_tell(tmp_path):
    folder = capture(tmp_path, KERNELS, OPS)
    file = folder / OUTPUT / "communication.json"
    file.write_bytes(file.read_bytes()[:300])
    result = anb.load(folder).evaluate("x = SUM(exposed_us)", table="collectives")
    assert result.frame["x"].tolist() == [1200]
    assert "communication.json" in result.notes[0]
    with pytest.raises(anb.AscendError, match="truncated or damaged"):
        anb.load(file)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 60), st.integers(1, 20)), max_size=8))
def test_exposed_time_is_the_time_with_communication_and_no_compute(tmp_path_factory, tasks):
    tasks, covered = [(True, 5, 9), *tasks], {True: set(), False: set()}
    rows = []
    for talks, start, length in tasks:
        covered[talks] |= {*range(start, start + length)}
        rows.append(f"1,op,Op,{'HCCL' if talks else 'AI_CORE'},{1000 + start}.001,{length}")
    table = anb.load(capture(tmp_path_factory.mktemp("run"), rows)).tables["collectives"]
    assert table["exposed_us"].sum() == len(covered[True] - covered[False])
    assert table["exposed_us"].between(0, table["duration_us"]).all()


def test_msprofs_database_lists_hccls_own_tasks(tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "msprof_1.db")) as database:
        database.executescript("""
            CREATE TABLE STRING_IDS(id, value);
            INSERT INTO STRING_IDS VALUES (1, 'hcom_allReduce__097_0_1'), (2, 'group_name_5'),
                (3, 'Memcpy'), (4, 'Notify_Wait');
            CREATE TABLE ENUM_HCCL_LINK_TYPE(id, name);
            INSERT INTO ENUM_HCCL_LINK_TYPE VALUES (0, 'ON_CHIP'), (1, 'HCCS');
            CREATE TABLE COMMUNICATION_OP(opName, groupName, opId, startNs, endNs);
            INSERT INTO COMMUNICATION_OP VALUES (1, 2, 1, 1000000, 2000000);
            CREATE TABLE TASK(globalTaskId, startNs, endNs);
            INSERT INTO TASK VALUES (1, 0, 5000), (2, 0, 600000), (3, 0, 100000), (4, 0, 200000);
            CREATE TABLE COMMUNICATION_TASK_INFO(globalTaskId, taskType, planeId, dstRank, size,
                linkType, opId DEFAULT 1, groupName DEFAULT 2, srcRank DEFAULT 0);
            INSERT INTO COMMUNICATION_TASK_INFO(globalTaskId, taskType, planeId, dstRank, size,
                linkType) VALUES (1, 3, 0, 0, 4000000, 0), (2, 4, 1, 1, 0, 65535),
                (3, 3, 1, 1, 2000000, 1), (4, 3, 2, 2, 2000000, 1);
        """)
    tables = anb.load(file).tables
    (op,) = tables["collectives"].to_dict("records")
    assert [op[n] for n in ("group", "bytes", "transfer_us")] == [GROUP_5, 4_000_000, 100]
    assert tables["links"]["gb_s"].tolist() == [20, 10]


def test_a_traces_tasks_go_to_the_op_of_their_own_group(tmp_path):
    def event(name, tid, ts, dur, **args):
        return {"ph": "X", "name": name, "pid": 1, "tid": tid, "ts": ts, "dur": dur, "args": args}

    def copy(tid, ts, dur, size, kind):
        args = {"src rank": 0, "dst rank": 1, "transport type": "SDMA", "link type": kind}
        return event("Memcpy", tid, ts, dur, **args, **{"size(Byte)": size})

    events = [
        event("hcom_allReduce__111_0_1", 0, "1000.000", 900, alg_type="MESH"),
        event("hcom_allGather__222_0_1", 2, "1100.000", 900, alg_type="MESH"),
        copy(1, "1200.000", 100, 2_000_000, "HCCS"),
        copy(3, "1300.000", 1, 5_000_000, "ROCE"),
    ]
    (file := tmp_path / "msprof_1.json").write_text(json.dumps(events), "utf-8")
    tables = anb.load(file).tables
    assert tables["collectives"]["bytes"].tolist() == [2_000_000, 5_000_000]
    assert tables["collectives"]["transfer_us"].fillna(-1).tolist() == [100, -1]
    assert tables["links"]["gb_s"].fillna(-1).tolist() == [20, -1]  # RDMA's time is not its task's


def test_real_links_equal_the_matrix_totals():
    links = anb.load(real("cnn-text-level1")).tables["links"]
    assert links["dst_rank"].tolist() == [*range(1, 8)]
    assert links["gb_s"].agg(["min", "max"]).round(2).tolist() == [15.38, 16.00]


@pytest.mark.parametrize("name", ["cnn-text-level0", "cnn-db-level1", "llm-4rank"])
def test_real_exposed_time_adds_up_to_the_steps(name):
    profile = anb.load(real(name))
    exposed_us = profile.tables["collectives"]["exposed_us"].sum()
    assert exposed_us == pytest.approx(profile.steps()["communication_us"].sum(), abs=0.01)


@pytest.mark.parametrize("rank", [1, 2])
def test_real_json_and_analysis_database_agree(rank):
    output = real("llm-4rank", rank) / OUTPUT
    database = anb.load(output / "analysis.db").tables
    for name, file in (("collectives", "communication"), ("links", "communication_matrix")):
        text = anb.load(output / f"{file}.json").tables[name]
        pd.testing.assert_frame_equal(text, database[name])


@pytest.mark.parametrize(
    ("form", "file"), [("db", "ascend_pytorch_profiler_0.db"), ("text", "trace_view.json")]
)
def test_real_subtasks_give_what_the_profilers_analysis_gives(tmp_path, form, file):
    folder = real(f"cnn-{form}-level1")
    shutil.copy(folder / OUTPUT / file, tmp_path)
    for name, columns in (("collectives", ["name"]), ("links", ["dst_rank", "large_gb_s"])):
        own, theirs = (
            anb.load(path).tables[name][[*columns, "bytes", "transfer_us"]]
            for path in (tmp_path, folder)
        )
        pd.testing.assert_frame_equal(own, theirs, rtol=1e-5)


def test_real_ranks_without_a_kernel_table_give_their_links():
    many = anb.load_many(real("llm-4rank").parent, table="links")
    found = many.evaluate("mb = SUM(bytes) / 1e6", ["src_rank", "dst_rank"], "bytes > 1e6").frame
    pairs = {(0, 1), (2, 3), (0, 2), (1, 3)}
    assert {*zip(found["src_rank"], found["dst_rank"], strict=True)} == pairs | {
        pair[::-1] for pair in pairs
    }


def test_a_rank_with_only_the_analysis_database_gives_its_steps(tmp_path):
    fields = "step, computing, communication_not_overlapped, overlapped, free, preparing"
    with closing(sqlite3.connect(tmp_path / "analysis.db")) as database, database:
        database.execute(f"CREATE TABLE StepTraceTime ({fields})")
        database.execute("INSERT INTO StepTraceTime VALUES ('50', 10, 20, 4, 5.5, 7)")
    (step,) = anb.load(tmp_path / "analysis.db").steps().to_dict("records")
    assert (step["step"], step["span_us"], step["communication_us"]) == (50, 35.5, 20)
    assert (step["overlapped_us"], step["preparing_us"], step["device"]) == (4, 7, None)


def test_real_step_totals_are_the_same_in_both_forms():
    output = real("llm-4rank", 1) / OUTPUT
    text, database = (anb.load(output / n).steps() for n in ("step_trace_time.csv", "analysis.db"))
    pd.testing.assert_frame_equal(text, database, rtol=0, atol=1)


def test_a_cut_matrix_gives_way_to_the_trace(tmp_path):
    matrix = {f"allreduce-total@{GROUP_5}": {"0-1": link(4, 0.5)}}
    folder = capture(tmp_path, KERNELS, matrix=matrix)
    file = folder / OUTPUT / "communication_matrix.json"
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(anb.AscendError, match="truncated or damaged"):
        anb.load(folder).tables["links"]
    args = {"src rank": 0, "dst rank": 1, "transport type": "SDMA", "link type": "HCCS"}
    op = {"ph": "X", "name": "hcom_allReduce__097_0_1", "ts": "1200.000", "dur": 900}
    copy = op | {"name": "Memcpy", "tid": 1, "dur": 100, "args": args | {"size(Byte)": 2_000_000}}
    events = [op | {"args": {"alg_type": "MESH"}}, copy]
    file.with_name("trace_view.json").write_text(json.dumps(events), "utf-8")
    result = anb.load(folder).evaluate("x = gb_s", table="links")
    assert result.frame["x"].tolist() == [20]
    assert "communication_matrix.json" in result.notes[0]
