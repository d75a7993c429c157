"""The host's calls into CANN, from a raw dump."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.profile.host_record import ABSENT, CANN, Calls, DeviceEvents, HostRecord
from ascend_nb.profile.readers.raw import metadata
from ascend_nb.profile.readers.raw import records as rec
from ascend_nb.profile.readers.raw.host import hashed_texts, type_names
from ascend_nb.profile.readers.raw.streams import Streams
from ascend_nb.profile.table import categorical, no_text


def files_of(dump: Path) -> list[Path]:
    return sorted((dump / "host" / "data").glob(f"*{rec.API.stem}*slice_*[0-9]"))


def read(files: list[Path]) -> HostRecord:
    notes: list[str] = []
    streams = Streams(files[0].parent, notes, lambda _: None)
    api = rec.fields(streams.read(rec.API))
    is_call = streams.marked(rec.API, api) & (api["time"] != 0) & (api["end"] < 2**62)
    api = {name: column[is_call & (api["end"] >= api["time"])] for name, column in api.items()}
    types, (known, listed) = type_names(streams), hashed_texts(streams)
    texts = dict(zip(known.tolist(), listed, strict=True))
    # A call of HCCL has its name in a hash, and any other in its type.
    hashes = np.where(api["level"] == rec.COMMUNICATION_LEVEL, api["name"], np.uint64(0))
    kinds: Any
    codes, kinds = pd.MultiIndex.from_arrays([api["level"], api["type"], hashes]).factorize()
    names = [texts.get(own) or types.get((level, kind)) for level, kind, own in kinds.tolist()]
    clock, count = metadata.host_clock(files[0].parents[1], notes), len(codes)
    calls = Calls(
        name=categorical(names, codes),
        level=np.full(count, CANN, np.int8),
        thread=api["thread"].astype(np.int64),
        start_ns=clock(api["time"]),
        end_ns=clock(api["end"]),
        stack=no_text(count),
        origin=np.full(count, ABSENT),
    )
    return HostRecord(calls, DeviceEvents.none(), tuple(notes))
