"""How each kind of annotation becomes a head's labels and integer answers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Protocol

import numpy as np

from ..corpus.sentence import Sentence, Word
from ..nn.heads.entities import OUTSIDE, entity_tag
from ..nn.heads.parser import ROOT_LABEL
from ..structs import UNKNOWN

MOST_LABELS = {
    "upos": ("UPOS tags", 20_000),
    "xpos": ("XPOS tags", 20_000),
    "features": ("bundles of features", 20_000),
    "relation": ("relations", 2000),
    # A CRF's time and memory grow with the square of these.
    "entity": ("entity types", 300),
}


def too_many_labels(plural: str, limit: int) -> str:
    remedy = "--rename-label or --drop-label" if plural == "entity types" else "a coarser set"
    return f"the training data have more than {limit:,} {plural}, which is the limit; use {remedy}"


class Task(Protocol):
    column: str
    """The attribute of a word that holds its label."""

    def labels(self, words: Iterable[Word]) -> list[str]:
        """Return the labels to learn, or none if the words lack this annotation."""

    def answer(self, word: Word, label_ids: Mapping[str | None, int]) -> tuple[int, ...]:
        """Return a word's row of answers."""


class Tagging:
    """``column`` names the attribute of a word that is predicted."""

    def __init__(self, column: str = "upos") -> None:
        self.column = column

    def labels(self, words: Iterable[Word]) -> list[str]:
        return sorted({label for word in words if (label := getattr(word, self.column))})

    def answer(self, word: Word, label_ids: Mapping[str | None, int]) -> tuple[int, ...]:
        return (label_ids.get(getattr(word, self.column), UNKNOWN),)


class Parsing:
    column = "relation"

    def labels(self, words: Iterable[Word]) -> list[str]:
        return sorted({label for word in words if (label := _relation(word))})

    def answer(self, word: Word, label_ids: Mapping[str | None, int]) -> tuple[int, ...]:
        head = UNKNOWN if word.head is None else word.head
        return head, label_ids.get(_relation(word), UNKNOWN)


def _relation(word: Word) -> str | None:
    return ROOT_LABEL if word.head == 0 else word.relation


class EntityRecognition:
    column = "entity"

    def labels(self, words: Iterable[Word]) -> list[str]:
        return sorted({word.entity[2:] for word in words if word.entity and word.entity != "O"})

    def answer(self, word: Word, label_ids: Mapping[str | None, int]) -> tuple[int, ...]:
        if word.entity == "O":
            return OUTSIDE, OUTSIDE
        if word.entity is None or word.entity[2:] not in label_ids:
            return UNKNOWN, UNKNOWN
        prefix, label = word.entity[0], label_ids[word.entity[2:]]
        other = {"U": "B", "L": "I"}[prefix] if word.may_continue else prefix
        return entity_tag(label, "BILU".index(prefix)), entity_tag(label, "BILU".index(other))


def words_of(sentences: Iterable[Sentence]) -> Iterator[Word]:
    return (word for sentence in sentences for word in sentence.words)


def answers_of(task: Task, labels: Sequence[str], sentences: Iterable[Sentence]) -> np.ndarray:
    """Return ``(words, columns)`` answers for all the sentences' words in a row."""
    label_ids: dict[str | None, int] = {label: index for index, label in enumerate(labels)}
    rows = [task.answer(word, label_ids) for word in words_of(sentences)]
    return np.array(rows, np.int64).reshape(-1, len(task.answer(Word(""), label_ids)))
