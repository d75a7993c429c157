"""The pipeline simulation at 10,000 and at 100,000 ops. Linear growth is a ratio of 10."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ascend_nb import latency
from benchmarks.harness import Context, interleaved, ratio, timed

Graph = tuple[dict[str, Any], list[dict[str, Any]]]


def _chain(ops: int) -> Graph:
    kernel = latency.elementwise((64 * ops // 5, 256))
    return kernel.tiles, kernel.ops


def _fan(ops: int) -> Graph:
    """Half of the ops write one tile and the rest read it, which is quadratic if done naively."""
    tile = {"space": "UB", "shape": (64, 64), "dtype": "f16"}
    tiles = {"hub": tile} | {f"g{n}": tile | {"space": "GM"} for n in range(ops)}
    loads = [{"op": "COPY_IN", "in": [f"g{n}"], "out": ["hub"]} for n in range(ops // 2)]
    stores = [{"op": "COPY_OUT", "in": ["hub"], "out": [f"g{n}"]} for n in range(ops // 2, ops)]
    return tiles, loads + stores


def _analyse(graph: Graph) -> None:
    timeline = latency.simulate(*graph)
    assert not timeline.deadlock
    assert timeline.pipes["ops"].sum() == len(graph[1]) >= len(timeline.critical_path)


def run(context: Context) -> Iterator[str]:
    cases: dict[str, Callable[[int], Graph]] = {
        "Elementwise chain": _chain,
        "One shared tile": _fan,
    }
    for label, make in cases.items():
        small, large = (partial(_analyse, make(ops)) for ops in (10_000, 100_000))
        few, many = interleaved(context.rounds, timed(small, 10), timed(large))
        yield ratio(f"{label}, time of 100,000 ops over 10,000", many, few, at_most=13)
