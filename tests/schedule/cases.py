"""Reference cases, and data on which every order of summation is exact."""

import csv
from pathlib import Path

import numpy as np

import ascend_nb as anb
from tests.reference import shared

MANUAL = Path(__file__).parents[2] / "docs/schedules.md"
NUMPY = {"f32": np.float32, "f16": np.float16, "i32": np.int32, "i16": np.int16}
BLOCK = {"f32": 8, "f16": 16, "i32": 8, "i16": 16}
BINARY = ("add", "sub", "mul")


def planned(case):
    options = {key: case.get(key) for key in ("valid", "static_valid", "dst_tile", "tmp_tile")}
    inplace = case.get("inplace", False)
    return anb.schedule.plan(
        case["op"], case["tile"], case["dtype"], inplace=inplace, scalar=3, **options
    )


def table(relative):
    with shared(relative).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def padded(rows, columns, dtype):
    return rows, -(-columns // BLOCK[dtype]) * BLOCK[dtype]


def exact_inputs(schedule, seed=0):
    random, op = np.random.default_rng(seed), schedule.op
    values = np.arange(-1000, 1000)
    if "sum" in op:
        values = [-2, -1, 1, 2]
    elif op == "rowprod":
        values = [-1, 1] if schedule.dtype[0] == "f" else [-3, -1, 1, 3]
    elif op in ("exp", "sqrt", "rdivs", "mul"):
        values = np.arange(1, 9)
    arrays = random.choice(values, (1 + (op in BINARY), *schedule.valid))
    return list(arrays.astype(NUMPY[schedule.dtype]))


def by_numpy(op, a, b=None, inplace=False):
    """With a scalar of 3."""
    three = a.dtype.type(3)
    if op[:3] in ("row", "col"):
        axis, kind = int(op[:3] == "row"), op[3:].partition("_")[0]
        wide = a.astype(float) if a.dtype.kind == "f" else a
        return getattr(np, kind)(wide, axis=axis).astype(a.dtype)
    return {
        "add": lambda: a + b,
        "sub": lambda: a - b,
        "mul": lambda: a * b,
        "adds": lambda: a + three,
        "muls": lambda: a * three,
        "mins": lambda: np.minimum(a, three),
        "divs": lambda: a * a.dtype.type(1 / 3) if inplace else a / three,
        "rdivs": lambda: three / a,
        "abs": lambda: np.abs(a),
        "exp": lambda: np.exp(a),
        "sqrt": lambda: np.sqrt(a),
    }[op]()


def equals_numpy(schedule, inplace=False):
    inputs = exact_inputs(schedule)
    output, expected = schedule.run(*inputs).output, by_numpy(schedule.op, *inputs, inplace=inplace)
    return output.dtype == expected.dtype and np.array_equal(output, expected)
