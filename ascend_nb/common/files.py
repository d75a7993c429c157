"""Reading users' files and the package's data, and writing files without harming a dump."""

import errno
import os
import re
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ascend_nb.errors import AscendError
from ascend_nb.locale import marked, tr

if TYPE_CHECKING:
    from bs4.dammit import UnicodeDammit

PathLike = str | os.PathLike[str]
Identity = tuple[int, int, int, int]

_NAMED_BY_A_PROFILER = re.compile(
    r"/((OP)?PROF_\d[^/]*|[^/]*_ascend_(pt|ms)|ASCEND_PROFILER_OUTPUT|mindstudio_profiler_output"
    r"|step_?\d+/(rank|proc)_?\d*|dump_tensor_data)/"
    r"|/((dump|debug|stack|construct|trace_view)\.json|(statistic|kernel_details)\.csv"
    r"|(op_summary|msprof)_\w*\d{14}\.\w+)$"
)
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NEVER_DUMPED = (".html", ".htm", ".ipynb", ".sheet", ".toml")
_CANNOT = {
    "read": marked("Cannot read {path}: {cause}."),
    "write": marked("Cannot write {path}: {cause}."),
    "unpack": marked("Cannot unpack {path}: {cause}."),
    "store": marked("Cannot store {path}: {cause}."),
}
_CAUSES = {
    errno.ENOENT: marked("No such file or directory"),
    errno.EACCES: marked("Permission denied"),
    errno.EPERM: marked("Operation not permitted"),
    errno.EEXIST: marked("File exists"),
    errno.EISDIR: marked("Is a directory"),
    errno.ENOTDIR: marked("Not a directory"),
    errno.EROFS: marked("Read-only file system"),
    errno.ENAMETOOLONG: marked("File name too long"),
    errno.ENOSPC: marked("No space left on device"),
    errno.EDQUOT: marked("Disk quota exceeded"),
    errno.EFBIG: marked("File too large"),
}
_opened_files: set[Identity] = set()
_opened_folders: set[Path] = set()
_holding_opened_files: set[Path] = set()


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or not str(path).strip() or "\0" in str(path):
        raise AscendError(
            tr("Expected the path of a file or folder, but got {path!r:.80}.", path=path)
        )
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on "~nobody")


def cause_of(error: Exception) -> str:
    """An error's text. The operating system's common ones are translated."""
    known = _CAUSES.get(getattr(error, "errno", 0))
    return tr(known) if known else getattr(error, "strerror", None) or str(error)


@contextmanager
def os_errors(verb: str, path: Path) -> Iterator[None]:
    """Turn an OSError into an AscendError. ``verb`` is read, write, unpack or store."""
    try:
        yield
    except OSError as error:
        message = tr(_CANNOT[verb], path=path, cause=cause_of(error))
        if error.errno in NO_ROOM:
            message += " " + tr("Free some space, or use another disk.")
        raise AscendError(message) from None


def _decoded(data: bytes) -> "UnicodeDammit":
    """The text of a file that a person saved, as ``unicode_markup``, with its encoding."""
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "gb18030", "cp1252", "latin-1"])


def encoding_of(path: Path) -> str | None:
    """Profilers write ASCII, so a large file is seldom held in memory to be decoded."""
    with path.open("rb") as file:
        is_ascii = all(map(bytes.isascii, iter(lambda: file.read(2**18), b"")))
    return "utf-8" if is_ascii else _decoded(path.read_bytes()).original_encoding


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def read_text(path: Path, limit_bytes: int) -> str:
    with os_errors("read", path), path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size  # which is 0 for a pipe
        data = b"" if size > limit_bytes else file.read(size or limit_bytes + 1)
    if max(size, len(data)) > limit_bytes:
        raise AscendError(
            tr(
                "{path} is past the limit of {limit:,} bytes for such a file.",
                path=path,
                limit=limit_bytes,
            )
        )
    return as_text(data)


def as_text(data: bytes) -> str:
    return data.decode() if data.isascii() else _decoded(data).unicode_markup or ""


def identity(file: Path) -> Identity | None:
    """The same for every path to a file, and different once the file is written again."""
    try:
        found = file.stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns


def protect(*paths: Path) -> None:
    """Mark what was opened as a dump, so that ``replacing`` refuses it from now on.

    Give a folder only if all of it is the dump's: a single file may be among the user's own.
    """
    for path in paths:
        if path.is_dir():
            _opened_folders.add(path.resolve())
        elif found := identity(path):
            _opened_files.add(found)
            _holding_opened_files.add(path.resolve().parent)


@cache
def _profilers_names() -> re.Pattern[str]:
    names = package_data("profile/readers/dump_files.toml")
    stems, suffixes = ("|".join(names[key]) for key in ("stems", "suffixes"))
    return re.compile(rf"({stems})(_slice|_\d+)*\.({suffixes})(\.(gz|bz2|xz))?")


def _is_among_a_dumps_files(file: Path) -> bool:
    """A common name such as analysis.db counts as a dump's only if another such file is near."""
    is_named = _profilers_names().fullmatch
    kinds = package_data("profile/readers/dump_files.toml")["kinds"]
    if not (is_named(file.name) or file.suffix[1:] in kinds):
        return False
    # Tables are what users export, and they may keep those in a folder under the dump's.
    folders = [file.parent] if file.suffix == ".csv" else [file.parent, file.parent.parent]
    return not _holding_opened_files.isdisjoint(folders) or any(
        is_named(each.name) and each != file for folder in folders for each in folder.glob("*")
    )


def _is_of_a_dump(file: Path) -> bool:
    """Whether an existing file was opened as part of a dump, or has a profiler's name or place."""
    if (own := identity(file)) in _opened_files:
        return True
    folders = list(_opened_folders)
    if file.stat().st_nlink > 1:
        dumped = (each for folder in folders for each in folder.rglob("*") if each != file)
        if own in map(identity, dumped):
            return True
    return file.suffix.lower() not in _NEVER_DUMPED and (
        bool(_NAMED_BY_A_PROFILER.search(file.as_posix()))
        or any(map(file.is_relative_to, folders))
        or _is_among_a_dumps_files(file)
    )


def check_replaceable(path: Path) -> None:
    """Refuse a file of a dump. ``replacing`` does so too; call this before any long work."""
    with os_errors("write", path):
        if path.is_file() and _is_of_a_dump(path.resolve()):
            raise AscendError(
                tr(
                    "{path} is a file of a dump, and nothing is written into the dump's files. "
                    "Choose another name, or a place outside the dump.",
                    path=path,
                )
            )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path that takes the place of ``path`` once the block has succeeded.

    A link is followed, and an existing file keeps its mode. A file of a dump is refused.
    """
    check_replaceable(path)
    with os_errors("write", path):
        try:
            old = path.stat()
        except FileNotFoundError:
            old = None
        if old and not stat.S_ISREG(old.st_mode):  # a pipe or a device is written, never replaced
            yield path
            return
        if old and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        target = path.resolve()
        scratch = target.parent / f".{uuid.uuid4().hex}.part"
        scratch.touch(0o600 if old else 0o666, exist_ok=False)
        try:
            yield scratch
            if old:
                with suppress(OSError, AttributeError):  # only some users and systems can
                    os.chown(scratch, -1, old.st_gid)
                    os.chown(scratch, old.st_uid, -1)
                scratch.chmod(stat.S_IMODE(old.st_mode))
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


@cache
def package_data(name: str) -> dict[str, Any]:
    """A TOML file of this package, by its path inside it."""
    import rtoml

    return rtoml.loads((Path(__file__).parents[1] / name).read_text(encoding="utf-8"))
