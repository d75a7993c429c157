"""A form for the config.json of a precision dump."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets
import traitlets

from ascend_nb._files import PathLike, as_path, os_errors, read_text, replacing
from ascend_nb.errors import AscendError
from ascend_nb.precision import ConfigCheck, check_config
from ascend_nb.precision.api import (
    EDITIONS,
    MAX_CONFIG_BYTES,
    Key,
    Schema,
    as_config,
    encoding_error,
    frameworks,
    parse_config,
    script_lines,
)
from ascend_nb.widgets.shared.explorer import Explorer
from ascend_nb.views.api import templates
from ascend_nb.widgets.shared.controls import box
from ascend_nb.widgets.shared.panes import ViewPane
from ascend_nb.widgets.dump_config.fields import Field

render = templates(__package__)
_MAIN = ("task", "dump_path", "level", "step", "rank", "summary_mode", "data_mode", "scope", "list")


class DumpConfigEditor(Explorer):
    """Build the config.json of a precision dump, or edit one, and see it checked as you type.

    ``value`` is the config as a dict; the constructor also takes a path. Keys that the form does
    not know are kept. ``check`` is its ConfigCheck, for the ``schema`` and the ``framework``.
    """

    _styles = ("base.css", "sheet.css", "precision.css")

    value = traitlets.Any()
    schema = traitlets.Unicode("current")
    framework = traitlets.Unicode("PyTorch")

    def __init__(
        self,
        value: Mapping[str, Any] | PathLike | None = None,
        *,
        schema: str = "current",
        framework: str = "PyTorch",
    ) -> None:
        super().__init__()
        self.schema, self.framework = schema, framework
        first = {"task": "statistics", "dump_path": "./dump", "level": "mix"}
        self.value = value if isinstance(value, Mapping) else first
        self._file: Path | None = None
        self._file_warning: str | None = None
        self._layout_key: object = None
        self._fields: dict[tuple[str, ...], Field] = {}
        self._build()
        self.observe(self._update, ["value", "schema", "framework"])
        self._update()
        if not isinstance(value, Mapping | None):
            self.load(value)

    @property
    def check(self) -> ConfigCheck:
        """The errors and warnings of ``value``, and of the file that it came from."""
        check = check_config(self.value, self.schema, framework=self.framework)
        check.warnings.extend(filter(None, [self._file_warning]))
        return check

    def load(self, path: PathLike) -> None:
        """Take ``value`` from a config.json."""
        file = as_path(path)
        text = read_text(file, MAX_CONFIG_BYTES)
        try:
            self.value = parse_config(text)
        except AscendError as error:
            raise AscendError(f"Cannot open {file}. {error}") from None
        self._use(file, encoding_error(file, text))

    def save(self, path: PathLike = "config.json") -> None:
        """Write ``value`` as JSON, if it is valid."""
        file, data = as_path(path), self._valid_json()
        with replacing(file) as scratch:
            scratch.write_bytes(data)
        self._use(file, None)

    def _use(self, file: Path, warning: str | None) -> None:
        self._file, self._file_warning, self._path.value = file, warning, str(file)
        self._update()

    @traitlets.validate("value")
    def _copied(self, proposal: Any) -> dict[str, Any]:
        return as_config(proposal["value"])

    @traitlets.validate("schema", "framework")
    def _known(self, proposal: Any) -> str:
        if proposal["trait"].name == "schema":
            return Schema.of(proposal["value"], self.framework).edition
        return Schema.of(self.schema, proposal["value"]).framework

    def _valid_json(self) -> bytes:
        if errors := self.check.errors:
            raise AscendError(f"The config was not written, because it is not valid: {errors[0]}")
        return f"{json.dumps(self.value, indent=2)}\n".encode()

    def _build(self) -> None:
        self._path = ipywidgets.Text("config.json", description="File")
        framework = ipywidgets.Dropdown(description="Framework", options=frameworks())
        edition = ipywidgets.Dropdown(description="Schema", options=EDITIONS)
        traitlets.link((self, "framework"), (framework, "value"))
        traitlets.link((self, "schema"), (edition, "value"))
        self._buttons, self._outcome = ViewPane(self._on_message), ipywidgets.HTML()
        self._report("")
        self._main, self._more = box("anb-fields"), box("anb-fields")
        self._path.observe(self._update, "value")
        form = box(
            "anb-form", self._main, ipywidgets.Accordion([self._more], titles=["More options"])
        )
        self.children = [
            self._stylesheet(),
            box("anb-controls", framework, edition, self._path),
            self._buttons,
            box("anb-config", form, self._outcome),
        ]

    def _update(self, _: object = None) -> None:
        rules = Schema(self.schema, self.framework)
        tasks = rules.active_tasks(self.value)
        if self._layout_key != (rules, tasks):
            self._layout_key = (rules, tasks)
            keys: dict[tuple[str, ...], Key] = {(name,): key for name, key in rules.table().items()}
            keys |= {(task, n): key for task in tasks for n, key in rules.options(task).items()}
            self._lay_out(keys)
        for (*section, name), field in self._fields.items():
            holder = self.value.get(section[0]) if section else self.value
            field.show(holder.get(name) if isinstance(holder, dict) else None)
        self._outcome.value = self._static_html()

    def _lay_out(self, keys: dict[tuple[str, ...], Key]) -> None:
        """A field that stays is kept, so that it keeps the focus."""
        kept = {path: field for path, field in self._fields.items() if keys.get(path) == field.key}
        self._fields = {
            path: kept.get(path) or Field(path[-1], key, partial(self._set, path))
            for path, key in keys.items()
        }
        for holder, is_main in ((self._main, True), (self._more, False)):
            holder.children = [
                f.widget for path, f in self._fields.items() if (path[-1] in _MAIN) == is_main
            ]

    def _set(self, path: tuple[str, ...], value: Any) -> None:
        """Change one key and no other. None takes the key out."""
        config = holder = as_config(self.value)
        if len(path) > 1:
            inner = config.get(path[0])
            holder = config[path[0]] = inner if isinstance(inner, dict) else {}
        holder[path[-1]] = value
        if value is None:
            del holder[path[-1]]
        self.value = {name: each for name, each in config.items() if each or each is not holder}

    def _on_message(self, message: dict[str, Any], _: list[Any]) -> None:
        actions: dict[str, tuple[Callable[[], None], str]] = {
            "open": (lambda: self.load(self._path.value), f"Opened {self._path.value}"),
            "save": (self._save_as_typed, f"Saved {self._path.value}"),
            "download": (
                lambda: self._buttons.download(message, "config.json", self._valid_json()),
                "",
            ),
        }
        act, done = actions[message["action"]]
        try:
            act()
            self._report(done)
        except AscendError as error:
            self._report("", error)

    def _save_as_typed(self) -> None:
        file = as_path(self._path.value)
        with os_errors("write", file):
            if file != self._file and file.exists():
                raise AscendError(f"{file} is there already. Open it first, or give another name.")
        self.save(file)

    def _report(self, status: str, error: AscendError | None = None) -> None:
        self._buttons.html = render("config_buttons", status=status, error=error)

    def _static_html(self) -> str:
        return render(
            "config",
            check=self.check,
            text=json.dumps(self.value, indent=2, ensure_ascii=False)
            .encode(errors="replace")
            .decode(),
            script=script_lines(self.framework, self._path.value),
        )

    def __repr__(self) -> str:
        return f"<DumpConfigEditor: {'valid' if self.check.ok else 'not valid'}>"
