"""The events of a Chrome trace, a batch at a time, so that memory does not grow with the file."""

import codecs
import json
import re
from collections.abc import Iterator
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any

import msgspec

from ascend_nb.common.progress import Advance
from ascend_nb.locale import tr, trn
from ascend_nb.profile.readers.reader import OtherFormatError

MAX_EVENT_BYTES = 2**24
_BATCH_BYTES, _HEAD_BYTES = 2**19, 2**16
_OPENING = re.compile(rb'\s*(?:\{.*?"traceEvents"\s*:\s*)?\[(?=\s*(?:[{\]]|\Z))', re.DOTALL)
_LAST_BORDER = re.compile(rb"(?s:.*)\}(?=\s*,\s*\{)")
_FIRST = re.compile(rb"[\s,]*\{")
_BETWEEN = re.compile(r"[\s,]*")
_NOT_A_NUMBER = re.compile(r'(?<=":)\s*(NaN|-?Infinity)(?=\s*[,}])')
_SPELLINGS = {
    "stack": "Call stack",
    "task_type": "Task Type",
    "task": "Task Id",
    "model": "Model Id",
    "cann_thread": "Thread Id",
    "src_rank": "src rank",
    "dst_rank": "dst rank",
    "transport": "transport type",
    "link": "link type",
    "bytes": "size(Byte)",
}


class Args(msgspec.Struct, gc=False, frozen=True, rename=_SPELLINGS):
    """The arguments that are used. The decoder skips the others."""

    name: Any = None
    labels: Any = None
    stack: str | None = None
    task_type: str | int | None = None
    task: Any = None
    model: Any = None
    connection_id: int | str | None = None
    cann_thread: Any = None
    count: str | float | int | None = None
    data_type: str | float | int | None = None
    alg_type: str | float | int | None = None
    src_rank: str | float | int | None = None
    dst_rank: str | float | int | None = None
    transport: str | float | int | None = None
    link: str | float | int | None = None
    bytes: str | float | int | None = None


class Event(msgspec.Struct, gc=False, tag_field="ph"):
    """Its phase picks its class, so the decoder skips what that phase does not need."""


class Placed(Event):
    """``ts`` stays text, since a float would round it to a quarter of a microsecond."""

    cat: str | None = None
    pid: int | str = 0
    tid: int | str = 0
    ts: msgspec.Raw = msgspec.Raw(b"null")


class Slice(Placed, tag="X"):
    name: str | None = None
    dur: float | None = None
    args: Args = Args()


class Metadata(Slice, tag="M"):
    pass


class FlowStart(Placed, tag="s"):
    id: int | str | None = None


class FlowEnd(FlowStart, tag="f"):
    pass


_UNUSED = [msgspec.defstruct("Unused", [], bases=(Event,), tag=ph) for ph in "CBEiIbnetPNODRcvV()"]
_ANY: Any = reduce(or_, [Slice, Metadata, FlowStart, FlowEnd, *_UNUSED])
_MANY: Any = msgspec.json.Decoder(list[_ANY], strict=False)
_ONE: Any = msgspec.json.Decoder(_ANY, strict=False)


def _blocks(file: Path, advance: Advance) -> Iterator[bytes]:
    """The file as UTF-8, with no byte order mark."""
    with file.open("rb") as opened:
        block = opened.read(_BATCH_BYTES)
        encoding = json.detect_encoding(block)
        decode = codecs.getincrementaldecoder(encoding)("replace").decode
        while block:
            advance(len(block))
            yield block if encoding == "utf-8" else decode(block).encode()
            block = opened.read(_BATCH_BYTES)


def _at_once(data: bytes) -> tuple[list[Event], bytes] | None:
    """The events up to the last border between two, and the rest.

    What looks like a border may lie in a string. The text before it then fails to decode.
    """
    if _FIRST.match(data) and (border := _LAST_BORDER.match(data)):
        try:
            whole = memoryview(data)[data.index(b"{") : border.end()]
            return _MANY.decode(b"".join([b"[", whole, b"]"])), data[border.end() :]
        except (ValueError, msgspec.DecodeError, RecursionError):
            pass
    return None


def _one_by_one(data: bytes, skipped: list[int]) -> tuple[list[Event], bytes]:
    """The events before the end of the list, a cut or damage, and the rest."""
    text, at, events = data.decode(errors="surrogateescape"), 0, []
    scan = json.JSONDecoder().raw_decode
    while between := _BETWEEN.match(text, at):
        try:
            at = between.end()
            end = scan(text, at)[1]
        except (ValueError, RecursionError):
            break
        try:
            events.append(
                _ONE.decode(_NOT_A_NUMBER.sub("null", text[at:end]).encode(errors="replace"))
            )
        except (msgspec.DecodeError, RecursionError):
            skipped.append(at)
        at = end
    return events, text[at:].encode(errors="surrogateescape")


def batches(file: Path, notes: list[str], advance: Advance) -> Iterator[list[Event]]:
    """A trace that is cut off or damaged gives the events before that place, with a note."""
    blocks, skipped, count = _blocks(file, advance), list[int](), 0
    rest = next(blocks, b"")
    if not (opening := _OPENING.match(rest[:_HEAD_BYTES])):
        raise OtherFormatError(
            tr("{file} is not a trace: it does not start with a list of events.", file=file.name)
        )
    rest = rest[opening.end() :]
    while True:
        block = next(blocks, b"")
        events, rest = _at_once(rest) or _one_by_one(rest, skipped)
        if not block:
            last, rest = _one_by_one(rest, skipped)
            events += last
        count += len(events)
        yield events
        if not block or rest.startswith(b"]") or len(rest) > MAX_EVENT_BYTES:
            break
        rest += block
    if not rest.startswith(b"]"):
        notes.append(
            trn(
                "{file} is cut off or damaged after {n:,} event. It was read, and the rest is "
                "missing. Copy or export the trace again.",
                "{file} is cut off or damaged after {n:,} events. Those were read, and the rest is "
                "missing. Copy or export the trace again.",
                count,
                file=file.name,
            )
        )
    if skipped:
        notes.append(
            trn(
                "Left out {n:,} malformed event of {file}.",
                "Left out {n:,} malformed events of {file}.",
                len(skipped),
                file=file.name,
            )
        )
