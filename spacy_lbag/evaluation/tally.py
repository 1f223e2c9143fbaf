"""The counts behind a score, kept by gold sentence so that they can be resampled."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


class Tally(NamedTuple):
    """A score is ``right / total`` over all sentences. For an F1, a match counts on both sides."""

    right: np.ndarray  # (sentences,)
    total: np.ndarray  # (sentences,)

    @property
    def score(self) -> float | None:
        return percent(self.right.sum(), self.total.sum())


class LabelScore(NamedTuple):
    """In percent, or None where there is nothing to count."""

    precision: float | None
    recall: float | None
    f1: float | None
    gold: int
    system: int


def percent(part: float, whole: float) -> float | None:
    return float(100 * part / whole) if whole else None


def label_scores(
    right: Iterable[str | None], gold: Iterable[str | None], system: Iterable[str | None]
) -> dict[str, LabelScore]:
    """Score each label, the commonest gold one first, from the labels of three sets of items."""
    hits, expected, found = Counter(right), Counter(gold), Counter(system)
    labels = sorted(filter(None, expected | found), key=lambda label: (-expected[label], label))
    return {
        label: LabelScore(
            percent(hits[label], found[label]),
            percent(hits[label], expected[label]),
            percent(2 * hits[label], expected[label] + found[label]),
            expected[label],
            found[label],
        )
        for label in labels
    }
