"""A profile's report: one HTML file with no scripts, which opens offline and can be mailed."""

import json
import platform
from contextlib import suppress
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from markupsafe import Markup

from ascend_nb._files import read_text
from ascend_nb.chips.api import described
from ascend_nb.errors import AscendError, listing
from ascend_nb.plot._profile_html import Kernel, Manner, Views, kernel_of, render
from ascend_nb.profile import Profile
from ascend_nb.profile.analysis.efficiency import roofs

__all__: list[str] = []

_ROWS, _EXPLAINED = 15, 6
_STYLES = ("base.css", "results.css", "profile.css")


def html(profile: Profile, baseline: Profile | None = None) -> str:
    views = Views(profile, baseline)
    anchors = {kernel: f"kernel-{n}" for n, kernel in enumerate(_worth_explaining(views), 1)}
    manner = Manner(lambda key: {"href": f"#{anchors[key]}"} if key in anchors else {}, rows=_ROWS)
    sections = {"Findings": views.findings(manner), "Hotspots": views.hotspots(manner)}
    if len(views.hotspot_table(("type",), kind="communication")):
        sections["Communication"] = views.hotspots(Manner(), "Type", "communication")
    sections["Roofline"] = views.roofline(manner)
    if baseline:
        sections["Comparison"] = views.comparison(manner)
    styles = (files("ascend_nb") / "widgets" / "static" / name for name in _STYLES)
    packages = ("ascend_nb", "numpy", "pandas", "matplotlib")
    return render(
        "profile_report",
        title=profile._title,
        origin=profile._table.origin,
        style=Markup("\n".join(style.read_text(encoding="utf-8") for style in styles)),
        summary=views.summary,
        sections=sections,
        explanations={
            anchor: views.explanation(profile.explain(*kernel))
            for kernel, anchor in anchors.items()
        },
        chip=_chip(profile),
        roofs=roofs(profile._timed._scope),
        captured=_captured_with(profile._table.sources),
        versions={name: version(name) for name in packages} | {"Python": platform.python_version()},
    )


def _worth_explaining(views: Views) -> list[Kernel]:
    found = views.finding_table.dropna(subset="type")
    tables = [found.query("table == 'tasks'") if "table" in found else found, views.hotspot_table()]
    if views.baseline:
        tables.append(views.comparison_table.query("status != 'gone'"))
    rows = (row for table in tables for row in table[:_EXPLAINED].to_dict("records"))
    return list(dict.fromkeys(map(kernel_of, rows)))


def _chip(profile: Profile) -> str:
    if profile._chip:
        return f"{described(profile._chip)}, as chosen."
    if soc := profile._table.hardware.soc:
        return f"{soc}, as the profile names it."
    if not profile.chips:
        return "Unknown: the profile does not tell. Choose one with --chip."
    names = [described(chip) for chip in profile.chips]
    return f"{names[0]} is assumed. The profile names no chip, and fits {listing(names)}."


def _captured_with(sources: tuple[Path, ...]) -> dict[str, str]:
    """The versions of CANN and the framework, which PyTorch's profiler records."""
    folders = (folder for source in sources[:1] for folder in source.resolve().parents[:2])
    for file in (file for folder in folders for file in folder.glob("profiler_info*.json")):
        with suppress(AscendError, ValueError, AttributeError, RecursionError):
            fields = json.loads(read_text(file, 1_000_000)).items()
            return {k.removesuffix("_version"): str(v) for k, v in fields if k.endswith("_version")}
    return {}
