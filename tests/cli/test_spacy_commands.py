"""spaCy's own commands, which must find everything through entry points."""

import json

import pytest
import spacy
from thinc.compat import has_cupy_gpu

from spacy_lbag.nn.storage import load_encoder

from .. import toy
from ..conftest import ROOT, run

pytestmark = pytest.mark.slow

TINY = [f"--components.encoder.model.{name}={value}" for name, value in toy.TINY.items()]
SHORT = "--training.max_steps=90", "--training.eval_frequency=45", "--training.batcher.size=100"


def spacy_train(config, output, train, dev, *options):
    paths = "--output", output, "--paths.train", train, "--paths.dev", dev
    run("train", ROOT / "spacy_lbag/configs" / config, *paths, *SHORT, *options, module="spacy")
    return json.loads((output / "model-best" / "meta.json").read_bytes())["performance"]


def test_pretrain_then_train_a_parser(data, tmp_path):
    run(
        "pretrain",
        ROOT / "spacy_lbag/configs/parser.cfg",
        tmp_path / "pre",
        "--paths.raw_text",
        data / "raw.txt",
        "--pretraining.max_epochs=8",
        "--pretraining.batcher.size=400",
        *TINY,
        module="spacy",
    )
    log = [json.loads(line) for line in (tmp_path / "pre/log.jsonl").read_text().splitlines()]
    assert log[-2]["epoch_loss"] < 0.8 * log[1]["epoch_loss"]

    run("convert", data / "train.conllu", tmp_path / "train.spacy")
    start = "--paths.init_tok2vec", tmp_path / "pre/model-last.bin"
    scores = spacy_train(
        "parser.cfg", tmp_path, tmp_path / "train.spacy", data / "dev.conllu", *start
    )
    assert scores["dep_las"] > 0.9 and scores["pos_acc"] > 0.9
    assert (
        load_encoder(tmp_path / "model-best").lexicon.words
        == load_encoder(tmp_path / "pre").lexicon.words
    )
    doc = spacy.load(tmp_path / "model-best")("The cat sees Rome del hill. Anna Lee likes Oslo.")
    assert [sentence.root.text for sentence in doc.sents] == ["sees", "likes"]
    assert [word.text for word in doc[4]._.words] == ["de", "el"]


def test_train_an_entity_recogniser_from_a_random_start(data, tmp_path):
    assert (
        spacy_train("ner.cfg", tmp_path, data / "train.iob2", data / "dev.iob2", *TINY)["ents_f"]
        > 0.9
    )


@pytest.mark.skipif(not has_cupy_gpu, reason="needs a GPU and CuPy")
def test_train_on_a_gpu(data, tmp_path):
    scores = spacy_train(
        "parser.cfg", tmp_path, data / "train.conllu", data / "dev.conllu", "--gpu-id=0", *TINY
    )
    assert scores["dep_las"] > 0.9
    assert spacy.load(tmp_path / "model-best")("The cat sees Rome.")[2].dep_ == "ROOT"
