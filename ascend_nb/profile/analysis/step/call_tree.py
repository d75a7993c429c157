"""The host's calls, nested on their threads, and what each takes from its callers."""

import re
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.formula.api import Floats, Mask, Positions
from ascend_nb.profile.host_names import captured, named, pattern
from ascend_nb.profile.host_record import ABSENT, FRAMEWORK, PYTHON, QUEUE, Calls
from ascend_nb.profile.readers.joins import pick
from ascend_nb.profile.table import categorical

PHASES = ("forward", "backward", "optimizer")
_FRAME = re.compile(r"(.*?)\((\d+)\): ")


def frames_of(stack: str) -> list[str]:
    return [frame for line in stack.splitlines() if (frame := line.strip().removesuffix(";"))]


def line_of(frame: str) -> str | None:
    """A frame as path:line, unless it lies in the framework."""
    found = _FRAME.match(frame)
    is_own = found and not pattern("frames.framework").fullmatch(found[1])
    return f"{found[1]}:{found[2]}" if found and is_own else None


def _lines(stacks: "pd.Categorical[str]") -> "pd.Categorical[str]":
    labels = stacks.categories.tolist()
    lines = [next(filter(None, map(line_of, frames_of(stack))), None) for stack in labels]
    return categorical(lines, stacks.codes)


def taken(labels: "pd.Categorical[str]", positions: Positions) -> "pd.Categorical[str]":
    """The labels at some positions, and missing for -1."""
    codes = pick(labels.codes, positions, ABSENT)
    return pd.Categorical.from_codes(codes, dtype=labels.dtype, validate=False)


def _climbed(steps: Positions) -> Positions:
    """Where each item ends up, by pointer jumping. A last place points to itself, or is -1."""
    pending = np.flatnonzero(steps >= 0)
    while len(pending):
        further = steps[steps[pending]]
        has_moved = further != steps[pending]
        steps[pending] = further
        pending = pending[has_moved & (further >= 0)]
    return steps


class CallTree:
    """Methods take the positions of some calls, with -1 for none, and answer for each."""

    def __init__(self, calls: Calls) -> None:
        self.calls = calls
        self._own: Any = np.arange(len(calls.level), dtype=np.int32)

    def named(self, kind: str) -> Mask:
        return named(self.calls.name, f"calls.{kind}")

    @cached_property
    def parents(self) -> Positions:
        """The innermost call of the same thread that holds each call."""
        calls = self.calls
        order = np.lexsort((calls.level, -calls.end_ns, calls.start_ns, calls.thread))
        ends, above = calls.end_ns[order], self._own - 1
        above[1:][np.diff(calls.thread[order]) != 0] = ABSENT
        pending = np.flatnonzero(above >= 0)
        while len(pending := pending[ends[above[pending]] < ends[pending]]):
            above[pending] = above[above[pending]]
            pending = pending[above[pending] >= 0]
        parents: Positions = np.empty_like(above)
        parents[order] = pick(order, above, ABSENT)
        return parents

    def innermost(self, chosen: Mask) -> Positions:
        """For every call: itself or the nearest call around it that is chosen, or -1."""
        return _climbed(np.where(chosen, self._own, self.parents))

    def self_us(self) -> Floats:
        lengths, is_held = self.calls.end_ns - self.calls.start_ns, self.parents >= 0
        held = np.bincount(self.parents[is_held], lengths[is_held], len(lengths))
        own: Floats = np.maximum(lengths - held, 0) / 1000
        return own

    def asking(self, launches: Positions) -> Positions:
        """The framework's call behind a launch: around it, or around the enqueue of its work."""
        calls = self.calls
        is_dequeue = (calls.level == QUEUE) & (calls.origin >= 0)
        enqueues = pick(calls.origin, pick(self.innermost(is_dequeue), launches, ABSENT), ABSENT)
        asked = np.where(enqueues < 0, launches, enqueues)
        return pick(self.innermost(calls.level == FRAMEWORK), asked, ABSENT)

    @cached_property
    def _is_border(self) -> Mask:
        """Calls inside such a call do not take the op or the call stack from outside it."""
        return self.named("wrapper") | self.named("module")

    def host_ops(self, calls: Positions) -> "pd.Categorical[str]":
        is_op = self.named("op") & (self.calls.level == FRAMEWORK) & ~self._is_border
        nearest = self.innermost(is_op | self._is_border)
        nearest[~pick(is_op, nearest, False)] = ABSENT
        outer = pick(nearest, self.parents, ABSENT)
        found = pick(
            _climbed(np.where(outer < 0, self._own, outer)), pick(nearest, calls, ABSENT), ABSENT
        )
        stands_alone = (found < 0) & ~pick(self._is_border, calls, True)
        return taken(self.calls.name, np.where(stands_alone, calls, found))

    @cached_property
    def _forward(self) -> Positions:
        """For a node of autograd, and for the engine's call around it: the forward op."""
        forward = np.where(self.calls.level == FRAMEWORK, self.calls.origin, ABSENT)
        nodes = np.flatnonzero(forward >= 0)
        nodes = nodes[pick(self.named("autograd"), self.parents[nodes], False)]
        forward[self.parents[nodes]] = forward[nodes]
        return forward

    def _in_forward(self, calls: Positions) -> Positions:
        """A backward call is replaced by its forward op, unless it runs a module again."""
        nearest = pick(self.innermost((self._forward >= 0) | self.named("module")), calls, ABSENT)
        forward = pick(self._forward, nearest, ABSENT)
        return np.where(forward < 0, calls, forward)

    def stacks(self, calls: Positions) -> "pd.Categorical[str]":
        stacks, calls = self.calls.stack, self._in_forward(calls)
        holders = pick(self.innermost((stacks.codes >= 0) | self._is_border), calls, ABSENT)
        is_beyond = pick(self._is_border, holders, False) & (holders != calls)
        return taken(stacks, np.where(is_beyond, ABSENT, holders))

    def sources(self, calls: Positions) -> "pd.Categorical[str]":
        """A Python function has its own line, and any other call that of its stack."""
        is_python = pick(self.calls.level, calls, ABSENT) == PYTHON
        own = _lines(taken(self.calls.name, np.where(is_python, calls, ABSENT)))
        held = _lines(self.stacks(np.where(is_python, ABSENT, calls)))
        codes = np.where(
            own.codes < 0, held.codes, own.codes.astype(np.intp) + len(held.categories)
        )
        return categorical([*held.categories, *own.categories], codes)

    @cached_property
    def _modules(self) -> Positions:
        return self.innermost(self.named("module"))

    def modules(self, calls: Positions) -> "pd.Categorical[str]":
        names = captured(self.calls.name, "calls.module")
        return taken(names, pick(self._modules, self._in_forward(calls), ABSENT))

    def module_paths(self, calls: Positions) -> tuple[list[tuple[int, str]], Positions]:
        """The tree of modules, each as its parent's number and its name, and each call's module."""
        names, outer = (
            captured(self.calls.name, "calls.module"),
            pick(self._modules, self.parents, ABSENT),
        )
        rows = np.flatnonzero(names.codes >= 0)
        rows = rows[np.lexsort((-self.calls.end_ns[rows], self.calls.start_ns[rows]))]
        nodes, numbers = dict[tuple[int, str], int](), np.full(len(outer) + 1, ABSENT)
        for row, above, name in zip(rows.tolist(), outer[rows].tolist(), names[rows], strict=True):
            numbers[row] = nodes.setdefault((int(numbers[above]), name), len(nodes))
        return list(nodes), numbers[pick(self._modules, self._in_forward(calls), ABSENT)]

    def phases(self, calls: Positions) -> "pd.Categorical[str]":
        is_backward = self.named("backward") | (self._forward >= 0)
        nearest = pick(self.innermost(is_backward | self.named("optimizer")), calls, ABSENT)
        codes = np.select(
            [calls < 0, nearest < 0, pick(is_backward, nearest, False)], [ABSENT, 0, 1], 2
        )
        return categorical([*PHASES], codes)
