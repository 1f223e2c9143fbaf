"""Prediction on a CPU, without padding and without PyTorch's cost for each operation.

A *runner* is a copy of a module's weights, laid out for our kernels. It works on flat
``(words, width)`` arrays. No sum mixes sentences or depends on their number, so a sentence gets
the same bits alone as in any batch.
"""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from torch import nn

from ..nn.encoder import Encoder
from ..nn.lexicon import EncodedText

_COPIES: WeakKeyDictionary[nn.Module, tuple] = WeakKeyDictionary()


def encoder_runner(encoder: nn.Module, int8: bool) -> Callable[[EncodedText], np.ndarray] | None:
    """Return what gives a text's states, or None if this encoder must run in PyTorch."""
    if not (isinstance(encoder, Encoder) and encoder.is_transformer and not encoder.reads_tags):
        return None

    def build() -> Callable:
        from .encoder import EncoderRunner

        return EncoderRunner(encoder, int8=int8)

    return _current(encoder, build, int8)


def head_runner(head: nn.Module) -> Callable[[np.ndarray, np.ndarray], np.ndarray] | None:
    """Return what maps states and sentence lengths to the best answers, or None likewise.

    A parser's runner decodes with MST.
    """

    def build() -> Callable | None:
        from .heads import runner_for

        return runner_for(head)

    return _current(head, build, getattr(head, "labelled", None), getattr(head, "loss_name", None))


def label_runner(weight: np.ndarray, bias: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return what maps ``(words, width)`` states to each word's best row of the weight."""
    from .heads import BestLabels

    return BestLabels(weight, bias)


def _current(module: nn.Module, build: Callable[[], Any], *settings: object) -> Any:
    """Build the runner anew whenever a weight or one of the settings has changed."""
    parameters, stamp, runner = _COPIES.get(module) or ([*module.parameters()], None, None)
    if not parameters[0].is_cpu:
        return None
    versions = [] if parameters[0].is_inference() else [each._version for each in parameters]
    if stamp != (versions, settings):
        runner = build()
        _COPIES[module] = parameters, (versions, settings), runner
    return runner
