"""Hugging Face encoders, as they are and as subword encoders of our own."""

import json
import os
import pickle
import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import spacy
import torch
from spacy.tokens import DocBin

from spacy_lbag.corpus.indexed import IndexedText
from spacy_lbag.doc.conversion import annotated_doc
from spacy_lbag.errors import InputError
from spacy_lbag.jobs.options import JobOptions
from spacy_lbag.jobs.train import train
from spacy_lbag.nn.storage import as_subword_encoder, load_encoder

from .. import toy
from ..conftest import ROOT, run
from ..helpers import FAST, analysis, assert_whole_trees, interrupt_at, model_settings, weights

pytestmark = pytest.mark.slow

IN_SECOND_LAYER = re.compile(r"(encoder.layer|layers).1").match
KINDS = pytest.mark.parametrize("subwords", [False, True])


def body(source, subwords):
    encoder = load_encoder(source)
    return (as_subword_encoder(encoder) if subwords else encoder).body.state_dict()


@pytest.mark.parametrize(("frozen", "subwords"), [(False, False), (False, True), (True, True)])
def test_all_heads_learn_on_it_and_the_pipeline_stands_alone(
    data, bert, tmp_path, frozen, subwords
):
    shutil.copytree(bert, tmp_path / "bert")
    overrides = {**FAST, **model_settings(frozen=frozen, subwords=subwords)}
    options = JobOptions(None, overrides, Path(f"hf:{tmp_path}/bert"), steps=90)
    result = train([data / "train.full", data / "train.iob2"], tmp_path / "model", options)
    assert min(result.scores[name] for name in ("upos", "las", "ents_f")) > 80
    shutil.rmtree(tmp_path / "bert")
    before, after = body(f"hf:{bert}", subwords), body(tmp_path / "model", subwords)
    assert all(torch.equal(before[name], after[name]) for name in before) == frozen
    nlp = spacy.load(tmp_path / "model")
    assert nlp.config["training"]["optimizer"]["encoder_share"] < 0.1
    text = "The \u00ad [SEP] " + "x" * 500 + " sees" + " the dog" * 60
    assert sum(assert_whole_trees(doc := nlp(text))) == len(doc)
    assert analysis(pickle.loads(pickle.dumps(nlp))(text)) == analysis(doc)


@KINDS
def test_frozen_layers_keep_all_that_lies_below_them(data, bert, tmp_path, subwords):
    def trained(layers):
        overrides = model_settings(frozen_layers=layers, subwords=subwords)
        options = JobOptions(None, overrides, Path(f"hf:{bert}"), steps=4)
        train([data / "train.conllu"], tmp_path / "model", options)
        return body(tmp_path / "model", subwords)

    before, after = body(f"hf:{bert}", subwords), trained(1)
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert changed and all(map(IN_SECOND_LAYER, changed))
    with pytest.raises(InputError, match="between 0 and 1"):
        trained(2)


@pytest.mark.parametrize("is_frozen", [False, True])
def test_the_table_learns_only_if_asked_and_at_the_layers_rate(data, bert, tmp_path, is_frozen):
    overrides = {**FAST, **model_settings(frozen_table=is_frozen)}
    overrides["lbag.fine_tuning.borrowed_share"] = 0.01
    train(
        [data / "train.conllu"],
        tmp_path / "model",
        JobOptions(None, overrides, Path(f"hf:{bert}"), steps=4),
    )
    before, after = (
        as_subword_encoder(load_encoder(each)).table for each in (f"hf:{bert}", tmp_path / "model")
    )
    change = float((after - before).abs().max())
    assert change == 0 if is_frozen else 0 < change < 0.001


@KINDS
def test_depth_keeps_the_lowest_layers(data, bert, tmp_path, subwords):
    def trained(depth):
        overrides = model_settings(depth=depth, frozen=True, subwords=subwords)
        options = JobOptions(None, overrides, Path(f"hf:{bert}"), steps=2)
        train([data / "train.full"], tmp_path / "model", options)
        return spacy.load(tmp_path / "model")

    assert_whole_trees(trained(1)("The cat sees the dog."))
    before, after = body(f"hf:{bert}", subwords), body(tmp_path / "model", subwords)
    assert set(after) == {name for name in before if not IN_SECOND_LAYER(name)}
    assert all(torch.equal(before[name], after[name]) for name in after)
    with pytest.raises(InputError, match="between 1 and 2"):
        trained(3)


def test_a_word_is_read_at_its_own_pieces_in_a_long_sentence(bert):
    encoder = load_encoder(f"hf:{bert}").eval()
    long = ["cat", "zq", "\u00ad", "rome", "[SEP]"] * 9
    encoded = encoder.encode(IndexedText.from_sentences([["dog"], long]))
    batch = encoded.batch(np.arange(2))
    found = [
        list(map(encoder.tokenizer.id_to_token, each))
        for each in batch.pieces.ravel()[batch.edges[1]].tolist()
    ]
    expected = [["cat"] * 2, ["z", "##q"], ["[UNK]"] * 2, ["rome"] * 2, ["[UNK]"] * 2]
    assert found == expected * 9 and batch.pieces.shape[1] == 24
    assert torch.allclose(
        encoder(batch)[0, 0], encoder(encoded.batch(np.arange(1)))[0, 0], atol=1e-5
    )


def test_its_training_resumes_exactly_and_self_trains(data, bert, tmp_path, monkeypatch):
    def job(**options):
        options = JobOptions(
            None, {"lbag.self_training.raw_words": 100}, Path(f"hf:{bert}"), steps=8, **options
        )
        return train([data / "train.conllu"], tmp_path / "model", options, raw=[data / "raw.txt"])

    assert list(job().stages) == ["fine-tuning", "self-training"]
    expected = weights(tmp_path / "model")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_at(patch, 3)
        job()
    job(resume=True)
    assert weights(tmp_path / "model") == expected


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(InputError, match="cannot load the model"):
        load_encoder(f"hf:{tmp_path}")


def test_our_heads_listen_to_spacy_transformers(data, bert, tmp_path, monkeypatch):
    if (apart := ROOT / ".venv" / "apart").is_dir():
        monkeypatch.setenv("PYTHONPATH", str(apart), prepend=os.pathsep)
    elif not find_spec("spacy_transformers"):
        pytest.skip("needs spacy-transformers")
    vocab = spacy.blank("xx").vocab
    DocBin(
        docs=[annotated_doc(vocab, each) for each in toy.sentences(80)], store_user_data=True
    ).to_disk(both := tmp_path / "both.spacy")
    settings = {
        "paths.train": both,
        "paths.dev": both,
        "components.transformer.model.name": bert,
        "components.transformer.model.get_spans.window": 8,
        "components.transformer.model.get_spans.stride": 6,
        "training.max_steps": 120,
        "training.eval_frequency": 120,
        "training.batcher.size": 100,
        "training.optimizer.head_share": 2,
        "training.optimizer.learn_rate.initial_rate": 0.005,
        "training.optimizer.learn_rate.warmup_steps": 5,
    }
    options = (f"--{key}={value}" for key, value in settings.items())
    run(
        "train",
        ROOT / "spacy_lbag/configs/transformer.cfg",
        "--output",
        tmp_path,
        *options,
        module="spacy",
    )
    scores = json.loads((tmp_path / "model-best/meta.json").read_bytes())["performance"]
    assert min(scores[name] for name in ("pos_acc", "dep_las", "ents_f")) > 0.8
    (tmp_path / "text").write_text("The \u00ad sees" + " the dog" * 60, "utf-8")
    rows = run("annotate", tmp_path / "model-best", tmp_path / "text").stdout.splitlines()
    assert sum(row.split("\t")[6].isdigit() for row in rows if row[:1].isdigit()) >= 122


def test_a_decoder_is_refused(bert, tmp_path):
    transformers = pytest.importorskip("transformers")
    shutil.copytree(bert, folder := tmp_path / "decoder")
    transformers.AutoModel.from_pretrained(bert, is_decoder=True).save_pretrained(folder)
    with pytest.raises(InputError, match="sees no later word"):
        load_encoder(f"hf:{folder}")
