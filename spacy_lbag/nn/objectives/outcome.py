"""What every pre-training task reports: a loss, and the counts behind its accuracy."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

NO_TARGET = -1
RULED_OUT = -1e4
"""The score of a candidate that must never win.

It is finite, as there may be no other candidate: in a one-word sentence, or an empty lexicon.
"""


class Outcome(NamedTuple):
    """The result of one task on one batch, as scalars on the device."""

    loss: Tensor  # per target, or 0 without any
    targets: Tensor  # how many there were
    right: Tensor  # counted only in evaluation mode


def softmax_outcome(scores: Tensor, targets: Tensor, is_training: bool) -> Outcome:
    """Return the mean cross-entropy of ``(..., candidates)`` scores for ``(...)`` targets."""
    total = functional.cross_entropy(
        scores.flatten(0, -2), targets.flatten(), ignore_index=NO_TARGET, reduction="sum"
    )
    count = (targets != NO_TARGET).sum()
    right = torch.zeros_like(count) if is_training else (scores.argmax(-1) == targets).sum()
    return Outcome(total / count.clamp(min=1), count, right)
