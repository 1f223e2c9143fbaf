"""The distributions over dependency trees, with and without labels."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from .distribution import Distribution, agrees, checked_picks


class DependencyTree(Distribution):
    """Trees in which, by default, exactly one word hangs on the root. Its structures are heads.

    scores:
        ``(batch, n + 1, n + 1)``, indexed ``[sentence, dependent, head]``. Position 0
        is the root. Minus infinity forbids an arc.
    lengths:
        ``(batch,)``, counting words only.
    projective:
        Whether to rule out arcs that cross each other, or the root's.
    single_root:
        False lets any number of words hang on the root.
    """

    _first_word = 1
    _structure_name = "single-root tree"

    def __init__(
        self,
        scores: Tensor,
        lengths: Tensor | Sequence[int],
        projective: bool = False,
        single_root: bool = True,
    ) -> None:
        check_arc_scores(scores)
        super().__init__([scores], lengths)
        self.projective, self.single_root = projective, single_root

    @property
    def _kernels(self) -> Any:
        return tree_kernels(self.projective, self.single_root)

    def _candidates(self, index: int) -> np.ndarray:
        size = self._lengths[index] + 1
        scores = self._arrays[0][index, :size, :size].copy()
        np.fill_diagonal(scores, -math.inf)
        return scores


class LabelledTree(Distribution):
    """Labelled trees: as :class:`DependencyTree`, for ``(batch, n + 1, n + 1, labels)`` scores.

    A structure is ``(batch, n + 1, 2)``: each word's head and label, and either may be unknown.
    """

    _first_word = 1
    _structure_name = "labelled tree"
    _structure_axes = 3

    def __init__(
        self,
        scores: Tensor,
        lengths: Tensor | Sequence[int],
        projective: bool = False,
        single_root: bool = True,
    ) -> None:
        if scores.ndim != 4 or scores.shape[1] != scores.shape[2] or not scores.shape[3]:
            shape = tuple(scores.shape)
            raise ValueError(f"scores must have shape (batch, n + 1, n + 1, labels), not {shape}")
        super().__init__([scores.flatten(2)], lengths)
        self.projective, self.single_root, self.labels = projective, single_root, scores.shape[3]

    @property
    def _kernels(self) -> Any:
        return Labelled(tree_kernels(self.projective, self.single_root), self.labels)

    @property
    def marginals(self) -> Tensor:
        return super().marginals.unflatten(2, (-1, self.labels))

    def given(self, structure: Tensor) -> Self:
        if (structure := torch.as_tensor(structure)).shape[-1:] != (2,):
            raise ValueError(
                f"expected a head and a label for each word, not {tuple(structure.shape)}"
            )
        sizes = self._is_word.shape[1], self.labels
        heads, labels = (
            agrees(checked_picks(picks, self._is_word, size).cpu(), size)
            for picks, size in zip(structure.unbind(-1), sizes, strict=True)
        )
        is_allowed = (heads[..., None] & labels[:, :, None]).flatten(2)
        return self._with([self._parts[0].masked_fill(~is_allowed, -math.inf)])

    def _structures(self, picks: Tensor) -> Tensor:
        return super()._structures(torch.stack([picks // self.labels, picks % self.labels], -1))

    def _candidates(self, index: int) -> np.ndarray:
        size = self._lengths[index] + 1
        scores = self._arrays[0][index, :size, : size * self.labels].copy()
        scores[np.eye(size, dtype=bool).repeat(self.labels, 1)] = -math.inf
        return scores


def tree_kernels(is_projective: bool, single_root: bool) -> Any:
    """Return the object whose ``sums``, ``best`` and ``samples`` serve this kind of tree."""
    from ..kernels import nonprojective, projective

    kernels = projective if is_projective else nonprojective
    return kernels if single_root else SeveralRoots(kernels)


def check_arc_scores(scores: Tensor) -> None:
    if scores.ndim != 3 or scores.shape[1] != scores.shape[2]:
        raise ValueError(f"scores must have shape (batch, n + 1, n + 1), not {tuple(scores.shape)}")


class SeveralRoots:
    """Adapts the single-root kernels: the real roots hang on a dummy first word."""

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
    """Adapts the kernels for unlabelled trees to labelled ones.

    A word picks the column ``head * labels + label`` of ``(batch, n + 1, (n + 1) * labels)``.
    """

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
        for drawn in heads:
            drawn[:] = self._picks(drawn, shares / random.exponential(size=shares.shape), lengths)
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
