"""A chip from one of CANN's platform files."""

from typing import Any

from ascend_nb.chips.catalogue import catalogue
from ascend_nb.chips.chip import Chip
from ascend_nb.chips.figures import facts
from ascend_nb.common.files import PathLike, as_path, package_data, read_text
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr

MAX_BYTES = 2**20
_OF_THE_FAMILY = (
    "cube_block_cycles",
    "platform_version",
    "msprof_chip_model",
    "cost_model_arch",
    "has_sub_blocks",
)
_TABLES = {
    "cube_mkn": "dtypemkn",
    "ini_rates": "aicorememoryrates",
    "ini_vector_rates": "vectorcorememoryrates",
}


def load(path: PathLike) -> Chip:
    """The chip that a CANN platform ``.ini`` file describes.

    A figure that the file lacks comes from the catalogue if the SoC is there. Otherwise it is
    unknown.
    """
    import configparser

    file = as_path(path)
    parser = configparser.ConfigParser(strict=False, interpolation=None, allow_no_value=True)
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        parser.read_string("\n".join(map(str.strip, read_text(file, MAX_BYTES).splitlines())))
        sections = {name.lower(): dict(parser[name]) for name in parser.sections()}
        name = _setting(sections, "version", "SoC_version")
        given = _fields(sections)
    except (configparser.Error, ValueError) as error:
        cause = str(error).splitlines()[0][:200]
        raise AscendError(
            tr("{file} is not a readable CANN platform file: {cause}", file=file, cause=cause)
        ) from None
    if not name:
        raise AscendError(
            tr("{file} is not a CANN platform file: [version] has no SoC_version.", file=file)
        )
    base = catalogue().get(name) or Chip(name=name, **_family_fields(given.get("short_soc")))
    chip = base.replace(**given)
    return chip.replace(
        source_overrides=base.source_overrides | dict.fromkeys(given, file.name),
        conflicts=[
            each for each in base.conflicts if each["used"] == getattr(chip, each["field"], None)
        ],
    )


def _setting(sections: dict[str, dict[str, str]], section: str, key: str) -> str | None:
    found = sections.get(section.lower(), {}).items()
    return next((value for name, value in found if name.lower() == key.lower()), None)


def _fields(sections: dict[str, dict[str, str]]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for field, (section, key) in facts("ini").items():
        if text := _setting(sections, section, key):
            kind = Chip.__annotations__[field]
            number = text if kind == str | None else _integer(key, text)
            given[field] = bool(number) if kind == bool | None else number
    for field, section in _TABLES.items():
        rows = {
            key: [_integer(key, part) for part in text.split(",")]
            for key, text in sections.get(section, {}).items()
            if text
        }
        if rows:
            given[field] = {key: row if row[1:] else row[0] for key, row in rows.items()}
    if any(
        not isinstance(row, list) or len(row) != 3 for row in given.get("cube_mkn", {}).values()
    ):
        raise ValueError(tr("Each line of [DtypeMKN] must hold three numbers."))
    return given


def _integer(key: str, text: str) -> int:
    if not text.strip().isdecimal() or len(text) > 20:
        raise ValueError(tr("{key} should be a whole number, but is {text!r}.", key=key, text=text))
    return int(text)


def _family_fields(short_soc: str | None) -> dict[str, Any]:
    for family, shared in package_data("chips/data/catalogue.toml")["family"].items():
        if shared["short_soc"] == short_soc:
            return {"family": family} | {field: shared.get(field) for field in _OF_THE_FAMILY}
    return {}
