"""The spellings that count as one: Unicode's forms, and for a model also digits and quotes."""

import re
import unicodedata

SENTENCE_ENDS = ".!?。।"
"""The marks that readers of files take to end a sentence."""
LAST_STOPS = {*".?!。।؟？！"}
LINE_END_HYPHENS = "\xad\u2010-"
"""The marks that may break a word at a line's end."""

_DIGIT = re.compile(r"\d")
_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d\u201e", '\'\'"""')
_PIECE = 256
# Soft hyphens, zero-width spaces, byte-order marks and marks of direction. The two joiners are not
# among them, since Persian and the Indic scripts spell with those.
_INVISIBLE = "\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
INVISIBLE = re.compile(f"[{_INVISIBLE}]")
# Marks that only help a reader, and that ordinary text leaves out.
_HEBREW_POINTS = "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7"
_ARABIC_VOWELS, _TATWEEL, _STRESS = "\u064c-\u0652", "\u0640", "\u0301"
MAY_BE_HIDDEN = re.compile(f"[{_INVISIBLE}{_HEBREW_POINTS}{_ARABIC_VOWELS}{_TATWEEL}{_STRESS}]")
_HIDDEN = re.compile(
    f"[{_INVISIBLE}{_ARABIC_VOWELS}]|(?<=[аеёиоуыэюяіїєАЕЁИОУЫЭЮЯІЇЄ]){_STRESS}"
    f"|{_TATWEEL}(?=[{_TATWEEL}{_ARABIC_VOWELS}]{{0,40}}[\u0621-\u063f\u0641-\u064a\u0671-\u06d3])"
)
_HEBREW_WORD = re.compile(f"[\u05d0-\u05f2{_HEBREW_POINTS}]+")
# Yiddish spells with a few points, each under its own letters. Any other shows vocalised Hebrew.
_NOT_YIDDISH = re.compile(
    "[\u0591-\u05b3\u05b5\u05b6\u05b9-\u05bb\u05bd\u05c1\u05c7]"
    "|(?<![\u05d0\u05d9\u05f2])\u05b7|(?<!\u05d0)\u05b8|(?<!\u05d9)\u05b4"
)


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
    """Return a word in NFC and without its hidden characters, unless it has no others."""
    if form.isascii():
        return form
    if hidden := hidden_places(form):
        form = "".join(letter for at, letter in enumerate(form) if at not in hidden) or form
    return composed(form)


def hidden_places(text: str) -> set[int]:
    """Return the places of the characters that no model sees.

    They are invisible characters, Cyrillic stress marks, Arabic and Hebrew vowel marks, and the
    tatweel that stretches an Arabic word.
    """
    if not MAY_BE_HIDDEN.search(text):
        return set()
    places = {*map(re.Match.start, _HIDDEN.finditer(text))}
    for word in _HEBREW_WORD.finditer(text):
        if _NOT_YIDDISH.search(word[0]):
            places.update(map(re.Match.start, MAY_BE_HIDDEN.finditer(text, *word.span())))
    return places


def _joins_nothing(character: str) -> bool:
    """Marks join what comes before them, and so do Hangul's vowels and final consonants."""
    return unicodedata.category(character)[0] != "M" and not "\u1161" <= character <= "\u11c2"


def normalise(form: str, folds_digits: bool = True) -> str:
    """Fold what the model should not tell apart: Unicode form, digits, quote styles."""
    if not form.isascii():
        form = visible(form).translate(_PLAIN_QUOTES)
    return form if form.isalpha() or not folds_digits else _DIGIT.sub("0", form)


def script_of(form: str) -> str:
    """Return the script of a form's first character, such as ``LATIN``."""
    return unicodedata.name(form[0], "").partition(" ")[0]
