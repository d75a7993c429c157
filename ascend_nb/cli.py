"""The ``ascend-nb`` command."""

import argparse
import io
import itertools
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ascend_nb._files import as_path, os_errors, replacing
from ascend_nb.errors import AscendError

if TYPE_CHECKING:
    from ascend_nb.profile import Profile

__all__ = ["main"]

_INTRODUCTION = """\
# {title}

Choose **Run > Run All Cells**, then click a kernel to explain it, or edit the formulas below it.
{about}"""
_ABOUT_THE_SAMPLE = """
This is a synthetic sample. For a dump of your own, write `%ascend PATH`, or use *Upload a dump*.
Try `time = SUM(duration_us)`, and group by `type`."""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ascend-nb", description="Explore Ascend profiler dumps.", allow_abbrev=False
    )
    commands = parser.add_subparsers(dest="command", required=True)
    lab = commands.add_parser(
        "lab",
        help="open JupyterLab on a dump, or on the sample",
        epilog="Other options go to JupyterLab, and are written --name or --name=value.",
        allow_abbrev=False,
    )
    lab.add_argument("path", nargs="?", help="a PROF_* folder, an export or an archive")
    lab.add_argument(
        "--dir", default="ascend-notebooks", help="where notebooks go (default: %(default)s)"
    )
    export = commands.add_parser("export", help="write msprof's op_summary table")
    export.add_argument("path", help="a PROF_* folder, an export or an archive")
    export.add_argument(
        "-o", "--output", metavar="FILE", help=".csv or .xlsx (default: standard output)"
    )
    report = commands.add_parser("report", help="write one HTML file that opens offline")
    report.add_argument("path", help="a PROF_* folder, an export or an archive")
    report.add_argument("-o", "--output", metavar="FILE.html", required=True)
    report.add_argument("--baseline", metavar="PATH", help="another run to compare with")
    report.add_argument("--chip", help="the chip, where the profile fits several")
    report.add_argument("--blocks", type=int, help="the block count, where none is recorded")
    report.add_argument("--rules", metavar="FILE.toml", help="rules in place of the built-in ones")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = _parser()
    options, others = parser.parse_known_args(arguments)
    if others and options.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    try:
        if options.command == "lab":
            return _lab(options.path, as_path(options.dir), others)
        if options.command == "report":
            _report(options)
        else:
            _export(options.path, options.output)
    except AscendError as error:
        print(f"ascend-nb: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 0


def _is_in_a_dump(path: Path) -> bool:
    from ascend_nb.profile.readers.locate import is_device

    folders = (path.resolve(), *path.resolve().parents)
    return any(is_device(each) for folder in folders for each in folder.glob("device_*"))


def _check_outside(target: Path, profile: "Profile") -> None:
    sources = [source.resolve() for source in profile._table.sources]
    if target.resolve() in sources or _is_in_a_dump(target):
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
    _check_outside(target, profile)
    text = report.html(profile, baseline)
    with replacing(target) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


def _export(path: str, output: str | None) -> None:
    from ascend_nb._spreadsheet import write_csv, write_xlsx
    from ascend_nb.profile import load, notes
    from ascend_nb.profile.summary import START_HEADER

    target = None if output in (None, "-") else as_path(output or "")
    profile = load(path)
    if target:
        _check_outside(target, profile)
    table = profile.op_summary()
    if target and target.suffix.lower() == ".xlsx":
        write_xlsx(table, target, missing="N/A", sheet="op_summary")
    else:
        if START_HEADER in table:  # msprof's tab keeps spreadsheets from rounding the 19 digits
            table[START_HEADER] += "\t"
        if target:
            with (
                replacing(target) as scratch,
                scratch.open("w", encoding="utf-8", newline="") as file,
            ):
                write_csv(table, file, missing="N/A")
        else:
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(encoding="utf-8", newline="")
            write_csv(table, sys.stdout, missing="N/A")
            sys.stdout.flush()
    for note in [*profile._scope.notes, *notes.cautions(profile._scope)]:
        print(f"note: {note}", file=sys.stderr)


def _lab(path: str | None, folder: Path, jupyter_options: list[str]) -> int:
    from ascend_nb.profile import load
    from ascend_nb.samples import sample

    dump = as_path(path).resolve() if path else None
    load(dump or sample())  # a bad path fails here, not in the notebook
    if _is_in_a_dump(folder):
        raise AscendError(
            f"{folder.absolute()} is inside a dump. Choose another folder with --dir."
        )
    notebook = _notebook(folder.resolve(), dump)
    command = [sys.executable, "-m", "jupyterlab", str(notebook), *jupyter_options]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")
    if os.name == "posix":
        os.execv(sys.executable, command)  # so that Ctrl+C and signals reach JupyterLab itself
    return subprocess.call(command)


def _notebook(folder: Path, dump: Path | None) -> Path:
    """The notebook for a dump, or for the sample. One that the user has edited is kept."""
    import nbformat
    from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

    origin = {"format": 1, "dump": dump and str(dump)}
    stem = dump.name.partition(".")[0][:80] or "dump" if dump else "tour"
    with os_errors("write", folder):
        folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            file = folder / (f"{stem}.ipynb" if number == 1 else f"{stem}-{number}.ipynb")
            if not file.exists():
                break
            if _origin_of(file) == origin:
                return file
    about = (
        {"title": "Your dump", "about": ""}
        if dump
        else {"title": "A tour", "about": _ABOUT_THE_SAMPLE}
    )
    opening = f"dump = {str(dump)!r}\n%ascend dump" if dump else "%ascend"
    cells = [
        new_markdown_cell(_INTRODUCTION.format(**about)),
        new_code_cell(f"%load_ext ascend_nb\n{opening}"),
        new_code_cell("%ascend_chip" if dump else "%ascend_chip 910B3"),
    ]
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
    except (ValueError, LookupError, TypeError):
        return None


if __name__ == "__main__":
    sys.exit(main())
