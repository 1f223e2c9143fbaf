"""One pipeline for several languages, from toy treebanks that differ in every layer."""

import json
import pickle
import warnings
from pathlib import Path

import pytest
import spacy
from spacy.tokens import Doc, DocBin

from spacy_lbag import InputError, to_conllu
from spacy_lbag.corpus.sentence import Sentence, Word
from spacy_lbag.doc.multiwords import slice_surface
from spacy_lbag.jobs.train.languages import identified_language, language_of_file, mark_languages
from spacy_lbag.training.fine_tuning import treebank_embeddings

from ..conftest import run

pytestmark = pytest.mark.slow

# A form, its lemma, UPOS, XPOS, features and head. `del` is two words in one language only.
MIXED = "Mun oainnán del sai. Io parlo del libro. Tu sai questo."


@pytest.fixture(scope="module")
def nlp(two_languages):
    return spacy.load(two_languages)


def facts(doc):
    return (
        [(each._.lang, each.text) for each in doc.sents],
        [each.text for each in doc._.multiword_tokens],
        [line.split("\t")[1] for line in to_conllu(doc).splitlines() if "\t" in line],
    )


def test_each_layer_follows_its_sentences_language(nlp):
    doc = nlp(MIXED)
    assert [each._.lang for each in doc.sents] == ["sme", "it", "it"] and doc._.lang == "it"
    words = [[word.text for word in token._.words] for token in doc if token.text == "del"]
    assert words == [["del"], ["di", "il"]]
    sami, italian = (token for token in doc if token.text == "sai")
    assert (sami.lemma_, sami._.feats, sami.tag_) == ("saik", "Case=Acc", "NOUN")
    assert (italian.lemma_, italian._.feats, italian.tag_) == ("sapere", "Mood=Ind", "V")
    assert to_conllu(doc).count("# lang = it") == 2


def test_a_close_call_goes_to_a_bundle_of_the_language(two_languages):
    nlp = spacy.load(two_languages)
    features = nlp.get_pipe("morphologizer")
    output, text = features.head.output, "Áhčči čuoččui sai."
    scores = {"Case=Nom": 1.0, "Person=3": 0.5, "Mood=Ind": 9.0}
    output.weight.data.zero_()
    output.bias.data = output.bias.new_tensor([scores.get(each, -9) for each in features.labels])
    assert nlp(text)[0]._.feats == "Case=Nom"
    del features.cfg["bundles"]
    assert nlp(text)[0]._.feats == "Case=Nom|Person=3"


def test_an_auxiliary_treebank_sets_no_convention(nlp):
    assert [token.pos_ for token in nlp("Tu sai questo.")] == ["PRON", "VERB", "PRON", "PUNCT"]
    marks = treebank_embeddings(["", "it_b", "it_b"], 8)
    assert not marks[0].any() and marks[1].all() and marks[1].equal(marks[2])


def test_a_language_can_be_fixed(nlp, two_languages):
    text = "Io parlo del libro."
    fixed = spacy.load(two_languages, config={"nlp.tokenizer.lang": "sme"})
    (given := Doc(nlp.vocab, words=["Tu", "sai", "questo"]))._.lang = "sme"
    for doc in fixed(text), nlp(nlp.tokenizer(text, lang="sme")), nlp(given):
        assert doc._.lang == "sme" and not doc._.multiword_tokens
        assert not any(token.morph.get("Mood") or token.tag_ != token.pos_ for token in doc)
    assert nlp(Doc(nlp.vocab, words=["Tu", "sai", "questo"]))._.lang == "it"
    with pytest.raises(InputError, match="ISO 639"):
        nlp.tokenizer(text, lang="Italian")


def test_a_fixed_language_brings_its_stop_words_and_numbers(two_languages, tmp_path):
    nlp = spacy.load(two_languages)
    assert not nlp("the ten")[0].is_stop
    with pytest.warns(UserWarning, match="no text in 'en'"):
        nlp.tokenizer.lang = "en"
    assert [(token.is_stop, token.like_num) for token in nlp("the million")] == [
        (True, False),
        (False, True),
    ]
    nlp = spacy.load(two_languages, config={"nlp.tokenizer.lang": "sme"})
    nlp.tokenizer.lang = "ita"
    nlp.to_disk(tmp_path)
    assert [token.is_stop for token in spacy.load(tmp_path)("questo the")] == [True, False]


def test_annotate_writes_and_takes_the_language(two_languages, write):
    text = write(MIXED, "text.txt")
    guessed = run("annotate", two_languages, text).stdout
    assert [line[9:] for line in guessed.splitlines() if line.startswith("# lang")] == [
        "sme",
        "it",
        "it",
    ]
    assert "\tNOUN\t_\tCase=Acc" in guessed and "\tVERB\tV\t" in guessed
    for given in text, write(guessed, "again.conllu"):
        fixed = run("annotate", two_languages, given, "--lang", "sme").stdout
        assert fixed.count("# lang") == fixed.count("# lang = sme") == 3


@pytest.mark.parametrize(
    "copy",
    [
        lambda doc: Doc(doc.vocab).from_json(json.loads(json.dumps(doc.to_json()))),
        lambda doc: next(
            DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(spacy.blank("xx").vocab)
        ),
        lambda doc: Doc.from_docs([doc]),
        lambda doc: pickle.loads(pickle.dumps(doc)),
        lambda doc: doc[:].as_doc(),
    ],
)
def test_languages_and_multiword_tokens_outlive_copies(nlp, copy):
    doc = nlp(MIXED)
    assert facts(copy(doc))[1:] == facts(doc)[1:] and facts(doc)[1] == ["del"]
    assert facts(nlp(copy(doc))) == facts(doc)


def test_they_outlive_joining_cutting_and_merging(nlp):
    doc = Doc.from_docs([nlp("Mun oainnán del sai."), nlp("Io parlo del libro.")])
    assert facts(doc)[1:] == facts(nlp("Mun oainnán del sai. Io parlo del libro."))[1:]
    last = [*nlp(MIXED).sents][1].as_doc()
    assert (
        facts(last)[1:] == (["del"], ["Io", "parlo", "del", "di", "il", "libro", "."])
        and last._.lang == "it"
    )
    with (doc := nlp(MIXED)).retokenize() as retokenizer:
        retokenizer.merge(doc[:4])
    assert facts(Doc(doc.vocab).from_json(doc.to_json()))[1] == ["del"]


def test_a_copy_of_a_copy_keeps_them_and_saving_does_not_warn(nlp):
    part = [*nlp(MIXED).sents][1].as_doc()
    assert part._.multiword_tokens
    with warnings.catch_warnings(action="error"):
        again = Doc(nlp.vocab).from_bytes(part.to_bytes())
    assert facts(again) == facts(part) and again._.lang == "it"


def test_slices_follow_a_curly_apostrophe():
    assert slice_surface("don\u2019t", ["do", "n't"]) == ["do", "n\u2019t"]


def test_a_name_is_cut_alike_alone_and_in_any_language(nlp):
    for phrase in "Costa del Sol", "Coca-Cola":
        texts = phrase, f"Io parlo questo {phrase} libro.", f"Mun oainnán {phrase} sai."
        assert all(
            f" {phrase} " in f" {' '.join(token.text for token in nlp(text))} " for text in texts
        )
    assert "di\tdi\t" in to_conllu(nlp("Io parlo questo Costa del Sol libro."))


def test_a_users_dictionary(two_languages, write):
    nlp = spacy.load(two_languages)
    nlp.get_pipe("lemmatizer").add_lemmas({"sai": "SAI"}, lang="sme")
    again = spacy.load(two_languages).from_bytes(nlp.to_bytes())
    assert [token.lemma_ for token in again(MIXED) if token.text == "sai"] == ["SAI", "sapere"]
    assert again("Libri del libro.")[0].lemma_ == "libro"
    text = write("Tu sai questo.", "text.txt")
    assert (
        "\tquesto\tQ\t"
        in run("annotate", two_languages, text, "--lemmas", write("questo\tQ\n", "a.tsv")).stdout
    )
    faulty = run(
        "annotate", two_languages, text, "--lemmas", write("a\tb\nc d\n", "b.tsv"), check=False
    )
    assert faulty.returncode == 1 and "b.tsv:2: expected a form" in faulty.stderr


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("be_hse-ud-train.conllu", "be"),
        ("sme_giella/train.conllu.xz", "sme"),
        ("mt/dev.conllu", "mt"),
        ("my_data.conllu", None),
        ("my_burmese-ud-train.conllu", "my"),
        ("old_data.conllu", None),
        ("data/train.conllu", None),
        ("bob_fixes.conllu", None),
        ("ewt_train.conllu", None),
        ("no_bokmaal-ud-train.conllu", "nb"),
        ("deu_mine.conllu", "de"),
        ("se_mine.conllu", "sme"),
    ],
)
def test_the_language_in_a_files_name(tmp_path, name, code):
    assert language_of_file(tmp_path / name, ["sme", "en", "mt"]) == code


@pytest.mark.parametrize(
    ("texts", "languages"),
    [
        ({"bob_fixes": "the cat sat", "ewt_train": "a dog ran"}, ["", ""]),
        ({"bob_fixes": "the cat sat", "ann_fixes": "the cat ran"}, ["", ""]),
        ({"bob_fixes": "the cat sat", "en_train": "the cat ran"}, ["en", "en"]),
        ({"krl_mine": "kaži istuu", "en_train": "the cat ran"}, ["krl", "en"]),
    ],
)
def test_a_rare_code_is_a_language_only_beside_files_with_other_words(texts, languages):
    files = {
        Path(f"{name}.conllu"): [Sentence([*map(Word, text.split())])]
        for name, text in texts.items()
    }
    mark_languages(files, [*files], None, ())
    assert [each.language for (each,) in files.values()] == languages


@pytest.mark.parametrize(
    ("text", "language"),
    [("Io parlo questo libro", "it"), ("Myö nähhäx kyzyy", "bob"), ("Io nähhäx kyzyy myö", None)],
)
def test_a_pipeline_takes_a_rare_code_only_for_words_that_it_does_not_know(nlp, text, language):
    sentences = [Sentence([*map(Word, text.split())])]
    assert identified_language(nlp, sentences, Path("bob_fixes.conllu")) == language
