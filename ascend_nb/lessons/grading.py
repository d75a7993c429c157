"""Grading a folder of notebooks.

A notebook only supplies answers. They are checked again here, so neither its stored outputs nor
anything that it does to the checks in its own kernel changes the points.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from ascend_nb.common.files import PathLike, as_path, os_errors
from ascend_nb.common.progress import clocked
from ascend_nb.errors import AscendError, listing
from ascend_nb.lessons import handouts
from ascend_nb.lessons.course import Course, Seed, read_seed
from ascend_nb.lessons.running import attempt
from ascend_nb.locale import tr


@clocked
def grade(
    folder: PathLike,
    seeds: Mapping[Any, Seed] | Literal["names"] | None = None,
    timeout_s: int = 60,
) -> pd.DataFrame:
    """Run students' notebooks, and give a row of points for each student.

    A student is a subfolder of notebooks, or one notebook directly in ``folder``. ``seeds`` gives
    each student's seed by that name; with "names" the name is the seed, and by default each
    notebook's own seed is taken. A cell is stopped after ``timeout_s`` seconds, and a cell
    that hangs or crashes costs only its own answers.

    The columns are student, seed, total, the points of each exercise (missing if it was not
    tried) and notes. The notebooks are not changed, but their code runs with your rights.
    """
    from tqdm.auto import tqdm

    if not isinstance(timeout_s, int) or timeout_s < 1:
        raise AscendError(
            tr(
                "The timeout must be whole seconds, 1 or more, but is {given!r:.40}.",
                given=timeout_s,
            )
        )
    root = as_path(folder)
    students = _students(root)
    assigned = _assigned(seeds, list(students))
    rows = [
        _row(name, students.get(name, []), assigned.get(name), root, timeout_s)
        for name in tqdm(sorted({*students, *assigned}), tr("Grading"), disable=None, leave=False)
    ]
    table = pd.DataFrame(rows, columns=["student", "seed", "total", *Course(), "notes"])
    return table.astype(dict.fromkeys(["total", *Course()], float))


def _students(root: Path) -> dict[str, list[Path]]:
    with os_errors("read", root):
        entries = sorted(root.iterdir())
    students: dict[str, list[Path]] = {}
    for entry in filter(lambda entry: not _is_litter(entry.name), entries):
        if entry.is_dir():
            files = (file for file in sorted(entry.rglob("*")) if _is_notebook(file))
            students.setdefault(entry.name, []).extend(
                file for file in files if not any(map(_is_litter, file.relative_to(root).parts))
            )
        elif _is_notebook(entry):
            students.setdefault(entry.stem, []).append(entry)
    if not any(students.values()):
        raise AscendError(
            tr(
                "{folder} holds no notebooks. Give it a subfolder or an .ipynb file for each "
                "student, and unpack any archives.",
                folder=root,
            )
        )
    return students


def _is_notebook(file: Path) -> bool:
    return file.suffix.lower() == ".ipynb" and file.is_file()


def _is_litter(name: str) -> bool:
    """Jupyter's checkpoints, and what macOS adds to an archive."""
    return name.startswith((".", "__MACOSX"))


def _assigned(seeds: object, students: list[str]) -> dict[str, str]:
    if seeds is None:
        return {}
    if isinstance(seeds, str) and seeds == "names":
        return {name: name.strip()[:200] or "0" for name in students}
    if not isinstance(seeds, Mapping):
        raise AscendError(tr('seeds is a dict from each student\'s name to a seed, or "names".'))
    assigned = {str(name): read_seed(seed) for name, seed in seeds.items()}
    if absent := [name for name in students if name not in assigned]:
        raise AscendError(
            tr("seeds has no seed for {names}. Add one for each student.", names=listing(absent))
        )
    return assigned


def _row(
    student: str, files: list[Path], seed: str | None, root: Path, timeout_s: int
) -> dict[str, Any]:
    points, used, notes = dict[str, float](), set[str](), [tr("No notebooks.")] * (not files)
    for file in files:
        if handouts.is_untouched(file):
            continue
        found = attempt(file, timeout_s)
        for name, (own_seed, answer) in found.answers.items():
            used.add(own_seed)
            try:
                score = Course(seed or own_seed)[name]._scored(answer)
            except Exception as error:  # a fault in one check must not cost the class its marks
                found.notes.append(
                    tr(
                        "{name} was not marked: its check failed ({error!r:.80}).",
                        name=name,
                        error=error,
                    )
                )
            else:
                points[name] = max(round(score.points, 3), points.get(name, 0))
        if found.notes:
            notes.append(f"{file.relative_to(root).as_posix()}: {' '.join(found.notes)}")
    if seed and used - {seed}:
        notes.append(
            tr(
                "Worked with the seed {used}, graded with {seed}.",
                used=listing(sorted(used - {seed})),
                seed=seed,
            )
        )
    seeds = seed or listing(sorted(used)) or None
    total = round(sum(points.values()), 3)
    return {"student": student, "seed": seeds, "total": total, **points, "notes": " ".join(notes)}
