"""What the runners of all task heads share, the tagger's runner, and temperature scaling.

All heads exchange *answers*: ``(batch, n, columns)`` integers, -1 where unknown. They stay in
float32, so that they agree with PyTorch's modules.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..errors import naming_missing_packages
from .structures import UNKNOWN, picked, softmax
from .weights import Weights


class Prediction:
    """A batch's scores, under any constraints. Either a runner or a module has worked them out."""

    kinds: ClassVar[tuple[str, ...]]
    """The kinds of probability that have a temperature, in the order of their fitting."""

    def best(self) -> np.ndarray:
        """Return the best answers. No temperature changes them."""
        raise NotImplementedError

    def probabilities(
        self, answers: np.ndarray, temperatures: Mapping[str, float]
    ) -> dict[str, np.ndarray]:
        """Return ``(batch, n)`` probabilities of each kind that the answers are right."""
        raise NotImplementedError

    @classmethod
    def judge(cls, answers: np.ndarray, gold: np.ndarray) -> dict[str, np.ndarray]:
        """Return ``(batch, n)`` for each of the ``kinds``: 1 if right, 0 if wrong, else -1.

        Here each kind asks for one more column to be right.
        """
        is_right = (answers == gold).cumprod(-1)
        verdicts = np.where((gold == UNKNOWN).cumsum(-1) > 0, UNKNOWN, is_right)
        return dict(zip(cls.kinds, np.moveaxis(verdicts, -1, 0), strict=True))


class HeadRunner:
    """``settings`` are those of the head's module, of which its arrays tell the sizes."""

    def __init__(self, weights: Weights, **settings: Any) -> None:
        from .layers import BiLSTM

        self.recurrent = [*map(BiLSTM, weights.each("recurrent"))]

    def contextualise(self, states: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        for layer in self.recurrent:
            states = states + layer(states, lengths)
        return states

    def predict(
        self, states: np.ndarray, lengths: np.ndarray, given: np.ndarray | None = None
    ) -> Prediction:
        """Score ``(words, width)`` states. A head may use ``given`` answers as constraints."""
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
        from .layers import Linear

        super().__init__(weights)
        self.output = Linear.stored(weights.under("output"))

    def predict(
        self, states: np.ndarray, lengths: np.ndarray, given: np.ndarray | None = None
    ) -> Prediction:
        return TagPrediction(as_batch(self.output(self.contextualise(states, lengths)), lengths))


_TEMPERATURES = (0.05, 50.0)
# Probabilities come in float32, which cannot tell anything nearer from 0 or 1.
_RESOLUTION = 1e-7


class Trial(NamedTuple):
    """A batch's prediction, its best answers, and the verdicts on them."""

    prediction: Prediction
    answers: np.ndarray
    verdicts: dict[str, np.ndarray]


def fit_temperatures(trials: Sequence[Trial]) -> dict[str, float]:
    """Return the temperatures for which the trials hold any evidence."""
    temperatures: dict[str, float] = {}
    for kind in trials[0].verdicts if trials else ():
        if any((trial.verdicts[kind] != UNKNOWN).any() for trial in trials):
            temperatures[kind] = _fit(kind, trials, temperatures)
    return temperatures


def _fit(kind: str, trials: Sequence[Trial], fitted: dict[str, float]) -> float:
    with naming_missing_packages():
        from scipy.optimize import minimize_scalar

    verdicts = np.concatenate([trial.verdicts[kind].ravel() for trial in trials])
    is_right = verdicts[verdicts != UNKNOWN] == 1
    # Platt's (1999) targets: a few answers that are all right do not prove certainty.
    right, wrong = is_right.sum(), (~is_right).sum()
    targets = np.where(is_right, (right + 1) / (right + 2), 1 / (wrong + 2))

    def loss(log_temperature: float) -> float:
        tried = {**fitted, kind: math.exp(log_temperature)}
        parts = [each.prediction.probabilities(each.answers, tried)[kind] for each in trials]
        claimed = np.concatenate([part.ravel() for part in parts], dtype=np.float64)
        claimed = claimed[verdicts != UNKNOWN].clip(_RESOLUTION, 1 - _RESOLUTION)
        return -np.mean(targets * np.log(claimed) + (1 - targets) * np.log1p(-claimed))

    bounds = [math.log(limit) for limit in _TEMPERATURES]
    return math.exp(minimize_scalar(loss, bounds=bounds, options={"xatol": 0.02}).x)
