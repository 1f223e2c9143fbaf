import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from spacy.tokens import Doc

from spacy_lbag.runtime.threads import thread_count

from .. import toy
from ..helpers import TEXT, parse


def test_running_text_gets_sentences_tags_and_trees(parser):
    doc = parser(TEXT)
    assert doc.text == TEXT
    assert [sentence.root.text for sentence in doc.sents] == ["sees", "likes", "finds"]
    assert [(token.text, token.pos_, token.dep_, token.head.text) for token in doc[2:7]] == [
        ("sees", "VERB", "ROOT", "sees"),
        ("the", "DET", "det", "dog"),
        ("dog", "NOUN", "obj", "sees"),
        ("del", "ADP", "case", "river"),
        ("river", "NOUN", "obl", "sees"),
    ]


def test_a_word_without_a_token_is_parsed_too(parser):
    doc = Doc(parser.vocab).from_bytes(parser(TEXT).to_bytes())
    assert parse(doc)[2][4:6] == [("a", "ADP", 7, "case", None), ("a", "DET", 7, "det", None)]


def test_whitespace_is_a_leaf_and_changes_nothing(parser):
    doc = parser("  " + TEXT.replace("sees ", "sees  \t").replace("cat ", "cat\n") + "\n")
    assert parse(doc) == parse(parser(TEXT))
    assert not any(token.head.is_space for token in doc)
    assert len(list(doc.sents)) == 3


@pytest.mark.parametrize("name", ["parser", "ner"])
def test_empty_texts_leave_their_neighbours_alone(request, name):
    nlp = request.getfixturevalue(name)
    texts = ["", "Anna Lee sees Rome.", "", " \n", "Bye", ""]
    docs = list(nlp.pipe(texts))
    assert [doc.text for doc in docs] == texts
    assert list(map(parse, docs)) == [parse(nlp(text)) for text in texts]


def test_given_boundaries_are_honoured(parser):
    doc = Doc(parser.vocab, ["See", "Fig", ".", "2", "now", ".", "Go"])
    doc[3].is_sent_start, doc[4].is_sent_start = False, True
    assert [sentence.start for sentence in parser(doc).sents] == [0, 4, 6]


def test_entities_span_line_breaks_and_respect_preset_ones(ner_path):
    nlp = spacy.load(ner_path)
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": "CITY", "pattern": "Rome", "id": "roma"}])
    doc = nlp("Anna\nLee sees Rome.")
    assert [(ent.text, ent.label_, ent.id_) for ent in doc.ents] == [
        ("Anna\nLee", "PER", ""),
        ("Rome", "CITY", "roma"),
    ]


def test_a_disabled_encoder_is_an_error(parser):
    with pytest.raises(ValueError, match="did not get the 32-wide states"):
        parser(TEXT, disable=["encoder"])


def test_a_component_can_be_sourced_with_its_own_encoder(parser_path, ner):
    source = spacy.load(parser_path)
    text = "Anna Lee sees Rome."
    expected = [token.head.i for token in source(text)]
    source.replace_listeners("encoder", "parser", ["model.tok2vec"])
    host = spacy.blank("xx")
    for name in ner.pipe_names:
        host.add_pipe(name, source=ner)
    host.add_pipe("parser", source=source)
    reloaded = spacy.util.load_model_from_config(host.config).from_bytes(host.to_bytes())
    doc = reloaded(text)
    assert [token.head.i for token in doc] == expected
    assert [ent.text for ent in doc.ents] == ["Anna Lee", "Rome"]


def test_pickling_threads_and_processes_give_the_same_parse(parser):
    expected = parse(parser(TEXT))
    assert parse(pickle.loads(pickle.dumps(parser))(TEXT)) == expected
    with ThreadPoolExecutor(2) as pool:
        assert [parse(doc) for doc in pool.map(parser, [TEXT] * 6)] == [expected] * 6
    docs = parser.pipe([TEXT] * 200, n_process=2, batch_size=100)
    assert [parse(doc) for doc in docs] == [expected] * 200


def test_labels_outlive_a_memory_zone(parser_path):
    nlp = spacy.load(parser_path)
    with nlp.memory_zone():
        expected = parse(nlp(TEXT))
    assert parse(nlp(TEXT)) == expected


def test_a_given_sentence_beyond_the_limit_is_refused(parser):
    with pytest.raises(ValueError, match="2,001 words"):
        parser(Doc(parser.vocab, ["a"] * 2001, sent_starts=[True] + [False] * 2000))


@pytest.mark.parametrize("lang", ["xx", "en"])
def test_noun_chunks_follow_universal_relations_also_after_reloading(parser_path, lang):
    nlp = spacy.load(parser_path, config={"nlp.lang": lang})
    doc = nlp("Anna Lee sees the dog del river.")
    for each in doc, Doc(nlp.vocab).from_bytes(doc.to_bytes()):
        assert [chunk.text for chunk in each.noun_chunks] == ["Anna Lee", "the dog", "river"]


def test_long_texts_are_not_read_far_ahead(full):
    texts = iter([toy.raw_text(200 * thread_count())] * 20)
    first = next(full.pipe(texts, batch_size=1000))
    assert first.has_annotation("DEP") and len(list(texts)) >= 15
