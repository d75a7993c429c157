"""Matching each execution on a device to its launch on the host."""

from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ascend_nb.formula.api import Positions
from ascend_nb.locale import trn
from ascend_nb.profile.readers.joins import last_with, pick
from ascend_nb.profile.readers.raw.device import Device, Executions
from ascend_nb.profile.readers.raw.host import HostTasks
from ascend_nb.profile.table import no_text


@dataclass(frozen=True)
class Launches:
    """The first use waits until the host's records have been read."""

    device: Device
    runs: Executions
    host: Future[HostTasks | None]

    @cached_property
    def rows(self) -> Positions | None:
        """For each execution, its row in the host's columns or -1. None if the host has none."""
        if (host := self.host.result()) is None:
            return None
        runs, own = self.runs, np.flatnonzero(host.device == self.device.meta.device)
        batch, rows = host.batch[own], host.rows[own]
        found = last_with(host.key[own], batch, runs.key, runs.batch)
        ran = np.bincount(found + 1, minlength=len(own) + 1)[1:] > 0
        if len(runs.key) and not ran.all() and (idle := len(np.setdiff1d(rows[~ran], rows[ran]))):
            self.device.notes.append(
                trn(
                    "Left out {n:,} launched task with no start and end in the task log.",
                    "Left out {n:,} launched tasks with no start and end in the task log.",
                    idle,
                )
            )
        return pick(rows, found, -1)

    def columns(self, runs: Positions) -> dict[str, Any]:
        """The host's columns for these executions. Each of them must have a launch."""
        if (host := self.host.result()) is None or self.rows is None:
            return {}
        rows = self.rows[runs]
        return {name: column[rows] for name, column in host.columns.items()}

    def on_cores(self) -> Positions:
        """The executions that may have a counter record."""
        if self.rows is None:
            return np.arange(len(self.runs.key))
        runs = np.flatnonzero(self.rows >= 0)
        kinds = self.columns(runs).get("core_type", no_text(len(runs)))
        return runs[np.flatnonzero(kinds != "AI_CPU")]
