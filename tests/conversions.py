"""A small synthetic 910B dump, written again in the other formats that the profilers use."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd

import ascend_nb as anb
from ascend_nb.profile.metrics.platforms import platform
from ascend_nb.profile.readers.raw import records as rec
from tests.dumps import edit_json, records, stream


def _copied(source, form, **fields):
    target = np.zeros(len(source), form.dtype)
    for name in set(source.dtype.names) & set(form.dtype.names) - {"counters"}:
        target[name] = source[name]
    for name, values in fields.items():
        target[name] = values
    return target


def _replace(dump, old, new, data):
    for file in dump.rglob(f"{old.stem}*"):
        file.unlink()
    data.tofile(dump / f"device_0/data/{new.stem}.0.slice_0")


def relabel(dump, version, group="PipeUtilization", mode="task-based"):
    custom = group.removeprefix("Custom:") if ":" in group else None
    events = custom or ",".join(f"0x{c[1:]}" for c in platform(version).default_counters(group))
    settings = {}
    for stem in ("ai_core", "aiv"):
        settings |= {f"{stem}_metrics": group, f"{stem}_profiling_events": events}
        settings[f"{stem}_profiling_mode"] = mode
    for folder in ("device_0", "host"):
        edit_json(dump / folder / "sample.json", lambda fields: fields.update(settings))
        info = min((dump / folder).glob("info.json*"))
        edit_json(info, lambda fields: fields.update(platform_version=str(version)))
    return dump


def _tasks(dump):
    """The log without sub-tasks, and the counter record of each task."""
    log, pmu = np.array(records(dump, rec.TASK_LOG)), np.array(records(dump, rec.PMU))
    stream(dump, rec.CONTEXTS).write_bytes(b"")
    stream(dump, rec.CONTEXTS).with_suffix(".slice_0.done").unlink()
    return log[log["head"] <= rec.TASK_END], pmu[pmu["head"] == rec.TASK_PMU]


def as_hwts(dump, version=4):
    log, pmu = _tasks(dump)
    counters = _copied(pmu, rec.HWTS_PMU, stream=pmu["a"], task=pmu["b"], counters=pmu["counters"])
    _replace(dump, rec.PMU, rec.HWTS_PMU, counters)
    events = _copied(log, rec.HWTS_LOG, stream=log["a"], task=log["b"])
    _replace(dump, rec.TASK_LOG, rec.HWTS_LOG, events)
    return relabel(dump, version)


def as_v6(dump, version=15):
    """Task ids start at 65,536."""
    log, pmu = _tasks(dump)
    records(dump, rec.TASK_TRACK)["flip"] = 1
    ids = [own["b"].astype(np.uint32) + 2**16 for own in (log, pmu)]
    sides = _copied(pmu, rec.V6_PMU, head=rec.SIDE_PMU, task=ids[1], flags=1)
    sides["core"], sides["counters"][:, :8] = pmu["mode"] >> 5 == 1, pmu["counters"]
    _replace(dump, rec.PMU, rec.V6_PMU, sides)
    _replace(dump, rec.TASK_LOG, rec.V6_TASK_LOG, _copied(log, rec.V6_TASK_LOG, task=ids[0]))
    return relabel(dump, version)


def as_sampled(dump, version=5, group="PipeUtilization", cores=(0, 1, 40), seed=0):
    """Five random samples of each core. Gives the dump and the samples."""
    chip, random = platform(version), np.random.default_rng(seed)
    {"hwts": as_hwts, "stars_v6": as_v6}.get(chip.records, relabel)(dump, version)
    form = rec.samples((rec.HWTS_PMU if chip.records == "hwts" else rec.PMU).stem, chip.slots)
    samples = np.zeros(5 * len(cores), form.dtype)
    samples["mode"], samples["valid"], samples["core"] = 1, chip.slots, np.tile(cores, 5)
    samples["cycles"] = random.integers(10**5, 10**6, len(samples))
    samples["counters"] = random.integers(1, 10**5, samples["counters"].shape)
    _replace(dump, form, form, samples)
    return relabel(dump, version, group, "sample-based"), samples


def as_database(dump, name="msprof_1.db"):
    """The newest schema, with a step and one communication op after the kernels."""
    tasks, strings = anb.load(dump).tasks, {}

    def ids(texts):
        return [strings.setdefault("N/A" if pd.isna(t) else t, len(strings)) for t in texts]

    ends = tasks["start_ns"] + (tasks["duration_us"] * 1000).round().astype("int64")
    numbers = {"deviceId": "device", "streamId": "stream", "taskId": "task", "startNs": "start_ns"}
    texts = {"name": "name", "opType": "type", "taskType": "core_type"}
    for way in ("input", "output"):
        texts |= {f"{way}Shapes": f"{way}_shapes", f"{way}DataTypes": f"{way}_dtypes"}
        texts[f"{way}Formats"] = f"{way}_formats"
    metrics = tasks.filter(regex="^ai").dropna(how="all").fillna(0)
    metrics[metrics.filter(like="time").columns] *= 1000
    metrics = metrics.rename(
        columns={"aicore_time": "aic_total_time", "aiv_time": "aiv_total_time"}
    )
    long = metrics.rename_axis("globalTaskId").reset_index().melt("globalTaskId", var_name="name")
    tables = {
        "TASK": {field: tasks[own] for field, own in numbers.items()}
        | {"endNs": ends, "globalTaskId": tasks.index}
        | {"contextId": tasks["context"].fillna(rec.NONE)},
        "COMPUTE_TASK_INFO": {field: ids(tasks[own]) for field, own in texts.items()}
        | {"globalTaskId": tasks.index, "blockNum": tasks["blocks"]}
        | {"mixBlockNum": tasks["mix_blocks"]},
        "TASK_PMU_INFO": dict(long.assign(name=ids(long["name"]))),
        "COMMUNICATION_OP": {"opName": ids(["hcom_1"]), "opType": ids(["hcom"])}
        | {"startNs": [ends.max() + 2000], "endNs": [ends.max() + 9000]},
        "NPU_INFO": {"id": [0], "name": ["Ascend910B"]},
        "STEP_TIME": {"id": [7], "startNs": [tasks["start_ns"][4]]},
    }
    tables["STRING_IDS"] = {"id": strings.values(), "value": strings.keys()}
    with closing(sqlite3.connect(dump.parent / name)) as connection:
        for table, columns in tables.items():
            frame = pd.DataFrame({field: list(own) for field, own in columns.items()})
            frame.to_sql(table, connection, index=False)
    return dump.parent / name


_CORE = "block_id,sub_block_id,aic_time(us),aic_total_cycles,aiv_time(us),aiv_total_cycles"
_CORES = ["0,cube0,2.5,4500,NA,NA", "0,vector0,NA,NA,10.0,18000", "0,vector1,N/A,N/A,30.0,54000"]
TEXTS = {
    "OPPROF_1/OpBasicInfo.csv": [
        "Op Name,Op Type,Task Duration(us),Block Dim,Mix Block Dim,Device Id,Rated Freq,",
        "gemv,mix,31.5,1,2,6,1800,",
    ],
    "OPPROF_1/PipeUtilization.csv": [
        f"{_CORE},aic_cube_time(us),aic_cube_ratio,aiv_vec_time(us),aiv_vec_ratio,",
        f"{_CORES[0]},2.0,0.8,NA,NA,",
        f"{_CORES[1]},NA,NA,5.0,0.5,",
        f"{_CORES[2]},NA,NA,7.5,0.25,",
    ],
    "OPPROF_1/Memory.csv": [
        f"{_CORE},GM_to_UB_datas(KB),L1_to_GM_datas(KB)(estimate),",
        f"{_CORES[2]},96.5,NA,",
        f"{_CORES[0]},NA,5.5,",
        f"{_CORES[1]},32.5,NA,",
    ],
    "OPPROF_2/simulator/core0.veccore0/core0.veccore0_instr_exe.csv": [
        "instr,addr,pipe,call_count,cycles,running_time(us),detail",
        'MOV_OUT_TO_UB,0x10,MTE2,31,4500,2.5,"Src:OUT,Dst:UB"',
        "VADD,0x14,VECTOR,64,900,0.5,",
    ],
    "mindspore/aicore_intermediate_0_detail.csv": [
        "full_op_name,execution_time",
        "Default/网络-Net/MatMul-op9,0.25",
        "Default/Cast-op10,0.0045",
    ],
}


def write_texts(folder):
    for name, lines in TEXTS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("\n".join([*lines, ""]), encoding="utf-8")
    return folder
