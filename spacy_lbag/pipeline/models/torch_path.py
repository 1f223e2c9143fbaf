"""Running encoders and heads as PyTorch modules, as in training and on a GPU."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from spacy.tokens import Doc
from thinc.api import Model, torch2xp
from thinc.types import Floats2d
from torch import Tensor

from ...corpus.indexed import IndexedText
from ...nn.devices import tensor_of
from ...nn.heads import Head
from ...nn.noise import Noise
from ...runtime.structures import UNKNOWN
from .batching import PaddedBatch, by_word, max_words_on, padded_batches
from .shim import encoder_shim, head_shim

if TYPE_CHECKING:
    from .heads import HeadInput


def encode(
    model: Model,
    text: IndexedText,
    tags: Sequence[str | None] | None,
    places: tuple[np.ndarray, int],
    is_train: bool,
) -> tuple[Any, Callable]:
    """Run the encoder, and return its ``(rows, width)`` states with their backprop callback.

    ``places`` is each word's row and the number of rows. Rows without a word are zero.
    """
    rows, row_count = places
    with encoder_shim(model).running(model, is_train) as encoder:
        encoded, device = encoder.encode(text, tags), encoder.device
        # Padding is written to one extra row, which is then dropped.
        states = torch.zeros(row_count + 1, encoder.width, device=device)
        for batch in padded_batches(text.lengths, max_words_on(device), encoded.sizes):
            words = encoded.batch(batch.sentences).to(device)
            outputs = (
                encoder.noisy(words, Noise(**model.attrs["noise"])) if is_train else encoder(words)
            )
            output_rows = np.where(batch.is_word, rows[batch.places], row_count).ravel()
            states.index_add_(
                0, torch.from_numpy(output_rows).to(device), outputs.flatten(0, 1).float()
            )

    def backprop(gradients: list[Floats2d]) -> list[Doc]:
        if states.requires_grad:
            gradient = tensor_of(model.ops.xp.concatenate(gradients), device)
            states[: len(gradient)].backward(gradient)
        return []

    return torch2xp(states[:-1].detach()), backprop


class _AsRunner:
    """An adapter that lets a query use a PyTorch head as it would use a runner."""

    def __init__(self, head: Head) -> None:
        self.head = head

    def predict(self, states: Tensor, *arguments: Any) -> Any:
        moved = (
            _moved(argument, states) if isinstance(argument, np.ndarray) else argument
            for argument in arguments
        )
        return self.head.predict(states, *moved).arrays


def run_head(
    model: Model, inputs: "HeadInput", row_states: Any, rows: np.ndarray, is_train: bool
) -> tuple[Any, Callable[[float], Any]]:
    """Run a head, and return its loss or the query's results, with a backprop callback.

    ``row_states`` is ``(rows, width)``, and ``rows`` has each word's row. The callback takes a
    factor for the loss, and returns the gradient of ``row_states``.
    """
    lengths = np.concatenate([layout.lengths for layout in inputs.layouts])
    with head_shim(model).running(model, is_train) as head:
        device = next(head.parameters()).device
        leaves = tensor_of(row_states, device).requires_grad_(is_train)
        loss, results = torch.zeros((), device=device), []
        for batch in padded_batches(lengths, max_words_on(device)):
            states, targets = _padded(leaves, rows, batch), batch.pad(inputs.targets)
            if is_train:
                # Sentences without this head's annotation teach it nothing, not even weight decay.
                if targets is not None and (targets != UNKNOWN).any():
                    batch_lengths = _moved(lengths[batch.sentences], states)
                    loss = loss + head.loss(states, batch_lengths, _moved(targets, states).long())
            elif inputs.query:
                found = inputs.query(_AsRunner(head), states, lengths[batch.sentences], targets)
                results.append((batch, found))

    def backprop(scale: float) -> Any:
        if loss.requires_grad:
            (loss * scale).backward()
        return torch2xp(torch.zeros_like(leaves) if leaves.grad is None else leaves.grad)

    return loss.item() if is_train else by_word(results, len(rows)), backprop


def _padded(states: Tensor, rows: np.ndarray, batch: PaddedBatch) -> Tensor:
    chosen = states.index_select(0, _moved(rows[batch.places].ravel(), states))
    return chosen.view(*batch.places.shape, -1)


def _moved(array: Any, beside: Tensor) -> Tensor:
    return tensor_of(array, beside.device)
