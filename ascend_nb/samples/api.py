"""What other packages may import from here, besides the names for users."""

from ascend_nb.samples.overflow import Model
from ascend_nb.samples.precision_writer import Recorder

__all__ = ["Model", "Recorder"]
