"""Saying why a simulation stopped."""

from collections.abc import Mapping

from ascend_nb.common.numbers import bytes_text
from ascend_nb.errors import listing
from ascend_nb.latency.pipeline.engine import NEVER, Simulation
from ascend_nb.locale import tr

_MOST_HOLDERS = 4


def explain(run: Simulation, capacity: Mapping[str, int]) -> list[str]:
    """A sentence for each allocator that waits. The later ones may merely follow from the first."""
    return [_stall(run, tile, capacity) for tile in run.waiting_tiles()]


def _stall(run: Simulation, waiting: int, capacity: Mapping[str, int]) -> str:
    graph = run.graph
    space, shape, dtype, size = graph.tiles[waiting]
    user = graph.describe(min(graph.producers[waiting] + graph.consumers[waiting]))
    tile = f"{graph.names[waiting]!r} ({'×'.join(map(str, shape))} {dtype})"
    facts = {
        "space": space,
        "op": user,
        "size": bytes_text(size),
        "tile": tile,
        "room": bytes_text(capacity[space]),
    }
    if size > capacity[space]:
        return tr(
            "{space} is too small: {op} needs {size} for {tile}, and all of {space} is {room}.",
            **facts,
        )
    held = [
        number
        for number, each in enumerate(graph.tiles[:waiting])
        if each.space == space and run.freed[number] == NEVER
    ]
    held.sort(key=lambda number: -graph.tiles[number].bytes)
    free = capacity[space] - sum(graph.tiles[number].bytes for number in held)
    holders = listing((_holder(run, number) for number in held), _MOST_HOLDERS)
    return tr(
        "{space} is full: {op} needs {size} for {tile}, and {free} of {room} is free. It holds "
        "{holders}.",
        free=bytes_text(free),
        holders=holders,
        **facts,
    )


def _holder(run: Simulation, tile: int) -> str:
    graph = run.graph
    due = next(
        op for op in graph.producers[tile] + graph.consumers[tile] if run.issued[op] == NEVER
    )
    size = bytes_text(graph.tiles[tile].bytes)
    return tr(
        "{tile!r} ({size}) for {op}", tile=graph.names[tile], size=size, op=graph.describe(due)
    )
