"""Working through a long column in blocks that fit in the processor's cache, on several cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

BLOCK = 2**16
LONG = 2**19
"""Up to this many rows, one pass over the whole column is as fast."""
_MOST_THREADS = 4

_T = TypeVar("_T")


def in_blocks(work: Callable[[slice], _T], size: int) -> list[_T]:
    """The result for each block, in order. NumPy releases the GIL, so threads run side by side."""
    if size <= LONG:
        return [work(slice(0, size))]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        return list(pool.map(work, (slice(at, at + BLOCK) for at in range(0, size, BLOCK))))
