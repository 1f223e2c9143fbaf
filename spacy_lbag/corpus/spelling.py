"""The spellings that count as one: Unicode's forms, and for a model also digits and quotes."""

import re
import unicodedata

SENTENCE_ENDS = ".!?。।"
"""The marks that readers of files take to end a sentence."""

_DIGIT = re.compile(r"\d")
_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d\u201e", '\'\'"""')
_PIECE = 256
# Soft hyphens, zero-width spaces, byte-order marks and marks of direction. The two joiners are not
# among them, since Persian and the Indic scripts spell with those.
INVISIBLE = re.compile("[\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


def composed(text: str) -> str:
    """Return the text in NFC, in linear time.

    Python sorts a run of combining marks in quadratic time, so a long text goes in pieces. Only a
    run longer than a piece, which no language has, is cut inside.
    """
    if text.isascii():
        return text
    pieces, start = [], 0
    while len(text) - start > _PIECE:
        ends = range(start + _PIECE, start, -1)
        end = next((end for end in ends if _joins_nothing(text[end])), ends[0])
        pieces.append(unicodedata.normalize("NFC", text[start:end]))
        start = end
    return "".join([*pieces, unicodedata.normalize("NFC", text[start:])])


def visible(form: str) -> str:
    """Return a word in NFC and without invisible characters, unless it has no others."""
    return form if form.isascii() else composed(INVISIBLE.sub("", form) or form)


def _joins_nothing(character: str) -> bool:
    """Marks join what comes before them, and so do Hangul's vowels and final consonants."""
    return unicodedata.category(character)[0] != "M" and not "\u1161" <= character <= "\u11c2"


def normalise(form: str, folds_digits: bool = True) -> str:
    """Fold what the model should not tell apart: Unicode form, digits, quote styles."""
    if not form.isascii():
        form = visible(form).translate(_PLAIN_QUOTES)
    return form if form.isalpha() or not folds_digits else _DIGIT.sub("0", form)
