"""A profile's analyses as HTML. The explorer and the report both show these."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from ascend_nb.errors import AscendError
from ascend_nb.formula.api import Spread
from ascend_nb.plot import _core, _pipes, _roofline
from ascend_nb.plot._templates import environment
from ascend_nb.plot._theme import inline_svg
from ascend_nb.profile import Profile
from ascend_nb.profile.analysis import compare, tables, timeline
from ascend_nb.profile.analysis.efficiency import roofs
from ascend_nb.profile.analysis.explain import Explanation

Kernel = tuple[str | None, str | None]
GROUPINGS = {
    "Kernel": ("type", "input_shapes"),
    "Type": ("type",),
    "Name": ("name",),
    "Op class": ("op_class",),
    "Core type": ("core_type",),
    "Step": ("step",),
    "Stream": ("stream",),
    "Device": ("device",),
}


def kernel_of(row: Any) -> Kernel:
    kind, shapes = row.get("type", row.get("name")), row.get("input_shapes")
    return kind if isinstance(kind, str) else None, shapes if isinstance(shapes, str) else None


def _measure_text(value: float, measure: str) -> str:
    """A value of ``Explanation.compare``, in the unit of its row."""
    if measure.endswith(("_us", "[us]")):
        return tables.time_text(value)
    if unit := {"flops": "FLOP", "bytes": "B"}.get(measure):
        return tables.amount_text(value, unit)
    return tables.share_text(value) if measure == "mfu" else tables.number_text(value)


_TEMPLATES = environment()
_TEMPLATES.filters.update(
    time=tables.time_text,
    share=tables.share_text,
    number=tables.number_text,
    amount=tables.amount_text,
    signed=compare.signed,
    measure=_measure_text,
    kernel=kernel_of,
)
_TEMPLATES.tests["known"] = pd.notna


def render(template: str, **values: Any) -> Markup:
    return Markup(_TEMPLATES.get_template(f"{template}.html").render(values))


@dataclass(frozen=True)
class Manner:
    """How tables are shown. ``link`` gives the attributes that lead to a kernel's explanation."""

    link: Callable[[Kernel], dict[str, str]] = lambda _: {}
    selected: Kernel | None = None
    rows: int = 10
    page: int | None = 0
    """None is the page of the selected kernel."""
    interactive: bool = False


def as_button(kernel: Kernel) -> dict[str, str]:
    value = json.dumps(kernel)
    return {"role": "button", "tabindex": "0", "data-action": "select", "data-value": value}


class Views:
    """The views of one profile and its baseline. Each table is computed once, when first shown."""

    def __init__(self, profile: Profile, baseline: Profile | None = None) -> None:
        self.profile, self.baseline = profile, baseline and profile._as_baseline(baseline)
        self.given_baseline = baseline
        self.hotspot_table = cache(profile.hotspots)

    @cached_property
    def finding_table(self) -> pd.DataFrame:
        return self.profile.findings()

    @cached_property
    def efficiency_table(self) -> pd.DataFrame:
        return self.profile.efficiency()

    @cached_property
    def comparison_table(self) -> pd.DataFrame:
        assert self.baseline, "the views that use this check for a baseline"
        return self.profile.compare(self.baseline)

    @cached_property
    def _diagnosis(self) -> Any:
        return self.profile._diagnosis

    @cached_property
    def summary(self) -> Markup:
        profile, devices = self.profile, self.profile.breakdown()
        facts = profile._facts
        return render(
            "profile_summary",
            title=profile._title,
            facts=facts,
            cautions=profile.notes[len(facts) :],
            devices=len(devices),
            times=devices[timeline.PARTS].sum(min_count=1),
            findings=self.finding_table,
        )

    def hotspots(self, manner: Manner, grouping: str = "Kernel", kind: str = "compute") -> Markup:
        table = self.hotspot_table(GROUPINGS[grouping], kind=kind)
        page = _page(table, manner)
        with_findings = (grouping, kind) == ("Kernel", "compute")
        if with_findings:
            found = self.finding_table.dropna(subset="type")
            for key in GROUPINGS[grouping]:
                found = found[found[key].isin([row[key] for row in page["rows"]])]
            leading = {kernel_of(row): row for row in _records(found)}
            for row in page["rows"]:
                row["finding"] = leading.get(kernel_of(row))
        return render(
            "profile_hotspots",
            **page,
            grouping=grouping,
            key=GROUPINGS[grouping][0],
            groupings=GROUPINGS,
            kind=kind,
            with_findings=with_findings,
        )

    def findings(self, manner: Manner) -> Markup:
        page, ranking = _page(self.finding_table, manner), self._diagnosis.ranking
        keys = self._diagnosis.kernels.groups.keys
        of_tasks = self.finding_table["rule"].isin(ranking["rule"])
        rows = [row for at, row in enumerate(page["rows"], page["start"]) if of_tasks.iloc[at]]
        kernels = ranking["kernel"][of_tasks[: page["start"]].sum() :]
        for row, kernel in zip(rows, kernels, strict=False):
            row["explains"] = kernel_of({name: column[kernel] for name, column in keys.items()})
        return render("profile_findings", **page, rules=self.profile.rules, checks=self._checks)

    @cached_property
    def _checks(self) -> list[dict[Any, Any]]:
        return _records(self.profile.checks())

    def roofline(self, manner: Manner) -> Markup:
        dots = _roofline.dots(self.efficiency_table)
        chart = self._chart(dots, manner) if len(dots) else None
        page = _page(self.efficiency_table, manner)
        return render(
            "profile_roofline", **page, chart=chart, most=_roofline.MOST_DOTS, dots=len(dots)
        )

    def _chart(self, dots: pd.DataFrame, manner: Manner) -> Markup:
        rows, limits = _records(dots), roofs(self.profile._timed._scope)
        draw = partial(_roofline.draw, dots, limits, _position(dots, manner.selected))
        svg = inline_svg(draw, _roofline.INCHES, "Roofline", margins=(0.65, 0.5))

        def linked(match: re.Match[str]) -> str:
            return render(
                "profile_dot", row=rows[int(match[1])], manner=manner, dot=Markup(match[2])
            )

        svg = svg.replace('role="img"', 'role="group"', 1)  # an image has no buttons in it
        dot = rf'<g id="{_roofline.DOT}(\d+)">(.*?</g>)\s*</g>'
        return Markup(re.sub(dot, linked, svg, flags=re.DOTALL))

    def comparison(self, manner: Manner) -> Markup:
        if self.baseline is None:
            return render("profile_comparison", manner=manner, baseline=None)
        table = self.comparison_table
        return render(
            "profile_comparison",
            **_page(table, manner),
            baseline=self.baseline._title,
            causes=compare.gap(table),
        )

    def explanation(
        self, one: Explanation, pinned: Explanation | None = None, *, interactive: bool = False
    ) -> Markup:
        """One kernel, beside the pinned one or else itself in the baseline."""
        other, charts = pinned or self._in_baseline(one), {}
        if len(one.pipes):
            draw = partial(_pipes.pipes, one)
            charts["pipes"] = inline_svg(draw, _pipes.inches(one), "Pipes", margins=(1.5, 0.5))
        if self.profile.chips and one._mean("on_cores"):
            charts["core"] = inline_svg(partial(_core.traffic, one), _core.INCHES, "Traffic")
        return render(
            "profile_explanation",
            one=one,
            charts={name: Markup(svg) for name, svg in charts.items()},
            peaks=_records(one.peaks),
            outcomes=_records(one.rules),
            rules=one._definitions,
            spread=Spread(one.durations),
            beside=other and _records(one.compare(other)),
            pinned=pinned,
            interactive=interactive,
        )

    def _in_baseline(self, one: Explanation) -> Explanation | None:
        with suppress(AscendError):  # it has no such kernel
            other = self.baseline and self.baseline.explain(*one._key)
            if other and other._key == one._key:
                return other
        return None


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.to_dict("records")


def _position(table: pd.DataFrame, kernel: Kernel | None) -> int | None:
    if kernel is None or "input_shapes" not in table:
        return None
    kind, shapes = (
        table[name].isna() if key is None else table[name] == key
        for name, key in zip(("type", "input_shapes"), kernel, strict=True)
    )
    return next(iter(np.flatnonzero(kind & shapes).tolist()), None)


def _page(table: Any, manner: Manner) -> dict[str, Any]:
    page = manner.page
    if page is None:
        page = (_position(table, manner.selected) or 0) // manner.rows
    last = max(len(table) - 1, 0) // manner.rows
    start = min(max(page, 0), last) * manner.rows
    return {
        "table": table,
        "rows": _records(table[start : start + manner.rows]),
        "start": start,
        "page": start // manner.rows,
        "last": last,
        "manner": manner,
    }
