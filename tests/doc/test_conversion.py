import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from spacy_lbag.corpus.sentence import Sentence, Token, Word, find_tree_fault
from spacy_lbag.doc.annotated import read_annotated
from spacy_lbag.doc.conversion import annotated_doc, sentences_of
from spacy_lbag.doc.examples import aligned_sentences
from spacy_lbag.doc.layout import WordLayout
from spacy_lbag.jobs.convert import convert

pytestmark = pytest.mark.slow

VOCAB = spacy.blank("xx").vocab


def essentials(sentence):
    words = [(w.form, w.upos, w.head, w.relation, w.entity) for w in sentence.words]
    return sentence.text, sentence.multiwords, words


@st.composite
def sentences(draw):
    sentence = Sentence([])
    for surface, count in draw(
        st.lists(
            st.tuples(st.text("abÀ", min_size=1, max_size=3), st.integers(1, 3)),
            min_size=1,
            max_size=5,
        )
    ):
        forms = [surface] if count == 1 else [draw(st.text("aB", min_size=1)) for _ in range(count)]
        if count > 1:
            sentence.multiwords.append(Token(surface, len(sentence), len(sentence) + count))
        sentence.words += [
            Word(form, False, upos=draw(st.sampled_from(["NOUN", "own"]))) for form in forms
        ]
        sentence.words[-1].space_after = draw(st.booleans())
    order = draw(st.permutations(range(len(sentence))))
    for rank, index in enumerate(order):
        word = sentence.words[index]
        word.head = draw(st.sampled_from(order[:rank])) + 1 if rank else 0
        word.relation = "obl:x" if rank else "root"
    return sentence


@given(sentences())
def test_any_sentence_survives_a_docbin_and_its_tokens_form_a_tree(sentence):
    stored = DocBin(docs=[annotated_doc(VOCAB, sentence)], store_user_data=True).to_bytes()
    (doc,) = DocBin(store_user_data=True).from_bytes(stored).get_docs(VOCAB)
    assert doc.text == sentence.text
    assert (
        find_tree_fault([0 if token.head == token else token.head.i + 1 for token in doc]) is None
    )
    assert [essentials(each) for each in sentences_of(WordLayout(doc))] == [essentials(sentence)]


@pytest.mark.parametrize("heads", [[2, 0, None], [None, 0, 2], [None, 3, 0]])
def test_missing_heads_stay_missing_in_one_sentence(write, tmp_path, heads):
    rows = [
        f"{n}\tw\t_\tX\t_\t_\t{'_' if h is None else h}\t_\t_\t_\n" for n, h in enumerate(heads, 1)
    ]
    convert(write("".join(rows)), tmp_path / "out.spacy")
    (sentence,) = read_annotated(tmp_path / "out.spacy")
    assert [word.head for word in sentence.words] == heads


@pytest.mark.parametrize(
    "name",
    [
        "UniversalDependencies/UD_Italian-ParTUT/r2.4/*dev.conllu",
        "UniversalDependencies/UD_Czech-CLTT/r2.4/*train.conllu",
        "mpsilfve/*/*/data/*dev.csv",
    ],
)
def test_real_corpora_survive_conversion(corpora, tmp_path, name):
    path = next(corpora.glob(name))
    convert(path, tmp_path / "out.spacy")
    converted = read_annotated(tmp_path / "out.spacy")
    assert list(map(essentials, converted)) == list(map(essentials, read_annotated(path)))


def test_differently_cut_words_get_no_supervision():
    gold = Doc(
        VOCAB,
        ["Re-read", "it", "now"],
        heads=[0, 0, 1],
        deps=["ROOT", "obj", "dep"],
        ents=["B-X", "B-Y", "O"],
    )
    predicted = Doc(VOCAB, ["Re", "-", "read", "it", "now"], [False, False, True, True, True])
    (sentence,) = aligned_sentences(Example(predicted, gold), WordLayout(predicted))
    found = [(word.head, word.relation, word.entity) for word in sentence.words]
    assert found == [(None, None, None)] * 3 + [(None, None, "U-Y"), (4, "dep", "O")]


@pytest.mark.parametrize(
    "expected",
    [
        ["One.", "Two!", "Three?"],
        ["एक है।", "दो है।"],
        ["He left.", '"Why?" she asked.', "(Nobody knew.)", "Well... no."],
        ["Title\n\n", "Text on\ntwo lines."],
    ],
)
def test_rules_split_running_text(expected):
    doc = spacy.blank("en")(" ".join(expected).replace("\n ", "\n"))
    found = ["".join(words) for words in WordLayout(doc).sentences()]
    assert found == ["".join(sentence.split()) for sentence in expected]
