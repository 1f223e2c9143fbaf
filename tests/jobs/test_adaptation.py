"""Training on from a trained pipeline."""

import shutil

import pytest
import spacy
import torch

from spacy_lbag.errors import InputError
from spacy_lbag.jobs.options import JobOptions
from spacy_lbag.jobs.train import train
from spacy_lbag.jobs.train.save import keep_credit
from spacy_lbag.nn.heads import EntityHead

from .. import toy
from ..helpers import annotation

pytestmark = pytest.mark.slow


def test_every_head_starts_where_the_pipeline_left_off(data, full, full_path, write, tmp_path):
    # A new label, first in the alphabet, moves every other one's row.
    odd = toy.conllu("1\tOh\toh\tADJ\tAA\tAbbr=Yes\t2\tacl\t_\t_", "2 Rome PROPN 0 root")
    files = [write(odd + toy.treebank(60, 3, True), "new.conllu"), data / "train.iob2"]
    settings = {"lbag.fine_tuning.learn_rate": 1e-9, "lbag.round_weights": True}
    train(files, tmp_path / "model", JobOptions(overrides=settings, encoder=full_path, steps=1))
    text = "Anna Lee sees the dog del river. The cat finds Oslo."
    before, after = full(text), spacy.load(tmp_path / "model")(text)
    assert annotation(after) == annotation(before)
    assert [each.text for each in after.ents] == ["Anna Lee", "Oslo"]


@pytest.mark.parametrize(
    ("form", "lemma", "words", "lemmas"),
    [("The", "the", ["de", "el"], ["see", "del"]), ("del", "delta", ["del"], ["see", "delta"])],
)
def test_lexical_models_keep_what_the_new_treebank_does_not_contradict(
    full_path, write, tmp_path, form, lemma, words, lemmas
):
    rows = f"1\t{form}\t{lemma}\tDET\tDE\t_\t2\tdet\t_\t_", "2 Rome PROPN 0 root"
    stop = "3\t.\t.\tPUNCT\tPU\t_\t2\tpunct\t_\tSpaceAfter=No"
    file = write(toy.conllu(*rows, stop) * 10, "new.conllu")
    train([file], tmp_path / "model", JobOptions(encoder=full_path, steps=1), dev=file)
    nlp = spacy.load(tmp_path / "model")
    assert nlp.tokenizer.expander.expand(["del"]) == words
    keys = ("sees", "VERB", "VBZ", None), ("del", "DET", "DE", None)
    assert [*map(nlp.get_pipe("lemmatizer").classifier.lemma, keys)] == lemmas


@pytest.mark.parametrize(("learn", "words"), [(True, ["de", "el"]), (False, ["del"])])
def test_lexical_models_stay_without_a_treebank(data, full, full_path, tmp_path, learn, words):
    options = JobOptions(overrides={"nlp.tokenizer.learn": learn}, encoder=full_path, steps=1)
    train([data / "train.iob2"], tmp_path / "model", options)
    nlp = spacy.load(tmp_path / "model")
    assert nlp.tokenizer.expander.expand(["del"]) == words
    assert nlp.tokenizer.uses_rules != learn
    assert nlp.get_pipe("senter").to_bytes() == full.get_pipe("senter").to_bytes()


@pytest.mark.parametrize("learn_rate", [1e-9, 0.01])
def test_a_new_alphabet_is_learned_and_changes_nothing_before(
    full, full_path, write, tmp_path, learn_rate
):
    # The two sentences differ in their letters alone.
    pair = (toy.conllu(f"1 {form} {tag} 0 root") for form, tag in [("жж", "NOUN"), ("щщ", "VERB")])
    file = write("".join(pair) * 100 + toy.treebank(10, 3, True), "new.conllu")
    settings = {"lbag.fine_tuning.learn_rate": learn_rate}
    steps = 40 if (learns := learn_rate > 1e-9) else 1
    options = JobOptions(overrides=settings, encoder=full_path, steps=steps, extend=not learns)
    train([file], tmp_path / "model", options, dev=file)
    nlp = spacy.load(tmp_path / "model")
    if learns:
        assert [nlp(text)[0].pos_ for text in ("жж", "щщ")] == ["NOUN", "VERB"]
    else:
        text = "Anna Lee sees the жж."
        assert [each.pos_ for each in nlp(text)] == [each.pos_ for each in full(text)]


def test_heads_of_other_sizes_start_anew_with_a_warning(data, parser_path, tmp_path, caplog):
    settings = {"components.parser.model.arc_width": 8}
    options = JobOptions(overrides=settings, encoder=parser_path, steps=1)
    train([data / "train.conllu"], tmp_path / "model", options)
    assert "its parser has other sizes" in caplog.text


@pytest.mark.parametrize("labels", [["PER"], ["DATE", "PER"]])
def test_an_entity_type_keeps_its_scores_among_other_types(labels):
    old, new = (EntityHead(8, each, recurrent_depth=1) for each in (["LOC", "PER", "Z"], labels))
    torch.nn.init.normal_(old.transitions)
    assert new.warm_start(old)
    inputs = torch.randn(1, 3, 8), torch.tensor([3])
    theirs, ours = [0, 5, 6, 7, 8], [0, -4, -3, -2, -1]
    assert torch.allclose(new(*inputs)[0][..., ours], old(*inputs)[0][..., theirs], atol=1e-6)
    assert torch.equal(new.transitions[ours][:, ours], old.transitions[theirs][:, theirs])


def test_the_result_keeps_the_licence_and_the_sources(data, parser_path, tmp_path):
    source, credit = spacy.load(parser_path), {"license": "CC BY 4.0", "sources": [{"name": "A"}]}
    source.meta |= credit
    source.to_disk(tmp_path / "source")
    options = JobOptions(encoder=tmp_path / "source", steps=1)
    train([data / "train.conllu"], tmp_path / "model", options)
    meta = spacy.load(tmp_path / "model").meta
    assert {key: meta[key] for key in credit} == credit


def test_a_source_whose_licence_is_null_adds_none():
    nlp = spacy.blank("xx", meta={"license": "MIT"})
    keep_credit(nlp, spacy.blank("xx", meta={"license": None}))
    assert nlp.meta["license"] == "MIT"


def test_a_damaged_head_is_named_with_its_pipeline(data, parser_path, tmp_path):
    source = shutil.copytree(parser_path, tmp_path / "source")
    (source / "parser" / "model").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"source.*cannot load the pipeline"):
        train([data / "train.conllu"], tmp_path / "model", JobOptions(encoder=source, steps=1))
