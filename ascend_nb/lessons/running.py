"""Running one student's notebook, whatever it does, for the answers that it gives."""

import json
import os
import queue
import re
import subprocess
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ascend_nb.common.files import read_text
from ascend_nb.errors import AscendError, listing
from ascend_nb.lessons.course import read_seed
from ascend_nb.lessons.exercise import ANSWERS_VARIABLE, catalogue, is_blank
from ascend_nb.lessons.handouts import kernel_options
from ascend_nb.locale import marked, tr, trn

Answers = dict[str, tuple[str, Any]]
"""For each exercise, the seed and the answer."""
_MOST_BYTES = 2**28
_START_S, _INTERRUPT_S = 120, 3
_NOTEBOOK_S, _NOTEBOOK_TIMEOUTS = 120, 10  # a notebook may take the seconds plus the timeouts
_TIMED_OUT, _DIED = marked("timed out"), marked("the kernel died")
_CHECK = re.compile(r"""\[\s*["']([\w-]+)["']\s*\]\s*\.check\(""")


@dataclass
class Attempt:
    """What a notebook gave: the last answer to each exercise, and what went wrong on the way."""

    answers: Answers = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class _Kernel:
    """Nobody listens to its output, so no amount of it can fill the memory.

    ``is_lost`` is set once it has died, has been told to exit, or has ignored an interrupt.
    """

    def __init__(self, manager: Any, client: Any) -> None:
        self._manager, self._client, self.is_lost = manager, client, False

    def run(self, source: str, timeout_s: float) -> str | None:
        """Why the code failed, if it did."""
        request = self._client.execute(source, allow_stdin=False, stop_on_error=False)
        reply = self._reply(request, timeout_s)
        if reply is None and self._manager.is_alive():
            self._manager.interrupt_kernel()
            self.is_lost = self._reply(request, _INTERRUPT_S) is None
            return _TIMED_OUT
        if reply is None or any(p.get("source") == "ask_exit" for p in reply.get("payload", ())):
            self.is_lost = True
            return _DIED
        return None if reply["status"] == "ok" else str(reply.get("ename", "aborted"))[:40]

    def _reply(self, request: str, timeout_s: float) -> dict[str, Any] | None:
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline and self._manager.is_alive():
            with suppress(queue.Empty):
                message = self._client.get_shell_msg(timeout=0.1)
                if message["parent_header"].get("msg_id") == request:
                    return dict(message["content"])
        return None


@contextmanager
def _new_kernel() -> Iterator[tuple[_Kernel, Path]]:
    """A kernel in an empty folder, and the file to which its checks add their answers."""
    from jupyter_client.manager import KernelManager

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        log, folder = Path(scratch) / "answers", Path(scratch) / "work"
        folder.mkdir()
        manager = KernelManager(**kernel_options(scratch))
        manager.start_kernel(
            cwd=str(folder),
            env=os.environ | {ANSWERS_VARIABLE: str(log)},
            extra_arguments=["--HistoryManager.enabled=False"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        client = manager.blocking_client()
        try:
            client.start_channels(iopub=False, stdin=False, hb=False, control=False)
            kernel = _Kernel(manager, client)
            if failure := kernel.run("__import__('ascend_nb.lessons');", _START_S):
                raise AscendError(
                    tr(
                        "A kernel with ascend_nb could not be started ({cause}). Check that "
                        "notebooks run in this environment.",
                        cause=tr(failure),
                    )
                )
            yield kernel, log
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)


def attempt(file: Path, timeout_s: int) -> Attempt:
    """Run every cell. After one that loses the kernel, a new kernel runs the others again."""
    try:
        cells = _code_cells(file)
    except Exception as error:  # nbformat raises many kinds
        cause = " ".join(str(error).split())
        return Attempt(notes=[tr("It is not a readable notebook ({cause:.120}).", cause=cause)])
    found, failures = Attempt(), dict[int, str | None]()
    limit_s = _NOTEBOOK_S + _NOTEBOOK_TIMEOUTS * timeout_s
    deadline = time.monotonic() + limit_s
    while len(failures) < len(cells) and time.monotonic() < deadline:
        with _new_kernel() as (kernel, log):
            for at, source in enumerate(cells):
                if failures.get(at) in (_TIMED_OUT, _DIED):
                    continue
                failure, answers = kernel.run(source, timeout_s), _take_answers(log)
                if at not in failures:
                    found.answers |= answers
                if at not in failures or kernel.is_lost:
                    failures[at] = failure
                if kernel.is_lost or time.monotonic() > deadline:
                    break
    if kinds := [failure for failure in failures.values() if failure]:
        causes = listing(map(tr, dict.fromkeys(kinds)))
        found.notes.append(
            trn(
                "{n:,} cell failed ({causes}).",
                "{n:,} cells failed ({causes}).",
                len(kinds),
                causes=causes,
            )
        )
    if len(failures) < len(cells):
        found.notes.append(
            tr("It was stopped after {seconds:,} s, before its last cell.", seconds=limit_s)
        )
    if unmarked := [name for name in _answered_in(cells) if name not in found.answers]:
        found.notes.append(
            tr("Not marked, as the check did not run: {names}.", names=listing(unmarked, 99))
        )
    return found


def _code_cells(file: Path) -> list[str]:
    """A malformed cell is left out, and costs the others nothing."""
    import nbformat

    text = read_text(file, _MOST_BYTES)
    if "cells" not in (notebook := json.loads(text)):
        with warnings.catch_warnings(action="ignore"):  # about cell ids, which nobody here can mend
            notebook = nbformat.reads(text, as_version=4)
    sources = []
    for cell in notebook["cells"]:
        with suppress(TypeError, LookupError):
            if cell["cell_type"] == "code":
                sources.append("".join(cell["source"]).encode(errors="replace").decode())
    return sources


def _take_answers(log: Path) -> Answers:
    answers = Answers()
    with suppress(AscendError, OSError):
        text = read_text(log, _MOST_BYTES) if log.is_file() else ""
        for line in text.splitlines():
            # A line may have been cut off as the kernel died.
            with suppress(ValueError, TypeError, RecursionError, AscendError):
                name, seed, answer = json.loads(line)
                if name in catalogue():
                    answers[name] = read_seed(seed), answer
    with suppress(OSError):
        log.unlink()
    return answers


def _answered_in(cells: list[str]) -> list[str]:
    """The exercises whose check stands in the code, with its blanks filled."""
    names = []
    for source in cells:
        _, *parts = _CHECK.split(re.sub(r"(?m)^[ \t]*#.*", "", source))
        pairs = zip(parts[::2], parts[1::2], strict=True)
        names += [name for name, answer in pairs if not is_blank(answer)]
    return [name for name in catalogue() if name in names]
