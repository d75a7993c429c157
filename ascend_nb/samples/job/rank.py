"""A model of one rank: its host's threads, its device's two streams, and its allocator.

Times are whole nanoseconds from the start of the capture.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ascend_nb.samples.kernels import Kernel

MAIN, AUTOGRAD, QUEUE = 100, 101, 102
"""The host's threads."""
LINK_GB_S, _LINK_START_US = 19.0, 1.2


@dataclass
class Call:
    """``category`` is the trace's, or "cann"."""

    name: str
    category: str
    thread: int
    start: int
    end: int = 0
    args: dict[str, Any] = field(default_factory=dict)


@dataclass
class Task:
    """A kernel, or else an allReduce of ``size`` bytes. ``link_ns`` is by peer."""

    name: str
    step: int
    op: Call
    launch: Call
    start: int
    end: int
    kernel: Kernel | None = None
    size: int = 0
    link_ns: dict[int, int] = field(default_factory=dict)


@dataclass
class Block:
    name: str
    size: int
    start: int
    end: int = 0


class Rank:
    def __init__(self, number: int, held_bytes: int) -> None:
        self.number, self.held_bytes = number, held_bytes
        self.calls: list[Call] = []
        self.tasks: list[Task] = []
        self.blocks: list[Block] = []
        self.flows: list[tuple[str, Call, Call]] = []
        self.now, self.thread, self.step = 0, MAIN, 0
        self.computed = self.communicated = self._dequeued = 0
        self._random = np.random.default_rng(number)
        self._frames: list[Call] = []
        self._modules = Counter[str]()

    def varied(self, microseconds: float, spread: float = 0.1) -> int:
        return round(1000 * microseconds * self._random.uniform(1 - spread, 1 + spread))

    def spend(self, microseconds: float) -> None:
        self.now += self.varied(microseconds, 0.05)

    def _begin(self, name: str, category: str, args: dict[str, Any]) -> Call:
        self.calls.append(call := Call(name, category, self.thread, self.now, args=args))
        self.spend(2)
        return call

    def _end(self, call: Call) -> None:
        self.spend(2)
        call.end = self.now
        self.spend(0.5)

    @contextmanager
    def function(self, name: str) -> Iterator[None]:
        parent = self._frames[-1].args["Python id"] if self._frames else None
        ids = {"Python id": len(self.calls), "Python parent id": parent}
        self._frames.append(self._begin(name, "python_function", ids))
        yield
        self._end(self._frames.pop())

    @contextmanager
    def module(self, kind: str) -> Iterator[None]:
        if not kind:
            yield
            return
        self._modules[kind] += 1
        with self.function(f"nn.Module: {kind}_{self._modules[kind] - 1}"):
            yield

    @contextmanager
    def op(self, name: str, sequence: int = -1) -> Iterator[Call]:
        args: dict[str, Any] = {"Sequence number": sequence, "Fwd thread id": 0}
        if lines := [f.name for f in reversed(self._frames) if not f.name.startswith("nn.")]:
            args["Call stack"] = ";\r\n".join(lines)
        yield (call := self._begin(name, "cpu_op", args))
        self._end(call)

    def begin_step(self, number: int) -> None:
        self.step, self._modules = number, Counter()
        self._step = self._begin(f"ProfilerStep#{number}", "cpu_op", {"Sequence number": -1})

    def end_step(self) -> None:
        self._end(self._step)

    @contextmanager
    def backward(self, node: str, forward: Call) -> Iterator[None]:
        sequence = forward.args["Sequence number"]
        engine = self.op(f"autograd::engine::evaluate_function: {node}", sequence)
        with engine, self.op(node, sequence) as call:
            call.args["Fwd thread id"] = 1
            self.flows.append(("fwdbwd", forward, call))
            yield

    def end_backward(self, start: int, *functions: str) -> None:
        """The main thread has been in these functions since ``start``."""
        self.thread, parent = MAIN, None
        for depth, name in enumerate(functions):
            ids = {"Python id": len(self.calls), "Python parent id": parent}
            parent, end = len(self.calls), self.now + len(functions) - depth
            self.calls.append(Call(name, "python_function", MAIN, start + depth, end, ids))
        self.spend(5)

    def enqueue(self, name: str, kernel: str) -> tuple[Call, Call]:
        """The innermost op, and the launch that the queue's thread makes for it."""
        with self.op(name) as inner:
            ids = {"correlation_id": len(self.calls)}
            self._end(enqueued := self._begin(f"Enqueue@{name}", "enqueue", ids))
        start = max(enqueued.end + self.varied(4), self._dequeued + 500)
        self._dequeued = start + self.varied(14)
        dequeued = Call(f"Dequeue@{name}", "dequeue", QUEUE, start, self._dequeued, ids)
        args = {"Thread Id": QUEUE, "Mode": "launch", "level": "node", "id": "0"}
        args |= {"item_id": kernel, "connection_id": len(self.calls)}
        launch = Call("Node@launch", "cann", QUEUE, start + 3000, self._dequeued - 1000, args)
        self.calls += [dequeued, launch]
        self.flows.append(("async_task_queue", enqueued, dequeued))
        return inner, launch

    def launch(self, name: str, kernel: Kernel, *, is_differentiable: bool = False) -> Call:
        with self.op(name, len(self.calls) if is_differentiable else -1) as call:
            self.spend(12)
            inner, launch = self.enqueue(kernel.name.partition("_")[0], kernel.name)
        start = max(launch.end + self.varied(3), self.computed + self.varied(kernel.wait_us))
        self.computed = start + self.varied(1.01 * kernel.core_us + 1, 0.008)
        self.tasks.append(Task(kernel.name, self.step, inner, launch, start, self.computed, kernel))
        return call

    def item(self) -> None:
        """Wait until the device has finished, and fetch a number from it."""
        with self.op("aten::item"), self.op("aten::_local_scalar_dense"):
            for name, took_us in (("aclrtSynchronizeStream", 60), ("aclrtMemcpy", 70)):
                args = {"Thread Id": self.thread, "Mode": "ACL_RTS", "level": "acl", "id": name}
                args |= {"item_id": "0", "connection_id": len(self.calls)}
                call = self._begin(f"AscendCL@{name}", "cann", args)
                self.now = max(self.now, self.computed) + self.varied(took_us)
                self._end(call)

    def wait_for_collectives(self) -> None:
        self.computed = max(self.computed, self.communicated)

    def allocate(self, op: Call, size: int) -> Block:
        self.blocks.append(block := Block(op.name, size, op.start + 3000))
        return block

    def release(self, block: Block) -> None:
        self.spend(1)
        block.end = self.now


def all_reduce(ranks: list[Rank], size: int) -> None:
    """Over a mesh: once the last rank is there, each link carries two shares of the tensor."""
    own = []
    for rank in ranks:
        count = sum(task.kernel is None for task in rank.tasks)
        with rank.op("c10d::allreduce_"):
            op, launch = rank.enqueue("HcclAllreduce", "hcom_allReduce_")
        start = max(launch.end, rank.computed, rank.communicated) + rank.varied(4)
        moving_us = 2 * (_LINK_START_US + size / len(ranks) / LINK_GB_S / 1000)
        links = {peer.number: rank.varied(moving_us, 0.02) for peer in ranks if peer is not rank}
        name = f"hcom_allReduce__612_{count}_1"
        own.append(Task(name, rank.step, op, launch, start, 0, None, size, links))
    end = max(task.start for task in own) + max(max(task.link_ns.values()) for task in own)
    for rank, task in zip(ranks, own, strict=True):
        task.end = rank.communicated = end + rank.varied(20)
        rank.tasks.append(task)
