"""The distribution over dependency trees with a label on each arc."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from .distribution import Distribution, agrees, checked_picks
from .reductions import Labelled
from .tree import tree_kernels


class LabelledTree(Distribution):
    """As :class:`DependencyTree`, for ``(batch, n + 1, n + 1, labels)`` scores.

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
            agrees(checked_picks(own, self._is_word, size).cpu(), size)
            for own, size in zip(structure.unbind(-1), sizes, strict=True)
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
