"""Grading a folder of notebooks.

A notebook only supplies answers. They are checked again here, so neither its stored outputs nor
anything that it does to the checks in its own kernel has a bearing on the points.
"""

import json
import tempfile
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from ascend_nb._files import PathLike, as_path, os_errors, read_text
from ascend_nb.errors import AscendError, counted, listing
from ascend_nb.lessons import handouts
from ascend_nb.lessons.course import Course, Seed, read_seed
from ascend_nb.lessons.exercise import ANSWERS_VARIABLE

_MOST_BYTES = 2**28
_TIMED_OUT = {"ename": "timed out", "evalue": "", "traceback": []}
Answers = dict[str, tuple[str, Any]]  # for each exercise, the seed and the answer


def grade(
    folder: PathLike,
    seeds: Mapping[Any, Seed] | Literal["names"] | None = None,
    timeout_s: int = 60,
) -> pd.DataFrame:
    """Run students' notebooks with nbclient, and give a row of points for each student.

    A student is a subfolder of notebooks, or one notebook directly in ``folder``. ``seeds`` gives
    each student's seed by that name; with "names" the name is the seed, and by default each
    notebook's own seed is taken. A cell is interrupted after ``timeout_s`` seconds.

    The columns are student, seed, total, the points of each exercise (missing if it was not
    tried) and notes. The notebooks are not changed, but their code runs with your rights.
    """
    from tqdm.auto import tqdm

    if not isinstance(timeout_s, int) or timeout_s < 1:
        raise AscendError(f"The timeout is whole seconds, 1 or more, but is {timeout_s!r:.40}.")
    root = as_path(folder)
    students = _students(root)
    assigned = _assigned(seeds, list(students))
    rows = [
        _row(name, students.get(name, []), assigned.get(name), root, timeout_s)
        for name in tqdm(sorted({*students, *assigned}), "Grading", disable=None, leave=False)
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
            f"{root} holds no notebooks. Give it a subfolder or an .ipynb file for each student, "
            "and unpack any archives."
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
        return {name: read_seed(name) for name in students}
    if not isinstance(seeds, Mapping):
        raise AscendError('seeds is a dict from each student\'s name to a seed, or "names".')
    assigned = {str(name): read_seed(seed) for name, seed in seeds.items()}
    if absent := [name for name in students if name not in assigned]:
        raise AscendError(f"seeds has no seed for {listing(absent)}. Add one for each student.")
    return assigned


def _row(
    student: str, files: list[Path], seed: str | None, root: Path, timeout_s: int
) -> dict[str, Any]:
    points, used, notes = dict[str, float](), set[str](), ["No notebooks."] * (not files)
    for file in files:
        if handouts.is_untouched(file):
            continue
        answers, trouble = _run(file, timeout_s)
        notes += [f"{file.relative_to(root).as_posix()}: {trouble}"] * bool(trouble)
        for name, (own_seed, answer) in answers.items():
            used.add(own_seed)
            score = Course(seed or own_seed)[name]._scored(answer)
            points[name] = max(round(score.points, 3), points.get(name, 0))
    if seed and used - {seed}:
        notes.append(f"Worked with the seed {listing(sorted(used - {seed}))}, graded with {seed}.")
    seeds = seed or listing(sorted(used)) or None
    total = round(sum(points.values()), 3)
    return {"student": student, "seed": seeds, "total": total, **points, "notes": " ".join(notes)}


def _run(file: Path, timeout_s: int) -> tuple[Answers, str]:
    """The last answer to each exercise, and what went wrong on the way."""
    import nbformat
    from nbclient.exceptions import DeadKernelError

    try:
        with warnings.catch_warnings(action="ignore"):  # about cell ids, which nobody here can mend
            notebook = nbformat.reads(read_text(file, _MOST_BYTES), as_version=4)
        cells = [each.source for each in notebook.cells if each.cell_type == "code"]
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    except Exception as error:  # nbformat raises many kinds, and one file must not stop the class
        cause = " ".join(str(error).split())
        return {}, f"not a readable notebook ({cause:.120})."
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        log, stopped = Path(scratch) / ".answers", ""
        log.touch()
        replies: list[Any] = []
        try:
            handouts.execute(
                notebook,
                Path(scratch),
                {ANSWERS_VARIABLE: str(log)},
                allow_errors=True,
                timeout=timeout_s,
                interrupt_on_timeout=True,
                error_on_timeout=_TIMED_OUT,  # or a cell that ignores the interrupt never ends
                on_cell_executed=lambda execute_reply, **_: replies.append(
                    execute_reply["content"]
                ),
            )
        except DeadKernelError:
            stopped = "the kernel died, so later cells did not run."
        return _answers(log), stopped or _errors(replies)


def _answers(log: Path) -> Answers:
    answers, names = Answers(), set(Course())
    with suppress(AscendError):
        for line in read_text(log, _MOST_BYTES).splitlines():
            with suppress(ValueError, TypeError, AscendError):  # a line cut off as the kernel died
                name, seed, answer = json.loads(line)
                if name in names:
                    answers[name] = read_seed(seed), answer
    return answers


def _errors(replies: list[Any]) -> str:
    kinds = [reply["ename"] for reply in replies if "ename" in reply]
    return f"{counted(len(kinds), 'cell')} failed ({listing(dict.fromkeys(kinds))})." * bool(kinds)
