"""The progress bar of long loads."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

DELAY_SECONDS = 1.0

Advance = Callable[[int], None]


@contextmanager
def progress(what: str, total_bytes: int) -> Iterator[Advance]:
    """What advances a bar on standard error, which appears if the work lasts and is gone after it.

    Until then tqdm is not imported, for that would be a tenth of a short load.
    """
    began, done, bar = time.monotonic(), 0, None

    def advance(step: int) -> None:
        nonlocal done, bar
        done += step
        if bar is not None:
            bar.update(step)
        elif time.monotonic() - began >= DELAY_SECONDS:
            from tqdm import tqdm

            bar = tqdm(
                desc=what, total=total_bytes, initial=done, unit="B", unit_scale=True, leave=False
            )
            stack.callback(bar.close)

    with ExitStack() as stack:
        yield advance
