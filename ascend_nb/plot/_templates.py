"""HTML templates, which escape all text. Those of this package can be imported by any other."""

from pathlib import Path

import jinja2

from ascend_nb.errors import counted


def environment(*folders: Path) -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, Path(__file__).parent / "templates"]),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    made.filters["counted"] = counted
    return made
