"""The holders through which Thinc runs, steps, moves and stores our models."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from thinc.api import Model, Optimizer, PyTorchShim, Shim, get_current_ops

from ...errors import naming_missing_packages
from ...runtime.threads import is_forked
from ...runtime.weights import Weights
from ...storage import container
from ...storage.container import Arrays, Description
from ...storage.subwords import from_hugging_face, is_convertible

Stored = tuple[Description, Arrays]


def current_device() -> str | None:
    """Return PyTorch's name for the GPU that spaCy now builds its models on, if any."""
    ops = get_current_ops()
    return None if ops.device_type == "cpu" else f"cuda:{ops.xp.cuda.runtime.getDevice()}"


class ModuleShim(Shim):
    """A model as stored arrays, as a PyTorch module, or as both. It starts as neither.

    A CPU predicts from the arrays, and the module is built only when it is asked for. Whoever
    takes the ``module`` may change it, so until :meth:`sync_weights` the module predicts.

    The module rests in evaluation mode. Thinc's own shim rests in training mode, which
    lets dropout leak into another thread's prediction.
    """

    kind: ClassVar[str] = ""

    def __init__(self) -> None:
        super().__init__(None)
        self._stored: Stored | None = None
        self._runner: Any = None
        self._stepper: PyTorchShim | None = None
        self._is_lent = False
        self._device = current_device()

    def export(self, module: Any) -> Stored:
        raise NotImplementedError

    def build_module(self, description: Description, arrays: Arrays) -> Any:
        raise NotImplementedError

    def build_runner(self, description: Description, arrays: Arrays) -> Any:
        """Return None for a model that only PyTorch can run."""
        raise NotImplementedError

    @property
    def is_empty(self) -> bool:
        return self._model is None and self._stored is None

    @property
    def module(self) -> Any:
        module = self._own_module()
        self.sync_weights()
        self._is_lent = True
        return module

    @module.setter
    def module(self, module: Any) -> None:
        if self._device is not None:
            from ...nn.devices import prepare

            prepare(self._device)
        self._model, self._stepper = module.to(self._device or "cpu").eval(), None
        self.sync_weights()

    def sync_weights(self) -> None:
        """Predict with the module's weights as they are now, until it is taken again."""
        if self._model is not None:
            self._stored = self._runner = None
        self._is_lent = False

    @property
    def stored(self) -> Stored:
        if self._is_lent or self._stored is None:
            self._stored = self.export(self._own_module())
        return self._stored

    @property
    def runner(self) -> Any:
        """What predicts from the arrays, or None if the module must."""
        if self._is_lent or self._device is not None:
            return None
        if self._runner is None:
            self._runner = self.build_runner(*self.stored) or False
        return self._runner or None

    def _own_module(self) -> Any:
        if self._model is None:
            if self._stored is None:
                raise ValueError(
                    "the model has no weights yet: call nlp.initialize(), or load them"
                )
            with naming_missing_packages():
                self.module = self.build_module(*self._stored)
        return self._model

    @contextmanager
    def running(self, owner: Model, is_train: bool) -> Iterator[Any]:
        """Yield the module, set up for a training step or for prediction."""
        module = self._own_module()
        import torch

        from ...nn.randomness import set_dropout

        if is_forked():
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
        module = self._own_module()
        if step_module := getattr(optimizer, "step_module", None):
            step_module(module)
        else:
            self._stepper = self._stepper or PyTorchShim(module)
            self._stepper.finish_update(optimizer)
        self._stored = self._runner = None

    @contextmanager
    def use_params(self, params: Any) -> Iterator[None]:
        """Thinc's averages never reach PyTorch's weights, and may be None."""
        yield

    def to_device(self, device_type: str, device_id: int) -> None:
        self._device = f"cuda:{device_id}" if device_type == "gpu" else None
        if self._model is not None:
            self._model.to(self._device or "cpu")

    def to_bytes(self) -> bytes:
        return container.pack(self.kind, *self.stored) if self.kind and not self.is_empty else b""

    def from_bytes(self, bytes_data: bytes) -> "ModuleShim":
        if bytes_data and self.kind:
            self._stored = container.unpack(self.kind, bytes_data)
            self._model = self._runner = self._stepper = None
            self._is_lent = False
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A runner is laid out for one processor."""
        stored = self._stored if self._model is None else None
        return {**vars(self), "_runner": None, "_stored": stored}


def shim_of(model: Model) -> Any:
    shim = model.shims[0]
    assert isinstance(shim, ModuleShim)
    return shim


class EncoderShim(ModuleShim):
    kind = "encoder"

    def __init__(
        self, int8: bool, frozen: bool, frozen_layers: int, frozen_table: bool = True
    ) -> None:
        super().__init__()
        self.int8, self.freezing = int8, (frozen, frozen_layers, frozen_table)

    @property
    def width(self) -> int:
        if self._model is not None:
            return self._model.width
        description = self.stored[0]
        if backbone := description.get("hugging_face"):
            # Models name their width variously, so one that the runtime lacks is asked itself.
            return backbone["config"].get("hidden_size") or self._own_module().width
        return description.get("subwords", description)["sizes"]["width"]

    @property
    def reads_tags(self) -> bool:
        if self._model is not None:
            return self._model.reads_tags
        return self.stored[0].get("sizes", {}).get("tag_width", 0) > 0

    def frozen(self, encoder: Any) -> Any:
        """Return the encoder, with as much of a borrowed one frozen as the config says."""
        if encoder.backbone is not None:
            encoder.freeze(*self.freezing)
        return encoder

    def export(self, module: Any) -> Stored:
        from ...nn.storage import export_encoder

        return export_encoder(module)

    def build_module(self, description: Description, arrays: Arrays) -> Any:
        from ...nn.storage import import_encoder

        return self.frozen(import_encoder(description, arrays))

    def build_runner(self, description: Description, arrays: Arrays) -> Any:
        if "sizes" in description:
            from ...runtime.word_encoder import WordEncoderRunner

            return WordEncoderRunner(description, Weights(arrays), self.int8)
        from ...runtime.subword_encoder import SubwordEncoderRunner

        if (backbone := description.get("hugging_face")) is None:
            return SubwordEncoderRunner(description, Weights(arrays), self.int8)
        if not is_convertible(backbone["config"]):
            return None
        # Such a model has always predicted in float32.
        description, arrays = from_hugging_face(backbone, arrays)
        return SubwordEncoderRunner(description, Weights(arrays), int8=False)
