"""From a path to a recording: finding the one run there, and reading its best form.

The reader of raw dumps is large, so it is imported only for a run that has one.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ascend_nb.common.archive import Place, plain_name, reach
from ascend_nb.common.files import os_errors, protect
from ascend_nb.errors import AscendError, listing, near_matches
from ascend_nb.locale import marked, tr
from ascend_nb.profile.derived_tables import with_derived
from ascend_nb.profile.readers import locate
from ascend_nb.profile.readers.export import other_tables
from ascend_nb.profile.readers.formats import READERS
from ascend_nb.profile.readers.locate import FileSet, RunFiles
from ascend_nb.profile.readers.reader import OtherFormatError
from ascend_nb.profile.recording import Recording, StoredHost, StoredTable
from ascend_nb.profile.table import TaskTable

_NO_TASKS = marked(
    "The trace has host data only: no kernel ran, the device capture failed, or it is cut off "
    "before the device's events."
)
_WHAT_OPENS = marked(
    "Open a PROF_*, OPPROF_* or *_ascend_pt folder, an op_summary*.csv, a kernel_details.csv, an "
    "msprof_*.db, a trace_view.json, or a .zip or .tar.gz of one."
)
_OF_THE_HOST = ("operator_details", "api_statistic", "profiler_", "trace_view", "msprof", "README")


def read(given: Path) -> Recording:
    return with_derived(_read_files(given))


def _read_files(given: Path) -> Recording:
    place = reach(given)
    with place.naming() as path, os_errors("read", path):
        if path.is_dir():
            found = _read_folder(path.resolve(), place)
        elif path.is_file():
            found = _read_file(path, place)
        else:
            beside = [each.name for each in path.parent.glob("*")] if path.parent.is_dir() else []
            close = near_matches(path.name, beside[:10_000])
            raise AscendError(
                tr("There is no file or folder at {path}.", path=path.absolute()) + close
            )
        return _noted(found, *place.notes)


def _noted(found: Recording, *notes: str) -> Recording:
    if found.tasks is None:
        return replace(found, notes=(*found.notes, *notes))
    return replace(found, tasks=replace(found.tasks, notes=(*found.tasks.notes, *notes)))


def _read_file(file: Path, place: Place) -> Recording:
    """A table is known by its header, because people rename files."""
    if ".slice_" in file.name:
        raise AscendError(
            tr("{file} is one piece of a raw dump. Open its whole PROF_* folder.", file=file.name)
        )
    refusals = []
    for reader in sorted(READERS, key=lambda reader: not reader.files.fullmatch(file.name)):
        source = FileSet(reader, [file, *reader.beside(file)])
        try:
            return _read_run(RunFiles(file, None, [source]), place)
        except OtherFormatError as error:
            refusals.append(error)
    raise other_tables.refusal(file) or refusals[0]


def _read_folder(folder: Path, place: Place) -> Recording:
    if locate.is_device(folder):
        from ascend_nb.profile.readers import raw

        protect(folder.parent)
        host = _host_of(folder.parent, [], [place])
        return Recording(raw.read(folder.parent, only=folder), host=host)
    files = locate.files_under(folder)
    found = locate.contents(folder, files, READERS)
    runs = [run for run in found.runs if run.has_tasks] or found.runs
    runs = [run for run in runs if run.dump or run.sources]
    if len(runs) > 1:
        names = [run.root.relative_to(folder).as_posix() for run in runs]
        raise AscendError(
            tr(
                "{path} holds {n} runs: {names}. Open one of them, such as {first}, or give "
                "{path} to anb.load_many.",
                path=place.given,
                n=len(runs),
                names=listing(names),
                first=place.given / names[0],
            )
        )
    if runs and (runs[0].has_tasks or not runs[0].is_capture or _has_tables(runs[0])):
        return _with_the_rest(_read_only_run(runs[0], place), runs[0], found)
    if found.runs:
        raise AscendError(" ".join(_why_no_tasks(run.root, files) for run in found.runs[:3]))
    if len(lone := found.others or files * bool(place.archive)) == 1:
        return _read_files(place.given / lone[0].relative_to(folder))
    raise AscendError(_why_no_run(folder, found.others, place))


def _has_tables(run: RunFiles) -> bool:
    """A compressed file is judged by its name alone."""
    return any(
        any(plain_name(file.name) != file.name for file in source.files)
        or table.is_in(source.files)
        for source in run.sources
        for table in source.reader.tables
    )


def _read_only_run(run: RunFiles, place: Place) -> Recording:
    try:
        return _read_run(run, place)
    except OtherFormatError as error:
        raise (run.sources and other_tables.refusal(run.sources[0].files[0])) or error from None


def _with_the_rest(found: Recording, run: RunFiles, contents: locate.Contents) -> Recording:
    """Add a note on the files beside the run that were not read."""
    lacking = [other.root.name for other in contents.runs if other is not run]
    if lacking:
        found = _noted(
            found,
            tr("These captures beside it have no kernel table: {names}.", names=listing(lacking)),
        )
    if (table := found.tasks) is None:
        return found
    files = [file for source in run.sources for file in source.files] + contents.others
    used = {file.name for file in table.sources}
    used |= {file.name for other in found.others.values() for file in other.files}
    host = [file.name for file in (found.host.files if found.host else ()) if file in files]
    also = (
        " " + tr("The host's calls are from {files}.", files=listing(host))
        if set(host) - used
        else ""
    )
    used |= set(host)
    unread = listing(dict.fromkeys(f.name for f in files if plain_name(f.name) not in used))
    also += " " + tr("These files were not read: {files}.", files=unread) if unread else ""
    return replace(found, tasks=replace(table, provenance=table.provenance + also))


def _why_no_tasks(root: Path, files: list[Path]) -> str:
    root = root.parent if root.name in locate.OUTPUTS else root
    rank = locate.recorded_rank(root)
    name = root.name if rank is None else tr("{name} (rank {rank})", name=root.name, rank=rank)
    return tr("{name} has no kernel table. {advice}", name=name, advice=_what_to_do(root, files))


def _what_to_do(root: Path, files: list[Path]) -> str:
    outputs = [f.name for f in files if f.parent.name in locate.OUTPUTS and f.is_relative_to(root)]
    if of_the_device := [name for name in outputs if not name.startswith(_OF_THE_HOST)]:
        return tr(
            "It holds {files}. Copy the capture's kernel_details.csv, op_summary*.csv, database "
            "or raw PROF_* folder too.",
            files=listing(of_the_device, 4),
        )
    if (root / "FRAMEWORK").is_dir() or any(root.glob("profiler_info*")):
        return tr(
            "It is a {framework} capture with host data only: no kernel ran, or the device "
            "capture failed. Check that the profiler's activities include the NPU, and that the "
            "profiled steps run on it.",
            framework="MindSpore" if root.name.endswith("_ascend_ms") else "PyTorch",
        )
    if (root / "host").is_dir():
        return tr(
            "It is an msprof capture with host data only: no kernel ran, or the device capture "
            "failed. It has a host folder but no device_<n> folder. Open the PROF_* folder of the "
            "process that used the NPU."
        )
    return tr("Copy the capture's kernel_details.csv, op_summary*.csv or database too.")


def _why_no_run(folder: Path, others: list[Path], place: Place) -> str:
    if not any(folder.iterdir()):
        return tr("{path} is empty. {advice}", path=place.given, advice=tr(_WHAT_OPENS))
    start = tr("No profile was found in {path}.", path=place.given) + " "
    if others:
        return start + tr(
            "It holds {files}. Open one by its path, such as {first}. anb.load_many opens a "
            "folder with an archive for each rank.",
            files=listing(file.name for file in others),
            first=place.given / others[0].relative_to(folder),
        )
    if any(folder.glob("host/data")) or any(folder.glob("*/host/data")):
        return start + tr("It has a host folder but no device_<n> folder, so it has no NPU tasks.")
    return start + tr(_WHAT_OPENS) + " " + tr("A precision dump opens with anb.precision.load.")


def _read_run(run: RunFiles, place: Place) -> Recording:
    """Tables other than the tasks are read now only if they are all that there is."""
    places, sources = [place], []
    for source in run.sources:
        sources.append(FileSet(source.reader, [_unzipped(file, places) for file in source.files]))
    rank, others = locate.recorded_rank(run.root), dict[str, StoredTable]()
    for source in sources:
        for table in source.reader.tables:
            if table.name not in others and table.is_in(source.files):
                others[table.name] = StoredTable(table, source.files, places, rank)
    tasks = None
    if run.has_tasks:
        tasks = _read_tasks(run.dump, [source for source in sources if source.reader.read_tasks])
        if locate.is_marked_synthetic(run.root):
            tasks = replace(tasks, synthetic=True)
        if rank is not None and "rank" not in tasks.columns:
            tasks.columns["rank"] = np.full(tasks.size, float(rank))
    elif others:
        next(iter(others.values())).read()
    else:
        raise OtherFormatError(
            tr(
                "{name} holds no table that can be read. {advice}",
                name=run.root.name,
                advice=tr(_WHAT_OPENS),
            )
        )
    protect(*(tasks.sources if tasks else ()), *(f for each in run.sources for f in each.files))
    protect(*filter(None, [run.dump]), *[run.root] * _is_only_a_capture(run))
    host = _host_of(run.dump, sources, places, tasks)
    if tasks and tasks.host and not tasks.size:
        return Recording(None, {**others}, (tr(_NO_TASKS),), host)
    return Recording(tasks and replace(tasks, host=None), {**others}, host=host)


def _host_of(
    dump: Path | None, sources: list[FileSet], places: list[Place], tasks: TaskTable | None = None
) -> StoredHost | None:
    for source in sources:
        if source.reader.read_host and source.reader.has_host(source.files):
            record = tasks.host if tasks and list(tasks.sources) == source.files else None
            return StoredHost(source.reader.read_host, source.files, places, record)
    if dump is None:
        return None
    from ascend_nb.profile.readers.raw import calls

    files = calls.files_of(dump)
    return StoredHost(calls.read, files, places, links_tasks=False) if files else None


def _is_only_a_capture(run: RunFiles) -> bool:
    """Whether the run's folder holds only the profiler's files, and none of the user's."""
    made = ("PROF_", "OPPROF_", "profiler_", "FRAMEWORK", "logs", *locate.OUTPUTS)
    return run.is_capture and all(each.name.startswith(made) for each in run.root.iterdir())


def _unzipped(file: Path, places: list[Place]) -> Path:
    if (name := plain_name(file.name)) == file.name:
        return file
    places.append(reach(file))
    return places[-1].path / name


def _read_tasks(dump: Path | None, sources: list[FileSet]) -> TaskTable:
    """The raw dump is preferred, unless an export has rows that they do not give."""
    sources = sorted(sources, key=lambda source: source.reader.is_last_resort)
    if dump is None:
        return _best_of(sources)
    from ascend_nb.profile.readers import raw

    try:
        table = raw.read(dump)
    except AscendError as error:
        if not sources:
            raise
        return _instead(sources, str(error))
    sources = [source for source in sources if not (source.reader.is_last_resort and table.size)]
    if sources and (not table.size or raw.lacks_rows(table)):
        try:
            other = _instead(sources, tr("The export has rows that the raw files do not give."))
        except AscendError as error:
            return replace(table, notes=(*table.notes, str(error)))
        return replace(other, hardware=table.hardware) if other.size > table.size else table
    return table


def _best_of(sources: list[FileSet]) -> TaskTable:
    """The first that can be read, unless it is only a part of what a later one holds."""
    best: tuple[FileSet, TaskTable] | None = None
    failures: list[AscendError] = []
    notes: list[str] = []
    for source in sources:
        reader = source.reader
        if best and not (
            reader is best[0].reader and reader.may_hold_more(source.files, best[0].files)
        ):
            continue
        assert reader.read_tasks, "the caller passes only readers of tasks"
        try:
            table = reader.read_tasks(source.files)
        except AscendError as error:
            failures.append(error)
            continue
        if best and table.size > best[1].size:
            notes.append(
                tr(
                    "{file} was skipped: it has {n:,} of the {total:,} rows of {other}.",
                    file=best[0].files[0].name,
                    n=best[1].size,
                    total=table.size,
                    other=source.files[0].name,
                )
            )
        if not best or table.size > best[1].size:
            best = source, table
    if best is None:
        raise failures[0]
    return replace(best[1], notes=(*best[1].notes, *notes, *map(str, failures)))


def _instead(sources: list[FileSet], reason: str) -> TaskTable:
    table = _best_of(sources)
    return replace(
        table, notes=(*table.notes, tr("The raw dump was skipped. {reason}", reason=reason))
    )
