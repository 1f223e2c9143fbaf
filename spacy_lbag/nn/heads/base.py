"""What every task head offers."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ..contexts import Recurrent
from ..randomness import Dropout


class TensorPrediction:
    """Wraps a :class:`runtime.heads.Prediction`, its ``arrays``, to take and return tensors."""

    def __init__(self, arrays: Any, device: torch.device) -> None:
        self.arrays, self.device = arrays, device

    def best(self) -> Tensor:
        return self._tensor(self.arrays.best())

    def probabilities(
        self, predicted: Tensor, temperatures: Mapping[str, float]
    ) -> dict[str, Tensor]:
        found = self.arrays.probabilities(array_of(predicted), temperatures)
        return {kind: self._tensor(array).float() for kind, array in found.items()}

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
    """The base class of task heads, each of which scores one kind of annotation.

    Targets and predictions have one form: ``(batch, n, columns)`` integers, with -1 where unknown
    and at padding. So what ``decode`` returns is a valid target for ``loss``.
    """

    columns = 1
    output_axes: ClassVar[Mapping[str, int]]
    """The parameters that have a row for each output, with the number of such axes."""

    def __init__(self, width: int, labels: Sequence[str], recurrent_depth: int) -> None:
        super().__init__()
        self.width = width
        self.labels = tuple(labels)
        self.temperatures: dict[str, float] = {}
        self.recurrent = nn.ModuleList(Recurrent(width) for _ in range(recurrent_depth))
        self.dropout = Dropout(0.0)

    @property
    def outputs(self) -> Sequence[Hashable]:
        """The name of each output row, by which :meth:`warm_start` matches two heads."""
        return self.labels

    @torch.no_grad()
    def warm_start(self, other: "Head") -> bool:
        """Copy a trained head's weights, with the rows of shared labels. Say if its sizes fit."""
        ours, theirs = dict(self.named_parameters()), dict(other.named_parameters())
        if ours.keys() != theirs.keys():
            return False
        for name in ours:
            axes = self.output_axes.get(name, 0)
            if ours[name].shape[axes:] != theirs[name].shape[axes:]:
                return False
        rows = shared_rows(self.outputs, other.outputs)
        for name, tensor in self.named_parameters():
            if tensor.requires_grad:
                to, source = (
                    np.ix_(*[indices] * self.output_axes.get(name, 0)) for indices in rows
                )
                tensor[to] = theirs[name][source].to(tensor)
        self.temperatures = dict(other.temperatures)
        return True

    def contextualise(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Map the encoder's ``(batch, n, width)`` states to this head's own."""
        for layer in self.recurrent:
            states = layer(states, lengths)
        return self.dropout(states)

    def expect(self, targets: np.ndarray | None) -> None:
        """Look at all ``(words, columns)`` targets before training, to save checking each batch."""

    def loss(self, states: Tensor, lengths: Tensor, targets: Tensor) -> Tensor:
        """Return the batch's summed loss. Unknown targets are summed over."""
        raise NotImplementedError

    def predict(
        self, states: Tensor, lengths: Tensor, given: Tensor | None = None
    ) -> TensorPrediction:
        """Score a batch. A head may use the ``given`` annotation as constraints."""
        raise NotImplementedError

    def decode(self, states: Tensor, lengths: Tensor, given: Tensor | None = None) -> Tensor:
        """Return the best ``(batch, n, columns)`` prediction that has the ``given`` annotation."""
        if given is None and not states.is_cpu:
            return self.decode_on_device(states, lengths)
        return self.predict(states, lengths, given).best()

    def decode_on_device(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Decode on a GPU, with as few waits for the host as possible."""
        return self.predict(states, lengths).best()
