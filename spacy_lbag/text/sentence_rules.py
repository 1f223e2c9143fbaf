"""The rules for sentence boundaries, which the learned splitter starts from and obeys."""

import re
from collections.abc import Sequence
from itertools import pairwise, starmap

import numpy as np

from ..corpus.spelling import INVISIBLE
from .characters import CLOSER, LOWER, PAUSE, STOP, kinds_of
from .vocabulary import ALWAYS, COMMON, NAME, NEVER, Entry, Vocabulary

_OTHER, _STOP, _CLOSER, _PAUSE, _LOWER, _ITEM, _INITIAL = range(7)
ENDING_ROLES = _STOP, _CLOSER

PLAIN, PERIOD, EXCLAMATION, ELLIPSIS, BRACKET, UNREAD = range(6)
"""The marks that trigger a rule. ``UNREAD`` is a raised digit or an invisible token."""

INSIDE = 2
"""In place of true, this says that a line breaks inside a token, which so ends no sentence."""

_RAISED = re.compile("[¹²³⁰⁴-⁹]+")
_FOOTNOTE = re.compile(r"\[(?:[\d,\u2013-]{1,9}|[a-z]|[a-z]+ ?\d{1,3}|citation needed)\]")
_LONGEST_FOOTNOTE = 7
_NUMBER = re.compile(r"\d{1,4}|[IVXLC]{1,6}|\d\d?\.\d\d?")
_BULLET = re.compile(r"[-*+•‣⁃◦▪▫■□●○·\u2013\u2014→➤►✓✔☐☑]|#{1,6}")
_ITEM_NUMBER = re.compile(r"\(?(?:\d{1,3}(?:\.\d{1,2})*|[a-z]|[ivx]{1,4})[.)]")
_BEFORE_NUMBERS = ("(", "§", "$", "€", "£", "#")
_CLIPPED = re.compile(r"(?:[a-z]{1,2}|\w+(?=str))[b-df-hj-np-tv-xz]{2,3}")  # `odst`, `Hauptstr`
_LEGAL_FORMS = re.compile(r"Bros|C[ií]a|Co|Corp|Inc|Kft|Ltda?|Pty|Pvt|Şti|Tbk|Nyrt|Zrt")
_LONGEST_ITEM = 3
_LONGEST_SPEECH_TAG, _TOKENS_OF_A_TWEET = 6, 25
_WORDS_OF_A_HEADING, _LONGEST_HEADING = 8, 48
# Wrapped lines have at least so many characters, and this share of their longest neighbour's.
_NARROWEST_WRAPPING, _FULL_LINE, _NEIGHBOURING_LINES = 16, 0.9, 3
_OPENING_KINDS = "A0xHKCh"  # a capital, a digit, or a letter of a script without capitals
OPEN_TAGS = ("ADP", "AUX", "CCONJ", "DET", "PART", "SCONJ")


def role_of(form: str, kinds: str) -> int:
    """Return a token's role in the basic rule. ``kinds`` are those of its characters."""
    if not kinds.strip(STOP):
        return _PAUSE if form == "..." else _STOP
    if not kinds.strip(CLOSER + '"'):
        return _CLOSER
    if form.isdigit() and len(form) <= 2:
        return _ITEM
    if form.isupper() and len(form) == 1:
        return _INITIAL
    return _PAUSE if not kinds.strip(PAUSE) else _LOWER if kinds[0] == LOWER else _OTHER


def verdicts_of(roles: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Return ``(tokens,)``: 2 where a sentence starts, 1 after a comma or an initial, else 0."""
    verdicts = np.zeros(len(roles), np.uint32)
    verdicts[1:] = roles[:-1] == _PAUSE
    for stop in (roles[:-1] == _STOP).nonzero()[0].tolist():
        if stop and roles[stop - 1] == _ITEM and (stop == 1 or verdicts[stop - 1] == 2):
            continue  # `2.` numbers the sentence that it opens.
        if stop and roles[stop - 1] == _INITIAL and not gaps[stop]:
            verdicts[stop + 1] = 1  # `C. Marius` is likelier than `plan B. Then`.
            continue
        place = stop + 1
        while place < len(roles) - 1 and roles[place] == _CLOSER and not gaps[place]:
            place += 1
        if roles[place] == _LOWER:
            # `"Why?" she asked` goes on, and so does `3.a` or a web address cut at its dots.
            verdicts[place] = 2 if gaps[place] and place == stop + 1 else 0
        elif roles[place] in (_OTHER, _ITEM, _INITIAL) or (roles[place] == _CLOSER and gaps[place]):
            verdicts[place] = 2
    return verdicts


def mark_of(form: str) -> int:
    """Return which of the marks that trigger a rule a token is, or ``PLAIN``."""
    if form.endswith(("…", "...")):
        return ELLIPSIS
    if form.endswith("."):
        return PERIOD
    if not INVISIBLE.sub("", form) or _RAISED.fullmatch(form):
        return UNREAD
    return BRACKET if form[0] == "[" else EXCLAMATION if form[-1] in "?!" else PLAIN


def unread_tokens(forms: Sequence[str], gaps: np.ndarray, marks: np.ndarray) -> list[int]:
    """Return the footnote marks and the invisible tokens, which stay with what they follow."""
    found: list[int] = []
    for at in np.flatnonzero(marks >= BRACKET).tolist():
        if marks[at] == UNREAD:
            if at and not (gaps[at] and _RAISED.match(forms[at])):
                found.append(at)
        elif at and not gaps[at]:
            text = ""
            for end in range(at, min(at + _LONGEST_FOOTNOTE, len(forms))):
                text += f" {forms[end]}" if gaps[end] else forms[end]
                if _FOOTNOTE.fullmatch(text):
                    found += range(at, end + 1)
                    break
    return found


class Rules:
    """The fixed rules for punctuation and line breaks, applied to one run of tokens.

    The methods fill ``verdicts``, ``(tokens,)``: 1 where a sentence starts, -1 where none does, and
    else 0. ``gaps`` and ``breaks`` are true where whitespace, and a line break, comes before a
    token.
    """

    def __init__(
        self,
        forms: Sequence[str],
        gaps: np.ndarray,
        languages: Sequence[str],
        vocabulary: Vocabulary,
    ) -> None:
        self.forms, self.gaps, self.languages, self.vocabulary = forms, gaps, languages, vocabulary
        self.verdicts = np.zeros(len(forms), np.int64)
        self.plain_ends: list[int] = []

    def word_before(self, period: int) -> str:
        """Return the word that a full stop is attached to, in the same token or not."""
        if len(form := self.forms[period]) > 1:
            return form[:-1]
        return self.forms[period - 1] if period and not self.gaps[period] else ""

    def after_period(self, at: int, abbreviates: int) -> None:
        """Judge the token after a full stop, which may end an abbreviation or a number."""
        word, following = self.word_before(at), self.forms[at + 1]
        is_number = _NUMBER.fullmatch(word) is not None
        if following[0].islower():
            is_short = abbreviates != NEVER or bool(_LEGAL_FORMS.fullmatch(word))
            goes_on = is_number or is_short or self.forms[at - 1] == self.forms[at] == "."
        elif following[0].isalpha() and not following[0].isupper():  # in a script without capitals
            is_letter = len(word) == 1 and kinds_of(word) == "x" and self.gaps[at - 1]
            goes_on = is_letter or (is_number and self._follows_dotted(at))
        elif following[0].isupper():
            if (
                len(self.forms[at]) > 1
                and self._entry(at + 1).tag in ("PRON", "DET")
                and self.gaps[at + 1]
            ):
                # An abbreviation's full stop may end a sentence too. A name's initial does not.
                self.verdicts[at + 1] = self._opens(at + 1) and len(word) > 1
            elif word.isdigit() and self._ends_with_number(at):
                self.verdicts[at + 1] = self.gaps[at + 1]
            is_initial = len(word) == 1 and word.isupper() and word != "I"
            is_rank = is_number and word.isalpha() and not self._follows_name(at)  # `II. János`
            goes_on = (abbreviates == ALWAYS or is_initial or is_rank) and not self._opens(at + 1)
        elif not following[0].isdigit():
            after = "".join(self.forms[at + 2 : at + 3])
            goes_on = abbreviates != NEVER and following in _BEFORE_NUMBERS and after[:1].isdigit()
        elif is_number:  # a date
            is_short = len(word) <= 2 or len(following.rstrip(".")) <= 2
            goes_on = is_short and (self._is_dotted(at + 1) or self._follows_dotted(at))
        else:
            is_clipped = _CLIPPED.fullmatch(word) and not self._entry(at, word).kind
            goes_on = abbreviates != NEVER or bool(is_clipped and len(following) <= 3)
        if goes_on:
            self.verdicts[at + 1] = -1

    def is_plain_end(self, at: int) -> bool:
        """Say whether a lone mark stands between a word and a capital, one of them a common word.

        A treebank of tweets has each as one sentence, and must not teach that of all its language.
        """
        if not (
            at and len(self.forms[at]) == 1 and self.gaps[at + 1] and self.forms[at + 1].istitle()
        ):
            return False
        if not self.forms[at - 1].isalpha() or COMMON not in (
            self._kind(at - 1),
            self._kind(at + 1),
        ):
            return False
        near = self.forms[max(0, at - _TOKENS_OF_A_TWEET) : at + _TOKENS_OF_A_TWEET]
        return not any(form[0] in "@#" for form in near)

    def after_ellipsis(self, at: int) -> None:
        """Start a sentence at a capital after `…`, unless the capital is that of a name."""
        following = self.forms[at + 1]
        if self.forms[at].endswith("…") and self.gaps[at + 1] and following[0].isupper():
            self.verdicts[at + 1] = len(following) > 1 and self._kind(at + 1) != NAME

    def after_exclamation(self, at: int) -> None:
        """`"Stop!" Peter shouted.` is one sentence, and `"Stop!" The bus drove on.` two."""
        first = at + 2
        if first >= len(self.forms) or self.gaps[at + 1] or kinds_of(self.forms[at + 1]) != '"':
            return
        tag = "".join(kinds_of(form[0]) for form in self.forms[first : first + _LONGEST_SPEECH_TAG])
        is_tag = re.match(r"AA?a{1,3}[.,]|[xh]{2,3}\.", tag) and self._kind(first) != COMMON
        if is_tag or tag[0] == "a":
            self.verdicts[at + 1 : first + 1] = -1

    def by_lines(self, breaks: np.ndarray, starts: np.ndarray) -> None:
        """Items of lists and headings end with their lines. ``starts`` are the model's guesses."""
        firsts = [0, *np.flatnonzero(breaks[1:]) + 1]
        edges = [*firsts, len(self.forms)]
        markers = [self._marker_size(first) for first in firsts]
        is_list = sum(map(bool, markers)) > 1
        for line, (first, size) in enumerate(zip(firsts, markers, strict=True)):
            previous = firsts[line - 1] if line else 0
            follows_item = line and markers[line - 1]
            is_listed = size and (is_list or not line or self._ends_clause(first))
            if is_listed:
                self.verdicts[first], self.verdicts[first + 1 : first + size + 1] = 1, -1
            elif (
                line
                and breaks[first] != INSIDE
                and kinds_of(self.forms[first][0]) in _OPENING_KINDS
                and not self._is_open(first - 1)
            ):
                is_short = self._is_heading(previous, first) and not self._is_wrapped(
                    edges, line - 1
                )
                has_started = not previous or starts[previous] or self.verdicts[previous] > 0
                if (is_short and has_started) or (follows_item and self._kind(first) == COMMON):
                    self.verdicts[first] = self.verdicts[first] or 1

    def _marker_size(self, first: int) -> int:
        """Return how many tokens from here are a bullet or an item's number."""
        text = ""
        for end in range(first + 1, min(first + _LONGEST_ITEM + 1, len(self.forms))):
            text += self.forms[end - 1]
            if self.gaps[end]:
                is_marker = _BULLET.fullmatch(text) or _ITEM_NUMBER.fullmatch(text)
                return end - first if is_marker else 0
        return 0

    def _is_dotted(self, at: int) -> bool:
        following = self.forms[at + 1 : at + 2]
        return self.forms[at].endswith(".") or (following == ["."] and not self.gaps[at + 1])

    def _follows_dotted(self, period: int) -> bool:
        before = period - 1 - (self.forms[period] == ".")
        return before >= 0 and self.forms[before][-1] == "." and self.word_before(before).isdigit()

    def _follows_name(self, period: int) -> bool:
        before = period - 1 - (self.forms[period] == ".")
        return before >= 0 and self.forms[before][0].isalpha() and not self.forms[before].islower()

    def _ends_with_number(self, period: int) -> bool:
        """Say whether the number is no ordinal, as in `auf Seite 27. Dort`."""
        before = period - 1 - (self.forms[period] == ".")
        if before < 0 or not self.forms[before].isalpha():
            return False
        is_label = self.forms[before].istitle() and self._kind(before) != COMMON
        is_untagged = self._entry(period + 1) == (COMMON, "")
        return self._opens(period + 1) or (is_label and is_untagged)

    def _is_wrapped(self, edges: Sequence[int], line: int) -> bool:
        """Say whether a line of prose ended only because the next word did not fit on it.

        ``edges`` has each line's first token, and then the number of tokens.
        """
        near = edges[max(0, line - _NEIGHBOURING_LINES) : line + _NEIGHBOURING_LINES + 2]
        width, stop = max(starmap(self._width, pairwise(near))), edges[line + 1]
        return (
            width >= _NARROWEST_WRAPPING
            and self._width(edges[line], stop + 1) >= _FULL_LINE * width
            and not self._opens(stop)
            and any(kinds_of(form[-1]) == STOP for form in self.forms[stop : near[-1]])
        )

    def _width(self, first: int, stop: int) -> int:
        return sum(map(len, self.forms[first:stop])) + int(self.gaps[first + 1 : stop].sum())

    def _is_heading(self, first: int, stop: int) -> bool:
        """Say whether a line is a heading. Wrapped prose is longer, or has an auxiliary."""
        if (
            stop - first > _WORDS_OF_A_HEADING
            or len(" ".join(self.forms[first:stop])) > _LONGEST_HEADING
        ):
            return False
        edges = stop - 1, stop
        if all(self.forms[at].istitle() and self._kind(at) != COMMON for at in edges):
            return False  # A name may run across the break.
        if all(self.forms[at].isdigit() for at in edges):
            return False  # So may a number.
        return not any(
            self.forms[at].islower() and self._entry(at).tag == "AUX" for at in range(first, stop)
        )

    def _ends_clause(self, first: int) -> bool:
        return self.forms[first - 1] == ":" or kinds_of(self.forms[first - 1][-1]) in STOP + CLOSER

    def _is_open(self, at: int) -> bool:
        """Say whether no sentence can end with this token."""
        entry = self._entry(at)
        return self.forms[at] in (",", ";", "-", "(") or (
            entry.tag in OPEN_TAGS and not self.forms[at].istitle()
        )

    def _opens(self, at: int) -> bool:
        """Say whether a capital marks a sentence's start. Nouns and adjectives also make names."""
        kind, tag = self._entry(at)
        return (self.forms[at] == "I" and tag == "PRON") or (
            kind == COMMON
            and tag not in ("NOUN", "ADJ", "PROPN")
            and bool(tag or len(self.forms[at]) < 5)
        )

    def _kind(self, at: int) -> int:
        return self._entry(at).kind

    def _entry(self, at: int, word: str | None = None) -> Entry:
        return self.vocabulary.entry(word or self.forms[at], self.languages[at])
