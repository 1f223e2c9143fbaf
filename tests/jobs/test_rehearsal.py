"""Made-up sentences, which keep a pipeline's languages while it learns another."""

import shutil

import pytest
import spacy

from spacy_lbag.corpus.synthetic import refilled, synthetic_sentences
from spacy_lbag.jobs.options import JobOptions
from spacy_lbag.jobs.train import train
from spacy_lbag.jobs.train.supervision import store_rehearsal

from .. import toy
from ..helpers import annotation

pytestmark = pytest.mark.slow


def stored(nlp):
    return nlp.get_pipe("encoder").cfg.get("rehearsal", {}).get("sentences", {})


def in_language(code, sentences):
    for each in sentences:
        each.language = code
    return sentences


def test_made_up_sentences_keep_the_tags_and_repeat_no_sentence():
    treebank = toy.sentences(30)
    tags = {word.form: word.upos for each in treebank for word in each.words}
    frames = {tuple(tags[form] for form in each.forms) for each in treebank}
    made = [*synthetic_sentences(treebank)]
    assert len(made) > 5 and not [each for each in treebank if each.forms in made]
    assert all(tuple(map(tags.get, each)) in frames for each in made)


def test_words_that_have_no_like_give_no_sentence():
    [only] = toy.sentences(1)
    for number, word in enumerate(only.words):
        word.features = f"Kind={number}"
    assert not [*synthetic_sentences([only])]


def test_another_languages_words_fill_a_treebanks_tags():
    made = refilled(toy.sentences(5), {"NOUN": ["talo"], "VERB": ["on"], "X": ["x"]})
    assert {form for _ in range(20) for form in next(made)} == {"talo", "on"}
    assert not [*refilled(toy.sentences(5), {})]


def test_a_pipeline_of_one_language_stores_none(full):
    assert not stored(full)


def test_the_other_languages_keep_their_trees(full_path, write, tmp_path):
    source = spacy.load(full_path)
    store_rehearsal(
        source, in_language("aa", toy.sentences(60)) + in_language("ab", toy.sentences(9)), None
    )
    source.to_disk(tmp_path / "rehearsing")
    shutil.copytree(full_path, tmp_path / "plain")
    # Other words, whose every head is the next one.
    rows = [
        f"{n}\tw{n}\tw\tNOUN\t_\t_\t{(n + 1) % 6}\t{'obj' if n < 5 else 'root'}\t_\t_\n"
        for n in range(1, 6)
    ]
    file = write(("".join(rows) + "\n") * 40, "new.conllu")
    texts = [" ".join(each.forms) for each in toy.sentences(30, seed=7)]
    kept = {}
    for name in "rehearsing", "plain":
        options = JobOptions(
            encoder=tmp_path / name,
            steps=60,
            extend=True,
            overrides={"lbag.fine_tuning.learn_rate": 0.02},
        )
        train([file], tmp_path / f"{name}-2", options)
        nlp = spacy.load(tmp_path / f"{name}-2")
        assert [each.head.i for each in nlp("w1 w2 w3 w4 w5")] == [1, 2, 3, 4, 4]
        kept[name] = sum(annotation(nlp(each)) == annotation(source(each)) for each in texts)
    assert kept["rehearsing"] >= 27 and kept["plain"] <= 15
    assert stored(spacy.load(tmp_path / "rehearsing-2")).items() >= stored(source).items()
