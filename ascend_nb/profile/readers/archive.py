"""Unpacking a zip or tar archive, within limits and never outside the target folder."""

import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from ascend_nb.errors import AscendError
from ascend_nb.profile.readers.progress import progress

MAX_BYTES = 32 * 2**30
MAX_RATIO = 200
ANY_RATIO_BELOW_BYTES = 256 * 2**20
MAX_MEMBERS = 100_000
SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError)


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    open: Callable[[], Any] | None  # None for folders, links and devices, which are not unpacked
    link: str = ""


def is_archive(file: Path) -> bool:
    return file.name.lower().endswith(SUFFIXES)


def check_unpacked_size(file: Path, unpacked_bytes: int) -> None:
    limit = min(MAX_BYTES, max(ANY_RATIO_BELOW_BYTES, MAX_RATIO * file.stat().st_size))
    if unpacked_bytes > limit:
        raise AscendError(
            f"{file.name} unpacks to more than {limit >> 20:,} MiB, the limit for an archive of "
            "its size. If you trust it, unpack it yourself and open the folder."
        )


def _members(file: Path, stream: Any) -> Iterator[_Member]:
    if stream.peek(2).startswith(b"PK"):
        with zipfile.ZipFile(stream) as package:
            check_unpacked_size(file, sum(info.file_size for info in package.infolist()))
            for info in package.infolist():
                is_link = stat.S_ISLNK(info.external_attr >> 16)
                link = package.open(info).read(4096).decode(errors="replace") if is_link else ""
                is_file = not (is_link or info.filename.endswith(("/", "\\")))
                yield _Member(
                    info.filename,
                    info.file_size,
                    partial(package.open, info) if is_file else None,
                    link,
                )
    else:
        with tarfile.open(fileobj=stream) as tar:
            for entry in tar:
                # A hard link names its target from the archive's top, and is unpacked as a copy.
                is_copy = entry.islnk() and _stays(entry.linkname)
                target = tar.getmember(entry.linkname) if is_copy else entry
                opener = partial(tar.extractfile, target) if target.isfile() else None
                yield _Member(entry.name, target.size, opener, "" if is_copy else entry.linkname)
            tar.fileobj.read(2**20)  # the checksum comes after the padding


def _stays(name: str) -> bool:
    """Whether a relative path stays inside the folder that it starts from, on any system."""
    path, depth = PureWindowsPath(name), 0
    for part in path.parts:
        depth += -1 if part == ".." else 1
        if depth < 0:
            return False
    return not path.anchor


def unpack(file: Path, folder: Path) -> None:
    total = done = 0
    try:
        with (
            file.open("rb") as stream,
            progress(f"Unpacking {file.name[:30]}", file.stat().st_size) as advance,
        ):
            for count, member in enumerate(_members(file, stream)):
                path = PurePosixPath(member.name.replace("\\", "/"))
                if ".." in path.parts or not (
                    _stays(member.name) and _stays(str(path.parent / member.link))
                ):
                    raise AscendError(
                        f"{file.name} is refused: its entry {member.name[:200]!r} escapes the "
                        "archive's folder. Ask for an archive of the dump's folder alone."
                    )
                if count >= MAX_MEMBERS:
                    raise AscendError(f"{file.name} is past the limit of {MAX_MEMBERS:,} entries.")
                check_unpacked_size(file, total := total + max(member.size, 0))
                if member.open:
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    with member.open() as source, (folder / path).open("wb") as target:
                        shutil.copyfileobj(source, target)
                advance(step := max(stream.tell() - done, 0))
                done += step
    except (*_DAMAGE, RuntimeError, KeyError, ValueError) as error:
        cause = str(error).splitlines()[0][:200] if str(error) else "it ends early"
        raise AscendError(
            f"Cannot unpack {file.name}: {cause.rstrip(':.')}. It may be truncated, encrypted or "
            "not an archive. Copy it again, or unpack it yourself and open the folder."
        ) from None
