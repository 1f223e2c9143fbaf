"""Temperature scaling (Guo et al. 2017), fitted on whether a head's own answers are right."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import naming_missing_packages
from .heads import Prediction
from .structures import UNKNOWN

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
