"""How each kind of annotation becomes a head's labels and integer targets."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Protocol

import numpy as np

from ..corpus.sentence import Sentence, Word
from ..runtime.structures import UNKNOWN

_MOST_NARROW_COLUMNS = 8

# For each column, what messages call its labels, and how many it may have.
MOST_LABELS = {
    "upos": ("UPOS tags", 20_000),
    "xpos": ("XPOS tags", 20_000),
    "features": ("bundles of features", 20_000),
    "relation": ("relations", 2000),
    # A CRF's time and memory grow with the square of these.
    "entity": ("entity types", 300),
}


def too_many_labels(plural: str, limit: int) -> str:
    """Return the message for data that pass one of the ``MOST_LABELS``."""
    remedy = "--rename-label or --drop-label" if plural == "entity types" else "a coarser set"
    return f"the training data have more than {limit:,} {plural}, which is the limit; use {remedy}"


class Task(Protocol):
    """The link between one kind of annotation on words and a head's arrays."""

    column: str
    """The attribute of a word that holds its label."""

    def labels(self, words: Iterable[Word]) -> list[str]:
        """Return the labels to learn, or none if the words lack this annotation."""

    def answer(self, word: Word, label_ids: Mapping[str | None, int]) -> tuple[int, ...]:
        """Return a word's row of targets."""


class Tagging:
    """The task of giving each word one label. ``column`` is a word's attribute or a key of MISC."""

    def __init__(self, column: str = "upos") -> None:
        self.column = column

    def labels(self, words: Iterable[Word]) -> list[str]:
        return sorted({label for word in words if (label := word.get(self.column))})

    def answer(self, word: Word, label_ids: Mapping[str | None, int]) -> tuple[int, ...]:
        return (label_ids.get(word.get(self.column), UNKNOWN),)


def words_of(sentences: Iterable[Sentence]) -> Iterator[Word]:
    return (word for sentence in sentences for word in sentence.words)


def targets_of(task: Task, labels: Sequence[str], sentences: Iterable[Sentence]) -> np.ndarray:
    """Return ``(words, columns)`` targets for all the sentences' words in a row."""
    label_ids: dict[str | None, int] = {label: index for index, label in enumerate(labels)}
    columns = len(task.answer(Word(""), label_ids))
    rows = (task.answer(word, label_ids) for word in words_of(sentences))
    # Wide targets for millions of words would not fit in 64 bits a number.
    dtype = np.int64 if columns <= _MOST_NARROW_COLUMNS else np.int16
    return np.fromiter(chain.from_iterable(rows), dtype).reshape(-1, columns)
