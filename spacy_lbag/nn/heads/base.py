"""What every task head offers."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from ...runtime import heads
from ..contexts import Recurrent
from ..randomness import Dropout


class Prediction(Protocol):
    """A batch's scores, under any constraints."""

    def best(self) -> Tensor:
        """Return the best answers. No temperature changes them."""

    def probabilities(
        self, answers: Tensor, temperatures: Mapping[str, float]
    ) -> dict[str, Tensor]:
        """Return ``(batch, n)`` probabilities of each kind that the answers are right."""


class TensorPrediction:
    """One of the runtime's predictions, which is its ``arrays``, with tensors in and out."""

    def __init__(self, arrays: Any, device: torch.device) -> None:
        self.arrays, self.device = arrays, device

    def best(self) -> Tensor:
        return self._tensor(self.arrays.best())

    def probabilities(
        self, answers: Tensor, temperatures: Mapping[str, float]
    ) -> dict[str, Tensor]:
        found = self.arrays.probabilities(array_of(answers), temperatures)
        return {kind: self._tensor(own).float() for kind, own in found.items()}

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)


def array_of(tensor: Tensor | None) -> Any:
    return None if tensor is None else tensor.detach().cpu().numpy()


def shared_rows(ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> np.ndarray:
    """Return ``(2, shared)``: the places of the names that both have, in the one and the other."""
    places = {name: index for index, name in enumerate(theirs)}
    pairs = [(index, places[name]) for index, name in enumerate(ours) if name in places]
    return np.array(pairs, np.int64).reshape(-1, 2).T


class Head(nn.Module):
    """Scores one kind of annotation.

    All heads exchange *answers*: ``(batch, n, columns)`` integers, -1 where unknown and
    at padding. What ``decode`` returns is a valid target for ``loss``.
    """

    columns = 1
    prediction_type: ClassVar[type[heads.Prediction]]
    output_axes: ClassVar[Mapping[str, int]]
    """The parameters that have a row for each output, with the number of such axes."""
    is_probabilistic = True
    """Whether the scores are log-probabilities even without fitted temperatures."""

    def __init__(self, width: int, labels: Sequence[str], recurrent_depth: int) -> None:
        super().__init__()
        self.width = width
        self.labels = tuple(labels)
        self.temperatures: dict[str, float] = {}
        self.recurrent = nn.ModuleList(Recurrent(width) for _ in range(recurrent_depth))
        self.dropout = Dropout(0.0)

    @property
    def outputs(self) -> Sequence[Hashable]:
        return self.labels

    @torch.no_grad()
    def warm_start(self, other: "Head") -> bool:
        """Start from a trained head, also for the labels that both have, if its sizes fit."""
        ours, theirs = dict(self.named_parameters()), dict(other.named_parameters())
        if ours.keys() != theirs.keys() or any(
            ours[name].shape[axes:] != theirs[name].shape[axes:]
            for name in ours
            for axes in [self.output_axes.get(name, 0)]
        ):
            return False
        rows = shared_rows(self.outputs, other.outputs)
        for name, tensor in self.named_parameters():
            if tensor.requires_grad:
                to, source = (np.ix_(*[own] * self.output_axes.get(name, 0)) for own in rows)
                tensor[to] = theirs[name][source].to(tensor)
        self.temperatures = dict(other.temperatures)
        return True

    def contextualise(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Map the encoder's ``(batch, n, width)`` states to this head's own."""
        for layer in self.recurrent:
            states = layer(states, lengths)
        return self.dropout(states)

    def expect(self, answers: np.ndarray | None) -> None:
        """Take note of all ``(words, columns)`` answers to come, so that no batch need be read."""

    def loss(self, states: Tensor, lengths: Tensor, answers: Tensor) -> Tensor:
        """Return the batch's summed loss. Unknown answers are summed over."""
        raise NotImplementedError

    def predict(
        self, states: Tensor, lengths: Tensor, given: Tensor | None = None
    ) -> TensorPrediction:
        """Score a batch. A head may use ``given`` answers as constraints."""
        raise NotImplementedError

    def decode(self, states: Tensor, lengths: Tensor, given: Tensor | None = None) -> Tensor:
        if given is None and not states.is_cpu:
            return self.decode_on_device(states, lengths)
        return self.predict(states, lengths, given).best()

    def decode_on_device(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Give the same answers, with as few waits for the host as can be."""
        return self.predict(states, lengths).best()

    def judge(self, answers: Tensor, gold: Tensor) -> dict[str, Tensor]:
        """Return ``(batch, n)`` for each calibrated kind: 1 if right, 0 if wrong, else -1."""
        found = self.prediction_type.judge(array_of(answers), array_of(gold))
        return {kind: torch.from_numpy(own).to(answers.device) for kind, own in found.items()}
