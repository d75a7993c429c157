"""What other packages may import from here, besides the names for users."""

from ascend_nb.precision.config.check import (
    MAX_CONFIG_BYTES,
    as_config,
    encoding_error,
    framework_of,
    is_a_config,
    parse_config,
    script_lines,
)
from ascend_nb.precision.config.schema import EDITIONS, Key, Schema, frameworks, shown
from ascend_nb.precision.frames import STATISTICS
from ascend_nb.precision.origin import frame_text, source_line
from ascend_nb.precision.overview import (
    STATUSES,
    RankStep,
    Summary,
    TreeNode,
    origin_place,
    part_at,
    parts_of,
    recorded_nans,
    status_label,
    summary_of,
)
from ascend_nb.precision.pictures import Histogram, MagnitudeMap, histogram, magnitudes
from ascend_nb.precision.readers.locate import holds_a_dump
from ascend_nb.precision.trace import TENSOR, Floats

__all__ = [
    "EDITIONS",
    "MAX_CONFIG_BYTES",
    "STATISTICS",
    "STATUSES",
    "TENSOR",
    "Floats",
    "Histogram",
    "Key",
    "MagnitudeMap",
    "RankStep",
    "Schema",
    "Summary",
    "TreeNode",
    "as_config",
    "encoding_error",
    "frame_text",
    "framework_of",
    "frameworks",
    "histogram",
    "holds_a_dump",
    "is_a_config",
    "magnitudes",
    "origin_place",
    "parse_config",
    "part_at",
    "parts_of",
    "recorded_nans",
    "script_lines",
    "shown",
    "source_line",
    "status_label",
    "summary_of",
]
