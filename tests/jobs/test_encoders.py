"""Each encoder of the papers trains, and survives saving and loading."""

import json

import numpy as np
import pytest
import spacy
import torch

from spacy_lbag.errors import InputError
from spacy_lbag.jobs.annotate import annotate
from spacy_lbag.jobs.config import build, load_config
from spacy_lbag.jobs.evaluate import evaluate
from spacy_lbag.jobs.options import JobOptions
from spacy_lbag.jobs.train import train
from spacy_lbag.nn.storage import load_encoder
from spacy_lbag.runtime.lexicon import FIRST_WORD, EncoderSizes
from spacy_lbag.text.tags import jackknifed_tags
from spacy_lbag.training.fine_tuning import Plateau, PlateauSettings

from .. import toy
from ..conftest import ROOT
from ..helpers import interrupt_at, weights

pytestmark = pytest.mark.slow

MODEL = "components.encoder.model"
TINY = {f"{MODEL}.{name}": value for name, value in toy.TINY.items()}
SMALL_PARSER = {"components.parser.model.arc_width": 32, "components.parser.model.label_width": 8}


def trained(data, output, options, **arguments):
    """Return the result and the loaded pipeline, which must score as it did before saving."""
    result = train([data / "train.conllu"], output, options, dev=data / "dev.conllu", **arguments)
    nlp, predicted = spacy.load(output), output.with_suffix(".conllu")
    predicted.write_text("".join(annotate(nlp, data / "dev.conllu")), "utf-8")
    assert evaluate(data / "dev.conllu", predicted)["las"] == pytest.approx(result.scores["las"])
    return result, nlp


def biaffine(steps=40, **settings):
    quick = {"lbag.fine_tuning.learn_rate": 0.01, "lbag.fine_tuning.dropout": 0.1}
    overrides = {**TINY, **SMALL_PARSER, **quick, **settings}
    return JobOptions(ROOT / "spacy_lbag/configs/biaffine_paper.cfg", overrides, steps=steps)


@pytest.mark.parametrize(
    ("setting", "value", "least"),
    [
        ("context", "bilstm", 90),
        ("lexical", False, 90),
        ("context", "cnn", 85),
        ("context", "none", 50),
    ],
)
def test_the_bilstm_parser_and_its_weakened_forms(data, tmp_path, setting, value, least):
    result, nlp = trained(data, tmp_path / "model", biaffine(90, **{f"{MODEL}.{setting}": value}))
    assert result.scores["las"] > least and "upos" not in result.scores
    assert result.tag_input == nlp.meta["tag_input"] == "gold"
    with pytest.raises(InputError, match="reads part-of-speech tags"):
        nlp("The cat sees Rome.")


def test_predicted_tags_come_from_a_tagger_in_the_pipeline(data, tmp_path):
    result, nlp = trained(data, tmp_path / "model", biaffine(**{"lbag.tag_input": "predicted"}))
    assert result.tag_input == "predicted" and result.scores["upos"] == 100
    assert [token.dep_ for token in nlp("The cat sees Rome.")][1:4] == ["nsubj", "ROOT", "obj"]


def test_no_training_sentence_is_tagged_by_a_tagger_that_saw_it():
    sentences = toy.sentences(10)
    sentences[3].words[0].upos = "UNIQUE"
    tags = jackknifed_tags(sentences)
    assert len(tags) == sum(map(len, sentences)) and tags[sum(map(len, sentences[:3]))] != "UNIQUE"


def test_the_first_papers_config_states_its_settings():
    nlp, recipe = build(
        load_config(["parser", "ner"], ROOT / "spacy_lbag/configs/lbag_paper.cfg", {}), None
    )
    sizes = EncoderSizes(**nlp.get_pipe("encoder").model.attrs["sizes"])
    assert (sizes.depth, sizes.width, sizes.heads, sizes.hidden_width) == (6, 512, 8, 1024)
    stage = recipe.pretraining
    rates = [stage.rate_at(step / stage.steps) for step in (5000, 40_000, 80_000, 200_000)]
    assert rates == pytest.approx([4e-4, 4e-4, 2e-4, 2.5e-5])
    assert stage.shard_size(stage.shards).sentences * stage.shards == 480


def test_the_first_papers_recipe_trains_and_resumes_under_its_plateau(data, tmp_path, monkeypatch):
    short = {"lbag.pretraining.steps": 4, "lbag.pretraining.batch_sentences": 30}
    overrides = {**TINY, **SMALL_PARSER, **short, "lbag.fine_tuning_epochs": 6}

    def run(**options):
        options = JobOptions(ROOT / "spacy_lbag/configs/lbag_paper.cfg", overrides, **options)
        return trained(data, tmp_path / "model", options, raw=[data / "raw.txt"])[0]

    assert [stage.steps for stage in run().stages.values()] == [4, 9]
    expected = weights(tmp_path / "model")
    last = json.loads((tmp_path / "model/log.jsonl").read_text().splitlines()[-1])
    assert last["stage"] == "fine-tuning" and last["dev_score"] > 0
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_at(patch, 9)
        run()
    run(resume=True)
    assert weights(tmp_path / "model") == expected


def test_a_plateau_lowers_the_rate_then_stops_and_remembers_the_best():
    network = torch.nn.Linear(1, 1)
    plateau, seen = Plateau(PlateauSettings(2, 0.5, 1, 0), network), []
    for score in 1, 3, 2, 3, 1, 1:
        network.bias.data.fill_(score + len(seen) / 10)
        seen.append((plateau.note(score), plateau.factor(100)))
    assert seen == [(False, 1)] * 3 + [(False, 0.5)] * 2 + [(True, 0.25)]
    assert plateau.best_weights["bias"].item() == pytest.approx(3.1)


VECTORS = {"cat": [3.0, 0, 0], "Cat": [9.0, 9, 9], "new york": [0, 3.0, 0], "zebra": [0, 0, 3.0]}
LINES = "".join(f"{word} {' '.join(map(str, row))} \n" for word, row in VECTORS.items())


@pytest.mark.parametrize("source", ["fastText", "GloVe", "spaCy"])
def test_static_vectors_start_the_word_table(data, write, tmp_path, source):
    path = write({"fastText": "4 3\r\n" + LINES}.get(source, LINES))
    if source == "spaCy":
        nlp, path = spacy.blank("xx"), tmp_path / "vectors"
        for word, row in VECTORS.items():
            nlp.vocab.set_vector(word, np.array(row, np.float32))
        nlp.to_disk(path)
    sizes = {key: value for key, value in TINY.items() if "word_width" not in key}
    trained(data, tmp_path / "model", JobOptions(None, sizes, steps=2, vectors=path))
    encoder = load_encoder(tmp_path / "model")
    rows = [encoder.lexicon.words.index(word) + FIRST_WORD for word in ("cat", "new york", "zebra")]
    assert torch.allclose(encoder.word_table.weight[rows], torch.eye(3) * 3**0.5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("cat 1 2\ndog 1\n", "file:2: expected a word and 2 numbers"),
        ("cat 1 2\ndog 1 x\n", "file:2: expected numbers"),
        ("cat 1 nan\n", "file:1: this vector is not finite"),
        ("0 300\n", "file:1: the file holds no vectors"),
        (b"1 2\ncat \0\0\x80?", "file:2: this is a binary file"),
        (LINES, "the vectors have width 3, but word_width is 12"),
    ],
)
def test_bad_vectors_are_named(data, write, tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        options = JobOptions(data / "tiny.cfg", steps=1, vectors=write(content))
        train([data / "train.conllu"], tmp_path / "model", options)
