"""Writes the simulator's files for a list of executions: (pipe, name, start, end, detail)."""

import json

PIDS = {"SCALAR": 10, "VEC": 30, "CUBE": 40, "MTE2": 60, "MTE3": 70, "FC": 90, "ALL": 100}
ONES = 2**64 - 1


def flag(name, setter, waiter, start, end):
    pipe = setter if name == "SET_FLAG" else waiter
    return pipe, name, start, end, f"PIPE:{setter}, TRIGGER PIPE:{waiter}, FLAG ID:0, "


def mask(start, low, high=0):
    return [
        ("VEC", "MOVEMASK", start + half, start + half + 16, f"XN:X1={value:#x}, Pos:{half}, Id:1")
        for half, value in enumerate((low, high))
    ]


def vadd(start, end, repeat=4, dst=0x800):
    strides = repeat << 56 | 0x080808010101
    registers = f"XD:X2={dst:#x}, XN:X3=0, XM:X4=0x400, XT:X5={strides:#x}"
    return "VEC", "VADD", start, end, f"{registers}, Dtype:F32, Id:7"


def in_turns(tiles=4, lanes=64):
    """Load, add and store, with nothing overlapped. A tile takes 500 cycles."""
    run = mask(1000, 2**lanes - 1)
    for at in range(1100, 1100 + 500 * tiles, 500):
        run += [
            ("MTE2", "MOV_OUT_TO_UB", at, at + 200, "Src:OUT, Dst:UB"),
            flag("SET_FLAG", "MTE2", "VEC", at + 1, at + 200),
            flag("WAIT_FLAG", "MTE2", "VEC", at, at + 201),
            vadd(at + 201, at + 351),
            flag("SET_FLAG", "VEC", "MTE3", at + 351, at + 352),
            flag("WAIT_FLAG", "VEC", "MTE3", at + 300, at + 353),
            ("MTE3", "MOV_UB_TO_OUT", at + 353, at + 500, "Src:UB, Dst:OUT"),
        ]
    return run


def addressed(run):
    """Executions of one instruction with the same operands share an address."""
    places = {}
    return [
        (
            0x1000 + 4 * places.setdefault((pipe, name, detail), len(places)),
            pipe,
            name,
            a,
            b,
            detail,
        )
        for pipe, name, a, b, detail in run
    ]


def write_logs(folder, run, core="core0.veccore0"):
    folder.mkdir(parents=True, exist_ok=True)
    for log, field in (("instr_popped_log", 3), ("instr_log", 4)):
        lines = (
            f"[info] [{row[field]:08}] (PC: {row[0]:#x}) {row[1]:<9}: (Binary: 0x92f089c8) "
            f"{row[2]}  {row[5]}\n"
            for row in sorted(addressed(run), key=lambda row: row[field])
        )
        (folder / f"{core}.{log}.dump").write_text("".join(lines))
    return folder


def write_trace(folder, run, core="core0.veccore0", mhz=1800, merged=False, code=""):
    events = []
    for address, pipe, name, start, end, detail in addressed(run):
        place = {"pid": PIDS[pipe], "tid": 1}
        if merged:
            place = {"pid": core, "tid": {"VEC": "VECTOR", "FC": "FLOWCTRL"}.get(pipe, pipe)}
        args = {"pc_addr": hex(address), "detail": detail.replace(" ", ""), "code": code}
        event = place | {"name": name, "args": args, "ts": round(start / mhz, 3)}
        if merged and name.endswith("_FLAG"):
            events += [event | {"ph": "B"}, event | {"ph": "E", "ts": round(end / mhz, 3)}]
        else:
            events.append(event | {"ph": "X", "dur": (end - start) / mhz})
    file = folder / ("" if merged else core) / "trace.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps({"profilingType": "op", "traceEvents": events}))
    return file
