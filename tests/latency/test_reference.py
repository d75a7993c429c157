"""Against the results of the vendor's simulator."""

import warnings

from ascend_nb.latency import op_cycles, simulate
from ascend_nb.latency.api import MODEL, PIPE_OF
from tests.latency.graphs import column
from tests.reference import facts, json_lines

FACTS = "latency/facts/op_latency.json"


def test_every_vector():
    vectors, known = json_lines("latency/reference/op_cycles.jsonl"), facts(FACTS)
    assert len(vectors) > 600
    for vector in vectors:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            found = op_cycles(vector["op"], vector["shapes"], vector["dtype"], vector["arch"])
        assert found == vector["cycles"], vector
        assert found.fallback == (vector["op"] not in known["arch"][vector["arch"]])
        assert bool(caught) == (vector["op"] not in known["pipe_of_op"] | known["fallback_latency"])


def test_every_timeline():
    graphs = json_lines("latency/reference/timelines.jsonl")
    assert len(graphs) > 20
    for graph in graphs:
        ops = [{key: each[key] for key in ("op", "in", "out")} for each in graph["ops"]]
        found = simulate(graph["tiles"], ops, graph["arch"])
        assert (found.total_cycles, found.deadlock) == (graph["total_cycles"], graph["deadlock"])
        assert bool(found.problems) == graph["deadlock"]
        for name in ("start", "end"):
            assert column(found, name) == [each[name] for each in graph["ops"]], graph["name"]
        assert list(found.frame["pipe"]) == [each["pipe"] for each in graph["ops"]]


def test_the_tables_hold_every_fact():
    known = facts(FACTS)
    assert {arch: len(rows) for arch, rows in MODEL["line"].items()} == {"A2A3": 40, "A5": 25}
    for arch, rows in known["arch"].items():
        assert MODEL["line"][arch] == {op: [r["slope"], r["intercept"]] for op, r in rows.items()}
    names = {pipe.removeprefix("PIPE_").removeprefix("SIM_"): pipe for pipe in MODEL["pipe"]}
    assert {op: names[p] for op, p in known["pipe_of_op"].items() if p in names} == PIPE_OF
    assert MODEL["capacity"] == known["simulator_capacity_bytes"]
    for op, bases in known["fallback_latency"].items():
        for dtype, base in bases.items():
            arch = next((arch for arch, rows in known["arch"].items() if op not in rows), None)
            assert arch is None or op_cycles(op, [(1, 1)], dtype, arch) == base + 1
    for op in known["pipe_of_op"]:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            op_cycles(op, [(1, 1)], "f16")
