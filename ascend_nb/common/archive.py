"""Opening archives as if they were folders, within limits and never outside a scratch folder."""

import bz2
import gzip
import lzma
import os
import re
import shutil
import stat
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, Any

from ascend_nb.common.files import NO_ROOM, as_text, cause_of, identity, os_errors, protect
from ascend_nb.common.progress import progress
from ascend_nb.errors import AscendError, listing, near_matches
from ascend_nb.locale import marked, tr, trn

MAX_BYTES = 32 * 2**30
MAX_RATIO = 200
ANY_RATIO_BELOW_BYTES = 256 * 2**20
MAX_MEMBERS = 100_000
MAX_NESTING = 3
SUFFIXES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".tbz2", ".xz", ".txz")
ALL_SUFFIXES = (*SUFFIXES, ".7z", ".rar", ".zst")
"""Includes the unsupported kinds, so that an error can name them."""
_NOT_ARCHIVES = (".xlsx", ".xlsm", ".pt", ".pth", ".npy", ".npz", ".bin")
_COMPRESSED: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_COMPRESSED_NAME = re.compile(r"(\s*\(\d+\))?\.(gz|bz2|xz)(\.\d+)?$", re.IGNORECASE)
_OTHER_ARCHIVE = marked(
    "Cannot open {file}. It is a {kind} archive, which is not supported. Unpack it yourself and "
    "open the folder, or ask for a .zip or .tar.gz."
)
_OLD_WORKBOOK = marked(
    "Cannot open {file}. It is an old .xls workbook or a workbook with a password, and neither is "
    "supported. Save it as .xlsx or .csv with no password, or open the profiler's own CSV file."
)
_UNSUPPORTED = {
    b"7z\xbc\xaf\x27\x1c": ("7z", _OTHER_ARCHIVE),
    b"Rar!\x1a\x07": ("rar", _OTHER_ARCHIVE),
    b"\x28\xb5\x2f\xfd": ("zstd", _OTHER_ARCHIVE),
    b"\xd0\xcf\x11\xe0": ("xls", _OLD_WORKBOOK),
}
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError)


class Unpacked:
    """An archive's contents in a scratch ``folder``, which lasts as long as this object does."""

    def __init__(self, file: Path, only: PurePosixPath, outer: "Unpacked | None") -> None:
        self.file, self._outer = file, outer
        self.depth: int = outer.depth + 1 if outer else 1
        if self.depth > MAX_NESTING:
            raise AscendError(
                tr(
                    "{file} is past the limit of {limit} archives inside one another. "
                    "Unpack it yourself and open the folder.",
                    file=file.name,
                    limit=MAX_NESTING,
                )
            )
        with os_errors("unpack", file):
            scratch, remove = scratch_folder(self)
            self.folder = scratch / file.name
            self.folder.mkdir()
        try:
            self.links = unpack(file, self.folder, only)
        except BaseException:
            remove()
            raise

    def shown(self, text: str) -> str:
        """The text, with the archive's path in place of the scratch folder's."""
        text = text.replace(str(self.folder), str(self.file))
        return self._outer.shown(text) if self._outer else text


@dataclass(frozen=True)
class Place:
    """Where a user's path leads on disk. Keep it for as long as ``path`` may be read."""

    given: Path
    path: Path
    archive: Unpacked | None = None

    def shown(self, text: object) -> str:
        """A path or a message, spelt as the user knows it: ``job.zip/rank0``."""
        return self.archive.shown(str(text)) if self.archive else str(text)

    @contextmanager
    def naming(self) -> Iterator[Path]:
        """Give ``path``, and keep the scratch folder's name out of any refusal."""
        try:
            yield self.path
        except AscendError as error:
            error.args = (self.shown(error),)
            raise

    @property
    def notes(self) -> list[str]:
        if not (self.archive and (links := self.archive.links)):
            return []
        name = self.archive.file.name
        return [
            trn(
                "Skipped {n:,} link in {file}: {links}.",
                "Skipped {n:,} links in {file}: {links}.",
                len(links),
                file=name,
                links=listing(links, 3),
            )
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return reach, (self.given.absolute(),)


_UNPACKED: weakref.WeakValueDictionary[object, Unpacked] = weakref.WeakValueDictionary()


def reach(path: Path) -> Place:
    """Follow a path that may be an archive, or may lead into one, as ``job.zip/rank0`` does.

    An archive gives a folder, and a compressed file gives a folder with that one file. Any other
    path gives itself. An archive that is still in use is not unpacked again.
    """
    here, archive = path, None
    while (file := _first_file(here)) and is_archive(file):
        inside = PurePosixPath(*here.parts[len(file.parts) :])
        if ".." in inside.parts:
            break
        if archive is None:
            protect(file)
        key = file.absolute(), identity(file)
        with Place(path, here, archive).naming():
            found = _UNPACKED.get((key, PurePosixPath())) or _UNPACKED.get((key, inside))
            archive = _UNPACKED[key, inside] = found or Unpacked(file, inside, archive)
        here = archive.folder / inside
    if file == here:
        _refuse_unsupported(here)
    return Place(path, here, archive)


def archive_on(path: Path) -> Path | None:
    """The archive that a path is, or leads into. Nothing is unpacked to tell."""
    file = _first_file(path)
    return file if file and is_archive(file) else None


def _first_file(path: Path) -> Path | None:
    """The path or the parent that is a file. Path.is_file raises on a name that is too long."""
    return next(filter(os.path.isfile, (path, *path.parents)), None)


def _head(file: Path) -> bytes:
    with os_errors("read", file), file.open("rb") as stream:
        return stream.read(512)


def _refuse_unsupported(file: Path) -> None:
    head = _head(file)
    for mark, (kind, message) in _UNSUPPORTED.items():
        if head.startswith(mark):
            raise AscendError(tr(message, file=file.name, kind=kind))


def is_workbook(file: Path) -> bool:
    """Whether a file is an xlsx workbook, whatever its name."""
    if _head(file).startswith(b"PK"):
        with suppress(*_DAMAGE, RuntimeError, ValueError), zipfile.ZipFile(file) as package:
            return "xl/workbook.xml" in package.namelist()
    return False


def is_archive(file: Path) -> bool:
    """By its name or by its first bytes, because downloads get renamed: ``run.tar.gz.1``."""
    if (suffix := file.suffix.lower()) in (*SUFFIXES, *_NOT_ARCHIVES):
        return suffix in SUFFIXES
    head = _head(file)
    return (head.startswith((b"PK\3\4", *_COMPRESSED)) or _is_tar(head)) and not is_workbook(file)


def plain_name(name: str) -> str:
    """A compressed file's name as it was before, even after a second download: ``a.csv (1).gz``."""
    return _COMPRESSED_NAME.sub("", name)


def _is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def check_unpacked_size(file: Path, unpacked_bytes: int) -> None:
    if unpacked_bytes <= ANY_RATIO_BELOW_BYTES:
        return
    limit = min(MAX_BYTES, max(ANY_RATIO_BELOW_BYTES, MAX_RATIO * file.stat().st_size))
    if unpacked_bytes > limit:
        raise AscendError(
            tr(
                "{file} unpacks to more than {limit:,} MiB, the limit for an archive of "
                "its size. If you trust it, unpack it yourself and open the folder.",
                file=file.name,
                limit=limit >> 20,
            )
        )


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    open: Callable[[], Any] | None  # None for folders, links and devices, which are not unpacked
    is_link: bool = False


def _check_count(file: Path, count: int) -> None:
    if count > MAX_MEMBERS:
        raise AscendError(
            tr(
                "{file} is past the limit of {limit:,} entries. Unpack it yourself and "
                "open the folder.",
                file=file.name,
                limit=MAX_MEMBERS,
            )
        )


def _zip_members(file: Path, package: zipfile.ZipFile) -> Iterator[_Member]:
    _check_count(file, len(package.infolist()))
    for info in package.infolist():
        if info.flag_bits & 1:
            raise AscendError(
                tr("{file} has a password. Unpack it and open the folder.", file=file.name)
            )
        # Without the UTF-8 flag a name is in its maker's code page, which zipfile takes for cp437.
        is_marked = info.flag_bits & 0x800
        name = info.filename if is_marked else as_text(info.orig_filename.encode("cp437"))
        is_link = stat.S_ISLNK(info.external_attr >> 16)
        is_file = not (is_link or name.endswith(("/", "\\")))
        yield _Member(
            name, info.file_size, partial(package.open, info) if is_file else None, is_link
        )


def _tar_members(tar: tarfile.TarFile) -> Iterator[_Member]:
    files: dict[str, tarfile.TarInfo] = {}
    for entry in tar:
        # A hard link names an earlier entry, and is unpacked as a copy of it.
        target = files.get(entry.linkname, entry) if entry.islnk() else entry
        files[entry.name] = target
        opener = partial(tar.extractfile, target) if target.isfile() else None
        name = as_text(entry.name.encode("utf-8", "surrogateescape"))
        yield _Member(name, target.size, opener, target.issym() or target.islnk())
    tar.fileobj.read(2**20)  # the checksum comes after the padding


def _members(file: Path, stream: IO[bytes], stack: ExitStack) -> Iterator[_Member]:
    head = _head(file)
    if head.startswith(b"PK"):
        return _zip_members(file, stack.enter_context(zipfile.ZipFile(stream)))
    if decompress := next(
        (way for mark, way in _COMPRESSED.items() if head.startswith(mark)), None
    ):
        stream = stack.enter_context(decompress(stream))
        is_tar = _is_tar(stream.read(512))
        stream.seek(0)
        if not is_tar:
            return iter([_Member(plain_name(file.name) or "file", 0, lambda: stream)])
    return _tar_members(stack.enter_context(tarfile.open(fileobj=stream, encoding="utf-8")))


@contextmanager
def _listed(file: Path) -> Iterator[dict[PurePosixPath, _Member]]:
    """Every entry by its path, once the whole list is known to be within the limits."""
    _refuse_unsupported(file)
    try:
        with ExitStack() as stack:
            members, total = {}, 0
            found = _members(file, stack.enter_context(file.open("rb")), stack)
            for count, member in enumerate(found, 1):
                _check_count(file, count)
                check_unpacked_size(file, total := total + max(member.size, 0))
                path = PurePosixPath(member.name.replace("\\", "/"))
                if ".." in path.parts or PureWindowsPath(member.name).anchor:
                    raise AscendError(
                        tr(
                            "{file} is refused: its entry {entry!r} escapes the archive's "
                            "folder. Ask for an archive of the dump's folder alone.",
                            file=file.name,
                            entry=member.name[:200],
                        )
                    )
                members[path] = member
            yield members
    except (*_DAMAGE, RuntimeError, KeyError, ValueError) as error:
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            raise AscendError(
                tr(
                    "Cannot unpack {file} into {folder}: {cause}. Free "
                    "some space there, or set TMPDIR to a folder on another disk.",
                    file=file.name,
                    folder=tempfile.gettempdir(),
                    cause=cause_of(error),
                )
            ) from None
        cause = (cause_of(error) or tr("unexpected end of file")).splitlines()[0]
        raise AscendError(
            tr(
                "Cannot unpack {file}: {cause}. It is truncated, damaged or "
                "not an archive. Copy it again, or unpack it yourself and open the folder.",
                file=file.name,
                cause=cause[:200].rstrip(":."),
            )
        ) from None


def names_in(file: Path) -> list[PurePosixPath]:
    """The paths of an archive's files. Nothing is unpacked."""
    with _listed(file) as members:
        return [path for path, member in members.items() if member.open]


def unpack(file: Path, folder: Path, only: PurePosixPath | None = None) -> list[str]:
    """Unpack all of an archive, or what the path ``only`` needs. Returns the skipped links."""
    with _listed(file) as members:
        wanted = _needed(file, members, only) if only and only.parts else members
        total = sum(member.size for member in wanted.values())
        with progress(tr("Unpacking {file}", file=file.name[:30]), total) as advance:
            done = 0
            for path, member in wanted.items():
                if member.open is None:
                    continue
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                with member.open() as source, (folder / path).open("wb") as target:
                    while piece := source.read(2**20):
                        check_unpacked_size(file, done := done + len(piece))
                        advance(target.write(piece))
        return [str(path) for path, member in wanted.items() if member.is_link]


def _needed(
    file: Path, members: dict[PurePosixPath, _Member], only: PurePosixPath
) -> dict[PurePosixPath, _Member]:
    """The entries under a folder. For a file, those beside it too, unless it is an archive."""
    for path in (only, *only.parents):
        if path in members and members[path].open:
            is_whole = path.suffix.lower() in SUFFIXES
            only = path if is_whole else path.parent
    depth = len(only.parts)
    wanted = {path: each for path, each in members.items() if path.parts[:depth] == only.parts}
    if not wanted:
        close = near_matches(str(only), {"/".join(path.parts[:depth]) for path in members})
        raise AscendError(
            tr("{file} has no file or folder named {name}.", file=file.name, name=only) + close
        )
    return wanted


def scratch_folder(owner: object) -> tuple[Path, Callable[[], None]]:
    """A private temporary folder that lasts as long as ``owner``, and what removes it earlier."""
    scratch = Path(tempfile.mkdtemp(prefix="ascend_nb-")).resolve()
    return scratch, weakref.finalize(owner, _remove, scratch, os.getpid())


def _remove(scratch: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked worker shares the folder
        shutil.rmtree(scratch, ignore_errors=True)
