"""Which blocks of a repeat are in the same bank group, and the change that would avoid it."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ascend_nb.locale import tr
from ascend_nb.schedule.isa import BLOCK_BYTES, FACTS
from ascend_nb.schedule.program.placed import PlacedStep, itemsize

GROUPS: int = FACTS["unit"]["bank_groups"]
_SPAN: int = FACTS["unit"]["bank_span_bytes"] // BLOCK_BYTES
Blocks = tuple[int, ...]


class Banks(NamedTuple):
    """The worst repeat: each operand's blocks, dst first, and its conflicts by kind in words."""

    repeat: int
    blocks: tuple[Blocks, ...]
    conflicts: dict[str, str]


@lru_cache(maxsize=1 << 12)
def _depth(*operands: Blocks) -> int:
    """How many different blocks wait at the busiest bank group."""
    return max(Counter(block % GROUPS for block in set().union(*operands)).values(), default=0)


def banks(step: PlacedStep) -> Banks | None:
    """None for a step whose repeats do not take eight blocks at a time."""
    if not step.repeats or step._instruction.kind in ("copy", "fold"):
        return None
    # Operands that move together meet the same conflicts in every repeat.
    is_steady = len({each.rep % GROUPS for each in step._instruction.sources}) < 2
    turns = [_blocks(step, turn) for turn in range(1 if is_steady else min(step.repeats, GROUPS))]
    worst = max(turns, key=lambda blocks: _depth(*blocks[1:]))
    return Banks(turns.index(worst), worst, dict(_conflicts(step, worst, turns)))


def _blocks(step: PlacedStep, turn: int) -> tuple[Blocks, ...]:
    places = (
        (each.pattern.cells[turn][each.pattern.live[turn]].astype(np.int64) + each.start)
        * itemsize(each)
        for each in step._accesses
    )
    return tuple(tuple(sorted(set((each // BLOCK_BYTES).tolist()))) for each in places)


def _conflicts(
    step: PlacedStep, blocks: tuple[Blocks, ...], turns: list[tuple[Blocks, ...]]
) -> Iterable[tuple[str, str]]:
    operands, (dst, *sources) = step._instruction.operands, blocks
    for operand, own in zip(operands, blocks, strict=True):
        if (depth := _depth(own)) > 1:
            words = tr(
                "bank conflict: with a block stride of {stride}, {depth} blocks of {tile} in one "
                "repeat of {name} are in the same bank group. A stride of {better} avoids it: pad "
                "each row by {size} bytes.",
                stride=operand.blk,
                depth=depth,
                tile=operand.tile,
                name=step._name,
                better=operand.blk + 1,
                size=BLOCK_BYTES,
            )
            yield "stride", words
            return
    if len(sources) > 1 and _depth(*sources[:2]) > 1:
        words = tr(
            "bank conflict: {name} reads {first} and {second} from the same bank groups, so one "
            "read waits for the other.",
            name=step._name,
            first=operands[1],
            second=operands[2],
        )
        later = 1 + (sources[1] > sources[0])
        for shift in range(1, GROUPS):
            moved = ((turn[3 - later], tuple(b + shift for b in turn[later])) for turn in turns)
            if all(_depth(*pair) == 1 for pair in moved):
                words += " " + tr(
                    "Moving {operand} up by {size} bytes avoids it.",
                    operand=operands[later],
                    size=shift * BLOCK_BYTES,
                )
                break
        else:
            words += " " + tr("No offset avoids it in every repeat with these strides.")
        yield "reads", words
    written = {(block // _SPAN, block % GROUPS) for block in dst}
    if any((b // _SPAN, b % GROUPS) in written for each in sources for b in each if b not in dst):
        words = tr(
            "{name} writes {dst} to a bank that it also reads, which the manual counts as a "
            "conflict too. Each {span} KiB of the buffer has its own banks.",
            name=step._name,
            dst=operands[0],
            span=_SPAN * BLOCK_BYTES // 1024,
        )
        yield "write", words
