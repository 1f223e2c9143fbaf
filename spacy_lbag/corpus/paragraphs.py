"""The texts of a file: its lines, its wrapped blocks, or the ``text`` of its JSON objects."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from ..errors import InputError
from .data_file import DataFile
from .formats import TEXT
from .json_items import UNWRITABLE, json_items
from .lines import Line

logger = logging.getLogger(__name__)

LONGEST_PARAGRAPH = 100_000
"""In characters. A whole corpus on one line must not become one Doc."""

_BEST_CUTS = [re.compile(rf".*{end}", re.DOTALL) for end in (r"(?:\w\w[.!?।]\s|。)", r"\s")]
_INNER_STOP = re.compile(r"\w\w[.!?।]\s+\S")
_SAMPLED_LINES = 400
_WRAPPING_WIDTHS = range(40, 161)
_LEAST_WRAPPED_LINES = 3


class Text(NamedTuple):
    line: int
    content: str
    gap: str = ""  # the whitespace that follows it in the file
    opens: str = ""  # `newdoc`, `newpar`, or nothing


def read_paragraphs(file: DataFile) -> Iterator[str]:
    return (text.content for text in read_texts(file))


def read_texts(file: DataFile) -> Iterator[Text]:
    """Yield a text file's units. A paragraph that is too long comes in pieces."""
    layout = _plain_layout(file) if file.text_format == TEXT else file.text_format
    if layout in ("json", "jsonl"):
        texts = _json_texts(file)
    elif layout == "wrapped":
        texts = _unwrapped(file.lines())
    else:
        texts = _lines(file.lines(), are_paragraphs=layout == "paragraphs")
    for line, content, gap, opens in texts:
        start = 0
        while start < len(content):
            end = len(content) if layout in ("sentences", "tokens") else _piece_end(content, start)
            if (piece := content[start:end]).strip():
                yield Text(line, piece, gap * (end == len(content)), opens * (start == 0))
            start = end


def _piece_end(text: str, start: int) -> int:
    """Prefer the end of a sentence, and then that of a word."""
    limit = start + LONGEST_PARAGRAPH
    if limit >= len(text):
        return len(text)
    matches = (cut.match(text, start + LONGEST_PARAGRAPH // 2, limit) for cut in _BEST_CUTS)
    return next((match.end() for match in matches if match), limit)


def _plain_layout(file: DataFile) -> str:
    """Lines are joined only if they are full, and sentences both end in them and run across."""
    lines = [line.rstrip()[:1000] for _, line in islice(file.lines(), _SAMPLED_LINES)]
    breaks = [(line, after.split()[0]) for line, after in pairwise(lines) if line and after]
    run_on = sum(
        (line[-1].isalnum() or line[-1] == ",") and word[0].isalpha() and not word[0].isupper()
        for line, word in breaks
    )
    if 4 * run_on <= len(breaks) or not any(line.endswith((*".!?।。",)) for line in lines):
        return "paragraphs"
    width = sorted(len(line) for line, _ in breaks)[len(breaks) * 9 // 10]
    full = sum(len(line) + 1 + len(word) > 0.85 * width for line, word in breaks)
    is_filled = len(breaks) >= _LEAST_WRAPPED_LINES and full > 0.8 * len(breaks)
    if is_filled and width in _WRAPPING_WIDTHS and any(map(_INNER_STOP.search, lines)):
        logger.info("%s: the lines are wrapped, so only a blank line ends a paragraph", file.path)
        return "wrapped"
    logger.warning(
        "%s: each line is read as a paragraph, but some seem to end inside a sentence; "
        "say --format wrapped to join them, or --format paragraphs",
        file.path,
    )
    return "paragraphs"


def _lines(lines: Iterable[Line], are_paragraphs: bool) -> Iterator[Text]:
    waiting, gap = None, ""
    for number, line in lines:
        if not line.strip():
            gap += line + "\n"
            continue
        opens = "newpar" * (are_paragraphs or not waiting or gap != "\n")
        if waiting:
            yield waiting._replace(gap=gap)
        waiting, gap = Text(number, line if waiting else gap + line, "", opens), "\n"
    if waiting:
        yield waiting._replace(gap=gap)


def _unwrapped(lines: Iterable[Line]) -> Iterator[Text]:
    first, content, opens = 0, "", ""
    for text in _lines(lines, are_paragraphs=False):
        if not content:
            first, opens = text.line, text.opens
        content += text.content + text.gap
        if text.gap != "\n" or len(content) > LONGEST_PARAGRAPH:
            end = _piece_end(content, 0) if text.gap == "\n" else len(content)
            yield Text(first, content[:end], "", opens)
            first, content, opens = text.line, content[end:], ""
    yield Text(first, content, "", opens)


def _json_texts(file: DataFile) -> Iterator[Text]:
    repaired = 0
    for number, item in json_items(file):
        content = item.get("text") if isinstance(item, dict) else item
        if not isinstance(content, str):
            raise InputError('expected a JSON object with a "text" string', file.path, number)
        # A tweet that was cut short may end in half an emoji.
        content, count = UNWRITABLE.subn("\ufffd", content)
        repaired += count
        yield Text(number, content, "", "newdoc")
    if repaired:
        message = "%s: %d characters, NULs or halves of surrogate pairs, were replaced by U+FFFD"
        logger.warning(message, file.path, repaired)
