"""The chips: their figures and sources, and whether tiles fit their buffers."""

from ascend_nb.chips._catalogue import get, table
from ascend_nb.chips._chip import Chip
from ascend_nb.chips._fit import Fit, Tile
from ascend_nb.chips._platform_file import load

__all__ = ["Chip", "Fit", "Tile", "get", "load", "table"]
