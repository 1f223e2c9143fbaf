"""Guards for the GPU path that run anywhere: `meta` stands in for the card."""

import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmarks.pretraining import made_up_sentences, pretraining_stage, steps_of
from spacy_lbag.corpus.indexed import IndexedText
from spacy_lbag.nn.encoder import CONTEXTS, Encoder, EncoderSizes
from spacy_lbag.nn.noise import Noise
from spacy_lbag.nn.transformer import plain_attention
from spacy_lbag.pretraining.objectives import OBJECTIVES
from spacy_lbag.training.text_cache import TextCache

from .. import toy
from ..conftest import ROOT
from .test_heads import HEADS


class OneDevice(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        assert len({tensor.device for tensor in tensors if tensor.ndim}) <= 1, function
        assert not any(each.is_meta and each.dtype == torch.float64 for each in tensors), function
        return function(*args, **kwargs or {})


@pytest.mark.parametrize("name", OBJECTIVES)
def test_a_whole_pretraining_step_stays_on_its_device_and_never_reads_a_value(
    encoder, tmp_path, name
):
    """A `meta` tensor has no values, so any wait for the device would raise."""
    text = TextCache.write(tmp_path / "text", made_up_sentences(20))
    stage = pretraining_stage(encoder.to("meta"), text, name, batch_words=200)
    with OneDevice():
        assert all(loss.is_meta for loss, _ in islice(steps_of(stage), 2))


@pytest.mark.parametrize("context", CONTEXTS)
def test_every_encoder_stays_on_its_device(context):
    text = IndexedText.from_sentences([["a", "b", "a"], ["b"]])
    encoder = Encoder.for_text(EncoderSizes(**toy.TINY, context=context, tag_width=4), text, "X")
    batch = encoder.encode(text, "XXXY").batch(np.arange(2)).to("meta")
    with OneDevice():
        encoder.to("meta").noisy(batch, Noise(0.1, 0.1, 0.1)).sum().backward()
    assert all(parameter.grad.is_meta for parameter in encoder.parameters())


def test_the_cpus_attention_is_the_fused_one():
    inputs = [*torch.randn(3, 2, 4, 5, 8), torch.randn(2, 4, 5, 5)]
    inputs[3][..., -1] = -torch.inf
    fused = torch.nn.functional.scaled_dot_product_attention(*inputs)
    assert torch.allclose(plain_attention(*inputs), fused, atol=1e-5)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_gpu_command_passes_with_only_torch_numpy_and_numba(device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    absent = ["spacy", "thinc", "safetensors", "typer", "conllu", "pydantic", "pytest"]
    start = f"import sys, runpy; sys.modules.update(dict.fromkeys({absent})); "
    start += "runpy.run_module('benchmarks.gpu', run_name='__main__')"
    command = [sys.executable, "-c", start, "--device", device]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0 and result.stdout.count("PASSED") >= 4, result.stderr


@pytest.mark.parametrize("name", HEADS)
def test_scorers_stay_on_their_device(name):
    head = HEADS[name]().to("meta")
    with OneDevice():
        scores = head(
            torch.empty(2, 5, 32, device="meta"), torch.empty(2, dtype=torch.long, device="meta")
        )
    assert all(tensor.is_meta for tensor in tree_leaves(scores))
