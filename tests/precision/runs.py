"""Small dumps, written by hand or by the sample's model."""

import json

import numpy as np

import ascend_nb as anb
from ascend_nb.samples.overflow import Model
from ascend_nb.samples.precision_writer import Recorder

X = np.random.default_rng(0).normal(size=(8, 16)).astype(np.float32)


def write(folder, calls, mode="statistics"):
    """Each call is an op, its inputs and its output, and perhaps "backward"."""
    recorder = Recorder(folder, mode)
    for op, inputs, output, *direction in calls:
        recorder.call(op, inputs, np.asarray(output), "", *direction)
    recorder.save()
    return folder


def compared(folder, target, bench, mode="statistics"):
    return anb.precision.compare(
        write(folder / "t", target, mode), write(folder / "b", bench, mode)
    )


def chain(steps, x=X):
    """Each step is an op and a function of the last result."""
    calls = []
    for op, function in steps:
        calls.append((op, [x], x := function(x)))
    return calls


def model(folder, dtype, mode="statistics", gains=None, blocks=3, kind=Model):
    recorder = Recorder(folder, mode)
    kind(recorder, dtype, gains or {}).run(seed=1, blocks=blocks)
    recorder.save()
    return folder


def edit(folder, change):
    dump = json.loads((folder / "dump.json").read_text())
    change(dump["data"])
    (folder / "dump.json").write_text(json.dumps(dump))


def sample_pair():
    return anb.precision.compare(anb.sample("precision-target"), anb.sample("precision-bench"))
