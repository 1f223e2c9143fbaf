"""Matching the words of two annotations of one text, by the CoNLL 2018 rules."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from ..corpus.sentence import Sentence, Word
from ..errors import InputError

Span = tuple[int, int]
ROOT = -1


class Annotation:
    """A file's sentences, laid along its characters. Spaces do not count."""

    def __init__(self, sentences: Sequence[Sentence], path: Path | None = None) -> None:
        self.path, self.sentences = path, sentences
        self.words: list[Word] = []
        self.heads: list[int | None] = []  # indices into `words`, or ROOT
        self.word_spans: list[Span] = []  # a multiword token's words all take its span
        self.in_multiword: list[bool] = []
        self.token_spans: list[Span] = []
        self.sentence_spans: list[Span] = []
        self.sentence_words: list[range] = []
        pieces, offset = [], 0
        for sentence in sentences:
            first_word, first_character = len(self.words), offset
            for token in sentence.tokens():
                pieces.append("".join(unicodedata.normalize("NFC", token.form).split()))
                span = (offset, offset := offset + len(pieces[-1]))
                count = token.end - token.start
                self.token_spans.append(span)
                self.word_spans += [span] * count
                self.in_multiword += [count > 1] * count
            self.words += sentence.words
            self.heads += [
                None if word.head is None else first_word + word.head - 1 if word.head else ROOT
                for word in sentence.words
            ]
            self.sentence_spans.append((first_character, offset))
            self.sentence_words.append(range(first_word, len(self.words)))
        self.characters = "".join(pieces)

    def word_at(self, offset: int) -> Word:
        """Return a word at this character."""
        return self.words[self.words_at([offset])[0]]

    def words_at(self, offsets: Sequence[int]) -> np.ndarray:
        """Return the index of a word at each of these characters."""
        return np.searchsorted(self._word_starts[1:], offsets, side="right")

    def count_by_sentence(self, words: np.ndarray) -> np.ndarray:
        """Return ``(sentences,)`` counts of some words, given as indices or as a mask."""
        return np.bincount(self.sentence_of[words], minlength=len(self.sentences))

    def count_spans(self, spans: Iterable[tuple]) -> np.ndarray:
        """Return how many of these spans of characters start in each sentence."""
        return self.count_by_sentence(self.words_at([span[0] for span in spans]))

    @cached_property
    def sentence_of(self) -> np.ndarray:
        """Each word's sentence, ``(words,)``."""
        return np.repeat(
            np.arange(len(self.sentences)), [len(sentence) for sentence in self.sentences]
        )

    @cached_property
    def _word_starts(self) -> np.ndarray:
        return np.array([start for start, _ in self.word_spans], int)


def align(gold: Annotation, system: Annotation) -> dict[int, int]:
    """Map gold words to system words.

    Plain words match where their spans do. In a stretch that touches multiword tokens,
    words match by the longest common subsequence of their lower-cased forms.
    """
    require_same_text(gold, system)
    if gold.word_spans == system.word_spans and not any(gold.in_multiword):
        return {index: index for index in range(len(gold.words))}
    pairs: dict[int, int] = {}
    left = right = 0
    while left < len(gold.words) and right < len(system.words):
        gold_span, system_span = gold.word_spans[left], system.word_spans[right]
        if gold.in_multiword[left] or system.in_multiword[right]:
            end = gold_span[1] if gold.in_multiword[left] else system_span[1]
            # A plain word that began before the multiword token is not part of it.
            if not system.in_multiword[right] and system_span[0] < gold_span[0]:
                right += 1
            elif not gold.in_multiword[left] and gold_span[0] < system_span[0]:
                left += 1
            lefts, rights = _stretch(gold, system, left, right, end)
            pairs.update(_common_words(gold, system, lefts, rights))
            left, right = lefts.stop, rights.stop
        elif gold_span == system_span:
            pairs[left] = right
            left, right = left + 1, right + 1
        elif gold_span[0] <= system_span[0]:
            left += 1
        else:
            right += 1
    return pairs


def _stretch(
    gold: Annotation, system: Annotation, left: int, right: int, end: int
) -> tuple[range, range]:
    """Take both sides' words up to character ``end``, which multiword tokens push on."""
    sides, places = (gold, system), [left, right]

    def reaches_in(side: Annotation, index: int) -> bool:
        if index == len(side.words):
            return False
        start, stop = side.word_spans[index]
        return start < end if side.in_multiword[index] else stop <= end

    while any(map(reaches_in, sides, places)):
        _, turn = min(
            (side.word_spans[index][0], turn)
            for turn, (side, index) in enumerate(zip(sides, places, strict=True))
            if index < len(side.words)
        )
        if sides[turn].in_multiword[places[turn]]:
            end = max(end, sides[turn].word_spans[places[turn]][1])
        places[turn] += 1
    return range(left, places[0]), range(right, places[1])


def _common_words(
    gold: Annotation, system: Annotation, lefts: range, rights: range
) -> list[tuple[int, int]]:
    # best[left, right] is a longest list of matches among the words from there on.
    best: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for left in reversed(lefts):
        for right in reversed(rights):
            if gold.words[left].form.lower() == system.words[right].form.lower():
                best[left, right] = [(left, right), *best.get((left + 1, right + 1), [])]
            else:
                skips = best.get((left + 1, right), []), best.get((left, right + 1), [])
                best[left, right] = max(skips, key=len)
    return best.get((lefts.start, rights.start), [])


def require_same_text(gold: Annotation, system: Annotation) -> None:
    """Raise an InputError that shows the first difference, if the two texts have one."""
    if gold.characters != system.characters:
        offset = len(os.path.commonprefix([gold.characters, system.characters]))
        found, expected = (
            repr(side.characters[offset : offset + 20])
            if offset < len(side.characters)
            else "its end"
            for side in (system, gold)
        )
        raise InputError(
            f"the texts differ: this file has {found} where "
            f"{gold.path}:{gold.word_at(offset).line} has {expected}",
            system.path,
            system.word_at(offset).line,
        )
