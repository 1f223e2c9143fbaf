"""Entities as spans of characters in JSON, as doccano, Prodigy and Label Studio export them."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from ..errors import InputError
from .data_file import DataFile
from .entities import Entity, renamed, renamed_types
from .json_items import UNWRITABLE
from .span_exports import Mark, Record, read_records
from .spelling import composed

logger = logging.getLogger(__name__)

Unit = Literal["characters", "UTF-16 units", "grapheme clusters"]

_JOINER = "\u200d"
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")
_USUAL_UNITS: tuple[Unit, ...] = "characters", "UTF-16 units"
# doccano counts as a browser does, unless a project says otherwise or a script wrote the spans.
_DOCCANO_UNITS: tuple[Unit, ...] = "UTF-16 units", "characters", "grapheme clusters"


class MarkedText(NamedTuple):
    """A text with its entities as spans of characters."""

    line: int
    text: str
    spans: list[Entity]  # of characters
    is_partial: bool = False  # whether the words outside the spans are unknown
    marked_types: frozenset[str] | None = None


def scan_spans(file: DataFile) -> Iterator[MarkedText | InputError]:
    """Yield each text with its spans, or its fault. What no annotator has accepted is counted."""
    counts: Counter[str] = Counter()
    results = read_records(file, counts)
    unit = _unit_of([record for record in results if isinstance(record, Record)])
    for record in results:
        if isinstance(record, InputError):
            yield record
            continue
        try:
            spans = [_span(record.text, mark, unit, counts) for mark in record.marks]
        except InputError as error:
            yield InputError(error.cause, file.path, record.line)
            continue
        text, repaired = UNWRITABLE.subn("\ufffd", record.text)
        counts["NULs or halves of surrogate pairs were replaced by U+FFFD"] += repaired
        types = record.marked_types and frozenset(map(_type_name, record.marked_types))
        types = renamed_types(types, file.reading.labels)
        yield MarkedText(
            record.line, text, _relabelled(spans, file, counts), record.is_partial, types
        )
    for what, count in (+counts).items():
        logger.warning("%s: %d %s", file.path, count, what)


def _unit_of(records: Sequence[Record]) -> Unit:
    """Return the unit of the offsets of those spans that come without a copy of their text."""
    texts = [
        (record.text, [(mark.start, mark.end) for mark in record.marks if mark.copy is None])
        for record in records
    ]
    is_from_doccano = any(record.is_from_doccano for record in records)
    return fitting_unit(texts, _DOCCANO_UNITS if is_from_doccano else _USUAL_UNITS)


def _span(text: str, mark: Mark, unit: Unit, counts: Counter[str]) -> Entity:
    if mark.copy is not None:
        unit = _unit_by_copy(text, mark, mark.copy)
    start, end = locate(positions(text, unit), mark.start, mark.end) or (0, 0)
    if not (covered := text[start:end]).strip():
        raise InputError(
            f"the span from {mark.start} to {mark.end} is empty, or lies outside its text"
        )
    counts[f"spans had offsets in {unit}, which were converted"] += (start, end) != mark[:2]
    counts["spans had spaces at an end, which were trimmed"] += covered != covered.strip()
    label = _type_name(mark.label)
    if label != composed(mark.label.strip()):
        counts["spans had a type with a space, which became an underscore"] += 1
    start += len(covered) - len(covered.lstrip())
    return Entity(start, start + len(covered.strip()), label)


def _unit_by_copy(text: str, mark: Mark, copy: str) -> Unit:
    # Label Studio escapes a line break in its copy of the span.
    copy = copy if copy in text else copy.replace("\\n", "\n")
    for unit in _USUAL_UNITS:
        start, end = locate(positions(text, unit), mark.start, mark.end) or (0, 0)
        if text[start:end].strip() == copy.strip():
            return unit
    raise InputError(f"the span {copy!r} is not at its offsets in the text")


def _type_name(label: str) -> str:
    return "_".join(composed(label).replace("|", " ").split())


def _relabelled(spans: list[Entity], file: DataFile, counts: Counter[str]) -> list[Entity]:
    changes = file.reading.labels
    for label in (span.label for span in spans if span.label in changes):
        change = f"renamed to {changes[label]}" if changes[label] else "dropped"
        counts[f"entities of type {label} were {change}"] += 1
    return renamed(spans, changes)


def positions(text: str, unit: Unit) -> Sequence[int | None]:
    """Return the string index of each offset, the end's too. Inside a character it is None."""
    if unit == "characters" or (text.isascii() and "\r" not in text):
        return range(len(text) + 1)
    if unit == "grapheme clusters":
        return [*_cluster_starts(text), len(text)]
    indices: list[int | None] = []
    for index, character in enumerate(text):
        indices += [index, None] if character > "\uffff" else [index]
    return [*indices, len(text)]


def locate(indices: Sequence[int | None], start: int, end: int) -> tuple[int, int] | None:
    """Return a span's string indices, if its offsets have any among these ``positions``."""
    if not 0 <= start < end < len(indices):
        return None
    first, last = indices[start], indices[end]
    return None if first is None or last is None else (first, last)


def fitting_unit(
    texts: Sequence[tuple[str, Sequence[tuple[int, int]]]], units: Iterable[Unit]
) -> Unit:
    """Return the unit in which the fewest spans leave their text or cut a word, or else the first.

    Each text comes with its spans' offsets.
    """

    def misfits(unit: Unit) -> int:
        count = 0
        for text, spans in texts:
            indices = positions(text, unit)
            for span in spans:
                edges = locate(indices, *span)
                count += edges is None or any(_cuts_a_word(text, edge) for edge in edges)
        return count

    return min(units, key=misfits)


def _cuts_a_word(text: str, index: int) -> bool:
    if not 0 < index < len(text):
        return False
    return _extends(text[index]) or all(
        unicodedata.category(character)[0] in "LMN"
        and not unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS)
        for character in text[index - 1 : index + 1]
    )


def _extends(character: str) -> bool:
    """Say whether a character belongs to the one before: a mark, joiner, skin tone or tag."""
    return (
        unicodedata.category(character)[0] == "M"
        or character in ("\u200c", _JOINER)
        or "\U0001f3fb" <= character <= "\U0001f3ff"
        or "\U000e0020" <= character <= "\U000e007f"
    )


def _cluster_starts(text: str) -> list[int]:
    starts: list[int] = []
    for index, character in enumerate(text):
        cluster = text[starts[-1] : index] if starts else ""
        is_joined = (
            _extends(character)
            or cluster + character == "\r\n"
            or (cluster.endswith(_JOINER) and unicodedata.category(character) == "So")
            or (len(cluster) == 1 and _is_half_a_flag(cluster) and _is_half_a_flag(character))
        )
        if not (cluster and is_joined):
            starts.append(index)
    return starts


def _is_half_a_flag(character: str) -> bool:
    return "\U0001f1e6" <= character <= "\U0001f1ff"
