"""Matplotlib figures. Each function takes a result and ``ax=``, and returns the Axes."""

from typing import TYPE_CHECKING

from ascend_nb.common import lazy

if TYPE_CHECKING:
    from ascend_nb.plot.core_diagram import core, traffic
    from ascend_nb.plot.latency_charts import op_curves, predictions, tilings
    from ascend_nb.plot.pipes_chart import pipes
    from ascend_nb.plot.precision_charts import precision_errors, precision_headroom
    from ascend_nb.plot.roofline_chart import roofline
    from ascend_nb.plot.schedule_chart import cliffs
    from ascend_nb.plot.timeline_chart import timeline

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
    "cliffs": "schedule_chart",
    "core": "core_diagram",
    "op_curves": "latency_charts",
    "pipes": "pipes_chart",
    "precision_errors": "precision_charts",
    "precision_headroom": "precision_charts",
    "predictions": "latency_charts",
    "roofline": "roofline_chart",
    "tilings": "latency_charts",
    "timeline": "timeline_chart",
    "traffic": "core_diagram",
}
__getattr__ = lazy.getter(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
