"""Ranks that have been parsed, kept for the next question.

A rank's arrays and text go to a scratch file as plain bytes. What describes them is a small
pickle, which stays in the client's memory and is never written to disk.
"""

import hashlib
import io
import os
import pickle
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import pandas as pd

from ascend_nb.common.archive import archive_on, scratch_folder
from ascend_nb.common.files import identity
from ascend_nb.locale import language
from ascend_nb.profile.metrics.layout import Side, side
from ascend_nb.profile.metrics.platforms import Platform, platform
from ascend_nb.profile.readers import locate
from ascend_nb.profile.readers.formats import READERS
from ascend_nb.profile.recording import MadeTable, Recording, StoredHost, StoredTable

MAX_DISK_BYTES = 2 * 2**30
MAX_MEMORY_BYTES = 64 * 2**20
_LARGEST_DESCRIPTION_BYTES = 2**20
_SHARE_OF_FREE_DISK = 0.25


class NotKeptError(Exception):
    """The rank must be read again: its scratch file is cut short, or lacks a needed table."""


@dataclass(frozen=True)
class KeptRank:
    """``tables`` are those that questions have asked for, and ``state`` is that of the files."""

    file: Path
    sizes: tuple[int, ...]
    description: bytes
    tables: frozenset[str]
    state: bytes

    def recording(self) -> Recording:
        buffers = [*map(bytearray, self.sizes)]
        with self.file.open("rb") as stream:
            if tuple(map(stream.readinto, buffers)) != self.sizes:
                raise NotKeptError
        found: Recording = pickle.loads(zlib.decompress(self.description), buffers=buffers)
        return found


@dataclass(frozen=True)
class Slot:
    """What a worker gets: the rank as it was kept, if it was, and the room to keep it in."""

    kept: KeptRank | None
    folder: Path | None
    room_bytes: int

    def keep(self, found: Recording, tables: frozenset[str], state: bytes) -> KeptRank | None:
        """None if it does not fit, or if this worker cannot write to the client's folder."""
        if self.folder is None or not self.room_bytes:
            return None
        buffers, description = list[pickle.PickleBuffer](), io.BytesIO()
        _leave_archives(found)
        _Pickler(description, 5, buffer_callback=buffers.append).dump(found)
        parts = [buffer.raw() for buffer in buffers]
        sizes = tuple(map(len, parts))
        packed = zlib.compress(description.getvalue(), 1)
        if sum(sizes) > self.room_bytes or len(packed) > _LARGEST_DESCRIPTION_BYTES:
            return None
        file = self.folder / uuid.uuid4().hex
        try:
            with file.open("xb") as stream:
                stream.writelines(parts)
        except OSError:
            _remove(file)
            return None
        return KeptRank(file, sizes, packed, tables, state)


class RankCache:
    """The client's record of what is kept. Ranks are kept in order until a budget is used up."""

    def __init__(self) -> None:
        self._kept: dict[Path, KeptRank] = {}
        self._folder: Path | None = None
        self._disk_room, self._memory_room = 0, MAX_MEMORY_BYTES
        with suppress(OSError):
            self._folder, _ = scratch_folder(self)
            free = shutil.disk_usage(self._folder).free
            self._disk_room = min(MAX_DISK_BYTES, int(_SHARE_OF_FREE_DISK * free))

    def slot(self, path: Path) -> Slot:
        kept = self._kept.get(path)
        return Slot(kept, self._folder, self._disk_room + (sum(kept.sizes) if kept else 0))

    def has(self, path: Path, table: str) -> bool:
        kept = self._kept.get(path)
        return bool(kept and table in kept.tables and kept.state == state_of(path))

    def update(self, path: Path, new: KeptRank | None) -> None:
        if new == (old := self._kept.get(path)):
            return
        if old:
            self._count(self._kept.pop(path), -1)
            _remove(old.file)
        if new and sum(new.sizes) <= self._disk_room and len(new.description) <= self._memory_room:
            self._count(self._kept.setdefault(path, new), 1)
        elif new:
            _remove(new.file)

    def sweep(self) -> None:
        """Remove what workers wrote for a question that was interrupted."""
        files = set(self._folder.glob("*")) if self._folder else set()
        for file in files - {kept.file for kept in self._kept.values()}:
            _remove(file)

    def _count(self, kept: KeptRank, sign: int) -> None:
        self._disk_room -= sign * sum(kept.sizes)
        self._memory_room -= sign * len(kept.description)


def state_of(path: Path) -> bytes:
    """Changes when a file of the rank is written, added or removed, and with the language."""
    files = [archive] if (archive := archive_on(path)) else sorted(_inputs(path))
    facts = [(os.fspath(file), identity(file), _changed_ns(file)) for file in files]
    return hashlib.sha256(repr([language(), facts]).encode()).digest()


def _inputs(path: Path) -> Iterator[Path]:
    """Every file that reading the path may open."""
    if path.is_file():
        yield from {path, *(file for reader in READERS for file in reader.beside(path))}
    else:
        top = path.parent if locate.is_device(path) else locate.capture_folder(path)
        yield from locate.files_under(top)
    yield from locate.capture_folder(path).glob("profiler_*")


def _changed_ns(file: Path) -> int | None:
    """Unlike the time of the last write, this is not restored by cp -p or by unpacking."""
    with suppress(OSError):
        return file.stat().st_ctime_ns
    return None


def _remove(file: Path) -> None:
    with suppress(OSError):
        file.unlink()


class _InArchive:
    """Stands for the place of a table that was not read before its unpacked files were removed."""

    archive = None

    def naming(self) -> NoReturn:
        raise NotKeptError


def _leave_archives(found: Recording) -> None:
    """Otherwise pickling would read every table of an archive, and its trace."""
    for part in (*found.others.values(), found.host):
        if isinstance(part, MadeTable):
            _leave_archives(part.source)
        elif isinstance(part, StoredTable | StoredHost) and any(p.archive for p in part.places):
            part.places = [_InArchive()]  # type: ignore[list-item]


def _text(labels: Any, codes: Any, ordered: bool) -> "pd.Categorical[str]":
    categories = pd.Index(msgspec.msgpack.decode(labels), dtype=str)
    return pd.Categorical.from_codes(codes, categories, ordered, validate=False)


class _Pickler(pickle.Pickler):
    """Sends text to the file as well, and names the objects that all profiles share."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Platform):
            return platform, (value.version,)
        if isinstance(value, Side):
            return side, (value.platform, value.prefix, value.group, value.counters, value.mode)
        if isinstance(value, pd.Categorical) and value.categories.inferred_type == "string":
            labels = value.categories.tolist()
            with suppress(UnicodeError):
                packed = pickle.PickleBuffer(msgspec.msgpack.encode(labels))
                return _text, (packed, value.codes.copy(), value.ordered)
        return NotImplemented
