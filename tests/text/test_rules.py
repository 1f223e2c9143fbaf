"""What holds in any language, whatever the treebank: here a toy one that shows none of it."""

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_lbag.corpus.spelling import visible
from spacy_lbag.doc.tokenizer import build_tokenizer
from spacy_lbag.storage.versions import migrated
from spacy_lbag.text.training_text import AuxiliaryText
from spacy_lbag.text.vocabulary import NEVER, Vocabulary, is_listed

from .. import toy

pytestmark = pytest.mark.slow


def pipeline(auxiliary_text=None):
    nlp = spacy.blank("xx")
    nlp.tokenizer = build_tokenizer()(nlp)
    treebank = toy.sentences(120)
    for sentence in treebank:
        sentence.language = "en"
        sentence.words[-2].space_after = False
    nlp.tokenizer.learn(treebank, auxiliary_text)
    nlp.add_pipe("lbag_senter").learn(treebank, nlp, auxiliary_text)
    return nlp


@pytest.fixture(scope="module")
def nlp():
    return pipeline()


def sentences(doc):
    return [each.text.strip() for each in doc.sents]


@pytest.mark.parametrize(
    "marked",
    [
        "We thanked Prof. Miller for it.",
        "As Jones et al. (2020) showed, it works.",
        "It began on 17. 11. 1989 in Prague.",
        "See odst. 2 of the law.",
        "Karel IV. founded it.",
        '"Where is it?" Anna asked.',
        '"Stop!"|The bus drove on.',
        "It floods in spring.[4]|Farmers wait.",
        "It opened in 1932.[12][13]|It stands.",
        '"Stop!" John Smith said to her.',
        "It is rare.¹|Bees like it.",
        "He paused . . . and then he left.",
        "II. János Pál came.",
        "I waited…|Nobody came.",
        "The dogs barked.\u200b|The cats ran.",
    ],
)
def test_sentences_in_a_line(nlp, marked):
    assert sentences(nlp(marked.replace("|", " "))) == marked.split("|")


@pytest.mark.parametrize(
    "text",
    [
        "- we sell bread\n- we deliver\n- we take cards",
        "1. Heat the oven\n2. Mix the flour\n3. Bake it",
        "You need:\r\na) flour\r\nb) milk",
        "Ingredients\n2 eggs\n100 g flour",
        "서론\n이 논문은 짧다.",
        "Opening hours\nThe shop opens at nine.",
    ],
)
def test_items_and_headings_end_with_their_lines(nlp, text):
    assert sentences(nlp(text)) == text.splitlines()


def test_a_wrapped_line_is_no_heading(nlp):
    text = "The old farmer who lives behind the hill sold his horse to\nAnna last spring."
    assert sentences(nlp(text)) == [text]


def test_raw_text_teaches_abbreviations(nlp):
    text, lesson = "The cat sees Kapo. Rome.", "We met Kapo. Smith and then Kapo. Jones there."
    assert len(sentences(nlp(text))) == 2
    assert sentences(pipeline(AuxiliaryText(paragraphs={"en": [lesson] * 3}))(text)) == [text]


@pytest.mark.parametrize(
    "tokens",
    [
        "„|cats|“|,",
        "«|cats|»",
        "「|cats|」",
        "land|—|France|—|voted",
        "(|report.pdf|)|.",
        "yle.fi|,",
        "Report.PDF|,",
        "отчёт.pdf|,",
        "C:\\Users\\me\\a.txt|,",
        "/usr/bin/env|,",
        "2024-01-15T10:30:00Z|,",
        "https://example.org/wiki/Mercury_(planet)|.",
        "(|https://example.org/a?b=1|)",
        "anna.b@example.org|.",
    ],
)
def test_marks_stand_alone_and_addresses_whole(nlp, tokens):
    assert nlp.tokenizer.analyse(f"See {tokens.replace('|', '')} now").tokens[1:-1] == tokens.split(
        "|"
    )


@given(
    st.lists(st.tuples(st.integers(0, 60), st.sampled_from("\xad\u200b\u200e\ufeff")), max_size=5)
)
def test_invisible_characters_change_no_cut(nlp, insertions):
    plain = text = "The cat sees Rome. A dog (old) sees Anna, too."
    for place, character in insertions:
        text = text[:place] + character + text[place:]
    doc = nlp(text)
    assert doc.text == text
    assert [[visible(token.text) for token in each] for each in doc.sents] == [
        [token.text for token in each] for each in nlp(plain).sents
    ]


@given(st.text('aB1. \n\xad\u200b\u0301[]()-"?…中', max_size=30))
def test_any_text_is_kept_whole(nlp, text):
    assert nlp(text).text == text


@pytest.mark.parametrize(
    ("word", "language", "expected"),
    [
        ("bzw", "de", True),
        ("bzw", "gsw", True),
        ("bzw", "en", False),
        ("Univ.Prof", "sv", True),
        ("тыс", "ru", True),
        ("քաղաքում", "hy", False),
    ],
)
def test_listed_abbreviations(word, language, expected):
    assert is_listed(word, language) == expected


def test_a_stored_vocabulary_keeps_the_abbreviations_that_it_was_trained_with():
    description, arrays = Vocabulary().stored()
    assert Vocabulary.from_stored(description | arrays).abbreviates("քաղաքում", "hy") == NEVER
    del description["all_listed"]
    description = migrated("token splitter", 3, description)
    assert Vocabulary.from_stored(description | arrays).abbreviates("քաղաքում", "hy") != NEVER
