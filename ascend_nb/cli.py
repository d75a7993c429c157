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
from ascend_nb.common.language import argparse_translated, set_language
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import language, tr

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["main"]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ascend-nb",
        description=tr("Explore Ascend profiler dumps."),
        epilog=tr("The environment variable ASCEND_NB_LANG chooses the language: en or zh."),
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(dest="command", required=True)
    lab = commands.add_parser(
        "lab",
        help=tr("open JupyterLab on the course, or on a dump"),
        epilog=tr("Other options, such as --port 8899, go to JupyterLab."),
        allow_abbrev=False,
    )
    lab.add_argument(
        "path", nargs="?", help=tr("a profile, an archive of one, or a precision dump")
    )
    lab.add_argument("--lang", help=tr("the language of the course and of all text: en or zh"))
    lab.add_argument(
        "--seed", help=tr("a seed that gives each student different numbers in the exercises")
    )
    lab.add_argument(
        "--dir", default="ascend-notebooks", help=tr("where notebooks go (default: %(default)s)")
    )
    export = commands.add_parser("export", help=tr("write msprof's op_summary table"))
    export.add_argument("path", help=tr("a PROF_* folder, an export or an archive"))
    export.add_argument(
        "-o", "--output", metavar="FILE", help=tr(".csv or .xlsx (default: standard output)")
    )
    export.add_argument("--table", help=tr("write the profile's table of this name instead"))
    report = commands.add_parser("report", help=tr("write one HTML file that opens offline"))
    report.add_argument("path", help=tr("a PROF_* folder, an export or an archive"))
    report.add_argument(
        "-o", "--output", metavar="FILE.html", required=True, help=tr("the file to write")
    )
    report.add_argument("--baseline", metavar="PATH", help=tr("another run to compare with"))
    report.add_argument("--chip", help=tr("the chip, if the profile fits several"))
    report.add_argument(
        "--blocks", type=int, help=tr("the block count, if the run does not record it")
    )
    report.add_argument(
        "--rules", metavar="FILE.toml", help=tr("rules to use instead of the built-in ones")
    )
    baseline = commands.add_parser("baseline", help=tr("write a baseline file for check"))
    baseline.add_argument(
        "paths", nargs="+", metavar="PATH", help=tr("runs of the same job and rank")
    )
    baseline.add_argument(
        "-o", "--output", metavar="FILE.json", required=True, help=tr("the file to write")
    )
    check = commands.add_parser("check", help=tr("exit with 3 if a run is slower than a baseline"))
    check.add_argument("path", help=tr("a PROF_* folder, an export or an archive"))
    check.add_argument(
        "--baseline",
        metavar="FILE_OR_PATH",
        action="append",
        required=True,
        help=tr("a baseline file, or a run; repeat it for several runs"),
    )
    check.add_argument(
        "--tolerance",
        type=float,
        default=0.05,
        help=tr("the allowed slowdown, as a fraction (default: %(default)s)"),
    )
    check.add_argument("--json", action="store_true", help=tr("print the verdict as JSON"))
    grade = commands.add_parser("grade", help=tr("run students' notebooks, and write their points"))
    grade.add_argument(
        "folder", help=tr("a folder with a subfolder or a notebook for each student")
    )
    grade.add_argument(
        "-o", "--output", metavar="FILE", help=tr(".csv or .xlsx (default: standard output)")
    )
    grade.add_argument(
        "--seed-by-name",
        action="store_true",
        help=tr("use the name of each student's subfolder or notebook as the seed"),
    )
    grade.add_argument(
        "--timeout",
        type=int,
        default=60,
        help=tr("the time limit for a cell, in seconds (default: %(default)s)"),
    )
    return parser


def _read(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """Our options, and those for JupyterLab."""
    if words[:1] == ["lab"]:
        words = _with_values(words)
        for word in words:  # The help is in this language too, and the kernels inherit it.
            if word.startswith("--lang="):
                set_language(word.removeprefix("--lang="))
    with argparse_translated():
        parser = _parser()
        options, others = parser.parse_known_args(words)
        if others and options.command != "lab":
            parser.error(tr("unrecognized arguments: %s") % " ".join(others))
    return options, others


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        options, others = _read(list(sys.argv[1:] if arguments is None else arguments))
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


def _note(text: str) -> None:
    print(tr("note: {message}", message=text), file=sys.stderr)


def _is_in_a_dump(path: Path) -> bool:
    from ascend_nb.profile.api import is_device

    folders = (path.resolve(), *path.resolve().parents)
    return any(is_device(each) for folder in folders for each in folder.glob("device_*"))


def _check_outside(target: Path) -> None:
    check_replaceable(target)
    if _is_in_a_dump(target):
        raise AscendError(
            tr("{file} would be written into the dump. Choose a place outside it.", file=target)
        )


def _report(options: argparse.Namespace) -> None:
    from ascend_nb import report
    from ascend_nb.profile import load

    target = as_path(options.output)
    if target.suffix.lower() not in (".html", ".htm"):
        raise AscendError(
            tr("The report is HTML, so give it a name that ends in .html, not {file}.", file=target)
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
        _note(tr("With one run, the noise is unknown. Give three or more."))


def _check(options: argparse.Namespace) -> int:
    from ascend_nb.profile import check

    verdict = check(options.path, options.baseline, options.tolerance)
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
            sys.stdout.reconfigure(newline="")
        with _standard_output():
            write_csv(table, sys.stdout, missing)
    else:
        write_table(table, target, sheet=sheet, missing=missing)


@contextmanager
def _standard_output() -> Iterator[None]:
    """End quietly if the reader (such as head) closes the pipe. Report any other write error."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        if not isinstance(error, BrokenPipeError):
            raise AscendError(
                tr("Cannot write to standard output: {cause}.", cause=error.strerror)
            ) from None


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
        _note(note)


def _grade(options: argparse.Namespace) -> None:
    from ascend_nb.lessons import grade

    target = _target(options.output)
    if target and (target.suffix.lower() not in (".csv", ".xlsx") or not target.parent.is_dir()):
        raise AscendError(
            tr("Name a .csv or .xlsx file in a folder that exists, not {file}.", file=target)
        )
    table = grade(options.folder, "names" if options.seed_by_name else None, options.timeout)
    _write(table, target, "points")


def _with_values(words: list[str]) -> list[str]:
    """Join each --name to its value, so that the value is not taken for the dump's path."""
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
        raise AscendError(
            tr("{folder} is inside a dump. Choose another folder with --dir.", folder=folder)
        )
    if options.path:
        notebook = _notebook(folder, as_path(options.path).resolve())
    else:
        notebook = _course(folder, options.seed)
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


def _course(folder: Path, seed: str | None) -> Path:
    """The tour, in a copy of the course. A folder keeps its seed until it is given another."""
    from ascend_nb.lessons import Course
    from ascend_nb.lessons.api import copy, seed_in, tour

    course = Course((seed_in(folder) or 0) if seed is None else seed, language())
    if kept := copy(folder, course.seed):
        names = listing(file.relative_to(folder) for file in kept)
        _note(
            tr(
                "These notebooks were edited, so they keep the seed in their first cell: {names}.",
                names=names,
            )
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
    heading = tr("Your dump")
    advice = tr("Choose **Run > Run All Cells**. The explorer shows the main findings first.")
    cells = [new_markdown_cell(f"# {heading}\n\n{advice}"), *map(new_code_cell, code)]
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
