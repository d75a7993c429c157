"""Reading, updating and checking the Chinese catalogues."""

import io
from string import Formatter

from babel.messages import Catalog, pofile

from translations.source import PACKAGE, templates

FOLDER = PACKAGE / "locale" / "zh"
HEADER = "# Chinese text of ascend_nb. The translation is model-written."


def messages(catalog):
    return list(catalog)[1:]  # the first is the header


def key(message):
    return message.context, message.id


def chinese(message):
    return message.string if isinstance(message.string, str) else message.string[0]


def read():
    paths = sorted(FOLDER.glob("*.po"))
    return {path.stem: pofile.read_po(io.BytesIO(path.read_bytes())) for path in paths}


def update(domains=(), added=None):
    """Write the catalogues again. A message keeps the translation that it has in any of them."""
    old, new = read(), templates(domains)
    known = {key(m): chinese(m) for name in old for m in messages(old[name]) if chinese(m)}
    known |= added or {}
    for name in {*domains, *new} if domains else {*old, *new}:
        path = FOLDER / f"{name}.po"
        if name not in new:
            path.unlink(missing_ok=True)
            continue
        catalog = Catalog("zh", header_comment=HEADER, project="ascend_nb", fuzzy=False)
        catalog.mime_headers = [("POT-Creation-Date", "2026-12-29 00:00+0000")]  # for short diffs
        catalog.version = catalog.msgid_bugs_address = catalog.last_translator = ""
        catalog.language_team, catalog.revision_date = "", catalog.creation_date
        for message in messages(new[name]):
            text = known.get(key(message), "")
            message.string = (text,) if message.pluralizable else text
            message.flags.discard("python-format")  # Babel takes "80% of" for a placeholder
            catalog[message.id] = message
        with path.open("wb") as file:
            pofile.write_po(file, catalog, width=None, include_lineno=False)


def placeholders(text):
    try:
        return {name for _, name, _, _ in Formatter().parse(text) if name}
    except ValueError:  # a lone brace, in text that takes no values
        return set()


def faults(domains=()):
    """What is missing, stale or wrong in the catalogues, as sentences."""
    old, new = read(), templates(domains)
    first = {key(m): chinese(m) for name in reversed(old) for m in messages(old[name])}
    for name in domains or sorted({*old, *new}):
        wanted = {key(message) for message in messages(new.get(name, Catalog()))}
        held = {key(message): message for message in messages(old.get(name, Catalog()))}
        for found in wanted - {k for k, m in held.items() if chinese(m) and not m.fuzzy}:
            yield f"{name}.po has no translation of {found[1]!r}."
        for found, message in held.items():
            english = message.id[-1] if message.pluralizable else message.id
            if found not in wanted:
                yield f"{name}.po translates {english!r}, which the source no longer has."
            elif chinese(message) and placeholders(chinese(message)) != placeholders(english):
                yield f"{name}.po changes the placeholders of {english!r}."
            elif chinese(message) != first[found]:
                yield f"{name}.po and another catalogue differ on {english!r}. Agree, or use trc."
