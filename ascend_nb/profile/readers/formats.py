"""Every reader. Where a run has a table in several formats, the first one here wins."""

from ascend_nb.profile.readers import database, export, mindspore, operator, simulator, totals
from ascend_nb.profile.readers.reader import Reader, Table

READERS: list[Reader] = [
    export.READER,
    database.READER,
    operator.READER,
    *simulator.READERS,
    mindspore.READER,
    totals.OP_STATISTIC,
    totals.CORE_UTILIZATION,
]


def known_tables() -> dict[str, Table]:
    return {table.name: table for reader in reversed(READERS) for table in reader.tables}
