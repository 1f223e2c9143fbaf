from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_lbag.corpus.sentence import Word
from spacy_lbag.text.dictionaries import dictionary_of
from spacy_lbag.text.edits import Edit, Edits
from spacy_lbag.text.infinitives import infinitives_of
from spacy_lbag.text.legacy import load_lemma_classifier
from spacy_lbag.text.lemmas import LemmaClassifier
from spacy_lbag.text.linear import Features, LinearModel

WORDS = st.text("abc", min_size=1, max_size=7)


@given(WORDS, WORDS)
def test_an_edit_leads_from_one_string_to_the_other(old, new):
    edit = Edit.between(old, new, 1)
    assert edit(old) == new if set(old) & set(new) else edit is None


@given(st.lists(st.tuples(WORDS, WORDS)), WORDS)
def test_the_fitting_edits_are_those_that_a_search_finds(pairs, text):
    edits = {edit for pair in pairs if (edit := Edit.between(*pair, 1))}
    assert set(Edits(edits, 1).fitting(text)) == {
        edit
        for edit in edits
        if text.startswith(edit.old_prefix)
        and text.endswith(edit.old_suffix)
        and len(edit.old_prefix + edit.old_suffix) < len(text)
    }


def test_the_linear_model_learns_from_neighbouring_rows_and_is_stored_whole():
    table = np.random.default_rng(0).integers(1, 4, (600, 1))
    is_right, rows = table[1:, 0] == table[:-1, 0], np.arange(1, 600)
    model, loaded = (LinearModel(Features("x", "x, x-1 x")) for _ in range(2))
    model.fit(table, rows, is_right, rate=0.2, dropout=0.1)
    assert loaded.from_bytes("test", model.to_bytes("test", {"own": 1})) == {"own": 1}
    assert ((model.scores(table, rows) > 0) == is_right).all()
    assert (loaded.scores(table, rows) == model.scores(table, rows)).all()


def test_a_table_that_is_stored_as_rows_loads():
    stored = {"columns": ["upos"], "lemmas": [["saw", "VERB", "", "", "see"]], "edits": [[""] * 4]}
    classifier = load_lemma_classifier(LemmaClassifier().model.to_bytes("table of lemmas", stored))
    assert [classifier.lemma((form, "VERB", None, None)) for form in ("saw", "go")] == ["see", "go"]


def test_lemmas_follow_the_tags_and_generalise():
    words = [Word("saw", lemma="see", upos="VERB"), Word("saw", lemma="saw", upos="NOUN")]
    for stem in "tr", "cr", "carr", "marr":
        words.append(Word(f"{stem}ied", lemma=f"{stem}y", upos="VERB"))
    for stem in "walk", "talk", "jump", "Open", "Look", "Pull":
        words.append(Word(f"{stem}ed", lemma=stem.lower(), upos="VERB"))
    words += [Word(name, lemma=name, upos="PROPN") for name in ("Ted", "Ahmed", "Anna")]
    for form, lemma in ("went", "go"), ("was", "be"), ("took", "take"), ("ate", "eat"):
        words += [Word(each, lemma=lemma, upos="VERB") for each in (form, form.title())]
    learned = LemmaClassifier()
    learned.learn(words)
    classifier = load_lemma_classifier(learned.to_bytes())
    cases = {
        "saw VERB": "see",
        "saw NOUN": "saw",
        "WENT VERB": "go",
        "spied VERB": "spy",
        "Kicked VERB": "kick",
        "Alfred PROPN": "Alfred",
    }
    assert {case: classifier.lemma((*case.split(), None, None)) for case in cases} == cases


def verbs(form, lemma, count, features=""):
    return [Word(form, lemma=lemma, upos="VERB", features=features)] * count


@pytest.mark.parametrize(("count", "expected"), [(1, "see"), (4, "see"), (5, "saw")])
def test_a_rare_correction_does_not_replace_a_common_lemma(count, expected):
    taught = LemmaClassifier()
    taught.learn(verbs("saw", "see", 30), ["upos"])
    classifier = load_lemma_classifier(taught.to_bytes())
    for _ in range(2):  # A file that comes again in a later round counts once.
        classifier.correct(verbs("saw", "saw", count), ["upos"])
    assert classifier.lemma(("saw", "VERB", None, None)) == expected


def test_a_rare_lemma_holds_for_its_own_features_alone():
    classifier, columns = LemmaClassifier(), ["upos", "features"]
    classifier.learn(verbs("saw", "see", 10, "Tense=Past"), columns)
    assert not classifier.correct(verbs("saw", "saw", 1, "Tense=Pres"), columns)
    lemmas = [classifier.lemma(("saw", "VERB", None, f"Tense={each}")) for each in ("Past", "Pres")]
    assert lemmas == ["see", "saw"]


def test_without_counts_a_lemma_that_the_dictionary_has_is_taken_as_common():
    classifier = LemmaClassifier("en")
    classifier.learn(verbs("went", "go", 1) + verbs("ran", "ranne", 1), ["upos"])
    classifier.counts = {}
    wrong = classifier.correct(verbs("went", "wend", 1) + verbs("ran", "run", 1), ["upos"])
    assert [*wrong.values()] == ["run"]


@pytest.mark.parametrize("language", ["la", "grc"])
def test_non_commercial_dictionaries_need_consent(language, monkeypatch):
    assert dictionary_of.__wrapped__(language) is None
    monkeypatch.setenv("SPACY_LBAG_NON_COMMERCIAL", "1")
    assert dictionary_of.__wrapped__(language).code == language


def test_an_ending_that_makes_no_word_gives_way_to_the_dictionary():
    classifier, stems = LemmaClassifier("en"), [a + b for a in "bcdfgklmnp" for b in ("oz", "ux")]
    words = [Word(f"{stem}en", lemma=stem, upos=tag) for stem in stems for tag in ("NOUN", "PROPN")]
    # Words on which the model learns to distrust the dictionary.
    words += [Word(f"{stem}en", lemma=stem, upos="NOUN") for stem in ("wom", "gentlem", "firem")]
    classifier.learn(words, ["upos"])
    cases = {"children NOUN": "child", "zozzen NOUN": "zozz", "children PROPN": "childr"}
    assert {case: classifier.lemma((*case.split(), None, None)) for case in cases} == cases
    # The model favours `childr`, so it cannot be sure of the lemma that is given.
    assert classifier.certainty(("children", "NOUN", None, None)) < 0.5
    assert classifier.certainty(("zozzen", "NOUN", None, None)) > 0.5


def trained(language, verbs):
    classifier = LemmaClassifier(language)
    pairs = (pair.split(":") for pair in verbs.split())
    words = [Word(form, lemma=lemma, upos="VERB") for form, lemma in pairs]
    classifier.learn(words, ["upos"])
    return classifier


@pytest.mark.parametrize(
    ("language", "verbs", "form", "infinitive"),
    [
        ("es", "hablo:hablar canto:cantar", "odio", "odiar"),  # An edit makes it.
        (
            "es",
            "hablo:hablar recordó:recordar",
            "recuerdo",
            "recordar",
        ),  # Only `recuerda` leads to it.
        ("it", "parla:parlare canta:cantare", "sconfitti", "sconfiggere"),
        ("pl", "czyta:czytać pyta:pytać mam:mieć", "Mamy", "mieć"),  # and not the rare `mamić`
        ("cs", "dělá:dělat volá:volat", "Nečekej", "čekat"),
        ("de", "sagt:sagen macht:machen", "verliebt", "verlieben"),
        ("uk", "прошу:просити кошу:косити", "ношу", "носити"),
    ],
)
def test_a_verb_gets_an_infinitive_where_the_dictionary_has_another_word(
    language, verbs, form, infinitive
):
    classifier = trained(language, verbs)
    assert classifier.lemma((form, "VERB", None, None)) == infinitive
    assert 0 < classifier.certainty((form, "VERB", None, None)) < 1


def test_a_treebanks_verb_without_an_infinitive_stays():
    classifier = trained("fr", "parle:parler chante:chanter voilà:voilà")
    assert classifier.lemma(("voilà", "AUX", None, None)) == "voilà"


@given(st.text(max_size=6), st.sampled_from(["cs", "nl", "ru"]))
def test_a_lemma_is_replaced_only_by_a_listed_infinitive(form, language):
    infinitives = infinitives_of(language)
    lemma = infinitives.mended(form, "?", [form, f"{form}en"], lambda lemma: lemma != "?")
    assert lemma == "?" or lemma in infinitives


def test_a_word_that_is_wrongly_tagged_does_not_become_a_rare_verb():
    assert trained("fr", "parle:parler").lemma(("chaud", "VERB", None, None)) != "chaloir"


def test_an_entry_holds_for_any_value_of_the_tags_that_it_lacks():
    classifier = LemmaClassifier("en")
    lemmas = {"VBD": "grind", "VB": "ground"}
    classifier.learn([Word("ground", lemma=lemmas[tag], upos="VERB", xpos=tag) for tag in lemmas])
    for form, xpos in product(("ground", "Ground"), lemmas):
        word = form, "VERB", xpos, "Mood=Ind"
        assert (classifier.lemma(word), classifier.certainty(word)) == (lemmas[xpos], 1)
