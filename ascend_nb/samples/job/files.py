"""Writing a modelled rank as the text export of PyTorch's profiler."""

import csv
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ascend_nb.profile.api import SYNTHETIC_MARK
from ascend_nb.samples.job.rank import Rank, Task
from ascend_nb.samples.job.trace import NONE, STREAM, clock, events
from ascend_nb.samples.kernels import CLOCK_MHZ, Kernel

_GROUP, _GROUP_ID = "group_name_0", "5862276093215481612"
_MB, _SAMPLE_NS, _SEGMENT = 2**20, 20_000_000, 20 * 2**20
_MODULES_MB = {"HCCL": 404, "RUNTIME": 92, "SLOG": 0}
_PIPES = {
    "aic_": {"mac": "r416", "scalar": "r9", "mte1": "r302", "mte2": "rc", "fixpipe": "r303"},
    "aiv_": {"vec": "r8", "scalar": "r9", "mte2": "rc", "mte3": "rd"},
}
_Row = dict[str, Any]


def _metrics(kernel: Kernel) -> _Row:
    row: _Row = {}
    for prefix, pipes in _PIPES.items():
        busy = kernel.busy_us.get(prefix, {})
        blocks = kernel.blocks * (max(kernel.mix_ratio, 1) if prefix == "aiv_" else 1)
        time_us = kernel.core_us * bool(busy)
        row["aicore_time(us)" if prefix == "aic_" else "aiv_time(us)"] = round(time_us, 3)
        row[f"{prefix}total_cycles"] = round(time_us * CLOCK_MHZ * blocks)
        for pipe, counter in pipes.items():
            row[f"{prefix}{pipe}_time(us)"] = round(busy.get(counter, 0), 3)
            row[f"{prefix}{pipe}_ratio"] = round(busy.get(counter, 0) / kernel.core_us, 3)
        row[f"{prefix}icache_miss_rate"] = round(busy["r55"] / busy["r54"], 3) if busy else 0
    return row


def _kernels(rank: Rank) -> Iterator[_Row]:
    tasks = sorted(rank.tasks, key=lambda task: task.start)
    for number, (before, task) in enumerate(zip([tasks[0], *tasks], tasks, strict=False)):
        row: _Row = {"Step Id": task.step, "Device_id": rank.number, "Model ID": NONE}
        if kernel := task.kernel:
            row |= {"Task ID": number, "Stream ID": STREAM}
        row |= {"Name": task.name, "Type": kernel.type if kernel else "hcom_allReduce_"}
        row["Accelerator Core"] = kernel.core_type if kernel else "COMMUNICATION"
        row["Start Time(us)"] = f"{clock(task.start)}\t"
        row["Duration(us)"] = (task.end - task.start) / 1000
        row["Wait Time(us)"] = max(task.start - before.end, 0) / 1000
        row["Block Dim"] = kernel.blocks if kernel else 0
        if kernel:
            row["Mix Block Dim"] = kernel.blocks * kernel.mix_ratio
            for way, tensors in (("Input", kernel.inputs), ("Output", kernel.outputs)):
                shapes = ";".join(",".join(map(str, tensor.shape)) for tensor in tensors)
                row[f"{way} Shapes"] = f'"{shapes}"'
                row[f"{way} Data Types"] = ";".join(tensor.dtype for tensor in tensors)
                row[f"{way} Formats"] = ";".join(tensor.format for tensor in tensors)
            row |= _metrics(kernel)
        yield row


def _transit(size: float, nanoseconds: int) -> _Row:
    amounts = {"Transit Size(MB)": size / 1e6, "Transit Time(ms)": nanoseconds / 1e6}
    return amounts | {"Bandwidth(GB/s)": round(size / nanoseconds, 4)}


def _on_a_link(task: Task) -> int:
    return 2 * task.size // (len(task.link_ns) + 1)


def _collective(task: Task) -> _Row:
    elapsed, transit = task.end - task.start, next(iter(task.link_ns.values()))
    waited = max(elapsed - max(task.link_ns.values()) - 20_000, 0)
    times = {"Elapse": elapsed, "Transit": transit, "Wait": waited, "Synchronization": waited}
    times["Idle"] = elapsed - transit - waited
    start = {"Start Timestamp(us)": float(clock(task.start))}
    moved = _transit(_on_a_link(task) * len(task.link_ns), sum(task.link_ns.values()))
    sizes = {str(_on_a_link(task) / 2e6): [2 * len(task.link_ns), moved["Transit Time(ms)"]]}
    return {
        "Communication Time Info": start | {f"{n} Time(ms)": ns / 1e6 for n, ns in times.items()},
        "Communication Bandwidth Info": {
            "HCCS": moved | {"Size Distribution": sizes},
            "SDMA": moved | {"Size Distribution": {}},
        },
    }


def _matrix(rank: Rank, tasks: list[Task]) -> _Row:
    def link(peer: int, own: list[Task]) -> _Row:
        moved = _transit(sum(map(_on_a_link, own)), sum(task.link_ns[peer] for task in own))
        return {"Transport Type": "HCCS", **moved, "Op Name": own[0].name * (len(own) == 1)}

    found: _Row = {}
    for peer in tasks[0].link_ns:
        by_speed = sorted(tasks, key=lambda task: _on_a_link(task) / task.link_ns[peer])
        parts = {"top1": by_speed[-1:], "middle": [by_speed[len(tasks) // 2]], "total": tasks}
        for label, own in (parts | {f"bottom{n + 1}": [by_speed[n]] for n in range(3)}).items():
            entry = found.setdefault(f"allreduce-{label}@{_GROUP_ID}", {})
            entry[f"{rank.number}-{peer}"] = link(peer, own)
    return found


def _communication(rank: Rank) -> dict[str, _Row]:
    times, matrix = {}, {}
    for step in sorted({task.step for task in rank.tasks}):
        tasks = [task for task in rank.tasks if task.step == step and not task.kernel]
        own = {f"{task.name}@{_GROUP_ID}": _collective(task) for task in tasks}
        times[f"step{step}"] = {"p2p": {}, "collective": own}
        matrix[f"step{step}"] = {"p2p": {}, "collective": _matrix(rank, tasks)}
    return {"communication.json": times, "communication_matrix.json": matrix}


def _memory(rank: Rank) -> dict[str, list[_Row]]:
    device = f"NPU:{rank.number}"
    changes = [(b.start, b.size) for b in rank.blocks] + [(b.end, -b.size) for b in rank.blocks]
    allocated, totals = rank.held_bytes, {}
    for time, change in sorted(changes):
        totals[time] = allocated = allocated + change
    # Earlier steps have grown the pool already.
    reserved = -(-max(totals.values()) * 21 // 20 // _SEGMENT) * _SEGMENT / _MB
    samples, modules, lives = [], [], []

    def sample(component: str, time: int, allocated_mb: Any, reserved_mb: float) -> _Row:
        head = {"Component": component, "Timestamp(us)": f"{clock(time)}\t"}
        return head | {"Total Allocated(MB)": allocated_mb, "Total Reserved(MB)": reserved_mb}

    for time in range(0, rank.computed, _SAMPLE_NS):
        samples.append(sample("APP", time, "", reserved + sum(_MODULES_MB.values()) + 130))
        for name, size in (_MODULES_MB | {"APP": reserved}).items():
            modules.append(sample(name, time, "", size) | {"Device": device})
            del modules[-1]["Total Allocated(MB)"]
    for time, size in totals.items():
        samples += [sample(name, time, size / _MB, reserved) for name in ("PTA", "PTA+GE")]
    for block in rank.blocks:
        row: _Row = {"Name": block.name, "Size(KB)": block.size / 1024}
        for event, time in (("Allocation", block.start), ("Release", block.end)):
            row[f"{event} Time(us)"] = f"{clock(time)}\t"
            row[f"{event} Total Allocated(MB)"] = totals[time] / _MB
            row[f"{event} Total Reserved(MB)"] = reserved
        lives.append(
            row | {"Duration(us)": (block.end - block.start) / 1000, "Device Type": device}
        )
    return {
        "memory_record.csv": [row | {"Device Type": device} for row in samples],
        "npu_module_mem.csv": modules,
        "operator_memory.csv": lives,
    }


def _write_table(file: Path, rows: Iterable[_Row]) -> None:
    rows = list(rows)
    with file.open("w", encoding="utf-8", newline="") as text:
        writer = csv.DictWriter(text, sorted(rows, key=len)[-1].keys(), "N/A")
        writer.writeheader()
        writer.writerows(rows)


def write(folder: Path, rank: Rank, ranks: int) -> None:
    output = folder / "ASCEND_PROFILER_OUTPUT"
    output.mkdir(parents=True)
    for name, rows in {"kernel_details.csv": [*_kernels(rank)], **_memory(rank)}.items():
        _write_table(output / name, rows)
    group = {"group_name": "dp", "group_rank": rank.number, "global_ranks": [*range(ranks)]}
    options = dict.fromkeys(("record_shapes", "profile_memory", "with_stack", "with_modules"), True)
    level = {"_profiler_level": "Level1", "_export_type": "text"}
    documents: dict[Path, Any] = {
        folder / "profiler_metadata.json": {SYNTHETIC_MARK: True}
        | {"parallel_group_info": {_GROUP: group}},
        folder / f"profiler_info_{rank.number}.json": {
            "config": {"common_config": options, "experimental_config": level},
            "rank_id": rank.number,
        },
        output / "trace_view.json": [*events(rank)],
        **{output / name: own for name, own in _communication(rank).items()},
    }
    for file, document in documents.items():
        file.write_text(json.dumps(document), encoding="utf-8")
