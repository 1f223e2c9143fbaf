"""The paragraphs of a text file: its lines, its wrapped blocks, or its JSON objects' texts."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from pathlib import Path

from ..errors import InputError
from .data_file import DataFile
from .lines import Line, is_named

logger = logging.getLogger(__name__)

LONGEST_PARAGRAPH = 100_000
"""In characters. A whole corpus on one line must not become one Doc."""

_JSON_OBJECT = re.compile(r'\s*\{\s*"[^"]*"\s*:')
_BEST_CUTS = [re.compile(rf".*{end}", re.DOTALL) for end in (r"(?:\w\w[.!?।]\s|。)", r"\s")]
_SAMPLED_LINES = 400
_WRAPPING_WIDTHS = range(40, 161)
_LEAST_WRAPPED_LINES = 3


def read_paragraphs(file: DataFile) -> Iterator[str]:
    """Yield a text file's paragraphs. One that is too long comes in pieces."""
    sample = [line for _, line in islice(file.lines(), _SAMPLED_LINES)]
    lines = ((number, line) for number, line in file.lines() if line.strip())
    if is_named(file.path, ".jsonl") or _JSON_OBJECT.match(next(filter(str.strip, sample), "")):
        texts: Iterable[str] = (_text_field(line, file.path, number) for number, line in lines)
    elif _is_wrapped(sample):
        logger.info("%s: the lines are wrapped, so only a blank line ends a paragraph", file.path)
        texts = _unwrapped(file.lines())
    else:
        texts = (line for _, line in lines)
    for text in texts:
        start = 0
        while start < len(text):
            piece = text[start : (end := _piece_end(text, start))]
            start = end
            if piece.strip():
                yield piece


def _piece_end(text: str, start: int) -> int:
    """Prefer the end of a sentence, and then that of a word."""
    limit = start + LONGEST_PARAGRAPH
    if limit >= len(text):
        return len(text)
    matches = (cut.match(text, start + LONGEST_PARAGRAPH // 2, limit) for cut in _BEST_CUTS)
    return next((match.end() for match in matches if match), limit)


def _is_wrapped(lines: list[str]) -> bool:
    """Wrapped lines are nearly full, and break off in the middle of a sentence."""
    inner = [
        (line.rstrip(), after.split()[0])
        for line, after in pairwise(lines)
        if line.strip() and after.strip()
    ]
    if len(inner) < _LEAST_WRAPPED_LINES:
        return False
    width = sorted(len(line) for line, _ in inner)[len(inner) * 9 // 10]
    full = sum(len(line) + 1 + len(word) > 0.85 * width for line, word in inner)
    broken = sum(line[-1].isalnum() or line[-1] == "," for line, _ in inner)
    return width in _WRAPPING_WIDTHS and full > 0.8 * len(inner) and 2 * broken > len(inner)


def _unwrapped(lines: Iterable[Line]) -> Iterator[str]:
    text = ""
    for _, line in lines:
        text += line + "\n"
        if not line.strip() or len(text) > LONGEST_PARAGRAPH:
            end = _piece_end(text, 0) if line.strip() else len(text)
            yield text[:end]
            text = text[end:]
    yield text


def _text_field(line: str, path: Path, number: int) -> str:
    try:
        text = json.loads(line)["text"]
        text.encode()
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError('expected a JSON object with a "text" string', path, number) from None
    return text
