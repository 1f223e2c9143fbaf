"""The units in which annotation tools count a span's offsets, and which one a file uses."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

Unit = Literal["characters", "UTF-16 units", "grapheme clusters"]

_JOINER = "\u200d"
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")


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
    """Say whether it belongs to the character before: a mark, a joiner, a skin tone or a tag."""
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
