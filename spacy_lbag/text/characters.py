"""What the models see of characters: their kinds, their plain forms, and web addresses."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np

from ..corpus.spelling import normalise

SPACE, UPPER, LOWER, DIGIT, STOP, PAUSE, CLOSER = " Aa0.,)"
LETTERS = "AaxHKCmh"
"""The kinds of letters: cased, uncased, hiragana, katakana, ideographs, marks and hangul."""

_SCRIPTS = {"HIRAGANA": "H", "KATAKANA": "K", "CJK": "C", "IDEOGRAPHIC": "C", "HANGUL": "h"}
_STOPS = re.compile(
    r"(?<!INVERTED )(QUESTION|EXCLAMATION) MARK|FULL STOP|DANDA|INTERROBANG"
    r"|MYANMAR SIGN SECTION|TIBETAN MARK SHAD|KHMER SIGN KHAN|MUCAAD"
)
_CATEGORIES = {"Lu": UPPER, "Lt": UPPER, "Ll": LOWER, "Pd": "-", "Ps": "(", "Pe": CLOSER, "Sc": "$"}
# Some languages close a quotation with the mark that opens one in others.
_QUOTES = "\"'"
_BEFORE_TWO_ALIKE = re.compile(r"(.)(?=\1\1)")
_REMEMBERED = 50_000


# An address has only Latin, Greek and Cyrillic letters, since other scripts may follow one
# without a space.
_SPACED = "0-9A-Za-z_\xc0-\xd6\xd8-\xf6\xf8-\u024f\u0370-\u052f"
_BRACKETS = rf"\([{_SPACED}%-]*\)"
_PATH = rf"(?:[!#-'*-/:;=?@^`|~{_SPACED}]|{_BRACKETS})*(?:[{_SPACED}/=#]|{_BRACKETS})"
_ENDINGS = (
    "com|org|net|edu|gov|info|biz|app|dev|pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|txt|csv|tsv|json|xml"
    "|html?|php|zip|tar|rar|exe|jpe?g|png|gif|svg|tiff?|mp[34]|wav|avi|mov|cfg|ini|log|toml|ya?ml"
    "|conllu|java|cpp|рф"
)
# Two letters are a country's or a program's ending, unless they end an abbreviation such as `t.ex`.
_PART = f"[{_SPACED}-]"
_NAME = (
    rf"(?:{_PART}+\.){{1,8}}(?:{_ENDINGS}|{_ENDINGS.upper()})"
    rf"|(?:{_PART}+\.){{0,8}}{_PART}{{3,}}(?:\.co)?\.(?:[a-z]{{2}}|[ch])"
)
_ON_DISK = rf"(?<!\S)(?:[A-Z]:\\|~?/(?={_PART}+/)|~/)[{_SPACED}./\\-]*[{_SPACED}/\\]"
ADDRESS = re.compile(
    rf"(?<![{_SPACED}.+-])(?:(?:https?://|ftp://|www\.){_PATH}|{_ON_DISK}"
    rf"|[{_SPACED}.+-]+@{_PART}+(?:\.{_PART}+)+"
    rf"|(?=[{_SPACED}])(?:{_NAME})(?![{_SPACED}]|\.[{_SPACED}])(?:/{_PATH})?)"
)
_SIGN = re.compile(r"\.[^\W\d]|[@/\\]")


class _Translation(dict[int, str]):
    """A table for ``str.translate`` that fills itself."""

    def __init__(self, function: Callable[[str], str]) -> None:
        self._function = function

    def __missing__(self, point: int) -> str:
        result = self._function(chr(point))
        if len(self) < _REMEMBERED:
            self[point] = result
        return result


def _kind(character: str) -> str:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if character.isspace():
        return SPACE
    if category in _CATEGORIES:
        return _CATEGORIES[category]
    if category in ("Pi", "Pf") or character in _QUOTES:
        return '"'
    if category[0] == "L":
        return next((kind for script, kind in _SCRIPTS.items() if script in name), "x")
    if category == "Po" and _STOPS.search(name):
        return STOP
    if category == "Po" and ("COMMA" in name.split() or name.endswith("COLON")):
        return PAUSE
    return {"M": "m", "C": "m", "N": DIGIT, "P": "/"}.get(category[0], "+")


def _fold(character: str) -> str:
    return " " if character.isspace() else normalise(character).lower()[0]


def _lower(character: str) -> str:
    return "'" if character == "\u2019" else character.lower()[0]


_KINDS, _FOLDED, _LOWERED = _Translation(_kind), _Translation(_fold), _Translation(_lower)


def kinds_of(text: str) -> str:
    """Return one ASCII character for the kind of each character."""
    return text.translate(_KINDS)


def folded(text: str) -> str:
    """Return a text of the same length in lower case, with plain digits, quotes and spaces."""
    return text.translate(_FOLDED)


def lowered(text: str) -> str:
    """Return a text of the same length in lower case, with plain apostrophes."""
    return text.translate(_LOWERED)


def points_and_kinds(text: str) -> tuple[np.ndarray, np.ndarray]:
    """Return ``(characters,)`` code points of the folded text, and as many kinds."""
    points = np.frombuffer(folded(text).encode("utf-32-le", "surrogatepass"), np.uint32)
    return points, np.frombuffer(kinds_of(text).encode(), np.uint8)


def shape_of(text: str) -> str:
    """Return the kinds of a text's characters, with each run cut to two: ``Aaa-00``."""
    return _BEFORE_TWO_ALIKE.sub("", kinds_of(text))[:8]


def may_have_address(text: str) -> bool:
    """Say cheaply whether ``ADDRESS`` could match, which is slow to search for."""
    return _SIGN.search(text) is not None


def without_addresses(text: str) -> str:
    return ADDRESS.sub(" ", text) if may_have_address(text) else text
