"""From a reduction, which this model costs as one op, to its schedule of vector instructions."""

import math
from typing import NamedTuple

from ascend_nb.chips import Tile
from ascend_nb.latency.model import MEANING
from ascend_nb.latency.ops import element_bytes
from ascend_nb.latency.pipeline.graph import Graph
from ascend_nb.locale import tr
from ascend_nb.schedule import Schedule, plan


def planned_on(op: str, rows: int, columns: int, dtype: str) -> Schedule:
    """The vendor's schedule, on a tile whose rows are padded as UB needs."""
    row_bytes = Tile("UB", (1, columns), dtype).total_bytes
    return plan(op, (rows, row_bytes // element_bytes(dtype)), dtype, (rows, columns))


class Reduction(NamedTuple):
    op: str
    rows: int
    columns: int
    dtype: str

    def schedule(self) -> Schedule:
        return planned_on(
            MEANING["reduction"][self.op]["schedule"], self.rows, self.columns, self.dtype
        )

    def __str__(self) -> str:
        return tr(
            "{name} of {shape} {dtype}",
            name=self.op,
            shape=f"{self.rows}×{self.columns}",
            dtype=self.dtype,
        )


def reductions(graph: Graph) -> list[Reduction]:
    """The first use of each reducing opcode."""
    found: dict[str, Reduction] = {}
    for op in graph.ops:
        if op.code in MEANING["reduction"] and op.reads and op.code not in found:
            _, shape, dtype, _ = graph.tiles[op.reads[0]]
            found[op.code] = Reduction(op.code, math.prod(shape[:-1]), shape[-1], dtype)
    return list(found.values())
