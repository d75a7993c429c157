"""Matplotlib figures. Each function takes a result and ``ax=``, and returns the Axes."""

from ascend_nb.plot._core import core

__all__ = ["core"]
