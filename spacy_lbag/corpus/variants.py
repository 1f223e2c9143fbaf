"""Copies of training sentences as people type them, and with other names, dates and amounts."""

import random
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from .entity_swaps import EntitySwapper
from .sentence import Sentence, Word

_LAST_STOPS = {*".?!。।؟？！"}
# Only in these scripts do people leave the marks out. Elsewhere they are vowels.
_ACCENT = re.compile(r"(?<=[A-Za-z\u0391-\u03c9])[\u0300-\u036f]+")
_SHARE_OF_SWAPS, _SHARE_WITHOUT_STOP = 0.5, 0.4


class Variants:
    """Makes altered copies of a ``share`` of sentences. New names come from the ``corpus``."""

    def __init__(self, corpus: Sequence[Sentence], share: float) -> None:
        self.share, self._swapper = share, EntitySwapper(corpus if share else ())

    def of(self, sentences: Iterable[Sentence], seed: int) -> list[Sentence]:
        """Return the copies, with their annotation."""
        draws, copies = random.Random(seed), []
        for sentence in (each for each in sentences if draws.random() < self.share):
            is_swapped = draws.random() < _SHARE_OF_SWAPS
            copy = self._swapper.swapped(sentence, draws) if is_swapped else None
            copy = copy or draws.choices([*_TYPINGS], [*_TYPINGS.values()])[0](sentence)
            if draws.random() < _SHARE_WITHOUT_STOP:
                copy = without_last_stop(copy)
            if copy.forms != sentence.forms:
                copies.append(copy)
        return copies


def _respelled(sentence: Sentence, respell: Callable[[Word], str]) -> Sentence:
    words = [replace(word, form=respell(word)) for word in sentence.words]
    return replace(sentence, words=words, multiwords=[])


def in_capitals(sentence: Sentence) -> Sentence:
    return _respelled(sentence, lambda word: word.form.upper())


def in_lower_case(sentence: Sentence) -> Sentence:
    return _respelled(sentence, lambda word: word.form.lower())


def in_title_case(sentence: Sentence) -> Sentence:
    return _respelled(sentence, lambda word: word.form[:1].upper() + word.form[1:])


def as_headline(sentence: Sentence) -> Sentence:
    """Title case, but for short words."""
    return _respelled(
        sentence, lambda word: word.form[:1].upper() + word.form[1:] if word.form[3:] else word.form
    )


def without_accents(sentence: Sentence) -> Sentence:
    def plain(word: Word) -> str:
        decomposed = unicodedata.normalize("NFD", word.form)
        return unicodedata.normalize("NFC", _ACCENT.sub("", decomposed))

    return _respelled(sentence, plain)


def without_last_stop(sentence: Sentence) -> Sentence:
    """A stop stays if it is the root, the head of another word or part of an entity."""
    *words, last = sentence.words
    is_needed = last.head == 0 or any(word.head == len(sentence) for word in words)
    if not words or last.form not in _LAST_STOPS or is_needed or last.entity not in (None, "O"):
        return sentence
    return replace(sentence, words=words, multiwords=[])


# How often each is chosen, in proportion.
_TYPINGS: dict[Callable[[Sentence], Sentence], float] = {
    in_capitals: 3,
    in_lower_case: 2,
    in_title_case: 1.5,
    as_headline: 1,
    without_accents: 2,
    without_last_stop: 1,
}
