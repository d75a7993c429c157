"""Telling Chinese text from English."""

import re

_SMALL = (
    "the|is|are|was|were|of|an|to|with|has|have|not|no|its|it|that|this|than|by|from|at|on|be|"
    "does|did|can|cannot|you|your|each|only|so|but|more"
)
_SENTENCE = re.compile(
    rf"(?<![\w.=-])(?:(?:{_SMALL}) [a-z]{{2,}}|[a-z]{{2,}} (?:{_SMALL}))(?![\w.=(-])", re.IGNORECASE
)


def english_in(text):
    """Each place where one of English's small words stands beside another word."""
    text = " ".join(text.split())
    return [text[max(m.start() - 30, 0) : m.end() + 30] for m in _SENTENCE.finditer(text)]


def chinese_in(text):
    """The Chinese characters of the text."""
    return re.findall("[\u4e00-\u9fff]", text)
