"""The distribution over tag sequences: a linear-chain CRF."""

from collections.abc import Sequence
from types import ModuleType

import torch
from torch import Tensor

from .distribution import Distribution


class LinearChain(Distribution):
    """Tag sequences, scored by their tags and by each pair of neighbouring tags.

    scores:
        ``(batch, n, tags)``. Start and stop scores belong in the first and last word's row.
    transitions:
        ``(tags, tags)``, indexed ``[previous, next]``.
    lengths:
        ``(batch,)``.

    Minus infinity forbids a tag or a transition, in sums as in decoding.
    """

    _first_word = 0
    _structure_name = "sequence"

    def __init__(
        self, scores: Tensor, transitions: Tensor, lengths: Tensor | Sequence[int]
    ) -> None:
        if scores.ndim != 3 or transitions.shape != (scores.shape[2],) * 2:
            raise ValueError(
                "scores and transitions must have shapes (batch, n, tags) and (tags, tags), "
                f"not {tuple(scores.shape)} and {tuple(transitions.shape)}"
            )
        super().__init__([scores, transitions.cpu().expand(len(scores), -1, -1)], lengths)

    @property
    def _kernels(self) -> ModuleType:
        from ..kernels import chain

        return chain

    def _score(self, picks: Tensor) -> Tensor:
        steps = self._parts[1][torch.arange(len(picks))[:, None], picks[:, :-1], picks[:, 1:]]
        return super()._score(picks) + steps.masked_fill(~self._is_word[:, 1:], 0).sum(1)

    def _slack(self, index: int) -> float:
        return (self._lengths[index] - 1) * self._arrays[1][index].max(initial=0)
