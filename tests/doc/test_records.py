"""Contractions and languages on a Doc, and on its copies."""

import json
import pickle
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.lang.lex_attrs import LEX_ATTRS
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from spacy.vocab import Vocab

from spacy_lbag import to_conllu
from spacy_lbag.corpus.entities import Entity, tags_of
from spacy_lbag.corpus.sentence import Sentence, Token, Word, find_tree_fault
from spacy_lbag.doc.conversion import annotated_doc, plain_doc, sentences_of
from spacy_lbag.doc.examples import aligned_sentences
from spacy_lbag.doc.layout import WordLayout
from spacy_lbag.doc.multiwords import slice_surface

VOCAB = spacy.blank("xx").vocab
COPIES = {
    "DocBin": lambda doc: next(
        DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(Vocab(LEX_ATTRS))
    ),
    "json": lambda doc: Doc(Vocab(LEX_ATTRS)).from_json(json.loads(json.dumps(doc.to_json()))),
    "from_docs": lambda doc: Doc.from_docs([doc]),
    "as_doc": lambda doc: doc[:].as_doc(),
    "sentences": lambda doc: Doc.from_docs([sentence.as_doc() for sentence in doc.sents]),
    "bytes": lambda doc: Doc(doc.vocab).from_bytes(doc.to_bytes()),
    "pickle": lambda doc: pickle.loads(pickle.dumps(doc)),
}
ODD_TEXT = st.text("abcÀ|=,;/~*%:+&_", min_size=1, max_size=6)


@st.composite
def sentences(draw):
    sentence = Sentence([], language=draw(st.sampled_from(["de", "pt", "he", ""])))
    for _ in range(draw(st.integers(1, 4))):
        forms = draw(st.lists(ODD_TEXT, min_size=1, max_size=3))
        if len(forms) > 1:
            surface = draw(st.just("".join(forms)) | ODD_TEXT)
            sentence.multiwords.append(Token(surface, len(sentence), len(sentence) + len(forms)))
        for form in forms:
            word = Word(form, lemma=draw(st.just(form + "x") | ODD_TEXT), xpos=draw(ODD_TEXT))
            word.upos = draw(st.sampled_from(["NOUN", "ADP"]))
            word.features = draw(st.sampled_from(["", "Case=Acc,Dat|Number[psor]=Sing"]))
            sentence.words.append(word)
    order = draw(st.permutations(range(len(sentence))))
    for rank, index in enumerate(order):
        word = sentence.words[index]
        word.head = draw(st.sampled_from(order[:rank])) + 1 if rank else 0
        word.relation = draw(st.sampled_from(["obl:arg", "det"])) if rank else "root"
    edges = sorted(draw(st.sets(st.integers(0, len(sentence)))))
    entities = [
        Entity(start, end, label)
        for start, end in pairwise(edges)
        if (label := draw(st.sampled_from(["", "LOC", "ORG"])))
    ]
    for word, tag in zip(sentence.words, tags_of(entities, len(sentence)), strict=True):
        word.entity = tag
    return sentence


def essentials(sentence):
    names = "form", "lemma", "upos", "xpos", "features", "head", "relation", "entity"
    words = [[word.get(name) or None for name in names] for word in sentence.words]
    return sentence.language, sentence.text, sentence.multiwords, words


def read(doc):
    return sentences_of(WordLayout(doc))


def italian():
    """`casa della Repubblica`, in which the entity is `la Repubblica`."""
    words = [
        Word("casa", upos="NOUN", head=0, relation="root", entity="O"),
        Word("di", upos="ADP", head=4, relation="case", entity="O"),
        Word("la", lemma="il", upos="DET", head=4, relation="det", entity="B-ORG"),
        Word("Repubblica", upos="PROPN", head=1, relation="nmod", entity="L-ORG"),
    ]
    return Sentence(words, [Token("della", 1, 3)], language="it")


@given(
    st.lists(sentences(), min_size=1, max_size=2), st.lists(st.sampled_from([*COPIES]), max_size=4)
)
def test_words_and_languages_outlive_any_chain_of_copies(originals, chain):
    doc = Doc.from_docs([annotated_doc(VOCAB, each) for each in originals], exclude=["user_data"])
    for name in chain:
        doc = COPIES[name](doc)
    assert [*map(essentials, read(doc))] == [*map(essentials, originals)]


@given(sentences(), st.data())
def test_a_copy_of_any_span_has_its_language_and_no_cycle(sentence, data):
    doc = annotated_doc(VOCAB, sentence)
    start = data.draw(st.integers(0, len(doc) - 1))
    copy = doc[start : data.draw(st.integers(start + 1, len(doc)))].as_doc()
    assert copy._.lang == (sentence.language or None)
    assert not any(find_tree_fault([w.head or None for w in each.words]) for each in read(copy))


@pytest.mark.parametrize(
    ("surface", "forms", "tokens"),
    [
        ("zum", "zu dem", "zum"),
        ("della", "di la", "della"),
        ("dell\u2019", "di l'", "dell\u2019"),
        ("ao", "a o", "ao"),
        ("στην", "σ την", "στην"),
        ("kdybych", "když bych", "kdybych"),
        ("בבית", "ב ה_ בית", "בבית"),
        ("והבית", "ו ה בית", "ו ה בית"),
        ("I'm", "I 'm", "I 'm"),
        ("don\u2019t", "do n't", "do n\u2019t"),
        ("Dámelo", "Da me lo", "Dá me lo"),
        ("da\u0301me", "da me", "da\u0301 me"),
        ("disse-lhe", "disse lhe", "disse -lhe"),
        ("fazê-lo", "fazer lo", "fazê -lo"),
        ("evdeydi", "evde ydi", "evde ydi"),
    ],
)
def test_only_real_slices_are_tokens(surface, forms, tokens):
    assert slice_surface(surface, forms.split()) == tokens.split()


def test_a_contraction_shows_its_head_word_wherever_that_stands():
    words = [
        Word("ב", lemma="ב", upos="ADP", head=3, relation="case"),
        Word("ה_", lemma="ה", upos="DET", head=3, relation="det"),
        Word("בית", lemma="בית", upos="NOUN", features="Number=Sing", head=0, relation="root"),
    ]
    (token,) = annotated_doc(VOCAB, Sentence(words, [Token("בבית", 0, 3)]))
    assert (token.lemma_, token.pos_, token.dep_) == ("בית", "NOUN", "ROOT")
    assert token._.feats == "Number=Sing" and token.morph.get("Number") == ["Sing"]
    assert [word.pos for word in token._.words] == ["ADP", "DET", "NOUN"]


def test_a_contraction_is_in_the_entity_of_its_head_word_and_edits_count():
    doc = annotated_doc(VOCAB, italian())
    assert [entity.text for entity in doc.ents] == ["Repubblica"]
    assert [word.entity for word in read(doc)[0].words] == ["O", "O", "B-ORG", "L-ORG"]
    doc.ents, doc[1].lemma_ = [], "edited"
    (sentence,) = read(doc)
    assert [word.entity for word in sentence.words] == ["O"] * 4
    assert [word.lemma for word in sentence.words[1:3]] == ["edited", "il"]


def test_setting_features_loses_neither_language_nor_words():
    doc = annotated_doc(VOCAB, italian())
    doc[1].set_morph("Foreign=Yes")
    assert (doc[1]._.lang, doc[1]._.feats, len(doc[1]._.words)) == ("it", "Foreign=Yes", 2)


def test_a_split_contraction_is_plain_tokens():
    doc = annotated_doc(VOCAB, italian())
    with doc.retokenize() as retokenizer:
        retokenizer.split(doc[1], ["del", "la"], heads=[doc[2], doc[2]])
    assert read(doc)[0].forms == ["casa", "del", "la", "Repubblica"] and doc[2]._.lang == "it"


def test_new_words_add_no_values_of_morph():
    def morph(stem):
        words = [Word("li", lemma="li"), Word(f"al{stem}", lemma=stem)]
        return str(annotated_doc(VOCAB, Sentence(words, [Token(f"ll{stem}", 0, 2)]))[0].morph)

    assert morph("bayt") == morph("qasr")


def test_entities_by_characters_reach_the_words_of_a_contraction():
    doc = plain_doc(VOCAB, italian())
    for span, tags in ((5, 21), "O B-X I-X L-X"), ((11, 21), "O O O U-X"):
        example = Example.from_dict(doc, {"entities": [(*span, "X")]})
        (sentence,) = aligned_sentences(example, WordLayout(doc))
        assert [word.entity for word in sentence.words] == tags.split()


def test_a_doc_has_its_extensions_when_unpickled_in_a_new_process():
    program = "import pickle, sys; d = pickle.load(sys.stdin.buffer)\n"
    program += "print(d._.lang, d[1]._.words[1].text)"
    stored = pickle.dumps(annotated_doc(VOCAB, italian()))
    assert subprocess.check_output([sys.executable, "-c", program], input=stored).split() == [
        b"it",
        b"la",
    ]


@pytest.mark.parametrize("name", [None, *COPIES])
def test_docs_that_version_0_2_stored_read_whole(name):
    path = Path(__file__).with_name("stored_by_0_2.spacy")
    docs = [*DocBin().from_disk(path).get_docs(VOCAB)]
    assert [doc._.lang for doc in docs] == ["de", "pt", "es", "it", "en"]
    docs = [*map(COPIES[name], docs)] if name else docs
    assert to_conllu(docs) == path.with_suffix(".conllu").read_text("utf-8")
