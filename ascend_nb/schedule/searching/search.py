"""Faster row reductions, as a shortest path over the width and the layout of the rows."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count

from ascend_nb.chips import Chip
from ascend_nb.common.progress import clocked
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import tr, trn
from ascend_nb.schedule.cost import TIE, stage_model
from ascend_nb.schedule.isa import (
    BARRIER,
    BLOCK_BYTES,
    BLOCKS,
    Instruction,
    Mask,
    ceil_div,
    switch,
)
from ascend_nb.schedule.job import Job, make_job
from ascend_nb.schedule.schedule import FOUND, Schedule, ShapeLike, planned
from ascend_nb.schedule.searching.cover import View
from ascend_nb.schedule.searching.moves import Move, Moves, State
from ascend_nb.schedule.vendor.planner import SEARCHED_OPS, can_search

_SMALL_TMP = 2048  # tmp may be as large as src, or this large
_LAYOUTS = 3  # of each width, only the cheapest few go on
Route = list[Move]
Part = tuple[int, Route]  # a first row, and the moves for the rows from there


@clocked
def search(
    op: str,
    shape: ShapeLike,
    dtype: object = "f32",
    valid: ShapeLike | None = None,
    chip: str | Chip | None = None,
) -> Schedule:
    """The fastest schedule found for a rowsum, rowmax or rowmin in f32 or f16, with packed dst.

    It is never slower than the vendor's under the stage model, unless the vendor's does not fit
    the buffer. See its ``verdict``, ``tmp_bytes``, ``text`` and ``intrinsics``.
    """
    job = make_job(op, shape, dtype, valid, chip=chip)
    if not can_search(job):
        raise AscendError(
            tr(
                "The search takes {ops} in f32 or f16, but not {op} in {dtype}.",
                ops=listing(SEARCHED_OPS),
                op=job.op,
                dtype=job.dtype,
            )
        )
    if not job.fits:
        raise AscendError(
            tr(
                "{job} does not fit the buffer: src and dst take {used:,} of its {size:,} bytes. "
                "Search on a smaller tile.",
                job=job,
                used=job.used_bytes,
                size=job.ub_bytes,
            )
        )
    vendor = _best_of_the_vendor(job)
    found = _assembled(job, _cheapest_parts(job), vendor)
    if vendor._job.fits and not _is_worth_having(found):
        why = tr(
            "The search found nothing clearly faster, so it keeps the vendor's {path}.",
            path=vendor.path,
        )
        return replace(vendor, path=FOUND, why=why, _vendor=vendor)
    return found


def _is_worth_having(found: Schedule) -> bool:
    """A gain that counts as a tie is not worth a loss under the pessimistic model."""
    return found.gain() >= TIE or (found.gain() > 1 and found.gain("stage-harsh") > 1 / TIE)


def _best_of_the_vendor(job: Job) -> Schedule:
    """The size of tmp changes the bank conflicts, so the vendor gets the better of two."""
    least = planned(job)
    if not least.tmp_bytes:
        return least
    roomy = planned(replace(job, tmp_tile=job.shape))
    return roomy if roomy._job.fits and roomy.cycles() < least.cycles() else least


def _cheapest_parts(job: Job) -> list[Part]:
    """All rows at once or, where there is little room for tmp, a few rows at a time."""
    rows, free = job.valid[0], job.ub_bytes - job.used_bytes
    room = min(free, max(job.tile_bytes("src"), _SMALL_TMP))
    fewer = [1 << power for power in reversed(range((rows - 1).bit_length()))]
    best: list[Part] = []
    bound = math.inf
    for size in [rows, *fewer] if free < job.tile_bytes("src") else [rows]:
        aligned, (groups, left) = size == rows or size % job.block == 0, divmod(rows, size)
        each, last = (
            _shortest(job, number, room, aligned, bound / groups) for number in (size, left)
        )
        if each is not None and last is not None:
            parts = [(group * size, each) for group in range(groups)] + [(rows - left, last)]
            if (cycles := sum(move.cycles for _, route in parts for move in route)) < bound:
                best, bound = parts, cycles
    return best


def _shortest(job: Job, rows: int, room: int, aligned: bool, bound: float) -> Route | None:
    """A* from src to dst. It gives up on routes that cannot come in under ``bound``."""
    if not rows:
        return []
    model = stage_model("stage", job.dtype)
    moves = Moves(job, model, rows, room, aligned, overwrites_src=room < BLOCK_BYTES)
    start = State(View("src", 0, job.pitch("src") * BLOCK_BYTES, BLOCK_BYTES), job.valid[1])
    wait, order = min(model.latency(job.by), model.latency(f"vcg{job.by[1:]}")), count(1)

    def at_least(state: State) -> float:
        """No instruction reads more than two repeats a cycle, or folds more than one."""
        stages = 1 + (state.width > job.lanes)
        return rows * (state.width // job.block) / (2 * BLOCKS) + stages * wait

    queue: list[tuple[float, int, float, State | None, Route]] = [(0, 0, 0, start, [])]
    seen = defaultdict[int, set[View]](set)
    while queue:
        _, _, spent, state, route = heapq.heappop(queue)
        if state is None:
            return route
        # Moving all operands alike changes no bank conflict, so the start is no part of the key.
        layout, tried = state.view._replace(start=0), seen[state.width]
        if layout in tried or len(tried) == _LAYOUTS:
            continue
        tried.add(layout)
        for move in moves(state):
            cycles = spent + move.cycles
            estimate = cycles + (at_least(move.after) if move.after else 0)
            if estimate < bound:
                bound = bound if move.after else estimate
                heapq.heappush(queue, (estimate, next(order), cycles, move.after, [*route, move]))
    return None


def _assembled(job: Job, parts: list[Part], vendor: Schedule) -> Schedule:
    tmp_bytes = max(move.tmp_bytes for _, route in parts for move in route)
    job = job.with_tmp_blocks(ceil_div(tmp_bytes, BLOCK_BYTES))
    instructions = tuple(_with_mask_changes(each for part in parts for each in _masked(job, *part)))
    start = trn(
        "Found by search. A row starts with {n:,} value.",
        "Found by search. A row starts with {n:,} values.",
        job.valid[1],
    )
    why = " ".join([start, *(move.words for move in parts[0][1])])
    if (rows := parts[1][0]) < job.valid[0]:
        why += " " + trn(
            "There is little room for tmp, so it takes {n:,} row at a time.",
            "There is little room for tmp, so it takes {n:,} rows at a time.",
            rows,
        )
    if any(each.operands and each.dst.tile == "src" for each in instructions):
        why += " " + tr("The buffer has no room at all for tmp, so this schedule overwrites src.")
    return Schedule(FOUND, why, job, instructions, (), vendor)


def _masked(job: Job, row: int, route: Route) -> Iterator[tuple[Instruction, Mask | None]]:
    shift = {tile: job.at(tile, row).offset for tile in ("src", "dst")} | {"tmp": 0}
    for stage in (stage for move in route for stage in move.stages):
        masks = [batch.mask for batch in stage]
        for batch in sorted(stage, key=lambda batch: masks.index(batch.mask)):
            for each in batch.instructions():
                moved = (at._replace(offset=at.offset + shift[at.tile]) for at in each.operands)
                yield each._replace(operands=tuple(moved)), batch.mask
        yield BARRIER, None


def _with_mask_changes(wanted: Iterable[tuple[Instruction, Mask | None]]) -> Iterator[Instruction]:
    current = Mask()
    for instruction, mask in wanted:
        if mask and mask != current:
            yield from switch(current, mask)
            current = mask
        yield instruction
    if current != Mask():
        yield from switch(current, Mask())
