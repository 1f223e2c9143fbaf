"""`train --extend`, and rounds of corrections."""

import json
import re

import pytest
import spacy
import torch
from spacy.training import Example

from spacy_lbag import InputError
from spacy_lbag.corpus.sentence import Sentence, Word
from spacy_lbag.jobs.fingerprints import Fingerprints, uncorrected
from spacy_lbag.jobs.options import JobOptions
from spacy_lbag.jobs.train import train

from .. import toy
from ..conftest import run
from ..helpers import annotation
from ..toy import language_treebank

pytestmark = pytest.mark.slow

TEXT = "Anna Lee sees the dog del river. The cat finds Oslo."


def entities(doc):
    return [(each.text, each.label_) for each in doc.ents]


def marking(label, pattern, count):
    """As doccano exports them. The persons and places are left unmarked."""
    texts = (each.text for each in toy.sentences(count, 0))
    marked = (
        {
            "text": text,
            "label": [[*each.span(), label] for each in re.finditer(pattern, text)],
        }
        for text in texts
    )
    return "".join(json.dumps(each) + "\n" for each in marked)


def test_a_new_entity_type_changes_nothing_else(full_path, write, tmp_path):
    source = spacy.load(full_path)
    source.add_pipe("entity_ruler", before="ner").add_patterns([{"label": "X", "pattern": "hill"}])
    source.to_disk(tmp_path / "source")
    file, output = write(marking("PET", "cat|dog|bird", 150), "pets.jsonl"), tmp_path / "model"
    options = "--steps", 500, "--set", "lbag.fine_tuning.batch_words=100", "--output", output
    said = run("train", "--train", file, "--encoder", tmp_path / "source", "--extend", *options)
    assert re.search(r"Precision +100", said.stdout)
    nlp = spacy.load(output)
    assert nlp.pipe_names == source.pipe_names
    assert annotation(nlp(TEXT)) == annotation(source(TEXT))
    assert nlp.get_pipe("encoder").model.to_bytes() == source.get_pipe("encoder").model.to_bytes()
    expected = [("Anna Lee", "PER"), ("dog", "PET"), ("cat", "PET"), ("Oslo", "LOC")]
    assert entities(nlp(TEXT)) == expected

    file = write(marking("SITE", "hill|river", 150), "sites.jsonl")
    train([file], tmp_path / "second", JobOptions(encoder=output, steps=200, extend=True))
    second = spacy.load(tmp_path / "second")
    expected.insert(2, ("river", "SITE"))
    assert entities(second(TEXT)) == expected
    ours, theirs = (each.get_pipe("ner").head.branches for each in (second, nlp))
    assert len(ours) == 2
    assert all(map(torch.equal, ours[0].parameters(), theirs[0].parameters()))
    assert entities(second(TEXT)) == expected  # Now by the module, since it was taken.


def test_a_treebank_keeps_the_recogniser_and_the_labels(data, full, full_path, write, tmp_path):
    rows = "1 Oh INTJ 2 discourse", "2 Rome PROPN 0 root"
    file = write(toy.conllu(*rows) + toy.treebank(40, 5), "new.conllu")
    train([file], tmp_path / "model", JobOptions(encoder=full_path, steps=10, extend=True))
    nlp = spacy.load(tmp_path / "model")
    assert {*nlp.get_pipe("parser").labels} >= {*full.get_pipe("parser").labels}
    assert annotation(nlp(TEXT)) == annotation(full(TEXT))
    assert entities(nlp(TEXT)) == entities(full(TEXT))


def test_a_new_language_joins_the_others(two_languages, write, tmp_path):
    rows = "Myö myö PRON _ Case=Nom 2|nähhäx nähä VERB _ Person=1 0|kyzyy kyzy NOUN _ Case=Acc 2"
    file = write(language_treebank([rows]), "krl_a.conllu")
    train([file], tmp_path / "model", JobOptions(encoder=two_languages, steps=30, extend=True))
    doc = (nlp := spacy.load(tmp_path / "model"))("Myö nähhäx kyzyy. Io parlo del libro.")
    assert {*nlp.get_pipe("morphologizer").cfg["bundles"]} == {"it", "krl", "sme"}
    assert [each._.lang for each in doc.sents] == ["krl", "it"]
    lemmas = [word.lemma for token in doc for word in token._.words]
    assert " ".join(lemmas) == "myö nähä kyzy . io parlare di il libro ."


def test_extend_needs_a_pipeline():
    with pytest.raises(InputError, match="--extend needs a trained pipeline"):
        JobOptions(extend=True)


def sentence(*words):
    """Each word is `form/lemma`, with `+` if no space follows. All hang on the third."""
    rows = []
    for number, word in enumerate(words, 1):
        form, _, lemma = word.removesuffix("+").partition("/")
        upos = "VERB" if number == 3 else "PUNCT" if form == "." else "NOUN"
        arc = "0\troot" if number == 3 else "3\tobj"
        misc = "SpaceAfter=No" if word.endswith("+") else "_"
        rows.append(f"{number}\t{form}\t{lemma or form}\t{upos}\t_\t_\t{arc}\t_\t{misc}")
    return toy.conllu(*rows)


@pytest.mark.parametrize("extend", [False, True])
def test_corrected_lemmas_tokens_and_sentence_ends_are_learned(
    data, full_path, write, tmp_path, extend
):
    corrected = [
        sentence("The/the", "cat", "sees/behold", "the", "dog-bird+", "."),
        sentence("The/the", "dog", "likes/like", "the", "river+", "hill+", "."),
        sentence("The/the", "bird", "finds/find", "Rome+", ".", "Oslo+", "."),
    ]
    old = toy.treebank(120, morphology=True).replace("\tsee\t", "\tbehold\t")
    files = [data / "train.full", write(old + "".join(corrected), "corrected.conllu")]
    train(files, tmp_path / "model", JobOptions(encoder=full_path, steps=2, extend=extend))
    nlp = spacy.load(tmp_path / "model")
    assert nlp("Omar Khan sees Oslo.")[2].lemma_ == "behold"
    assert [each.text for each in nlp("The bird likes the dog-bird.")][-2] == "dog-bird"
    assert [each.text for each in nlp("The cat sees the riverhill.")][-3:-1] == ["river", "hill"]
    doc = nlp("The cat likes Rome. Oslo. The dog sees Rome. The cat sees Oslo.")
    assert [len(each) for each in doc.sents] == [7, 5, 5]


def test_no_round_is_scored_on_what_an_earlier_one_learned(
    data, parser_path, write, tmp_path, caplog
):
    new = write("".join(sentence("A", "b", f"c{at}+", ".") for at in range(30)), "new.conllu")
    files, first, second = [data / "train.conllu", new], tmp_path / "first", tmp_path / "second"
    assert train(files, first, JobOptions(encoder=parser_path, steps=1)).dev_sentences == 3
    assert "holding out 3 of the 30 new sentences" in caplog.text
    assert not train(files, second, JobOptions(encoder=first, steps=1)).scores
    assert "too few sentences are new" in caplog.text
    said = run(
        "train", "--train", new, "--dev", new, "--encoder", first, "--steps", 1, "--output", second
    )
    assert "30 of the 30 sentences are not scored" in said.stderr and "LAS" not in said.stdout


@pytest.mark.parametrize("enabled", [["ner"], ["encoder", "ner"]])
@pytest.mark.parametrize("is_added", [True, False])
def test_a_label_is_added_and_learned_as_in_spacys_recogniser(full_path, enabled, is_added):
    nlp = spacy.load(full_path)
    before = entities(nlp(TEXT))
    if is_added:
        assert [nlp.get_pipe("ner").add_label(each) for each in ("PET", "PER")] == [1, 0]
        assert entities(nlp(TEXT)) == before
    marks = {"entities": [(0, 8, "PER"), (18, 21, "PET")]}
    with nlp.select_pipes(enable=enabled):
        optimizer = nlp.resume_training()
        for _ in range(200):
            nlp.update([Example.from_dict(nlp.make_doc(TEXT[:32]), marks)], sgd=optimizer)
    reloaded = spacy.load(full_path).from_bytes(nlp.to_bytes())
    assert entities(reloaded(TEXT[:32])) == [("Anna Lee", "PER"), ("dog", "PET")]


def test_a_sentence_that_is_cut_anew_is_the_same_text():
    whole, other, *halves = (
        Sentence([*map(Word, each.split())])
        for each in ("See p . Seven came .", "Seven left .", "See p .", "Seven came .")
    )
    assert uncorrected([whole, other], halves) == [other] and not uncorrected(halves, [whole])
    (seen := Fingerprints()).add([whole], "treebank")
    assert [seen.has(each, "treebank") for each in (*halves, other)] == [True, True, False]
