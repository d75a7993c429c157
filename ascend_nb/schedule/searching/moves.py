"""The moves of the search. Each leaves every row narrower, or ends in dst."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ascend_nb.locale import tr
from ascend_nb.schedule.cost import StageModel
from ascend_nb.schedule.isa import BLOCK_BYTES, BLOCKS, ceil_div
from ascend_nb.schedule.job import Job
from ascend_nb.schedule.searching.cover import Batch, Cover, View, cycles_of

Work = tuple[str, tuple[View, ...], int]  # an instruction's name, its views, and a row's width


class State(NamedTuple):
    """Where the rows are, and how many values each still has."""

    view: View
    width: int


class Move(NamedTuple):
    """Stages, each ended by a barrier. ``after`` is None once the results are in dst."""

    stages: list[list[Batch]]
    cycles: float
    after: State | None
    tmp_bytes: int
    words: str


@dataclass(frozen=True)
class Moves:
    """The moves on some rows, given ``room`` bytes of tmp.

    ``aligned`` says that their results start on a block of dst, and ``overwrites_src`` that src
    may be overwritten.
    """

    job: Job
    model: StageModel
    rows: int
    room: int
    aligned: bool
    overwrites_src: bool

    def __call__(self, state: State) -> Iterator[Move]:
        makers = [self._reduce, self._by_columns, self._fold_afresh]
        if state.view.tile == "tmp" or self.overwrites_src:
            makers.append(self._fold_in_place)
        if state.view.tile == "src":
            makers += [self._accumulate, self._in_turns]
        return (move for maker in makers for move in maker(state) if move)

    def _named(self, prefix: str) -> str:
        return prefix + self.job.by[1:]

    def _blocks(self, width: int) -> int:
        return ceil_div(width, self.job.block)

    def _end(self, view: View, width: int) -> int:
        """The first byte past a grid."""
        return (
            view.start + int(view.distance((self.rows - 1, self._blocks(width) - 1))) + BLOCK_BYTES
        )

    def _place(self, state: State, size: int) -> int:
        """Where new results go: below the rows that are being read if they fit, or else above."""
        is_free = state.view.tile == "src" or size <= state.view.start
        return 0 if is_free else self._end(*state)

    def _layouts(self, state: State, blocks: int, planes: bool = False) -> Iterator[View]:
        """Dense rows; rows an odd number of blocks apart, which spreads them over the bank groups;
        and planes, which hold one block of every row each."""
        strides = {(blocks, 1), (blocks | (self.rows > 1), 1)}
        if planes and self.rows > 1 and blocks > 1:
            strides |= {(1, self.rows), (1, self.rows | 1)}
        for down, along in sorted(strides):
            view = View("tmp", 0, down * BLOCK_BYTES, along * BLOCK_BYTES)
            yield view._replace(start=self._place(state, self._end(view, blocks * self.job.block)))

    def _move(
        self, stages: list[list[Work]], after: State | None, words: str, rows: int = 0, end: int = 0
    ) -> Move | None:
        """The instructions of one stage are independent, so they overlap under one barrier."""
        end = max(end, self._end(*after)) if after and after.view.tile == "tmp" else end
        if end > self.room:
            return None
        covered, cycles = [], 0.0
        for works in stages:
            batches = []
            for name, views, width in works:
                way = Cover(self.job, self.model, name, views, rows or self.rows, width).cheapest()
                if way is None:
                    return None
                batches += way
            covered.append(batches)
            cycles += cycles_of(batches, self.model, self.job.lanes) + self.model.latency(name)
        return Move(covered, cycles, after, end, words)

    def _reduce(self, state: State) -> Iterator[Move | None]:
        """A reduce instruction turns each repeat, or each block, into one value."""
        size = self.job.numpy.itemsize
        for prefix, span in (("vc", self.job.lanes), ("vcg", self.job.block)):
            name, along = self._named(prefix), size * self.job.block / span
            width = ceil_div(state.width, span)
            words = (
                tr("{name} reduces each repeat, leaving {width}.", name=name, width=width)
                if prefix == "vc"
                else tr("{name} reduces each block, leaving {width}.", name=name, width=width)
            )
            if width > 1:
                for view in self._layouts(state, self._blocks(width)):
                    work = name, (view._replace(along=along), state.view), state.width
                    yield self._move([[work]], State(view, width), words)
            elif self.aligned or prefix == "vc":
                work = name, (View("dst", 0, size, along), state.view), state.width
                yield self._move([[work]], None, words)

    def _by_columns(self, state: State) -> Iterator[Move | None]:
        """Reduce into vectors with one value for each row, and then combine those vectors."""
        size, length = self.job.numpy.itemsize, self._blocks(self.rows) * BLOCK_BYTES
        for prefix, span in (("vc", self.job.lanes), ("vcg", self.job.block)):
            name, count = self._named(prefix), ceil_div(state.width, span)
            if not (self.aligned and 1 < count <= 2 * BLOCKS):
                continue
            start = self._place(state, count * length)
            vectors = View("tmp", start, size, length * self.job.block / span)
            words = tr(
                "{name} leaves {count} vectors with a value for each row, which {by} combines.",
                name=name,
                count=count,
                by=self.job.by,
            )
            work = name, (vectors, state.view), state.width
            first = self._move([[work]], None, words, end=start + count * length)
            rest = first and self._move(
                list(self._halvings(start, length, count)), None, "", rows=1
            )
            if first and rest:
                yield first._replace(
                    stages=first.stages + rest.stages,
                    cycles=first.cycles + rest.cycles,
                )

    def _halvings(self, start: int, length: int, count: int) -> Iterator[list[Work]]:
        def vector(index: int) -> View:
            return View("tmp", start + index * length, 0, BLOCK_BYTES)

        while count > 2:
            pairs, count = count // 2, count - count // 2
            runs = range(1) if self.rows % self.job.block == 0 else range(pairs)
            width = self.rows * pairs // len(runs)
            yield [
                (self.job.by, (vector(at), vector(at), vector(count + at)), width) for at in runs
            ]
        yield [(self.job.by, (View("dst", 0, 0, BLOCK_BYTES), vector(0), vector(1)), self.rows)]

    def _fold_afresh(self, state: State) -> Iterator[Move | None]:
        """Pair up whole blocks into new tmp, while the blocks that are left over are carried."""
        view, block = state.view, self.job.block
        most = state.width // block // 2
        for pairs in {most, most - most % BLOCKS} - {0}:
            width, neighbours = state.width - pairs * block, view._replace(along=2 * view.along)
            left = view.from_block(2 * pairs)
            for target in self._layouts(state, self._blocks(width), planes=True):
                carry = "vadds", (target.from_block(pairs), left), width - pairs * block
                words = tr(
                    "{name} combines pairs of blocks, leaving {width}.",
                    name=self.job.by,
                    width=width,
                )
                for sources in (
                    (neighbours, neighbours._replace(start=view.from_block(1).start)),
                    (view, view.from_block(pairs)),
                ):
                    fold = self.job.by, (target, *sources), pairs * block
                    yield self._move([[carry, fold]], State(target, width), words)

    def _fold_in_place(self, state: State) -> Iterator[Move | None]:
        """Fold the end of each row onto its start, which also takes in a partial last block."""
        view, blocks = state.view, self._blocks(state.width)
        half = ceil_div(blocks, 2)
        for kept in {half, 1 << (half - 1).bit_length(), ceil_div(half, BLOCKS) * BLOCKS}:
            if kept < blocks:
                width = kept * self.job.block
                fold = self.job.by, (view, view, view.from_block(kept)), state.width - width
                words = tr(
                    "{name} combines the end of the row with its start, in place, leaving {width}.",
                    name=self.job.by,
                    width=width,
                )
                yield self._move([[fold]], State(view, width), words)

    def _accumulate(self, state: State) -> Iterator[Move | None]:
        """Bring a row in piece by piece: in three or four, or in as few as a short tmp allows."""
        most = min(self.room // BLOCK_BYTES // self.rows, state.width // self.job.block // 2)
        sizes = {ceil_div(self._blocks(state.width), pieces) for pieces in (3, 4)}
        for blocks in sizes | {most, most - most % BLOCKS}:
            if 0 < blocks <= most:
                yield self._in_pieces(state, blocks)

    def _in_turns(self, state: State) -> Iterator[Move | None]:
        """Where tmp cannot hold a value for each repeat of a row, keep a running result in it."""
        job, size = self.job, self.job.numpy.itemsize
        slots = self.room // BLOCK_BYTES * job.block
        if self.rows > 1 or not 0 < slots < ceil_div(state.width, job.lanes):
            return
        name, slots = self._named("vc"), min(slots, job.lanes)
        partials, results = View("tmp", 0, 0, BLOCK_BYTES), View("tmp", 0, size, size / BLOCKS)
        stages, done, held = list[list[Work]](), 0, 0
        while done < state.width:
            if held:
                stages.append([(name, (results, partials), held)])
                held = 1
            width = min((slots - held) * job.lanes, state.width - done)
            views = results._replace(start=held * size), state.view.from_block(done // job.block)
            stages.append([(name, views, width)])
            done, held = done + width, held + ceil_div(width, job.lanes)
        words = tr(
            "{name} reduces a few repeats at a time into a running result, leaving {width}.",
            name=name,
            width=held,
        )
        yield self._move(stages, State(partials, held), words, end=slots * size)

    def _in_pieces(self, state: State, blocks: int) -> Move | None:
        view, width = state.view, blocks * self.job.block
        target = View("tmp", 0, blocks * BLOCK_BYTES, BLOCK_BYTES)
        stages: list[list[Work]] = []
        for start in range(width, state.width, width):
            views = target, target if stages else view, view.from_block(start // self.job.block)
            stages.append([(self.job.by, views, min(width, state.width - start))])
        words = tr(
            "{name} combines {pieces} pieces of the row, leaving {width}.",
            name=self.job.by,
            pieces=len(stages) + 1,
            width=width,
        )
        return self._move(stages, State(target, width), words)
