"""Words that a line's end has broken with a hyphen, as in text that is pasted from a PDF."""

import re
from collections.abc import Iterator

from .dictionaries import dictionary_of

_BREAK = r"[-\xad\u2010][ \t]*\r?\n[ \t]*"
_ANY_BREAK = re.compile(_BREAK)
_BROKEN_WORD = re.compile(rf"(?<![\w-])([^\W\d_]{{2,}})({_BREAK})(?=([^\W\d_]{{2,}}))")


def has_break(text: str) -> bool:
    """Say cheaply whether a text may have a broken word."""
    return "\n" in text and _ANY_BREAK.search(text) is not None


def unbroken(token: str) -> str:
    """Return a token without the hyphen and the line break inside it."""
    return _ANY_BREAK.sub("", token) if "\n" in token else token


def breaks_in_words(text: str, language: str) -> Iterator[int]:
    """Yield the places of the hyphens and the whitespace that only break a word."""
    for match in _BROKEN_WORD.finditer(text):
        if match[2][0] == "\xad" or _is_one_word(match[1], match[3], language):
            yield from range(*match.span(2))


def _is_one_word(first: str, second: str, language: str) -> bool:
    """Tell `gouverne-ment` from `Coca-Cola`, and by a dictionary also from `well-known`."""
    if first.isupper() != second.isupper() or second.istitle():
        return False
    if (dictionary := dictionary_of(language)) is None:
        return True

    def is_word(form: str) -> bool:
        as_written = form.capitalize() if form.isupper() else form
        return bool(dictionary.listed(as_written) or dictionary.listed(form.lower()))

    return is_word(first + second) or not (is_word(first) and is_word(second))
