"""The event loop of one core.

Allocators and pipes are lanes, each with a first-in first-out queue of jobs. Job ``n`` is op ``n``,
and the jobs after the last op are the allocations of the tiles. A job that is issued at t starts at
t + 1, and retires one cycle after its end.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from heapq import heappop, heappush

from ascend_nb.latency.model import PIPES, SPACES
from ascend_nb.latency.pipeline.graph import Graph

NEVER = -1
_LANES = {name: lane for lane, name in enumerate([*SPACES, *PIPES])}


class Simulation:
    """A finished simulation: when each job was issued, after which other, and each tile freed."""

    def __init__(self, graph: Graph, cycles: Sequence[int], capacity: Mapping[str, int]) -> None:
        self.graph, self.first_tile = graph, len(graph.ops)
        self._cycles = [*cycles, *[1] * len(graph.tiles)]
        self.issued = [NEVER] * len(self._cycles)
        self.cause = [NEVER] * len(self._cycles)
        self.freed = [NEVER] * len(graph.tiles)
        self.last_op, self.total = NEVER, 0
        self.ops_left = sum(op.pipe is not None for op in graph.ops)

        self._room = [capacity[space] for space in SPACES]
        self._queues: list[deque[int]] = [deque() for _ in _LANES]
        self._idle = [True] * len(_LANES)
        self._running: list[tuple[int, int, int]] = []  # when it retires, its lane, the job
        self._woken: dict[int, int] = {}  # the lanes that may issue now, and the job that woke each
        self._writes_due = [len(ops) for ops in graph.producers]
        # A tile is freed after its allocation, its writes and its reads have all retired.
        self._uses_due = [
            1 + len(writers) + len(readers)
            for writers, readers in zip(graph.producers, graph.consumers, strict=True)
        ]
        # Counting what an op still waits for, instead of looking again, keeps the time linear.
        self._needs_due = [self._needs(op) for op in range(len(graph.ops))]
        self._start()
        self._loop()

    def waiting_tiles(self) -> list[int]:
        """The tile at the head of each allocator's queue, earliest mentioned first."""
        return sorted(queue[0] - self.first_tile for queue in self._queues[: len(SPACES)] if queue)

    def _needs(self, number: int) -> int:
        op, tiles = self.graph.ops[number], self.graph.tiles
        unwritten = sum(self._writes_due[tile] > 0 for tile in op.reads)
        if not unwritten and (not op.writes or any(tiles[t].space == "GM" for t in op.writes)):
            return 0
        return unwritten + sum(tiles[tile].space != "GM" for tile in op.reads + op.writes)

    def _start(self) -> None:
        for number, tile in enumerate(self.graph.tiles):
            if tile.space != "GM":
                self._queues[_LANES[tile.space]].append(self.first_tile + number)
        for number, op in enumerate(self.graph.ops):
            if op.pipe and not self._needs_due[number]:
                self._queues[_LANES[op.pipe]].append(number)
        self._woken = dict.fromkeys(_LANES.values(), NEVER)

    def _loop(self) -> None:
        running = self._running
        self._issue(0)
        while running and self.ops_left:
            now = running[0][0]
            while running and running[0][0] == now:
                _, lane, job = heappop(running)
                self._idle[lane] = True
                if self._queues[lane]:
                    self._woken.setdefault(lane, job)
                if job < self.first_tile:
                    self._retire_op(job, now)
                else:
                    self._retire_allocation(job, now)
            self._issue(now)

    def _issue(self, now: int) -> None:
        for lane, cause in self._woken.items():
            queue = self._queues[lane]
            if not (queue and self._idle[lane]):
                continue
            if lane < len(SPACES):
                size = self.graph.tiles[queue[0] - self.first_tile].bytes
                if size > self._room[lane]:
                    continue
                self._room[lane] -= size
            job = queue.popleft()
            self.issued[job], self.cause[job], self._idle[lane] = now, cause, False
            heappush(self._running, (now + self._cycles[job] + 2, lane, job))
        self._woken.clear()

    def _retire_allocation(self, job: int, now: int) -> None:
        tile = job - self.first_tile
        self._satisfy(self.graph.producers[tile], job)
        self._satisfy(self.graph.consumers[tile], job)
        self._use(tile, job, now)

    def _retire_op(self, job: int, now: int) -> None:
        op = self.graph.ops[job]
        self.ops_left -= 1
        self.last_op, self.total = job, now
        for tile in op.reads:
            self._use(tile, job, now)
        for tile in op.writes:
            self._writes_due[tile] -= 1
            if not self._writes_due[tile]:
                self._satisfy(self.graph.consumers[tile], job)
            self._use(tile, job, now)

    def _satisfy(self, ops: list[int], job: int) -> None:
        for op in ops:
            self._needs_due[op] -= 1
            if not self._needs_due[op]:
                lane = _LANES[self.graph.ops[op].pipe or ""]
                if not self._queues[lane]:
                    self._woken[lane] = job
                self._queues[lane].append(op)

    def _use(self, number: int, job: int, now: int) -> None:
        self._uses_due[number] -= 1
        if not self._uses_due[number]:  # never a GM tile, which has no allocation to retire
            tile = self.graph.tiles[number]
            lane = _LANES[tile.space]
            self._room[lane] += tile.bytes
            self.freed[number] = now
            self._woken[lane] = job
