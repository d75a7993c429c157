"""What other packages may import from here, besides the names for users."""

from ascend_nb.chips.catalogue import catalogue, described, identify, resolve, runs_at, search
from ascend_nb.chips.chip import cube_rate, numbers_of, provenance
from ascend_nb.chips.figures import about, facts, figure_text
from ascend_nb.chips.fit import MAX_DIMENSIONS, MAX_EXTENT, problems_besides_size

__all__ = [
    "MAX_DIMENSIONS",
    "MAX_EXTENT",
    "about",
    "catalogue",
    "cube_rate",
    "described",
    "facts",
    "figure_text",
    "identify",
    "numbers_of",
    "problems_besides_size",
    "provenance",
    "resolve",
    "runs_at",
    "search",
]
