"""Exercises that ask for the largest tiles that fit. ``Chip.fit`` is the judge."""

import math
from typing import TYPE_CHECKING, Any

from ascend_nb import chips
from ascend_nb.chips import Fit, Tile
from ascend_nb.errors import listing
from ascend_nb.lessons.exercise import Exercise, Score
from ascend_nb.locale import tr

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CHIP, _FRACTAL, _PARTLY = "Ascend910B3", 16, 0.8


class _Fitting(Exercise):
    _sizes: int

    @property
    def _figures(self) -> dict[str, Any]:
        return self._drawn()

    def _fit(self, *sizes: int) -> Fit:
        raise NotImplementedError

    def _best(self) -> int:
        """The largest product of sizes that fit."""
        raise NotImplementedError

    def _check(self, answer: Any) -> Score:
        sizes = self._numbers(answer, self._sizes, whole=True)
        fit = self._fit(*sizes)
        for space, used in fit.used_bytes.items():
            if used > (room := fit.capacity_bytes[space] or 0):
                return Score(
                    0,
                    tr(
                        "{space} needs {used:,} bytes, and has {room:,}.",
                        space=space,
                        used=used,
                        room=room,
                    ),
                )
        shares = listing(f"{row.space} {row.share:.1%}" for row in fit.frame.itertuples())
        if (share := math.prod(sizes) / self._best()) < 1:
            return Score(
                _PARTLY * share, tr("It fits ({shares}), but so does a larger tile.", shares=shares)
            )
        return Score(1, tr("It fits ({shares}), and no larger tile does.", shares=shares))

    def _draw(self, ax: "Axes") -> None:
        from ascend_nb.lessons.pictures import buffers

        spaces = self._entry["picture"].items()
        buffers(ax, {name: [p.format(**self._figures) for p in parts] for name, parts in spaces})


class VectorTile(_Fitting):
    _sizes = 1

    def _fit(self, *sizes: int) -> Fit:
        given = self._figures
        tile = Tile("UB", (sizes[0], given["columns"]), given["dtype"], buffers=2)
        return chips.get(_CHIP).fit([tile] * 3, reserve={"UB": given["reserve_kib"] * 1024})

    def _best(self) -> int:
        one = self._fit(1)
        reserve = one.reserve_bytes["UB"]
        return ((one.capacity_bytes["UB"] or 0) - reserve) // (one.used_bytes["UB"] - reserve)


class CubeTile(_Fitting):
    _sizes = 2

    def _fit(self, *sizes: int) -> Fit:
        (m, n), given = sizes, self._figures
        left, right = Tile("L0A", (m, given["k"]), "f16", 2), Tile("L0B", (given["k"], n), "f16", 2)
        result = Tile("L0C", (m, n), "f32", given["l0c_buffers"])
        return chips.get(_CHIP).fit([left, right, result])

    def _best(self) -> int:
        best, n = 0, 1024
        for m in range(_FRACTAL, 1025, _FRACTAL):
            while n and not self._fit(m, n).ok:
                n -= _FRACTAL
            best = max(best, m * n)
        return best
