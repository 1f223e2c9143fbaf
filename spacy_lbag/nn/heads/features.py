"""One softmax per word and feature."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...runtime.features import MOST_FEATURES, NO_LABEL, FeaturePrediction, first_labels
from ...structs import UNKNOWN
from .base import TensorPrediction, array_of
from .tagger import TaggerHead

# Nearly every feature is absent from nearly every word.
_FIRST_SCORE = -5.0
_HIGHEST_SCORE = 60.0  # whose exponential float32 still holds


class FeatureHead(TaggerHead):
    """:mod:`spacy_lbag.runtime.features` describes its labels and answers."""

    columns = MOST_FEATURES
    prediction_type = FeaturePrediction  # type: ignore[assignment]
    calibrated_kinds = FeaturePrediction.kinds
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

    def loss(self, states: Tensor, lengths: Tensor, answers: Tensor) -> Tensor:
        scores, is_known = self(states, lengths), answers[..., 0] != UNKNOWN
        scores = scores.clamp(max=_HIGHEST_SCORE)
        sums = scores.new_zeros(*scores.shape[:2], len(self.firsts))
        totals = sums.index_add(-1, self.features, scores.exp()).log1p().sum(-1)
        places = torch.where(
            (answers == NO_LABEL) | (answers == UNKNOWN), len(self.labels), answers
        )
        own = functional.pad(scores, (0, 1)).gather(-1, places).sum(-1)
        return ((totals - own) * is_known).sum()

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
        return functional.pad(chosen, (0, MOST_FEATURES), value=NO_LABEL).sort()[0][
            ..., :MOST_FEATURES
        ]
