"""A modelled rank as the events of trace_view.json."""

from collections.abc import Iterator
from typing import Any

from ascend_nb.samples.job.rank import AUTOGRAD, MAIN, QUEUE, Call, Rank, Task
from ascend_nb.samples.writer import BEGIN_US

NONE, STREAM = 0xFFFFFFFF, 2
_PYTHON, _CANN, _DEVICE, _HCCL = 100, 200, 300, 400
_HOST = {thread: f"Thread {thread}" for thread in (MAIN, AUTOGRAD, QUEUE)}
_PROCESSES = {
    _PYTHON: ("Python", _HOST),
    _CANN: ("CANN", _HOST),
    _DEVICE: ("Ascend Hardware", {STREAM: f"Stream {STREAM}"}),
    _HCCL: ("HCCL", {0: "Group 0 Communication"}),
}
_FLOWS = {"async_npu": "torch_to_npu", "async_task_queue": "enqueue_to_dequeue"}
_Event = dict[str, Any]


def clock(time_ns: int) -> str:
    """Microseconds since the epoch, with three decimals."""
    return f"{BEGIN_US + time_ns // 1000}.{time_ns % 1000:03}"


def _place(thing: Call | Task) -> _Event:
    if isinstance(thing, Task):
        pid, tid = (_DEVICE, STREAM) if thing.kernel else (_HCCL, 0)
    else:
        pid, tid = _CANN if thing.category == "cann" else _PYTHON, thing.thread
    return {"pid": pid, "tid": tid, "ts": clock(thing.start)}


def _slice(thing: Call | Task, args: _Event) -> _Event:
    span = {"dur": (thing.end - thing.start) / 1000, "args": args}
    return {"ph": "X", "name": thing.name, **_place(thing), **span}


def _flow(category: str, name: str, key: int | str, *ends: Call | Task) -> Iterator[_Event]:
    for phase, end in zip("sf", ends, strict=True):
        yield {"ph": phase, "bp": "e", "name": name, "id": key, **_place(end), "cat": category}


def events(rank: Rank) -> Iterator[_Event]:
    for pid, (name, threads) in _PROCESSES.items():
        yield {"ph": "M", "name": "process_name", "pid": pid, "tid": 0, "args": {"name": name}}
        for tid, label in threads.items():
            yield {
                "ph": "M",
                "name": "thread_name",
                "pid": pid,
                "tid": tid,
                "args": {"name": label},
            }
    for call in rank.calls:
        yield _slice(call, call.args) | ({} if call.category == "cann" else {"cat": call.category})
    for number, (category, first, second) in enumerate(rank.flows):
        key = first.args.get("correlation_id", number)
        yield from _flow(category, _FLOWS.get(category, category), key, first, second)
    for number, task in enumerate(sorted(rank.tasks, key=lambda task: task.start)):
        args: _Event = {"connection_id": (key := task.launch.args["connection_id"])}
        if task.kernel:
            args |= {"Model Id": NONE, "Task Type": task.kernel.core_type, "Task Id": number}
            args |= {"Physic Stream Id": STREAM, "Batch Id": 0, "Subtask Id": NONE}
        else:
            args |= {"model id": NONE, "data_type": "BFP16", "alg_type": "MESH-RING"}
            args["count"] = task.size // 2
        yield _slice(task, args)
        yield from _flow("HostToDevice", f"HostToDevice{key}", str(key), task.launch, task)
        start_ns = 1000 * BEGIN_US + task.start
        yield from _flow("async_npu", _FLOWS["async_npu"], start_ns, task.op, task)
