"""The runtime, against the modules whose arrays it runs."""

import os
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models

from spacy_lbag.corpus.indexed import IndexedText
from spacy_lbag.kernels.vectors import PROCESSOR, Processor
from spacy_lbag.nn.storage import export_encoder, round_matrices
from spacy_lbag.nn.subword_layers import SubwordSizes
from spacy_lbag.nn.subwords import SubwordEncoder
from spacy_lbag.pipeline.models.encoder import Listener
from spacy_lbag.pipeline.models.heads import (
    build_entity_recognizer,
    build_parser,
    build_tagger,
    start_head,
)
from spacy_lbag.pipeline.models.shim import EncoderShim, shim_of
from spacy_lbag.runtime.layers import Linear
from spacy_lbag.runtime.lexicon import EncoderSizes
from spacy_lbag.runtime.pieces import SubwordTokenizer, Symbols

from ..conftest import ROOT
from ..helpers import encoder_for, shaken

pytestmark = pytest.mark.slow

LENGTHS = st.lists(st.integers(1, 70), min_size=1, max_size=14)
ODD = EncoderSizes(
    width=42, depth=2, heads=3, hidden_width=37, max_distance=5, word_width=11, character_width=7,
    character_filters=19,
)  # fmt: skip
SUBWORDS = SubwordSizes(42, 2, 3, 37, lexicon_size=17, word_width=11, positions=40, epsilon=1e-12)
ENCODERS = {
    "odd": ODD,
    "small": EncoderSizes(depth=2),
    **{name: replace(ODD, context=name) for name in ("bilstm", "cnn", "none")},
    "tags": replace(ODD, tag_width=5),
    "tags alone": replace(ODD, tag_width=5, lexical=False, context="bilstm"),
    "subwords": SUBWORDS,
    "wide subwords": replace(SUBWORDS, width=64, heads=2, hidden_width=128, word_width=64),
}


def sentences_of(lengths):
    generator = random.Random(sum(lengths))
    return [
        ["".join(generator.choices("abcdé1", k=generator.randint(1, 3))) for _ in range(length)]
        for length in lengths
    ]


def new_encoder(sizes):
    if isinstance(sizes, EncoderSizes):
        text = IndexedText.from_sentences(sentences_of([200]))
        return shaken(encoder_for(sizes, text, tags="ab"))
    pieces = [*"<>_?*abcdé1", *(f"##{each}" for each in "abcdé1")]
    tokenizer = Tokenizer(
        models.WordPiece({each: n for n, each in enumerate(pieces)}, unk_token="?")
    )
    encoder = SubwordEncoder(
        sizes, SubwordTokenizer(tokenizer, Symbols([0], [1], 2, 3, 4, max_length=38))
    )
    torch.nn.init.normal_(encoder.table)
    return shaken(encoder)


def tags_of(text):
    return [text.forms[token][0] for token in text.tokens]


def states_of(encoder, sentences, int8):
    shim, text = EncoderShim(int8, False, 0), IndexedText.from_sentences(sentences)
    shim.module = encoder
    return shim.runner(text, tags_of(text))


@given(st.integers(1, 15), st.integers(1, 70), st.integers(1, 70), st.booleans(), st.booleans())
def test_products_of_any_shape(rows, depth, columns, int8, centred):
    inputs, weight = torch.randn(rows, depth), torch.randn(columns, depth) / depth**0.5
    bias = torch.randn(columns)
    expected = torch.nn.functional.leaky_relu(inputs @ weight.T + bias, 0.1)
    actual = Linear(weight.numpy(), bias.numpy(), slope=0.1, int8=int8, centred=centred)(
        inputs.numpy()
    )
    np.testing.assert_allclose(actual, expected, atol=0.1 if int8 else 1e-5)


@pytest.mark.parametrize("signs", ["+", "-", "++--", "+-"])
def test_no_sum_of_bytes_overflows(signs):
    weight = np.resize([1.0 if each == "+" else -1.0 for each in signs], (3, 64)).astype(np.float32)
    inputs = np.concatenate([weight[:1], -weight[:1], np.ones_like(weight[:1])])
    np.testing.assert_allclose(Linear(weight, int8=True)(inputs), inputs @ weight.T, atol=1.5)


@pytest.mark.parametrize("name", ENCODERS)
@settings(max_examples=5)
@given(lengths=LENGTHS)
def test_the_states_are_the_encoders(name, lengths):
    encoder, sentences = new_encoder(ENCODERS[name]), sentences_of(lengths)
    text = IndexedText.from_sentences(sentences)
    batch = encoder.encode(text, tags_of(text)).batch(np.arange(len(lengths)))
    expected = encoder(batch)[batch.is_word].detach().numpy()
    np.testing.assert_allclose(states_of(encoder, sentences, False), expected, atol=5e-4)
    assert np.abs(states_of(encoder, sentences, True) - expected).mean() < 0.1


def test_a_rounded_table_is_stored_and_read_as_bytes():
    round_matrices(encoder := new_encoder(replace(SUBWORDS, lexicon_size=400)))
    assert export_encoder(encoder)[1]["table"].dtype == np.int8
    sentences = sentences_of([9])
    batch = encoder.encode(IndexedText.from_sentences(sentences)).batch(np.arange(1))
    expected = encoder(batch)[0].detach().numpy()
    np.testing.assert_allclose(states_of(encoder, sentences, False), expected, atol=5e-4)


@pytest.mark.parametrize("name", ["odd", "bilstm", "subwords"])
@pytest.mark.parametrize("int8", [False, True])
def test_a_sentence_has_the_same_bits_alone(name, int8):
    encoder, sentences = new_encoder(ENCODERS[name]), sentences_of([1, 90, 7, 300, 33, 2, 64])
    alone = [states_of(encoder, [each], int8) for each in sentences]
    assert np.array_equal(states_of(encoder, sentences, int8), np.concatenate(alone))


@pytest.mark.parametrize(
    ("build", "options"),
    [
        (build_tagger, {}),
        (build_entity_recognizer, {"recurrent_depth": 2}),
        (build_parser, {"arc_width": 33, "label_width": 9}),
        (build_parser, {"arc_width": 8, "label_width": 4, "scores_distance": False}),
        (build_parser, {"arc_width": 8, "label_width": 4, "labelled": True}),
        (build_parser, {"arc_width": 8, "label_width": 4, "loss": "single"}),
    ],
)
@settings(max_examples=6)
@given(lengths=LENGTHS)
def test_the_answers_and_probabilities_are_the_heads(build, options, lengths):
    torch.manual_seed(sum(lengths))
    start_head(model := build(Listener("encoder", 42), **options), 42, [*"abc"])
    head, lengths = shaken(shim_of(model).module), torch.tensor(lengths)
    shim_of(model).sync_weights()
    states = torch.randn(len(lengths), int(lengths.max()), head.width)
    is_word = (torch.arange(states.shape[1]) < lengths[:, None]).numpy()
    with torch.no_grad():
        expected = head.predict(states, lengths).arrays
    found = shim_of(model).runner.predict(states.numpy()[is_word], lengths.numpy())
    answers = expected.best()
    assert found.best()[is_word].tolist() == answers[is_word].tolist()
    for kind, probabilities in found.probabilities(answers, {}).items():
        wanted = expected.probabilities(answers, {})[kind]
        np.testing.assert_allclose(probabilities[is_word], wanted[is_word], atol=1e-3)


def test_a_module_that_is_taken_predicts_until_it_is_settled():
    shim, text = EncoderShim(False, False, 0), IndexedText.from_sentences(sentences_of([5]))
    shim.module = new_encoder(ODD)
    before = shim.runner(text)
    assert shim.runner is shim.runner
    shim.module.load_state_dict(new_encoder(ODD).state_dict())
    assert shim.runner is None
    shim.sync_weights()
    assert np.abs(shim.runner(text) - before).mean() > 0.1


def test_the_processor_is_the_one_asked_for():
    assert PROCESSOR.byte_products == os.environ.get("EXPECTED_BYTES", PROCESSOR.byte_products)
    assert Processor.with_features(["+neon", "+dotprod"]).byte_products == "arm"
    assert Processor.with_features(["+avx512f", "+avx2"]).byte_products == "avx2"


@pytest.mark.parametrize(
    ("name", "features", "expected"), [("generic", "", ""), ("haswell", "+avx,+avx2,+fma", "avx2")]
)
def test_lesser_processors_get_the_same_answers(name, features, expected):
    if features and PROCESSOR.register_lanes < 8:
        pytest.skip("needs a processor with AVX2")
    environment = {**os.environ, "NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features}
    environment["EXPECTED_BYTES"] = expected
    command = [sys.executable, "-m", "pytest", __file__, "-k", "not lesser"]
    result = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_an_adapter_is_added_alike_with_any_number_of_threads():
    program = """
import sys
import numpy as np
from spacy_lbag.runtime.weights import Weights

shapes = {"weight": (768, 768), "up": (768, 64), "down": (64, 768)}
draws = np.random.default_rng(0)
arrays = {name: draws.standard_normal(shape, np.float32) for name, shape in shapes.items()}
sys.stdout.buffer.write(Weights(arrays).array("weight").tobytes())
"""

    def weight(threads):
        environment = {**os.environ, "OMP_NUM_THREADS": threads}
        written = subprocess.check_output([sys.executable, "-c", program], env=environment)
        return np.frombuffer(written, np.float32).reshape(768, 768)

    assert np.array_equal(weight("1"), weight("2"))
