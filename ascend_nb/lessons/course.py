"""One student's course."""

from collections.abc import Iterator
from numbers import Integral
from pathlib import Path

from ascend_nb.common.files import PathLike, as_path
from ascend_nb.errors import AscendError, listing, near_matches
from ascend_nb.lessons import ascendc, cases, handouts, step, tiles
from ascend_nb.lessons.exercise import Exercise, catalogue
from ascend_nb.lessons.formulas import FormulaExercise
from ascend_nb.lessons.puzzles import Puzzle
from ascend_nb.locale import language, language_of, speaking, tr

Seed = int | str
_KINDS: dict[str, type[Exercise]] = {
    "formula": FormulaExercise,
    "puzzle": Puzzle,
    "vector-tile": tiles.VectorTile,
    "cube-tile": tiles.CubeTile,
    "chip": cases.WhichChip,
    "ranking": cases.TopThree,
    "line": cases.Line,
    "overflow": cases.FirstOverflow,
    "late-rank": step.LateRank,
    "memory-peak": step.MemoryPeak,
    "ascendc": ascendc.Calls,
    "row-pitch": ascendc.RowPitch,
}


def read_seed(seed: object) -> str:
    """7 and "7" are one seed, because a roster may hold either."""
    if not isinstance(seed, Integral | str) or not 0 < len(str(seed).strip()) <= 200:
        raise AscendError(
            tr(
                "A seed is a whole number or a short text, such as a student's id, "
                "not {seed!r:.60}.",
                seed=seed,
            )
        )
    return str(seed).strip()


def read_language(lang: object) -> str:
    """Also as locales spell it, such as zh_CN."""
    if (short := language_of(str(lang))) not in handouts.FOLDERS:
        raise AscendError(
            tr(
                "The course is in {known}, not in {lang!r:.40}.",
                known=listing(handouts.FOLDERS),
                lang=lang,
            )
        )
    return short


class Course:
    """The exercises, with one student's numbers and in one language: "en" or "zh".

    ``course["peak"]`` is an Exercise, and ``list(course)`` gives their names in order. ``seed`` is
    a whole number or a text, such as a student's id. It decides the shapes and the data.
    Without ``lang``, the language is that of ``set_language``.
    """

    def __init__(self, seed: Seed = 0, lang: str | None = None) -> None:
        self.seed, self.lang = read_seed(seed), language() if lang is None else read_language(lang)

    def __getitem__(self, name: str) -> Exercise:
        if not isinstance(name, str) or name not in catalogue():
            advice = near_matches(str(name), self) or " " + tr("list(course) gives their names.")
            raise AscendError(tr("There is no exercise called {name!r:.60}.", name=name) + advice)
        return _KINDS[catalogue()[name]["kind"]](name, self.seed, self.lang)

    def __iter__(self) -> Iterator[str]:
        return iter(catalogue())

    def __len__(self) -> int:
        return len(catalogue())

    def copy_to(self, folder: PathLike) -> Path:
        """Put the notebooks into a folder, with this seed, and return the path of the tour.

        Both languages are copied. A notebook that has been edited or saved is left as it is.
        """
        handouts.copy(as_path(folder), self.seed)
        return handouts.tour(as_path(folder), self.lang)

    def __repr__(self) -> str:
        with speaking(self.lang):
            return tr(
                "<Course of {count} exercises, with the seed {seed}>",
                count=len(self),
                seed=self.seed,
            )
