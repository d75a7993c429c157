"""The progress bar of long loads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

DELAY_SECONDS = 1.0
LEAST_BYTES = 2**21
"""A smaller load is over before tqdm would be imported."""

Advance = Callable[[int], object]


@contextmanager
def progress(what: str, total_bytes: int) -> Iterator[Advance]:
    """What advances a bar on standard error, which appears only if the work lasts."""
    if total_bytes < LEAST_BYTES:
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(
        desc=what, total=total_bytes, unit="B", unit_scale=True, delay=DELAY_SECONDS, leave=False
    ) as bar:
        yield bar.update
