"""Interleaved timing, in this process or in fresh ones, and the wording of a ratio."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# A child's peak starts from its parent's size, so a small process stands in between.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[2:], check=True)
took = time.perf_counter() - began
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
open(sys.argv[1], "w").write(f"{took} {peak * (1 if sys.platform == 'darwin' else 1024)}")
"""


@dataclass(frozen=True)
class Context:
    """A scratch folder for the whole run, and the peers that the user pointed to."""

    scratch: Path
    rounds: int
    msprof: Path | None
    msprobe: Path | None
    advisor: Path | None
    profile: Path | None


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int
    output: str


def interleaved(rounds: int, *jobs: Callable[[], T]) -> list[list[T]]:
    """Each job's outcomes. The jobs take turns, so that a busy spell slows them alike."""
    turns = [[job() for job in jobs] for _ in range(rounds)]
    return [list(outcomes) for outcomes in zip(*turns, strict=True)]


def timed(job: Callable[[], object], calls: int = 1) -> Callable[[], float]:
    """A job that gives the seconds that one call takes."""

    def run() -> float:
        began = time.perf_counter()
        for _ in range(calls):
            job()
        return (time.perf_counter() - began) / calls

    return run


def process(*command: object, cwd: Path | None = None) -> Usage:
    """The wall time, peak resident memory and output of a whole process."""
    with tempfile.NamedTemporaryFile("r") as usage:
        launch = [sys.executable, "-c", _LAUNCHER, usage.name, *map(str, command)]
        done = subprocess.run(launch, cwd=cwd, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        seconds, peak = usage.read().split()
    return Usage(float(seconds), int(peak), done.stdout)


def statement(setup: str, code: str) -> Usage:
    """The time of some code after its set-up, and the peak memory of its fresh process."""
    clock = "import time\nbegan = time.perf_counter()"
    script = f"{setup}\n{clock}\n{code}\nprint(time.perf_counter() - began)"
    whole = process(sys.executable, "-c", script)
    return Usage(float(whole.output.split()[-1]), whole.peak_bytes, whole.output)


def seconds(usages: Sequence[Usage]) -> list[float]:
    return [usage.seconds for usage in usages]


def mebibytes(usages: Sequence[Usage]) -> list[float]:
    return [usage.peak_bytes / 2**20 for usage in usages]


def ratio(
    label: str,
    top: Sequence[float],
    bottom: Sequence[float],
    unit: str = "s",
    *,
    at_least: float | None = None,
    at_most: float | None = None,
) -> str:
    ratios = [a / b for a, b in zip(top, bottom, strict=True)]
    middle, verdict = statistics.median(ratios), ""
    if at_least is not None:
        verdict = f"; target at least {at_least:g}: {'met' if middle >= at_least else 'MISSED'}"
    if at_most is not None:
        verdict = f"; target at most {at_most:g}: {'met' if middle <= at_most else 'MISSED'}"
    sizes = f"{statistics.median(top):.4g} over {statistics.median(bottom):.4g} {unit}"
    return f"{label}: {middle:.3g}x ({min(ratios):.3g} to {max(ratios):.3g}; {sizes}){verdict}"
