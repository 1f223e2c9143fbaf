"""CoNLL NER files: one token a line, with its tag in one of the columns."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .entity_tags import TAG, entities_of, tags_of
from .lines import read_lines
from .sentence import Sentence, Word

logger = logging.getLogger(__name__)

_MARKER = re.compile(r"-DOCSTART-(\s.*)?|<[A-Z]+>\s*")
_METADATA = re.compile(r"# [\w ]+ = ")
_CHUNKS = {"NP", "VP", "PP", "NC", "VC", "PC"}


class Columns(NamedTuple):
    """How a NER file is laid out. Columns count from 0."""

    separator: str | None  # None for any run of whitespace
    token: int
    tag: int
    prefixes: str  # the scheme, as `tags_of` takes it

    def split(self, line: str) -> list[str]:
        return [cell.strip() for cell in line.split(self.separator)]


def find_columns(lines: Sequence[str], path: Path) -> Columns | None:
    """Work out the layout from non-blank lines that are no comments, if they have tags.

    Where several columns hold tags, the first wins, phrase chunks aside.
    """
    separator = "\t" if 2 * sum("\t" in line.strip() for line in lines) > len(lines) else None
    rows = [[cell.strip() for cell in line.split(separator)] for line in lines]
    candidates = {}
    for column in range(1, max(map(len, rows), default=0)):
        tags = [row[column] for row in rows if len(row) > column and TAG.fullmatch(row[column])]
        if 2 * len(tags) > len(rows) and 2 * sum(tag[2:] in _CHUNKS for tag in tags) < len(tags):
            candidates[column] = {tag[0] for tag in tags}
    if not candidates:
        return None
    column = min(candidates)
    if len(candidates) > 1:
        logger.warning("%s: several columns hold tags; reading column %d", path, column + 1)
    is_numbered = column > 1 and sum(row[0].isdigit() for row in rows) > 0.9 * len(rows)
    used = candidates[column]
    prefixes = "BIES" if used & {"E", "S"} else "BILU" if used & {"L", "U"} else "BIIB"
    return Columns(separator, int(is_numbered), column, prefixes)


def read_entity_file(path: Path, columns: Columns) -> Iterator[Sentence]:
    """Yield a file's sentences. Comments and document markers are passed over."""
    counts: Counter[str] = Counter()
    words: list[Word] = []
    for number, line in read_lines(path):
        cells = columns.split(line)
        tag = cells[columns.tag] if len(cells) > columns.tag else ""
        if not line.strip() or _MARKER.fullmatch(line):
            if words:
                yield _with_biluo_tags(words, counts)
            words = []
        elif _is_comment(line, cells[0], tag):
            continue
        elif not TAG.fullmatch(tag):
            cause = f"expected a tag such as O or B-PER in column {columns.tag + 1}"
            raise InputError(f"{cause}, found {tag!r}" if tag else cause, path, number)
        elif not cells[columns.token]:
            raise InputError("the token is empty", path, number)
        else:
            words.append(Word(cells[columns.token], entity=tag, line=number))
    if words:
        yield _with_biluo_tags(words, counts)
    if counts["unopened"]:
        logger.warning(
            "%s: %d of %d entities start without B-; each was read as a new entity",
            path, counts["unopened"], counts["entities"],
        )  # fmt: skip


def _is_comment(line: str, first_cell: str, tag: str) -> bool:
    """A line that starts with ``#`` may also hold a token, such as a hashtag."""
    is_token = TAG.fullmatch(tag) and " " not in first_cell and not _METADATA.match(line)
    return line.startswith("#") and not is_token


def _with_biluo_tags(words: list[Word], counts: Counter[str]) -> Sentence:
    given = [word.entity or "O" for word in words]
    entities = entities_of(given)
    counts["entities"] += len(entities)
    counts["unopened"] += sum(given[entity.start][0] in "IEL" for entity in entities)
    for word, tag in zip(words, tags_of(entities, len(words)), strict=True):
        word.entity = tag
    return Sentence(words)


def rewrite_entity_file(
    path: Path, columns: Columns, sentences: Iterable[Sentence]
) -> Iterator[str]:
    """Yield the file's lines with the sentences' entities in its tag column.

    Words are matched to lines by their ``line``. The file's scheme is kept, except that
    IOB1 becomes IOB2.
    """
    tagged = (
        pair for sentence in sentences for pair in _lines_and_tags(sentence, columns.prefixes)
    )
    next_number, tag = next(tagged, (None, ""))
    for number, line in read_lines(path):
        if number == next_number:
            cells = line.split(columns.separator)
            cells[columns.tag] = tag
            line = (columns.separator or " ").join(cells)
            next_number, tag = next(tagged, (None, ""))
        yield line + "\n"


def _lines_and_tags(sentence: Sentence, prefixes: str) -> Iterator[tuple[int | None, str]]:
    entities = entities_of([word.entity for word in sentence.words])
    tags = tags_of(entities, len(sentence), prefixes)
    return zip((word.line for word in sentence.words), tags, strict=True)
