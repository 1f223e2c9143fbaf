"""Tagging heads: one softmax for each word, over whole labels, their parts, or single features."""

from collections.abc import Sequence
from types import MappingProxyType

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...runtime.features import MOST_FEATURES, NO_LABEL, FeaturePrediction, first_labels
from ...runtime.heads import TagPrediction
from ...structs import UNKNOWN
from .base import Head, TensorPrediction, array_of

# Nearly every feature is absent from nearly every word.
_FIRST_SCORE = -5.0
_HIGHEST_SCORE = 60.0  # whose exponential float32 still holds


class TaggerHead(Head):
    """A softmax over whole labels. Its targets have one column, the tag."""

    output_axes = MappingProxyType({"output.weight": 1, "output.bias": 1})

    def __init__(self, width: int, labels: Sequence[str], *, recurrent_depth: int) -> None:
        super().__init__(width, labels, recurrent_depth)
        self.output = nn.Linear(width, len(labels))

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Return ``(batch, n, tags)`` scores."""
        return self.output(self.contextualise(states, lengths))

    def loss(self, states: Tensor, lengths: Tensor, targets: Tensor) -> Tensor:
        scores = self(states, lengths).flatten(0, 1)
        return functional.cross_entropy(
            scores, targets.flatten(), ignore_index=UNKNOWN, reduction="sum"
        )

    def predict(
        self, states: Tensor, lengths: Tensor, given: Tensor | None = None
    ) -> TensorPrediction:
        return TensorPrediction(TagPrediction(array_of(self(states, lengths))), states.device)

    def decode_on_device(self, states: Tensor, lengths: Tensor) -> Tensor:
        return self(states, lengths).argmax(-1, keepdim=True)


class CompositeHead(TaggerHead):
    """A tagger that adds a label's own weights to its parts', so rare labels learn from others.

    The parts are the features of ``Case=Nom|Number=Sing``, or the letters of a positional tag
    such as ``n-s---fn-``. The sum is one matrix, which spaCy's own components can hold.
    """

    parts_of_labels: Tensor

    def __init__(self, width: int, labels: Sequence[str]) -> None:
        super().__init__(width, labels, recurrent_depth=0)
        is_positional = len({len(label) for label in labels[1:]}) == 1
        parts: list[list] = [
            label.split("|") if "=" in label or not is_positional else list(enumerate(label))
            for label in labels
        ]
        names = dict.fromkeys(part for label_parts in parts for part in label_parts)
        incidence = torch.tensor(
            [[float(name in label_parts) for name in names] for label_parts in parts]
        )
        self.register_buffer("parts_of_labels", incidence, persistent=False)
        self.output = nn.Linear(width, len(labels), bias=False)
        self.parts = nn.Parameter(torch.zeros(len(names), width))
        nn.init.zeros_(self.output.weight)

    @property
    def weight(self) -> Tensor:
        """``(labels, width)``. There is no bias, so a state of zeros gets the first label."""
        return self.output.weight + self.parts_of_labels @ self.parts

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        return functional.linear(self.contextualise(states, lengths), self.weight)


class FeatureHead(TaggerHead):
    """A tagger with one softmax for each morphological feature.

    :mod:`spacy_lbag.runtime.features` describes its labels and targets.
    """

    columns = MOST_FEATURES
    firsts: Tensor
    features: Tensor

    def __init__(self, width: int, labels: Sequence[str], *, recurrent_depth: int) -> None:
        super().__init__(width, sorted(labels), recurrent_depth=recurrent_depth)
        firsts = first_labels(self.labels)
        features = firsts.searchsorted(np.arange(len(labels)), side="right") - 1
        self.register_buffer("firsts", torch.from_numpy(firsts))
        self.register_buffer("features", torch.from_numpy(features), persistent=False)
        nn.init.zeros_(self.output.weight)
        nn.init.constant_(self.output.bias, _FIRST_SCORE)

    def loss(self, states: Tensor, lengths: Tensor, targets: Tensor) -> Tensor:
        scores, is_known = self(states, lengths), targets[..., 0] != UNKNOWN
        scores = scores.clamp(max=_HIGHEST_SCORE)
        sums = scores.new_zeros(*scores.shape[:2], len(self.firsts))
        totals = sums.index_add(-1, self.features, scores.exp()).log1p().sum(-1)
        places = torch.where(
            (targets == NO_LABEL) | (targets == UNKNOWN), len(self.labels), targets
        )
        gold = functional.pad(scores, (0, 1)).gather(-1, places).sum(-1)
        return ((totals - gold) * is_known).sum()

    def predict(
        self, states: Tensor, lengths: Tensor, given: Tensor | None = None
    ) -> TensorPrediction:
        prediction = FeaturePrediction(array_of(self(states, lengths)), array_of(self.firsts))
        return TensorPrediction(prediction, states.device)

    def decode_on_device(self, states: Tensor, lengths: Tensor) -> Tensor:
        scores = self(states, lengths)
        features, shape = self.features.expand_as(scores), (*scores.shape[:2], len(self.firsts))
        highest = scores.new_zeros(shape).scatter_reduce(-1, features, scores, "amax")
        is_best = (scores > 0) & (scores == highest.gather(-1, features))
        labels = torch.where(
            is_best, torch.arange(len(self.labels), device=scores.device), NO_LABEL
        )
        chosen = labels.new_full(shape, NO_LABEL).scatter_reduce(-1, features, labels, "amin")
        padded = functional.pad(chosen, (0, MOST_FEATURES), value=NO_LABEL)
        return padded.sort().values[..., :MOST_FEATURES]
