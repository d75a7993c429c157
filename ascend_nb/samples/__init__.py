"""Synthetic dumps, written in the real format on first use."""

import shutil
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from ascend_nb._files import os_errors
from ascend_nb.errors import AscendError, listing
from ascend_nb.samples import transformer
from ascend_nb.samples.writer import write_dump

__all__ = ["sample"]

_REVISION = 1
"""Raise this whenever the samples change, so that cached copies are passed over."""
_IS_SLOW = {"transformer": False, "transformer-slow": True}


def sample(name: str = "transformer") -> Path:
    """The path of a synthetic raw dump: one training step of a small transformer on a 910B3.

    "transformer" has a few planted faults. "transformer-slow" is the same step after a regression.
    A seeded model writes them into the user's cache folder. Nothing in them was measured.
    """
    if not isinstance(name, str) or name not in _IS_SLOW:
        raise AscendError(
            f"There is no sample called {name!r}. The samples are {listing(_IS_SLOW)}."
        )
    try:
        return _written(name, user_cache_path("ascend_nb") / f"samples-{_REVISION}")
    except AscendError:  # a read-only home
        return _written(name, Path(tempfile.mkdtemp(prefix="ascend_nb-")))


def _written(name: str, cache: Path) -> Path:
    dump = cache / f"PROF_synthetic_{name}"
    if _is_whole(dump):
        return dump
    with os_errors("write", cache):
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            fresh = Path(scratch) / dump.name
            write_dump(fresh, *transformer.step(slow=_IS_SLOW[name]), seed=int(_IS_SLOW[name]))
            (fresh / "size").write_text(str(_size(fresh)))
            if not _is_whole(dump):  # another process may have finished first
                shutil.rmtree(dump, ignore_errors=True)
                try:
                    fresh.rename(dump)
                except OSError:
                    if not _is_whole(dump):
                        raise
    return dump


def _size(dump: Path) -> int:
    parts = [*dump.glob("host/**/*"), *dump.glob("device_0/**/*")]
    return sum(file.stat().st_size for file in parts if file.is_file())


def _is_whole(dump: Path) -> bool:
    """Cache cleaners delete files one at a time."""
    try:
        return (dump / "size").read_text() == str(_size(dump))
    except OSError:
        return False
