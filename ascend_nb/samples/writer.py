"""Writing a run of modelled kernels as a raw 910B dump that msprof can read too."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ascend_nb.formula.api import Positions
from ascend_nb.profile.api import expand, platform
from ascend_nb.profile.api import records as rec
from ascend_nb.samples.kernels import CLOCK_MHZ, CORES, Kernel

BEGIN_US, MONOTONIC_NS, FIRST_TICK = 1_767_225_600_000_000, 10**12, 5 * 10**10
TICKS_PER_US, STREAM = 50, 2
_PLATFORM = platform(5)
_GROUPS = {"aic_": "PipeUtilizationExct", "aiv_": "PipeUtilization"}
_TENSORS, _CONTEXTS, _LAUNCH, _FLIP, _TASK_TRACK = 1, 4, 5, 98, 802
_NODE_TYPES = {
    0: "node_basic_info",
    _TENSORS: "tensor_info",
    _CONTEXTS: "context_id_info",
    _LAUNCH: "launch",
}
_RUNTIME_TYPES = {"AI_CORE": 0, "AI_CPU": 1, "AI_VECTOR_CORE": 66, "MIX_AIC": 108, "MIX_AIV": 109}


def write_dump(
    folder: Path, kernels: Sequence[Kernel], order: Positions, *, seed: int = 0, level: int = 1
) -> None:
    """Run ``kernels[i]`` for each ``i`` of ``order``. Level 0 has no types, shapes or blocks."""
    run = _Run(kernels, order, np.random.default_rng(seed))
    streams = {
        "device_0/data/{}.0": run.device_records(),
        "host/data/aging.{}": run.host_records(level),
    }
    for pattern, found in streams.items():
        for form, records in found.items():
            _write(folder / f"{pattern.format(form.stem)}.slice_0", records.data)
    texts = dict.fromkeys(text for kernel in kernels for text in (kernel.name, kernel.type))
    kinds = {_RUNTIME_TYPES[core]: name for name, core in rec.table("kernel_type").items()}
    kinds |= {_FLIP: "FLIP_TASK", _TASK_TRACK: "task_track"}
    types = {rec.RUNTIME_LEVEL: kinds, rec.NODE_LEVEL: _NODE_TYPES}
    dictionaries = {
        "hash_dic": [f"{_hash(text)}:{text}" for text in texts],
        "type_info_dic": [
            f"{at}_{n}:{name}" for at, own in types.items() for n, name in own.items()
        ],
    }
    for stem, lines in dictionaries.items():
        _write(
            folder / f"host/data/unaging.additional.{stem}.slice_0",
            "\n".join([*lines, ""]).encode(),
        )
    for name, text in _metadata(level, run.length_us).items():
        _write(folder / name, text.encode())


def _write(file: Path, data: bytes | memoryview) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    size = file.write_bytes(data)
    file.with_name(f"{file.name}.done").write_text(f"filesize:{size}\n")


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def _records(form: rec.Format, size: int, **fields: Any) -> rec.Records:
    records = np.zeros(size, form.dtype)
    for name, values in (fields | ({"mark": form.mark} if form.mark else {})).items():
        records[name] = values
    return records


def _in_order(parts: list[rec.Records], field: str) -> rec.Records:
    """Records merged by time. They move as bytes, or NumPy would drop their padding."""
    order = np.argsort(np.concatenate([part[field] for part in parts]), kind="stable")
    return np.concatenate([part.view(f"V{part.itemsize}") for part in parts])[order]


class _Run:
    def __init__(
        self, kernels: Sequence[Kernel], order: Positions, random: np.random.Generator
    ) -> None:
        self.kernels, self.order, self.size = kernels, order, len(order)
        # Waiting on memory varies from call to call. The work itself does not.
        self.stretch = 1 + random.gamma(2, 0.008, self.size)
        self.core_us = self.each([kernel.core_us for kernel in kernels]) * self.stretch
        durations = np.rint((self.core_us + random.uniform(0.6, 1.4, self.size)) * TICKS_PER_US)
        gaps = np.rint(
            self.each([k.wait_us for k in kernels])
            * random.uniform(0.7, 1.3, self.size)
            * TICKS_PER_US
        )
        self.ends = (FIRST_TICK + 1000 * TICKS_PER_US + np.cumsum(durations + gaps + 2)).astype(
            np.uint64
        )
        self.starts = self.ends - durations.astype(np.uint64)
        self.length_us = int(self.ends.max(initial=FIRST_TICK) - FIRST_TICK) // TICKS_PER_US + 1000
        self.tasks = np.arange(self.size) % 2**16
        self.wraps = np.flatnonzero(self.tasks == 0)[1:]
        self.blocks = self.each([kernel.blocks for kernel in kernels])
        self.mix_ratio = self.each([kernel.mix_ratio for kernel in kernels])
        self.mixed = np.flatnonzero(self.mix_ratio)
        self.on_cube = self.each([kernel.core_type in ("AI_CORE", "MIX_AIC") for kernel in kernels])

    def each(self, values: list[Any], dtype: Any = None) -> Any:
        """From a value for each kernel to a value for each task."""
        return np.array(values, dtype)[self.order]

    def device_records(self) -> dict[rec.Format, rec.Records]:
        events = [
            (rec.TASK_START, np.arange(self.size), self.starts),
            (rec.SUBTASK_START, self.mixed, self.starts),
            (rec.SUBTASK_END, self.mixed, self.ends),
            (rec.TASK_END, np.arange(self.size), self.ends),
        ]
        log = [
            _records(
                rec.TASK_LOG, len(rows), head=kind, a=STREAM, b=self.tasks[rows], tick=ticks[rows]
            )
            for kind, rows, ticks in events
        ]
        counted = np.flatnonzero(self.each([bool(kernel.busy_us) for kernel in self.kernels]))
        per_block = self.mixed[expand(self.blocks[self.mixed] * self.mix_ratio[self.mixed])[0]]
        counters = [self._pmu(per_block, main=False), self._pmu(counted, main=True)]
        flips = _records(
            rec.FLIPS, len(self.wraps), tag=14, tick=self.starts[self.wraps] - 1, stream=STREAM
        )
        flips["flip"] = np.arange(len(flips)) + 1
        found = {rec.TASK_LOG: _in_order(log, "tick"), rec.PMU: _in_order(counters, "end")}
        return found | ({rec.FLIPS: flips} if len(flips) else {})

    def _pmu(self, rows: Positions, *, main: bool) -> rec.Records:
        """A record for the main side of each task, or for one block of its other side."""
        on_cube, is_mixed = self.on_cube[rows] == main, self.mix_ratio[rows] > 0
        cycles_per_us = CLOCK_MHZ * (self.blocks[rows] if main else np.ones(len(rows)))
        counters = {prefix: _PLATFORM.default_counters(group) for prefix, group in _GROUPS.items()}
        busy_us = np.array(
            [
                [[k.busy_us.get(p, {}).get(c, 0) for c in counters[p]] for p in ("aiv_", "aic_")]
                for k in self.kernels
            ]
        )[self.order[rows], on_cube.astype(int)]
        busy_us[:, counters["aic_"].index("rc")] *= self.stretch[rows]
        return _records(
            rec.PMU,
            len(rows),
            head=rec.TASK_PMU if main else rec.BLOCK_PMU,
            a=STREAM,
            b=self.tasks[rows],
            subtype=np.where(self.on_cube[rows], rec.MIX_AIC, rec.MIX_AIV) * is_mixed,
            core=0 if main else ~on_cube,
            mode=np.where(is_mixed, rec.CONTEXT_MODE, ~on_cube) << 5,
            cycles=np.rint(self.core_us[rows] * cycles_per_us),
            counters=np.rint(busy_us * cycles_per_us[:, None]),
            start=self.starts[rows],
            end=self.ends[rows] - 1,
        )

    def host_records(self, level: int) -> dict[rec.Format, rec.Records]:
        begins = 2 * (self.starts - 500 * TICKS_PER_US)  # the host's counter runs twice as fast
        names = self.each([_hash(kernel.name) for kernel in self.kernels], np.uint64)

        def node(form: rec.Format, rows: Any, **fields: Any) -> rec.Records:
            head = {
                "level": rec.NODE_LEVEL,
                "thread": 1,
                "time": begins[rows] + 2,
                "name": names[rows],
            }
            return _records(form, len(names[rows]), **(head | fields))

        every, wraps = slice(None), self.wraps
        runtime = {"level": rec.RUNTIME_LEVEL, "type": _TASK_TRACK, "length": 24, "stream": STREAM}
        kinds = self.each([_RUNTIME_TYPES[kernel.core_type] for kernel in self.kernels])
        track = [
            node(rec.TASK_TRACK, every, **runtime, task=self.tasks, task_type=kinds),
            node(
                rec.TASK_TRACK,
                wraps,
                **runtime,
                task_type=_FLIP,
                time=begins[wraps] - 1,
                flip=wraps >> 16,
            ),
        ]
        found = {
            rec.API: node(rec.API, every, type=_LAUNCH, time=begins, end=begins + 4),
            rec.TASK_TRACK: _in_order(track, "time"),
            rec.CONTEXTS: node(rec.CONTEXTS, self.mixed, type=_CONTEXTS, count=1),
        }
        if level:
            numbers = {name: number for number, name in rec.enumeration("task_type").items()}
            found[rec.NODE] = node(
                rec.NODE,
                every,
                task_type=self.each([numbers[kernel.core_type] for kernel in self.kernels]),
                op_type=self.each([_hash(kernel.type) for kernel in self.kernels], np.uint64),
                blocks=self.blocks | self.mix_ratio << 16,
            )
            counts, tensors = self._tensors()
            rows, part = expand(-(-counts[self.order] // 5))
            own = self.order[rows]
            left = np.minimum(counts[own] - 5 * part, 5)
            found[rec.TENSORS] = node(
                rec.TENSORS, rows, type=_TENSORS, count=left, tensors=tensors[own, part]
            )
        return found

    def _tensors(self) -> tuple[Any, Any]:
        """How many tensors each kernel has, and their words, five tensors to a record."""
        formats, types = (
            {n: i for i, n in rec.enumeration(e).items()} for e in ("format", "data_type")
        )
        counts = np.array([len(kernel.inputs) + len(kernel.outputs) for kernel in self.kernels])
        words = np.zeros((len(counts), -(-counts.max() // 5) * 5, 11), np.uint32)
        for own, kernel in zip(words, self.kernels, strict=True):
            for slot, tensor in enumerate([*kernel.inputs, *kernel.outputs]):
                head = [slot >= len(kernel.inputs), formats[tensor.format], types[tensor.dtype]]
                own[slot, : 3 + len(tensor.shape)] = [*head, *tensor.shape]
        return counts, words.reshape(len(counts), -1, 5, 11)


def _metadata(level: int, length_us: int) -> dict[str, str]:
    device = {
        "id": 0,
        "ai_core_num": CORES["aic_"],
        "aiv_num": CORES["aiv_"],
        "hwts_frequency": str(TICKS_PER_US),
    }
    device |= dict.fromkeys(("aic_frequency", "aiv_frequency"), str(CLOCK_MHZ))
    info = {
        "platform_version": "5",
        "drvVersion": 467992,
        "version": "1.0",
        "devices": "0",
        "pid": "1",
    }
    settings = {"prof_level": f"level{level}", "devices": "0"}
    for prefix, stem in (("aic_", "ai_core"), ("aiv_", "aiv")):
        events = ",".join(f"0x{name[1:]}" for name in _PLATFORM.default_counters(_GROUPS[prefix]))
        settings |= {f"{stem}_profiling": "on", f"{stem}_profiling_mode": "task-based"}
        settings |= {f"{stem}_metrics": _GROUPS[prefix], f"{stem}_profiling_events": events}
    host = {"pid_name": "synthetic", "rank_id": -1, "CPU": [{"Frequency": str(2 * TICKS_PER_US)}]}
    clock = f"clock_monotonic_raw: {MONOTONIC_NS}\ncntvct: "
    files = {
        "info.json": json.dumps(info | host | {"DeviceInfo": [device]}),
        "start_info": json.dumps(
            {"collectionTimeBegin": str(BEGIN_US), "clockMonotonicRaw": str(MONOTONIC_NS)}
        ),
        "end_info": json.dumps(
            {
                "collectionTimeEnd": str(BEGIN_US + length_us),
                "clockMonotonicRaw": str(MONOTONIC_NS + 1000 * length_us),
            }
        ),
        "host_start.log": f"[Device0]\n{clock}{2 * FIRST_TICK}\n",
    }
    return {
        **{f"host/{name}": text for name, text in files.items()},
        "host/info.json": json.dumps(info | host | {"DeviceInfo": [], "devices": ""}),
        **{f"device_0/{name}.0": text for name, text in files.items()},
        "host/sample.json": json.dumps(settings | {"devices": "64"}),
        "device_0/sample.json": json.dumps(settings),
        "device_0/dev_start.log.0": f"{clock}{FIRST_TICK}\n",
    }
