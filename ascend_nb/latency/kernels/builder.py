"""Writing a kernel as loads, computations and stores."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from ascend_nb import chips, dtypes
from ascend_nb.chips import Chip
from ascend_nb.common.progress import clocked
from ascend_nb.errors import AscendError
from ascend_nb.latency.model import MEANING, pipe_of, read_opcode
from ascend_nb.latency.ops import Shape, read_shape
from ascend_nb.latency.pipeline.costs import Target
from ascend_nb.latency.pipeline.graph import Graph, check_op_count, read_space
from ascend_nb.latency.pipeline.timeline import Timeline
from ascend_nb.locale import tr, trc, trn


@dataclass(frozen=True)
class Value:
    """A tile of a Kernel."""

    name: str
    space: str
    shape: Shape
    dtype: str
    _owner: "Kernel" = field(repr=False)


class Kernel:
    """The program of one core, written a tile at a time.

    >>> kernel = Kernel("add")
    >>> for _ in range(6):
    ...     x, y = kernel.load((128, 128), "f16"), kernel.load((128, 128), "f16")
    ...     kernel.store(kernel.compute("ADD", x, y))
    >>> timeline = kernel.simulate("910B3")

    ``tiles`` and ``ops`` hold the graph as ``simulate`` takes it. A tile takes the room that the
    chips' padding rules give it, and a shape of n becomes 1×n.
    """

    def __init__(self, name: str = "kernel") -> None:
        self.name = name
        self.tiles: dict[str, dict[str, Any]] = {}
        self.ops: list[dict[str, Any]] = []

    def load(self, shape: Sequence[int], dtype: object = "f16", space: str = "UB") -> Value:
        """Copy a tile from global memory into UB, or into L1 for a matrix multiply."""
        if (place := read_space(space)) not in ("UB", "L1"):
            raise AscendError(tr("A load goes to UB or L1, not to {place}.", place=place))
        sizes, kind = _matrix(shape), dtypes.parse(dtype).name
        return self._emit("COPY_IN", [self._new("GM", sizes, kind)], self._new(place, sizes, kind))

    def compute(
        self, op: str, *inputs: Value, shape: Sequence[int] | None = None, dtype: object = None
    ) -> Value:
        """Run a vector opcode on tiles in UB, and return its result.

        Unless given, the result's dtype is the first input's, and its shape is that of the inputs,
        broadcast together and, for a reduction such as ROWSUM_SINGLE, reduced.
        """
        if pipe_of(read_opcode(op)) not in ("VECTOR_ALU", "PIPE_S"):
            raise AscendError(tr("{op} is not a vector opcode. See load, store and matmul.", op=op))
        self._check(op, inputs, "UB")
        sizes = _result_shape(op, *(each.shape for each in inputs)) if shape is None else shape
        kind = inputs[0].dtype if dtype is None else dtypes.parse(dtype).name
        return self._emit(op, inputs, self._new("UB", _matrix(sizes), kind))

    def matmul(self, a: Value, b: Value, into: Value | None = None) -> Value:
        """Multiply an m×k by a k×n tile, both in L1, by way of L0A and L0B.

        The result is in L0C, 32 bits wide. ``into`` is an earlier result to add to, in place.
        """
        self._check("matmul", (a, b), "L1")
        if len(a.shape) != 2 or len(b.shape) != 2 or a.shape[1] != b.shape[0]:
            raise AscendError(
                tr(
                    "matmul takes m×k and k×n, but got {left} and {right}.",
                    left=a.shape,
                    right=b.shape,
                )
            )
        if a.dtype != b.dtype:
            raise AscendError(
                tr(
                    "matmul takes one dtype, but got {left} and {right}.",
                    left=a.dtype,
                    right=b.dtype,
                )
            )
        shape = a.shape[0], b.shape[1]
        if into is not None:
            self._check("into", [into], "L0C")
            if into.shape != shape:
                raise AscendError(
                    tr("into is {into}, but the product is {shape}.", into=into.shape, shape=shape)
                )
        left = self._emit("L1_TO_L0A", [a], self._new("L0A", a.shape, a.dtype))
        right = self._emit("L1_TO_L0B", [b], self._new("L0B", b.shape, b.dtype))
        if into is not None:
            return self._emit("A_MULACC_B", [left, right], into)
        wide = "f32" if "f" in a.dtype else "i32"
        return self._emit("A_MUL_B", [left, right], self._new("L0C", shape, wide))

    def store(self, tile: Value) -> None:
        """Copy a tile from UB or L0C to global memory."""
        self._check("store", [tile], "UB", "L0C")
        self._emit("COPY_OUT", [tile], self._new("GM", tile.shape, tile.dtype))

    @clocked
    def simulate(
        self,
        chip: str | Chip | None = None,
        *,
        arch: str | None = None,
        matmul_cost: str = "cube",
        cores: int | None = None,
    ) -> Timeline:
        """The modelled timeline on a chip, or without one in the vendor's simulator.

        ``arch`` is by default the chip's own table, or else "A2A3". A matrix multiply costs by m,
        k, n and the cube's rate, or with ``matmul_cost="vendor"`` by its smallest operand.

        ``arch="measured"`` takes all costs from measurements of A2 and A3, by default on a 910B3.
        ``cores`` is then how many cores run this kernel and share the memory, by default all.
        """
        return self._simulate(Target.of(chip, arch, matmul_cost, cores))

    def _simulate(self, target: Target) -> Timeline:
        if not self.ops:
            raise AscendError(tr("{kernel} has no ops yet. Start with load().", kernel=self.name))
        return Timeline(Graph(self.tiles, self.ops), target)

    def _check(self, verb: str, tiles: Sequence[Value], *spaces: str) -> None:
        if not tiles:
            raise AscendError(tr("{name} needs at least one tile.", name=verb))
        for tile in tiles:
            if not isinstance(tile, Value) or tile._owner is not self:
                raise AscendError(
                    tr(
                        "{name} takes tiles that this kernel made, not {tile!r:.80}.",
                        name=verb,
                        tile=tile,
                    )
                )
            if tile.space not in spaces:
                wanted = trc("between choices", " or ").join(spaces)
                raise AscendError(
                    tr(
                        "{name} takes tiles in {wanted}, but got one in {space}.",
                        name=verb,
                        wanted=wanted,
                        space=tile.space,
                    )
                )

    def _new(self, space: str, shape: Shape, dtype: str) -> Value:
        name = f"{space.lower()}_{len(self.ops)}"
        self.tiles[name] = {"space": space, "shape": shape, "dtype": dtype}
        if space != "GM":
            self.tiles[name]["bytes"] = _padded_bytes(space, shape, dtype)
        return Value(name, space, shape, dtype, self)

    def _emit(self, op: str, inputs: Sequence[Value], output: Value) -> Value:
        check_op_count(len(self.ops) + 1)
        self.ops.append({"op": op, "in": [each.name for each in inputs], "out": [output.name]})
        return output

    def __repr__(self) -> str:
        count = trn("{n:,} op", "{n:,} ops", len(self.ops))
        return f"<Kernel {self.name}: {count}>"


def _matrix(shape: Sequence[int]) -> Shape:
    """The model would count a one-dimensional tile as one element."""
    sizes = read_shape(shape)
    if min(shape) < 1:
        raise AscendError(
            tr("The shape {shape!r} is empty. Each size of a tile must be 1 or more.", shape=shape)
        )
    return sizes if len(sizes) > 1 else (1, *sizes)


@lru_cache(maxsize=1024)
def _padded_bytes(space: str, shape: Shape, dtype: str) -> int:
    return chips.Tile(space, shape, dtype).total_bytes


@lru_cache(maxsize=1024)
def _result_shape(op: str, *shapes: Shape) -> Shape:
    try:
        sizes = list(np.broadcast_shapes(*shapes))
    except ValueError:
        raise AscendError(
            tr(
                "The inputs of {op} do not broadcast together: {shapes}. Give the result's shape.",
                op=op,
                shapes=shapes,
            )
        ) from None
    if op in MEANING["reduction"]:
        sizes[MEANING["reduction"][op]["axis"]] = 1
    return tuple(sizes)
