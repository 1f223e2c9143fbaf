import random
import re
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_lbag import to_conllu
from spacy_lbag.corpus.conllu import escaped
from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.raw_text import Text
from spacy_lbag.corpus.sentence import Sentence, Token, Word
from spacy_lbag.doc.conversion import sentences_of
from spacy_lbag.doc.layout import WordLayout
from spacy_lbag.doc.segmenter import Segmenter
from spacy_lbag.doc.tokenizer import build_tokenizer
from spacy_lbag.evaluation.alignment import Annotation
from spacy_lbag.evaluation.scores import score_trees
from spacy_lbag.jobs.annotate.parquet import token_spans
from spacy_lbag.text.characters import points_and_kinds
from spacy_lbag.text.hyphenation import breaks_in_words
from spacy_lbag.text.multiwords import Expander
from spacy_lbag.text.sentences import SentenceSplitter
from spacy_lbag.text.vocabulary import Vocabulary
from spacy_lbag.text.word_lists import WordLists

from .. import toy


def sentence(text):
    """`|` is a cut without a space, `_` a space inside a word, and `al=a+el` a multiword token."""
    result = Sentence([])
    for chunk in text.split():
        for token in chunk.split("|"):
            surface, _, words = token.replace("_", " ").partition("=")
            first = len(result)
            result.words += [Word(form, False) for form in (words or surface).split("+")]
            if words:
                result.multiwords.append(Token(surface, first, len(result)))
        result.words[-1].space_after = True
    return result


@pytest.fixture(scope="module")
def segmenter():
    chance = random.Random(0)
    treebank = [
        sentence(
            f"{chance.choice(['Dr. Lee', 'Anna', 'The café'])} has {chance.randint(1, 99)}_000 "
            f"{chance.choice(['cats', 'dogs'])} in {chance.randint(1900, 2020)} and is|n't glad|."
        )
        for _ in range(40)
    ]
    return Segmenter.learned_from(treebank + toy.sentences(40), None)


def test_the_treebanks_conventions_carry_over_to_new_words(segmenter):
    text = "Dr. Khan has 25 000 cows in 1871 and wasn't sad. Anna sees the dog del hill."
    assert list(map("|".join, segmenter.sentences(text))) == [
        "Dr.|Khan|has|25 000|cows|in|1871|and|was|n't|sad|.",
        "Anna|sees|the|dog|de|el|hill|.",
    ]


def test_what_the_treebank_never_showed_is_cut_sensibly(segmenter):
    text = 'Why? "Write to a.b@c.org!" (See https://c.org/a-b?c=1.) एक है। दो है।'
    assert list(map("|".join, segmenter.sentences(text))) == [
        "Why|?",
        '"|Write|to|a.b@c.org|!|"',
        "(|See|https://c.org/a-b?c=1|.|)",
        "एक|है|।",
        "दो|है|।",
    ]


@pytest.mark.parametrize("unit", ["2023-11-28", "👍🏽", "🇫🇮", "👩🏽\u200d💻"])
def test_dates_and_emoji_stay_whole(segmenter, unit):
    assert next(segmenter.sentences(f"Anna sees ({unit}).")) == [
        "Anna",
        "sees",
        "(",
        unit,
        ")",
        ".",
    ]


def test_no_word_spans_a_line_break_and_none_depends_on_the_unicode_form(segmenter):
    assert next(segmenter.sentences("Anna has 25\n000 cats")) == [
        "Anna",
        "has",
        "25",
        "000",
        "cats",
    ]
    text = "The café isn't glad. 한국어"
    expected = [
        unicodedata.normalize("NFD", token) for token in segmenter.tokenizer.analyse(text).tokens
    ]
    assert segmenter.tokenizer.analyse(unicodedata.normalize("NFD", text)).tokens == expected


@given(st.text() | st.text(" \n\t\xa0.0àdel\u0301\u200d'"))
def test_any_string_is_the_text_of_its_doc(segmenter, text):
    doc = segmenter.tokenizer(text)
    assert doc.text == text
    assert all(token.is_space or token.text == token.text.strip() for token in doc)
    assert all(segmenter.sentences(text))


def test_rules_serve_where_spacing_is_unknown_or_learning_is_off():
    unspaced = [Sentence([Word(form) for form in each.forms]) for each in toy.sentences(20)]
    for learn, treebank in (True, unspaced), (False, toy.sentences(20)):
        tokenizer = build_tokenizer("en", learn)(spacy.blank("xx"))
        tokenizer.learn(treebank)
        assert [token.text for token in tokenizer("I can't.")] == ["I", "ca", "n't", "."]
    assert [word.text for word in tokenizer("Del")[0]._.words] == ["De", "el"]


def test_multiword_tokens_are_found_in_new_words_and_told_apart_by_context():
    verbs = ["trovar", "cantar", "parlar", "portar", "lasciar", "pagar"]
    treebank = [sentence(f"voglio {verb}lo={verb}+lo") for verb in verbs]
    treebank += [sentence(f"il {noun}") for noun in ("tavolo", "popolo", "cielo", "titolo")]
    treebank += [sentence("maison des=de+les amis"), sentence("voit des amis")] * 5
    expander = Expander()
    expander.learn(treebank)
    assert expander.expand(["Mangiarlo", "secolo"]) == ["Mangiar", "lo", "secolo"]
    assert expander.expand(["maison", "des", "rois", "voit", "des", "rois"]) == (
        ["maison", "de", "les", "rois", "voit", "des", "rois"]
    )


def test_words_that_are_expanded_already_stay_as_they_are():
    expander = Expander()
    expander.learn([sentence("šel aby=aby+by viděl")] * 3)
    assert expander.expand(expander.expand(["aby", "viděl"])) == ["aby", "by", "viděl"]


def test_each_language_keeps_its_own_cuts_and_multiword_tokens():
    texts = {
        "it": ["andiamo alla=a+la stazione oggi|.", "questo gruppo italo|-|greco viaggia bene|."],
        "fi": ["kissa nukkuu pöydän päällä|.", "tämä linja-auto kulkee hyvin hitaasti|."],
    }
    treebank = [
        replace(sentence(text), language=code) for code in texts for text in texts[code] * 10
    ]
    segmenter = Segmenter(Segmenter.learned_from(treebank, None).tokenizer)  # a stored copy
    italian = "oggi questo gruppo franco-tedesco viaggia alla stazione. " * 2
    finnish = "tämä kuorma-auto kulkee hitaasti pöydän alla hyvin. " * 2
    first, *_, last = segmenter.sentences(italian + finnish)
    assert " ".join(first) == "oggi questo gruppo franco - tedesco viaggia a la stazione ."
    assert " ".join(last) == "tämä kuorma-auto kulkee hitaasti pöydän alla hyvin ."
    assert not segmenter.tokenizer("")


def test_no_sentence_ends_at_its_own_number_or_at_an_initial():
    forms = re.findall(r"\w+|\.", "1. Ask C. Marius. 2. Count to 3. I did.")
    gaps = np.array([form != "." for form in forms])
    starts = SentenceSplitter().starts(forms, gaps, np.zeros(len(forms)))
    assert [forms[index] for index in np.flatnonzero(starts)] == ["1", "2", "I"]


def test_an_overlong_sentence_is_cut_at_its_likeliest_place_with_a_warning():
    forms = ["word"] * 1500
    forms[700] = ";"
    with pytest.warns(UserWarning, match="more than 1,000 tokens"):
        starts = SentenceSplitter().starts(forms, np.ones(1500, bool), np.zeros(1500))
    assert np.flatnonzero(starts).tolist() == [0, 701]


def test_japanese_is_cut_without_spaces(corpora):
    dev, test = (
        list(DataFile.inspect(next(corpora.rglob(f"ja_gsd-ud-{part}.conllu"))).sentences())
        for part in ("dev", "test")
    )
    found = Segmenter.learned_from(dev, None).segment("".join(each.text for each in test))
    scores = score_trees(Annotation(test), Annotation(list(found)))
    assert scores["words"] > 85 and scores["sentences"] > 90


@pytest.mark.parametrize("broken", ["gar-\nden", "gar\xad\nden", "gar- \r\n  den"])
def test_a_word_that_a_lines_end_has_broken_is_one_word(segmenter, broken):
    text = f"Anna sees the {broken}. Coca-\nCola has 5-\n6 cats."
    assert next(segmenter.sentences(text)) == ["Anna", "sees", "the", "garden", "."]
    doc = segmenter.tokenizer(text)
    assert doc.text == text and (doc[3].text, doc[3].norm_) == (broken, "garden")
    assert {"Cola", "6"} <= {token.text for token in doc} and not doc._.multiword_tokens
    rows = [line.split("\t") for line in to_conllu(doc).splitlines() if line[:2] == "4\t"]
    assert rows[0][1] == "garden" and f"Hyphenated={escaped(broken)}" in rows[0][9]
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[2:4])
    assert "\n3\tthe garden\t" in to_conllu(doc)


def test_offsets_point_at_a_broken_word_and_not_at_a_later_whole_one(segmenter):
    text = "The gar-\nden has a garden."
    (spans,) = token_spans(Text(1, text), sentences_of(WordLayout(segmenter.tokenizer(text))))
    assert [text[slice(*span)] for span in spans] == ["The", "gar-\nden", "has", "a", "garden", "."]


@pytest.mark.parametrize(
    ("language", "text", "is_one_word"),
    [
        ("en", "govern-\nment", True),
        ("en", "GOVERN-\nMENT", True),
        ("en", "some-\nthing", True),
        ("en", "well-\nmade", False),
        ("en", "anti-\nAmerican", False),
        ("de", "Ein-\nund Ausgang", False),
        ("de", "Haustür-\nschlüssel", True),
        ("en", "self-govern-\nment", True),
        ("fi", "kone-\nja laitekauppa", False),
        ("hi", "सरका-\nरी", True),
        ("ja", "東京-\n大阪", False),
        ("ru", "прави-\nтельство", True),
    ],
)
def test_a_hyphen_that_belongs_to_the_words_stays(language, text, is_one_word):
    vocabulary, conjunction = (
        Vocabulary(),
        [Sentence([Word("ja", upos="CCONJ")] * 2, language="fi")],
    )
    vocabulary.learn(conjunction, {"fi": []}, {})
    assert bool([*breaks_in_words(text, language, vocabulary)]) == is_one_word


def cuts_of(text):
    if not text:
        yield []
    for size in range(1, len(text) + 1):
        yield from ([text[:size], *rest] for rest in cuts_of(text[size:]))


letters = st.text("一二三", min_size=1, max_size=3)


@given(st.dictionaries(letters, st.integers(1, 999), min_size=1), st.text("一二三", max_size=7))
def test_the_dictionarys_cut_is_the_cheapest_of_all(counts, text):
    def cost(word):
        if word in counts:
            return max(1, round(np.log(sum(counts.values()) / counts[word])))
        return 18 if len(word) == 1 else np.inf

    lists, points = WordLists(), points_and_kinds(text)[0]
    lists.add_dictionary(counts, 7)
    pairs = np.zeros((len(text), 2), np.uint32)
    cells = lists.describe(points, np.ones(len(text) + 1, bool), pairs, 7, False)
    starts = [at for at in range(len(text)) if not at or cells[at, 4]]
    found = [text[at : at + cells[at, 5]] for at in starts]
    least = min(sum(map(cost, cut)) for cut in cuts_of(text))
    assert "".join(found) == text and sum(map(cost, found)) == least
    for at in range(len(text)):
        halves = (
            min(sum(map(cost, cut)) for cut in cuts_of(half)) for half in (text[:at], text[at:])
        )
        assert cells[at, 6] == min(sum(halves) - least, 12) // 2
