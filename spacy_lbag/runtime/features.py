"""Predicting morphological features one by one, so that a bundle need never have been seen.

A label is a feature with one value, such as ``Case=Nom``. It is scored against the feature's
absence, which scores 0. A word's *bundle* lists its labels in rising order, padded with
``NO_LABEL``.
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
# So known bundles get this bonus, the best value on the ready pipeline's dev files.
KNOWN_BUNDLE_BONUS = 1.5


def first_labels(labels: Sequence[str]) -> np.ndarray:
    """Return ``(features,)``: where each one's run of the sorted labels starts."""
    names = [label.partition("=")[0] for label in labels]
    return np.flatnonzero([name != other for name, other in zip(names, ["", *names], strict=False)])


class KnownBundles:
    """The bundles of one language's treebank, as ``(bundles, MOST_FEATURES)`` labels."""

    def __init__(self, bundles: np.ndarray) -> None:
        self.bundles = bundles.astype(np.int16)
        self._known = {row.tobytes() for row in self.bundles}

    def favoured(self, scores: np.ndarray, best: np.ndarray) -> np.ndarray:
        """Replace each unknown bundle in ``best`` by a known one, if that wins with the bonus.

        ``scores`` is ``(words, labels)``.
        """
        odd = np.flatnonzero([row.tobytes() not in self._known for row in best.astype(np.int16)])
        if not len(odd):
            return best
        nothing = scores.shape[1]
        padded = np.pad(scores[odd], ((0, 0), (0, 1)))
        best_totals = np.take_along_axis(padded, best[odd].clip(max=nothing), 1).sum(1)
        totals = np.zeros((len(odd), len(self.bundles)), scores.dtype)
        for labels in self.bundles.clip(max=nothing).T:
            if (labels == nothing).all():
                break
            totals += padded[:, labels]
        is_better = totals.max(1) + KNOWN_BUNDLE_BONUS > best_totals
        result = best.copy()
        result[odd[is_better]] = self.bundles[totals.argmax(1)[is_better]]
        return result


class FeaturePrediction(Prediction):
    """A batch's scores for every value of every feature."""

    kinds = ("morph",)

    def __init__(self, scores: np.ndarray, firsts: np.ndarray) -> None:
        self.scores, self.firsts = scores, firsts  # (batch, n, labels), (features,)
        self.known: list[tuple[np.ndarray, KnownBundles]] = []
        """For each language, a ``(batch, n)`` mask of its words, and its bundles."""

    def best(self) -> np.ndarray:
        predicted = self._best_per_feature()
        for in_language, bundles in self.known:
            predicted[in_language] = bundles.favoured(
                self.scores[in_language], predicted[in_language]
            )
        return predicted

    def _best_per_feature(self) -> np.ndarray:
        flat = self.scores.reshape(-1, self.scores.shape[-1])
        words, labels = np.nonzero(flat > 0)
        features = self.firsts.searchsorted(labels, side="right")
        order = np.lexsort((-flat[words, labels], features, words))
        keys = (words * (len(self.firsts) + 1) + features)[order]
        chosen = order[np.diff(keys, prepend=-1) > 0]
        words, labels = words[chosen], labels[chosen]
        slots = np.arange(len(words)) - words.searchsorted(words)
        predicted, fits = np.full((len(flat), MOST_FEATURES), NO_LABEL), slots < MOST_FEATURES
        predicted[words[fits], slots[fits]] = labels[fits]
        return predicted.reshape(*self.scores.shape[:2], -1)

    def probabilities(
        self, predicted: np.ndarray, temperatures: Mapping[str, float]
    ) -> dict[str, np.ndarray]:
        scores = self.scores.astype(np.float64) / temperatures.get("morph", 1.0)
        totals = np.logaddexp(0, np.logaddexp.reduceat(scores, self.firsts, axis=-1)).sum(-1)
        is_label = (predicted != NO_LABEL) & (predicted != UNKNOWN)
        chosen = np.where(is_label, np.take_along_axis(scores, predicted * is_label, -1), 0).sum(-1)
        return {"morph": np.exp(chosen - totals)}

    @classmethod
    def judge(cls, predicted: np.ndarray, gold: np.ndarray) -> dict[str, np.ndarray]:
        return {"morph": np.where(gold[..., 0] == UNKNOWN, UNKNOWN, (predicted == gold).all(-1))}


class FeatureRunner(HeadRunner):
    """The runner of :class:`nn.heads.FeatureHead`."""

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
