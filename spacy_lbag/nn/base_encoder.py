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
        """``(sentences,)``: the room that each takes in a batch, in average words."""

    def batch(self, sentences: np.ndarray) -> Any:
        """Pad the sentences with the given numbers into one :class:`Batch`."""


class BaseEncoder(nn.Module):
    """Called on a batch, it returns ``(batch, n, width)`` states."""

    width: int
    reads_tags = False
    uses_shared_randomness = False
    """Whether it draws from PyTorch's one generator, so that only one thread may train it."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def cost(self) -> float:
        """Roughly the multiplications that a word takes."""
        layers = (each for each in self.modules() if isinstance(each, nn.Linear | nn.LSTM))
        return sum(parameter.numel() for layer in layers for parameter in layer.parameters())

    @property
    def backbone(self) -> nn.Module | None:
        """The part that others pre-trained, with an optimizer and a rate that ours must respect."""
        return None

    def encode(self, text: IndexedText, tags: Sequence[str | None] | None = None) -> Encoded:
        """``tags`` has one for each word, and is needed if the encoder ``reads_tags``."""
        raise NotImplementedError

    def noisy(self, batch: Any, noise: Noise) -> Tensor:
        """Return the states of a batch with input noise."""
        raise NotImplementedError

    def marked(self, batch: Any, noise: Noise, marks: Tensor) -> Tensor:
        """The same, told of each sentence's conventions by ``(batch, width)`` marks."""
        return self.noisy(batch, noise) + marks[:, None]
