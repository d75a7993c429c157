"""The data of the latency model, and the checks of the names that index it."""

import warnings
from functools import cache
from typing import Any

from ascend_nb.common.files import package_data
from ascend_nb.errors import AscendError, listing, near_matches
from ascend_nb.locale import tr

MODEL = package_data("latency/data/model.toml")
MEANING = package_data("latency/data/meaning.toml")
ERRORS = package_data("latency/data/errors.toml")
PIPES: dict[str, dict[str, Any]] = MODEL["pipe"]
PIPE_OF: dict[str, str] = {op: name for name, pipe in PIPES.items() for op in pipe["opcodes"]}
SPACES: tuple[str, ...] = tuple(MODEL["capacity"])
DEFAULT_ARCH = "A2A3"
CALL_PIPE = PIPE_OF["CALL"]
_NAMES = {*PIPE_OF, *MODEL["timeline"]["opcodes_without_pipe"], *MODEL["fallback"]["base_of"]}
_BY_FOLDED = {name.casefold(): name for name in _NAMES}


def read_arch(arch: object, *also: str) -> str:
    """``also`` names the other choices that the caller accepts."""
    if (name := str(arch).strip().upper()) not in MODEL["line"]:
        names = listing([*MODEL["line"], *also])
        raise AscendError(
            tr("Unknown arch {arch!r:.60}. Use one of {names}.", arch=arch, names=names)
        )
    return name


def read_opcode(op: object) -> str:
    if not isinstance(op, str) or not op.strip():
        raise AscendError(tr('Expected an opcode, such as "ADD", but got {op!r:.60}.', op=op))
    return op


def known_spelling(word: str) -> str:
    """The opcode that a word typed in any case means, or else the word."""
    return word if word in _NAMES else _BY_FOLDED.get(word.casefold(), word)


def unknown_note(op: str, outcome: str) -> str | None:
    """``outcome`` is a marked sentence with the placeholder ``op``."""
    return None if op in _NAMES else tr(outcome, op=op) + near_matches(op, _NAMES)


def warn_if_unknown(op: str, outcome: str, stacklevel: int) -> None:
    if note := unknown_note(op, outcome):
        warnings.warn(note, stacklevel=stacklevel + 1)


@cache
def pipe_of(op: str) -> str | None:
    """The pipe on which a timeline runs an opcode, or None if it drops it."""
    rules = MODEL["timeline"]
    if op in rules["dropped"] or any(part in op for part in rules["dropped_if_containing"]):
        return None
    if "CALL" in op:
        return CALL_PIPE
    if op not in PIPE_OF:
        raise AscendError(
            tr("No pipe runs the opcode {op!r:.60}.", op=op) + near_matches(op, PIPE_OF)
        )
    return PIPE_OF[op]


def source_label(source: str) -> str:
    """Where an op's cost comes from, as it is shown."""
    return tr(MEANING["source_label"][source])


def pipe_label(pipe: str) -> str:
    """A pipe's usual hardware name, with the direction of a copy."""
    return tr(PIPES[pipe]["label"])
