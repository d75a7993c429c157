"""The platforms that dumps name, with the events and groups of each."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ascend_nb.common.files import package_data
from ascend_nb.errors import AscendError

COUNTER = re.compile(r"r[0-9a-f]{1,4}")


def data(name: str) -> dict[str, Any]:
    return package_data(f"profile/metrics/data/{name}.toml")


@dataclass(frozen=True, eq=False)
class Platform:
    version: int
    product: str
    family: str
    records: str
    engines: dict[str, list[str]]
    database_names: list[str]
    slots: int = 8
    last_cube_core: int | None = None
    wide_ids: bool = False
    unprinted: list[str] = field(default_factory=list)
    split: bool = False
    writer: str = "python"
    native_from_driver: int | None = None
    counters: dict[str, list[str]] = field(default_factory=dict)
    blank: list[str] = field(default_factory=list)
    operator_columns: list[str] = field(default_factory=list)

    @property
    def prefixes(self) -> tuple[str, ...]:
        """What the names of each side start with."""
        return ("aic_", "aiv_") if self.split else ("",)

    @property
    def events(self) -> dict[str, dict[str, Any]]:
        events: dict[str, dict[str, Any]] = data("events")[self.family]
        return events

    @property
    def groups(self) -> dict[str, dict[str, Any]]:
        groups: dict[str, dict[str, Any]] = data("groups")[self.family]
        return groups

    def default_counters(self, group: str) -> tuple[str, ...]:
        return tuple(self.counters.get(group) or self.groups[group]["counters"])

    def option_for(self, counter: str) -> str:
        """The msprof option that collects a counter."""
        custom = f"--aic-metrics=Custom:0x{counter[1:]}"
        for group, about in self.groups.items():
            if counter in self.default_counters(group):
                return f"--aic-metrics={about.get('option', group)} (or {custom})"
        return custom


def known_platforms() -> list[Platform]:
    """Those that are not like another."""
    return [platform(int(version)) for version in data("platforms")["platform"]]


@cache
def platform(version: int) -> Platform:
    tables = data("platforms")
    sibling = tables["like"].get(str(version))
    about = tables["platform"].get(str(version if sibling is None else sibling))
    if about is None:
        raise AscendError(
            f"The counters of platform {version} belong to a family that is not known here. "
            "Export the dump with msprof, and open its op_summary CSV."
        )
    product = about["product"] if sibling is None else f"relative of the {about['product']}"
    return Platform(version=version, **(about | {"product": product}))
