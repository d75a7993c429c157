"""What is known about each field of a chip, and how its values are written for people."""

from typing import Any

from ascend_nb.common.files import package_data
from ascend_nb.common.numbers import bytes_text


def facts(table: str) -> dict[str, Any]:
    found: dict[str, Any] = package_data("chips/data/figures.toml")[table]
    return found


def about(name: str) -> dict[str, str]:
    """The label, unit, meaning and source of a figure such as 'peak_cube_tops.fp16'."""
    field, _, part = name.partition(".")
    known: dict[str, str] = {"label": "", "unit": "", "source": "cann", **facts("figure")[field]}
    if part:
        known["meaning"] += f": {part}"
        known["label"] = known["label"] and f"{known['label']}, {part}"
    return known


def figure_text(name: str, value: float | None) -> str:
    if value is None:
        return "unknown"
    unit = about(name)["unit"]
    return bytes_text(value) if unit == "bytes" else f"{value:.5g} {unit}".strip()
