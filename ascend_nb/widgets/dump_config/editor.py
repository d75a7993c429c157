"""A form for the config.json of a precision dump."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import ipywidgets
import traitlets

from ascend_nb.common.files import (
    PathLike,
    as_path,
    check_replaceable,
    os_errors,
    read_text,
    replacing,
)
from ascend_nb.errors import AscendError
from ascend_nb.locale import marked, tr
from ascend_nb.precision import ConfigCheck, check_config
from ascend_nb.precision.api import (
    EDITIONS,
    MAX_CONFIG_BYTES,
    Key,
    Schema,
    as_config,
    encoding_error,
    framework_of,
    frameworks,
    parse_config,
    script_lines,
)
from ascend_nb.views.api import templates
from ascend_nb.widgets.dump_config.fields import Field
from ascend_nb.widgets.shared.controls import box, reveal
from ascend_nb.widgets.shared.explorer import Explorer
from ascend_nb.widgets.shared.panes import Message

render = templates(__package__)
_MAIN = ("task", "dump_path", "level", "step", "rank", "summary_mode", "data_mode", "scope", "list")
_BOX = marked("Config")
_OPENED = marked("Opened {file}. It is checked as a {framework} config.")
_SAVED = marked("Saved {file}. It is checked as a {framework} config.")


class _Default(str):
    """Tells an argument that was left out from the same word given on purpose."""


_PYTORCH = _Default("PyTorch")


class _WouldOverwriteError(AscendError):
    """Saving would lose what a file holds. The form then offers to replace it."""


class _Stored(NamedTuple):
    """The file that was last opened or saved, as it was then."""

    file: Path
    text: str
    value: dict[str, Any]
    status: str
    warning: str | None = None

    def is_on_disk(self) -> bool:
        try:
            return self.file.is_file() and read_text(self.file, MAX_CONFIG_BYTES) == self.text
        except (AscendError, OSError):
            return False


class DumpConfigEditor(Explorer):
    """Build the config.json of a precision dump, or edit one, and see it checked as you type.

    ``value`` is the config as a dict; the constructor also takes a path. Keys that the form does
    not know are kept. ``check`` is its ConfigCheck, for the ``schema`` and the ``framework``.
    ``error`` is the AscendError of a refused Open, Save or Download, or None.
    """

    _styles = ("widgets/dump_config/config.css",)

    value = traitlets.Any()
    schema = traitlets.Unicode("current")
    framework = traitlets.Unicode("PyTorch")

    def __init__(
        self,
        value: Mapping[str, Any] | PathLike | None = None,
        *,
        schema: str = "current",
        framework: str = _PYTORCH,
    ) -> None:
        super().__init__()
        self.schema, self.framework = schema, str(framework)
        first = {"task": "statistics", "dump_path": "./dump", "level": "mix"}
        self.value = value if isinstance(value, Mapping) else first
        self._stored: _Stored | None = None
        self._before_open: tuple[dict[str, Any], str] | None = None
        self._layout_key: object = None
        self._fields: dict[tuple[str, ...], Field] = {}
        self._path = ipywidgets.Text("config.json", description=tr("File"))
        if not isinstance(value, Mapping | None):
            self._read(value, keeps_framework=framework is not _PYTORCH)
        self._build()

    @property
    def check(self) -> ConfigCheck:
        """The errors and warnings of ``value``, and of the file that it came from."""
        check = check_config(self.value, self.schema, framework=self.framework)
        check.warnings.extend(filter(None, [self._stored.warning] if self._stored else []))
        return check

    def load(self, path: PathLike) -> None:
        """Take ``value`` from a config.json, and switch to the ``framework`` that it fits best."""
        with self._quietly():
            self._read(path)
        self._change()

    def save(self, path: PathLike = "config.json") -> None:
        """Write ``value`` as JSON, if it is valid."""
        file, data = as_path(path), self._valid_json()
        with replacing(file) as scratch:
            scratch.write_bytes(data)
        self._stored = _Stored(file, data.decode(), as_config(self.value), _SAVED)
        self._before_open, self._path.value = None, str(file)
        self._change()

    def _read(self, path: PathLike, *, keeps_framework: bool = False) -> None:
        file = as_path(path)
        text = read_text(file, MAX_CONFIG_BYTES)
        try:
            self.value = config = parse_config(text)
        except AscendError as error:
            raise AscendError(tr("Cannot open {file}. {cause}", file=file, cause=error)) from None
        if not keeps_framework:
            self.framework = framework_of(config, self.schema, self.framework)
        self._stored = _Stored(file, text, config, _OPENED, encoding_error(file, text))
        self._before_open, self._path.value = None, str(file)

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
            raise AscendError(
                tr("The config was not written, because it is not valid: {cause}", cause=errors[0])
            )
        return f"{json.dumps(self.value, indent=2)}\n".encode()

    def _build(self) -> None:
        framework = ipywidgets.Dropdown(description=tr("Framework"), options=frameworks())
        edition = ipywidgets.Dropdown(
            description=tr("Schema"),
            options=list(zip((tr("current"), tr("legacy")), EDITIONS, strict=True)),
        )
        traitlets.link((self, "framework"), (framework, "value"))
        traitlets.link((self, "schema"), (edition, "value"))
        self._buttons, self._outcome = self._pane(is_result=False), self._pane(is_result=False)
        self._main, self._more = box("anb-fields"), box("anb-fields")
        self._path.observe(self._changed, "value")
        form = box(
            "anb-form", self._main, ipywidgets.Accordion([self._more], titles=[tr("More options")])
        )
        # The fields come and go with the task, so the draft is the whole config, in a hidden box.
        whole = ipywidgets.Textarea()
        traitlets.dlink((self, "value"), (whole, "value"), _as_text)
        reveal(whole, False)
        self._start(
            box("anb-controls", framework, edition, self._path),
            self._buttons,
            self._alert,
            box("anb-config", form, self._outcome),
            whole,
            inputs=("value", "schema", "framework"),
            boxes={_BOX: (whole, "value")},
        )

    def _draft_context(self) -> Message:
        return {"schema": self.schema, "framework": self.framework, "file": self._path.value}

    def _take_draft(self, texts: dict[str, str], context: Message) -> None:
        with self.hold_trait_notifications():
            self.schema, self.framework = context["schema"], context["framework"]
            self.value = json.loads(texts[_BOX])
        self._before_open, self._path.value = None, context["file"]
        self._update()
        for field in self._fields.values():  # for what was typed while no kernel answered
            if field.draft_name in texts:
                field.control.value = texts[field.draft_name]

    def _update(self) -> None:
        rules = Schema(self.schema, self.framework)
        tasks = rules.active_tasks(self.value)
        if self._layout_key != (rules, tasks):
            self._layout_key = (rules, tasks)
            keys: dict[tuple[str, ...], Key] = {(name,): key for name, key in rules.table().items()}
            keys |= {(task, n): key for task in tasks for n, key in rules.options(task).items()}
            self._lay_out(keys)

    def _draw(self) -> None:
        for (*section, name), field in self._fields.items():
            holder = self.value.get(section[0]) if section else self.value
            field.show(holder.get(name) if isinstance(holder, dict) else None)
        self._outcome.html = self._static_html()
        self._buttons.html = render(
            "config_buttons",
            status=self._status(),
            can_replace=isinstance(self._refusal, _WouldOverwriteError),
            can_undo=self._before_open and self._stored and self._stored.value == self.value,
        )

    def _typed_file(self) -> _Stored | None:
        """What is known of the file in the File box, under any spelling of its path."""
        try:
            is_same = self._stored and as_path(self._path.value).samefile(self._stored.file)
        except (AscendError, OSError):
            return None
        return self._stored if is_same else None

    def _status(self) -> str:
        if self._refusal or not (stored := self._typed_file()):
            return ""
        if not stored.is_on_disk():
            return tr("{file} has changed on disk.", file=stored.file)
        if json.dumps(stored.value, sort_keys=True) != json.dumps(self.value, sort_keys=True):
            return tr("The form has changes that are not saved.")
        return tr(stored.status, file=stored.file, framework=self.framework)

    def _lay_out(self, keys: dict[tuple[str, ...], Key]) -> None:
        """A field that stays is kept, so that it keeps the focus."""
        kept = {path: field for path, field in self._fields.items() if keys.get(path) == field.key}
        self._fields = {
            path: kept.get(path) or Field(path, key, partial(self._set, path))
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

    def _on_open(self, _: str) -> None:
        before = self.value, self.framework
        self._read(self._path.value)
        self._before_open = before if before[0] != self.value else None

    def _on_undo(self, _: str) -> None:
        if self._before_open:
            (self.value, self.framework), self._before_open = self._before_open, None

    def _on_save(self, _: str) -> None:
        file, stored = as_path(self._path.value), self._typed_file()
        self._valid_json()  # These two refusals come before the offer to replace the file.
        check_replaceable(file)
        with os_errors("write", file):
            if file.is_file() and not (stored and stored.is_on_disk()):
                if stored:
                    problem = tr("{file} has changed on disk, so nothing was saved.", file=file)
                else:
                    problem = tr("{file} already exists, so nothing was saved.", file=file)
                advice = tr('Press "Replace the file" to overwrite it, or give another name.')
                raise _WouldOverwriteError(f"{problem} {advice}")
        self.save(file)

    def _on_replace(self, _: str) -> None:
        self.save(self._path.value)

    def _on_download(self, _: str) -> None:
        self._download("config.json", self._valid_json())

    def _static_html(self) -> str:
        return render(
            "config",
            check=self.check,
            text=_as_text(self.value),
            script=script_lines(self.framework, self._path.value),
        )

    def __repr__(self) -> str:
        verdict = tr("The config is valid.") if self.check.ok else tr("The config is not valid.")
        return f"<DumpConfigEditor: {verdict}>"


def _as_text(config: dict[str, Any]) -> str:
    return json.dumps(config, indent=2, ensure_ascii=False).encode(errors="replace").decode()
