"""Working through a long column in blocks that fit in the processor's cache, on several cores."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import TypeVar

BLOCK = 2**17
LONG = 2**19
"""Up to this many rows, one pass over the whole column is as fast."""
_MOST_THREADS = 4

_T = TypeVar("_T")


def in_blocks(work: Callable[[slice], _T], size: int) -> list[_T]:
    """The result for each block, in order. NumPy releases the GIL, so threads run side by side.

    Each thread gets one run of blocks. Handing them out singly takes half as long again.
    """
    if size <= LONG:
        return [work(slice(0, size))]
    blocks = [slice(at, at + BLOCK) for at in range(0, size, BLOCK)]
    length = -(-len(blocks) // min(os.cpu_count() or 1, _MOST_THREADS))
    own, *runs = (map(work, blocks[at : at + length]) for at in range(0, len(blocks), length))
    with ThreadPoolExecutor(_MOST_THREADS) as pool:
        others: Iterator[list[_T]] = pool.map(list, runs)
        return [*own, *chain.from_iterable(others)]
