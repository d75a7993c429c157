"""The tree of a model's modules, with the compute time and the MFU of each."""

import numpy as np
import pandas as pd

from ascend_nb.formula.api import Floats
from ascend_nb.locale import marked, tr
from ascend_nb.profile.analysis.step.host import links_of
from ascend_nb.profile.analysis.tables import Noted, noted
from ascend_nb.profile.scope import ProfileScope

_ON_THE_CUBE = ("matmul", "attention", "convolution")
_SHARES = ("mfu", "peak_share")
_NO_PEAK = marked(
    "MFU needs shapes, and the chip's peak for the dtype, which assuming(peak_tflops=) can supply. "
    "Without it, the share of peak is the share of the time in which the cubes were busy."
)
_ABOUT = marked(
    "A module's time is that of its compute kernels, including those of the modules inside it. A "
    "backward kernel counts in the module of its forward op. MFU is estimated, over all that time."
)


def _in_tree_order(parents: list[int], totals: Floats) -> list[tuple[int, int]]:
    """Each module that has time, and its depth: after its parent, and the slowest first."""
    inside: dict[int, list[int]] = {}
    for node in np.argsort(totals, kind="stable").tolist():
        if totals[node] > 0:
            inside.setdefault(parents[node], []).append(node)
    found, pending = [], [(node, 0) for node in inside.get(-1, [])]
    while pending:
        found.append(last := pending.pop())
        pending += [(node, last[1] + 1) for node in inside.get(last[0], [])]
    return found


def tree(scope: ProfileScope, where: str | None = None) -> Noted:
    """A row for each module. ``where`` is a condition over built-in names."""
    links = links_of(scope.recording)
    nodes, owners = links.tree.module_paths(links.ops)
    counted = scope.work.is_compute & (scope.numbers(where) > 0 if where else True)
    times = np.fmax(scope.cleaned.column("duration_us"), 0) * counted
    parts = [times, times * np.asarray(links.column("phase") == "backward")]
    for shares in map(scope.numbers, _SHARES):
        is_lacking = np.isnan(shares) & np.asarray(scope.work.op_class.isin(_ON_THE_CUBE))
        parts += [times * np.nan_to_num(shares), times * is_lacking]
    own = np.array([np.bincount(owners + 1, part, len(nodes) + 1)[1:] for part in parts])
    whole, parents = own.copy(), [parent for parent, _ in nodes]
    for node in reversed(range(len(nodes))):
        if parents[node] >= 0:
            whole[:, parents[node]] += whole[:, node]
    rows, depths = np.array(_in_tree_order(parents, whole[0]), np.intp).reshape(-1, 2).T
    total, backward, *rest = whole[:, rows]
    table = pd.DataFrame(
        {
            "module": [nodes[row][1] for row in rows],
            "depth": depths,
            "total_us": total,
            "self_us": own[0, rows],
            "backward_us": backward,
            "share": total / (times.sum() or np.nan),
        }
    )
    for name, at_peak, lacking in zip(_SHARES, rest[::2], rest[1::2], strict=True):
        table[name] = np.where((lacking > 0) | (at_peak == 0), np.nan, at_peak / total)
    lacks_mfu = bool(np.any(rest[1] > 0) or table["mfu"].isna().all())
    return noted(
        table, [tr(_ABOUT), *[tr(_NO_PEAK)] * lacks_mfu, links.coverage("module"), *scope.notes]
    )
