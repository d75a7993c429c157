"""The ``ascend-nb`` command."""

import argparse
import io
import itertools
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from ascend_nb.common.files import as_path, check_replaceable, os_errors, replacing
from ascend_nb.errors import AscendError, listing

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["main"]

_INTRODUCTION = """\
# Your dump

Choose **Run > Run All Cells**. The explorer opens on what most deserves a look."""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ascend-nb", description="Explore Ascend profiler dumps.", allow_abbrev=False
    )
    commands = parser.add_subparsers(dest="command", required=True)
    lab = commands.add_parser(
        "lab",
        help="open JupyterLab on the course, or on a dump",
        epilog="Other options, such as --port 8899, go to JupyterLab.",
        allow_abbrev=False,
    )
    lab.add_argument("path", nargs="?", help="a profile, an archive of one, or a precision dump")
    lab.add_argument("--lang", default="en", help="the course's language: en (default) or zh")
    lab.add_argument("--seed", help="gives the exercises a student's own numbers")
    lab.add_argument(
        "--dir", default="ascend-notebooks", help="where notebooks go (default: %(default)s)"
    )
    export = commands.add_parser("export", help="write msprof's op_summary table")
    export.add_argument("path", help="a PROF_* folder, an export or an archive")
    export.add_argument(
        "-o", "--output", metavar="FILE", help=".csv or .xlsx (default: standard output)"
    )
    export.add_argument("--table", help="write this one of the profile's tables instead")
    report = commands.add_parser("report", help="write one HTML file that opens offline")
    report.add_argument("path", help="a PROF_* folder, an export or an archive")
    report.add_argument("-o", "--output", metavar="FILE.html", required=True)
    report.add_argument("--baseline", metavar="PATH", help="another run to compare with")
    report.add_argument("--chip", help="the chip, where the profile fits several")
    report.add_argument("--blocks", type=int, help="the block count, where a run records none")
    report.add_argument("--rules", metavar="FILE.toml", help="rules in place of the built-in ones")
    baseline = commands.add_parser("baseline", help="write a baseline file for check")
    baseline.add_argument("paths", nargs="+", metavar="PATH", help="runs of the same job and rank")
    baseline.add_argument("-o", "--output", metavar="FILE.json", required=True)
    check = commands.add_parser("check", help="exit with 3 if a run is slower than a baseline")
    check.add_argument("path", help="a PROF_* folder, an export or an archive")
    check.add_argument(
        "--baseline",
        metavar="FILE_OR_PATH",
        action="append",
        required=True,
        help="a baseline file, or a run; repeat it for several runs",
    )
    check.add_argument(
        "--tolerance", type=float, default=0.05, help="a fraction (default: %(default)s)"
    )
    check.add_argument("--json", action="store_true", help="print the verdict as JSON")
    grade = commands.add_parser("grade", help="run students' notebooks, and write their points")
    grade.add_argument("folder", help="holds a subfolder or a notebook for each student")
    grade.add_argument(
        "-o", "--output", metavar="FILE", help=".csv or .xlsx (default: standard output)"
    )
    grade.add_argument(
        "--seed-by-name", action="store_true", help="each student's name there is their seed"
    )
    grade.add_argument(
        "--timeout", type=int, default=60, help="seconds for a cell (default: %(default)s)"
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = _parser()
    words = list(sys.argv[1:] if arguments is None else arguments)
    options, others = parser.parse_known_args(
        _with_values(words) if words[:1] == ["lab"] else words
    )
    if others and options.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    try:
        if options.command == "lab":
            return _lab(options, others)
        if options.command == "check":
            return _check(options)
        if options.command == "report":
            _report(options)
        elif options.command == "baseline":
            _baseline(options)
        elif options.command == "grade":
            _grade(options)
        else:
            _export(options.path, options.output, options.table)
    except AscendError as error:
        print(f"ascend-nb: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _is_in_a_dump(path: Path) -> bool:
    from ascend_nb.profile.api import is_device

    folders = (path.resolve(), *path.resolve().parents)
    return any(is_device(each) for folder in folders for each in folder.glob("device_*"))


def _check_outside(target: Path) -> None:
    check_replaceable(target)
    if _is_in_a_dump(target):
        raise AscendError(f"{target} would be written into the dump. Choose a place outside it.")


def _report(options: argparse.Namespace) -> None:
    from ascend_nb import report
    from ascend_nb.profile import load

    target = as_path(options.output)
    if target.suffix.lower() not in (".html", ".htm"):
        raise AscendError(
            f"The report is HTML, so give it a name that ends in .html, not {target}."
        )
    profile = load(options.path, options.chip, options.blocks).assuming(rules=options.rules)
    baseline = None if options.baseline is None else load(options.baseline)
    _check_outside(target)
    text = report.html(profile, baseline)
    with replacing(target) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


def _baseline(options: argparse.Namespace) -> None:
    from ascend_nb.profile import save_baseline

    _check_outside(as_path(options.output))
    save_baseline(options.paths, options.output)
    if len(options.paths) == 1:
        print("note: With one run, the noise is unknown. Give three or more.", file=sys.stderr)


def _check(options: argparse.Namespace) -> int:
    from ascend_nb.profile import check

    verdict = check(options.path, options.baseline, options.tolerance)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    with _standard_output():
        print(verdict.to_json() if options.json else verdict)
    return 0 if verdict.ok else 3


def _target(output: str | None) -> Path | None:
    return None if output in (None, "-") else as_path(output or "")


def _is_workbook(target: Path | None) -> bool:
    return target is not None and target.suffix.lower() == ".xlsx"


def _write(table: "pd.DataFrame", target: Path | None, sheet: str, missing: str = "") -> None:
    from ascend_nb.common.spreadsheet import write_csv, write_table

    if target is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        with _standard_output():
            write_csv(table, sys.stdout, missing)
    else:
        write_table(table, target, sheet=sheet, missing=missing)


@contextmanager
def _standard_output() -> Iterator[None]:
    """End quietly if the reader, such as head, has seen enough, and with a message if it fails."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        if not isinstance(error, BrokenPipeError):
            raise AscendError(f"Cannot write to standard output: {error.strerror}.") from None


def _export(path: str, output: str | None, name: str | None) -> None:
    from ascend_nb.profile import load
    from ascend_nb.profile.api import START_HEADER, TASKS, ProfileDetails

    target, profile = _target(output), load(path)
    if target:
        _check_outside(target)
    if name is None and "tasks" not in profile.tables:
        name = next(iter(profile.tables))
    table = profile.op_summary() if name is None else profile.tables[name]
    if START_HEADER in table and not _is_workbook(target):
        table[START_HEADER] += "\t"  # msprof's tab keeps spreadsheets from rounding the 19 digits
    _write(table, target, name or "op_summary", missing="" if name else "N/A")
    about = ProfileDetails(profile)
    cautions = about.cautions if name in (None, TASKS) else ()
    for note in [*about.scope(name or TASKS).notes, *cautions]:
        print(f"note: {note}", file=sys.stderr)


def _grade(options: argparse.Namespace) -> None:
    from ascend_nb.lessons import grade

    target = _target(options.output)
    if target and (target.suffix.lower() not in (".csv", ".xlsx") or not target.parent.is_dir()):
        raise AscendError(f"Name a .csv or .xlsx file in a folder that exists, not {target}.")
    table = grade(options.folder, "names" if options.seed_by_name else None, options.timeout)
    _write(table, target, "points")


def _with_values(words: list[str]) -> list[str]:
    """With each --name joined to its value, which would otherwise be taken for the dump's path."""
    from jupyterlab.labapp import LabApp

    flags = {f"--{name}" for name in (*LabApp.flags, "help")}
    joined = words[:1]
    for word in words[1:]:
        wants_value = re.fullmatch(r"--[^=]+", joined[-1]) and joined[-1] not in flags
        if wants_value and not word.startswith("-"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _lab(options: argparse.Namespace, jupyter_options: list[str]) -> int:
    folder = as_path(options.dir).resolve()
    if _is_in_a_dump(folder):
        raise AscendError(f"{folder} is inside a dump. Choose another folder with --dir.")
    if options.path:
        notebook = _notebook(folder, as_path(options.path).resolve())
    else:
        notebook = _course(folder, options.seed, options.lang)
    command = [sys.executable, "-m", "jupyterlab", str(notebook), *jupyter_options]
    if not any(re.match(r"--(\w+\.root|notebook)[-_]dir", each) for each in jupyter_options):
        command.append(f"--ServerApp.root_dir={folder}")  # so that links between languages work
        if not any(re.match(r"--\w+\.default_url", each) for each in jupyter_options):
            place = quote(notebook.relative_to(folder).as_posix())
            command.append(f"--LabApp.default_url=/lab/tree/{place}")  # the link that is printed
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")
    if os.name == "posix":
        os.execv(sys.executable, command)  # so that Ctrl+C and signals reach JupyterLab itself
    return subprocess.call(command)


def _course(folder: Path, seed: str | None, lang: str) -> Path:
    """The tour, in a copy of the course. A folder keeps its seed until it is given another."""
    from ascend_nb.lessons import Course
    from ascend_nb.lessons.api import copy, seed_in, tour

    course = Course((seed_in(folder) or 0) if seed is None else seed, lang)
    if kept := copy(folder, course.seed):
        names = listing(file.relative_to(folder) for file in kept)
        print(
            f"note: These were edited, so they keep the seed in their first cell: {names}.",
            file=sys.stderr,
        )
    return tour(folder, course.lang)


def _notebook(folder: Path, dump: Path) -> Path:
    """The notebook for a dump. One that the user has edited is kept."""
    import nbformat
    from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

    from ascend_nb import precision, profile
    from ascend_nb.lessons.api import shipped
    from ascend_nb.precision.api import holds_a_dump

    code = [f"%load_ext ascend_nb\ndump = {str(dump)!r}\n%ascend dump"]
    if holds_a_dump(dump):
        precision.load(dump)  # a bad dump fails here, not in the notebook
    else:
        profile.load(dump)
        code.append("%ascend_chip")
    origin = {"format": 1, "dump": str(dump)}
    stem, reserved = dump.name.partition(".")[0][:80] or "dump", shipped()
    with os_errors("write", folder):
        folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            file = folder / (f"{stem}.ipynb" if number == 1 else f"{stem}-{number}.ipynb")
            if not file.exists() and Path(file.name) not in reserved:
                break
            if _origin_of(file) == origin:
                return file
    cells = [new_markdown_cell(_INTRODUCTION), *map(new_code_cell, code)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    with replacing(file) as scratch:
        text = nbformat.writes(
            new_notebook(cells=cells, metadata={"kernelspec": kernel, "ascend_nb": origin})
        )
        scratch.write_text(text, encoding="utf-8")
    return file


def _origin_of(notebook: Path) -> object:
    import json

    try:
        return json.loads(notebook.read_bytes())["metadata"]["ascend_nb"]
    except (OSError, ValueError, LookupError, TypeError):
        return None


if __name__ == "__main__":
    sys.exit(main())
