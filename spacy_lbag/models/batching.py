"""Moving between a flat array of word states and length-sorted, padded batches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..nn.text import batch_by_length, padded_places

# Small enough for the activations to stay in a processor's cache.
_CPU_BATCH_WORDS = 1024
_GPU_BATCH_WORDS = 32_768


class Batch(NamedTuple):
    sentences: np.ndarray  # (batch,) sentence numbers
    places: np.ndarray  # (batch, n) rows of the flat array
    is_word: np.ndarray  # (batch, n)

    def pad(self, flat: Tensor) -> Tensor:
        """Map ``(words, width)`` to ``(batch, n, width)``."""
        rows = torch.from_numpy(self.places.ravel()).to(flat.device)
        return flat.index_select(0, rows).view(*self.places.shape, -1)


def batches(
    lengths: np.ndarray, device: torch.device, sizes: np.ndarray | None = None
) -> Iterator[Batch]:
    """``sizes`` is what to sort and fill the batches by, if not the lengths."""
    starts = lengths.cumsum() - lengths
    words = _CPU_BATCH_WORDS if device.type == "cpu" else _GPU_BATCH_WORDS
    for sentences in batch_by_length(lengths if sizes is None else sizes, words):
        yield Batch(sentences, *padded_places(starts[sentences], lengths[sentences]))
