"""Why a device was idle. Each gap is split by activity, and the largest part is its cause."""

import numpy as np
import pandas as pd

from ascend_nb.formula.api import Floats, Ints, Mask, Positions
from ascend_nb.locale import marked
from ascend_nb.profile.analysis.step.host import HostLinks
from ascend_nb.profile.analysis.step.intervals import Intervals
from ascend_nb.profile.host_names import named
from ascend_nb.profile.host_record import ABSENT, PYTHON
from ascend_nb.profile.readers.joins import pick

CAUSES = {
    marked("copy"): marked("The device was copying data. The task table does not list copies."),
    marked("data loading"): marked("The host was waiting for the DataLoader."),
    marked("compiling"): marked("CANN was compiling an op."),
    marked("synchronisation"): marked(
        "The host had waited for the device, as in .item(), and queued no work."
    ),
    marked("python"): marked(
        "The host was running Python or the framework, and had not reached the next op."
    ),
    marked("launching"): marked("The next op was passing through the task queue and CANN."),
    marked("host"): marked(
        "The launch had not begun, and the capture has no framework calls to say why."
    ),
    marked("queue"): marked(
        "The launch had begun, and the task was waiting in the device's queue."
    ),
    marked("unknown"): marked("The capture does not tell when the next task was launched."),
}


def _during(links: HostLinks, kind: str, threads: Mask) -> Intervals:
    calls, chosen = links.record.calls, links.tree.named(kind) & threads
    return Intervals.union(calls.start_ns[chosen], calls.end_ns[chosen])


def causes(
    links: HostLinks, tasks: Positions, gaps: Intervals, device: float
) -> tuple[Floats, Positions]:
    """For one device's gaps and the task after each: ``host_us``, and the number of the cause."""
    calls, events = links.record.calls, links.record.events
    starts, ends = gaps.starts, gaps.ends
    launch_ns, op_ns = links.launch_ns[tasks], pick(calls.start_ns, links.ops[tasks], ABSENT)
    is_known, has_op = launch_ns >= 0, op_ns >= 0
    asked = np.clip(op_ns, starts, ends)
    launched = np.where(is_known, np.clip(launch_ns, starts, ends), asked)
    asked = np.where(has_op, np.minimum(asked, launched), launched)

    is_copy = named(events.name, "events.copy") & (
        (events.device == device) | (events.device < 0) | np.isnan(device)
    )
    seen = Intervals.union(events.start_ns[is_copy], events.end_ns[is_copy])
    parts = dict.fromkeys(CAUSES, np.zeros(len(tasks), np.int64))
    parts["copy"], after = seen.within(starts, ends), ends - launched - seen.within(launched, ends)
    parts["queue"], parts["unknown"] = after * is_known, after * ~is_known

    threads = _on_working_threads(links)
    waits = _during(links, "synchronisation", threads)
    for cause, spans in (
        ("data loading", _during(links, "data_loading", threads)),
        ("compiling", _during(links, "compiling", threads)),
        ("synchronisation", waits),
    ):
        before, seen = seen.within(starts, launched), seen | spans
        parts[cause] = seen.within(starts, launched) - before
    rest = asked - starts - seen.within(starts, asked)
    parts["launching"] = launched - asked - seen.within(asked, launched)
    # A host that was blocked when the device went idle could have used that time to queue work.
    lost = np.minimum(_blocked_ns(waits, starts), rest + parts["launching"])
    parts["synchronisation"] = parts["synchronisation"] + lost
    parts["launching"] = parts["launching"] - np.maximum(lost - rest, 0)
    rest = np.maximum(rest - lost, 0)
    parts["python"], parts["host"] = rest * has_op, rest * ~has_op
    return np.where(is_known, launched - starts, np.nan) / 1000, np.argmax(
        [*parts.values()], axis=0
    )


def waited_at(links: HostLinks, tasks: Positions, why: Positions) -> "pd.Categorical[str]":
    """For gaps that a wait or the DataLoader caused: the line of the last such call before."""
    calls, found = links.record.calls, np.full(len(tasks), ABSENT)
    asked = np.where(links.ops < 0, links.launch_ns, pick(calls.end_ns, links.ops, ABSENT))[tasks]
    for cause, kind in (("synchronisation", "synchronisation"), ("data loading", "data_loading")):
        rows = np.flatnonzero(
            links.tree.named(kind) & _on_working_threads(links) & (calls.level != PYTHON)
        )
        rows, own = rows[np.argsort(calls.start_ns[rows])], why == [*CAUSES].index(cause)
        found[own] = pick(rows, np.searchsorted(calls.start_ns[rows], asked[own]) - 1, ABSENT)
    return links.tree.sources(found)


def _on_working_threads(links: HostLinks) -> Mask:
    """Another thread's wait, such as a watchdog's, delays no launch."""
    threads, working = links.record.calls.thread, np.append(links.ops, links.launches)
    return np.isin(threads, np.unique(threads[working[working >= 0]]))


def _blocked_ns(waits: Intervals, times: Ints) -> Ints:
    """For how long the host had been in a wait at each time, or 0."""
    last = np.searchsorted(waits.starts, times, "right") - 1
    return np.where(pick(waits.ends, last, ABSENT) >= times, times - pick(waits.starts, last, 0), 0)
