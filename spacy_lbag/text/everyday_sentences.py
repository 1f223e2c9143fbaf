"""The rules for sentence boundaries in everyday text: around abbreviations, numbers and emoji.

Treebanks show these too seldom. Only a splitter of format version 5 or later follows them.
"""

import re

import numpy as np

from .characters import kinds_of
from .clitics import ENGLISH_CLITIC
from .dictionaries import dictionary_of
from .language_rules import rules_of
from .sentence_rules import OPEN_TAGS, Rules
from .vocabulary import COMMON, NEVER, UNSEEN, Entry

_DAY = re.compile(r"[012]?\d|3[01]")
_ENDS_IN_DAY = re.compile(rf"(?<!\S)(?:{_DAY.pattern})(?: ?\.| de)?$")
_STARTS_WITH_YEAR = re.compile(r"(?:de )?(?:1[89]|20)\d\d\b")
_LONGEST_SHORT_MONTH = 5
_HOUR = re.compile(r"[01]?\d|2[0-4]")
_AND_SO_ON = re.compile("etc|ecc|enz|usw|osv|jne|itd|itp|atd|apod|dll|dsb")
_INITIALS = re.compile(r"[A-Z](?:\.[A-Z])+")
# Titles and other abbreviations that introduce what follows them.
_INTRODUCES = re.compile(
    r"[Dd]rs?|Mrs?|Ms|[Pp]rof|[Dd]hr|[Mm]evr|e\.g|i\.e|vs|cf|[Aa]pp?rox|z\.B|bzw|apto"
    "|PT|Ir|Jl|Kab|Kec|Yth|डॉ|प्रो"
)
# Abbreviations that many languages put before a number or a sum.
_BEFORE_AMOUNTS = re.compile("app?rox|avg|c?ca|eq|m[aá]x|maks|m[ií]n|t[eé]l|(?:in|ex)[ck]l")
_CONTRACTED = re.compile(f"(.+?)(?:{ENGLISH_CLITIC.pattern})")
# Emoji, except the ticks and arrows that serve as bullets, and the closing marks of Chinese.
_TRAILING = re.compile(
    "(?![☐☑✅✓✔➡➤👉📌🔸🔹])[\u2600-\u27bf\ufe0f\U0001f000-\U0001faff]|(?<=[。！？])[”’）]"
)
_OPENERS = "“", "「", "（"
_WORDS_OF_AN_OPENING = 4


class EverydayRules(Rules):
    """The rules for punctuation and line breaks, with those for everyday text added."""

    def after_period(self, at: int, abbreviates: int) -> None:
        super().after_period(at, abbreviates)
        word = self.word_before(at)
        first = at - (self.forms[at] == ".")  # the word's own token
        self._around_number(first, at, abbreviates)
        before = self.forms[first - 1] if first > 0 else ""
        is_pronoun = super()._entry(at + 1).tag == "PRON"  # as in `I saw the Dr. She was kind`
        if _INTRODUCES.fullmatch(word) and not (is_pronoun or before.istitle()):  # or `Elm Dr.`
            self.verdicts[at + 1] = -1
        elif self.forms[at + 1][0].isupper() and self.gaps[at + 1]:
            after = "".join(self.forms[at + 2 : at + 3])
            # In a headline, a capital shows nothing: `Why the U.S. Is Losing`.
            is_prose = before.islower() and (after.islower() or after == "I")
            if (
                (_AND_SO_ON.fullmatch(word) and self._kind(at + 1) == COMMON)
                or (_INITIALS.fullmatch(word) and is_prose and self._opens(at + 1))
                or self._is_hour(first, at)
            ):
                self.verdicts[at + 1] = 1

    def _is_hour(self, first: int, period: int) -> bool:
        """Say whether a full stop follows a time, as in `um 7.` or `kl. 18.`, and no ordinal."""
        before = " ".join(self.forms[max(0, first - 2) : first]).lower().rstrip(" .")
        rules = rules_of(self.languages[period])
        if before.rpartition(" ")[2] not in rules.before_hours or self.verdicts[period + 1]:
            return False
        may_be_noun = rules.capitalises_nouns and not self._is_ordinary_word(period + 1)
        return bool(_HOUR.fullmatch(self.word_before(period))) and not may_be_noun

    def _around_number(self, first: int, at: int, abbreviates: int) -> None:
        """Judge a full stop in `am 5. Sept. 2023`, in `at 5 p.m. Come`, or in `No. I won't`."""
        word, following = self.word_before(at), self.forms[at + 1]
        months = rules_of(self.languages[at]).months
        is_day = months and _DAY.fullmatch(word) and months.fullmatch(following)
        if is_day or self._is_short_month(first, at) or self._introduces_amount(first, at):
            self.verdicts[at + 1] = -1
        elif abbreviates != NEVER and following.istitle() and self.gaps[at + 1]:
            is_answer = word == "No" and following == "I" and not first
            is_unit = word.islower() and self._follows_amount(first)
            if is_answer or (is_unit and self._is_ordinary_word(at + 1)):
                self.verdicts[at + 1] = 1

    def _introduces_amount(self, first: int, period: int) -> bool:
        """Say whether a word is short for `about` or the like, as in `approx. $40` or `max. 5`."""
        word, following = self.word_before(period), self.forms[period + 1]
        before = self.forms[first - 1] if first > 0 else ""
        if word.istitle() and not before.isalnum():  # Elsewhere `Max` is a name.
            word = word.lower()
        own = rules_of(self.languages[period]).before_amounts
        is_listed = word in own or _BEFORE_AMOUNTS.fullmatch(word)
        is_amount = kinds_of(following[0]) in "0$" or following == "+"
        is_unit = before[-1:].isdigit()  # as in `It took 20 min. 3 runners gave up`
        return bool(is_listed) and is_amount and not is_unit

    def _is_ordinary_word(self, at: int) -> bool:
        """Say whether only a sentence's start explains a capital. `5 p.m. Eastern time` goes on."""
        kind, tag = self._entry(at)
        # A dictionary has `pacific` as an ordinary word, but after `p.m.` it names a time zone.
        may_name_time_zone = self.forms[at - 1].count(".") > 1
        if kind != UNSEEN or tag or may_name_time_zone:
            return kind == COMMON and tag != "ADJ"
        dictionary, form = dictionary_of(self.languages[at]), self.forms[at]
        return bool(dictionary and dictionary.listed(form.lower()) and not dictionary.listed(form))

    def _is_short_month(self, first: int, period: int) -> bool:
        """Say whether a word stands between a day and a year, as in `9 de ago. de 2024`."""
        word = self.word_before(period)
        if not (word.isalpha() and len(word) <= _LONGEST_SHORT_MONTH):
            return False
        before = " ".join(self.forms[max(0, first - 2) : first])
        after = " ".join(self.forms[period + 1 : period + 3])
        is_noun = word.islower() and self._entry(first, word).tag == "NOUN" and after[0].isdigit()
        return bool(_ENDS_IN_DAY.search(before) and _STARTS_WITH_YEAR.match(after)) and not is_noun

    def _follows_amount(self, at: int) -> bool:
        """Say whether a number comes before a token, with at most one word such as `млн`."""
        before = [*self.forms[max(0, at - 2) : at]]
        if before and before[-1].islower() and self._entry(at - 1).tag not in OPEN_TAGS:
            before.pop()
        return bool(before) and before[-1][-1].isdigit()

    def by_lines(self, breaks: np.ndarray, starts: np.ndarray) -> None:
        """Also overrule the model where it guesses an unlikely boundary inside a line."""
        super().by_lines(breaks, starts)
        first = 0
        for at in np.flatnonzero(self._decided(starts)).tolist():
            if at and not (breaks[at] or self.verdicts[at]) and self._goes_on(first, at):
                self.verdicts[at] = -1
            else:
                first = at
        if _TRAILING.search("".join(self.forms)):
            self._keep_trailing_marks(breaks, self._decided(starts))

    def _decided(self, starts: np.ndarray) -> np.ndarray:
        return np.where(self.verdicts, self.verdicts > 0, starts)

    def _goes_on(self, first: int, at: int) -> bool:
        """Say whether the sentence that starts at ``first`` plainly goes on at a token.

        A name or `I` has a capital anywhere, so `Yesterday I left` is not split after `Yesterday`.
        """
        opening, following = self.forms[first:at], self.forms[at]
        if opening[-1] == ",":
            return opening[0].istitle() and following.islower()
        if opening[-1].isdigit() and following[0] in "°%":
            return True
        if len(opening) > _WORDS_OF_AN_OPENING or not all(map(str.isalnum, opening)):
            return False
        if self._plain(at) == "I" and self._entry(at).tag == "PRON":
            return True
        has_name = self._kind(first) != COMMON or any(form[0].isupper() for form in opening[1:])
        return following.istitle() and self._kind(at) != COMMON and not has_name

    def _keep_trailing_marks(self, breaks: np.ndarray, starts: np.ndarray) -> None:
        """Move a sentence's start past emoji and closing marks, which belong to the one before."""
        is_moved = False
        for at in range(1, len(self.forms)):
            last, form = self.forms[at - 1][-1], self.forms[at]
            is_mark = is_moved and not any(map(str.isalnum, form)) and not self.gaps[at]
            is_trailing = _TRAILING.match(last + form, 1) or (is_mark and form not in _OPENERS)
            if is_trailing and not breaks[at]:
                is_moved, self.verdicts[at] = is_moved or bool(starts[at]), -1
            elif is_moved:
                goes_on = form.islower() and not breaks[at]
                is_moved, self.verdicts[at] = False, -1 if goes_on else 1
            elif at > 1 and self.forms[at - 1] == "“" and self.forms[at - 2] in [*"。！？”"]:
                self.verdicts[at - 1 : at + 1] = 1, -1

    def _opens(self, at: int) -> bool:
        is_contracted_i = self._plain(at) == "I" and self.forms[at] != "I"  # `I'm`, `I'll`
        return super()._opens(at) or is_contracted_i

    def _entry(self, at: int, word: str | None = None) -> Entry:
        return super()._entry(at, word or self._plain(at))

    def _plain(self, at: int) -> str:
        """Return a token without any English contraction: `We` for `We'll`."""
        match = self.languages[at] == "en" and _CONTRACTED.fullmatch(self.forms[at])
        return match[1] if match else self.forms[at]
