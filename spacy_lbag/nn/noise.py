"""Input noise for fine-tuning, which keeps a small treebank from being memorised."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..errors import InputError
from ..runtime.lexicon import UNKNOWN_TAG, UNKNOWN_WORD
from .objectives.lbag import draw_bags
from .randomness import generator
from .word_input import WordBatch

_LARGEST_BAG = 4


@dataclass(frozen=True)
class Noise:
    """The rates of the three kinds of input noise. Calling it applies them to a batch."""

    unknown_prob: float
    """How often a word, or an input tag, is read as unknown. The word keeps its characters."""
    mask_prob: float
    """How often a word is hidden altogether."""
    blur_prob: float
    """How often a small local bag loses its word order."""

    def __post_init__(self) -> None:
        if not all(0 <= p < 1 for p in (self.unknown_prob, self.mask_prob, self.blur_prob)):
            raise InputError("unknown_prob, mask_prob and blur_prob must lie in [0, 1)")

    def __call__(self, batch: WordBatch) -> tuple[WordBatch, Tensor]:
        """Return the encoder's arguments: a noisy batch and its ``(batch, n)`` positions."""
        device = batch.words.device
        draws = torch.rand(batch.words.shape, device=device, generator=generator())
        words = batch.words.masked_fill(draws < self.unknown_prob, UNKNOWN_WORD)
        if batch.tags is not None:
            is_dropped = (
                torch.rand(words.shape, device=device, generator=generator()) < self.unknown_prob
            )
            batch = batch._replace(tags=batch.tags.masked_fill(is_dropped, UNKNOWN_TAG))
        batch_size, length = words.shape
        bags = draw_bags(
            batch_size, length, max_size=_LARGEST_BAG, keep_prob=1 - self.blur_prob, device=device
        )
        return batch._replace(words=words).masked(draws >= 1 - self.mask_prob), bags.positions
