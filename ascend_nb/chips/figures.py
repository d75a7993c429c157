"""What is known about each field of a chip, and how its values are written for people."""

from typing import Any

from ascend_nb.common.files import package_data
from ascend_nb.common.numbers import bytes_text
from ascend_nb.locale import tr


def facts(table: str) -> dict[str, Any]:
    found: dict[str, Any] = package_data("chips/data/figures.toml")[table]
    return found


def about(name: str) -> dict[str, str]:
    """The label, unit, meaning and source of a figure such as 'peak_cube_tops.fp16'.

    The label and the meaning are translated.
    """
    field, _, part = name.partition(".")
    known: dict[str, str] = {"label": "", "unit": "", "source": "cann", **facts("figure")[field]}
    label, meaning = tr(known["label"]), tr(known["meaning"])
    if part:
        meaning = tr("{meaning}: {part}", meaning=meaning, part=part)
        label = label and tr("{label}, {part}", label=label, part=part)
    return known | {"label": label, "meaning": meaning}


def figure_text(name: str, value: float | None) -> str:
    if value is None:
        return tr("unknown")
    unit = about(name)["unit"]
    return bytes_text(value) if unit == "bytes" else f"{value:.4g} {unit}".strip()
