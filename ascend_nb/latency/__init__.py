"""Modelled latency: of one op, of a kernel on one core's pipes, and fitted to a profile."""

from ascend_nb.latency.estimates import Estimate, estimate
from ascend_nb.latency.fitting.fit import LatencyFit, fit
from ascend_nb.latency.kernels.builder import Kernel
from ascend_nb.latency.kernels.ready import elementwise, layer_norm, matmul, softmax
from ascend_nb.latency.kernels.sweep import Sweep, sweep
from ascend_nb.latency.ops import op_curves, op_cycles
from ascend_nb.latency.pipeline.timeline import Timeline, simulate

__all__ = [
    "Estimate",
    "Kernel",
    "LatencyFit",
    "Sweep",
    "Timeline",
    "elementwise",
    "estimate",
    "fit",
    "layer_norm",
    "matmul",
    "op_curves",
    "op_cycles",
    "simulate",
    "softmax",
    "sweep",
]
