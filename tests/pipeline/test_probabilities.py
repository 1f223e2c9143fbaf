import math

import pytest
import spacy
from spacy.tokens import Doc, DocBin

from spacy_lbag.errors import InputError
from spacy_lbag.pipeline import calibrate
from spacy_lbag.pipeline.readers import examples_of

from .. import toy
from ..helpers import TEXT, examples, parse, shared_pipeline


def with_probabilities(path, *names):
    return spacy.load(path, config={f"components.{name}.probabilities": True for name in names})


@pytest.fixture(scope="module")
def sure(parser_path):
    return with_probabilities(parser_path, "tagger", "parser")


def probabilities(doc):
    by_token = [(token._.head_prob, token._.dep_prob, token._.tag_prob) for token in doc]
    return by_token, [sentence._.tree_prob for sentence in doc.sents]


def test_probabilities_are_coherent_and_change_no_parse(sure, parser):
    doc = sure(TEXT + " sees the the Anna hill")
    assert parse(doc) == parse(parser(doc.text))
    for token in doc:
        assert 0 < token._.dep_prob <= token._.head_prob <= 1 and 0 < token._.tag_prob <= 1
        assert 0 < token.sent._.tree_prob <= token._.head_prob + 1e-9
    assert doc[0].sent._.tree_prob > 0.9 > sure("the the Rome . dog del")[0].sent._.tree_prob


def test_they_survive_bytes_a_docbin_and_processes(sure):
    doc = sure(TEXT)
    stored = DocBin(docs=[doc], store_user_data=True).to_bytes()
    copies = [
        Doc(sure.vocab).from_bytes(doc.to_bytes()),
        *DocBin().from_bytes(stored).get_docs(sure.vocab),
    ]
    assert [probabilities(copy) for copy in copies] == [probabilities(doc)] * 2
    for copy in sure.pipe([TEXT] * 2, n_process=2, batch_size=1):
        assert probabilities(copy)[1] == pytest.approx(probabilities(doc)[1], abs=1e-4)


def test_switched_off_they_leave_nothing_on_the_doc(sure, parser):
    text = "The cat sees Rome."
    assert parser(text).user_data == {} and parser(text)[0]._.head_prob is None
    assert parser(sure(text)).user_data == {}


def test_whitespace_has_none(sure):
    docs = list(sure.pipe(["", " \n", "The  cat sees Rome."]))
    assert [token._.head_prob is None for token in docs[2]] == [t.is_space for t in docs[2]]
    assert docs[1][0]._.tag_prob is None


def test_entities_have_a_probability_and_preset_ones_are_certain(ner_path):
    nlp = with_probabilities(ner_path, "ner")
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "PET", "pattern": "cat"}])
    doc = nlp("Anna Lee sees the cat.")
    person, pet = doc.ents
    assert 0.5 < person._.ent_prob < 1 and person._.ent_prob == doc[1]._.ent_prob
    assert pet._.ent_prob == pytest.approx(1)


def test_all_the_trees_of_three_words_add_up(sure):
    doc = sure("cat dog Rome")
    (parses,) = sure.get_pipe("parser").nbest([doc], 20)
    shares = [each.tree_prob for each in parses]
    assert len(shares) == 9 and shares == sorted(shares, reverse=True)
    assert sum(shares) == pytest.approx(1)
    for each in parses:
        same_head = sum(other.tree_prob for other in parses if other.heads[0] == each.heads[0])
        assert each.head_probs[0] == pytest.approx(same_head)
        assert [head == 0 for head in each.heads] == [name == "root" for name in each.relations]


@pytest.mark.parametrize("loss", ["single", "global_nproj_hinge"])
def test_scores_are_not_passed_off_as_probabilities(loss):
    nlp = shared_pipeline()
    model = {"tok2vec": {"@architectures": "spacy_lbag.Listener.v1"}, "loss": loss}
    nlp.add_pipe("lbag_parser", config={"model": model, "probabilities": True})
    nlp.initialize(lambda: examples(nlp))
    with pytest.warns(UserWarning, match="not probabilities"):
        assert nlp(TEXT)[0]._.head_prob is None
    calibrate(nlp, examples(nlp))
    assert 0 < nlp(TEXT)[0]._.head_prob < 1
    nlp.update(examples(nlp))
    with pytest.raises(InputError, match="not probabilities"):
        nlp.get_pipe("lbag_parser").nbest([], 2)


def test_calibration_lowers_a_confidence_that_the_data_do_not_bear_out(parser_path):
    nlp = with_probabilities(parser_path, "tagger", "parser")
    sentences = toy.sentences(100, seed=5)
    for sentence in sentences[::2]:
        for word in sentence.words:
            word.upos = "PUNCT" if word.upos == "VERB" else "VERB"
    calibrate(nlp, examples_of(nlp.vocab, sentences))
    doc = nlp(TEXT)
    assert math.fsum(token._.tag_prob for token in doc) / len(doc) == pytest.approx(0.5, abs=0.05)
    assert min(token._.head_prob for token in doc) > 0.9
