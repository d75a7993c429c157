"""Write metrics.md from the package's data files: python docs/make_reference.py"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ascend_nb.common.files import package_data
from ascend_nb.formula.api import Definition, parse
from ascend_nb.profile.metrics.layout import family_sheet, whole_metrics
from ascend_nb.profile.metrics.platforms import data

PAGE = Path(__file__).with_name("metrics.md")
CHIPS = {"DEFAULT": "910, 910B, A3, 310P and 310B", "V6": "950"}
INTRODUCTION = """\
# Metrics and events

The names that [formulas](formulas.md) can use. `docs/make_reference.py` writes this page from the
data files.

Events and the vendor's metrics are those of Ascend/msprof 9ba1ac7be. Units and meanings are
inferred from the names, and are model-labelled. On a 910B, an A3 or a 950, `aic_` or `aiv_` before
a name picks a side. Some chips and modes use other constants; the editor's library shows the
formula that applies to the open dump.
"""


def table(title: str, headers: str, rows: Iterable[Iterable[str]]) -> str:
    lines = [headers.split(", "), ["---"] * len(headers.split(", ")), *rows]
    return f"{title}\n\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def code(*words: str) -> str:
    return " ".join(f"`{word}`" for word in words)


def definitions(title: str, lines: Iterable[Definition], *, formulas: bool = True) -> str:
    rows = ([code(x.name), x.unit, x.comment, *[code(x.source())] * formulas] for x in lines)
    return table(title, "Name, Unit, Meaning" + ", Formula" * formulas, rows)


def sections() -> Iterator[str]:
    yield INTRODUCTION
    columns = package_data("profile/columns.toml").items()
    yield table("## Columns", "Name, Meaning", ([code(n), c["meaning"]] for n, c in columns))
    yield definitions("## Metrics of a whole task", (each.line for each in whole_metrics()))
    sheet = Path(__file__).parents[1] / "ascend_nb/profile/analysis/data/derived.sheet"
    yield definitions("## Names of the analysis", parse(sheet.read_text("utf-8")), formulas=False)
    for family, chips in CHIPS.items():
        yield f"## The {family} family: {chips}\n"
        groups = (
            [name, code(*each["counters"]), code(*each["metrics"])]
            for name, each in data("groups")[family].items()
        )
        yield table(f"### {family} groups", "Group, Counters, Metrics", groups)
        yield definitions(f"### {family} metrics", family_sheet(family).values())
        events = (
            [code(key), code(*each["names"]), each.get("unit", ""), each.get("meaning", "")]
            for key, each in data("events")[family].items()
        )
        yield table(f"### {family} events", "Counter, Names, Unit, Meaning", events)


def text() -> str:
    return "\n".join(sections())


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
