"""A user's dictionary: on each line a form, its lemma, and perhaps the UPOS that this holds for."""

import re
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .data_file import encoding_of
from .lines import as_plain_lines, read_lines, unquoted
from .reading import DEFAULT_READING, Faults, Reading
from .spelling import composed

NAME_THE_COLUMNS = "name the columns in a first line, such as form<TAB>lemma or lemma<TAB>form"
_EXPECTED = "expected a form, a tab and a lemma, and at most a tab and a UPOS"
_UPOS = re.compile(
    "ADJ|ADP|ADV|AUX|[CS]?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SYM|VERB|X", re.IGNORECASE
)
_OTHER_ANNOTATION = re.compile(
    r"[\d.,]+|\w+=\S+|[A-Z]+(;[A-Z0-9.]+)+|[BI]-[A-Z]+"
    r"|[NVAO]|NNP?S?|VB[DGNPZ]?|(JJ|RB)[RS]?|DT|IN|PRP|CC|CD|MD|NE|V[VAM]\w{2,3}|ADJ[AD]|ART|APPR"
)
_TITLES = {
    "form": re.compile(r"(word[ _-]?)?forms?|words?|tokens?|text|orth", re.IGNORECASE),
    "lemma": re.compile(r"lemma(s|ta|_)?|base[ _-]?form", re.IGNORECASE),
    "upos": re.compile(r"u?pos(_|[ _-]?tag)?|tag|part of speech", re.IGNORECASE),
}

Row = tuple[int, list[str]]


class Entry(NamedTuple):
    """One line of a dictionary."""

    line: int
    form: str
    lemma: str
    upos: str | None


class Dictionary(NamedTuple):
    """A file's entries, and whether it named its columns."""

    entries: list[Entry]
    has_header: bool


def read_dictionary(path: Path, reading: Reading = DEFAULT_READING) -> Dictionary:
    """Read a file of lemmas, or raise its faults. A header row may give the columns any order."""
    rows = _rows(path, reading)
    columns = _named_columns(rows[0], path) if rows else None
    if has_header := columns is not None:
        rows = [row for row in rows if row[1] != rows[0][1]]
    if not rows:
        raise InputError("the file holds no lemmas", path, 1)
    columns = columns or _unnamed_columns(rows, path)
    entries: dict[tuple[str, str | None], Entry] = {}
    faults = []
    for line, cells in rows:
        values = {name: cells[column] for name, column in columns.items() if column < len(cells)}
        form, lemma, upos = (values.get(name, "") for name in _TITLES)
        entry = Entry(line, form, lemma, None if upos in ("", "_") else upos.upper())
        earlier = entries.setdefault((form, entry.upos), entry)
        if not (form and lemma) or (len(cells) > len(columns) and not has_header):
            faults.append(InputError(_EXPECTED, path, line))
        elif cause := _fault(entry, earlier):
            faults.append(InputError(cause, path, line))
    if faults:
        raise Faults(faults)
    return Dictionary(list(entries.values()), has_header)


def _rows(path: Path, reading: Reading) -> list[Row]:
    """Return the cells of each line that is neither blank nor a comment."""
    lines = [
        (number, line)
        for number, line in read_lines(path, encoding_of(path, reading))
        if line.strip() and not (line.startswith("# ") and "\t" not in line)
    ]
    separator = max("\t;,", key=lambda mark: sum(mark in line for _, line in lines))
    if separator == "\t":
        cells = (
            [unquoted(cell.strip()) for cell in line.rstrip().split("\t")] for _, line in lines
        )
    else:
        cells = (line.split("\t") for _, line in as_plain_lines(lines, separator, path))
    return [
        (number, [composed(cell.strip()) for cell in row])
        for (number, _), row in zip(lines, cells, strict=True)
        if any(row)
    ]


def _named_columns(row: Row, path: Path) -> dict[str, int] | None:
    """Return the places of the columns, if this row is a header."""
    line, titles = row
    columns = {
        name: column
        for name, pattern in _TITLES.items()
        for column, title in reversed(list(enumerate(titles)))
        if pattern.fullmatch(title)
    }
    others = [column for column in range(len(titles)) if column not in columns.values()]
    # `lemmas` and `lemma` are an entry, and `Wort` and `Lemma` a header.
    if "lemma" in columns and len(others) == 1 and not titles[others[0]].lower().startswith("lemm"):
        columns.setdefault("form", others[0])
    if len(columns) < 2:
        return None
    if missing := {"form", "lemma"} - columns.keys():
        raise InputError(f"the header names no column of {min(missing)}s", path, line)
    return columns


def _unnamed_columns(rows: list[Row], path: Path) -> dict[str, int]:
    """Return the usual places, or those of a tagger's output, which has the lemma last."""
    if all(len(cells) == 3 and _is_upos(cells[1]) and not _is_upos(cells[2]) for _, cells in rows):
        return {"form": 0, "upos": 1, "lemma": 2}
    pairs = [(line, cells[:2]) for line, cells in rows if len(cells) > 1]
    for column, name in (1, "lemma"), (0, "form"):
        found = [
            (line, pair[column]) for line, pair in pairs if _is_tag(pair[column], pair[1 - column])
        ]
        if 2 * len(found) > len(rows):
            cause = (
                f"column {column + 1} holds tags or numbers such as {found[0][1]!r}, where a "
                f"{name} belongs; if the file has forms and lemmas, {NAME_THE_COLUMNS}"
            )
            raise InputError(cause, path, found[0][0])
    return {"form": 0, "lemma": 1, "upos": 2}


def _is_upos(cell: str) -> bool:
    return bool(_UPOS.fullmatch(cell))


def _is_tag(cell: str, word: str) -> bool:
    """Say whether a cell annotates the word beside it. `noun` beside `nouns` is its lemma."""
    is_related = word.lower().startswith(cell.lower()[:3]) or cell.lower().startswith(word.lower())
    return not is_related and (_is_upos(cell) or bool(_OTHER_ANNOTATION.fullmatch(cell)))


def _fault(entry: Entry, earlier: Entry) -> str | None:
    """Return what is wrong with an entry. ``earlier`` is the first with its form and UPOS."""
    if entry.upos and not _is_upos(entry.upos):
        return f"{entry.upos!r} is no UPOS tag"
    if entry.lemma.isupper() and _is_upos(entry.lemma) and _is_tag(entry.lemma, entry.form):
        return f"{entry.lemma!r} is a UPOS tag, where the lemma of {entry.form!r} belongs"
    if entry.lemma == "_" != entry.form:
        return f"{entry.form!r} has no lemma"
    if entry.lemma != earlier.lemma:
        return (
            f"{entry.form!r} has the lemma {entry.lemma!r} here, and {earlier.lemma!r} on line "
            f"{earlier.line}; keep one, or give each its UPOS. If the lemmas come first, "
            f"{NAME_THE_COLUMNS}"
        )
    return None
