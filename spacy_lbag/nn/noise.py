"""Input noise for fine-tuning, which keeps a small treebank's words from being memorised."""

import torch

from .lexicon import UNKNOWN_WORD, WordBatch
from .randomness import generator


def add_noise(batch: WordBatch, *, unknown_prob: float, mask_prob: float) -> WordBatch:
    """Leave some words only their characters, and hide some others altogether."""
    draws = torch.rand(batch.words.shape, device=batch.words.device, generator=generator())
    words = batch.words.masked_fill(draws < unknown_prob, UNKNOWN_WORD)
    return batch._replace(words=words).masked(draws >= 1 - mask_prob)
