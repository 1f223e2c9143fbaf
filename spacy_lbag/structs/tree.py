"""The distribution over single-root dependency trees."""

from functools import cached_property

import torch
from torch import Tensor

from .bridge import UNKNOWN, LogPartition, checked_lengths, to_kernel


class DependencyTree:
    """Trees in which arcs may cross and exactly one word hangs on the root.

    A tree's probability is proportional to the exponential of its arcs' total score.

    scores:
        ``(batch, n + 1, n + 1)``, indexed ``[sentence, dependent, head]``. Position 0
        is the root. Minus infinity forbids an arc.
    lengths:
        ``(batch,)``, counting words only.
    """

    def __init__(self, scores: Tensor, lengths: Tensor) -> None:
        if scores.ndim != 3 or scores.shape[1] != scores.shape[2]:
            raise ValueError(
                f"scores must have shape (batch, n + 1, n + 1), not {tuple(scores.shape)}"
            )
        self.scores = scores
        self.lengths = torch.as_tensor(lengths, device=scores.device)
        self._lengths = checked_lengths(lengths, scores.shape[0], scores.shape[1] - 1)

    @cached_property
    def _sums(self) -> tuple[Tensor, Tensor]:
        from .kernels.matrix_tree import sum_trees

        return LogPartition.apply(lambda scores: sum_trees(scores, self._lengths), self.scores)

    @property
    def log_partition(self) -> Tensor:
        """``(batch,)``, differentiable. Minus infinity where no tree is allowed."""
        return self._sums[0]

    @property
    def marginals(self) -> Tensor:
        """Each arc's probability, shaped like the scores."""
        return self._sums[1]

    @cached_property
    def argmax(self) -> Tensor:
        """The best tree's heads, ``(batch, n + 1)``. Column 0 and padding hold 0."""
        from .kernels.spanning_tree import best_trees

        heads = best_trees(to_kernel(self.scores), self._lengths)
        return torch.from_numpy(heads).to(self.scores.device)

    def log_prob(self, heads: Tensor) -> Tensor:
        """Return ``(batch,)`` log-probabilities of ``(batch, n + 1)`` heads.

        A head of -1 is unknown and is summed over. Heads that are part of no
        single-root tree have a log-probability of minus infinity.
        """
        if heads.shape != self.scores.shape[:2]:
            raise ValueError(
                f"heads must have shape {tuple(self.scores.shape[:2])}, not {tuple(heads.shape)}"
            )
        candidates = torch.arange(heads.shape[1], device=heads.device)
        excluded = (heads != UNKNOWN)[..., None] & (heads[..., None] != candidates)
        given = DependencyTree(self.scores.masked_fill(excluded, -torch.inf), self.lengths)
        return given.log_partition - self.log_partition
