"""What a graph runs on, what its ops cost there, and which weaknesses of the model that meets."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ascend_nb.chips import Chip
from ascend_nb.chips.api import catalogue, resolve
from ascend_nb.errors import AscendError, listing
from ascend_nb.latency.model import CALL_PIPE, DEFAULT_ARCH, MEANING, MODEL, SPACES, read_arch
from ascend_nb.latency.ops import FALLBACK, Shape, cost, cube_cycles
from ascend_nb.latency.pipeline.graph import Graph, Op, Operand

MATMUL_COSTS = ("cube", "vendor")


@dataclass(frozen=True)
class Target:
    """A table of coefficients, and a chip or else the vendor's simulator."""

    arch: str
    chip: Chip | None
    matmul_cost: str

    @classmethod
    def of(cls, chip: str | Chip | None, arch: str | None, matmul_cost: str) -> "Target":
        chosen = None if chip is None else resolve(chip)
        if matmul_cost not in MATMUL_COSTS:
            raise AscendError(f'matmul_cost is "cube" or "vendor", not {matmul_cost!r:.40}.')
        if arch is None:
            arch = (chosen and chosen.cost_model_arch) or DEFAULT_ARCH
        return cls(read_arch(arch), chosen, matmul_cost)

    def capacity(self, graph: Graph) -> dict[str, int]:
        if self.chip is None:
            return dict(MODEL["capacity"])
        sizes = self.chip.fit([]).capacity_bytes
        for space in {tile.space for tile in graph.tiles}.intersection(SPACES):
            if sizes[space] is None:
                raise AscendError(
                    f"The size of {space} on {self.chip.name} is unknown. "
                    f"Set it with chip.replace({space.lower()}_bytes=...)."
                )
        return {space: int(sizes[space] or 0) for space in SPACES}

    @property
    def cube(self) -> Chip:
        """The chips of one architecture all have the same cube."""
        alike = (chip for chip in catalogue().values() if chip.cost_model_arch == self.arch)
        return self.chip or next(alike)

    @property
    def clock_mhz(self) -> float:
        return float((self.chip and self.chip.clock_mhz) or MODEL["cycles_per_us"])

    def __str__(self) -> str:
        buffers = self.chip.name if self.chip else "the vendor's simulator"
        return f"{self.arch} costs, buffers of {buffers}"


class Costs:
    """The cycles of each op and their source, and the names that each weakness touches."""

    def __init__(self, graph: Graph, target: Target) -> None:
        self._target = target
        self.weaknesses: dict[str, set[str]] = {}
        if target.chip and target.chip.cost_model_arch != target.arch:
            self.weaknesses["tables"] = {target.arch}
        if target.arch in MEANING["weakness"]["inherited"]["archs"]:
            self.weaknesses["inherited"] = {target.arch}
        known: dict[tuple[object, ...], tuple[int, str]] = {}
        priced = []
        for op in graph.ops:
            operands = [graph.tiles[tile] for tile in op.reads + op.writes]
            key = (op.code, len(op.reads), *operands)
            if key not in known:
                known[key] = self._price(op, operands)
            priced.append(known[key])
        self.cycles = [cycles for cycles, _ in priced]
        self.sources = [source for _, source in priced]

    def _price(self, op: Op, operands: list[Operand]) -> tuple[int, str]:
        if op.pipe is None:
            return 0, "dropped"
        if op.pipe == CALL_PIPE or op.code in MODEL["timeline"]["one_cycle"]:
            return 1, "fixed"
        shapes, dtype = [each.shape for each in operands], operands[0].dtype
        if op.code in MEANING["matmuls"] and self._target.matmul_cost == "cube":
            if not (op.reads and op.writes):
                raise AscendError(f"The cube cost needs the inputs and the output of {op.code}.")
            return cube_cycles(shapes[0], shapes[-1], dtype, self._target.cube), "cube"
        cycles, source = cost(op.code, shapes, dtype, self._target.arch)
        for weakness in weaknesses_of(op.code, source, shapes):
            self.weaknesses.setdefault(weakness, set()).add(op.code)
        return cycles, source


def weaknesses_of(op: str, source: str, shapes: Sequence[Shape] = ()) -> list[str]:
    """The weaknesses that touch the vendor's cost of one op."""
    is_matmul = op in MEANING["matmuls"]
    is_uneven = op in MEANING["reduction"] or len(set(map(math.prod, shapes))) > 1
    touched = {
        "fallback": source == FALLBACK,
        "matmul": is_matmul,
        "smallest": is_uneven and not is_matmul,
        "flat": any(len(shape) == 1 for shape in shapes),
        "maximum": source != FALLBACK and op in MEANING["weakness"]["maximum"]["opcodes"],
    }
    return [name for name, is_touched in touched.items() if is_touched]


def cautions(touched: Mapping[str, Iterable[str]], *parts: str) -> list[str]:
    """The chosen sentences about each weakness that is touched."""
    return [
        " ".join(weakness[part] for part in parts).format(names=listing(sorted(touched[name])))
        for name, weakness in MEANING["weakness"].items()
        if name in touched
    ]
