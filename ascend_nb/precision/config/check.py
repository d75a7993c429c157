"""Checking a config.json as msprobe would, before the run starts."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ascend_nb.common.files import PathLike, as_path, os_errors, read_text
from ascend_nb.common.html import bullets, page, tagged
from ascend_nb.errors import AscendError, listing, near_matches
from ascend_nb.locale import tr
from ascend_nb.precision.config.schema import Key, Schema, expected, fits, frameworks, shown

MAX_CONFIG_BYTES = 2**22
_MODULE_NAME = r"(Cell|Module)\..*\.(forward|backward)\.\d+"
_MINDSPORE_NAME = re.compile(r'"(Cell|Mint|MintFunctional|Primitive|Jit)\.|"MindSpore"')
_EXAMPLES = {"L0": "Module.fc1.Linear.forward.0", "L1": "Functional.linear.0.forward"}


@dataclass(frozen=True)
class ConfigCheck:
    """``errors`` would stop the dump. ``warnings`` name settings that are ignored or changed."""

    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether there is no error."""
        return not self.errors

    def __repr__(self) -> str:
        lines = [tr("The config is valid.") if self.ok else tr("The config is not valid.")]
        lines += [tr("error: {message}", message=each) for each in self.errors]
        lines += [tr("warning: {message}", message=each) for each in self.warnings]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        title, *lines = repr(self).splitlines()
        return page(tagged("b", title), bullets(lines))


def check_config(
    path_or_dict: PathLike | Mapping[str, Any],
    schema: str = "current",
    *,
    framework: str = "PyTorch",
) -> ConfigCheck:
    """Check a dump's config.json, or its content, against the "current" or the "legacy" schema.

    ``framework`` is "PyTorch" or "MindSpore". Paths in the config are looked for on this machine.
    """
    rules, check = Schema.of(schema, framework), ConfigCheck()
    text = None
    if not isinstance(path_or_dict, Mapping | list):
        text = read_text(file := as_path(path_or_dict), MAX_CONFIG_BYTES)
        check.errors.extend(filter(None, [encoding_error(file, text)]))
    try:
        config = as_config(path_or_dict) if text is None else parse_config(text)
    except AscendError as error:
        return ConfigCheck([*check.errors, str(error)])
    errors_of_the_file = len(check.errors)
    keys, tasks = rules.table(), rules.active_tasks(config)
    sections = {*keys["task"]["values"]}
    if isinstance(load := config.get("load"), dict) and not load.get("dump_after_load"):
        keys["dump_path"]["required"] = False  # nothing is written
    _check_object({n: v for n, v in config.items() if n not in sections}, keys, "", rules, check)
    for name, inner in rules.data.get("objects", {}).items():
        if isinstance(config.get(name), dict):
            _check_object(config[name], inner, f"{name}.", rules, check)
    for task in (name for name in config if name in sections):
        if not tasks:  # the error on task says it all
            break
        if task not in tasks:
            check.warnings.append(tr("{task} is ignored, because it is not the task.", task=task))
        elif isinstance(config[task], dict):
            _check_object(config[task], rules.options(task), f"{task}.", rules, check)
        else:
            check.errors.append(
                tr(
                    "{task} must be an object of options, not {value}.",
                    task=task,
                    value=shown(config[task]),
                )
            )
    if "tasks" in keys and config.get("task") and config.get("tasks"):
        check.warnings.append(tr("tasks is ignored, because task is given."))
    if len(check.errors) == errors_of_the_file and rules.edition == "current":
        task, level = tasks[0], config.get("level") or keys["level"]["default"]
        options = {n: v for n, v in config.get(task, {}).items() if n in rules.options(task)}
        options["summary_mode"] = config.get(task, {}).get("summary_mode")  # read in every task
        check.errors.extend(_conflicts(config, task, level, options, rules))
        check.warnings.extend(_cautions(config, task, level))
    return check


def framework_of(config: dict[str, Any], schema: str, preferred: str) -> str:
    """The framework that a config fits best, since the file itself does not say."""
    named = "MindSpore" if _MINDSPORE_NAME.search(json.dumps(config)) else None

    def misfit(framework: str) -> tuple[int, bool, int, bool]:
        check = check_config(config, schema, framework=framework)
        return len(check.errors), framework != named, len(check.warnings), framework != preferred

    return min(frameworks(), key=misfit)


def is_a_config(path: Path) -> bool:
    """By its name or its keys. A dump.json names its task too, but it also holds data."""
    if path.name.lower() == "config.json":
        return True
    try:
        is_json = ".json" in path.name.lower() and path.is_file()
        keys = set(parse_config(read_text(path, MAX_CONFIG_BYTES)) if is_json else ())
    except (AscendError, OSError):
        return False
    return bool(keys & {"task", "dump_path"}) and not keys & {"data", "dump_data_dir"}


def encoding_error(file: Path, text: str) -> str | None:
    """msprobe reads the file as UTF-8 with ``json.load``, which refuses a byte order mark too."""
    with os_errors("read", file):
        is_utf8 = not file.is_file() or file.read_bytes() == text.removeprefix("\ufeff").encode()
    if is_utf8 and "\0" not in text:  # UTF-16 without a mark looks like ASCII with zeros
        return None
    return tr(
        "msprobe cannot read {file}, because it is not plain UTF-8. Save it as UTF-8 without "
        "a byte order mark (BOM).",
        file=file.name,
    )


def parse_config(text: str) -> dict[str, Any]:
    try:
        return as_config(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise AscendError(tr("The config is not JSON: {cause}.", cause=error)) from None


def as_config(value: Any) -> dict[str, Any]:
    """A copy, as it would be read back from a file."""
    if not isinstance(value, Mapping):
        raise AscendError(tr("The config must be a JSON object, in braces."))
    try:
        config: dict[str, Any] = json.loads(json.dumps(dict(value)))
    except (TypeError, ValueError, RecursionError) as error:
        raise AscendError(
            tr("The config cannot be written as JSON: {cause}.", cause=error)
        ) from None
    return config


def _check_object(
    values: dict[str, Any], keys: dict[str, Key], prefix: str, rules: Schema, check: ConfigCheck
) -> None:
    for name, key in keys.items():
        value, path = values.get(name), prefix + name
        if key.get("required") and value in (None, ""):
            check.errors.append(
                tr("{name} is required. {rule}", name=path, rule=expected(path, key))
            )
        elif name in values and not fits(key, value):
            words = value if isinstance(value, list) else [value]
            retired = [word for word in rules.data.get("retired_values", ()) if word in words]
            said = [expected(path, key), tr("It is now {value}.", value=shown(value))]
            said += [
                tr("{value} belongs to the legacy schema.", value=each) for each in retired[:1]
            ]
            is_unchecked = prefix.removesuffix(".") in key.get("unchecked", ())
            (check.warnings if is_unchecked else check.errors).append(" ".join(said))
        elif name in values and key.get("unread"):
            check.warnings.append(
                tr(
                    "{name} is ignored: this version of msprobe accepts it, but never reads it.",
                    name=path,
                )
            )
    check.warnings.extend(
        _why_ignored(name, prefix, keys, rules) for name in values if name not in keys
    )


def _why_ignored(name: str, prefix: str, keys: dict[str, Key], rules: Schema) -> str:
    legacy, options = Schema("legacy", rules.framework), rules.table("options")
    path = f"{prefix}{name:.80}"
    if name == "framework":
        return tr("{name} is ignored: the import in the script chooses the framework.", name=path)
    if tasks := options.get(name, {}).get("tasks"):
        return tr(
            "{name} is ignored here. It belongs in the object of one of these tasks: {tasks}.",
            name=path,
            tasks=listing(tasks),
        )
    if name in rules.table():
        return tr("{name} is ignored here. It belongs at the top level.", name=path)
    if name in {*legacy.table(), *legacy.table("options"), *legacy.table()["task"]["values"]}:
        return tr("{name} is no longer supported, and is ignored.", name=path)
    return tr("{name} is not a known key, and is ignored.", name=path) + near_matches(name, keys)


def _conflicts(
    config: dict[str, Any], task: str, level: str, options: dict[str, Any], rules: Schema
) -> Iterator[str]:
    scope, names, modes = (options.get(name) or [] for name in ("scope", "list", "data_mode"))
    level = "mix" if task == "structure" and level != "L0" else level
    if level == "L2" and rules.framework == "PyTorch":
        if task != "tensor" or len(names) != 1 or scope:
            yield tr(
                "level L2 needs the task tensor, exactly one name in tensor.list, and no scope."
            )
    elif scope:
        api = rf"({'|'.join(rules.data['api_prefixes'])})\..*\.\d+\.(forward|backward)"
        pattern = {"L0": _MODULE_NAME, "L1": api, "mix": f"{_MODULE_NAME}|{api}"}.get(level, ".*")
        is_named = len(scope) == 2 and all(re.fullmatch(pattern, name[:1000]) for name in scope)
        kinds = {name.startswith(("Module.", "Cell.")) for name in scope}
        if not is_named or (len(kinds) > 1 and level != "mix"):
            yield tr(
                "{task}.scope must be empty or two full names, the first and the last. It is "
                "{value}. At level {level}, names look like this: {example}.",
                task=task,
                value=shown(scope),
                level=level,
                example=_EXAMPLES.get(level, listing(_EXAMPLES.values())),
            )
    if config.get("async_dump"):
        summary = options.get("summary_mode")
        if summary == "md5" or (isinstance(summary, list) and "md5" in summary):
            yield tr("async_dump must be false while {task}.summary_mode is md5.", task=task)
        if task == "tensor" and not names and level != "debug":
            yield tr(
                "async_dump with the task tensor needs a name in tensor.list, or the level debug."
            )
    if task == "nan_check" and level != "L1":
        yield tr("level must be L1 for the task nan_check, not {value}.", value=shown(level))
    if task == "nan_check" and "input" in modes and "output" not in modes:
        yield tr("nan_check.data_mode must have output as well as input.")


def _cautions(config: dict[str, Any], task: str, level: str) -> Iterator[str]:
    if task == "structure" and level not in ("L0", "mix"):
        yield tr(
            "level {level} becomes mix, because the task structure needs L0 or mix.", level=level
        )
    if task == "nan_check":
        yield tr("The task nan_check needs torch_npu.")
    if task == "acc_check":
        yield tr("The task acc_check is for the command msprobe acc_check, not for a script.")
    if config.get("precision") == "high":
        yield tr("With precision high, the dump has no mean and no norm.")


def script_lines(framework: str, path: str = "config.json") -> str:
    """What to add to a training script."""
    comment = tr("your training step")
    return (
        f"from msprobe.{framework.lower()} import PrecisionDebugger\n\n"
        f"debugger = PrecisionDebugger(config_path={json.dumps(path, ensure_ascii=False)})\n"
        "for batch in loader:\n"
        "    debugger.start(model)\n"
        f"    ...  # {comment}\n"
        "    debugger.stop()\n"
        "    debugger.step()\n"
    )
