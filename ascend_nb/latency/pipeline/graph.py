"""Checking users' tiles and ops, and numbering them."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, islice
from typing import Any, NamedTuple

from ascend_nb import dtypes
from ascend_nb.errors import AscendError, listing, near_matches
from ascend_nb.latency.model import CALL_PIPE, SPACES, pipe_of, read_opcode
from ascend_nb.latency.ops import Shape, element_bytes, is_list, is_whole, read_shape
from ascend_nb.locale import tr

MAX_OPS = 500_000
MAX_OPERANDS = 4_000_000
_MOST_NEAR_MATCHES = 2000
Tiles = Mapping[str, Mapping[str, Any]]
Ops = Sequence[Mapping[str, Any]]


class Operand(NamedTuple):
    space: str
    shape: Shape
    dtype: str
    bytes: int


class Op(NamedTuple):
    """A dropped op has no pipe and touches no tile. ``reads`` and ``writes`` hold no repeats."""

    code: str
    pipe: str | None
    reads: tuple[int, ...]
    writes: tuple[int, ...]


class Graph:
    """Ops in program order, and the tiles that they use in order of first mention."""

    def __init__(self, tiles: Tiles, ops: Ops) -> None:
        _check_outline(tiles, ops)
        self.names: list[str] = []
        self.tiles: list[Operand] = []
        self.ops: list[Op] = []
        self._numbers: dict[str, int] = {}
        for at, op in enumerate(ops):
            try:
                self.ops.append(self._read_op(op, tiles))
            except AscendError as error:
                raise AscendError(f"ops[{at}]: {error}") from None
        self.producers: list[list[int]] = [[] for _ in self.tiles]
        self.consumers: list[list[int]] = [[] for _ in self.tiles]
        for at, each in enumerate(self.ops):
            for tile in each.reads:
                self.consumers[tile].append(at)
            for tile in each.writes:
                self.producers[tile].append(at)
        self._refuse_cycles()

    def describe(self, op: int) -> str:
        return tr("{code} (op {position})", code=self.ops[op].code, position=op)

    def working_set(self) -> dict[str, int]:
        """The bytes of each buffer that the ops need if they run one at a time, in order."""
        change = {space: [0] * (len(self.ops) + 1) for space in SPACES}
        for tile, writers, readers in zip(self.tiles, self.producers, self.consumers, strict=True):
            if tile.space in change:
                users = writers + readers
                change[tile.space][min(users)] += tile.bytes
                change[tile.space][max(users) + 1] -= tile.bytes
        return {space: max(accumulate(steps)) for space, steps in change.items()}

    def _read_op(self, op: Mapping[str, Any], tiles: Tiles) -> Op:
        code = read_opcode(op.get("op"))
        pipe = pipe_of(code)
        if pipe is None:
            return Op(code, None, (), ())
        reads = [self._number(name, tiles) for name in op.get("in", ())]
        writes = [self._number(name, tiles) for name in op.get("out", ())]
        if not reads and not writes and pipe != CALL_PIPE:
            raise AscendError(
                tr('{code} has no operands. Name its tiles under "in" and "out".', code=code)
            )
        return Op(code, pipe, tuple(dict.fromkeys(reads)), tuple(dict.fromkeys(writes)))

    def _number(self, name: str, tiles: Tiles) -> int:
        if not isinstance(name, str):
            raise AscendError(
                tr("A tile's name must be text, but this one is {name!r:.60}.", name=name)
            )
        if name not in self._numbers:
            if name not in tiles:
                nearby = map(str, islice(tiles, _MOST_NEAR_MATCHES))
                raise AscendError(
                    tr("No tile is called {name!r:.60}.", name=name) + near_matches(name, nearby)
                )
            self._numbers[name] = len(self.tiles)
            self.names.append(name)
            self.tiles.append(_read_tile(name, tiles[name]))
        return self._numbers[name]

    def _refuse_cycles(self) -> None:
        writes_due = [len(producers) for producers in self.producers]
        inputs_due = [sum(writes_due[tile] > 0 for tile in op.reads) for op in self.ops]
        able = [op for op, count in enumerate(inputs_due) if not count]
        for op in able:  # it grows as ops become able to run
            for tile in self.ops[op].writes:
                writes_due[tile] -= 1
                for consumer in () if writes_due[tile] else self.consumers[tile]:
                    inputs_due[consumer] -= 1
                    if not inputs_due[consumer]:
                        able.append(consumer)
        if len(able) == len(self.ops):
            return
        op = next(op for op, count in enumerate(inputs_due) if count)
        trail: dict[int, int] = {}
        while op not in trail:
            trail[op] = next(tile for tile in self.ops[op].reads if writes_due[tile])
            op = next(producer for producer in self.producers[trail[op]] if inputs_due[producer])
        loop = list(trail.items())[list(trail).index(op) :]
        raise AscendError(
            tr(
                "The graph has a cycle: {ops}. Each of these ops reads a tile that the next one "
                "writes, and the last reads one that the first writes. The tiles are {tiles}. Use "
                "a new tile for each value.",
                ops=listing(self.describe(op) for op, _ in loop),
                tiles=listing(repr(self.names[tile]) for _, tile in loop),
            )
            if len(loop) > 1
            else tr(
                "The graph has a cycle: {op} waits for {tile!r}, which it writes itself. Use a new "
                "tile for each value.",
                op=self.describe(op),
                tile=self.names[trail[op]],
            )
        )


def check_op_count(count: int, most: int = MAX_OPS) -> None:
    if count > most:
        raise AscendError(
            tr(
                "{count:,} ops exceed the limit of {most:,}. Use larger tiles, or only one core's "
                "share of the problem.",
                count=count,
                most=most,
            )
        )


def _check_outline(tiles: Tiles, ops: Ops) -> None:
    if not isinstance(tiles, Mapping):
        example = '{"x": {"space": "UB", "shape": [64, 64], "dtype": "f16"}}'
        raise AscendError(
            tr(
                "tiles must be a dict such as {example}, not a {kind}.",
                example=example,
                kind=type(tiles).__name__,
            )
        )
    example = '{"op": "EXP", "in": ["x"], "out": ["y"]}'
    if not is_list(ops) or not len(ops):
        raise AscendError(
            tr("ops must be a list of one or more dicts such as {example}.", example=example)
        )
    check_op_count(len(ops))
    operands = 0
    for at, op in enumerate(ops):
        if not (isinstance(op, Mapping) and is_list(op.get("in", ())) & is_list(op.get("out", ()))):
            raise AscendError(
                tr(
                    "ops[{at}] must be a dict such as {example}, but is {op!r:.80}.",
                    at=at,
                    example=example,
                    op=op,
                )
            )
        operands += len(op.get("in", ())) + len(op.get("out", ()))
    if operands > MAX_OPERANDS:
        raise AscendError(
            tr(
                "{operands:,} operands exceed the limit of {max_operands:,}.",
                operands=operands,
                max_operands=MAX_OPERANDS,
            )
        )


def _read_tile(name: str, tile: Mapping[str, Any]) -> Operand:
    try:
        if not isinstance(tile, Mapping) or not tile.keys() >= {"space", "shape", "dtype"}:
            raise AscendError(
                tr('It needs "space", "shape" and "dtype", but is {tile!r:.80}.', tile=tile)
            )
        size = tile.get("bytes")
        if size is not None and not (is_whole(size) and size > 0):
            raise AscendError(
                tr('"bytes" must be a whole number, 1 or more, but is {size!r:.40}.', size=size)
            )
        dtype = dtypes.parse(tile["dtype"]).name
        return _operand(str(tile["space"]), read_shape(tile["shape"]), dtype, size)
    except AscendError as error:
        raise AscendError(tr("Tile {name!r:.60}: {error}", name=name, error=error)) from None


@lru_cache(maxsize=1024)
def _operand(space: str, shape: Shape, dtype: str, size: int | None) -> Operand:
    return Operand(
        read_space(space), shape, dtype, int(size or math.prod(shape) * element_bytes(dtype))
    )


def read_space(space: object) -> str:
    if (name := str(space).strip().upper()) not in ("GM", *SPACES):
        raise AscendError(
            tr(
                "Unknown space {space!r:.40}. Use one of {names}.",
                space=space,
                names=listing(["GM", *SPACES]),
            )
        )
    return name
