"""One softmax per word."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .heads import HeadRunner, Prediction, as_batch
from .structures import picked, softmax
from .weights import Weights


class TagPrediction(Prediction):
    kinds = ("tag",)

    def __init__(self, scores: np.ndarray) -> None:
        self.scores = scores  # (batch, n, tags)

    def best(self) -> np.ndarray:
        return self.scores.argmax(-1)[..., None]

    def probabilities(
        self, answers: np.ndarray, temperatures: Mapping[str, float]
    ) -> dict[str, np.ndarray]:
        return {"tag": picked(softmax(self.scores / temperatures.get("tag", 1.0)), answers[..., 0])}


class TaggerRunner(HeadRunner):
    def __init__(self, weights: Weights, **settings: Any) -> None:
        from .linear import Linear

        super().__init__(weights)
        self.output = Linear.stored(weights.under("output"))

    def predict(
        self, states: np.ndarray, lengths: np.ndarray, given: np.ndarray | None = None
    ) -> Prediction:
        return TagPrediction(as_batch(self.output(self.contextualise(states, lengths)), lengths))
