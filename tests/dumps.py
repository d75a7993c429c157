"""Small synthetic dumps and exports, and ways to damage them."""

import json
from dataclasses import replace

import numpy as np

from ascend_nb.cli import main
from ascend_nb.samples.kernels import Kernel, Tensor, attention, matmul, vector
from ascend_nb.samples.writer import write_dump

STATE = Tensor((512, 1024))
KERNELS = [
    matmul(512, 1024, 2048),
    vector("Add", [STATE, STATE], [STATE]),
    attention(512, 1024, backward=True, peak_share=0.5),
    Kernel("aclnnSort", "Sort", "AI_CPU", (STATE,), (STATE,), 80, blocks=1),
]
HOSTILE = ['<img src=x onerror="window.hacked=1">', "=1+1", "$x$ 矩阵乘"]


def write(folder, kernels, rounds=3, level=1):
    write_dump(folder, kernels, np.tile(np.arange(len(kernels)), rounds), level=level)
    return folder


def hostile_dump(folder):
    return write(folder, [replace(KERNELS[1], name=name, type=name) for name in HOSTILE], rounds=1)


def exported(dump, name="op_summary_1.csv"):
    file = dump.parent / name
    assert main(["export", str(dump), "-o", str(file)]) == 0
    return file


def stream(dump, form):
    (file,) = dump.rglob(f"*{form.stem}*slice_0")
    return file


def records(dump, form):
    """A stream's records, which can be changed in place."""
    return np.memmap(stream(dump, form), form.dtype, "r+")


def edit_json(file, change):
    fields = json.loads(file.read_text())
    change(fields)
    file.write_text(json.dumps(fields))


def notes(profile):
    return " ".join(profile.notes)
