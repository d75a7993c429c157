"""What other packages may import from here."""

from ascend_nb.lanes.binning import BOX, MARKED
from ascend_nb.lanes.colours import KINDS, SHADES
from ascend_nb.lanes.scene import Curve, Events, Group, Lane, Link, Scene, lanes_by, union
from ascend_nb.lanes.trace import write_trace
from ascend_nb.lanes.view import Event, Line, Span, View, fact_label

__all__ = [
    "BOX",
    "KINDS",
    "MARKED",
    "SHADES",
    "Curve",
    "Event",
    "Events",
    "Group",
    "Lane",
    "Line",
    "Link",
    "Scene",
    "Span",
    "View",
    "fact_label",
    "lanes_by",
    "union",
    "write_trace",
]
