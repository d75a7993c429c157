import json

import pytest

import ascend_nb as anb


def rank(number):
    return anb.load(anb.sample("job") / f"rank{number}_ascend_pt")


def test_every_rank_says_that_it_is_synthetic():
    assert len(anb.load_many(anb.sample("job"))) == 4
    output = anb.sample("job") / "rank1_ascend_pt" / "ASCEND_PROFILER_OUTPUT"
    for path in (output.parent, output, output / "kernel_details.csv"):
        assert "synthetic" in anb.load(path).notes[0]
    assert "synthetic" in rank(1).memory_peak().notes[0]


def test_the_others_wait_for_rank_2():
    tables = [rank(number).tables["collectives"] for number in range(4)]
    waits = [table["wait_us"].sum() for table in tables]
    assert all(waits[2] < waits[other] / 20 for other in (0, 1, 3))
    ends = [table["start_ns"] + 1000 * table["duration_us"] for table in tables]
    assert max(abs(own - ends[0]).max() for own in ends) < 10_000


def test_the_float32_logits_are_at_the_memory_peak():
    holders = rank(0).memory_peak().holders.set_index("name")["bytes"]
    assert holders["aten::_to_copy"] == 4096 * 32000 * 4


def test_the_trace_links_each_task_to_an_op_that_began_before_it():
    profile = rank(0)
    file = anb.sample("job") / "rank0_ascend_pt/ASCEND_PROFILER_OUTPUT/trace_view.json"
    events = json.loads(file.read_text(encoding="utf-8"))
    ops = {(e["tid"], e["ts"]) for e in events if e.get("cat") == "cpu_op"}
    flows = [e for e in events if e.get("cat") == "async_npu" and e["ph"] == "s"]
    assert sorted(flow["id"] for flow in flows) == profile.tasks["start_ns"].tolist()
    assert all((flow["tid"], flow["ts"]) in ops for flow in flows)
    assert all(int(flow["ts"].replace(".", "")) < flow["id"] for flow in flows)
    assert sum(event["name"] == "aten::item" for event in events) == 3 * 17


def test_links_carry_what_the_collectives_moved():
    tables = rank(3).tables
    assert tables["links"]["dst_rank"].tolist() == [0, 1, 2]
    assert tables["links"]["bytes"].sum() == tables["collectives"]["bytes"].sum()
    assert tables["links"]["gb_s"].tolist() == pytest.approx([19] * 3, rel=0.02)
