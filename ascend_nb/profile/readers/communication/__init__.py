"""Collectives and the links that carried them."""

import re
from dataclasses import replace

from ascend_nb.profile.readers.communication import subtasks, summaries
from ascend_nb.profile.readers.database import tables as sqlite
from ascend_nb.profile.readers.reader import Reader, Table

DETAILS = "Capture a job of several ranks with ProfilerLevel.Level1, or with msprof --task-time=l1."

COLLECTIVES = Table(
    name="collectives",
    row="collective",
    capture=DETAILS,
    keys=("type",),
    time="communication",
    read=summaries.read_collectives,
    is_in=lambda files: bool(summaries.holding(files, summaries.TIMES)),
    meanings={
        "group": "The group of ranks: its id, or the id's last three digits, which the name has",
        "exposed_us": "The part of the duration in which the device computed nothing",
        "bytes": "What this rank moved over its links to other ranks",
        "transfer_us": "The part of the duration in which this rank moved data",
        "wait_us": "The rest of the duration, mostly spent waiting for other ranks",
    },
    formulas=(
        "exposed [us] = SUM(exposed_us)  # Communication with no compute beside it\n"
        "hidden [%] = 100 - 100 * SUM(exposed_us) / SUM(duration_us)  # Share under compute\n"
        "waiting [%] = 100 * SUM(wait_us) / SUM(wait_us + transfer_us)  # Share not transferring\n"
        "moved [MB] = SUM(bytes) / 1e6  # What this rank moved over its links\n"
        "bandwidth [GB/s] = SUM(bytes) / SUM(transfer_us) / 1000  # Over all links, while moving\n"
    ),
)
LINKS = Table(
    name="links",
    row="link",
    capture=DETAILS,
    keys=("src_rank", "dst_rank", "transport", "local_to"),
    time="communication",
    read=summaries.read_links,
    is_in=lambda files: bool(summaries.holding(files, summaries.MATRIX)),
    meanings={
        "local_to": "The group within which the ranks are numbered. Missing for global ranks",
        "gb_s": "Bandwidth over all messages, in 10⁹ bytes a second",
        "large_bytes": "The bytes of collectives that moved 1 MB or more over the link",
        "large_us": "The time that those bytes took",
        "large_gb_s": "Bandwidth over those large messages alone",
        "usual_gb_s": "The median of the links of this transport, or a sound link's if higher",
        "lost_us": "The time beyond the usual bandwidth. All links share the exposed time at most",
    },
    formulas=(
        "moved [MB] = SUM(bytes) / 1e6  # What the links carried\n"
        "bandwidth [GB/s] = SUM(large_bytes) / SUM(large_us) / 1000  # Of large messages alone\n"
        "of_usual [%] = 100 * large_gb_s / usual_gb_s  # Each link against a sound one\n"
    ),
)
READER = Reader(
    files=re.compile(r"communication(_matrix)?.*\.json|(analysis|communication_analyzer)\.db"),
    tables=(COLLECTIVES, LINKS),
    group=lambda files: [sorted(files, key=lambda file: (file.suffix == ".db", len(file.name)))],
)
IN_A_DATABASE = (
    replace(
        COLLECTIVES,
        read=subtasks.read_collectives,
        is_in=lambda files: sqlite.has_rows(files[0], "COMMUNICATION_OP"),
    ),
    replace(LINKS, read=subtasks.read_links, is_in=subtasks.has_links),
)
