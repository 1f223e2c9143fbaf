"""One choice per word and feature, so that a bundle need never have been seen.

A label is a feature with one value, ``Case=Nom``. It is scored against the feature's absence, which
scores 0. A word's answer lists its labels in rising order, and is filled up with ``NO_LABEL``.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .heads import HeadRunner, Prediction, as_batch
from .structures import UNKNOWN
from .weights import Weights

MOST_FEATURES = 20
NO_LABEL = 2**15 - 1
# Features chosen each by itself can make a bundle that no word has, such as a tense with a case.
# The best value on the ready pipeline's dev files.
KNOWN_BUNDLE_BONUS = 1.5


def first_labels(labels: Sequence[str]) -> np.ndarray:
    """Return ``(features,)``: where each one's run of the sorted labels starts."""
    names = [label.partition("=")[0] for label in labels]
    return np.flatnonzero([name != other for name, other in zip(names, ["", *names], strict=False)])


class KnownBundles:
    """The bundles of one language's treebank, as ``(bundles, MOST_FEATURES)`` answers."""

    def __init__(self, answers: np.ndarray) -> None:
        self.answers = answers.astype(np.int64)
        self._known = {row.tobytes() for row in self.answers}

    def favoured(self, scores: np.ndarray, best: np.ndarray) -> np.ndarray:
        """Return the best answers with the bonus for these. ``scores`` is ``(words, labels)``."""
        odd = np.flatnonzero([row.tobytes() not in self._known for row in best])
        nothing = scores.shape[1]
        padded = np.pad(scores[odd], ((0, 0), (0, 1)))
        own = np.take_along_axis(padded, best[odd].clip(max=nothing), 1).sum(1)
        totals = np.zeros((len(odd), len(self.answers)), scores.dtype)
        for labels in self.answers.clip(max=nothing).T:
            if (labels == nothing).all():
                break
            totals += padded[:, labels]
        is_better = totals.max(1) + KNOWN_BUNDLE_BONUS > own
        answers = best.copy()
        answers[odd[is_better]] = self.answers[totals.argmax(1)[is_better]]
        return answers


class FeaturePrediction(Prediction):
    kinds = ("morph",)

    def __init__(self, scores: np.ndarray, firsts: np.ndarray) -> None:
        self.scores, self.firsts = scores, firsts  # (batch, n, labels), (features,)
        self.known: list[tuple[np.ndarray, KnownBundles]] = []
        """For each language, a ``(batch, n)`` mask of its words, and its bundles."""

    def best(self) -> np.ndarray:
        answers = self._each_by_itself()
        for is_own, bundles in self.known:
            answers[is_own] = bundles.favoured(self.scores[is_own], answers[is_own])
        return answers

    def _each_by_itself(self) -> np.ndarray:
        flat = self.scores.reshape(-1, self.scores.shape[-1])
        words, labels = np.nonzero(flat > 0)
        features = self.firsts.searchsorted(labels, side="right")
        order = np.lexsort((-flat[words, labels], features, words))
        keys = (words * (len(self.firsts) + 1) + features)[order]
        chosen = order[np.diff(keys, prepend=-1) > 0]
        words, labels = words[chosen], labels[chosen]
        slots = np.arange(len(words)) - words.searchsorted(words)
        answers, fits = np.full((len(flat), MOST_FEATURES), NO_LABEL), slots < MOST_FEATURES
        answers[words[fits], slots[fits]] = labels[fits]
        return answers.reshape(*self.scores.shape[:2], -1)

    def probabilities(
        self, answers: np.ndarray, temperatures: Mapping[str, float]
    ) -> dict[str, np.ndarray]:
        scores = self.scores.astype(np.float64) / temperatures.get("morph", 1.0)
        totals = np.logaddexp(0, np.logaddexp.reduceat(scores, self.firsts, axis=-1)).sum(-1)
        is_label = (answers != NO_LABEL) & (answers != UNKNOWN)
        own = np.where(is_label, np.take_along_axis(scores, answers * is_label, -1), 0).sum(-1)
        return {"morph": np.exp(own - totals)}

    @classmethod
    def judge(cls, answers: np.ndarray, gold: np.ndarray) -> dict[str, np.ndarray]:
        return {"morph": np.where(gold[..., 0] == UNKNOWN, UNKNOWN, (answers == gold).all(-1))}


class FeatureRunner(HeadRunner):
    def __init__(self, weights: Weights, **settings: Any) -> None:
        from .layers import Linear

        super().__init__(weights)
        self.output = Linear.stored(weights.under("output"))
        self.firsts = weights.arrays[f"{weights.prefix}firsts"]

    def predict(
        self, states: np.ndarray, lengths: np.ndarray, given: np.ndarray | None = None
    ) -> FeaturePrediction:
        scores = self.output(self.contextualise(states, lengths))
        return FeaturePrediction(as_batch(scores, lengths), self.firsts)
