"""Words that a line's end has broken with a hyphen, as in text that is pasted from a PDF."""

import re
from collections.abc import Iterator

from ..corpus.spelling import LINE_END_HYPHENS
from .dictionaries import dictionary_of
from .vocabulary import Vocabulary

_BREAK = rf"[{LINE_END_HYPHENS}][ \t]*\r?\n[ \t]*"
_ANY_BREAK = re.compile(_BREAK)
# A letter of a script that has spaces, or an Indic vowel sign.
_LETTER = r"(?:[^\W\d_\u0e00-\u0eff\u3000-\u9fff\uff00-\uffef]|[\u0900-\u0963\u0981-\u0dff])"
_BROKEN_WORD = re.compile(rf"(?<!{_LETTER})({_LETTER}{{2,}})({_BREAK})(?=({_LETTER}{{2,}}))")


def has_break(text: str) -> bool:
    """Say cheaply whether a text may have a broken word."""
    return "\n" in text and _ANY_BREAK.search(text) is not None


def unbroken(token: str) -> str:
    """Return a token without the hyphen and the line break inside it."""
    return _ANY_BREAK.sub("", token) if "\n" in token else token


def span_of(form: str, text: str, position: int) -> tuple[int, int] | None:
    """Return where a form next stands in a text, whether whole or broken."""
    match = re.compile(f"(?:{_BREAK})?".join(map(re.escape, form))).search(text, position)
    return match.span() if match else None


def breaks_in_words(text: str, language: str, vocabulary: Vocabulary) -> Iterator[int]:
    """Yield the places of the hyphens and the whitespace that only break a word."""
    for match in _BROKEN_WORD.finditer(text):
        if match[2][0] == "\xad" or _is_one_word(match[1], match[3], language, vocabulary):
            yield from range(*match.span(2))


def _is_one_word(first: str, second: str, language: str, vocabulary: Vocabulary) -> bool:
    """Tell `govern-ment` from `Coca-Cola`, from `well-made`, and from `in- and output`."""
    if first.isupper() != second.isupper() or second.istitle():
        return False
    dictionary = dictionary_of(language)

    def is_word(form: str) -> bool:
        spellings = form.capitalize() if form.isupper() else form, form.lower()
        return dictionary is not None and any(map(dictionary.listed, spellings))

    if vocabulary.entry(second, language).tag == "CCONJ" and (is_word(first) or not dictionary):
        return False
    return is_word(first + second) or not (is_word(first) and is_word(second))


def on_one_line(token: str) -> str:
    """Return a token as a file's cell can hold it: unbroken, and with spaces for line breaks."""
    return " ".join(unbroken(token).split()) if "\n" in token else token
