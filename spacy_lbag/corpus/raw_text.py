"""Reading raw text: lines, wrapped paragraphs, or the ``text`` of JSON objects."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple, Protocol

from ..errors import InputError
from .data_file import DataFile, EmptyFileError
from .json_items import UNWRITABLE, json_items
from .lines import Line
from .reading import DEFAULT_READING, TEXT, TEXT_FORMATS, Reading
from .spelling import LINE_END_HYPHENS, SENTENCE_ENDS

logger = logging.getLogger(__name__)

LONGEST_PARAGRAPH = 100_000
"""The limit in characters. A whole corpus on one line must not become one Doc."""
LONGEST_RAW_SENTENCE = 100
"""The limit in words. A longer sentence is split for training."""

_BEST_PIECES = [re.compile(rf".*{end}", re.DOTALL) for end in (r"(?:\w\w[.!?।]\s|。)", r"\s")]
_INNER_STOP = re.compile(r"\w\w[.!?।]\s+\S")
_SAMPLED_LINES = 400
_WRAPPING_WIDTHS = range(40, 161)
_LEAST_WRAPPED_LINES, _LEAST_BROKEN_WORDS = 3, 2
_ENDS_IN_A_HYPHEN = re.compile(rf"[^\W\d][{LINE_END_HYPHENS}]$")
_ATTACHED_MARK = re.compile(r"[^\W\d]{2}[,.;:!?।](?:\s|$)|\S[。、，]")
_SPACED_MARK = re.compile(r"\s[,.。、，।](?:\s|$)")
_STOPS = tuple(SENTENCE_ENDS)


class Text(NamedTuple):
    """A paragraph, sentence or JSON text, with the line on which it starts."""

    line: int
    content: str
    gap: str = ""  # the whitespace that follows it in the file
    opens: str = ""  # `newdoc`, `newpar`, or nothing
    start: int = 0  # its offset in its row's text, or else in its file
    doc_number: int = 1  # its row, from 1
    doc_id: str | None = None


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
    yield from in_pieces(texts, layout)


def in_pieces(texts: Iterable[Text], layout: str) -> Iterator[Text]:
    """Split the texts that are too long, leave out blank ones, and note where each starts."""
    offset = 0
    for text in texts:
        content, start = text.content, 0
        offset = 0 if text.opens == "newdoc" else offset
        while start < len(content):
            end = len(content) if layout in ("sentences", "tokens") else _piece_end(content, start)
            if (piece := content[start:end]).strip():
                gap, opens = text.gap if end == len(content) else "", "" if start else text.opens
                yield text._replace(content=piece, gap=gap, opens=opens, start=offset + start)
            start = end
        offset += len(content) + len(text.gap)


def _piece_end(text: str, start: int) -> int:
    """Return where a piece of a paragraph ends: at best after a sentence, or else after a word."""
    limit = start + LONGEST_PARAGRAPH
    if limit >= len(text):
        return len(text)
    matches = (
        pattern.match(text, start + LONGEST_PARAGRAPH // 2, limit) for pattern in _BEST_PIECES
    )
    return next((match.end() for match in matches if match), limit)


def _plain_layout(file: DataFile) -> str:
    """Return ``wrapped`` or ``paragraphs``.

    Lines are wrapped only if they are full, and sentences both end in them and run across. Words
    that are hyphenated at the lines' ends show it too, however long the lines are.
    """
    lines = [line.rstrip()[:1000] for _, line in islice(file.lines(), _SAMPLED_LINES)]
    breaks = [(line, after.split()[0]) for line, after in pairwise(lines) if line and after]
    broken = sum(
        bool(_ENDS_IN_A_HYPHEN.search(line)) and word[0].islower() for line, word in breaks
    )
    run_on = broken + sum(
        (line[-1].isalnum() or line[-1] == ",") and word[0].isalpha() and not word[0].isupper()
        for line, word in breaks
    )
    if 4 * run_on <= len(breaks) or not any(line.endswith(_STOPS) for line in lines):
        return "paragraphs"
    width = sorted(len(line) for line, _ in breaks)[len(breaks) * 9 // 10]
    full = sum(len(line) + 1 + len(word) > 0.85 * width for line, word in breaks)
    is_filled = len(breaks) >= _LEAST_WRAPPED_LINES and full > 0.8 * len(breaks)
    is_prose = is_filled and width in _WRAPPING_WIDTHS and any(map(_INNER_STOP.search, lines))
    if is_prose or broken >= _LEAST_BROKEN_WORDS:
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
        opens = "newpar" if are_paragraphs or not waiting or gap != "\n" else ""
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


class Segmenter(Protocol):
    """What raw text needs from a tokenizer."""

    def sentences(self, text: str) -> Iterable[list[str]]:
        """Split running text into sentences of syntactic words."""

    def expand(self, tokens: list[str]) -> list[str]:
        """Replace multiword tokens by their words."""


def list_files(paths: Sequence[Path], reading: Reading = DEFAULT_READING) -> list[DataFile]:
    """Inspect the given files, and the visible ones inside the given folders."""
    is_for_text = reading.format in TEXT_FORMATS
    reading = replace(
        reading, format=reading.raw_format or (reading.format if is_for_text else None)
    )
    files: list[DataFile] = []
    for path in paths:
        files += _files_in(path, reading) if path.is_dir() else [DataFile.inspect(path, reading)]
    return files


def _files_in(folder: Path, reading: Reading) -> list[DataFile]:
    files, empty = [], []
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts):
            try:
                files.append(DataFile.inspect(path, reading))
            except EmptyFileError:
                empty.append(path.name)
    if not files:
        hint = " but empty ones" if empty else ""
        raise InputError(f"the folder holds no files{hint}", folder)
    if empty:
        logger.warning("%s: passed over %d empty files, such as %s", folder, len(empty), empty[0])
    return files


def read_raw(
    files: Sequence[DataFile], segmenter: Segmenter, max_words: int | None = None
) -> Iterator[list[str]]:
    """Yield the files' sentences as words. The files share ``max_words`` evenly."""
    total = 0
    # Small files go first, so that the large ones inherit the share that they leave.
    for done, file in enumerate(sorted(files, key=lambda file: file.path.stat().st_size)):
        limit = None if max_words is None else total + (max_words - total) // (len(files) - done)
        first, split_count = total, 0
        for words in _read_file(file, segmenter):
            if limit is not None and total >= limit:
                logger.warning(
                    "%s: only the first %s words are used; a larger budget reads more",
                    file.path, f"{total - first:,}",
                )  # fmt: skip
                break
            total += len(words)
            if len(words) <= LONGEST_RAW_SENTENCE:
                yield words
            else:
                split_count += 1
                yield from _split_long(words)
        if split_count:
            logger.warning(
                "%s: %d sentences of more than %d words were split",
                file.path, split_count, LONGEST_RAW_SENTENCE,
            )  # fmt: skip


def _read_file(file: DataFile, segmenter: Segmenter) -> Iterator[list[str]]:
    if file.kind != "text":
        return (segmenter.expand(sentence.forms) for sentence in file.sentences(check_trees=False))
    paragraphs = read_paragraphs(file)
    if file.text_format == "tokens" or _is_tokenised(file):
        return (segmenter.expand(line.split()) for line in paragraphs)
    if file.text_format == "sentences":
        return ([*chain.from_iterable(segmenter.sentences(line))] for line in paragraphs)
    return (words for paragraph in paragraphs for words in segmenter.sentences(paragraph))


def _is_tokenised(file: DataFile) -> bool:
    """Say whether a file of no given format has spaces before its commas and full stops."""
    if file.reading.format:
        return False
    sample = "\n".join(text[:2000] for text in islice(read_paragraphs(file), 500))
    if is_spaced := len(_SPACED_MARK.findall(sample)) > len(_ATTACHED_MARK.findall(sample)):
        logger.info(
            "%s: its punctuation stands apart, so it is read as --raw-format tokens", file.path
        )
    return is_spaced


def _split_long(words: list[str]) -> Iterator[list[str]]:
    """Split an overlong sentence after each full stop, and wherever it is still too long."""
    start = 0
    for end, word in enumerate(words, 1):
        if word in _STOPS or end - start == LONGEST_RAW_SENTENCE or end == len(words):
            yield words[start:end]
            start = end
