"""Matplotlib figures. Each function takes a result and ``ax=``, and returns the Axes."""

from typing import TYPE_CHECKING

from ascend_nb import _lazy

if TYPE_CHECKING:
    from ascend_nb.plot._core import core, traffic
    from ascend_nb.plot._latency import op_curves, predictions, tilings
    from ascend_nb.plot._latency_timeline import timeline
    from ascend_nb.plot._pipes import pipes
    from ascend_nb.plot._precision import precision_errors, precision_headroom
    from ascend_nb.plot._roofline import roofline
    from ascend_nb.plot._schedule import cliffs

__all__ = [
    "cliffs",
    "core",
    "op_curves",
    "pipes",
    "precision_errors",
    "precision_headroom",
    "predictions",
    "roofline",
    "tilings",
    "timeline",
    "traffic",
]

_HOMES = {
    "cliffs": "_schedule",
    "core": "_core",
    "op_curves": "_latency",
    "pipes": "_pipes",
    "precision_errors": "_precision",
    "precision_headroom": "_precision",
    "predictions": "_latency",
    "roofline": "_roofline",
    "tilings": "_latency",
    "timeline": "_latency_timeline",
    "traffic": "_core",
}
__getattr__ = _lazy.getter(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
