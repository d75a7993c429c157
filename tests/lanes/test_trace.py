"""The checks follow the "Trace Event Format" document, which docs/sources.md names."""

import json
from collections import Counter, defaultdict
from decimal import Decimal

import pytest

import ascend_nb as anb
from tests.lanes.tasks import EPOCH_NS, TASKS, profile_of
from tests.reference import shared

REQUIRED = {
    "X": {"name", "cat", "ts", "dur", "pid", "tid"},
    "M": {"name", "pid", "args"},
    "C": {"name", "ts", "pid", "args"},
    "s": {"name", "cat", "id", "ts", "pid", "tid"},
    "f": {"name", "cat", "id", "ts", "pid", "tid", "bp"},
}
METADATA = {
    "process_name": "name",
    "thread_name": "name",
    "process_sort_index": "sort_index",
    "thread_sort_index": "sort_index",
}


def checked(profile, path):
    """The file's events and notes, once they are seen to follow the format."""
    profile.save_trace(path)
    trace = json.loads(path.read_text(), parse_float=Decimal, parse_constant=pytest.fail)
    assert trace["displayTimeUnit"] in ("ms", "ns")
    threads, flows = defaultdict(list), defaultdict(list)
    for event in trace["traceEvents"]:
        assert REQUIRED[event["ph"]] <= event.keys()
        assert event.get("ts", 0) >= 0
        if event["ph"] == "X":
            threads[event["pid"], event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
        elif event["ph"] in "sf":
            flows[event["cat"], event["id"]].append(event)
        elif event["ph"] == "M":
            assert list(event["args"]) == [METADATA[event["name"]]]
        else:
            assert all(isinstance(value, int | Decimal) for value in event["args"].values())
    for slices in threads.values():  # the slices of a thread must nest
        open_ends = []
        for start, end in slices:
            open_ends = [own for own in open_ends if own > start]
            assert all(end <= own for own in open_ends)
            open_ends.append(end)
    for pair in flows.values():
        assert [event["ph"] for event in pair] == ["s", "f"]
        assert pair[0]["ts"] <= pair[1]["ts"]
        assert pair[1]["bp"] == "e"
        for event in pair:  # each end binds to a slice that encloses it, and an end is exclusive
            ts, slices = event["ts"], threads[event["pid"], event["tid"]]
            assert any(a <= ts < b or a == ts == b for a, b in slices)
    named = {(e["pid"], e["tid"]) for e in trace["traceEvents"] if e["name"] == "thread_name"}
    assert named == set(threads)
    return trace["traceEvents"], trace["otherData"]


def tasks_in(events, about):
    zero = int(about["zero_ns"])
    own = (event for event in events if event.get("cat") == "tasks")
    return sorted((e["name"], zero + int(e["ts"] * 1000), int(e["dur"] * 1000)) for e in own)


def test_tasks_keep_their_nanoseconds_even_where_they_overlap(tmp_path):
    tasks = [*TASKS, ("Mix1", 65_000, 20_000, 2, 2)]
    events, about = checked(profile_of(tmp_path / "run", tasks), tmp_path / "trace.json")
    assert tasks_in(events, about) == sorted((n, EPOCH_NS + s, d) for n, s, d, *_ in tasks)
    assert about["origin"] == "measured"


def test_a_sample_says_that_it_is_synthetic(tmp_path):
    events, about = checked(anb.load(anb.sample()), tmp_path / "trace.json")
    assert len(tasks_in(events, about)) == len(anb.load(anb.sample()).tasks)
    assert all("(synthetic)" in e["args"]["name"] for e in events if e["name"] == "process_name")


@pytest.mark.parametrize("name", ["raw-matmul", "cnn-text-level1/rank0_ascend_pt"])
def test_a_real_profile(name, tmp_path):
    profile = anb.load(shared("step/real") / name)
    tasks = profile.tasks
    lengths = (tasks["duration_us"] * 1000).round()
    expected = sorted(zip(tasks["name"], tasks["start_ns"], lengths, strict=True))
    assert tasks_in(*checked(profile, tmp_path / "trace.json")) == expected


def test_a_refusal_writes_nothing(tmp_path):
    (tmp_path / "op_summary.csv").write_text("Op Name,OP Type,Task Duration(us)\na,Add,3\n")
    with pytest.raises(anb.AscendError, match="needs start times"):
        anb.load(tmp_path).save_trace(tmp_path / "trace.json")
    assert not (tmp_path / "trace.json").exists()


def test_arrows_that_go_back_in_time_are_counted(tmp_path):
    profile = anb.load(shared("step/real/cnn-text-level1/rank1_ascend_pt"))
    events, about = checked(profile, tmp_path / "trace.json")
    arrows = Counter(event["name"] for event in events if event["ph"] == "s")
    assert sorted(arrows.values()) == [191 - 36, 191]
    assert "Arrows left out: 36 of 191 " in about["notes"][-1]
