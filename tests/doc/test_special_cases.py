"""What users fix by hand: special cases of the tokenizer, and texts that are one sentence."""

import pickle

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

CASES = {"gimme": "gim|me", "C++": "C++", "del": "del", "New York": "New York", "a.b": "a.|b"}


def with_cases(nlp):
    for text, pieces in CASES.items():
        nlp.tokenizer.add_special_case(text, [{"ORTH": each} for each in pieces.split("|")])
    return nlp


@pytest.fixture(scope="module", params=[True, False], ids=["learned", "rules"])
def nlp(parser_path, request):
    return with_cases(spacy.load(parser_path, config={"nlp.tokenizer.learn": request.param}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(gimme) C++.", "(|gim|me|)|C++|."),
        ("gimmes del river", "gimmes|del|river"),
        ("New York  sees New Yorkers", "New York| |sees|New|Yorkers"),
        ("a.b, gimme gimme", "a.|b|,|gim|me|gim|me"),
    ],
)
def test_a_case_counts_where_it_is_whole_tokens(nlp, text, expected):
    doc = nlp(text)
    assert [token.text for token in doc] == expected.split("|") and not doc._.multiword_tokens


@given(st.lists(st.sampled_from([*CASES, *" \n.+éà", "dog"])).map("".join))
def test_no_character_is_lost_and_each_token_is_explained(nlp, text):
    doc = nlp.make_doc(text)
    assert doc.text == text
    explained = [token for _, token in nlp.tokenizer.explain(text)]
    assert explained == [token.text for token in doc if not token.is_space]


def test_cases_and_their_norms_are_saved(parser_path, tmp_path):
    nlp = spacy.load(parser_path)
    assert nlp.tokenizer.explain("del river") == [("MULTIWORD", "del"), ("LEARNED", "river")]
    nlp.tokenizer.add_special_case("gimme", [{"ORTH": "gim", "NORM": "give"}, {"ORTH": "me"}])
    with pytest.raises(ValueError, match="E997"):
        nlp.tokenizer.add_special_case("lemme", [{"ORTH": "let"}, {"ORTH": "me"}])
    nlp.to_disk(tmp_path)
    for other in spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp)):
        assert [token.norm_ for token in other("gimme lemme")] == ["give", "me", "lemme"]
        assert other.tokenizer.explain("gimme") == [("SPECIAL-1", "gim"), ("SPECIAL-2", "me")]


def test_splitting_can_be_turned_off(parser, parser_path):
    text = "The cat sees Rome. The dog likes Oslo.\n\nThe bird finds the cat."
    nlp = spacy.load(parser_path, config={"components.senter.split": False})
    assert [len(list(each(text).sents)) for each in (parser, nlp)] == [3, 1]
    doc = nlp.make_doc(text)
    doc[5].is_sent_start = True
    assert [each.start for each in nlp(doc).sents] == [0, 5]
