"""A trace of 2 million events to ``hotspots(by="host_op")``, beside ``json.load`` alone."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Context, interleaved, mebibytes, ratio, seconds, statement

EVENTS = 2_000_000
_OPS, _OP_NS, _EPOCH_NS = 200, 300_000, 1_736_408_883_000_000_000
_FRAME = "/home/user/.local/lib/python3.11/site-packages/torch/nn/modules/module.py({}): _call_impl"


def _events(number: int) -> Iterator[dict[str, Any]]:
    """One op from Python to its kernel, with about the mix and the sizes of a real trace."""

    def event(phase: str, name: str, pid: int, tid: int, at: int, **more: Any) -> dict[str, Any]:
        ns = _EPOCH_NS + number * _OP_NS + at * 1001
        ts = f"{ns // 1000}.{ns % 1000:03d}"
        return {"ph": phase, "name": name, "pid": 3170820000 + pid, "tid": tid, "ts": ts, **more}

    kind, main, queue = number % _OPS, 3096504, 3099702
    stack = [*map(_FRAME.format, range(1500, 1512)), f"/job/model.py({kind}): forward"]
    for depth in range(6):
        name = f"torch/nn/modules/module.py({depth}): f" if depth else f"nn.Module: Layer_{kind}"
        args: dict[str, Any] = {"Python id": number * 6 + depth, "Python parent id": number * 6}
        yield event(
            "X", name, 0, main, depth, dur=200.5 - 2 * depth, cat="python_function", args=args
        )
    for depth, name in enumerate((f"aten::op{kind}", "aten::empty", "aten::inner", "aclnnOp")):
        args = {"Sequence number": number, "Fwd thread id": 0, "Input Dims": "32,3,224,224"}
        args |= {"Call stack": ";\r\n".join(stack)} if depth in (0, 3) else {}
        yield event("X", name, 0, main, 10 + depth, dur=100.25 - 2 * depth, cat="cpu_op", args=args)
    for name, tid, at in (("enqueue", main, 20), ("dequeue", queue, 30)):
        yield event("X", name, 0, tid, at, dur=30.5, cat=name, args={"correlation_id": number})
    for at, name in enumerate(("aclCreateTensorDesc", "aclnnOp", "aclrtLaunch", "launch")):
        args = {"Thread Id": queue, "Mode": "ACL", "level": "acl", "id": name, "item_id": "0"}
        args["connection_id"] = number * 4 + at
        yield event("X", f"AscendCL@{name}", 1, queue, 31 + 5 * at, dur=4.5, args=args)
    args = {"Model Id": 4294967295, "Task Type": "KERNEL_AICORE", "Physic Stream Id": 2}
    args |= {"Task Id": number % 65536, "Batch Id": 0, "connection_id": number * 4 + 3}
    yield event("X", f"aclnnOp_Kernel{kind}", 2, 2, 70, dur=12.5, args=args)
    for flow, start, end in (
        ("async_task_queue", (0, main, 20), (0, queue, 30)),
        ("HostToDevice", (1, queue, 46), (2, 2, 70)),
        ("async_npu", (0, main, 13), (2, 2, 70)),
    ):
        for phase, place in zip("sf", (start, end), strict=True):
            yield event(phase, flow, *place, bp="e", id=number, cat=flow)
    for at, name in ((70, "Computing"), (83, "Free")):
        yield event("X", name, 3, 0, at, dur=12.5)
    for at in range(15):
        yield event("C", "HBM 0/Read", 4, 0, at * 20, args={"Read(MB/s)": 1234.5})


def write(file: Path) -> int:
    """Gives the number of kernels."""
    kernels = EVENTS // len([*_events(0)])
    with file.open("w", encoding="utf-8") as opened:
        for number in range(kernels):
            opened.write(("," if number else "[") + json.dumps([*_events(number)])[1:-1])
        opened.write("]")
    return kernels


def run(context: Context) -> Iterator[str]:
    kernels = write(file := context.scratch / "trace_view.json")
    code = f"print(load({str(file)!r}).hotspots(by='host_op').dropna()['calls'].sum())"
    ours, theirs = interleaved(
        context.rounds,
        partial(statement, "from ascend_nb import load", code),
        partial(statement, "import json", f"events = json.load(open({str(file)!r}))"),
    )
    assert int(ours[0].output.split()[0]) == kernels, "some kernels have no op"
    size = [file.stat().st_size / 2**20] * len(ours)
    yield ratio("json.load over hotspots by op, time", seconds(theirs), seconds(ours), at_least=2)
    yield ratio("Peak memory over the file's size", mebibytes(ours), size, "MiB", at_most=1)
