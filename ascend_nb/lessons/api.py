"""What other packages may import from here, besides the names for users."""

from ascend_nb.lessons.handouts import FOLDERS, copy, kernel_options, seed_in, shipped, tour

__all__ = [
    "FOLDERS",
    "copy",
    "kernel_options",
    "seed_in",
    "shipped",
    "tour",
]
