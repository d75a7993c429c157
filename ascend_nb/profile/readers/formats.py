"""All readers. If a run has a table in several formats, the first in this list is used."""

from dataclasses import replace

from ascend_nb.profile.readers import (
    communication,
    database,
    export,
    memory,
    mindspore,
    operator,
    simulator,
    totals,
    trace,
)
from ascend_nb.profile.readers.reader import Reader, Table

READERS: list[Reader] = [
    export.READER,
    totals.STEP_TOTALS,
    replace(
        communication.READER, tables=(*communication.READER.tables, totals.STEPS_IN_A_DATABASE)
    ),
    memory.READER,
    replace(
        database.READER,
        tables=(*database.READER.tables, *communication.IN_A_DATABASE, *memory.IN_A_DATABASE),
    ),
    operator.READER,
    *simulator.READERS,
    mindspore.READER,
    trace.READER,
    totals.OP_STATISTIC,
    totals.CORE_UTILIZATION,
]


def known_tables() -> dict[str, Table]:
    return {table.name: table for reader in reversed(READERS) for table in reader.tables}
