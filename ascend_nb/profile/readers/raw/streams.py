"""Joining the slices of a stream into records, and skipping damaged parts."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ascend_nb.common.files import os_errors
from ascend_nb.locale import tr, trn
from ascend_nb.profile.readers.raw.records import Fields, Format, Records

_SLICE = re.compile(r"(?:(aging|unaging)\.)?(.+?)(?:\.\d+)?\.slice_(\d{1,9})")
_PROBE_RECORDS = 64


class Streams:
    """The data folder of a dump's host or of one device. Its faults go to ``notes``."""

    def __init__(self, folder: Path, notes: list[str], advance: Callable[[int], object]) -> None:
        self._notes, self._advance = notes, advance
        self._slices: dict[tuple[str, str], list[Path]] = {}
        with os_errors("read", folder):
            files = [file for file in folder.glob("*slice_*") if file.is_file()]
        matches = [(match, file) for file in files if (match := _SLICE.fullmatch(file.name))]
        for match, file in sorted(matches, key=lambda pair: int(pair[0][3])):
            self._slices.setdefault((match[2], match[1] or ""), []).append(file)

    @property
    def stems(self) -> set[str]:
        """The streams that hold anything."""
        slices = self._slices.items()
        return {stem for (stem, _), files in slices if any(file.stat().st_size for file in files)}

    def files(self, stem: str) -> list[Path]:
        return [file for (own, _), files in self._slices.items() if own == stem for file in files]

    def read(self, form: Format) -> Records:
        return self.read_with_age(form)[0]

    def read_with_age(self, form: Format) -> tuple[Records, int]:
        """The records, and how many of the first ones come from 'unaging' files."""
        series = [self._slices.get((form.stem, age), []) for age in ("unaging", "aging", "")]
        buffer = np.empty(sum(file.stat().st_size for files in series for file in files), np.uint8)
        ends = [0]
        for files in series:
            ends.append(ends[-1] + self._join(files, form, buffer[ends[-1] :]))
        return buffer[: ends[-1]].view(form.dtype), ends[1] // form.dtype.itemsize

    def marked(self, form: Format, records: Fields) -> NDArray[np.bool_]:
        """Which records have the right mark. A note counts the others."""
        valid: NDArray[np.bool_] = records["mark"] == form.mark
        if damaged := len(valid) - np.count_nonzero(valid):
            self._notes.append(
                trn(
                    "{stream}: {damaged:,} of {n:,} record is damaged or of another format, and "
                    "was skipped.",
                    "{stream}: {damaged:,} of {n:,} records are damaged or of another format, and "
                    "were skipped.",
                    len(valid),
                    stream=form.stem,
                    damaged=damaged,
                )
            )
        return valid

    def text(self, stem: str) -> str:
        parts = []
        for age in ("unaging", "aging", ""):
            for file in self._slices.get((stem, age), []):
                with os_errors("read", file):
                    parts.append(file.read_bytes())
            parts.append(b"\n")
        return b"".join(parts).decode(errors="replace")

    def _join(self, files: list[Path], form: Format, buffer: NDArray[np.uint8]) -> int:
        """Fill the buffer with whole records, which may straddle slices. Gives the bytes used."""
        size, used = form.dtype.itemsize, 0
        surplus = sum(file.stat().st_size for file in files) % size
        for index, file in enumerate(files):
            with os_errors("read", file), file.open("rb") as opened:
                expected = -used % size if index else surplus * (not file.name.endswith("_0"))
                phase = _phase(opened.read(size * _PROBE_RECORDS), form, expected)
                if phase != expected and index:
                    self._notes.append(
                        tr(
                            "{file} does not continue from the end of {previous}.",
                            file=file.name,
                            previous=files[index - 1].name,
                        )
                    )
                    used -= used % size
                elif phase and not index:
                    self._notes.append(
                        tr(
                            "{file} starts inside a record: the older data is lost.",
                            file=file.name,
                        )
                    )
                opened.seek(0 if index and phase == expected else phase)
                used += opened.readinto(buffer[used:].data)
            self._advance(length := file.stat().st_size)
            if (index == len(files) - 1 and used % size) or length < _recorded_size(file):
                self._notes.append(
                    tr("{file} is truncated: the records after the cut are lost.", file=file.name)
                )
        return used - used % size


def _phase(head: bytes, form: Format, expected: int) -> int:
    """Where the first whole record of a slice starts: as expected, unless the marks disagree."""
    size = form.dtype.itemsize
    if form.mark is None or form.dtype.fields is None:
        return expected
    data = np.frombuffer(head, np.uint8)[form.dtype.fields["mark"][1] :]
    found = np.flatnonzero((data[:-1] == form.mark & 0xFF) & (data[1:] == form.mark >> 8))
    votes = np.bincount(found % size, minlength=size)
    is_clear = votes.max() > max(votes[expected] * 2, len(head) // size // 2)
    return int(votes.argmax()) if is_clear else expected


def _recorded_size(file: Path) -> int:
    """The size that the collector recorded beside a slice when it closed it, or 0."""
    marker = file.with_name(f"{file.name}.done")
    with os_errors("read", marker):
        stated = re.match(
            rb"filesize: *(\d{1,18})", marker.read_bytes() if marker.is_file() else b""
        )
    return int(stated[1]) if stated else 0
