"""The CPU's own prediction path, against the modules that it copies."""

import os
import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_lbag.inference import encoder_runner, head_runner
from spacy_lbag.inference.linear import Linear
from spacy_lbag.nn.encoder import Encoder, EncoderSizes
from spacy_lbag.nn.heads import EntityHead, ParserHead, TaggerHead
from spacy_lbag.nn.text import IndexedText

from ..conftest import ROOT

LENGTHS = st.lists(st.integers(1, 70), min_size=1, max_size=14)
ODD = EncoderSizes(
    width=42, depth=2, heads=3, hidden_width=37, max_distance=5, word_width=11, character_width=7,
    character_filters=19,
)  # fmt: skip


def sentences_of(lengths):
    generator = random.Random(sum(lengths))
    return [
        ["".join(generator.choices("abcdé1", k=generator.randint(1, 3))) for _ in range(length)]
        for length in lengths
    ]


def shaken(module):
    """Biases and gains start as zeros and ones, which would hide a mistake."""
    with torch.no_grad():
        for parameter in module.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    return module.eval()


def new_encoder(sizes):
    return shaken(Encoder.for_text(sizes, IndexedText.from_sentences(sentences_of([200]))))


def states_of(encoder, sentences, int8):
    return encoder_runner(encoder, int8)(encoder.encode(IndexedText.from_sentences(sentences)))


@given(st.integers(1, 9), st.integers(1, 70), st.integers(1, 70), st.booleans())
def test_products_of_any_shape(rows, depth, columns, int8):
    inputs, weight = torch.randn(rows, depth), torch.randn(columns, depth) / depth**0.5
    bias = torch.randn(columns)
    expected = torch.nn.functional.leaky_relu(inputs @ weight.T + bias, 0.1)
    actual = Linear(weight, bias, slope=0.1, int8=int8)(inputs.numpy())
    np.testing.assert_allclose(actual, expected, atol=0.1 if int8 else 1e-5)


@pytest.mark.parametrize("sizes", [ODD, EncoderSizes(depth=2)])
@settings(max_examples=8)
@given(lengths=LENGTHS)
def test_the_states_are_the_encoders(sizes, lengths):
    encoder, sentences = new_encoder(sizes), sentences_of(lengths)
    batch = encoder.encode(IndexedText.from_sentences(sentences)).batch(np.arange(len(lengths)))
    expected = encoder(batch)[batch.is_word].detach().numpy()
    np.testing.assert_allclose(states_of(encoder, sentences, False), expected, atol=5e-4)
    assert np.abs(states_of(encoder, sentences, True) - expected).mean() < 0.1


@pytest.mark.parametrize("int8", [False, True])
def test_a_sentence_has_the_same_bits_alone(int8):
    encoder, sentences = new_encoder(ODD), sentences_of([1, 90, 7, 300, 33, 2, 64])
    alone = [states_of(encoder, [each], int8) for each in sentences]
    assert np.array_equal(states_of(encoder, sentences, int8), np.concatenate(alone))


@pytest.mark.parametrize(
    "build",
    [
        lambda: TaggerHead(42, "abcde", recurrent_depth=0),
        lambda: EntityHead(42, "abc", recurrent_depth=2),
        lambda: ParserHead(42, [*"abc", "root"], recurrent_depth=1, arc_width=33, label_width=9),
        lambda: ParserHead(
            64, ["a", "b"], recurrent_depth=0, arc_width=8, label_width=4, scores_distance=False
        ),
    ],
)  # fmt: skip
@settings(max_examples=10)
@given(lengths=LENGTHS)
def test_the_answers_are_the_heads(build, lengths):
    torch.manual_seed(sum(lengths))
    head, lengths = shaken(build()), torch.tensor(lengths)
    states = torch.randn(len(lengths), int(lengths.max()), head.width)
    is_word = torch.arange(states.shape[1]) < lengths[:, None]
    with torch.no_grad():
        expected = head.decode(states, lengths)[is_word]
    assert head_runner(head)(states[is_word].numpy(), lengths.numpy()).tolist() == expected.tolist()


def test_a_runner_follows_its_modules_weights():
    encoder, sentences = new_encoder(ODD), sentences_of([5])
    before = states_of(encoder, sentences, False)
    assert encoder_runner(encoder, False) is encoder_runner(encoder, False)
    encoder.load_state_dict(new_encoder(ODD).state_dict())
    assert np.abs(states_of(encoder, sentences, False) - before).mean() > 0.1


def test_a_processor_without_vector_extensions_gets_the_same_answers(tmp_path):
    environment = {**os.environ, "NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", __file__, "-k", "any_shape or are_the"]
    result = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
