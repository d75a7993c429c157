import gzip
import json
import pickle
import re
import shutil

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascend_nb as anb
from ascend_nb.profile import recording
from ascend_nb.profile.readers.trace import stream
from tests.reference import shared
from tests.traces import EPOCH_NS, Capture, training

KEYS = ["name", "host_op", "module", "source", "phase"]
CNN = "step/real/cnn-text-level1/rank0_ascend_pt"


def places(profile):
    table = profile.hotspots(KEYS).set_index("name")[KEYS[1:]]
    return {name: [*row] for name, row in table.astype(object).fillna("").iterrows()}


@pytest.fixture(params=["trace", "database"])
def profile(request, tmp_path):
    return anb.load(getattr(training(), request.param)(tmp_path))


def test_a_kernel_leads_to_its_op_module_line_and_phase(profile):
    assert places(profile) == {
        "MatMul": ["aten::linear", "Linear_0", "/job/model.py:7", "forward"],
        "Relu": ["aten::relu", "Net_0", "/job/model.py:8", "forward"],
        "MatMulGrad": ["MmBackward0", "Linear_0", "/job/model.py:7", "backward"],
        "Add": ["aten::add_", "", "/job/train.py:30", "optimizer"],
        "Mul": ["aten::mul_", "", "", "optimizer"],
        "Zero": ["aten::zero_", "", "", "optimizer"],
        "Orphan": ["", "", "", ""],
    }
    assert "source is known for 8 of 14 tasks" in " ".join(profile.hotspots("source").notes)
    backward = profile.evaluate("SUM(duration_us)", where='phase == "backward"')
    assert backward.frame.iloc[0, -1] == 600
    assert profile.compare(profile, by="host_op")["status"].eq("both").all()
    (place,) = profile.explain("MatMulGrad").call_stacks.to_dict("records")
    assert place["stack"].splitlines()[1] == "/job/model.py(7): forward"


def test_each_gap_has_its_cause(profile):
    gaps = profile.tables["gaps"].query("step == 1")
    assert gaps[["name", "duration_us", "host_us", "cause"]].fillna(-1).values.tolist() == [
        ["Relu", 700, 680, "python"],
        ["MatMulGrad", 420, 400, "synchronisation"],
        ["Add", 2180, 2130, "compiling"],
        ["Mul", 500, 0, "queue"],
        ["Zero", 600, 0, "copy"],
        ["Orphan", 500, -1, "unknown"],
        ["MatMul", 2300, 2280, "data loading"],
    ]
    assert gaps["cause_source"].dropna().tolist() == ["/job/train.py:20"]
    assert gaps["start_ns"].iloc[0] == EPOCH_NS + 2_400_000


def test_steps_and_calls(profile):
    steps = profile.steps()[["step", "span_us", "compute_us", "idle_us", "preparing_us"]]
    assert steps.values.tolist() == [[1, 10_000, 2800, 7200, 2200], [2, 7700, 2800, 4900, 2200]]
    calls = profile.tables["host"].query("step == 2").set_index("name")
    assert calls.loc["aten::linear", ["level", "thread", "self_us"]].tolist() == [
        "framework",
        11,
        60,
    ]
    assert calls.query("thread == 11")["self_us"].sum() == 9999


def test_both_forms_give_the_same_tables(tmp_path):
    text, database = (
        anb.load(write(tmp_path)) for write in (training().trace, training().database)
    )
    for name in ("host", "gaps"):
        pd.testing.assert_frame_equal(text.tables[name], database.tables[name])
    assert places(pickle.loads(pickle.dumps(database))) == places(text)


def test_findings_share_the_idle_time(profile):
    savings = profile.findings().groupby("rule")["at_stake_us"].sum()
    own = {"host_bound": 1360, "synchronisation": 800, "data_loading": 2280, "op_compiling": 4260}
    alone = profile.findings(anb.Rules().without(*own)).set_index("rule")["at_stake_us"]
    assert savings[[*own]].to_dict() == own
    assert savings[[*own, "host_gaps"]].sum() == pytest.approx(alone["host_gaps"])
    checks = profile.checks().set_index("rule")["at_stake_us"]
    assert checks["host_gaps"] == pytest.approx(savings["host_gaps"])


def test_two_rules_on_the_same_gaps_share_them(profile):
    rule = {"table": "gaps", "by": "device", "value": "COUNT()", "threshold": 0}
    rules = anb.Rules({}).add("all", at_stake="duration_us", **rule)
    rules = rules.add("copies", applies='cause == "copy"', at_stake="duration_us / 2", **rule)
    rules = rules.add("again", at_stake="duration_us", **rule)
    found = profile.findings(rules)[["rule", "at_stake_us"]]
    assert found.values.tolist() == [["all", 12_100 - 600], ["copies", 600]]


def test_without_the_host_nothing_is_guessed(tmp_path):
    anb.load(training().trace(tmp_path)).op_summary().to_csv(
        file := tmp_path / "sent.csv", index=False
    )
    profile = anb.load(file)
    assert set(profile.tables["gaps"]["cause"]) == {"unknown"}
    assert profile.hotspots("source")["source"].isna().all()
    needs = profile.checks().set_index("rule").loc["data_loading"]
    assert needs["outcome"] == "not collected"
    assert "ProfilerActivity.CPU" in needs["needs"]
    with pytest.raises(anb.AscendError, match=r"ProfilerActivity\.CPU"):
        profile.tables["host"]


@pytest.fixture
def folder(tmp_path):
    (output := tmp_path / "job_ascend_pt" / "ASCEND_PROFILER_OUTPUT").mkdir(parents=True)
    tasks = anb.load(training().trace(output)).op_summary()
    tasks.to_csv(output / "kernel_details.csv", index=False)
    return output


def test_a_large_trace_waits_until_it_is_asked_for(folder, monkeypatch):
    monkeypatch.setattr(recording, "MAX_UNASKED_BYTES", 100)
    profile = anb.load(folder.parent)
    assert "read only on request" in " ".join(profile.findings().notes)
    assert "data_loading" not in set(profile.findings()["rule"])
    assert "copy" in set(profile.tables["gaps"]["cause"])
    assert "data_loading" in set(profile.findings()["rule"])
    assert profile.steps()["step"].tolist() == [1, 2]


def test_a_damaged_trace_costs_only_the_host(folder):
    (folder / "trace_view.json").write_text("<html>")
    profile = anb.load(folder.parent)
    assert "host_gaps" in set(profile.findings()["rule"])
    with pytest.raises(anb.AscendError, match=r"trace_view\.json is not a trace"):
        profile.tables["host"]


def test_a_cut_before_the_flows_is_bridged_by_the_queue(tmp_path):
    file = training().trace(tmp_path)
    whole, text = places(anb.load(file)), file.read_text()
    file.write_text(text[: text.index("async_npu")])
    assert places(anb.load(file)) == whole
    assert "is cut off" in " ".join(anb.load(file).notes)


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.floats(0.1, 0.999), st.integers(64, 4000))
def test_any_cut_gives_the_whole_events_before_it(tmp_path_factory, share, batch):
    made = Capture()
    for number in range(30):
        made.call(f'算子 {number} "}}, {{"', number * 10, number * 10 + 5)
    file = made.trace(tmp_path_factory.mktemp("cut"))
    data = json.dumps([*made.events()], ensure_ascii=False).encode()
    file.write_bytes(data := data[: int(share * len(data))])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stream, "_BATCH_BYTES", batch)
        profile = anb.load(file)
    expected = [call[0] for call in made.calls[: data.count(b'"args": {}}')]]
    assert profile.tables["host"]["name"].tolist() == expected
    assert "is cut off" in " ".join(profile.notes)


SAVED = {
    "indented": lambda events: json.dumps(events, indent=2).encode(),
    "utf-16": lambda events: json.dumps(events).encode("utf-16"),
    "marked": lambda events: json.dumps(events).encode("utf-8-sig"),
    "wrapped": lambda events: json.dumps({"a": 1, "traceEvents": events, "b": [{}, {}]}).encode(),
    "numbers": lambda events: re.sub(r'"(\d+\.\d+)"', r"\g<1>0", json.dumps(events)).encode(),
    "odd events": lambda events: json.dumps(
        [{"ph": "C", "args": {"x": float("inf")}}, {"ph": "X", "args": 5}, *events]
    ).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_trace_that_was_saved_again(tmp_path, way):
    clean = anb.load(training().trace(tmp_path))
    (file := tmp_path / "sent.json.gz").write_bytes(
        gzip.compress(SAVED[way]([*training().events()]))
    )
    profile = anb.load(file)
    pd.testing.assert_frame_equal(profile.tables["gaps"], clean.tables["gaps"])
    assert "cut off" not in " ".join(profile.notes)


@pytest.mark.parametrize(("extra_us", "marks"), [(500, [False] * 5), (9000, [True] + [False] * 4)])
def test_warm_up_steps(tmp_path, extra_us, marks):
    steps = anb.load(training(5, extra_us).trace(tmp_path)).steps()
    assert steps["is_warm_up"].tolist() == marks


@pytest.mark.parametrize(
    "run",
    [CNN, "step/real/cnn-text-level0/rank1_ascend_pt", "step/real/five-steps_ascend_pt"]
    + [f"step/real/llm-4rank/rank_{rank}_ascend_pt" for rank in (1, 2)],
)
def test_steps_equal_the_profilers(run):
    theirs = pd.read_csv(shared(run) / "ASCEND_PROFILER_OUTPUT/step_trace_time.csv")
    names = {"step": "Step", "span_us": "Stage", "compute_us": "Computing", "idle_us": "Free"}
    names |= {"communication_us": "Communication(Not Overlapped)", "overlapped_us": "Overlapped"}
    steps = anb.load(shared(run)).steps()
    for ours, header in (names | {"preparing_us": "Preparing"}).items():
        assert steps[ours].tolist() == pytest.approx(theirs[header].tolist(), abs=1)


@pytest.mark.parametrize("part", ["", "ASCEND_PROFILER_OUTPUT/trace_view.json"])
def test_the_real_alexnet(part):
    profile = anb.load(shared(CNN) / part)
    ops = profile.hotspots("host_op").set_index("host_op")["total_us"]
    theirs = pd.read_csv(shared(CNN) / "ASCEND_PROFILER_OUTPUT/operator_details.csv")
    theirs = theirs.groupby("Name")["Device Total Duration(us)"].sum()
    for op in ("aten::conv2d", "aten::linear", "AddmmBackward0", "aten::_foreach_add_"):
        assert ops[op] == pytest.approx(theirs[op], abs=0.05)
    copies_us = 12
    assert theirs["ConvolutionBackward0"] - ops["ConvolutionBackward0"] == pytest.approx(
        copies_us, abs=0.05
    )
    assert "known for 191 of 191" in " ".join(profile.hotspots("host_op").notes)
    lines = profile.hotspots("source", 'phase != "backward"').head(2)
    assert lines["source"].str.rpartition("/")[2].tolist() == ["main.py:366", "alexnet.py:48"]
    assert lines["total_us"].tolist() == pytest.approx([2264.9, 1687.6], abs=0.05)
    gaps = profile.tables["gaps"]
    assert gaps["host_us"].sum() / gaps["duration_us"].sum() == pytest.approx(0.79, abs=0.005)


def test_a_raw_dump_gives_the_calls_of_its_trace_and_its_database(tmp_path):
    real = shared("step/real/raw-matmul")
    shutil.copytree(real, tmp_path / "PROF_1", ignore=shutil.ignore_patterns("*.db", "mind*"))
    calls = anb.load(tmp_path / "PROF_1").tables["host"]
    for file in real.rglob("msprof_*"):
        pd.testing.assert_frame_equal(anb.load(file).tables["host"], calls)
    theirs = pd.read_csv(next(real.rglob("api_statistic*")), index_col="API Name")
    ours = calls.groupby("name")["duration_us"]
    assert ours.size().to_dict() == theirs["Count"].to_dict()
    assert ours.sum().to_dict() == pytest.approx(theirs["Time(us)"].to_dict(), abs=0.01)


def test_a_real_cut_before_the_flows_is_bridged_by_the_queue(tmp_path):
    """In this release, the flow from a launch starts inside the call, and not at its start."""
    whole = shared(CNN) / "ASCEND_PROFILER_OUTPUT/trace_view.json"
    text, cut = whole.read_text("utf-8"), tmp_path / whole.name
    cut.write_text(text[: text.index("async_npu")], "utf-8")
    ours, theirs = anb.load(cut), anb.load(whole)
    assert places(ours) == places(theirs)
    pd.testing.assert_frame_equal(ours.tables["gaps"], theirs.tables["gaps"].drop(columns="rank"))


def test_a_launch_begins_with_its_call_wherever_its_flow_starts(tmp_path):
    def piece(name, pid, ts, **args):
        return {"ph": "X", "name": name, "pid": pid, "tid": 1, "ts": ts, "dur": 8, "args": args}

    flow = {"cat": "HostToDevice", "name": "HostToDevice1", "id": "1", "tid": 1}
    events = [
        piece("Add", 3, "100", connection_id=6, **{"Task Type": "AI_CORE"}),
        piece("Mul", 3, "220", connection_id=7, **{"Task Type": "AI_CORE"}),
        piece("Node@launch", 2, "200", connection_id=7, **{"Thread Id": 1}),
        flow | {"ph": "s", "pid": 2, "ts": "205"},
        flow | {"ph": "f", "pid": 3, "ts": "220"},
    ]
    (file := tmp_path / "trace_view.json").write_text(json.dumps(events))
    assert anb.load(file).tables["gaps"]["host_us"].tolist() == [92]
