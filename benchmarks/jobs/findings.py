"""From a real profile's path to its findings, as a whole process, beside the vendor's advisor."""

import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Context, Usage, interleaved, mebibytes, process, ratio, seconds

_OURS = "import sys, ascend_nb as anb\nprint(anb.load(sys.argv[1]).findings().to_csv())"


def compiled(scratch: Path, *command: object) -> Usage:
    """Both sides keep their bytecode, as an installed package does."""
    cache = f"PYTHONPYCACHEPREFIX={scratch / 'bytecode'}"
    return process("env", "PYTHONDONTWRITEBYTECODE=", cache, *command)


def copy_of(profile: Path, folder: Path) -> Path:
    """msprof-analyze knows a PyTorch profile by its name's ending, and may write beside it."""
    copy = folder / "profile_ascend_pt"
    shutil.copytree(profile, copy, copy_function=shutil.copyfile)
    for inner in (folder, *filter(Path.is_dir, folder.rglob("*"))):
        inner.chmod(0o700)
    return copy


def _advisor(scratch: Path, advisor: Path, profile: Path) -> Usage:
    shutil.rmtree(output := scratch / "advice", ignore_errors=True)
    usage = compiled(scratch, advisor, "advisor", "all", "-d", profile, "-o", output, "-l", "en")
    # It also ends well when it has read nothing.
    if "Operator" not in usage.output or not any(output.glob("*.html")):
        raise SystemExit(f"The advisor looked at no kernel:\n{usage.output[-2000:]}")
    return usage


def _ours(scratch: Path, profile: Path) -> Usage:
    usage = compiled(scratch, sys.executable, "-c", _OURS, profile)
    if len(usage.output.strip().splitlines()) < 2:
        raise SystemExit("The profile gave no findings.")
    return usage


def run(context: Context) -> Iterator[str]:
    if context.advisor is None or context.profile is None:
        yield "Not run. Give --advisor and --profile."
        return
    copy = copy_of(context.profile, context.scratch / "findings")
    jobs = (
        partial(_advisor, context.scratch, context.advisor, copy),
        partial(_ours, context.scratch, copy),
    )
    interleaved(1, *jobs)  # which compiles
    theirs, ours = interleaved(context.rounds, *jobs)
    yield ratio("The advisor's time over ours", seconds(theirs), seconds(ours), at_least=3.4)
    yield ratio("The advisor's peak memory over ours", mebibytes(theirs), mebibytes(ours), "MiB")
