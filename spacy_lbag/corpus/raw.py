"""Raw text for pre-training: tokenised or running, as plain text or JSONL."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Protocol

from ..errors import InputError
from .data_file import DataFile, EmptyFileError
from .formats import TEXT_FORMATS
from .paragraphs import read_paragraphs
from .reading import DEFAULT_READING, Reading

logger = logging.getLogger(__name__)

LONGEST_RAW_SENTENCE = 100
_ATTACHED_MARK = re.compile(r"[^\W\d]{2}[,.;:!?।](?:\s|$)|\S[。、，]")
_SPACED_MARK = re.compile(r"\s[,.。、，।](?:\s|$)")
_SENTENCE_ENDS = frozenset(".!?。।")


class Segmenter(Protocol):
    """What raw text needs from a tokenizer."""

    def sentences(self, text: str) -> Iterable[list[str]]:
        """Cut running text into sentences of syntactic words."""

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
        if path.is_file() and not any(each[0] == "." for each in path.relative_to(folder).parts):
            try:
                files.append(DataFile.inspect(path, reading))
            except EmptyFileError:
                empty.append(path.name)
    if not files:
        raise InputError("the folder holds no files" + " but empty ones" * bool(empty), folder)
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
        first, cut_count = total, 0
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
                cut_count += 1
                yield from _cut(words)
        if cut_count:
            logger.warning(
                "%s: %d sentences of more than %d words were split",
                file.path, cut_count, LONGEST_RAW_SENTENCE,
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
    """Unless its format is given, text with spaces before its commas and full stops is."""
    if file.reading.format:
        return False
    sample = "\n".join(text[:2000] for text in islice(read_paragraphs(file), 500))
    if is_spaced := len(_SPACED_MARK.findall(sample)) > len(_ATTACHED_MARK.findall(sample)):
        logger.info(
            "%s: its punctuation stands apart, so it is read as --raw-format tokens", file.path
        )
    return is_spaced


def _cut(words: list[str]) -> Iterator[list[str]]:
    """Split an overlong sentence after each full stop, and wherever it is still too long."""
    start = 0
    for end, word in enumerate(words, 1):
        if word in _SENTENCE_ENDS or end - start == LONGEST_RAW_SENTENCE or end == len(words):
            yield words[start:end]
            start = end
