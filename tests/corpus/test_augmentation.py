"""Text as people type it: folding its case, and altered copies of training sentences."""

import datetime
import random

import pytest
from babel import Locale
from hypothesis import given
from hypothesis import strategies as st

from spacy_lbag.corpus.amounts import written_amount
from spacy_lbag.corpus.augmentation import Variants, without_accents
from spacy_lbag.corpus.entities import entities_of
from spacy_lbag.corpus.entity_swaps import CountWriter, EntitySwapper
from spacy_lbag.corpus.indexed import IndexedText, case_folded
from spacy_lbag.corpus.sentence import Sentence, Word, find_arc_fault
from spacy_lbag.corpus.synthetic import counterexamples

from .. import toy


def folded(*texts):
    text = case_folded(IndexedText.from_sentences(each.split() for each in texts))
    return [" ".join(text.sentence(number)) for number in range(len(text))]


def tagged(text, language="en"):
    pairs = (each.partition("/")[::2] for each in text.split())
    return Sentence([Word(form, entity=tag or "O") for form, tag in pairs], language=language)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("DER HUND BELLT !", "der hund bellt !"),
        ("İKİ KEDİ", "iki kedi"),
        ("IBM Buys a Small Firm in Oslo", "IBM buys a small firm in oslo"),
        ("NASA", None),
        ("Anna Lee met Peter", None),
        ("Anna Lee and Peter Brown left", None),
        ("我 在 IBM 工作", None),
    ],
)
def test_only_capitals_and_title_case_are_folded(text, expected):
    assert folded(text) == [expected or text]


@given(st.lists(st.lists(st.sampled_from(["AB", "Ab", "ab", "abcd", "1"]), min_size=1), min_size=1))
def test_a_sentence_is_folded_alike_alone_and_among_others(sentences):
    texts = [*map(" ".join, sentences)]
    assert folded(*texts) == [folded(each)[0] for each in texts]


def test_variants_keep_sound_trees_and_their_entities():
    corpus = toy.sentences(300)
    before = [each.forms for each in corpus]
    copies = Variants(corpus, 0.5).of(corpus, seed=0)
    assert not any(find_arc_fault(each.words) for each in copies)
    assert any(each.words[0].entity is None for each in copies)  # Those are cropped.
    copies = [each for each in copies if each.words[0].entity]
    assert 100 < len(copies) < 170 and [each.forms for each in corpus] == before
    for word in (word for each in copies for word in each.words):
        assert (word.entity != "O") == (word.upos == "PROPN")
    texts = [each.text for each in copies]
    for kind in str.isupper, str.islower, str.istitle, lambda text: not text.endswith("."):
        assert any(map(kind, texts))


def test_accents_go_but_vowel_signs_stay():
    assert without_accents(tagged("déjà καλά мой हिंदी")).forms == ["deja", "καλα", "мой", "हिंदी"]


@pytest.mark.parametrize("language", ["de", "ja", "ar", "fi", "qaf"])
@pytest.mark.parametrize("label", ["DATE", "TIME", "MONEY", "PERCENT"])
def test_a_written_amount_takes_the_place_of_a_marked_one(language, label):
    sentence = tagged(f"before 12/B-{label} x/L-{label} after", language)
    swapper, draws = EntitySwapper([sentence, tagged("a")]), random.Random(0)
    copies = [swapper.swapped(sentence, draws) for _ in range(20)]
    for copy in copies:
        assert entities_of([word.entity for word in copy.words]) == [(1, len(copy) - 1, label)]
        assert all(form and form == form.strip() for form in copy.forms)
    assert len({each.text for each in copies}) > 15


@pytest.mark.parametrize(("language", "noun"), [("en", "forints"), ("fr", "couronnes")])
def test_a_currency_is_also_written_without_its_country(language, noun):
    draws, locale = random.Random(0), Locale.parse(language)
    assert noun in {written_amount("MONEY", draws, locale)[-1] for _ in range(1000)}


def test_an_iso_date_is_written_as_one_word():
    draws, locale = random.Random(0), Locale.parse("de")
    dates = [written_amount("DATE", draws, locale) for _ in range(100)]
    hyphenated = [words for words in dates if "-" in "".join(words)]
    assert hyphenated and all(datetime.date.fromisoformat(word) for (word,) in hyphenated)


def test_a_count_of_ordinary_things_or_a_measure_replaces_a_sum_of_money():
    plurals = [Word(form, upos="NOUN", features="Number=Plur") for form in ("hens", "euros", "EUR")]
    treebank = Sentence([*plurals, Word("hen", upos="NOUN", features="Number=Sing")], language="en")
    sentence = tagged("Ann/U-PER got 5/B-MONEY euros/L-MONEY today/U-DATE")
    writer, draws = CountWriter([treebank, sentence]), random.Random(0)
    copies = [writer.with_count(sentence, draws) for _ in range(100)]
    for copy in copies:
        assert copy.forms[2][0].isdigit() and copy.forms[-1] == "today"
        tags = [word.entity for word in copy.words]
        assert tags == ["U-PER", *["O"] * (len(copy) - 2), "U-DATE"]
    things = {copy.forms[-2] for copy in copies}
    assert {"hens", "kilometers"} <= things and not things & {"hen", "euros", "EUR"}
    assert writer.with_count(tagged("Ann/U-PER left today/U-DATE"), draws) is None


def test_a_firm_of_another_language_is_swapped_in_if_it_has_the_same_script():
    corpus = [tagged("Nokia/U-ORG grows"), tagged("Газпром/U-ORG растёт", "ru")]
    sentence, draws = tagged("Danone/U-ORG chute", "fr"), random.Random(0)
    swapper = EntitySwapper([*corpus, sentence])
    assert {swapper.swapped(sentence, draws).forms[0] for _ in range(40)} == {"Danone", "Nokia"}


def test_a_counterexample_has_an_ordinary_noun_where_the_new_type_was():
    sentences = [tagged("Ann/U-PER takes folic/B-DRUG acid/L-DRUG daily"), tagged("No drug here")]
    made = [*counterexamples(sentences, {"DRUG"}, ["photos", "acid", "Oslo"], 2)]
    assert [each.forms for each in made] == [["Ann", "takes", "photos", "daily"]] * 2
    assert [word.entity for word in made[0].words] == ["U-PER", "O", "O", "O"]
