"""Runs and jobs whose every time is chosen, written as the profiler writes them."""

import json

import numpy as np

HEADER = "Step Id,Name,Type,Accelerator Core,Start Time(us),Duration(us),Input Shapes\n"


def write_tasks(folder, rows):
    """A row is (step, name, start, duration), and then its shapes if it is a kernel."""
    lines = [
        f"{step},{name}_0,{name},AI_CORE,{start:.3f},{us:.3f},{shapes[0]}\n"
        if shapes
        else f"{step},{name},{name.partition('__')[0]}_,HCCL,{start:.3f},{us:.3f},N/A\n"
        for step, name, start, us, *shapes in rows
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "kernel_details.csv").write_text(HEADER + "".join(lines))
    return folder


def write_run(folder, steps=2, matmul=300, talk=200, gap=100, *, group=1, shape=64, marked=True):
    """A step has two matmuls, a gap, a collective and an Add of 10 µs. ``talk`` may be a list."""
    rows, now = [], 1000
    for step, talk_us in enumerate(np.broadcast_to(talk, steps)):
        mark = step if marked else "N/A"
        rows += [(mark, "MatMul", now + at * matmul, matmul, shape) for at in range(2)]
        now += 2 * matmul + gap
        rows += [(mark, f"hcom_allReduce__{group:03}_{step}_1", now, talk_us)]
        rows += [(mark, "Add", now + talk_us, 10, 8)]
        now += talk_us + 10
    return write_tasks(folder, rows)


def job_rows(ranks, rounds, *, idle=None, slow=None, extra=None, groups=None, seed=0):
    """Each rank computes for about 1 ms, and then meets the others of its group.

    The options map a rank to its delay in µs. ``groups`` gives, for each collective of a round,
    its type and each rank's group. Every rank has a clock of its own.
    """
    random, now = np.random.default_rng(seed), np.zeros(ranks)
    clocks, rows = random.uniform(1e6, 1e9, ranks).round(), [[] for _ in range(ranks)]
    for turn in range(rounds):
        step = turn * 2 // rounds
        for rank in range(ranks):
            now[rank] += 20 + (idle or {}).get(rank, 0)
            work = [("MatMul", random.normal(1000, 5) + (slow or {}).get(rank, 0))]
            for name, us in work + [("Loss", (extra or {}).get(rank))] * (rank in (extra or {})):
                rows[rank].append((step, name, clocks[rank] + now[rank], us, 64))
                now[rank] += us
        for kind, own in groups or [("allReduce", [0] * ranks)]:
            ends = {group: now[np.equal(own, group)].max() + 100 for group in set(own)}
            for rank, group in enumerate(own):
                name = f"hcom_{kind}__{group:03}_{turn}_1"
                rows[rank].append((step, name, clocks[rank] + now[rank], ends[group] - now[rank]))
                now[rank] = ends[group]
    return rows


def write_job(folder, ranks=8, rounds=4, **options):
    for rank, rows in enumerate(job_rows(ranks, rounds, **options)):
        write_tasks(folder / f"rank{rank}_ascend_pt" / "ASCEND_PROFILER_OUTPUT", rows)
    return folder


def write_communication(folder, ranks=8, rounds=4, transit_us=0, **options):
    """The same job, with communication.json alone."""
    for rank, rows in enumerate(job_rows(ranks, rounds, **options)):
        steps = {}
        for step, name, start, us in (row for row in rows if len(row) == 4):
            times = {"Start Timestamp(us)": start, "Elapse Time(ms)": us / 1000}
            times |= {"Transit Time(ms)": transit_us / 1000} if transit_us else {}
            own = steps.setdefault(f"step{step}", {"p2p": {}, "collective": {}})["collective"]
            own[f"{name}@7000{name.split('_')[3]}"] = {"Communication Time Info": times}
        (output := folder / f"rank{rank}_ascend_pt" / "ASCEND_PROFILER_OUTPUT").mkdir(parents=True)
        (output / "communication.json").write_text(json.dumps(steps))
    return folder
