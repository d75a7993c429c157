"""What a capture records of the host, and of how the host's calls led to the device's work."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ascend_nb.formula.api import Floats, Ints, Positions
from ascend_nb.profile.host_names import captured
from ascend_nb.profile.table import no_text

LEVELS = ("python", "framework", "queue", "cann")
PYTHON, FRAMEWORK, QUEUE, CANN = range(4)
ABSENT = -1
"""In place of a position, a time or an id."""
FRAME_SEPARATOR = ";\r\n"


@dataclass(frozen=True)
class Calls:
    """Columns of one length, in any order.

    ``stack`` has the frames, innermost first. ``origin`` is the position of a backward op's forward
    op, or of a dequeue's enqueue.
    """

    name: "pd.Categorical[str]"
    level: Positions
    thread: Ints
    start_ns: Ints
    end_ns: Ints
    stack: "pd.Categorical[str]"
    origin: Positions

    def steps(self) -> tuple[Floats, Ints, Ints]:
        """The number, the start and the end of each of the profiler's steps, in order."""
        numbers = captured(self.name, "calls.step")
        rows = np.flatnonzero(numbers.codes >= 0)
        rows = rows[np.argsort(self.start_ns[rows], kind="stable")]
        return np.asarray(numbers[rows], float), self.start_ns[rows], self.end_ns[rows]

    def steps_at(self, times: Ints, *, inside: bool = False) -> Floats:
        """The last step to have begun at each time. With ``inside``, it must not have ended."""
        numbers, starts, ends = self.steps()
        begun = np.searchsorted(starts, times, "right")
        is_over = inside & (times > np.append(0, ends)[begun])
        return np.where(is_over, np.nan, np.append(np.nan, numbers)[begun])


@dataclass(frozen=True)
class DeviceEvents:
    """Kernels and collectives, and also the copies and the waits that a table of tasks lacks.

    ``op`` and ``launch`` are the positions of the framework's call and of CANN's that started the
    event. ``launch_ns`` may be known without that call.
    """

    name: "pd.Categorical[str]"
    device: Ints
    start_ns: Ints
    end_ns: Ints
    op: Positions
    launch: Positions
    launch_ns: Ints

    @classmethod
    def none(cls) -> "DeviceEvents":
        return cls(no_text(0), *np.zeros((6, 0), np.int64))


@dataclass(frozen=True)
class HostRecord:
    """Only a trace fills ``communication``, with a row for each collective and each sub-task.

    Its columns are name, is_collective, device, thread, lane (the thread's name), start_ns,
    duration_us, count, data_type, alg_type, src_rank, dst_rank, transport, link and bytes.
    """

    calls: Calls
    events: DeviceEvents
    notes: tuple[str, ...] = ()
    communication: pd.DataFrame = field(default_factory=pd.DataFrame)
