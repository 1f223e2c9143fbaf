"""What the runners of all task heads share, the tagger's runner, and temperature scaling.

Predicted, given and gold annotation have one form: ``(batch, n, columns)`` integers, with -1 where
unknown. The heads' runners stay in float32, so that they agree with PyTorch's modules.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..errors import naming_missing_packages
from .structures import UNKNOWN, picked, softmax
from .weights import Weights

_TEMPERATURE_RANGE = (0.05, 50.0)
# Probabilities come in float32, which cannot tell anything nearer from 0 or 1.
_RESOLUTION = 1e-7


class Prediction:
    """A batch's scores, under any constraints. Either a runner or a module has worked them out."""

    kinds: ClassVar[tuple[str, ...]]
    """The kinds of probability that have a temperature, in the order of their fitting."""

    def best(self) -> np.ndarray:
        """Return the best annotation. No temperature changes it."""
        raise NotImplementedError

    def probabilities(
        self, predicted: np.ndarray, temperatures: Mapping[str, float]
    ) -> dict[str, np.ndarray]:
        """Return ``(batch, n)`` probabilities of each kind that the prediction is right."""
        raise NotImplementedError

    @classmethod
    def judge(cls, predicted: np.ndarray, gold: np.ndarray) -> dict[str, np.ndarray]:
        """Return ``(batch, n)`` for each of the ``kinds``: 1 if right, 0 if wrong, else -1.

        By default, each kind asks for one more column to be right.
        """
        is_right = (predicted == gold).cumprod(-1)
        matches = np.where((gold == UNKNOWN).cumsum(-1) > 0, UNKNOWN, is_right)
        return dict(zip(cls.kinds, np.moveaxis(matches, -1, 0), strict=True))


class HeadRunner:
    """The base class of the heads' runners.

    ``settings`` are those of the head's PyTorch module. Its sizes are read from the weights.
    """

    def __init__(self, weights: Weights, **settings: Any) -> None:
        from .layers import BiLSTM

        self.recurrent = [*map(BiLSTM, weights.members("recurrent"))]

    def contextualise(self, states: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        for layer in self.recurrent:
            states = states + layer(states, lengths)
        return states

    def predict(
        self, states: np.ndarray, lengths: np.ndarray, given: np.ndarray | None = None
    ) -> Prediction:
        """Score ``(words, width)`` states. A head may use ``given`` annotation as constraints."""
        raise NotImplementedError


def as_batch(rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Map ``(words, columns)`` to ``(batch, n, columns)``, with zeros as padding."""
    if len(lengths) == 1:
        return rows[None]
    is_word = np.arange(lengths.max()) < lengths[:, None]
    result = np.zeros((*is_word.shape, rows.shape[1]), rows.dtype)
    result[is_word] = rows
    return result


class TagPrediction(Prediction):
    """A batch's scores for a softmax over tags."""

    kinds = ("tag",)

    def __init__(self, scores: np.ndarray) -> None:
        self.scores = scores  # (batch, n, tags)

    def best(self) -> np.ndarray:
        return self.scores.argmax(-1)[..., None]

    def probabilities(
        self, predicted: np.ndarray, temperatures: Mapping[str, float]
    ) -> dict[str, np.ndarray]:
        return {
            "tag": picked(softmax(self.scores / temperatures.get("tag", 1.0)), predicted[..., 0])
        }


class TaggerRunner(HeadRunner):
    """The runner of :class:`nn.heads.TaggerHead`."""

    def __init__(self, weights: Weights, **settings: Any) -> None:
        from .layers import Linear

        super().__init__(weights)
        self.output = Linear.stored(weights.under("output"))

    def predict(
        self, states: np.ndarray, lengths: np.ndarray, given: np.ndarray | None = None
    ) -> Prediction:
        return TagPrediction(as_batch(self.output(self.contextualise(states, lengths)), lengths))


class Trial(NamedTuple):
    """One batch of calibration data: its scores, its best annotation, and where that is right."""

    prediction: Prediction
    predicted: np.ndarray
    matches: dict[str, np.ndarray]


def fit_temperatures(trials: Sequence[Trial]) -> dict[str, float]:
    """Return the temperatures for which the trials hold any evidence."""
    temperatures: dict[str, float] = {}
    for kind in trials[0].matches if trials else ():
        if any((trial.matches[kind] != UNKNOWN).any() for trial in trials):
            temperatures[kind] = _fit(kind, trials, temperatures)
    return temperatures


def _fit(kind: str, trials: Sequence[Trial], fitted: dict[str, float]) -> float:
    with naming_missing_packages():
        from scipy.optimize import minimize_scalar

    matches = np.concatenate([trial.matches[kind].ravel() for trial in trials])
    is_right = matches[matches != UNKNOWN] == 1
    # Platt's (1999) targets: a few predictions that are all right do not prove certainty.
    right, wrong = is_right.sum(), (~is_right).sum()
    targets = np.where(is_right, (right + 1) / (right + 2), 1 / (wrong + 2))

    def loss(log_temperature: float) -> float:
        tried = {**fitted, kind: math.exp(log_temperature)}
        parts = [trial.prediction.probabilities(trial.predicted, tried)[kind] for trial in trials]
        claimed = np.concatenate([part.ravel() for part in parts], dtype=np.float64)
        claimed = claimed[matches != UNKNOWN].clip(_RESOLUTION, 1 - _RESOLUTION)
        return -np.mean(targets * np.log(claimed) + (1 - targets) * np.log1p(-claimed))

    bounds = [math.log(limit) for limit in _TEMPERATURE_RANGE]
    return math.exp(minimize_scalar(loss, bounds=bounds, options={"xatol": 0.02}).x)
