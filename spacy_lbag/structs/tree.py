"""The distribution over dependency trees."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from .distribution import Distribution
from .reductions import SeveralRoots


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


def tree_kernels(is_projective: bool, single_root: bool) -> Any:
    from ..kernels import nonprojective, projective

    kernels = projective if is_projective else nonprojective
    return kernels if single_root else SeveralRoots(kernels)


def check_arc_scores(scores: Tensor) -> None:
    if scores.ndim != 3 or scores.shape[1] != scores.shape[2]:
        raise ValueError(f"scores must have shape (batch, n + 1, n + 1), not {tuple(scores.shape)}")
