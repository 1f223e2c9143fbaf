"""Statistics of an annotated file: its size, labels, crossing arcs and repeats."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .entities import entities_of
from .sentence import Sentence, Word
from .spelling import composed

RARE_COUNT = 2
"""A label that occurs at most this often is little to learn from, and often a slip."""


@dataclass(frozen=True)
class Labels:
    """One kind of label in a file."""

    counts: Counter[str]
    first_lines: dict[str, int | None]
    missing: int  # words without one

    @property
    def rare(self) -> list[str]:
        return sorted(label for label, count in self.counts.items() if count <= RARE_COUNT)


@dataclass(frozen=True)
class Profile:
    """The statistics that ``check`` prints for a file."""

    sentences: int
    words: int
    multiword_tokens: int
    longest: Sentence
    labels: dict[str, Labels]  # by the kinds that the file has
    heads: int
    crossing_arcs: int
    crossing_sentences: int
    repeated_sentences: int

    def __str__(self) -> str:
        rows = {
            "Sentences": f"{self.sentences:,}, of which {self.repeated_sentences:,} repeats",
            "Words": f"{self.words:,}, with {self.multiword_tokens:,} multiword tokens",
            "Longest sentence": f"{len(self.longest):,} words{_at(self.longest.words[0].line)}",
        }
        if self.heads:
            rows["Words without a head"] = f"{self.words - self.heads:,}"
            rows["Crossing arcs"] = (
                f"{self.crossing_arcs:,}, in {self.crossing_sentences:,} sentences "
                f"({self.crossing_sentences / self.sentences:.1%})"
            )
        for kind, labels in self.labels.items():
            rows[kind.capitalize()] = (
                f"{len(labels.counts)}; {labels.missing:,} words not annotated"
            )
            rows[f"Rare {kind}"] = ", ".join(
                f"{label} ({labels.counts[label]}×{_at(labels.first_lines[label])})"
                for label in labels.rare
            )
        return "\n".join(f"  {name:<22}{value}" for name, value in rows.items() if value)


def _at(line: int | None) -> str:
    return "" if line is None else f" at line {line}"


def profile(sentences: Sequence[Sentence]) -> Profile:
    """Count what a file of these sentences holds."""
    words = [word for sentence in sentences for word in sentence.words]
    entities = [
        (label, sentence.words[start])
        for sentence in sentences
        for start, _, label in entities_of([word.entity for word in sentence.words])
    ]
    labels = {
        "tags": _labels([(word.upos, word) for word in words]),
        "relations": _labels([(word.relation, word) for word in words]),
        "entity types": _labels([*entities, *((None, word) for word in words if not word.entity)]),
    }
    crossing = [count_crossing_arcs(sentence) for sentence in sentences]
    return Profile(
        sentences=len(sentences),
        words=len(words),
        multiword_tokens=sum(len(sentence.multiwords) for sentence in sentences),
        longest=max(sentences, key=len),
        labels={kind: found for kind, found in labels.items() if found.missing < len(words)},
        heads=sum(word.head is not None for word in words),
        crossing_arcs=sum(crossing),
        crossing_sentences=sum(map(bool, crossing)),
        repeated_sentences=len(sentences) - len(set(map(text_key, sentences))),
    )


def count_crossing_arcs(sentence: Sentence) -> int:
    return int(has_crossing_arc(sentence).sum())


def has_crossing_arc(sentence: Sentence) -> np.ndarray:
    """Say whose arcs cross another, ``(words,)``. The root's comes from before the first word."""
    numbered = enumerate(sentence.words, 1)
    arcs = [(number, number if word.head is None else word.head) for number, word in numbered]
    left, right = np.sort(arcs).T
    crosses = (left[:, None] < left) & (left < right[:, None]) & (right[:, None] < right)
    return (crosses | crosses.T).any(1)


def text_key(sentence: Sentence) -> str:
    """Return what two copies of a sentence have in common, whatever their spacing."""
    return composed("".join(sentence.text.split()))


def _labels(occurrences: list[tuple[str | None, Word]]) -> Labels:
    counts = Counter(label for label, _ in occurrences if label)
    first_lines = {label: word.line for label, word in reversed(occurrences) if label}
    return Labels(counts, first_lines, len(occurrences) - counts.total())
