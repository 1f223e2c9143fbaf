"""Thinc shims, which hold a model's weights and choose the backend that predicts with them.

There are two backends. A *runner* from ``runtime/`` predicts from stored arrays, without PyTorch. A
*module* from ``nn/`` is the same model in PyTorch, for training and for a GPU.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from thinc.api import Model, Optimizer, PyTorchShim, Shim, get_current_ops

from ...errors import naming_missing_packages
from ...runtime.heads import HeadRunner
from ...runtime.threads import is_forked
from ...runtime.weights import Weights
from ...storage import container
from ...storage.base_model import BaseModel
from ...storage.container import Arrays, Description
from ...storage.subwords import from_hugging_face, is_convertible

if TYPE_CHECKING:
    from ...nn.base_encoder import BaseEncoder
    from ...nn.heads import Head

Stored = tuple[Description, Arrays]
EncoderRunner = Callable[..., np.ndarray]
"""Maps an ``IndexedText``, and any UPOS tags, to ``(words, width)`` states."""
_Module = TypeVar("_Module")
_Runner = TypeVar("_Runner")


def shim_of(model: Model) -> "ModuleShim[Any, Any]":
    """Return the shim of any of our models."""
    shim = model.shims[0]
    assert isinstance(shim, ModuleShim)
    return shim


def encoder_shim(model: Model) -> "EncoderShim":
    shim = model.shims[0]
    assert isinstance(shim, EncoderShim)
    return shim


def head_shim(model: Model) -> "HeadShim":
    shim = model.shims[0]
    assert isinstance(shim, HeadShim)
    return shim


def current_device() -> str | None:
    """Return PyTorch's name for the GPU that spaCy now builds its models on, if any."""
    ops = get_current_ops()
    return None if ops.device_type == "cpu" else f"cuda:{ops.xp.cuda.runtime.getDevice()}"


class ModuleShim(Shim, Generic[_Module, _Runner]):
    """A model's weights, as stored arrays, as a PyTorch module, or as both. It starts empty.

    On a CPU the :attr:`runner` predicts, and no module is built until one is needed. **Reading**
    :attr:`module` **switches prediction to PyTorch**, because the caller may change the weights.
    :meth:`sync_weights` switches back.

    The module rests in evaluation mode. Thinc's own shim rests in training mode, which lets dropout
    leak into another thread's prediction.
    """

    kind: ClassVar[str] = ""

    def __init__(self) -> None:
        super().__init__(None)
        self._stored: Stored | None = None
        self._runner: Any = None  # None until it is built, and False if there can be none
        self._stepper: PyTorchShim | None = None
        self._is_module_taken = False
        self._device = current_device()

    def export(self, module: _Module) -> Stored:
        """Return a module's description and arrays."""
        raise NotImplementedError

    def build_module(self, description: Description, arrays: Arrays) -> _Module:
        raise NotImplementedError

    def build_runner(self, description: Description, arrays: Arrays) -> _Runner | None:
        """Return a runner, or None for a model that only PyTorch can run."""
        raise NotImplementedError

    @property
    def is_empty(self) -> bool:
        return self._model is None and self._stored is None

    @property
    def module(self) -> _Module:
        """The PyTorch module. Reading this property switches the backend.

        From then on :attr:`runner` is None and PyTorch predicts, until :meth:`sync_weights` is
        called. Assigning a module does not switch: the runner is rebuilt from the new weights.
        """
        module = self._load_module()
        self.sync_weights()
        self._is_module_taken = True
        return module

    @module.setter
    def module(self, module: Any) -> None:
        if self._device is not None:
            from ...nn.devices import prepare

            prepare(self._device)
        self._model, self._stepper = module.to(self._device or "cpu").eval(), None
        self.sync_weights()

    def sync_weights(self) -> None:
        """Switch back to the runner, which is rebuilt from the module's present weights."""
        if self._model is not None:
            self._stored = self._runner = None
        self._is_module_taken = False

    @property
    def stored(self) -> Stored:
        """The description and the arrays, exported anew if the module may have changed."""
        if self._is_module_taken or self._stored is None:
            self._stored = self.export(self._load_module())
        return self._stored

    @property
    def runner(self) -> _Runner | None:
        """The runner, or None on a GPU, after :attr:`module` was read, or if the model has none."""
        if self._is_module_taken or self._device is not None:
            return None
        if self._runner is None:
            self._runner = self.build_runner(*self.stored) or False
        return self._runner or None

    def _load_module(self) -> Any:
        """Return the module, built if necessary, without switching the backend."""
        if self._model is None:
            if self._stored is None:
                raise ValueError(
                    "the model has no weights yet: call nlp.initialize(), or load them"
                )
            with naming_missing_packages():
                self.module = self.build_module(*self._stored)
        return self._model

    @contextmanager
    def running(self, owner: Model, is_train: bool) -> Iterator[_Module]:
        """Yield the module, set up for a training step or for prediction. The backend stays."""
        module = self._load_module()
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
        module = self._load_module()
        if step_module := getattr(optimizer, "step_module", None):
            step_module(module)
        else:
            self._stepper = self._stepper or PyTorchShim(module)
            self._stepper.finish_update(optimizer)
        self._stored = self._runner = None

    @contextmanager
    def use_params(self, params: Any) -> Iterator[None]:
        """Do nothing: Thinc's averages never reach PyTorch's weights, and may be None."""
        yield

    def to_device(self, device_type: str, device_id: int) -> None:
        self._device = f"cuda:{device_id}" if device_type == "gpu" else None
        if self._model is not None:
            self._model.to(self._device or "cpu")

    def to_bytes(self) -> bytes:
        return container.pack(self.kind, *self.stored) if self.kind and not self.is_empty else b""

    def from_bytes(self, bytes_data: bytes) -> Self:
        if bytes_data and self.kind:
            self._stored = container.unpack(self.kind, bytes_data)
            self._model = self._runner = self._stepper = None
            self._is_module_taken = False
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Pickle without the runner, whose arrays are laid out for one kind of processor."""
        stored = self._stored if self._model is None else None
        return {**vars(self), "_runner": None, "_stored": stored}


class HeadShim(ModuleShim["Head", HeadRunner]):
    """The shim of a task head, such as the tagger's or the parser's.

    The two classes are given as ``module:name``, because importing them loads PyTorch or Numba,
    which is slow. Both are built with the ``settings``.
    """

    kind = "head"

    def __init__(self, module_class: str, runner_class: str, settings: Mapping[str, Any]) -> None:
        super().__init__()
        self.module_class, self.runner_class, self.settings = module_class, runner_class, settings

    @property
    def description(self) -> Description:
        """The head's ``width``, ``labels`` and ``temperatures``."""
        return self.stored[0] if self._model is None else _describe_head(self._model)

    def set_temperatures(self, temperatures: dict[str, float]) -> None:
        if self._stored is not None:
            self._stored[0]["temperatures"] = temperatures
        if self._model is not None:
            self._model.temperatures = temperatures

    def new_module(self, width: int, labels: Sequence[str]) -> "Head":
        """Return a PyTorch head with random weights."""
        with naming_missing_packages():
            return resolve_name(self.module_class)(width, labels, **self.settings)

    def export(self, module: "Head") -> Stored:
        from ...nn.storage import arrays_of

        return _describe_head(module), arrays_of(module.state_dict())

    def build_module(self, description: Description, arrays: Arrays) -> "Head":
        from ...nn.storage import tensors_of

        head = self.new_module(description["width"], description["labels"])
        head.load_state_dict(tensors_of(arrays))
        head.temperatures = description.get("temperatures", {})
        return head

    def build_runner(self, description: Description, arrays: Arrays) -> HeadRunner:
        return resolve_name(self.runner_class)(Weights(arrays), **self.settings)


def _describe_head(head: "Head") -> Description:
    return {"width": head.width, "labels": head.labels, "temperatures": head.temperatures}


class EncoderShim(ModuleShim["BaseEncoder", EncoderRunner]):
    """The shim of an encoder: a word encoder, a subword encoder or a Hugging Face model."""

    kind = "encoder"

    def __init__(
        self, int8: bool, frozen: bool, frozen_layers: int, frozen_table: bool = True
    ) -> None:
        super().__init__()
        self.int8, self.freezing = int8, (frozen, frozen_layers, frozen_table)

    def from_bytes(self, bytes_data: bytes) -> "EncoderShim":
        """Load the arrays, and fetch any base model now, so that no prediction waits for it."""
        super().from_bytes(bytes_data)
        if bytes_data and (base_model := self.stored[0].get("subwords", {}).get("base_model")):
            BaseModel(**base_model).checked_file()
        return self

    @property
    def width(self) -> int:
        if self._model is not None:
            return self._model.width
        description = self.stored[0]
        if backbone := description.get("hugging_face"):
            # Models name their width variously, so the module is asked if this key is absent.
            return backbone["config"].get("hidden_size") or self._load_module().width
        return description.get("subwords", description)["sizes"]["width"]

    @property
    def reads_tags(self) -> bool:
        if self._model is not None:
            return self._model.reads_tags
        return self.stored[0].get("sizes", {}).get("tag_width", 0) > 0

    def frozen(self, encoder: Any) -> "BaseEncoder":
        """Return the encoder, with as much of its backbone frozen as the config says."""
        if encoder.backbone is not None:
            encoder.freeze(*self.freezing)
        return encoder

    def export(self, module: "BaseEncoder") -> Stored:
        from ...nn.storage import export_encoder

        return export_encoder(module)

    def build_module(self, description: Description, arrays: Arrays) -> "BaseEncoder":
        from ...nn.storage import import_encoder

        return self.frozen(import_encoder(description, arrays))

    def build_runner(self, description: Description, arrays: Arrays) -> EncoderRunner | None:
        if "sizes" in description:
            from ...runtime.word_encoder import WordEncoderRunner

            return WordEncoderRunner(description, Weights(arrays), self.int8)
        from ...runtime.subword_encoder import SubwordEncoderRunner

        if (backbone := description.get("hugging_face")) is None:
            return SubwordEncoderRunner(description, Weights(arrays), self.int8)
        if not is_convertible(backbone["config"]):
            return None
        # Float32 keeps the output of pipelines that were stored with a whole Hugging Face model.
        description, arrays = from_hugging_face(backbone, arrays)
        return SubwordEncoderRunner(description, Weights(arrays), int8=False)
