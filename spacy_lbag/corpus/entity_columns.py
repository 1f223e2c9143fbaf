"""Working out how a NER file is laid out."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .entity_tags import TAG
from .reading import Reading

logger = logging.getLogger(__name__)

UNTAGGED = "_"
# A wider file of underscores is more likely a damaged treebank.
_MOST_UNTAGGED_COLUMNS = 5
_MOST_SPACED_COLUMNS = 12
_LINES_THAT_SHOW_A_PATTERN = 4
_CHUNKS = {"NP", "VP", "PP", "NC", "VC", "PC"}


class Columns(NamedTuple):
    """A NER file's layout. Columns count from 0."""

    separator: str | None  # None for any run of whitespace
    token: int
    tag: int
    prefixes: str  # the scheme, as `tags_of` takes it

    def split(self, line: str) -> list[str]:
        return [cell.strip() for cell in line.split(self.separator)]


def as_tag(cell: str) -> str | None:
    """Return the cell with its prefix in upper case, if it is a tag or the mark for none."""
    tag = cell[:1].upper() + cell[1:]
    return tag if tag == UNTAGGED or TAG.fullmatch(tag) else None


def find_columns(lines: Sequence[str], path: Path, reading: Reading) -> Columns | None:
    """Return the layout of non-blank lines that are no comments, if they have tags.

    Where several columns hold tags, the first wins, phrase chunks aside. Where none does, it
    is the last one of underscores. The token is the first other column, after any numbering.
    """
    separator = "\t" if 2 * sum("\t" in line.strip() for line in lines) > len(lines) else None
    rows = [[cell.strip() for cell in line.split(separator)] for line in lines]
    if separator is None and _is_prose(rows):
        return None
    width = max(map(len, rows), default=0)
    prefixes: dict[int, set[str]] = {}
    tagged, untagged = [], []
    for column in range(width):
        cells = [as_tag(row[column]) for row in rows if len(row) > column]
        tags = [cell for cell in cells if cell and cell != UNTAGGED]
        if 2 * sum(map(bool, cells)) > len(rows):
            prefixes[column] = {tag[0] for tag in tags}
            if not tags and column and len(rows[0]) <= _MOST_UNTAGGED_COLUMNS:
                untagged.append(column)
            elif 2 * sum(tag[2:] in _CHUNKS for tag in tags) < len(tags):
                tagged.append(column)
    if reading.token_column:
        tagged = [column for column in tagged if column != reading.token_column - 1]
    elif len(prefixes) == width and len(tagged) > 1:
        del tagged[0]  # Tokens that all look like tags.
    found = [reading.tag_column - 1] if reading.tag_column else tagged or untagged[-1:]
    # The option names a column of NER files, and does not make text one.
    if not found or width < 2 or not prefixes:
        return None
    tag = found[0]
    if len(found) > 1:
        message = (
            "%s: several columns hold tags; reading column %d, unless --tag-column says another"
        )
        logger.warning(message, path, tag + 1)
    others = [column for column in range(width) if column != tag]
    first_cells = [row[others[0]] for row in rows if len(row) > others[0]]
    is_numbered = len(others) > 1 and sum(map(str.isdigit, first_cells)) > 0.9 * len(rows)
    is_numbered = is_numbered and others[1] not in prefixes
    token = reading.token_column - 1 if reading.token_column else others[is_numbered]
    used = prefixes.get(tag, set())
    scheme = "BIES" if used & {"E", "S"} else "BILU" if used & {"L", "U"} else "BIIB"
    return Columns(separator, token, tag, scheme)


def _is_prose(rows: list[list[str]]) -> bool:
    """In a line or two of text, `o` or `e-mail` may well stand where it looks like a column."""
    if 2 * sum(len(row) > _MOST_SPACED_COLUMNS for row in rows) >= len(rows):
        return True
    # After the tag there may be a note, such as the probability that `annotate` writes.
    lasts = (row[-2] if len(row) > 2 and "=" in row[-1] else row[-1] for row in rows)
    is_plain = all(last == UNTAGGED or TAG.fullmatch(last) for last in lasts)
    return len(rows) < _LINES_THAT_SHOW_A_PATTERN and not is_plain
