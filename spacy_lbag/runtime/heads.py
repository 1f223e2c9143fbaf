"""What the runners of all task heads share.

All heads exchange *answers*: ``(batch, n, columns)`` integers, -1 where unknown. They stay in
float32, so that they agree with PyTorch's modules.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from .structures import UNKNOWN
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
        from .recurrent import BiLSTM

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
