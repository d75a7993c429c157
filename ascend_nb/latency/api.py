"""What other packages may import from here, besides the names for users."""

from ascend_nb.latency.details import FitDetails, SweepDetails, TimelineDetails
from ascend_nb.latency.fitting.fit import Prediction
from ascend_nb.latency.kernels.ready import READY, Problem, Tiling, problem_of
from ascend_nb.latency.kernels.sweep import FITS, NO_FIT
from ascend_nb.latency.kernels.tunable import (
    KernelLike,
    Tunable,
    read_opcodes,
    read_sizes,
    ready_name,
    tunable_of,
    typed_kernel,
)
from ascend_nb.latency.model import (
    ERRORS,
    MEANING,
    MODEL,
    PIPE_OF,
    PIPES,
    pipe_label,
    read_opcode,
    source_label,
    unknown_note,
)
from ascend_nb.latency.ops import FALLBACK, GETS_FALLBACK, is_list
from ascend_nb.latency.pipeline.costs import Target, cautions, is_measured, weaknesses_of
from ascend_nb.latency.reductions import Reduction

__all__ = [
    "ERRORS",
    "FALLBACK",
    "FITS",
    "GETS_FALLBACK",
    "MEANING",
    "MODEL",
    "NO_FIT",
    "PIPES",
    "PIPE_OF",
    "READY",
    "FitDetails",
    "KernelLike",
    "Prediction",
    "Problem",
    "Reduction",
    "SweepDetails",
    "Target",
    "Tiling",
    "TimelineDetails",
    "Tunable",
    "cautions",
    "is_list",
    "is_measured",
    "pipe_label",
    "problem_of",
    "read_opcode",
    "read_opcodes",
    "read_sizes",
    "ready_name",
    "source_label",
    "tunable_of",
    "typed_kernel",
    "unknown_note",
    "weaknesses_of",
]
