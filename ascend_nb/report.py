"""A profile's report: one HTML file with no scripts, which opens offline and can be mailed."""

import json
import platform
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from markupsafe import Markup

from ascend_nb.chips.api import described
from ascend_nb.common.files import read_text
from ascend_nb.common.progress import clock
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import tr
from ascend_nb.profile import Profile
from ascend_nb.profile.api import TASKS, Kernel, ProfileDetails
from ascend_nb.views.api import (
    PROFILE_TABS,
    STYLES,
    Analyses,
    Screen,
    explanation,
    kernel_of,
    kernel_value,
    offered,
    static,
    summary,
    templates,
)

__all__: list[str] = []

render = templates("ascend_nb.views.profile")
_ROWS, _EXPLAINED = 15, 6


def html(profile: Profile, baseline: Profile | None = None) -> str:
    with clock(tr("Making the report")):
        return _html(profile, baseline)


def _html(profile: Profile, baseline: Profile | None) -> str:
    ProfileDetails(profile).read_host()
    shown = Analyses(profile, baseline)
    shown.with_findings = True
    about, kernels = shown.details, _worth_explaining(shown)
    anchors = {kernel_value(kernel): f"kernel-{n}" for n, kernel in enumerate(kernels, 1)}
    tabs = offered(PROFILE_TABS, shown)
    # The changes and the findings come first, as the reader of a report wants the answer first.
    sections = dict.fromkeys(["Compare", "Findings", *tabs], "")
    parts = {title: f"part-{n}" for n, title in enumerate(sections, 1)}
    screen = Screen(rows=_ROWS, anchors=anchors | parts)
    sections |= {title: tab.html(shown, screen) for title, tab in tabs.items()}
    packages = ("ascend_nb", "numpy", "pandas", "matplotlib")
    of_tasks = about.has_tasks and {
        "origin": about.origin,
        "roofs": about.roofs,
        "chip": _chip(about),
        "captured": _captured_with(about.task_scope.cleaned.table.sources),
    }
    return render(
        "report",
        title=about.title,
        style=Markup(static(*STYLES, "views/profile/profile.css")),
        summary=summary.html(shown, screen, tabs),
        sections=sections,
        explanations={
            anchor: explanation.html(shown, screen, profile.explain(*kernel))
            for kernel, anchor in zip(kernels, anchors.values(), strict=True)
        },
        of_tasks=of_tasks,
        versions={name: version(name) for name in packages} | {"Python": platform.python_version()},
    )


def _worth_explaining(shown: Analyses) -> list[Kernel]:
    if not shown.details.has_tasks and not shown.baseline:
        return []
    found = shown.findings().dropna(subset="type")
    tables = [found[found["table"] == TASKS] if "table" in found else found, shown.hotspots()]
    if shown.baseline:
        tables.append(shown.comparison.query("status != 'gone'"))
    rows = (row for table in tables for row in table[:_EXPLAINED].to_dict("records"))
    return list(dict.fromkeys(map(kernel_of, rows)))


def _chip(about: ProfileDetails) -> str:
    if about.chip:
        return tr("{chip}, as chosen.", chip=described(about.chip))
    if soc := about.hardware.soc:
        return tr("{chip}, as the profile names it.", chip=soc)
    if not about.profile.chips:
        return tr("Unknown: the profile does not tell. Choose one with --chip.")
    names = [described(chip) for chip in about.profile.chips]
    return tr(
        "{chip} is assumed. The profile names no chip, and fits {chips}.",
        chip=names[0],
        chips=listing(names),
    )


def _captured_with(sources: tuple[Path, ...]) -> dict[str, str]:
    """The versions of CANN and the framework, which PyTorch's profiler records."""
    folders = (folder for source in sources[:1] for folder in source.resolve().parents[:2])
    for file in (file for folder in folders for file in folder.glob("profiler_info*.json")):
        with suppress(AscendError, ValueError, AttributeError, RecursionError):
            fields = json.loads(read_text(file, 1_000_000)).items()
            return {k.removesuffix("_version"): str(v) for k, v in fields if k.endswith("_version")}
    return {}
