"""Trees with several roots, and with labels, by the kernels for plain ones."""

from typing import Any

import numpy as np


class SeveralRoots:
    """A made-up first word is the only root, and the real roots hang on it."""

    def __init__(self, kernels: Any) -> None:
        self.kernels = kernels

    def sums(self, scores: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        totals, marginals = self.kernels.sums(_with_one_root(scores), lengths + 1)
        return totals, marginals[:, 1:, 1:].copy()

    def best(self, scores: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        heads, totals = self.kernels.best(_with_one_root(scores), lengths + 1)
        return (heads[:, 1:] - 1).clip(0), totals

    def samples(self, scores: np.ndarray, lengths: np.ndarray, count: int, seed: int) -> np.ndarray:
        heads = self.kernels.samples(_with_one_root(scores), lengths + 1, count, seed)
        return (heads[..., 1:] - 1).clip(0)


def _with_one_root(scores: np.ndarray) -> np.ndarray:
    result = np.pad(scores, [(0, 0), (1, 0), (1, 0)], constant_values=-np.inf)
    result[:, 1] = -np.inf
    result[:, 1, 0] = 0
    return result


class Labelled:
    """A word picks the column ``head * labels + label`` of ``(batch, n + 1, (n + 1) * labels)``."""

    def __init__(self, kernels: Any, labels: int) -> None:
        self.kernels, self.labels = kernels, labels

    def sums(self, scores: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        arcs, shares = self._summed(scores)
        totals, marginals = self.kernels.sums(arcs, lengths)
        return totals, (marginals[..., None] * shares).reshape(scores.shape)

    def best(self, scores: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        by_arc = scores.reshape(*scores.shape[:2], -1, self.labels)
        heads, totals = self.kernels.best(by_arc.max(-1), lengths)
        return self._picks(heads, by_arc, lengths), totals

    def samples(self, scores: np.ndarray, lengths: np.ndarray, count: int, seed: int) -> np.ndarray:
        (arcs, shares), random = self._summed(scores), np.random.default_rng(seed)
        heads = self.kernels.samples(arcs, lengths, count, seed)
        for own in heads:
            own[:] = self._picks(own, shares / random.exponential(size=shares.shape), lengths)
        return heads

    def _summed(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each arc's score, and its labels' shares of that."""
        by_arc = scores.reshape(*scores.shape[:2], -1, self.labels)
        highest = by_arc.max(-1, keepdims=True)
        weights = np.exp(by_arc - np.where(highest > -np.inf, highest, 0))
        totals = weights.sum(-1, keepdims=True).clip(min=1)
        return (highest + np.log(totals))[..., 0], weights / totals

    def _picks(self, heads: np.ndarray, by_arc: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        labels = np.take_along_axis(by_arc, heads[..., None, None], 2)[:, :, 0].argmax(-1)
        places = np.arange(heads.shape[1])
        return (heads * self.labels + labels) * ((places > 0) & (places <= lengths[:, None]))
