"""The cuts that are right in any language, whatever a small treebank happened to show.

Each function changes the ``(rows,)`` log-odds that a token starts at a character.
"""

import re
from itertools import chain

import numpy as np

from .addresses import ADDRESS, may_have_address

UNIT = re.compile(
    r"(?<![\d-])\d{4}-\d\d-\d\d(?![\d-])|\S[\U0001F3FB-\U0001F3FF]|[\U0001F1E6-\U0001F1FF]{2}"
)
"""An ISO date, an emoji with its skin tone, and a flag."""

# These three read the characters' kinds.
_MARK = re.compile(r'[()"-]')
_INNER_HYPHEN = re.compile(r"(?<=[AaxHKCmh0])-(?=[AaxHKCmh0])")
_NAME_WITH_MARKS = re.compile(r'(?<![Aa0])A[Aam0]*(?:(?:-a{1,4}){0,2}[-/"][A0][Aam0]*)+')
_APOSTROPHES, _HYPHENS = "'\u2018\u2019", "-\u2010\u2011\u05be\u058a\u30a0\u301c"
_ITEM, _LONGEST_ITEM = re.compile(r"(?<!\S)\(?(?:\d\d?|[a-z])\)(?= )"), 4  # one token in some laws
_WHOLE = re.compile(
    r"\d{4}-\d\d-\d\dT[\d:.]*\d(?:Z|[+-]\d\d:\d\d)?|[\u05d0-\u05ea][\u05f3\u05f4][\u05d0-\u05ea]"
)
# Before a raised digit that follows a mark, and between Markdown's emphasis and its word.
_APART = re.compile(r"(?<=[.,;:!?])(?=[¹²³⁰⁴-⁹])|(?<=[*`])(?=[^\W\d])|(?<=[^\W\d])(?=[*`]+(?!\w))")
_AFTER_ADDRESS = re.compile(r"[.,;:!?]+(?:\s|$)")


def fix_cuts(text: str, kinds: str, odds: np.ndarray) -> None:
    """Let quotation marks, brackets and dashes stand alone, and keep addresses whole."""
    for place in map(re.Match.start, _MARK.finditer(kinds)):
        if _stands_alone(text, kinds, place):
            _cut_at(odds, place)
            _cut_at(odds, place + 1)
    for match in _APART.finditer(text) if not text.isascii() or "*" in text or "`" in text else ():
        _cut_at(odds, match.start())
    for match in chain(UNIT.finditer(text), _WHOLE.finditer(text)):
        odds[match.start() + 1 : match.end()] = -np.inf
    for match in ADDRESS.finditer(text) if may_have_address(text) else ():
        odds[match.start() + 1 : match.end()] = -np.inf
        if _AFTER_ADDRESS.match(text, match.end()):
            _cut_at(odds, match.end())


def keep_names_whole(text: str, kinds: str, odds: np.ndarray) -> None:
    """Treebanks disagree on `Coca-Cola`, `AT&T` and `O'Brien`, which alone tell no language."""
    for match in _NAME_WITH_MARKS.finditer(kinds):
        marks = {character for character in text[slice(*match.span())] if not character.isalnum()}
        is_elided = marks & {*_APOSTROPHES} and text[match.start()] != "O"
        if marks <= {*_HYPHENS, *_APOSTROPHES, "&"} and not is_elided:
            odds[match.start() + 1 : match.end()] = -np.inf


def balance_hyphens(kinds: str, odds: np.ndarray) -> None:
    """Cut on both sides of a hyphen between letters, or on neither."""
    for place in inner_hyphens(kinds):
        if np.isfinite(both := odds[place : place + 2]).all():
            both[:] = both.mean()


def inner_hyphens(kinds: str) -> list[int]:
    return [*map(re.Match.start, _INNER_HYPHEN.finditer(kinds))]


def _stands_alone(text: str, kinds: str, place: int) -> bool:
    mark, before, after = text[place], kinds[place - 1 : place], kinds[place + 1 : place + 2]
    if mark in _HYPHENS or mark in (text[place - 1 : place], text[place + 1 : place + 2]):
        return False
    if mark in _APOSTROPHES:
        return mark == "\u2018" and before in ("", " ")
    if kinds[place] == "-":  # Some treebanks keep a range of numbers whole.
        return not before == after == "0"
    if kinds[place] == '"':  # Hebrew writes its abbreviations with one inside.
        return not (before == after == "x" and "\u05d0" <= text[place + 1] <= "\u05ea")
    if (
        _ITEM.search(text, max(0, place - _LONGEST_ITEM), place + _LONGEST_ITEM + 1)
        and mark in "()"
    ):
        return False
    return not (
        mark in "()" and text[place - 1 : place] in tuple(":;-=") and after in ("", " ", ".")
    )


def _cut_at(odds: np.ndarray, place: int) -> None:
    """Only where there is a choice: no token starts at a space or at a combining mark."""
    if place < len(odds) and np.isfinite(odds[place]):
        odds[place] = np.inf
