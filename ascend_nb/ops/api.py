"""What other packages may import from here."""

from ascend_nb.ops.calls import CLASSES, COLUMNS, Calls, classes_of
from ascend_nb.ops.kinds import class_of
from ascend_nb.ops.remarks import Remark
from ascend_nb.ops.tensors import Operand

__all__ = ["CLASSES", "COLUMNS", "Calls", "Operand", "Remark", "class_of", "classes_of"]
