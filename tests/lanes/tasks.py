"""Profiles with chosen times."""

import ascend_nb as anb

EPOCH_NS = 1_760_000_000_000_000_001
HEADER = "Step Id,Stream ID,Name,Type,Accelerator Core,Start Time(us),Duration(us),Input Shapes"


def write(folder, tasks, shift=0):
    """Each task is a name, a start and a length in ns, and may add a stream and a step."""
    lines = [HEADER]
    for name, start, length, *more in tasks:
        stream, step = [*more, *(2, 1)[len(more) :]]
        at, talks = EPOCH_NS + shift + start, name.startswith("hcom")
        kind, core = (
            ("hcom_allReduce_", "HCCL") if talks else (name.rstrip("0123456789"), "AI_CORE")
        )
        times = f"{at // 1000}.{at % 1000:03},{length // 1000}.{length % 1000:03}"
        lines.append(f'{step},{"N/A" if talks else stream},{name},{kind},{core},{times},"8,8"')
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "kernel_details.csv").write_text("\n".join(lines) + "\n")
    return folder


def profile_of(folder, tasks):
    return anb.load(write(folder, tasks))


TASKS = [
    ("MatMul1", 0, 10_001),
    ("Add1", 20_000, 1_003),
    ("hcom_allReduce__1_0_1", 20_500, 30_000),
    ("Cast1", 25_000, 7, 3),
    ("MatMul2", 60_000, 12_345, 2, 2),
    ("Add2", 90_000, 2_000, 2, 2),
]
