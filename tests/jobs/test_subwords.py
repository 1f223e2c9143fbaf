"""A Hugging Face model, once it has become an encoder of our own."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import spacy
import torch
from spacy.training import Example

from spacy_lbag.corpus.indexed import IndexedText
from spacy_lbag.errors import InputError
from spacy_lbag.jobs.distill import distill
from spacy_lbag.jobs.options import JobOptions
from spacy_lbag.jobs.pretrain import pretrain
from spacy_lbag.nn.narrowing import narrow
from spacy_lbag.nn.noise import Noise
from spacy_lbag.nn.objectives.objective import Objective
from spacy_lbag.nn.objectives.settings import ObjectiveSettings
from spacy_lbag.nn.storage import (
    as_subword_encoder,
    encoder_to_bytes,
    export_encoder,
    import_encoder,
    load_encoder,
)
from spacy_lbag.nn.subwords import SubwordEncoder
from spacy_lbag.pipeline.models.shim import shim_of
from spacy_lbag.runtime.subword_encoder import SubwordEncoderRunner
from spacy_lbag.runtime.weights import Weights

from .. import toy
from ..helpers import FAST, model_settings, shaken, shared_pipeline, without_torch

pytestmark = pytest.mark.slow

SENTENCES = [["dog"], ["The", "zq", "\u00ad", "Rome", "[SEP]"] * 9, ["cats", "see", "."]]


@pytest.fixture
def subwords(bert):
    return shaken(as_subword_encoder(load_encoder(f"hf:{bert}")))


def states_of(encoder, sentences=SENTENCES, positions=None):
    batch = encoder.encode(IndexedText.from_sentences(sentences)).batch(np.arange(len(sentences)))
    with torch.no_grad():
        states = encoder(batch) if positions is None else encoder(batch, torch.tensor(positions))
    return states[batch.is_word]


def test_it_takes_the_mark_of_an_auxiliary_treebank(subwords):
    batch = subwords.encode(IndexedText.from_sentences(SENTENCES[::2])).batch(np.arange(2))
    marks = torch.stack([torch.zeros(subwords.width), torch.randn(subwords.width)])
    marked, plain = subwords.eval().marked(batch, Noise(0, 0, 0), marks), subwords(batch)
    assert torch.allclose(marked[0, :1], plain[0, :1]) and not torch.allclose(marked[1], plain[1])


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta"])
def test_it_gives_the_states_of_transformers(bert, tmp_path, kind):
    import transformers

    sizes = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 3}
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=80,
        **sizes,
        intermediate_size=20,
        max_position_embeddings=26,
        pad_token_id=0,
    )
    shaken(transformers.AutoModel.from_config(config)).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(bert).save_pretrained(tmp_path)
    theirs = load_encoder(f"hf:{tmp_path}").eval()
    assert isinstance(ours := as_subword_encoder(theirs).eval(), SubwordEncoder)
    assert torch.allclose(states_of(ours), states_of(theirs), atol=1e-4)


@pytest.mark.parametrize("is_pooled", [False, True])
def test_bfloat16_with_its_padded_rows_gives_the_same_states_and_gradients(subwords, is_pooled):
    if is_pooled:
        subwords.pool_after(1)
    batch = subwords.encode(IndexedText.from_sentences(SENTENCES)).batch(np.arange(3))
    target = torch.randn(int(batch.is_word.sum()), subwords.width)

    def results(is_on):
        with torch.autocast("cpu", torch.bfloat16, is_on):
            states = subwords.eval()(batch)[batch.is_word].float()
        gradients = torch.autograd.grad((states * target).sum(), [*subwords.body.parameters()])
        return states, torch.cat([each.flatten() for each in gradients])

    for exact, rounded in zip(results(False), results(True), strict=True):
        assert (exact - rounded).norm() < 0.05 * exact.norm()


def test_pruning_changes_no_word_that_keeps_its_pieces(subwords):
    before = states_of(subwords)
    subwords.prune(62, Counter(word for each in SENTENCES for word in each) + Counter(["cat"]))
    assert len(subwords.table) == 62 and torch.allclose(states_of(subwords), before, atol=1e-6)
    assert len(subwords.subword_tokenizer.tokenize(["river"])[0]) == len("river")


def test_a_table_of_low_rank_is_factored_without_loss(subwords):
    subwords.table.data = torch.randn(len(subwords.table), 6) @ torch.randn(6, 32) + torch.randn(32)
    before = states_of(subwords)
    subwords.factor(6, {"dog": 9})
    assert subwords.table.shape[1] == 6 and torch.allclose(states_of(subwords), before, atol=1e-3)


def pooled(encoder):
    """Its upper layer reads whole words, and it knows some affixes."""
    encoder.pool_after(1)
    encoder.add_affixes(40, dict.fromkeys(["cats", "dog", "The", "abc"], 5))
    shaken(encoder).affix_input.table.data[0] = 0
    return encoder


def test_the_runner_pools_words_and_adds_affixes_as_the_module_does(subwords):
    description, arrays = export_encoder(encoder := pooled(subwords))
    runner = SubwordEncoderRunner(description, Weights(arrays), int8=False)
    expected = states_of(encoder)
    assert np.allclose(runner(IndexedText.from_sentences(SENTENCES)), expected, atol=1e-4)
    assert torch.equal(states_of(import_encoder(description, arrays).eval()), expected)
    assert torch.allclose(states_of(encoder, SENTENCES[2:]), expected[-3:], atol=1e-5)


def test_it_gains_affixes_under_spacys_loop(subwords, write):
    nlp = shared_pipeline("lbag_tagger", encoder={"@architectures": "spacy_lbag.Encoder.v1"})
    nlp.config["initialize"]["init_tok2vec"] = str(write(encoder_to_bytes(pooled(subwords))))
    example = Example.from_dict(nlp.make_doc("Oslo sleeps"), {"pos": ["PROPN", "VERB"]})
    nlp.initialize(lambda: [example] * 20)
    rows = shim_of(nlp.get_pipe("encoder").model).module.affixes.rows
    assert {" oslo ", *subwords.affixes.rows} <= set(rows)


def test_more_affixes_leave_the_states_as_they_were(subwords):
    before = states_of(pooled(subwords))
    subwords.add_affixes(60, {"Rome": 3, "zq": 2})
    assert " rome " in subwords.affixes.rows and " zq " not in subwords.affixes.rows
    assert torch.allclose(states_of(subwords), before, atol=1e-6)


@pytest.mark.parametrize("is_pooled", [False, True])
def test_blurring_hides_the_order_of_words_but_not_of_their_pieces(subwords, is_pooled):
    subwords = pooled(subwords) if is_pooled else subwords
    positions = [[0, 2, 2, 2, 4]]
    words, order = ["the", "abc", "dog", "xy", "sees"], [0, 3, 1, 2, 4]
    blurred = states_of(subwords, [words], positions)
    shuffled = [[words[place] for place in order]]
    assert torch.allclose(states_of(subwords, shuffled, positions), blurred[order], atol=1e-5)
    assert not torch.allclose(
        states_of(subwords, shuffled), states_of(subwords, [words])[order], atol=1e-2
    )
    inner, turned = (
        states_of(subwords, [["the", word, "dog", "xy", "sees"]], positions)
        for word in ("abcd", "acbd")
    )
    assert not torch.allclose(inner, turned, atol=1e-4)
    assert torch.equal(states_of(subwords, [words], [[*range(5)]]), states_of(subwords, [words]))


@pytest.mark.parametrize("name", ["lbag", "masklm", "hybrid"])
def test_each_objective_is_learned(subwords, name):
    text = IndexedText.from_sentences(each.forms for each in toy.sentences(60))
    batch = subwords.encode(text).batch(np.arange(60))
    objective = Objective(subwords, ObjectiveSettings(name))
    optimizer = torch.optim.Adam([*subwords.parameters(), *objective.parameters()], 0.01)
    losses = []
    for _ in range(60):
        optimizer.zero_grad()
        (loss := objective(subwords, batch)).backward()
        optimizer.step()
        losses.append(loss.item())
    assert np.mean(losses[-10:]) < 0.6 * np.mean(losses[:3])


def test_it_is_pre_trained_taught_and_shrunk_and_then_needs_no_torch(
    bert, data, parser, parser_path, tmp_path
):
    raw, options = [data / "raw.txt"], JobOptions(encoder=Path(f"hf:{bert}"), steps=3)
    with pytest.raises(InputError, match="but not bilm"):
        pretrain(raw, tmp_path / "further", options, objective="bilm")
    further = pretrain(raw, tmp_path / "further", options).path
    first, then = (as_subword_encoder(load_encoder(each)) for each in (f"hf:{bert}", further))
    assert not torch.equal(first.body.layers[0].hidden.weight, then.body.layers[0].hidden.weight)

    settings = {**FAST, **model_settings(lexicon_size=68, word_width=16)}
    settings |= {"lbag.fine_tuning.batch_words": 300}
    options = JobOptions(None, settings, further, steps=70)
    distill(parser_path, [data / "train.iob2"], raw, path := tmp_path / "student", options)
    assert load_encoder(path).table.shape == (68, 16)
    text = " ".join(toy.sentences(1, seed=7)[0].forms)
    program = "import spacy; print([each.dep_ for each in spacy.load(sys.argv[1])(sys.argv[2])])"
    result = without_torch(program, path, text)
    assert result.stdout.strip() == str([each.dep_ for each in parser(text)]), result.stderr
    assert [each.dep_ for each in spacy.load(path)(text)] == [each.dep_ for each in parser(text)]


def test_units_that_others_repeat_go_without_loss(subwords):
    for layer in subwords.body.layers:
        for parameter in layer.hidden.parameters():
            parameter.data[16:] = parameter.data[:16]
    before = states_of(subwords)
    narrow(subwords, 16, IndexedText.from_sentences(each.forms for each in toy.sentences(200)))
    narrowed = import_encoder(*export_encoder(subwords)).eval()
    assert narrowed.sizes.hidden_width == 16
    assert torch.allclose(states_of(narrowed), before, atol=0.05)
