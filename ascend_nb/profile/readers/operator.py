"""The folders of ``msprof op``, which replays one kernel to collect every group on every core."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.chips.api import catalogue
from ascend_nb.common.files import read_text
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import marked, tr, trn
from ascend_nb.profile.metrics.layout import Layout, side
from ascend_nb.profile.metrics.platforms import known_platforms, platform
from ascend_nb.profile.readers.export import headers, small
from ascend_nb.profile.readers.locate import in_order, launch_folder
from ascend_nb.profile.readers.reader import Reader
from ascend_nb.profile.table import Hardware, TaskTable

BASIC_INFO = "opbasicinfo"
_GROUPS = "(Pipe|Arithmetic)Utilization|Memory(L0|UB)?|L2Cache|ResourceConflictRatio"
FILE = re.compile(rf"({BASIC_INFO}|{_GROUPS})(_\d+)?\.(csv|xlsx)", re.IGNORECASE)
_KEYS = ["block_id", "sub_block_id"]
_KERNEL = {"opname": "name", "optype": "core_type", "taskduration(us)": "duration_us"}
_KERNEL |= {"blockdim": "blocks", "blocknum": "blocks", "deviceid": "device", "ratedfreq": "mhz"}
_KERNEL |= {"mixblockdim": "mix_blocks", "mixblocknum": "mix_blocks", "currentfreq": "now_mhz"}
_CORE_TYPES = {"cube": "AI_CORE", "vector": "AI_VECTOR_CORE", "mix": "MIX"}
_RENAMED = {"aic_time": "aicore_time", "aiv_vec_fops": "aiv_vector_fops"}
_SPLIT_PLATFORM = 5

CORES = small.Form(
    lambda cells: bool({"aictime(us)", "aivtime(us)"} & cells),
    texts={"subblockid"},
    what=marked("It is not a table of msprof op, with 'aic_time(us)' or 'aiv_time(us)'."),
)
_BASIC = small.Form(
    lambda cells: {"opname", "taskduration(us)"} <= cells,
    texts={"opname", "optype"},
    what=marked("It is not msprof op's OpBasicInfo, with 'Op Name' and 'Task Duration(us)'."),
)


def read(files: list[Path]) -> TaskTable:
    """Each folder among the files is one launch."""
    notes: list[str] = []
    kernels, cores = [], []
    for number, folder in enumerate(dict.fromkeys(file.parent for file in files)):
        kernel, own = _launch([file for file in files if file.parent == folder], notes)
        kernels.append(kernel | {"task": number})
        shared = {name: kernel.get(name, np.nan) for name in ("name", "device", "blocks")}
        if len(own):
            cores.append(pd.DataFrame({**own, **shared, "task": number, "core_id": own.index}))
    launches = pd.DataFrame(kernels).reindex(columns=[*dict.fromkeys(_KERNEL.values()), "task"])
    hardware = _hardware(files, launches.pop("mhz").max(), launches.pop("now_mhz"), notes)
    hardware = _narrowed(hardware, {header for own in cores for header in own.columns})
    launches["core_type"] = [_CORE_TYPES.get(str(kind).lower()) for kind in launches["core_type"]]
    timed = replace(small.table(launches[launches["duration_us"] >= 0]), hardware=hardware)
    table = _by_core(pd.concat(cores, ignore_index=True), timed, notes) if cores else timed
    if not cores:
        notes.append(
            tr("msprof op wrote no table of blocks: it did not run the kernel, or failed.")
        )
    provenance = _provenance(table, listing(file.name for file in files))
    return replace(table, provenance=provenance, notes=tuple(notes), sources=tuple(files))


def _provenance(table: TaskTable, files: str) -> str:
    if table.timed:
        return trn(
            "Read {n:,} block record from msprof op's {files}.",
            "Read {n:,} block records from msprof op's {files}.",
            table.size,
            files=files,
        )
    return trn(
        "Read {n:,} task from msprof op's {files}.",
        "Read {n:,} tasks from msprof op's {files}.",
        table.size,
        files=files,
    )


def _launch(files: list[Path], notes: list[str]) -> tuple[dict[str, Any], pd.DataFrame]:
    """The kernel's basic info, and the groups' columns joined. A bad file gives a note."""
    kernel: dict[str, Any] = {}
    groups, failures = [], []
    # Each group comes from its own replay. If several have a column, PipeUtilization's is kept.
    for file in sorted(files, key=lambda file: not file.name.lower().startswith("pipe")):
        try:
            if file.name.lower().startswith(BASIC_INFO):
                kernel = _basics(file, notes)
            else:
                groups.append(_keyed(small.read(file, CORES, notes), file))
        except AscendError as error:
            failures.append(error)
    if failures and not (groups or kernel):
        raise failures[0]
    notes += map(str, failures)
    if len({group.index.nlevels for group in groups}) > 1:
        raise AscendError(
            tr(
                "Some tables in {folder} lack block_id. Open one table at a time.",
                folder=files[0].parent.name,
            )
        )
    cores = pd.concat(groups, axis=1, sort=False) if groups else pd.DataFrame()
    unique = cores.loc[:, ~cores.columns.duplicated()].copy()
    return kernel, unique.reset_index(drop=cores.index.nlevels < 2)


def _basics(file: Path, notes: list[str]) -> dict[str, Any]:
    first = small.renamed(small.read(file, _BASIC, notes), _KERNEL).head(1)
    kernel = {str(name): own.iloc[0] for name, own in first.items() if len(own)}
    for name in _KERNEL.values():
        if name not in ("name", "core_type") and isinstance(kernel.get(name), str):
            notes.append(
                tr(
                    "{file} has {text!r:.40} in place of a number, so that value is missing.",
                    file=file.name,
                    text=kernel.pop(name),
                )
            )
    return kernel


def _keyed(cores: pd.DataFrame, file: Path) -> pd.DataFrame:
    """One spelling for each header, and a core's keys as its index. A 310P has none."""
    cores.columns = pd.Index([_normalized(header) for header in cores.columns])
    cores = cores.loc[:, ~cores.columns.duplicated()]
    if not set(_KEYS) <= set(cores):
        return cores
    if cores.duplicated(_KEYS).any():
        raise AscendError(
            tr(
                "{file} lists a block twice, so it cannot be joined to the other tables.",
                file=file.name,
            )
        )
    return cores.set_index(_KEYS)


def _normalized(header: str) -> str:
    tight = re.sub(r"\s+", "_", re.sub(r"\s*\(\s*", "(", unicodedata.normalize("NFKC", header)))
    name, bracket, unit = tight.partition("(")
    return (name.lower() if name.isupper() or name.istitle() else name) + bracket + unit


def _by_core(cores: pd.DataFrame, timed: TaskTable, notes: list[str]) -> TaskTable:
    printed, others, spellings = {}, {}, {}
    for header in cores.columns:
        name = header.partition("(")[0]
        usual = _RENAMED.get(name, re.sub(r"_cube_(?=time|ratio|\w+\d_ratio)", "_mac_", name))
        column = headers.metric_column(usual, split=True)
        if column and column.prefix and column not in printed:
            printed[column], name = cores[header].to_numpy(np.float64), column.name
        else:
            others[name] = cores[header]
        spellings[header] = name
    times = {c.prefix: values for c, values in printed.items() if c.key == "core_time"}
    cube, vector = (times.get(prefix, np.full(len(cores), np.nan)) for prefix in ("aic_", "aiv_"))
    core_us = np.where(np.isnan(cube), vector, cube)
    kinds = np.where(np.isnan(cube), _CORE_TYPES["vector"], _CORE_TYPES["cube"])
    chip = platform(_SPLIT_PLATFORM)
    sides = tuple(side(chip, prefix, "msprof op", (), "sample") for prefix in chip.prefixes)
    durations = listing(f"{us:g} µs" for us in timed.columns["duration_us"])
    row = tr(
        "A row is one block on one core, with its own duration_us. Blocks take turns on the cores."
    )
    whole = (
        tr("The kernel's duration is {time}.", time=durations)
        if durations
        else tr("The kernel's duration is unknown.")
    )
    notes.append(f"{row} {whole}")
    notes += _notes_on_ratios(printed, core_us)
    return replace(
        small.table(pd.DataFrame({**others, "duration_us": core_us, "core_type": kinds})),
        hardware=timed.hardware,
        layout=Layout(chip, sides, per_core=True),
        printed=printed,
        spellings=spellings,
        timed=timed,
    )


def _notes_on_ratios(printed: dict[Any, Any], core_us: Any) -> list[str]:
    named = {column.name: values for column, values in printed.items()}
    for prefix in ("aic_", "aiv_"):
        busy_us, ratio = (named.get(f"{prefix}scalar_{end}", np.nan) for end in ("time", "ratio"))
        if (np.abs(ratio * core_us - busy_us) > 0.02 * core_us).any():
            return [
                tr(
                    "This release of msprof op divides by the whole kernel's time, not by the "
                    "block's, so the ratios and bandwidths are lower than the block's real ones. "
                    "The times are not affected."
                )
            ]
    return []


def _hardware(files: list[Path], rated_mhz: float, now_mhz: Any, notes: list[str]) -> Hardware:
    clock = float(rated_mhz) if rated_mhz > 0 else None
    if clock and (now_mhz < clock).any():
        notes.append(
            tr(
                "The clock was at {actual:g} MHz, not the rated {rated:g} MHz.",
                actual=now_mhz.min(),
                rated=clock,
            )
        )
    about = files[0].parent / "dump" / "op_basic_info.txt"
    named = re.search(r"Soc Version=(\S+)", read_text(about, 2**20) if about.is_file() else "")
    if chip := catalogue().get(named[1] if named else ""):
        versions = (chip.platform_version or 0,)
        return Hardware(versions, chip.ai_cores, chip.vector_cores, clock, soc=chip.name)
    split = tuple(each.version for each in known_platforms() if each.split)
    return Hardware(split if clock else (), clock_mhz=clock)


def _narrowed(hardware: Hardware, columns: set[str]) -> Hardware:
    """Each family of chips has columns that no other writes."""
    names = {header.partition("(")[0].lower()[len("aic_") :] for header in columns}
    versions = tuple(
        each.version for each in known_platforms() if names.intersection(each.operator_columns)
    )
    return replace(hardware, platforms=versions) if versions and not hardware.soc else hardware


def _other_tables(file: Path) -> list[Path]:
    """The other tables of the same launch, unless this file was renamed."""
    beside = file.parent.iterdir() if FILE.fullmatch(file.name) else ()
    return sorted(
        f for f in beside if FILE.fullmatch(f.name) and f.stem != file.stem and f.is_file()
    )


READER = Reader(
    files=FILE,
    read_tasks=read,
    group=lambda files: [sorted(files, key=in_order)],
    beside=_other_tables,
    run_folder=lambda file, top: launch_folder(file, top) or file.parent,
)
