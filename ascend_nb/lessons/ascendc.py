"""Exercises in Ascend C. The simulated vector core is the judge."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ascend_nb.lessons.exercise import Exercise, Score
from ascend_nb.lessons.puzzles import by_speed
from ascend_nb.locale import tr
from ascend_nb.schedule import Schedule, from_ascendc
from ascend_nb.schedule.api import TIE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BLOCK, _PARTLY = 8, 0.5  # float32 elements in a DataBlock; the points for too much padding


class Calls(Exercise):
    """Write z from the valid columns of x, and nothing else of it."""

    @property
    def _figures(self) -> dict[str, Any]:
        figures: dict[str, Any] = self._entry["job"] | self._drawn()
        return figures

    @property
    def data(self) -> dict[str, Any]:
        return self._tensors(1)

    def _tensors(self, trial: int) -> dict[str, Any]:
        given, random = self._figures, self._random(trial)
        x, z = random.uniform(1, 2, (2, given["rows"], given["columns"])).astype("float32")
        bias = random.uniform(1, 2, given["valid"]).astype("float32")
        return {"x": x, "bias": bias, "z": -z} if given["op"] == "add" else {"x": x, "z": -z}

    def _read(self, text: str) -> Schedule:
        """On other values than those of ``data``."""
        tensors, valid = self._tensors(2), self._figures["valid"]
        x, z = tensors["x"][:, :valid], tensors["z"].copy()
        z[:, :valid] = x + tensors.get("bias", x)
        return from_ascendc(text, tensors, expected={"z": z})

    @property
    def _budget(self) -> int:
        return int(TIE * self._read(self._entry["best"].format(**self._figures)).cycles())

    def _remarks(self) -> list[str]:
        words = tr(
            'You pass at {budget:,} modelled cycles or fewer. `course["{name}"].data` has '
            "synthetic tensors to try a draft on, with `anb.schedule.from_ascendc`.",
            budget=self._budget,
            name=self.name,
        )
        return [words]

    def _draw(self, ax: "Axes") -> None:
        from ascend_nb.lessons.pictures import strided

        strided(ax, self._figures["columns"], self._figures["valid"])

    def _check(self, answer: Any) -> Score:
        own = self._read(text := self._text(answer))
        if "SetValue" in text:
            return Score(
                0, tr("Use vector calls. SetValue is slow, and the model has no cost for it.")
            )
        return Score(0, own.problems[0]) if own.problems else by_speed(own.cycles(), self._budget)


class RowPitch(Exercise):
    _ROWS, _LONGEST = 64, 512

    @property
    def _figures(self) -> dict[str, Any]:
        return self._drawn()

    def _gathering(self, length: int) -> Schedule:
        stride = length // _BLOCK
        x, z = (np.zeros((self._ROWS, each), "float32") for each in (length, _BLOCK))
        text = f"Adds(z, x, 1.0f, 64, 8, {{1, {stride}, 8, {8 * stride}}});"
        return from_ascendc(text, {"x": x, "z": z})

    def _draw(self, ax: "Axes") -> None:
        from ascend_nb.lessons.pictures import strided

        strided(ax, self._figures["columns"], _BLOCK)

    def _check(self, answer: Any) -> Score:
        (length,), columns = self._numbers(answer, 1, whole=True), self._figures["columns"]
        lengths = range(columns, self._LONGEST + 1, _BLOCK)
        if length not in lengths:
            return Score(
                0,
                tr(
                    "A row is whole DataBlocks, so give a multiple of 8 from {least} to {most}.",
                    least=columns,
                    most=self._LONGEST,
                ),
            )
        own = self._gathering(length)
        cycles = {"cycles": own.cycles(), "length": length}
        if own.advice:
            return Score(
                0,
                tr(
                    "Rows of {length} elements have a bank conflict, "
                    "and take {cycles} modelled cycles.",
                    **cycles,
                ),
            )
        if not all(self._gathering(each).advice for each in lengths if each < length):
            return Score(
                _PARTLY, tr("There is no bank conflict, but a shorter row has none either.")
            )
        return Score(
            1,
            tr(
                "Rows of {length} elements have no bank conflict, "
                "and take {cycles} modelled cycles.",
                **cycles,
            ),
        )
