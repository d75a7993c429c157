"""The platforms that dumps name, with the events and groups of each."""

import re
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from ascend_nb.common.files import package_data
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr

COUNTER = re.compile(r"r[0-9a-f]{1,4}")


def data(name: str) -> dict[str, Any]:
    return package_data(f"profile/metrics/data/{name}.toml")


@dataclass(frozen=True, eq=False)
class Platform:
    version: int
    product_name: str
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
    copied_from: int | None = None

    @property
    def product(self) -> str:
        return tr(self.product_name)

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
                option = f"--aic-metrics={about.get('option', group)}"
                return tr("{option} (or {other})", option=option, other=custom)
        return custom


def known_platforms() -> list[Platform]:
    """The platforms that have their own entry, without those that copy one."""
    return [platform(int(version)) for version in data("platforms")["platform"]]


@cache
def platform(version: int) -> Platform:
    tables = data("platforms")
    if like := tables["like"].get(str(version)):
        model, name = platform(like["platform"]), like["product_name"]
        return replace(model, version=version, product_name=name, copied_from=model.version)
    if (about := tables["platform"].get(str(version))) is None:
        raise AscendError(
            tr(
                "The counters of platform {version} belong to a family that is not known here. "
                "Export the dump with msprof, and open its op_summary CSV.",
                version=version,
            )
        )
    return Platform(version=version, **about)
