"""Data augmentation: copies of annotated sentences, with other case, accents, names and amounts."""

import random
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from .cropping import Cropper
from .entity_swaps import CountWriter, EntitySwapper
from .sentence import Sentence, Word
from .spelling import LAST_STOPS

# Only in these scripts do people leave the marks out. Elsewhere they are vowels.
_ACCENT = re.compile(r"(?<=[A-Za-z\u0391-\u03c9])[\u0300-\u036f]+")
_SHARE_OF_SWAPS, _SHARE_WITHOUT_STOP = 0.5, 0.4
# Most sentences cannot be cropped, and a cropped one is short, so many more are tried.
_CROPS_PER_VARIANT = 4


class Variants:
    """A maker of altered copies of a ``share`` of sentences, with names from the ``corpus``."""

    def __init__(self, corpus: Sequence[Sentence], share: float) -> None:
        self.share, self._swapper = share, EntitySwapper(corpus if share else ())
        self._cropper = Cropper(corpus if share else ())
        self._counts = CountWriter(corpus if share else ())

    def of(self, sentences: Iterable[Sentence], seed: int) -> list[Sentence]:
        """Return the copies, with their annotation."""
        draws, copies = random.Random(seed), []
        for sentence in sentences:
            made = []
            if draws.random() < self.share:
                made.append(self._altered(sentence, draws))
            is_cropped = draws.random() < _CROPS_PER_VARIANT * self.share
            if is_cropped and (clause := self._cropper.cropped(sentence, draws)):
                made.append(_retyped(clause, draws) if draws.random() < self.share else clause)
            if draws.random() < self.share and (copy := self._counts.with_count(sentence, draws)):
                # Without new currencies beside the new nouns, every rare one would be missed.
                made += filter(None, [copy, self._swapper.swapped(sentence, draws)])
            copies += [copy for copy in made if copy.forms != sentence.forms]
        return copies

    def _altered(self, sentence: Sentence, draws: random.Random) -> Sentence:
        is_swapped = draws.random() < _SHARE_OF_SWAPS
        copy = self._swapper.swapped(sentence, draws) if is_swapped else None
        copy = copy or _retyped(sentence, draws)
        return without_last_stop(copy) if draws.random() < _SHARE_WITHOUT_STOP else copy


def _retyped(sentence: Sentence, draws: random.Random) -> Sentence:
    return draws.choices([*_TYPINGS], [*_TYPINGS.values()])[0](sentence)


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
    """Put all but the short words in title case."""
    return _respelled(
        sentence, lambda word: word.form[:1].upper() + word.form[1:] if word.form[3:] else word.form
    )


def without_accents(sentence: Sentence) -> Sentence:
    def plain(word: Word) -> str:
        decomposed = unicodedata.normalize("NFD", word.form)
        return unicodedata.normalize("NFC", _ACCENT.sub("", decomposed))

    return _respelled(sentence, plain)


def without_last_stop(sentence: Sentence) -> Sentence:
    """Drop a final stop, unless it is the root, the head of a word or part of an entity."""
    *words, last = sentence.words
    is_needed = last.head == 0 or any(word.head == len(sentence) for word in words)
    if not words or last.form not in LAST_STOPS or is_needed or last.entity not in (None, "O"):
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
