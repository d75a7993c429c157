"""What other packages may import from here."""

from ascend_nb.ops.calls import CLASSES, COLUMNS, Calls, classes_of
from ascend_nb.ops.durations import (
    BOUNDS,
    REGIMES,
    Device,
    Durations,
    Load,
    core_bytes_per_cycle,
    cube_block_cycles,
    families,
    family_of,
)
from ascend_nb.ops.kinds import class_of
from ascend_nb.ops.remarks import Remark
from ascend_nb.ops.tensors import Operand

__all__ = [
    "BOUNDS",
    "CLASSES",
    "COLUMNS",
    "REGIMES",
    "Calls",
    "Device",
    "Durations",
    "Load",
    "Operand",
    "Remark",
    "class_of",
    "classes_of",
    "core_bytes_per_cycle",
    "cube_block_cycles",
    "families",
    "family_of",
]
