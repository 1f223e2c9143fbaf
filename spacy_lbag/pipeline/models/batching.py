"""Moving between a flat array of words and length-sorted, padded batches."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...corpus.indexed import batch_by_length, padded_places
from ...runtime.structures import UNKNOWN

# Small enough for the activations to stay in a processor's cache.
_CPU_BATCH_WORDS = 1024
_GPU_BATCH_WORDS = 32_768


class Batch(NamedTuple):
    sentences: np.ndarray  # (batch,) sentence numbers
    places: np.ndarray  # (batch, n) rows of the flat array
    is_word: np.ndarray  # (batch, n)

    def answers(self, flat: np.ndarray | None) -> np.ndarray | None:
        """Map ``(words, columns)`` answers to ``(batch, n, columns)``."""
        return (
            None if flat is None else np.where(self.is_word[..., None], flat[self.places], UNKNOWN)
        )


def batches(lengths: np.ndarray, device: Any, sizes: np.ndarray | None = None) -> list[Batch]:
    """For a module on a ``device``. ``sizes`` is what to sort and fill by, if not the lengths."""
    return batches_of(
        lengths, _CPU_BATCH_WORDS if device.type == "cpu" else _GPU_BATCH_WORDS, sizes
    )


def batches_of(lengths: np.ndarray, words: int, sizes: np.ndarray | None = None) -> list[Batch]:
    starts = lengths.cumsum() - lengths
    return [
        Batch(sentences, *padded_places(starts[sentences], lengths[sentences]))
        for sentences in batch_by_length(lengths if sizes is None else sizes, words)
    ]


def by_word(
    results: Iterable[tuple[Batch, Mapping[str, np.ndarray]]], words: int
) -> dict[str, np.ndarray]:
    """Map each batch's ``(batch, n, ...)`` results to ``(words, ...)``."""
    flat: dict[str, np.ndarray] = {}
    for batch, own in results:
        for name, values in own.items():
            if name not in flat:
                flat[name] = np.zeros((words, *values.shape[2:]), values.dtype)
            flat[name][batch.places[batch.is_word]] = values[batch.is_word]
    return flat
