"""One schedule's panel: its summary, and the stepper that replays its run in the browser."""

from typing import Any

import anywidget
import ipywidgets
import numpy as np
import traitlets

from ascend_nb.errors import AscendError
from ascend_nb.schedule import Run, Schedule
from ascend_nb.schedule.api import MODELS, Array, price
from ascend_nb.widgets._base import render, static


class Stepper(anywidget.AnyWidget):
    """The browser gets the whole run at once. Only tracing an element asks the kernel."""

    _esm = static("dom.js", "schedule_tape.js", "schedule_tile.js", "schedule_stepper.js")
    tape = traitlets.Any(None).tag(sync=True)
    step = traitlets.Int(0).tag(sync=True)


def _tape(schedule: Schedule, run: Run) -> dict[str, Any]:
    """A run as schedule_tape.js reads it. Steps share patterns and sentences, so each goes once."""
    job, tiles = schedule._job, list(schedule._job.tiles)
    patterns: list[Array] = [np.empty(0, np.int32)]
    places, sentences, steps, size = dict[int, int](), dict[str, int](), [], 0
    for step, cycles in zip(
        run.steps, price(job, schedule._instructions, "stage").each, strict=True
    ):
        accesses = []
        for tile, start, _, pattern in step._accesses:
            if id(pattern) not in places:
                places[id(pattern)], size = size, size + pattern.cells.size
                patterns.append(np.where(pattern.live, pattern.cells, ~pattern.cells).ravel())
            per_repeat = pattern.cells[:1].size
            accesses.append([tiles.index(tile), start, places[id(pattern)], per_repeat])
        sentence = sentences.setdefault(step.sentence, len(sentences))
        steps.append([step.text, sentence, cycles, step.lane_use, step.repeats, accesses])
    values = np.concatenate([*(each.ravel() for each in run._inputs), *run._written])
    return {
        "tiles": [[name, *shape, name in job.inputs] for name, shape in job.tiles.items()],
        "valid": job.valid,
        "dtype": job.dtype,
        "block": job.block,
        "lanes": job.lanes,
        "steps": steps,
        "lines": schedule._lines,
        "sentences": list(sentences),
        "patterns": np.concatenate(patterns).astype("<i4").tobytes(),
        "values": values.astype("<f4" if job.is_float else "<i4").tobytes(),
    }


def _cycles(schedule: Schedule, model: str) -> int | None:
    try:
        return schedule.cycles(model)
    except AscendError:
        return None  # pto-legacy lacks some ops


class Panel(ipywidgets.VBox):
    def __init__(self) -> None:
        self.schedule: Schedule | None = None
        self.run: Run | None = None
        self.stepper = Stepper()
        self.stepper.on_msg(self._trace)
        self._head, self._foot = ipywidgets.HTML(), ipywidgets.HTML()
        super().__init__([self._head, self.stepper, self._foot])
        self.add_class("anb-panel")

    def show(self, schedule: Schedule | None, run: Run | None, data: str) -> None:
        """``run`` is None for a schedule that is too large or too empty to execute."""
        is_same = (
            schedule and self.schedule and schedule._instructions == self.schedule._instructions
        )
        self.schedule, self.run = schedule, run
        self.layout.display = None if schedule else "none"
        with self.stepper.hold_sync():
            self.stepper.tape = _tape(schedule, run) if schedule and run else None
            self.stepper.step = self.stepper.step if is_same else 0
        if schedule:
            cycles = {model: _cycles(schedule, model) for model in MODELS}
            ends = price(schedule._job, schedule._instructions, "stage").ends
            self._head.value = render("schedule_head", schedule=schedule)
            self._foot.value = render(
                "schedule_foot", schedule=schedule, run=run, data=data, cycles=cycles, ends=ends
            )

    def static_html(self) -> str:
        if not self.schedule:
            return ""
        frame = self.schedule.frame
        steps = self.run.steps if self.run else None
        listing = render("schedule_listing", frame=frame, steps=steps)
        return f'<div class="anb-panel">{self._head.value}{listing}{self._foot.value}</div>'

    def _trace(self, _: object, asked: dict[str, Any], __: object) -> None:
        if not self.run:
            return
        place = asked["tile"], asked["row"], asked["column"]
        try:
            inputs = self.run.inputs_of(*place, step=asked["step"], repeat=asked["repeat"])
        except AscendError:
            return  # the click was on a schedule that has been replaced since
        cells = {
            name: (part["row"] * self.run._job.tiles[str(name)][1] + part["column"]).tolist()
            for name, part in inputs.groupby("tile")
        }
        words = self.run._lineage(*place, inputs)
        self.stepper.send({"ticket": asked["ticket"], "cells": cells, "words": words})
