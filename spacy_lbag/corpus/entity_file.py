"""CoNLL NER files: one token a line, with its tag in one of the columns."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .entity_tags import TAG, Entity, entities_of, tags_of
from .lines import Line, read_lines
from .sentence import Sentence, Word

logger = logging.getLogger(__name__)

_MARKER = re.compile(r"-DOCSTART-(\s.*)?|<[A-Z]+>\s*")
_METADATA = re.compile(r"# [\w ]+ = ")
_UNTAGGED = "_"
# A wider file of underscores is more likely a damaged treebank.
_MOST_UNTAGGED_COLUMNS = 5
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

    Where several columns hold tags, the first wins, phrase chunks aside. Where none does, it
    is the last one of underscores.
    """
    separator = "\t" if 2 * sum("\t" in line.strip() for line in lines) > len(lines) else None
    rows = [[cell.strip() for cell in line.split(separator)] for line in lines]
    candidates, untagged = {}, []
    for column in range(1, max(map(len, rows), default=0)):
        cells = [row[column] for row in rows if len(row) > column]
        tags = list(filter(TAG.fullmatch, cells))
        if 2 * (len(tags) + cells.count(_UNTAGGED)) > len(rows):
            if not tags and len(rows[0]) <= _MOST_UNTAGGED_COLUMNS:
                untagged.append(column)
            elif 2 * sum(tag[2:] in _CHUNKS for tag in tags) < len(tags):
                candidates[column] = {tag[0] for tag in tags}
    if not candidates and not untagged:
        return None
    column = min(candidates or untagged[-1:])
    if len(candidates) > 1:
        logger.warning("%s: several columns hold tags; reading column %d", path, column + 1)
    is_numbered = column > 1 and sum(row[0].isdigit() for row in rows) > 0.9 * len(rows)
    used = candidates.get(column, set())
    prefixes = "BIES" if used & {"E", "S"} else "BILU" if used & {"L", "U"} else "BIIB"
    return Columns(separator, int(is_numbered), column, prefixes)


def read_entity_file(path: Path, columns: Columns) -> Iterator[Sentence]:
    """Yield a file's sentences. Comments and document markers are passed over."""
    counts: Counter[str] = Counter()
    words: list[Word] = []
    first_line = 1
    for number, line in chain(read_lines(path), [(0, "")]):
        cells = columns.split(line)
        tag = cells[columns.tag] if len(cells) > columns.tag else ""
        if not line.strip() or _MARKER.fullmatch(line):
            if words:
                _respell_as_biluo(words, columns, path, counts)
                yield Sentence(words, lines=range(first_line, (words[-1].line or 0) + 1))
            words, first_line = [], number + 1
        elif _is_comment(line, cells[0], tag):
            continue
        elif not _is_tag(tag):
            cause = f"expected a tag such as O or B-PER in column {columns.tag + 1}"
            raise InputError(f"{cause}, found {tag!r}" if tag else cause, path, number)
        elif not cells[columns.token]:
            raise InputError("the token is empty", path, number)
        else:
            entity = None if tag == _UNTAGGED else tag
            words.append(Word(cells[columns.token], entity=entity, line=number))
    if counts["unopened"]:
        logger.warning(
            "%s: %d of %d entities start without B-; each was read as a new entity",
            path, counts["unopened"], counts["entities"],
        )  # fmt: skip


def _is_tag(cell: str) -> bool:
    return cell == _UNTAGGED or bool(TAG.fullmatch(cell))


def _is_comment(line: str, first_cell: str, tag: str) -> bool:
    """A line that starts with ``#`` may also hold a token, such as a hashtag."""
    is_token = _is_tag(tag) and " " not in first_cell and not _METADATA.match(line)
    return line.startswith("#") and not is_token


def _respell_as_biluo(
    words: list[Word], columns: Columns, path: Path, counts: Counter[str]
) -> None:
    """An entity beside an untagged word may reach into it, as far as its own tags allow."""
    given = [word.entity for word in words]
    for start, end, label in entities_of(given):
        first, last = str(given[start])[0], str(given[end - 1])[0]
        is_unopened = first in "IEL"
        is_continued = is_unopened and start > 0 and given[start - 1] is None
        may_go_on = last in "BI" and end < len(words) and given[end] is None
        goes_on = may_go_on and columns.prefixes != "BIIB"
        counts["entities"] += 1
        counts["unopened"] += is_unopened and not is_continued
        before = (words[start - 2].entity or "O") if is_continued and start > 1 else "O"
        if before[0] in "BI" and before[2:] != label:
            cause = f"no tag can both end the {before[2:]} above and begin the {label} below"
            raise InputError(cause, path, words[start - 1].line)
        length = is_continued + end - start + goes_on
        tags = tags_of([Entity(0, length, label)], length)[is_continued:]
        for word, tag in zip(words[start:end], tags, strict=False):
            word.entity = tag
        words[end - 1].may_continue = may_go_on and not goes_on


def rewrite_tags(lines: Sequence[Line], sentence: Sentence, columns: Columns) -> str:
    """Return a sentence's own lines with its entities in their tag column, and its notes last.

    Words are matched to lines by their ``line``. The file's scheme is kept, except that
    IOB1 becomes IOB2.
    """
    entities = entities_of([word.entity for word in sentence.words])
    tags = tags_of(entities, len(sentence), columns.prefixes)
    result = dict(lines)
    for word, tag in zip(sentence.words, tags, strict=True):
        assert word.line is not None
        cells = result[word.line].split(columns.separator)
        cells[columns.tag] = tag
        if cells[-1].startswith("EntProb="):
            del cells[-1]
        result[word.line] = (columns.separator or " ").join([*cells, *word.written_notes])
    return "".join(f"{line}\n" for line in result.values())
