"""The progress bar of long loads."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

DELAY_SECONDS = 1.0
_STYLE: dict[str, Any] = {"unit": "B", "unit_scale": True, "leave": False}

Advance = Callable[[int], None]


@contextmanager
def progress(what: str, total_bytes: int) -> Iterator[Advance]:
    """What advances a bar on standard error, which appears if the work lasts and is gone after it.

    Until then tqdm is not imported, for that would be a tenth of a short load.
    """
    began, done, bar, lock = time.monotonic(), 0, None, threading.Lock()

    def advance(step: int) -> None:
        nonlocal done, bar
        with lock:
            done += step
            if bar is not None:
                bar.update(step)
            elif time.monotonic() - began >= DELAY_SECONDS:
                from tqdm import tqdm

                bar = tqdm(desc=what, total=total_bytes, initial=done, **_STYLE)
                stack.callback(bar.close)

    with ExitStack() as stack:
        yield advance
