"""Whole columns from an SQLite file that is only ever read."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.common.progress import progress
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr
from ascend_nb.profile.readers.joins import last_like, pick
from ascend_nb.profile.table import categorical

ABSENT = -1
BATCH_ROWS = 2**15
_MALFORMED = "database disk image is malformed"  # SQLite's own words, for damage that it misses
_KINDS: dict[type, tuple[str, Any]] = {
    int: (f"ifnull(CAST({{}} AS INTEGER), {ABSENT})", np.int64),
    float: ("CAST({} AS REAL)", np.float64),
    str: ("CAST({} AS TEXT)", object),
}


class Tables:
    """Only stored columns of plain tables are read, so SQL stored in the file never runs."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.text_factory = lambda data: data.decode(errors="replace")
        plain = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
        self._names = {str(name).upper() for (name,) in connection.execute(plain)}

    def __contains__(self, table: str) -> bool:
        return table in self._names

    def columns(self, table: str) -> set[str]:
        listed = self._connection.execute("SELECT name FROM pragma_table_info(?)", [table])
        return {name for (name,) in listed} if table in self else set()

    def has_rows(self, table: str, positive: str | None = None) -> bool:
        """Whether there is any row, or any with a positive number in that field."""
        if table not in self or (positive and positive not in self.columns(table)):
            return False
        query = f"SELECT 1 FROM {table} WHERE {positive or 1} > 0 LIMIT 1"
        return bool(self._connection.execute(query).fetchone())

    def labels(self, table: str, field: str, ids: "pd.Series[int]") -> "pd.Series[Any]":
        """The text that a table of ids, such as STRING_IDS, has for each of these."""
        known = self.read(table, id=int, **{field: str})
        return ids.map(dict(known.tolist())).astype(object)

    def read(self, table: str, **kinds: type) -> NDArray[Any]:
        """Records of these fields. An absent integer is ABSENT, and an absent table has no rows."""
        there = self.columns(table)
        dtype = [(name, _KINDS[kind][1]) for name, kind in kinds.items()]
        parts = [np.empty(0, dtype)]
        for rowids, count in self._batches(table) if there else ():
            parts.append(batch := np.empty(count, dtype))
            for name, kind in kinds.items():
                values = self._field(table, name if name in there else "NULL", kind, rowids)
                if len(values) != count:
                    raise sqlite3.DatabaseError(_MALFORMED)
                batch[name] = values
        return np.concatenate(parts)

    def _batches(self, table: str) -> Iterator[tuple[tuple[int, int], int]]:
        """Each batch's first and last rowid, and its size. An interrupt acts between batches."""
        (total,) = self._connection.execute(f"SELECT count(*) FROM {table}").fetchone()
        ids = f"SELECT _rowid_ AS id FROM {table} WHERE _rowid_ > ? ORDER BY 1 LIMIT {BATCH_ROWS}"
        query, last = f"SELECT min(id), max(id), count(*) FROM ({ids})", -np.inf
        with progress(tr("Reading {name}", name=table), total, tr("rows")) as advance:
            while total > 0:
                first, last, count = self._connection.execute(query, [last]).fetchone()
                if not 0 < count <= total:
                    raise sqlite3.DatabaseError(_MALFORMED)
                yield (first, last), count
                advance(count)
                total -= count

    def _field(self, table: str, field: str, kind: type, rowids: tuple[int, int]) -> NDArray[Any]:
        """Integers are fetched as one string, which is several times faster than row by row."""
        term, dtype = _KINDS[kind]
        rows = f"FROM {table} NOT INDEXED WHERE _rowid_ BETWEEN ? AND ?"
        if kind is int:
            query = f"SELECT group_concat({term.format(field)}) {rows}"
            (text,) = self._connection.execute(query, rowids).fetchone()
            return np.fromstring(text or "", np.int64, sep=",")
        cursor = self._connection.execute(f"SELECT {term.format(field)} {rows}", rowids)
        return np.fromiter(chain.from_iterable(cursor), dtype)

    def integers(self, table: str, *fields: str) -> NDArray[Any]:
        return self.read(table, **dict.fromkeys(fields, int))

    @cached_property
    def _strings(self) -> NDArray[Any]:
        return self.read("STRING_IDS", id=int, value=str)

    def text(self, ids: Any) -> Any:
        """The strings that some ids stand for."""
        codes, distinct = pd.factorize(ids)
        texts = pick(self._strings["value"], last_like(self._strings["id"], distinct), None)
        return categorical([None if text in ("", "N/A") else text for text in texts], codes)


@contextmanager
def opened(file: Path) -> Iterator[Tables]:
    """SQLite writes beside a database that has a write-ahead log, so such a one is copied."""
    log = file.with_name(f"{file.name}-wal")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            address = f"{file.resolve().as_uri()}?mode=ro&immutable=1"
            if log.is_file() and log.stat().st_size:
                shutil.copyfile(log, Path(scratch) / log.name)
                address = shutil.copyfile(file, Path(scratch) / file.name).as_uri()
            with closing(sqlite3.connect(address, uri=True)) as connection:
                yield Tables(connection)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise AscendError(
            tr(
                "Cannot read {file}: {error}. It is truncated, damaged or not SQLite. Copy it "
                "again, or open the CSV export of the same run.",
                file=file.name,
                error=error,
            )
        ) from None


def has_rows(file: Path, *names: str, positive: str | None = None) -> bool:
    """Whether the file is a database with rows in any of these tables."""
    with suppress(AscendError), opened(file) as tables:
        return any(tables.has_rows(name, positive) for name in names)
    return False
