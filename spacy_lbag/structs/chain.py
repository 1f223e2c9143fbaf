"""The distribution over tag sequences: a linear-chain CRF."""

from functools import cached_property

import torch
from torch import Tensor

from .bridge import UNKNOWN, LogPartition, checked_lengths, to_kernel


class LinearChain:
    """Tag sequences scored by their tags and by each pair of neighbouring tags.

    scores:
        ``(batch, n, tags)``. Start and stop scores belong in the first and last word's row.
    transitions:
        ``(tags, tags)``, indexed ``[previous, next]``.
    lengths:
        ``(batch,)``.

    Minus infinity forbids a tag or a transition.
    """

    def __init__(self, scores: Tensor, transitions: Tensor, lengths: Tensor) -> None:
        if scores.ndim != 3 or transitions.shape != (scores.shape[2],) * 2:
            raise ValueError(
                "scores and transitions must have shapes (batch, n, tags) and (tags, tags), "
                f"not {tuple(scores.shape)} and {tuple(transitions.shape)}"
            )
        self.scores = scores
        self.transitions = transitions
        self.lengths = torch.as_tensor(lengths, device=scores.device)
        self._lengths = checked_lengths(lengths, *scores.shape[:2])

    @cached_property
    def _sums(self) -> tuple[Tensor, Tensor, Tensor]:
        from .kernels.chain import sum_chains

        return LogPartition.apply(
            lambda scores, transitions: sum_chains(scores, transitions, self._lengths),
            self.scores,
            self.transitions.expand(len(self.scores), -1, -1),
        )

    @property
    def log_partition(self) -> Tensor:
        """``(batch,)``, differentiable. Minus infinity where no sequence is allowed."""
        return self._sums[0]

    @property
    def marginals(self) -> Tensor:
        """Each tag's probability at each word, shaped like the scores."""
        return self._sums[1]

    @cached_property
    def argmax(self) -> Tensor:
        """The best sequence's tags, ``(batch, n)``, by Viterbi. Padding holds 0."""
        from .kernels.chain import best_chains

        tags = best_chains(to_kernel(self.scores), to_kernel(self.transitions), self._lengths)
        return torch.from_numpy(tags).to(self.scores.device)

    def log_prob(self, tags: Tensor) -> Tensor:
        """Return ``(batch,)`` log-probabilities of ``(batch, n)`` tags; -1 is summed over."""
        return self.given(tags).log_partition - self.log_partition

    def given(self, tags: Tensor) -> "LinearChain":
        """Return the distribution over sequences that agree with ``(batch, n)`` tags."""
        if tags.shape != self.scores.shape[:2]:
            raise ValueError(
                f"tags must have shape {tuple(self.scores.shape[:2])}, not {tuple(tags.shape)}"
            )
        candidates = torch.arange(self.scores.shape[2], device=tags.device)
        excluded = (tags != UNKNOWN)[..., None] & (tags[..., None] != candidates)
        scores = self.scores.masked_fill(excluded, -torch.inf)
        return LinearChain(scores, self.transitions, self.lengths)
