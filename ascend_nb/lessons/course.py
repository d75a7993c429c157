"""One student's course."""

import re
from collections.abc import Iterator
from numbers import Integral
from pathlib import Path

from ascend_nb.common.files import PathLike, as_path
from ascend_nb.errors import AscendError, listing, near_matches
from ascend_nb.lessons import cases, handouts, tiles
from ascend_nb.lessons.exercise import Exercise, catalogue, say
from ascend_nb.lessons.formulas import FormulaExercise
from ascend_nb.lessons.puzzles import Puzzle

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
}


def read_seed(seed: object) -> str:
    """7 and "7" are one seed, because a roster may hold either."""
    if not isinstance(seed, Integral | str) or not 0 < len(str(seed).strip()) <= 200:
        raise AscendError(
            f"A seed is a whole number or a short text, such as a student's id, not {seed!r:.60}."
        )
    return str(seed).strip()


def read_language(lang: object) -> str:
    """Also as locales spell it, such as zh_CN."""
    if (short := re.split("[-_]", str(lang).strip().lower())[0]) not in handouts.FOLDERS:
        raise AscendError(f"The course is in {listing(handouts.FOLDERS)}, not in {lang!r:.40}.")
    return short


class Course:
    """The exercises, with one student's numbers and in one language: "en" or "zh".

    ``course["peak"]`` is an Exercise, and ``list(course)`` gives their names in order. ``seed`` is
    a whole number or a text, such as a student's id. It decides the shapes and the data.
    """

    def __init__(self, seed: Seed = 0, lang: str = "en") -> None:
        self.seed, self.lang = read_seed(seed), read_language(lang)

    def __getitem__(self, name: str) -> Exercise:
        if not isinstance(name, str) or name not in catalogue():
            advice = near_matches(str(name), self) or " list(course) gives their names."
            raise AscendError(f"There is no exercise called {name!r:.60}.{advice}")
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
        return say(self.lang, "course", count=len(self), seed=self.seed)
