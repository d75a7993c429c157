"""Who came last to each collective. All ranks leave one together, so the shortest came last."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.formula.api import Floats, Positions

_POINT_TO_POINT = "send|recv|receive"
_DIGITS = 3
_KEPT = ["name", "type", "group", "step"]


@dataclass(frozen=True)
class RankCollectives:
    """What comes back of one rank's collectives. ``span_us`` is from the first to the last."""

    rows: pd.DataFrame
    span_us: float


def collectives_of(table: pd.DataFrame | None) -> RankCollectives:
    if table is None or table.empty:
        return RankCollectives(pd.DataFrame(), np.nan)
    rows = pd.DataFrame({name: table[name].astype(object) for name in _KEPT})
    rows["step"] = table["step"].to_numpy(float, na_value=np.nan)
    rows["duration_us"] = table["duration_us"].to_numpy(float, na_value=np.nan)
    rows["transit_us"] = table["transfer_us"].to_numpy(float, na_value=np.nan)
    starts = (table["start_ns"] - table["start_ns"].min()).to_numpy(float, na_value=np.nan) / 1000
    span_us = float((starts + rows["duration_us"]).max())
    return RankCollectives(rows.dropna(subset=["name", "duration_us"]), span_us)


def median_of_others(groups: Positions, values: Floats) -> Floats:
    """For each value, the median of the other values of its group. It is missing if it is alone."""
    groups = 2 * groups + np.isnan(values)  # missing values keep to themselves
    order, sizes = np.lexsort((values, groups)), np.bincount(groups)
    firsts, places = (np.cumsum(sizes) - sizes)[groups], np.argsort(order)
    ranked, others = np.append(values[order], np.nan), sizes[groups] - 1
    low, high = (firsts + middle for middle in ((others - 1) // 2, others // 2))
    medians = (ranked[low + (low >= places)] + ranked[high + (high >= places)]) / 2
    return np.where(others > 0, medians, np.nan)


def _codes(rows: pd.DataFrame, keys: list[str]) -> Positions:
    return np.asarray(rows.groupby(keys, sort=False, dropna=False).ngroup(), np.intp)


class Arrivals:
    """All ranks' collectives, matched. An ``owner`` is a rank's place in the list."""

    def __init__(self, ranks: NDArray[np.float64], each: Sequence[RankCollectives]) -> None:
        self.ranks = ranks
        own = [one.rows.assign(owner=at) for at, one in enumerate(each) if len(one.rows)]
        none = pd.DataFrame(columns=[*_KEPT, "duration_us", "transit_us", "owner"])
        rows = pd.concat(own or [none], ignore_index=True)
        rows = rows.astype({"duration_us": float, "owner": np.intp, "step": float})
        rows["rank"] = ranks[rows["owner"]]
        # A kernel table has only the last three digits of a group's id.
        has_ids = (rows["group"].astype(str).str.len() > _DIGITS).groupby(rows["owner"]).any()
        if has_ids.nunique() > 1:
            rows["group"] = rows["group"].str[-_DIGITS:]
        # A step or a group helps to match only if no rank lacks them all.
        recorded = rows[["step", "group"]].notna().groupby(rows["owner"]).any().all()
        rows["key"] = _codes(rows, ["name", *recorded.index[recorded]])
        rows["repeat"] = rows.groupby(["owner", "key"]).cumcount()
        rows["key"] = _codes(rows, ["key", "repeat"])
        types, distinct = pd.factorize(rows["type"].fillna(rows["name"]))
        is_p2p = pd.Series(distinct, dtype=str).str.contains(_POINT_TO_POINT, case=False)
        rows["is_p2p"] = is_p2p.to_numpy(bool)[types]
        # A duration of zero was not recorded, and would look like the last to come.
        self.rows = rows[rows["duration_us"] > 0]

    def table(self) -> pd.DataFrame:
        """A row for each collective that several ranks recorded, with the longest wait first."""
        groups = self.rows.groupby("key")["duration_us"]
        last = self.rows.loc[groups.idxmin()].set_index("key")
        table = last[[*_KEPT, "owner"]].assign(
            ranks=groups.size(),
            late_rank=last["rank"],
            transfer_us=last["duration_us"],
            wait_us=groups.max() - last["duration_us"],
        )
        table = table[table["ranks"] > 1].astype({"step": "Int64", "late_rank": "Int64"})
        table = table.infer_objects()
        return table.sort_values("wait_us", ascending=False, kind="stable", ignore_index=True)

    def last_waited_us(self) -> float:
        """How long the ranks that came last still waited, where that is most of their time.

        It is their duration less the transfer time that they recorded, and 0 with none recorded.
        """
        rows = self.rows[~self.rows["is_p2p"]]
        groups = rows.groupby("key")["duration_us"]
        last = rows.loc[groups.idxmin()[groups.size() > 1]]
        waits = last["duration_us"] - last["transit_us"].astype(float)
        return float(waits[(last["transit_us"] > 0) & (waits > last["transit_us"])].sum())

    def by_owner(self, owners: "pd.Series[int]", values: "Floats | pd.Series[float]") -> Floats:
        """Sums, which are missing for a rank with no collectives."""
        sums = np.bincount(owners, np.nan_to_num(values), len(self.ranks))
        return np.where(np.isin(np.arange(len(self.ranks)), self.rows["owner"]), sums, np.nan)

    def stages(self) -> Positions:
        """A number for each rank's pipeline stage.

        Ranks that send to each other are different stages. Replicas of one stage have the same
        place in their own groups.
        """
        sends = self.rows[self.rows["is_p2p"]].drop_duplicates(["owner", "group"])
        places = sends.groupby("group", dropna=False)["rank"].rank(method="first")
        stage = places.groupby(sends["owner"]).agg(tuple).reindex(range(len(self.ranks)))
        return pd.factorize(stage)[0] + 1

    def later_us(self, stages: Positions) -> pd.DataFrame:
        """How much later than the other ranks of its stage a rank came, with a row for each step.

        A column is a rank. Its own waits count against it, so a rank that only passes a delay on
        is not late, and one that waited is negative. It is missing where it has no peer.
        """
        rows, count = self.rows, len(self.ranks)
        steps, numbers = pd.factorize(rows["step"], sort=True, use_na_sentinel=False)
        cells, size = steps * count + rows["owner"].to_numpy(), len(numbers) * count
        peers = _codes(rows.assign(stage=stages[rows["owner"]]), ["key", "stage"])
        durations = rows["duration_us"].to_numpy()
        later = (median_of_others(peers, durations) - durations) * np.where(
            rows["is_p2p"], np.nan, 1
        )
        sums = np.bincount(cells, np.nan_to_num(later), size)
        sums = np.where(np.bincount(cells, np.isfinite(later), size) > 0, sums, np.nan)
        return pd.DataFrame(sums.reshape(-1, count), numbers)

    def held_up_us(self, stages: Positions) -> Floats:
        """How much longer than the others of its stage a rank spent in sends and receives."""
        sends = self.rows[self.rows["is_p2p"]]
        sending = np.nan_to_num(self.by_owner(sends["owner"], sends["duration_us"]))
        held_up: Floats = np.fmax(sending - median_of_others(stages, sending), 0)
        return held_up
