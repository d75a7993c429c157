"""Cycles against shape."""

from collections.abc import Iterable
from itertools import islice, product

import numpy as np
import pandas as pd

from ascend_nb.chips import Chip
from ascend_nb.common.progress import clocked
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr
from ascend_nb.schedule.cost import read_model
from ascend_nb.schedule.isa import ceil_div
from ascend_nb.schedule.job import Job, make_job, read_shape
from ascend_nb.schedule.schedule import planned
from ascend_nb.schedule.searching.search import search
from ascend_nb.schedule.vendor.planner import can_search

MAX_SHAPES = 2000
_POINTS = 40  # at most, in the sweep around one job


@clocked
def sweep(
    op: str,
    rows: int | Iterable[int],
    columns: int | Iterable[int],
    dtype: object = "f32",
    *,
    model: str = "stage",
    chip: str | Chip | None = None,
) -> pd.DataFrame:
    """Modelled cycles over a range of valid shapes, each in a tile padded to whole blocks.

    The columns are op, dtype, model, rows, columns, path, fits (whether the vendor's schedule
    fits the buffer), vendor_cycles and found_cycles, which is missing where there is no search.
    ``anb.plot.cliffs`` draws the result.
    """
    block, model = make_job(op, (1, 128), dtype).block, read_model(model)
    sides = [
        islice(side, MAX_SHAPES + 1) if np.iterable(side) and not isinstance(side, str) else [side]
        for side in (rows, columns)
    ]
    shapes = [
        read_shape(each, tr("Each shape")) for each in islice(product(*sides), MAX_SHAPES + 1)
    ]
    if not 0 < len(shapes) <= MAX_SHAPES:
        raise AscendError(tr("A sweep takes from 1 to {most:,} shapes.", most=MAX_SHAPES))
    records = []
    for valid in shapes:
        tile = (valid[0], ceil_div(valid[1], block) * block)
        job = make_job(op, tile, dtype, valid, chip=chip)
        searchable = can_search(job) and job.fits
        found = search(op, tile, dtype, valid, chip) if searchable else None
        vendor = found.vendor if found else planned(job)
        cycles = vendor.cycles(model), found.cycles(model) if found else None
        records.append((job.op, job.dtype, model, *valid, vendor.path, vendor._job.fits, *cycles))
    names = [
        "op",
        "dtype",
        "model",
        "rows",
        "columns",
        "path",
        "fits",
        "vendor_cycles",
        "found_cycles",
    ]
    return pd.DataFrame(records, columns=names).astype({"found_cycles": "Int64"})


def around(job: Job) -> pd.DataFrame:
    """A sweep of the columns up to twice a job's, which lands on both sides of each cliff."""
    rows, columns = max(job.valid[0], 1), max(job.valid[1], 1)
    most = max(2 * columns, 4 * job.lanes)
    stride = job.block << (most // job.block // _POINTS).bit_length()
    widths = {job.block, job.lanes, columns, *range(stride, most + 1, stride)}
    widths |= {job.lanes + job.block, columns + job.block}
    return sweep(job.op, rows, sorted(widths), job.dtype, chip=job.chip)
