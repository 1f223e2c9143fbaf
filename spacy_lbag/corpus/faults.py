"""What happens to faulty sentences: all are listed, and they are skipped only on request."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..errors import InputError
from .sentence import Sentence

logger = logging.getLogger(__name__)

_MOST_LISTED = 20

Scan = Iterator[Sentence | InputError]
"""A file's sentences, with a fault or several in place of each faulty one."""


class Faults(InputError):
    """Several faults, one to a line. Its own cause, path and line are those of the first."""

    def __init__(self, faults: Sequence[InputError]) -> None:
        super().__init__(faults[0].cause, faults[0].path, faults[0].line)
        self.faults = list(faults)

    def __str__(self) -> str:
        return list_faults(self.faults)


def list_faults(faults: Sequence[InputError]) -> str:
    lines = [str(fault) for fault in faults[:_MOST_LISTED]]
    if len(faults) > _MOST_LISTED:
        lines.append(f"and {len(faults) - _MOST_LISTED:,} more, which `spacy-lbag check` lists")
    return "\n".join(lines)


def in_sentence(fault: InputError, name: str) -> InputError:
    return InputError(f"{fault.cause} (sentence {name})", fault.path, fault.line)


def sound_sentences(
    scan: Iterable[Sentence | InputError], path: Path, skip: bool
) -> Iterator[Sentence]:
    """Yield the sentences. Unless ``skip``, stop at the first fault, and raise them all."""
    faults, count = [], 0
    for item in scan:
        if isinstance(item, InputError):
            faults.append(item)
        elif skip or not faults:
            count += 1
            yield item
    if faults and not (skip and count):
        raise Faults(faults)
    if faults:
        message = "%s\n%s: skipped the sentences of these %d faults, and kept %d"
        logger.warning(message, list_faults(faults), path, len(faults), count)
