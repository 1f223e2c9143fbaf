"""Working out how a NER file is laid out."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from .entities import TAG
from .lines import Line
from .reading import Reading

logger = logging.getLogger(__name__)

UNTAGGED = "_"
# A wider file of underscores is more likely a damaged treebank.
_MOST_UNTAGGED_COLUMNS = 5
_MOST_SPACED_COLUMNS = 12
_ROWS_THAT_ARE_NO_CHANCE = 3
_CHUNKS = {"NP", "VP", "PP", "NC", "VC", "PC"}
_TOKEN_TITLE = re.compile(r"(token|word|form|text)s?", re.IGNORECASE)
_TAG_TITLE = re.compile(r"tag|label|entit|class|\b(ner?|bio|iob2?)\b", re.IGNORECASE)
_PROBABILITY = re.compile(r"\s+EntProb=\S+\s*$")


class Columns(NamedTuple):
    """A NER file's layout. Columns count from 0."""

    separator: str | None  # None for any run of whitespace
    token: int
    tag: int
    prefixes: str  # the scheme, as `tags_of` takes it
    line: int = 0  # of the header row, if there is one
    width: int = 0  # where spaces separate, the cells that a row must have
    ids: tuple[int, ...] = ()  # where no blank line parts sentences, the columns of their ids
    counter: int | None = None  # or else one that numbers each sentence's words
    is_certain: bool = True  # whether no text could have such lines
    inner: tuple[int, ...] = ()  # further columns of tags, for nested entities

    def split(self, line: str) -> list[str]:
        return _cells(line, self.separator)


def _cells(line: str, separator: str | None) -> list[str]:
    """Split a row, leaving out any probability that ``annotate`` wrote at its end."""
    return [
        cell.strip()
        for cell in (_PROBABILITY.sub("", line) if "=" in line else line).split(separator)
    ]


def as_tag(cell: str) -> str | None:
    """Return the cell with its prefix in upper case, if it is a tag or the mark for none."""
    tag = cell[:1].upper() + cell[1:]
    return tag if tag == UNTAGGED or TAG.fullmatch(tag) else None


def find_columns(
    sample: Sequence[Line], path: Path, reading: Reading, is_expected: bool = False
) -> Columns | None:
    """Return the layout of some first non-blank lines, if they may have tags.

    Where several columns hold tags, the first is the outermost, phrase chunks aside. Where none
    does, it is the last one of underscores. The token is the first other column that holds no ids.
    """
    lines = [(number, line) for number, line in sample if not line.startswith(("#", "-DOCSTART-"))]
    separator = "\t" if 2 * sum("\t" in line.strip() for _, line in lines) > len(lines) else None
    rows = [_cells(line, separator) for _, line in lines]
    titles = rows.pop(0) if len(rows) > 1 and _is_header(rows[0]) else []
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    if separator is None and width > _MOST_SPACED_COLUMNS:
        return None
    columns = [
        [row[index] for row in rows if len(row) > index]
        for index in range(max(map(len, rows), default=0))
    ]
    tags = {
        index: valid
        for index, cells in enumerate(columns)
        if 2 * len(valid := [*filter(None, map(as_tag, cells))]) > len(rows)
    }
    found = [reading.tag_column - 1] if reading.tag_column else _tag_columns(tags, width, reading)
    # The option names a column of NER files, and does not make text one.
    if not found or len(columns) < 2 or not tags:
        return None
    tag = found[0]
    cells = columns[tag] if tag in tags else columns[min(tags)]
    is_certain = bool(separator) or _proves_tags(cells, rows)
    if not (is_certain or is_expected or all(map(_is_usual_tag, cells))):
        return None
    inner = tuple(column for column in found[1:] if _is_nested(rows, tag, column))
    if len(found) == 1 + len(inner) > 1:
        message = "%s: column %d has the outermost entities; --tag-column would read it alone"
        logger.warning(message, path, tag + 1)
    elif len(found) > 1:
        message = (
            "%s: several columns hold tags; reading column %d, unless --tag-column says another"
        )
        logger.warning(message, path, tag + 1)
    token = _token_column(columns, tag, tags, titles, path, reading)
    used = {cell[0] for cell in tags.get(tag, ())}
    scheme = "BIES" if used & {"E", "S"} else "BILU" if used & {"L", "U"} else "BIIB"
    has_blank_lines = sample[-1][0] - sample[0][0] >= len(sample)
    ids, counter = ((), None) if has_blank_lines else _numbering(columns, token, tag, titles)
    header, width = lines[0][0] if titles else 0, 0 if separator else width
    return Columns(separator, token, tag, scheme, header, width, ids, counter, is_certain, inner)


def _is_nested(rows: list[list[str]], outer: int, inner: int) -> bool:
    """Say whether a further column of tags holds nested entities.

    A second opinion, or a finer type, mostly repeats the first tag or lies outside it.
    """
    pairs = [(row[outer], row[inner]) for row in rows if len(row) > inner and "-" in row[inner]]
    misfits = sum(first == "O" or second.startswith(first) for first, second in pairs)
    return 2 * misfits < max(1, len(pairs))


def _is_header(cells: list[str]) -> bool:
    is_titled = any(_TOKEN_TITLE.fullmatch(cell) or _TAG_TITLE.search(cell) for cell in cells)
    return is_titled and len(cells) > 1 and not any(map(as_tag, cells))


def _tag_columns(tags: dict[int, list[str]], width: int, reading: Reading) -> list[int]:
    tagged, untagged = [], []
    for index, cells in tags.items():
        given = [cell for cell in cells if cell != UNTAGGED]
        if not given and index and width <= _MOST_UNTAGGED_COLUMNS:
            untagged.append(index)
        elif 2 * sum(tag[2:] in _CHUNKS for tag in given) < len(given):
            tagged.append(index)
    if reading.token_column:
        tagged = [index for index in tagged if index != reading.token_column - 1]
    elif len(tags) == width and len(tagged) > 1:
        del tagged[0]  # Tokens that all look like tags.
    return tagged or untagged[-1:]


def _is_usual_tag(cell: str) -> bool:
    return bool(as_tag(cell)) and (cell in ("O", UNTAGGED) or cell[2:].isupper())


def _proves_tags(cells: list[str], rows: list[list[str]]) -> bool:
    """Say whether a column holds tags beyond doubt.

    `o`, `e-mail` and `U-turn` are words too, and may stand below each other in a few lines.
    """
    outside = sum(cell in ("O", UNTAGGED) for cell in cells)
    tagged = sum(cell[0].isupper() and bool(as_tag(cell)) for cell in cells if cell[1:2] == "-")
    is_even = 10 * Counter(map(len, rows)).most_common(1)[0][1] >= 6 * len(rows)
    usual = sum(map(_is_usual_tag, cells))
    return is_even and (usual >= _ROWS_THAT_ARE_NO_CHANCE or bool(outside and tagged))


def _token_column(
    columns: list[list[str]],
    tag: int,
    tags: dict[int, list[str]],
    titles: list[str],
    path: Path,
    reading: Reading,
) -> int:
    if reading.token_column:
        return reading.token_column - 1
    others = [index for index in range(len(columns)) if index != tag]
    titled = (index for index, title in enumerate(titles) if _TOKEN_TITLE.fullmatch(title))
    if (token := next(titled, None)) in others:
        return token
    untagged = [index for index in others if index not in tags] or others[:1]
    token = next((index for index in untagged if not _holds_ids(columns[index])), untagged[-1])
    if not all(cell.isdigit() for index in others if index < token for cell in columns[index]):
        message = "%s: reading the tokens from column %d, unless --token-column says another"
        logger.warning(message, path, token + 1)
    return token


def _holds_ids(cells: list[str]) -> bool:
    wordless = sum(not cell or any(map(str.isdigit, cell)) for cell in cells)
    return wordless > 0.9 * len(cells) or _comes_in_runs(cells)


def _comes_in_runs(cells: list[str]) -> bool:
    """Say whether each value holds for some rows, and never comes back."""
    runs = [value for value, _ in groupby(filter(None, cells))]
    return len(set(runs)) == len(runs) and 2 * len(runs) <= len(cells)


def _numbering(
    columns: list[list[str]], token: int, tag: int, titles: list[str]
) -> tuple[tuple[int, ...], int | None]:
    """Return the columns of sentence ids, or else one that numbers each sentence's words."""
    titled = [index for index, title in enumerate(titles) if title.lower().startswith("sent")]
    candidates = [index for index in titled or range(token) if index not in (tag, token)]
    candidates = [index for index in candidates if index < len(columns)]
    if ids := [index for index in candidates if titled or _comes_in_runs(columns[index])]:
        return tuple(ids), None
    for index in candidates:
        if all(map(str.isdecimal, cells := columns[index])) and all(
            int(later) in (int(cells[0]), int(earlier) + 1) for earlier, later in pairwise(cells)
        ):
            return (), index
    return (), None
