"""Collectives and the links that carried them."""

import re
from dataclasses import replace

from ascend_nb.locale import marked
from ascend_nb.profile.readers.communication import subtasks, summaries
from ascend_nb.profile.readers.database import tables as sqlite
from ascend_nb.profile.readers.reader import Reader, Table, commented

DETAILS = marked(
    "Capture a job of several ranks with ProfilerLevel.Level1, or with msprof --task-time=l1."
)

COLLECTIVES = Table(
    name="collectives",
    row=marked("collective"),
    capture=DETAILS,
    keys=("type",),
    time="communication",
    read=summaries.read_collectives,
    is_in=lambda files: bool(summaries.holding(files, summaries.TIMES)),
    meanings={
        "group": marked(
            "The communication group: its id, or the id's last three digits, from the op's name"
        ),
        "exposed_us": marked("The part of the duration in which the device computed nothing"),
        "bytes": marked("The bytes that this rank moved over its links to other ranks"),
        "transfer_us": marked("The part of the duration in which this rank moved data"),
        "wait_us": marked("The rest of the duration, mostly spent waiting for other ranks"),
    },
    formulas=commented(
        {
            "exposed [us] = SUM(exposed_us)": marked("Communication that compute does not overlap"),
            "hidden [%] = 100 - 100 * SUM(exposed_us) / SUM(duration_us)": marked(
                "The share that compute overlaps"
            ),
            "waiting [%] = 100 * SUM(wait_us) / SUM(wait_us + transfer_us)": marked(
                "The share in which no data moves"
            ),
            "moved [MB] = SUM(bytes) / 1e6": marked("The data that this rank moved over its links"),
            "bandwidth [GB/s] = SUM(bytes) / SUM(transfer_us) / 1000": marked(
                "Over all links, during transfers"
            ),
        }
    ),
)
LINKS = Table(
    name="links",
    row=marked("link"),
    capture=DETAILS,
    keys=("src_rank", "dst_rank", "transport", "local_to"),
    time="communication",
    read=summaries.read_links,
    is_in=lambda files: bool(summaries.holding(files, summaries.MATRIX)),
    meanings={
        "local_to": marked(
            "The group within which the ranks are numbered. Missing for global ranks"
        ),
        "gb_s": marked("Bandwidth over all messages, in 10⁹ bytes a second"),
        "large_bytes": marked("The bytes of collectives that moved 1 MB or more over the link"),
        "large_us": marked("The transfer time of large_bytes"),
        "large_gb_s": marked("Bandwidth over large messages (1 MB or more) only"),
        "usual_gb_s": marked(
            "The median bandwidth of this transport's links, or a healthy link's if that is higher"
        ),
        "lost_us": marked(
            "The extra time, compared with the usual bandwidth. The sum over all links is at most "
            "the exposed time"
        ),
    },
    formulas=commented(
        {
            "moved [MB] = SUM(bytes) / 1e6": marked("The data that the links carried"),
            "bandwidth [GB/s] = SUM(large_bytes) / SUM(large_us) / 1000": marked(
                "Over large messages only"
            ),
            "of_usual [%] = 100 * large_gb_s / usual_gb_s": marked(
                "Each link compared with a healthy one"
            ),
        }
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
