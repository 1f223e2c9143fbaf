"""Batching for prediction, in two steps.

:func:`bounded_batches` cuts any stream into batches that fit in memory, and keeps its order. Within
such a batch, :func:`padded_batches` groups sentences of similar length for a model, and
:func:`by_word` puts the model's results back in order.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...corpus.indexed import batch_by_length, padded_places
from ...runtime.structures import UNKNOWN

_Item = TypeVar("_Item")

# Small enough for the activations to stay in a processor's cache.
_CPU_BATCH_WORDS = 1024
_GPU_BATCH_WORDS = 32_768


def bounded_batches(
    items: Iterable[_Item],
    size_of: Callable[[_Item], float],
    max_size: float,
    max_count: int | None = None,
) -> Iterator[list[_Item]]:
    """Yield the items in order, in lists that end on reaching ``max_size`` or ``max_count``.

    The item that reaches the limit still belongs to the batch, so nothing is read ahead: sizes of
    3, 3 and 1 with a ``max_size`` of 5 give the batches ``[3, 3]`` and ``[1]``.
    """
    batch: list[_Item] = []
    size = 0.0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= max_size or (max_count is not None and len(batch) >= max_count):
            yield batch
            batch, size = [], 0.0
    if batch:
        yield batch


class PaddedBatch(NamedTuple):
    """Sentences of similar length, as indices into a flat array with one row for each word."""

    sentences: np.ndarray  # (batch,) sentence numbers
    places: np.ndarray  # (batch, n) rows of the flat array
    is_word: np.ndarray  # (batch, n), false at padding

    def pad(self, targets: np.ndarray | None) -> np.ndarray | None:
        """Map ``(words, columns)`` targets to ``(batch, n, columns)``, with -1 at padding."""
        if targets is None:
            return None
        return np.where(self.is_word[..., None], targets[self.places], UNKNOWN)


def max_words_on(device: Any) -> int:
    """Return the size of a padded batch for a PyTorch module on this device."""
    return _CPU_BATCH_WORDS if device.type == "cpu" else _GPU_BATCH_WORDS


def padded_batches(
    lengths: np.ndarray, max_words: int, sizes: np.ndarray | None = None
) -> list[PaddedBatch]:
    """Group sentences by length into batches of about ``max_words``, padding included.

    Any ``sizes``, such as counts of subwords, replace the lengths in sorting and in filling.
    """
    starts = lengths.cumsum() - lengths
    return [
        PaddedBatch(sentences, *padded_places(starts[sentences], lengths[sentences]))
        for sentences in batch_by_length(lengths if sizes is None else sizes, max_words)
    ]


def by_word(
    results: Iterable[tuple[PaddedBatch, Mapping[str, np.ndarray]]], words: int
) -> dict[str, np.ndarray]:
    """Map each batch's ``(batch, n, ...)`` results to ``(words, ...)``."""
    flat: dict[str, np.ndarray] = {}
    for batch, batch_results in results:
        for name, values in batch_results.items():
            if name not in flat:
                flat[name] = np.zeros((words, *values.shape[2:]), values.dtype)
            flat[name][batch.places[batch.is_word]] = values[batch.is_word]
    return flat
