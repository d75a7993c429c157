"""A small capture of PyTorch's profiler, written as a trace and as a database."""

import json
import sqlite3
from contextlib import closing
from itertools import count

EPOCH_NS = 1_736_408_883_000_000_001
MAIN, AUTOGRAD, QUEUE = 11, 12, 13
TORCH = "/env/site-packages/torch/nn/modules/linear.py(114): forward"
PERIOD_US = 10_000


def _ns(us):
    return EPOCH_NS + round(us * 1000)


def _ts(us):
    return f"{_ns(us) // 1000}.{_ns(us) % 1000:03d}"


class Capture:
    """Times are in microseconds from the capture's start."""

    def __init__(self):
        self.calls, self.tasks, self.pairs = [], [], []

    def call(self, name, start, end, thread=MAIN, kind="cpu_op", line=None):
        stack = line and [TORCH, f"{line}: forward", "/job/train.py(90): main"]
        self.calls.append((name, start, end, thread, kind, stack))
        return len(self.calls) - 1

    def op(self, name, start, kernel, runs, thread=MAIN, line=None, launched=None):
        """An op of 100 µs. Its kernel runs from runs[0] to runs[1]."""
        outer = self.call(name, start, start + 100, thread, line=line)
        inner = self.call(f"aclnn{kernel}", start + 50, start + 90, thread, line=line)
        launched = launched or start + 80
        enqueue = self.call("Enqueue", start + 60, start + 65, thread, "enqueue")
        dequeue = self.call(f"Dequeue@{kernel}", start + 70, launched + 9, QUEUE, "dequeue")
        self.pairs.append(("async_task_queue", enqueue, dequeue))
        launch = self.call("launch", launched, launched + 5, QUEUE, "cann")
        self.tasks.append((kernel, *runs, inner, launch))
        return outer

    def events(self):
        def flow(category, number, *ends):
            for phase, (pid, tid, time) in zip("sf", ends, strict=True):
                yield {
                    "ph": phase,
                    "cat": category,
                    "id": number,
                    "pid": pid,
                    "tid": tid,
                    "ts": _ts(time),
                }

        def place(call):
            _, start, _, thread, kind, _ = self.calls[call]
            return 2 if kind == "cann" else 1, thread, start

        def piece(name, where, end, **more):
            pid, tid, start = where
            return {
                "ph": "X",
                "name": name,
                "pid": pid,
                "tid": tid,
                "ts": _ts(start),
                "dur": end - start,
            } | more

        yield {"ph": "M", "name": "process_labels", "pid": 3, "args": {"labels": "NPU 0"}}
        for number, (name, _, end, thread, kind, stack) in enumerate(self.calls):
            if kind == "cann":
                yield piece(f"AscendCL@{name}", place(number), end, args={"Thread Id": thread})
            else:
                args = {"Call stack": ";\r\n".join(stack)} if stack else {}
                yield piece(name, place(number), end, cat=kind, args=args)
        for number, (category, first, second) in enumerate(self.pairs):
            yield from flow(category, number, place(first), place(second))
        for number, (name, start, end, _, launch) in enumerate(self.tasks):
            yield piece(name, (3, 2, start), end, args={"Task Type": "KERNEL_AICORE"})
            if launch is not None:
                yield from flow("HostToDevice", f"9{number}", place(launch), (3, 2, start))
        for _, start, _, op, _ in self.tasks:
            if op is not None:
                yield from flow("async_npu", _ns(start), place(op), (3, 2, start))

    def trace(self, folder):
        (file := folder / "trace_view.json").write_text(json.dumps([*self.events()]), "utf-8")
        return file

    def database(self, folder):
        strings, ids, rows = {}, count(10_000), {}

        def add(table, **row):
            texts = {
                k: strings.setdefault(v, len(strings)) for k, v in row.items() if isinstance(v, str)
            }
            rows.setdefault(table, []).append(row | texts)

        kinds = {"cpu_op": 50001, "python_function": 50003}
        for number, (name, start, end, thread, kind, stack) in enumerate(self.calls):
            call = {"startNs": _ns(start), "endNs": _ns(end), "name": name, "connectionId": number}
            call["globalTid"] = 7 << 32 | thread
            if kind == "cann":
                add("CANN_API", **call)
                continue
            add("PYTORCH_API", **call, type=kinds.get(kind, 50002), callchainId=stack and number)
            for depth, frame in reversed([*enumerate(stack or ())]):
                add("PYTORCH_CALLCHAINS", id=number, stack=frame, stackDepth=depth)
            if name.startswith("ProfilerStep#"):
                add("STEP_TIME", id=int(name[13:]), startNs=_ns(start))
        for (_, *calls), shared in zip(self.pairs, ids, strict=False):
            for call in calls:
                add("CONNECTION_IDS", id=call, connectionId=shared)
        for number, (name, start, end, op, launch) in enumerate(self.tasks):
            span = {"startNs": _ns(start), "endNs": _ns(end), "deviceId": 0}
            add("TASK", **span, globalTaskId=number, connectionId=launch, taskType=name)
            if name != "MEMCPY_ASYNC":
                add("COMPUTE_TASK_INFO", globalTaskId=number, name=name)
            if op is not None:
                add("CONNECTION_IDS", id=op, connectionId=launch)
        rows["STRING_IDS"] = [{"id": number, "value": text} for text, number in strings.items()]
        with closing(sqlite3.connect(file := folder / "ascend_pytorch_profiler.db")) as db, db:
            for table, own in rows.items():
                db.execute(f"CREATE TABLE {table} ({', '.join(own[0])})")
                marks = ", ".join(f":{column}" for column in own[0])
                db.executemany(f"INSERT INTO {table} VALUES ({marks})", own)
        return file


def training(steps=2, warm_up_us=0, layer="/job/model.py(7)"):
    """Each step has one gap of each cause. The first step is longer by ``warm_up_us``."""
    made = Capture()
    for step in range(steps):
        t = step * PERIOD_US + warm_up_us * (step > 0)
        made.call(f"ProfilerStep#{step + 1}", t, t + PERIOD_US - 1, line="/job/train.py(99)")
        made.call("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", t + 1, t + 2000)
        made.call("nn.Module: Net_0", t + 2010, t + 3500, kind="python_function")
        made.call("nn.Module: Linear_0", t + 2020, t + 2300, kind="python_function")
        forward = made.op("aten::linear", t + 2100, "MatMul", (t + 2200, t + 2400), line=layer)
        made.op("aten::relu", t + 3000, "Relu", (t + 3100, t + 4100), line="/job/model.py(8)")
        made.call("aten::item", t + 3600, t + 4150, line="/job/train.py(20)")
        made.call("autograd::engine::evaluate_function: MmBackward0", t + 4400, t + 4900, AUTOGRAD)
        made.pairs.append(
            ("fwdbwd", forward, made.call("MmBackward0", t + 4410, t + 4800, AUTOGRAD))
        )
        made.op("aten::mm", t + 4420, "MatMulGrad", (t + 4520, t + 4820), AUTOGRAD)
        made.call("Optimizer.step#SGD.step", t + 4950, t + 9000)
        made.call("opCompile", t + 5100, t + 6900, QUEUE, "cann")
        made.op(
            "aten::add_",
            t + 5000,
            "Add",
            (t + 7000, t + 7100),
            line="/job/train.py(30)",
            launched=t + 6950,
        )
        made.op("aten::mul_", t + 7000, "Mul", (t + 7600, t + 7700))
        made.tasks.append(("MEMCPY_ASYNC", t + 7710, t + 8290, None, None))
        made.op("aten::zero_", t + 7200, "Zero", (t + 8300, t + 8400))
        made.tasks.append(("Orphan", t + 8900, t + 9900, None, None))
    return made
