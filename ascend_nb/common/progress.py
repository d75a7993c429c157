"""The progress bar of long jobs."""

import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

DELAY_SECONDS = 1.0

Advance = Callable[[int], None]


class _CellOutput:
    """One line of a notebook cell's output. Unlike a stream, it leaves nothing once it is blank."""

    encoding = "utf-8"

    def __init__(self, publisher: Any) -> None:
        self._publisher, self._id, self._is_shown = publisher, uuid.uuid4().hex, False

    def write(self, text: str) -> None:
        data = {"text/plain": text.strip()} if text.strip() else {}
        self._publisher.publish(data, transient={"display_id": self._id}, update=self._is_shown)
        self._is_shown = True


def _output() -> dict[str, Any]:
    """Where tqdm writes: the cell in a Jupyter kernel, and otherwise standard error."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel"):
        return {}
    return {"file": _CellOutput(shell.display_pub), "position": 0}  # type: ignore[union-attr]


@contextmanager
def progress(what: str, total: int | None, unit: str = "B") -> Iterator[Advance]:
    """Gives a function that advances a bar. The bar appears after a second, and goes at the end.

    ``what`` and ``unit`` are already translated, as in ``tr("rows")``. The default unit is bytes.
    tqdm is imported only when the bar appears, because that would take a tenth of a short load.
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

                bar = tqdm(
                    desc=what,
                    total=total,
                    initial=done,
                    unit=unit if unit == "B" else f" {unit}",
                    unit_scale=unit == "B" or (total or 0) >= 10_000,
                    leave=False,
                    **_output(),
                )
                stack.callback(bar.close)

    with ExitStack() as stack:
        yield advance
