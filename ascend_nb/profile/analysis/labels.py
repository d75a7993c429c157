"""Values in results that stay in English, since code compares them. ``tr(value)`` is the label.

Causes of gaps are marked in ``gap_causes.py``, and the outcomes of rules in ``verdicts.py``.
"""

from ascend_nb.locale import marked

BY_COLUMN = {
    "part": (marked("step"), marked("compute"), marked("communication"), marked("idle")),
    "kind": (marked("compute"), marked("communication"), marked("wait")),
    "bound": (marked("compute"), marked("memory"), marked("latency")),
    "roof": (marked("Cube"), marked("Memory")),
    "status": (marked("both"), marked("new"), marked("gone")),
    "fires": (marked("above"), marked("below")),
    "phase": (marked("forward"), marked("backward"), marked("optimizer")),
    "verdict": (marked("late"), marked("slow"), marked("other work"), marked("typical")),
    "pipe": (
        marked("Scalar (cube side)"),
        marked("Scalar (vector side)"),
        marked("MTE1 (cube side)"),
        marked("MTE2 (cube side)"),
        marked("MTE2 (vector side)"),
        marked("MTE3 (cube side)"),
        marked("MTE3 (vector side)"),
        marked("Fixpipe (cube side)"),
    ),
}
