"""The rules for token boundaries: those of any language, and each treebank's conventions.

Each rule changes the ``(rows,)`` log-odds that a token starts at a character.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..corpus.sentence import Sentence
from .characters import ADDRESS, LETTERS, SPACE, kinds_of, may_have_address
from .language_rules import rules_of
from .training_text import running_text, shows_spacing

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
    # Numbers in full width or with Arabic separators, and katakana in half width.
    r"|[\uff10-\uff19]+(?:\uff0c[\uff10-\uff19]{3}(?!\d))*(?:\uff0e[\uff10-\uff19]+)?"
    r"|(?<!\d)\d+(?:[\u066b\u066c]\d+)+|[\uff66-\uff9f]+"
)
_AMOUNT = re.compile(r"(?<=\$)0+(?:[.,]0+)*|(?<![0.,])0+(?:[.,]0+)*(?=\$)")  # reads the kinds
# Before a raised digit that follows a mark, and between Markdown's emphasis and its word.
_APART = re.compile(r"(?<=[.,;:!?])(?=[¹²³⁰⁴-⁹])|(?<=[*`])(?=[^\W\d])|(?<=[^\W\d])(?=[*`]+(?!\w))")
_NUMBER = re.compile(r"[\d.,]+")
_DIGIT = re.compile("[0-9]")
_WRITTEN_NUMBER = re.compile(
    r"(?<![\d.,:/])(?:"
    r"\d\d?([./])\d\d?\1(?:\d\d){1,2}|\d\d?(?::\d\d){1,2}"  # a date, and a time
    r"|\d{1,3}(?:[.,]\d{3})+(?:[.,]\d\d?)?|\d+[.,]\d+|\d\d?/\d\d?"
    r")(?![.,:/]?\d)|\d(?:st|nd|rd|th)\b|°[CF]\b"
)
# After a number, a dash shows a range. At the start of a line, it is a bullet.
_MINUS = re.compile(r"(?:(?<=[^\d\s%] )|(?<=\())[-\u2212](?=\d)")
_PERCENT = re.compile(r"(?<=\d)%(?![\w-])")
_INNER_STOP = re.compile(
    r"(?<=\b[^\W\d_])\.(?=[^\W\d_]\.)|(?<=[A-Z]\.[A-Z])\.(?= \w)|(?<=\bInc)\.(?=,| [a-z])"
)
_NAME_WITH_SIGN = re.compile(r"(?<!\S)[#@][^\W\d]\w+|\b(?:C\+\+|[CF]#)(?![\w+#])")
# A year, an ISO date, or the last number of a text, before a full stop that makes no ordinal.
_BEFORE_LAST_STOP = re.compile(
    r"(?<![\d,])(?:1[5-9]|20)\d\d(?:-\d\d-\d\d)?(?=\.(?:\s+(\S)|\s*\Z))"
    r"|(?:(?<=\w )|(?<=\d\.\d\d\.))\d+(?=\.\s*\Z)"
)
_PER_UNIT = re.compile(r"(?<=\d[.,]\d\d)/(?=[^\W\d])|(?<=\d[.,]\d{3})/(?=[^\W\d])")
_AFTER_ADDRESS = re.compile(r"[.,;:!?]+(?:\s|$)")

# Shares of all tokens. A rare kind of token is a slip, and a common one calls for word lists.
_RARE, _COMMON = 0.001, 0.05
_LEAST_GLUED_HYPHENS = 8
_MOST_SENTENCES_OF_SEVERAL = 4000
_SPARE_SENTENCES = 60
_LIKE_LENGTHS = 0.06


def fix_boundaries(text: str, kinds: str, odds: np.ndarray) -> None:
    """Let quotation marks, brackets and dashes stand alone. Keep addresses and numbers whole."""
    for place in map(re.Match.start, _MARK.finditer(kinds)):
        if _stands_alone(text, kinds, place):
            _split_at(odds, place)
            _split_at(odds, place + 1)
    if not text.isascii() or "*" in text or "`" in text:
        for match in _APART.finditer(text):
            _split_at(odds, match.start())
    for match in chain(UNIT.finditer(text), _WHOLE.finditer(text)):
        odds[match.start() + 1 : match.end()] = -np.inf
    if "$" in kinds:
        _part_amounts_from_signs(text, kinds, odds)
    if not may_have_address(text):
        return
    for match in ADDRESS.finditer(text):
        odds[match.start() + 1 : match.end()] = -np.inf
        if _AFTER_ADDRESS.match(text, match.end()):
            _split_at(odds, match.end())


def _part_amounts_from_signs(text: str, kinds: str, odds: np.ndarray) -> None:
    """Make one token of the number in `₺149,90` or `5€`."""
    for start, end in map(re.Match.span, _AMOUNT.finditer(kinds)):
        if _NUMBER.fullmatch(text, start, end):
            odds[start + 1 : end] = -np.inf
            _split_at(odds, start if kinds[start - 1 : start] == "$" else end)


def keep_numbers_whole(text: str, language: str, odds: np.ndarray) -> None:
    """Make one token of `-2,5`, `18:30`, `1/2`, `3rd` and `°C`, without a `%` or a last stop.

    Small treebanks show these too seldom, and a wrong cut spoils an entity.
    """
    if not _DIGIT.search(text):
        return
    for match in _WRITTEN_NUMBER.finditer(text):
        odds[match.start() + 1 : match.end()] = -np.inf
    for match in _MINUS.finditer(text):
        odds[match.end()] = -np.inf
    for match in chain(_PERCENT.finditer(text), _PER_UNIT.finditer(text)):
        _split_at(odds, match.start())
        _split_at(odds, match.end())
    if not rules_of(language).has_dotted_years:
        for match in _BEFORE_LAST_STOP.finditer(text):
            if not (match[1] or "").islower():
                _split_at(odds, match.end())


def split_contractions(text: str, language: str, odds: np.ndarray) -> None:
    """Make a token of German `'s`, which its treebanks seldom show."""
    if pattern := rules_of(language).contracted_pronoun:
        for start, end in (match.span("pronoun") for match in pattern.finditer(text)):
            odds[start], odds[start + 1 : end] = np.inf, -np.inf


def keep_signs_in_names(text: str, odds: np.ndarray) -> None:
    """Make one token of a hashtag or a handle, and of `C++` or `C#`."""
    for match in _NAME_WITH_SIGN.finditer(text):
        odds[match.start() + 1 : match.end()] = -np.inf


def keep_inner_stops(text: str, odds: np.ndarray) -> None:
    """Start no token at the first full stop of `z.B.`, or at that of `Inc.` inside a sentence."""
    for match in _INNER_STOP.finditer(text):
        odds[match.start()] = -np.inf


def keep_names_whole(text: str, kinds: str, odds: np.ndarray) -> None:
    """Keep names such as `Coca-Cola`, `AT&T` and `O'Brien` in one token.

    Treebanks disagree on them, and by themselves they tell no language.
    """
    for match in _NAME_WITH_MARKS.finditer(kinds):
        marks = {character for character in text[slice(*match.span())] if not character.isalnum()}
        is_elided = marks & {*_APOSTROPHES} and text[match.start()] != "O"
        if marks <= {*_HYPHENS, *_APOSTROPHES, "&"} and not is_elided:
            odds[match.start() + 1 : match.end()] = -np.inf


def balance_hyphens(kinds: str, odds: np.ndarray) -> None:
    """Split on both sides of a hyphen between letters, or on neither."""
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


def _split_at(odds: np.ndarray, place: int) -> None:
    """Force a boundary where there is a choice: no token starts at a space or combining mark."""
    if place < len(odds) and np.isfinite(odds[place]):
        odds[place] = np.inf


class TokenConventions(NamedTuple):
    """How one language's treebank is tokenized."""

    cuts_letters: bool = False
    """Whether a token may start between two letters of a script that has spaces."""
    joins_digits: bool = False
    joins_words: bool = False
    """Whether a token may have a space in it, between digits and elsewhere."""
    glues_hyphens: bool = False
    """Whether a hyphen may go with one neighbour, as in `-il`."""
    lists_words: bool = False
    """Whether spaces show so few of the words that word lists are needed."""
    attaches_stops: bool = False
    """Whether an abbreviation's full stop is part of it."""


class Sample(NamedTuple):
    """One language's training text, with the spans of its tokens."""

    language: str
    conventions: TokenConventions
    text: str
    spans: np.ndarray  # (tokens, 2)
    is_spare: bool = False
    """Whether this is the mixture of all languages, which serves those without a treebank."""


def samples_of(
    treebanks: Mapping[str, list[Sentence]], tokenised: Mapping[str, list[Sentence]]
) -> Iterator[Sample]:
    """Yield each language's training text, and among several also a mixture of them.

    A language without spaces also learns from any ``tokenised`` text with words of like length.
    """
    spare: list[Sentence] = []
    for language, sentences in treebanks.items():
        forms, spaces, _ = running_text(sentences)
        conventions = _conventions_of(forms, spaces)
        if not conventions.lists_words and len(treebanks) > 1:
            stride = 1 + len(sentences) // _MOST_SENTENCES_OF_SEVERAL
            forms, spaces, _ = running_text(sentences[::stride])
            if not conventions.cuts_letters:
                spare += sentences[:_SPARE_SENTENCES]
        elif conventions.lists_words and conventions.cuts_letters:
            known = {"".join(sentence.forms) for sentence in sentences}
            more = [
                form
                for sentence in tokenised.get(language, ())
                if "".join(sentence.forms) not in known
                for form in sentence.forms
            ]
            if more and abs(np.log(_mean_length(more) / _mean_length(forms))) < _LIKE_LENGTHS:
                forms += more
                spaces += map(_needs_space, more, [*more[1:], ""])
        yield Sample(language, conventions, *joined(forms, spaces))
    if spare and len(treebanks) > 1:
        yield Sample("xx", TokenConventions(), *joined(*running_text(spare)[:2]), is_spare=True)


def _needs_space(form: str, following: str) -> bool:
    """Even a script without spaces has one between two words in Latin letters."""
    edge = form[-1] + following[:1]
    return edge.isascii() and edge.isalpha()


def teaches_cuts(sentences: Sequence[Sentence]) -> bool:
    """Say whether a treebank shows more than that tokens stand between spaces."""
    if shows_spacing(sentences):
        return True
    forms = [form for sentence in sentences for form in sentence.forms]
    return sum(" " in form for form in forms) > _COMMON * len(forms)


def joined(forms: Sequence[str], spaces: Sequence[bool]) -> tuple[str, np.ndarray]:
    """Return a text and its ``(tokens, 2)`` spans. A line break ends it, to stop any look ahead."""
    sizes = np.array([*map(len, forms)], np.int64)
    starts = (sizes + spaces).cumsum() - sizes - spaces
    text = "".join(form + " " * space for form, space in zip(forms, spaces, strict=True))
    return text.rstrip(" ") + "\n", np.column_stack([starts, starts + sizes])


def _mean_length(forms: Sequence[str]) -> float:
    return sum(map(len, forms)) / len(forms)


def _conventions_of(forms: Sequence[str], spaces: Sequence[bool]) -> TokenConventions:
    text, spans = joined(forms, spaces)
    kinds, starts = kinds_of(text), set(spans[:, 0].tolist())
    splits = sum(kinds[at - 1] in LETTERS and kinds[at] in LETTERS for at in starts if at)
    spaced = [kinds_of(form) for form in forms if " " in form or "\xa0" in form]
    words = sum(f"0{SPACE}0" not in token_kinds for token_kinds in spaced)
    glued = sum((at in starts) != (at + 1 in starts) for at in inner_hyphens(kinds))
    stops = sum(form[-1] == "." and form[:-1].isalpha() for form in forms)
    return TokenConventions(
        cuts_letters=splits > _RARE * len(forms),
        joins_digits=len(spaced) > words,
        joins_words=words > _RARE * len(forms),
        glues_hyphens=glued >= max(_LEAST_GLUED_HYPHENS, len(inner_hyphens(kinds)) / 20),
        attaches_stops=stops > _RARE / 3 * len(forms),
        lists_words=max(splits, words) > _COMMON * len(forms),
    )
