"""What the heads, the training loop and the pipeline ask of any encoder."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from ..corpus.indexed import IndexedText
from .noise import Noise


class Batch(Protocol):
    """Padded sentences, in the form that their encoder reads."""

    @property
    def lengths(self) -> Tensor:
        """``(batch,)``, in words."""

    @property
    def is_word(self) -> Tensor:
        """``(batch, n)``, false at padding."""

    def to(self, device: torch.device | str) -> "Batch": ...


class Encoded(Protocol):
    """A text that an encoder has looked up."""

    @property
    def text(self) -> IndexedText: ...

    @property
    def sizes(self) -> np.ndarray:
        """``(sentences,)``: the space that each takes in a batch, in average words."""

    def batch(self, sentences: np.ndarray) -> Any:
        """Pad the sentences with the given numbers into one :class:`Batch`."""


class BaseEncoder(nn.Module):
    """The base class of encoders, which map a batch to ``(batch, n, width)`` states."""

    width: int
    reads_tags = False
    uses_shared_randomness = False
    """Whether the encoder draws from PyTorch's shared generator, so only one thread may train."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def cost(self) -> float:
        """Roughly the multiplications that a word takes."""
        layers = (module for module in self.modules() if isinstance(module, nn.Linear | nn.LSTM))
        return sum(parameter.numel() for layer in layers for parameter in layer.parameters())

    @property
    def backbone(self) -> nn.Module | None:
        """The part that was pre-trained elsewhere, which needs its own optimizer settings."""
        return None

    def encode(self, text: IndexedText, tags: Sequence[str | None] | None = None) -> Encoded:
        """Look up a text. An encoder that ``reads_tags`` needs ``tags``, one for each word."""
        raise NotImplementedError

    def noisy(self, batch: Any, noise: Noise) -> Tensor:
        """Return the states of a batch with input noise."""
        raise NotImplementedError

    def marked(self, batch: Any, noise: Noise, treebank_vectors: Tensor) -> Tensor:
        """Return noisy states, given each sentence's treebank embedding, ``(batch, width)``."""
        return self.noisy(batch, noise) + treebank_vectors[:, None]
