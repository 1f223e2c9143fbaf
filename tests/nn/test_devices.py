"""Guards for the GPU path that run anywhere: `meta` stands in for the card."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from spacy_lbag.nn.dropout import set_dropout
from spacy_lbag.nn.noise import Noise
from spacy_lbag.pretraining.objectives import OBJECTIVES, Objective, ObjectiveSettings

from ..conftest import batch_of
from .test_heads import HEADS


class OneDevice(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        assert len({tensor.device for tensor in tensors if tensor.ndim}) <= 1, function
        return function(*args, **kwargs or {})


@pytest.mark.parametrize("name", OBJECTIVES)
def test_pretraining_stays_on_its_device_and_never_reads_a_value(encoder, name):
    batch = batch_of(encoder, "The cat sees the dog .", "Hi").to("meta")
    objective = Objective(encoder, ObjectiveSettings(name)).to("meta")
    set_dropout(encoder.to("meta").train(), 0.1)
    with OneDevice():
        objective(encoder, Noise(0.1, 0.1, 0.1)(batch)[0]).backward()
    assert all(parameter.grad.is_meta for parameter in encoder.parameters())


@pytest.mark.parametrize("name", HEADS)
def test_scorers_stay_on_their_device(name):
    head = HEADS[name]().to("meta")
    with OneDevice():
        scores = head(
            torch.empty(2, 5, 32, device="meta"), torch.empty(2, dtype=torch.long, device="meta")
        )
    assert all(tensor.is_meta for tensor in tree_leaves(scores))
