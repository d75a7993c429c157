"""What the latency explorer's tabs show."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from markupsafe import Markup

from ascend_nb.latency import Kernel, LatencyFit, Sweep, Timeline
from ascend_nb.latency.api import Prediction, Tiling
from ascend_nb.plot.api import inline_svg, latency_charts


@dataclass
class Results:
    """The last good result of each kind. ``op_type`` is the one chosen in the fit, if any."""

    timeline: Timeline = field(init=False)
    curves: pd.DataFrame = field(init=False)
    kernel: Kernel | None = None
    tiling: Tiling = field(default_factory=dict)
    sweep: Sweep | None = None
    fit: LatencyFit | None = None
    op_type: str | None = None
    prediction: Prediction | None = None
    _charts: dict[str, tuple[object, Markup]] = field(default_factory=dict)

    def chart(
        self,
        label: str,
        key: object,
        draw: Callable[[Any], object],
        *,
        inches: tuple[float, float] = latency_charts.INCHES,
        left: float = 0.85,
        legend_rows: int = 2,
    ) -> Markup:
        """A chart is drawn again only when its ``key`` changes."""

        def placed(ax: Any) -> None:
            box = ax.get_position()
            height = box.height - (0.08 + 0.19 * legend_rows) / inches[1]
            ax.set_position((box.x0, box.y0, box.width - 0.3 / inches[0], height))
            draw(ax)

        if label not in self._charts or self._charts[label][0] != key:
            self._charts[label] = key, Markup(inline_svg(placed, inches, label, (left, 0.45)))
        return self._charts[label][1]
