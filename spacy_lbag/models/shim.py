"""The holder through which Thinc steps, moves and stores one of our modules."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from thinc.api import Model, Optimizer, PyTorchShim
from thinc.util import get_torch_default_device
from torch import nn

from ..nn.dropout import set_dropout
from .optimizer import TorchOptimizer

_IMPORTED_IN = os.getpid()


class ModuleShim(PyTorchShim):
    """Starts empty, because a module's sizes come from its data or from its stored bytes.

    The module rests in evaluation mode. Thinc's own shim rests in training mode, which
    lets dropout leak into another thread's prediction.
    """

    def __init__(
        self,
        to_bytes: Callable[[Any], bytes] | None = None,
        from_bytes: Callable[[bytes], nn.Module] | None = None,
    ) -> None:
        super().__init__(None)
        self._to_bytes, self._from_bytes = to_bytes, from_bytes
        self._device = get_torch_default_device()

    @property
    def is_empty(self) -> bool:
        return self._model is None

    @property
    def module(self) -> Any:
        if self._model is None:
            raise ValueError("the model has no weights yet: call nlp.initialize(), or load them")
        return self._model

    @module.setter
    def module(self, module: nn.Module) -> None:
        self._model = module.to(self._device).eval()

    @contextmanager
    def running(self, owner: Model, is_train: bool) -> Iterator[Any]:
        """Yield the module, set up for a training step or for prediction."""
        module = self.module
        if os.getpid() != _IMPORTED_IN:
            # A forked child, as of `nlp.pipe(n_process=2)`, hangs on its parent's thread pool.
            torch.set_num_threads(1)
        if not is_train:
            with torch.no_grad():
                yield module
            return
        set_dropout(module, owner.attrs["dropout_rate"])
        try:
            with torch.enable_grad():
                yield module.train()
        finally:
            module.eval()

    def finish_update(self, optimizer: Optimizer) -> None:
        if isinstance(optimizer, TorchOptimizer):
            optimizer.step_module(self.module)
        else:
            super().finish_update(optimizer)
            # Thinc writes through NumPy, unseen by the count that keeps runners current.
            torch.autograd.graph.increment_version([*self.module.parameters()])

    @contextmanager
    def use_params(self, params: Any) -> Iterator[None]:
        """Thinc's averages never reach PyTorch's weights, and may be None."""
        yield

    def to_device(self, device_type: str, device_id: int) -> None:
        self._device = (
            torch.device("cuda", device_id) if device_type == "gpu" else torch.device("cpu")
        )
        if not self.is_empty:
            self.module = self.module

    def to_bytes(self) -> bytes:
        return b"" if self.is_empty or self._to_bytes is None else self._to_bytes(self._model)

    def from_bytes(self, bytes_data: bytes) -> "ModuleShim":
        if bytes_data and self._from_bytes is not None:
            self.module = self._from_bytes(bytes_data)
        return self


def shim_of(model: Model) -> ModuleShim:
    shim = model.shims[0]
    assert isinstance(shim, ModuleShim)
    return shim
