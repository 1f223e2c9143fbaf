"""A stand-in for a GPU, on any machine.

Its tensors claim PyTorch's `meta` device, and keep their values in a CPU tensor. As on a card, they
cannot meet a host's tensor in an operation or become NumPy arrays, and each wait for them is noted.
It knows nothing of CuPy, autocast, `torch.compile` or NCCL. `transformers` must not run under it,
since that builds its models on the real `meta` device.
"""

import traceback
from contextlib import contextmanager, nullcontext

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map

CARD = torch.device("meta")
aten = torch.ops.aten
COPIES = aten._to_copy.default, aten.copy_.default
INDEXINGS = aten.index.Tensor, aten.index_put.default, aten.index_put_.default
# Their results, or the shapes of those, are needed on the host.
READINGS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class CardTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        tensor = cls._make_wrapper_subclass(
            cls, values.shape, dtype=values.dtype, device=CARD, **layout
        )
        tensor.held = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return Card.compute(function, args, kwargs or {})

    def tolist(self):
        return self.cpu().tolist()

    def data_ptr(self):
        return self.held.data_ptr()

    def __deepcopy__(self, memo):
        copy = self.detach().clone()
        is_parameter = isinstance(self, torch.nn.Parameter)
        return torch.nn.Parameter(copy, self.requires_grad) if is_parameter else copy

    def __repr__(self):
        return f"CardTensor({self.held})"


class Card(TorchDispatchMode):
    """`waits` has the place in our source of each wait for the card."""

    def __init__(self):
        super().__init__()
        self.waits = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if self.waits_for(function, args, kwargs or {}):
            places = [each for each in traceback.extract_stack() if "spacy_lbag" in each.filename]
            self.waits.append(places[-1] if places else None)
        return self.compute(function, args, kwargs or {})

    @staticmethod
    def waits_for(function, args, kwargs):
        if function is aten.copy_.default:
            return args[0].is_meta != args[1].is_meta
        if function is aten._to_copy.default:
            goes_there = kwargs.get("device", args[0].device) == CARD
            return args[0].is_meta != goes_there and not (goes_there and kwargs.get("non_blocking"))
        if function in INDEXINGS:
            indices = [each for each in args[1] if each is not None]
            return args[0].is_meta and any(
                each.is_cpu or each.dtype == torch.bool for each in indices
            )
        return bool(READINGS & {*function.tags}) and any(map(is_on_card, tree_leaves(args)))

    @staticmethod
    def compute(function, args, kwargs):
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        on_card = {id(each.held): each for each in tensors if is_on_card(each)}
        stays = (kwargs.get("device") or (CARD if on_card else None)) == CARD
        if not (on_card or stays):
            return function(*args, **kwargs)
        if on_card and function not in COPIES and not (function in INDEXINGS and args[0].is_meta):
            assert all(is_on_card(each) or not each.ndim for each in tensors), (
                f"two devices: {function}"
            )
        args, kwargs = tree_map(
            lambda each: each.held if is_on_card(each) else each, (args, kwargs)
        )
        results = function(*args, **kwargs | ({"device": "cpu"} if "device" in kwargs else {}))

        def returned(result):
            if not isinstance(result, torch.Tensor):
                return result
            if not function._schema.is_mutable:
                return CardTensor(result) if stays else result
            wrapper = on_card.get(id(result), result)
            if wrapper.shape != result.shape:
                with _disable_current_modes(), torch._C._DisableTorchDispatch():
                    wrapper.as_strided_(result.shape, result.stride(), result.storage_offset())
            return wrapper

        return tree_map(returned, results)


class HostGenerator(torch.Generator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls)


def is_on_card(value):
    return isinstance(value, CardTensor)


@contextmanager
def card():
    """Let `gpu_id=0` mean the stand-in, and every pipeline that is built meanwhile use it."""
    make_tensor, autocast = torch.tensor, torch.autocast

    def tensor(values, device=None, **options):
        return make_tensor(values, **options).to(device)

    def autocast_elsewhere(kind, *arguments, **options):
        return nullcontext() if kind == CARD.type else autocast(kind, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch, Card() as mode:
        patch.setattr(torch, "tensor", tensor)
        patch.setattr(torch, "Generator", HostGenerator)
        patch.setattr(torch, "autocast", autocast_elsewhere)
        patch.setattr("spacy_lbag.pipeline.models.shim.current_device", lambda: str(CARD))
        patch.setattr("spacy.require_gpu", lambda index: True)
        for module in "jobs.loading", "jobs.train", "jobs.pretrain":
            patch.setattr(f"spacy_lbag.{module}.torch_device", lambda gpu_id: CARD)
        yield mode
