"""Decoding under what the user has fixed on a Doc."""

import numpy as np
import pytest
import spacy
from spacy.attrs import SENT_START
from spacy.tokens import Doc, Span

from spacy_lbag.errors import InputError
from spacy_lbag.runtime.trees import DECODERS

TEXT = "The cat sees the dog. Anna Lee likes Rome."


@pytest.fixture
def keeping(parser_path):
    return spacy.load(parser_path, config={"components.parser.keep": True})


def arcs(doc):
    return [(token.head.i, token.dep_) for token in doc]


def partly_parsed(nlp, *given):
    doc = nlp.make_doc(TEXT)
    for index, head, label in given:
        doc[index].dep_ = label
        if head is not None:
            doc[index].head = doc[head]
    return doc


@pytest.mark.parametrize("decoder", DECODERS)
def test_given_arcs_and_labels_stay_and_the_rest_is_completed(keeping, decoder):
    keeping.get_pipe("parser").decoder = decoder
    given = (4, 2, "never-trained"), (1, None, "obj"), (6, 7, "")
    doc = keeping(partly_parsed(keeping, *given))
    assert [sentence.start for sentence in doc.sents] == [0, 6]
    assert arcs(doc)[:6] == [
        (1, "det"), (2, "obj"), (2, "ROOT"), (4, "det"), (2, "never-trained"), (2, "punct"),
    ]  # fmt: skip
    assert doc[6].head.i == 7 and doc[6].dep_ and doc[8].dep_ == "ROOT"


def test_a_stored_half_parsed_doc_is_completed_the_same(keeping):
    doc = partly_parsed(keeping, (4, 2, "obl"), (1, None, "obj"), (8, None, "ROOT"))
    assert arcs(keeping(Doc(keeping.vocab).from_bytes(doc.to_bytes()))) == arcs(keeping(doc))


def test_an_arc_across_a_given_boundary_is_named(keeping):
    doc = keeping(partly_parsed(keeping, (8, 2, "parataxis")))
    doc.from_array([SENT_START], np.array([token.i in (0, 6) for token in doc], np.uint64))
    with pytest.raises(InputError, match=r"between '.+' and '.+': they are in different"):
        keeping(doc)


def test_arcs_are_replaced_unless_kept(parser):
    doc = partly_parsed(parser, (4, 1, "obl"), (0, None, "ROOT"))
    assert arcs(parser(doc)) == arcs(parser(TEXT))


def test_a_given_arc_joins_what_the_rules_would_split(keeping):
    doc = keeping(partly_parsed(keeping, (8, 2, "parataxis")))
    assert len(list(doc.sents)) == 1 and doc[8].head.i == 2


def test_two_given_roots_make_two_sentences(keeping):
    doc = keeping(partly_parsed(keeping, (1, None, "ROOT"), (4, None, "ROOT"), (3, 4, "det")))
    assert [sentence.root.i for sentence in doc.sents] == [1, 4, 8]


def test_impossible_arcs_are_named(keeping):
    doc = Doc(keeping.vocab, ["cat", "dog", "sees"], heads=[1, 0, 2], deps=["obj", "obj", ""])
    with pytest.raises(InputError, match="cycle: 1 'cat' -> 2 'dog' -> 1 'cat'"):
        keeping(doc)
    keeping.get_pipe("parser").decoder = "eisner"
    with pytest.raises(InputError, match=r"no projective tree has the arcs of 2 'cat'"):
        keeping(partly_parsed(keeping, (0, 2, "det"), (1, 4, "obj")))


def test_a_label_on_the_only_possible_root_is_refused(keeping):
    with pytest.raises(InputError, match="label obj of 'Rome'"):
        keeping(Doc(keeping.vocab, ["Rome"], heads=[0], deps=["obj"]))


def test_an_arc_freed_on_a_parsed_doc_is_found_again(keeping):
    doc = keeping(TEXT)
    expected = arcs(doc)
    doc[3].head, doc[3].dep_ = doc[3], ""
    assert arcs(keeping(doc)) == expected


def test_setting_a_head_leaves_distant_boundaries_alone(parser):
    doc = parser.make_doc(TEXT)
    for token in doc[1:]:
        token.is_sent_start = False
    doc[0].head = doc[1]
    assert len(list(parser(doc).sents)) == 1


def test_greedy_never_reaches_a_doc(keeping):
    with pytest.raises(InputError, match="may give no tree"):
        keeping.get_pipe("parser").decoder = "greedy"


def test_preset_and_blocked_entities_stay_but_an_o_binds_nothing(ner):
    doc = ner.make_doc("Anna Lee sees Rome. Omar Khan likes Oslo.")
    doc.set_ents([Span(doc, 3, 4, "PER", kb_id="Q220")], blocked=[doc[8:9]])
    assert [(ent.text, ent.label_, ent.kb_id_) for ent in ner(doc).ents] == [
        ("Anna Lee", "PER", ""),
        ("Rome", "PER", "Q220"),
        ("Omar Khan", "PER", ""),
    ]
