"""The catalogue of SoCs: looking one up, and narrowing it to those that fit a dump."""

import copy
import re
from collections.abc import Collection
from functools import cache
from typing import Any

import pandas as pd

from ascend_nb.chips.chip import Chip, numbers_of
from ascend_nb.chips.figures import facts
from ascend_nb.common.files import package_data
from ascend_nb.common.keyboard import half_width
from ascend_nb.errors import AscendError, listing, near_matches
from ascend_nb.locale import tr

FIRST_GENERATION = "910A"


def _build(name: str, given: dict[str, Any], paths: dict[str, Any]) -> Chip:
    fields, sources = {field: copy.copy(value) for field, value in given.items()}, facts("source")
    fields["ini_path"] = f"{fields.pop('ini_folder')}/{name}.ini"
    fields["path_bw_gb_s_per_core"] = copy.copy(paths.get(fields.get("path_bw_table", "")))
    taken = {field: sources[key] for field, key in fields.pop("taken_from", {}).items()}
    conflicts = []
    for other in fields.pop("disputed", []):
        own, _, part = other["field"].partition(".")
        used = fields[own][part] if part else fields[own]
        conflicts.append(other | {"used": used, "source": sources[other["source"]]})
    return Chip(name=name, source_overrides=taken, conflicts=conflicts, **fields)


@cache
def catalogue() -> dict[str, Chip]:
    data = package_data("chips/data/catalogue.toml")
    chips = {}
    for family, shared in data["family"].items():
        common = {field: value for field, value in shared.items() if field != "soc"}
        for name, own in shared["soc"].items():
            chips[name] = _build(name, {"family": family} | common | own, data["path_bw"])
    return chips


def table() -> pd.DataFrame:
    """Every SoC, indexed by its exact name, with its family and its main figures."""
    rows = {}
    for name, chip in catalogue().items():
        plain = {field: value for field, value in numbers_of(chip).items() if "." not in field}
        peaks = {f"peak_{dtype}_tops": peak for dtype, peak in chip.peak_cube_tops.items()}
        rows[name] = {"family": chip.family} | plain | peaks
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("name")


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", half_width(name).casefold()).removeprefix("ascend")


def search(text: str) -> list[Chip]:
    """The SoCs whose name contains the text, or whose family it names."""
    wanted = _plain(text)
    chips = catalogue().values()
    of_family = [chip for chip in chips if wanted == _plain(chip.family or "")]
    return of_family or [chip for chip in chips if wanted in _plain(chip.name)]


def get(name: str | Chip, family: str | None = None) -> Chip:
    """The SoC of that name. Letter case and the word "Ascend" do not matter.

    "910B" is ambiguous, because msprof uses it for every A2 and A3 part. The first-generation SoC
    of that name is ``get("Ascend910B", family="910A")``, or "910B-first-generation".
    """
    if isinstance(name, Chip):
        return name
    if not isinstance(name, str) or not _plain(name):
        raise AscendError(
            tr("Expected a chip's name, such as '910B3', but got {name!r}.", name=name)
        )
    if (older := _plain(name).replace("(", "").removesuffix(")")).endswith("firstgeneration"):
        return get(older.removesuffix("firstgeneration") or "910", FIRST_GENERATION)
    chips = list(catalogue().values())
    if family is not None:
        families = dict.fromkeys(chip.family for chip in chips)
        chips = [chip for chip in chips if _plain(chip.family or "") == _plain(str(family))]
        if not chips:
            raise AscendError(
                tr(
                    "Unknown family {family!r}. The families are {names}.",
                    family=family,
                    names=listing(families),
                )
            )
    wanted = _plain(name)
    exact = [chip for chip in chips if _plain(chip.name) == wanted]
    namesakes = [chip for chip in chips if _plain(chip.short_soc or "") == wanted]
    if exact and all(chip.family == exact[0].family for chip in namesakes):
        return exact[0]
    candidates = [chip for chip in search(name) if chip in chips]
    if len(candidates) > 1:
        advice = tr("For the first generation chip, write {name}-first-generation.", name=name)
        names = listing((chip.name for chip in candidates), most=40)
        fault = tr("{name!r} is ambiguous. It could be {names}.", name=name, names=names)
        raise AscendError(f"{fault} {advice}" if exact else fault)
    known = [chip.name for chip in candidates or chips]
    close = near_matches(f"ascend{wanted}", known) or " " + tr("anb.chips.table() lists them all.")
    raise AscendError(tr("No chip is called {name!r}.", name=name[:80]) + close)


def described(chip: Chip) -> str:
    """A chip's name for a sentence. ``get`` accepts it too, so it is never translated."""
    return f"{chip.name} (first generation)" if chip.family == FIRST_GENERATION else chip.name


def resolve(chip: str | Chip) -> Chip:
    """As ``get``, but an exact SoC name always means that SoC, as the widgets' traits need."""
    return catalogue()[chip] if isinstance(chip, str) and chip in catalogue() else get(chip)


def runs_at(chip: Chip, clock_mhz: float) -> bool:
    """Whether any source gives this clock to the chip, or to one that looks the same in a dump."""
    twins = [
        other
        for other in catalogue().values()
        if (other.platform_version, other.ai_cores, other.clock_mhz)
        == (chip.platform_version, chip.ai_cores, chip.clock_mhz)
    ]
    others = [c["value"] for twin in twins for c in twin.conflicts if c["field"] == "clock_mhz"]
    return any(abs(known - clock_mhz) <= 5 for known in [chip.clock_mhz, *others] if known)


def identify(
    platforms: Collection[int], cores: int | None, clock_mhz: float | None
) -> tuple[Chip, ...]:
    """The SoCs of these platforms with that many cores: those with that clock, if any has it.

    ``platforms`` lists the most likely first. Chips with the same clock keep that order.
    """
    chips = [
        chip
        for chip in catalogue().values()
        if chip.platform_version in platforms and cores in (None, chip.ai_cores)
    ]
    if clock_mhz:
        chips.sort(key=lambda chip: abs((chip.clock_mhz or 0) - clock_mhz))
    rated = [chip for chip in chips if clock_mhz and runs_at(chip, clock_mhz)]
    places: dict[int | None, int] = {version: at for at, version in enumerate(platforms)}
    return tuple(sorted(rated, key=lambda chip: places[chip.platform_version]) or chips)
