"""Exercises whose answer is read off seeded data: a chip, a ranking, a line, an entry."""

import re
import tempfile
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ascend_nb import chips
from ascend_nb.errors import AscendError, near_matches
from ascend_nb.lessons import tables
from ascend_nb.lessons.exercise import Exercise, Score
from ascend_nb.locale import tr

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class WhichChip(Exercise):
    @property
    def _chip(self) -> Any:
        return chips.get(self._drawn()["chip"])

    @property
    def data(self) -> pd.DataFrame:
        random, chip = self._random(1), self._chip
        blocks = random.permutation([chip.ai_cores] * 3 + [*random.integers(2, 17, 5)])
        times = random.uniform(20, 400, len(blocks)).round(2)
        cycles = np.rint(times * chip.clock_mhz * blocks).astype(np.int64)
        return pd.DataFrame({"blocks": blocks, "aicore_time": times, "aic_total_cycles": cycles})

    def _draw(self, ax: "Axes") -> None:
        from ascend_nb.lessons.pictures import dots

        dots(ax, self.data, "aicore_time", "aic_total_cycles")

    def _check(self, answer: Any) -> Score:
        named: Any = chips.get(self._text(answer))
        figures = {"chip": named.name, "cores": named.ai_cores, "clock": named.clock_mhz}
        if named.ai_cores != self._chip.ai_cores:
            return Score(
                0,
                tr(
                    "{chip} has {cores} cube cores, which does not match the column blocks.",
                    **figures,
                ),
            )
        if named.clock_mhz != self._chip.clock_mhz:
            return Score(
                0,
                tr(
                    "{chip} has the right cores, but the cycles do not fit its clock of {clock} "
                    "MHz.",
                    **figures,
                ),
            )
        return Score(
            1,
            tr(
                "{cores} cube cores at {clock} MHz fit {chip}. Other chips may fit as well.",
                **figures,
            ),
        )


class TopThree(Exercise):
    @property
    def data(self) -> pd.DataFrame:
        return tables.tasks(self._random())[["type", "core_type", "duration_us"]]

    def _draw(self, ax: "Axes") -> None:
        from ascend_nb.lessons.pictures import timeline

        timeline(ax, tables.tasks(self._random()), "type")

    def _check(self, answer: Any) -> Score:
        if not isinstance(answer, list) or len(answer) != 3:
            raise AscendError(tr("Give a list of three types."))
        tasks = self.data
        compute = tasks[tasks["core_type"] != tables.COMMUNICATION]
        totals = compute.groupby("type")["duration_us"].sum().sort_values(ascending=False)
        types = {name.casefold(): name for name in tasks["type"]}
        for place, (word, right) in enumerate(zip(answer, totals.index, strict=False), 1):
            name = types.get((word := self._text(word)).strip().casefold())
            if name is None:
                close = near_matches(word, types.values())
                return Score(0, tr("The data has no {name}.", name=word[:80]) + close)
            if name not in totals:
                return Score(
                    0,
                    tr("Place {place} is wrong: {name} is communication.", place=place, name=name),
                )
            if name != right:
                total = f"{totals[name]:,.0f}"
                return Score(
                    0,
                    tr(
                        "Place {place} is wrong: {name} takes {total} µs in all.",
                        place=place,
                        name=name,
                        total=total,
                    ),
                )
        return Score(
            1,
            tr(
                "These three take {share} of the compute time.",
                share=f"{totals[:3].sum() / totals.sum():.0%}",
            ),
        )


class Line(Exercise):
    _MOST_ERROR = 0.08
    _UNSEEN_MB = (0.003, 0.03, 0.3, 3, 30, 300, 1000)

    def _true_us(self, size_mb: Any) -> Any:
        start_up, slope = self._random().uniform([2, 0.6], [9, 1.8])
        return start_up + slope * np.asarray(size_mb)

    @property
    def data(self) -> pd.DataFrame:
        sizes = 2.0 ** np.arange(-6, 9.5, 0.5)
        times = self._true_us(sizes) * self._random(1).uniform(0.94, 1.06, len(sizes))
        return pd.DataFrame({"size_mb": sizes.round(4), "duration_us": times.round(2)})

    def _draw(self, ax: "Axes") -> None:
        from ascend_nb.lessons.pictures import dots

        dots(ax, self.data, "size_mb", "duration_us", log=True)

    def _check(self, answer: Any) -> Score:
        start_up, slope = self._numbers(answer, 2, whole=False)
        errors = []
        for size in self._UNSEEN_MB:
            given, expected = start_up + slope * size, self._true_us(size)
            errors.append(abs(given / expected - 1))
            if errors[-1] > self._MOST_ERROR:
                times = {"got": f"{given:.4g}", "expected": f"{expected:.4g}"}
                return Score(
                    0,
                    tr(
                        "For {size} MB your line gives {got} µs, "
                        "but the kernel takes {expected} µs.",
                        size=size,
                        **times,
                    ),
                )
        return Score(
            1,
            tr(
                "On sizes that are not in the table, your line is off by at most {error}.",
                error=f"{max(errors):.1%}",
            ),
        )


class FirstOverflow(Exercise):
    _BLOCKS, _GAIN = 8, 60_000

    @cached_property
    def _rows(self) -> pd.DataFrame:
        """The statistics of a model in which one layer's weights are too large."""
        from ascend_nb import precision
        from ascend_nb.samples.api import Model, Recorder

        layer = "blocks.{block}.{layer}".format(**self._drawn())
        with tempfile.TemporaryDirectory() as scratch:
            recorder = Recorder(Path(scratch) / "step0" / "rank0")
            model = Model(recorder, "float16", {layer: self._GAIN})
            model.run(int(self._random(1).integers(2**31)), self._BLOCKS)
            recorder.save()
            frame = precision.load(scratch).frame
        return frame[~frame["entry"].str.startswith("Module.")].reset_index(drop=True)

    @property
    def data(self) -> pd.DataFrame:
        return self._rows[["position", "entry", "role", "max", "min"]].copy()

    def _draw(self, ax: "Axes") -> None:
        from ascend_nb.lessons.pictures import entries

        entries(ax, self._rows)

    def _check(self, answer: Any) -> Score:
        name, entries = self._text(answer).strip(), self._rows["entry"].astype(str)
        name = re.sub(r"\.(in|out)put(\.\d+)*$", "", name)  # a tensor's name stands for its entry
        states = set(self._rows["state"][entries.str.casefold() == name.casefold()])
        if not states:
            return Score(
                0, tr("The data has no {name}.", name=name[:80]) + near_matches(name, entries)
            )
        if "source" in states:
            return Score(1, tr("{name} produces infinity from finite inputs.", name=name))
        if "spread" in states:
            return Score(
                0,
                tr(
                    "{name} only passes the overflow on: one of its inputs is bad already.",
                    name=name,
                ),
            )
        if "meant" in states:
            return Score(
                0, tr("The -inf in {name} is the attention mask, and is intended.", name=name)
            )
        return Score(0, tr("Everything in {name} is finite.", name=name))
