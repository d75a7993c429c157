"""Modelled latency: of one op, of a kernel on one core's pipes, and fitted to a profile."""

from ascend_nb.latency._builder import Kernel
from ascend_nb.latency._fit import LatencyFit, fit
from ascend_nb.latency._kernels import elementwise, layer_norm, matmul, softmax
from ascend_nb.latency._ops import op_curves, op_cycles
from ascend_nb.latency._sweep import Sweep, sweep
from ascend_nb.latency._timeline import Timeline, simulate

__all__ = [
    "Kernel",
    "LatencyFit",
    "Sweep",
    "Timeline",
    "elementwise",
    "fit",
    "layer_norm",
    "matmul",
    "op_curves",
    "op_cycles",
    "simulate",
    "softmax",
    "sweep",
]
