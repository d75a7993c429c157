"""A baseline: the mean steps of one or more runs, and the small JSON file that keeps them."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.common.files import read_text, replacing
from ascend_nb.common.numbers import share_text
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import marked, tr
from ascend_nb.profile.analysis.runs.changes import (
    aligned,
    in_equal_steps,
    matched,
    unequal_captures,
)
from ascend_nb.profile.analysis.runs.mean_step import (
    CUT_OFF,
    MEASURES,
    NAMED_KERNEL,
    PARTS,
    MeanStep,
    grouped,
    keys_of,
)
from ascend_nb.profile.profile import Profile

FORMAT, KIND = 1, "ascend_nb baseline"
MOST_ROWS = 400
MOST_BYTES = 10_000_000
SAME_WORK = 2 / 3
"""A run of the same workload has the kernels of at least this share of the baseline's compute."""
_KEYS = {"compute": NAMED_KERNEL, "communication": ("type", "group"), "idle": ("cause",)}
_CHIP = {"ai_cores": marked("{value:g} AI cores"), "clock_mhz": "{value:g} MHz", "names": "{value}"}
_DAMAGED = marked(
    "The baseline {path} is damaged: {fault!s:.200}. Make a new baseline with ascend-nb baseline."
)


@dataclass(frozen=True)
class Baseline:
    """``runs`` has each run's parts and "between_steps". ``chip`` has only what they record."""

    mean: MeanStep
    runs: list[dict[str, float]]
    chip: dict[str, Any]

    @classmethod
    def of(cls, profiles: Iterable[Profile]) -> "Baseline":
        """Only one profile is held at a time."""
        own = [(profile._mean_step(), chip_of(profile), profile._path) for profile in profiles]
        if not own:
            raise AscendError(tr("A baseline needs at least one run."))
        first = next((step for step, _, _ in own if step.steps), own[0][0])
        chip: dict[str, Any] = {}
        for step, its_chip, path in own:
            try:
                check_alike(step, its_chip, cls(first, [], chip))
            except AscendError as error:
                raise AscendError(
                    tr("{path} does not fit the other runs. {error}", path=path, error=error)
                ) from None
            chip = its_chip | chip
        steps = aligned([in_equal_steps(step, first)[0] for step, _, _ in own], keep_names=True)
        fewest = min((step.steps for step, _, _ in own if step.steps), default=None)
        runs = [
            step.as_captured_for(fewest).parts | {"between_steps": step.between_us}
            for step in steps
        ]
        rows = {part: _mean_rows([step.rows[part] for step in steps], part) for part in PARTS}
        notes = tuple(dict.fromkeys(note for step, _, _ in own for note in step.stored_notes))
        return cls(_mean_of(fewest, runs, rows, notes), runs, chip)

    def save(self, path: Path) -> None:
        """A row is a line, so that a change to the file reads well in a diff."""
        runs = [{f"{part}_us": _number(us) for part, us in run.items()} for run in self.runs]
        head = {"kind": KIND, "format": FORMAT, "chip": self.chip, "steps": self.mean.steps}
        lists: dict[str, list[Any]] = {"runs": runs, "notes": list(self.mean.stored_notes)}
        lists |= {part: _records(rows) for part, rows in self.mean.rows.items()}
        fields = [f'"{name}": {json.dumps(value)}' for name, value in head.items()]
        for name, items in lists.items():
            lines = ",".join(f"\n  {json.dumps(item)}" for item in items)
            fields.append(f'"{name}": [{lines}\n ]')
        with replacing(path) as scratch:
            scratch.write_text("{\n " + ",\n ".join(fields) + "\n}\n", encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        try:
            stored = json.loads(read_text(path, MOST_BYTES))
        except (ValueError, RecursionError) as error:
            raise AscendError(
                tr(
                    "The baseline {path} is not valid JSON: {error}. Make a new baseline with "
                    "ascend-nb baseline.",
                    path=path,
                    error=error,
                )
            ) from None
        if (
            not isinstance(stored, dict)
            or stored.get("kind", KIND) != KIND
            or "format" not in stored
        ):
            raise AscendError(
                tr("{path} is not a baseline file. Make one with ascend-nb baseline.", path=path)
            )
        if stored["format"] != FORMAT:
            raise AscendError(
                tr(
                    "The baseline {path} has format {found!r:.20}, and this release reads format "
                    "{format}. Upgrade ascend_nb, or make a new baseline.",
                    path=path,
                    found=stored["format"],
                    format=FORMAT,
                )
            )
        try:
            return _parsed(stored)
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            fault = tr("it lacks {field}", field=error) if isinstance(error, KeyError) else error
            raise AscendError(tr(_DAMAGED, path=path, fault=fault)) from None


def _mean_of(
    steps: int | None,
    runs: Sequence[dict[str, float]],
    rows: dict[str, pd.DataFrame],
    notes: tuple[str, ...],
) -> MeanStep:
    means = {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}
    parts = {part: means[part] for part in PARTS}
    return MeanStep(steps, parts, rows, tuple(map(tr, notes)), means["between_steps"], notes)


def _mean_rows(runs: Sequence[pd.DataFrame], part: str) -> pd.DataFrame:
    rows = grouped(pd.concat(runs), keys_of(runs[0]))
    rows[MEASURES] = rows[MEASURES] / [len(runs), len(runs), len(runs) ** 2]
    if part == "compute":
        rows = rows.assign(
            type=rows.get("type", rows.get("name")), input_shapes=rows.get("input_shapes", "")
        )
    return rows[[*(key for key in _KEYS[part] if key in rows), *MEASURES]]


def _number(value: float) -> float | None:
    return round(value, 4) if math.isfinite(value) else None


def _records(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """The largest rows, in their own order. Names are dropped first: a graph has one a call."""
    if len(rows) > MOST_ROWS and "name" in rows and (rows["type"] != rows["name"]).any():
        rows = grouped(rows, ["type", "input_shapes"])
    kept = rows.nlargest(MOST_ROWS, "us").sort_index().drop(columns="variance")
    return [{str(k): v for k, v in row.items()} for row in kept.round(4).to_dict("records")]


def _amount(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise ValueError(tr("{value!r:.40} should be a number of 0 or more", value=value))
    return float(value)


def _texts(value: Any) -> list[str]:
    if not isinstance(value, list):
        raise TypeError(tr("{value!r:.40} should be a list", value=value))
    return [*map(str, value)]


def _parsed(stored: dict[str, Any]) -> Baseline:
    runs = [
        {
            p: np.nan if p == "idle" and run["idle_us"] is None else _amount(run[f"{p}_us"])
            for p in PARTS
        }
        | {"between_steps": _amount(run.get("between_steps_us", 0))}
        for run in stored["runs"]
    ]
    if not runs:
        raise ValueError(tr("it lists no run"))
    rows = {}
    for part, known in _KEYS.items():
        keys = [k for k in known if k != "name" or all(k in row for row in stored[part])]
        own = [
            [*(str(row[key]) for key in keys), _amount(row["calls"]), _amount(row["us"]), np.inf]
            for row in stored[part]
        ]
        rows[part] = pd.DataFrame(own, columns=[*keys, *MEASURES]).astype(
            dict.fromkeys(MEASURES, float)
        )
    chip = {
        name: _texts(value) if name == "names" else _amount(value)
        for name, value in stored["chip"].items()
        if name in _CHIP
    }
    steps = None if stored["steps"] is None else int(_amount(stored["steps"])) or None
    mean = _mean_of(steps, runs, rows, tuple(_texts(stored["notes"])))
    return Baseline(mean, runs, chip)


def chip_of(profile: Profile) -> dict[str, Any]:
    """What the profile records of its chip, and the chips that this fits."""
    hardware = profile._hardware
    facts = {"ai_cores": hardware.ai_cores, "clock_mhz": hardware.clock_mhz}
    names = [chip.name for chip in profile.chips]
    return {name: float(value) for name, value in facts.items() if value} | (
        {"names": names} if names else {}
    )


def _chip_text(chip: dict[str, Any]) -> str:
    words = {name: listing(own, 3) if name == "names" else own for name, own in chip.items()}
    return listing(tr(form, value=words[name]) for name, form in _CHIP.items() if name in words)


def check_alike(now: MeanStep, chip: dict[str, Any], baseline: Baseline) -> None:
    """Refuse a run of another chip or workload, or one whose steps are not whole."""
    for name in chip.keys() & baseline.chip.keys():
        ours, theirs = chip[name], baseline.chip[name]
        if not (set(ours) & set(theirs) if name == "names" else abs(ours - theirs) <= 0.01 * ours):
            raise AscendError(
                tr(
                    "The baseline is from another chip ({before}) than this run ({now}). Make a "
                    "baseline for each chip.",
                    before=_chip_text(baseline.chip),
                    now=_chip_text(chip),
                )
            )
    _check_workload(now, baseline.mean, with_calls=False)
    if unequal := unequal_captures(now, baseline.mean):
        raise AscendError(
            tr(
                "Neither run marks its steps. {warning} Capture equally many steps, or mark them.",
                warning=unequal,
            )
        )
    runs = in_equal_steps(now, baseline.mean)
    _check_workload(*runs, with_calls=True)
    shorter, longer = sorted(runs, key=_calls)
    if CUT_OFF in shorter.stored_notes and _calls(shorter) < 0.99 * _calls(longer):
        raise AscendError(f"{tr(CUT_OFF)} {tr('Capture whole steps.')}")


def _calls(run: MeanStep) -> float:
    return float(run.rows["compute"]["calls"].sum())


def _check_workload(now: MeanStep, before: MeanStep, *, with_calls: bool) -> None:
    """An upgrade may replace a kernel by another for the same shapes, so shapes decide."""
    now, before = aligned([now, before])
    if "input_shapes" in now.rows["compute"]:
        now, before = (
            replace(run, rows={"compute": grouped(run.rows["compute"], ["input_shapes"])})
            for run in (now, before)
        )
    both = matched(now, before, "compute").query("calls_before > 0")
    ratios = (both["calls"] / both["calls_before"]).clip(upper=1)
    whole = both["us_before"].sum()
    kept = (both["us_before"] * (ratios if with_calls else ratios > 0)).sum()
    if kept < SAME_WORK * whole or (both.empty and len(now.rows["compute"])):
        raise AscendError(
            tr(
                "The baseline is from another workload: this run repeats the kernel calls of only "
                "{share} of the baseline's compute time. If the model, the shapes or the rank "
                "changed on purpose, make a new baseline.",
                share=share_text(kept / (whole or 1)),
            )
        )
