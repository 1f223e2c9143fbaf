import pytest
import spacy
from spacy.tokens import Doc

from spacy_lbag.doc.noun_chunks import noun_chunks

VOCAB = spacy.blank("xx").vocab


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            "Cats NOUN 1 nsubj, chase VERB 1 ROOT, mice NOUN 1 obj, in ADP 4 case, "
            "barns NOUN 1 obl",
            ["Cats", "mice", "barns"],
        ),
        (
            "Ann PROPN 5 nmod:poss, Lee PROPN 0 flat, 's PART 0 case, very ADV 4 advmod, "
            "old ADJ 5 amod, dog NOUN 5 ROOT, of ADP 7 case, Rome PROPN 5 nmod",
            ["Ann Lee 's very old dog", "Rome"],
        ),
        (
            "è AUX 2 cop, la DET 2 det, casa NOUN 2 ROOT, rossa ADJ 2 amod, e CCONJ 5 cc, "
            "lui PRON 2 conj",
            ["la casa rossa", "lui"],
        ),
        (
            "el DET 1 det, Banco PROPN 1 ROOT, Santander PROPN 1 appos, de ADP 4 case, "
            "Madrid PROPN 1 nmod",
            ["el Banco Santander", "Madrid"],
        ),
        ("the DET 2 det, [ PUNCT 2 punct, server NOUN 2 ROOT, ] PUNCT 2 punct", ["server"]),
        (
            "a DET 4 det, ( PUNCT 2 punct, new ADJ 4 amod, ) PUNCT 2 punct, car NOUN 4 ROOT",
            ["a ( new ) car"],
        ),
    ],
)
def test_chunks_are_nominals_with_their_adjoining_modifiers(rows, expected):
    words, tags, heads, deps = map(
        list, zip(*(row.split() for row in rows.split(", ")), strict=True)
    )
    doc = Doc(VOCAB, words, pos=tags, heads=list(map(int, heads)), deps=deps)
    assert [doc[start:end].text for start, end, _ in noun_chunks(doc)] == expected


def test_without_tags_the_relations_show_the_nominals():
    doc = Doc(VOCAB, ["The", "cats", "sleep"], heads=[1, 2, 2], deps=["det", "nsubj", "ROOT"])
    assert [chunk[:2] for chunk in noun_chunks(doc)] == [(0, 2)]


def test_bare_modifiers_and_prefixes_belong_to_a_chunk_in_a_script_without_spaces():
    doc = Doc(
        VOCAB,
        ["我", "姐姐", "买", "一", "家", "小", "公司"],
        spaces=[False] * 7,
        pos=["PRON", "NOUN", "VERB", "NUM", "NOUN", "PART", "NOUN"],
        heads=[1, 2, 2, 4, 6, 6, 2],
        deps=["nmod", "nsubj", "ROOT", "nummod", "clf", "case", "obj"],
    )
    assert [doc[start:end].text for start, end, _ in noun_chunks(doc)] == ["我姐姐", "一家小公司"]
