"""The chips: their figures and sources, and whether tiles fit their buffers."""

from ascend_nb.chips.catalogue import get, table
from ascend_nb.chips.chip import Chip
from ascend_nb.chips.fit import Fit, Tile
from ascend_nb.chips.platform_file import load

__all__ = ["Chip", "Fit", "Tile", "get", "load", "table"]
