"""The parts of a sheet's editor that run in the browser."""

import traitlets

from ascend_nb.views.api import static
from ascend_nb.widgets.shared.panes import DOM, Pane


class SheetPane(Pane):
    """The text box, with its completions and the library of metrics. ``html`` is its error."""

    _esm = static(DOM, *(f"widgets/sheet/{name}.js" for name in ("tokens", "library", "sheet")))
    text = traitlets.Unicode().tag(sync=True)
    html = traitlets.Unicode().tag(sync=True)
    fault = traitlets.Any(None).tag(sync=True)
    names = traitlets.Any([]).tag(sync=True)
    metrics = traitlets.Any([]).tag(sync=True)


class FilesPane(Pane):
    """Saving, loading, uploading and copying."""

    _esm = static(DOM, "widgets/shared/typed.js", "widgets/sheet/files.js")
    python = traitlets.Unicode().tag(sync=True)
    caution = traitlets.Unicode().tag(sync=True)
    """What the user must know about the copied code."""
    boxes = traitlets.Dict().tag(sync=True)
    takes_dumps = traitlets.Bool().tag(sync=True)
