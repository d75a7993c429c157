"""The messages in the source, gathered into one catalogue for each package."""

import ast
import re
import tomllib
from collections import defaultdict
from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import extract_from_file

PACKAGE = Path(__file__).parents[1] / "ascend_nb"
KEYWORDS = {"tr": (1,), "trn": (1, 2), "trc": ((1, "c"), 2), "marked": (1,)}
OPTIONS = {"extensions": "jinja2.ext.do", "silent": "false", "parse_template_string": True}


def from_python(file, *unused, options):
    """Babel's own reader of Python loses a message that is nested in another one's values."""
    for node in ast.walk(ast.parse(file.read())):
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in KEYWORDS:
            words = [arg.value if isinstance(arg, ast.Constant) else None for arg in node.args]
            yield node.lineno, node.func.id, tuple(words), []
        elif "translated_help" in map(ast.unparse, getattr(node, "decorator_list", ())):
            yield node.lineno, "tr", ast.get_docstring(node), []


def texts(value, keys, is_wanted=False):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from texts(inner, keys, is_wanted or key in keys)
    elif isinstance(value, list):
        for inner in value:
            yield from texts(inner, keys, is_wanted)
    elif isinstance(value, str) and value and is_wanted:
        yield value


def from_toml(file, *unused, options):
    """The text under the keys that the file lists, as in `# Translated: title, advice`."""
    text = file.read().decode()
    keys = re.findall(r"\w+", " ".join(re.findall(r"^# Translated: (.*)", text, re.MULTILINE)))
    return ((0, "tr", message, []) for message in texts(tomllib.loads(text), keys))


def from_sheet(file, *unused, options):
    """The comment after each definition, which is its meaning."""
    meanings = re.findall(r"^\w.*?  # (.*\S)", file.read().decode(), re.MULTILINE)
    return ((0, "tr", message, []) for message in meanings)


METHODS = {
    ".py": from_python,
    ".js": "javascript",
    ".html": "jinja2",
    ".toml": from_toml,
    ".sheet": from_sheet,
}


def domain(path):
    """A file's catalogue is named after its first two folders, such as profile.readers."""
    folders = [name for name in path.relative_to(PACKAGE).parts[:-1] if name != "data"]
    return ".".join(folders[:2]) or "main"


def templates(domains=()):
    """The untranslated catalogues by their names: those that are named, or all."""
    found = defaultdict(Catalog)
    for path in sorted(PACKAGE.rglob("*"), key=Path.as_posix):
        if path.suffix not in METHODS or (domains and domain(path) not in domains):
            continue
        place = [(path.relative_to(PACKAGE).as_posix(), None)]
        for _, message, _, context in extract_from_file(
            METHODS[path.suffix], path, KEYWORDS, options=OPTIONS
        ):
            found[domain(path)].add(message, locations=place, context=context)
    return dict(found)
