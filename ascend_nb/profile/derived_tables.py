"""Every table that is worked out from a profile's tasks and its other tables."""

from dataclasses import replace

from ascend_nb.profile.analysis.kernel import simulated
from ascend_nb.profile.analysis.step import collectives, gaps, host
from ascend_nb.profile.recording import DerivedTable, MadeTable, Recording

DERIVED: list[DerivedTable] = [
    host.TABLE,
    gaps.TABLE,
    collectives.TABLE,
    collectives.LINKS_TABLE,
    simulated.CORES,
]
"""Each may use those before it, and takes the place of a reader's table of the same name."""


def with_derived(recording: Recording) -> Recording:
    """The recording, with the derived tables that it can give. None is worked out yet."""
    for table in DERIVED:
        if table.is_in(recording):
            made = MadeTable(table, recording)
            recording = replace(recording, others=recording.others | {table.name: made})
    return recording
