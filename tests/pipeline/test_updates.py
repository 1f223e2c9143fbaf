import pytest
import spacy
import torch
from spacy.training import Example

from spacy_lbag.corpus.sentence import Sentence, Token, Word
from spacy_lbag.errors import InputError
from spacy_lbag.nn.storage import encoder_to_bytes
from spacy_lbag.pipeline.models.shim import shim_of
from spacy_lbag.pipeline.models.spacy_loops import build_optimizer
from spacy_lbag.pipeline.readers import examples_of

from .. import toy
from ..helpers import ENCODER, examples, shared_pipeline

pytestmark = pytest.mark.slow


def weights(nlp, name):
    return torch.nn.utils.parameters_to_vector(
        shim_of(nlp.get_pipe(name).model).module.parameters()
    )


@pytest.mark.parametrize(
    ("factory", "score"),
    [("lbag_tagger", "pos_acc"), ("lbag_parser", "dep_las"), ("lbag_ner", "ents_f")],
)
def test_each_component_learns_in_a_blank_pipeline_with_thincs_optimizer(factory, score):
    nlp = spacy.blank("en")
    nlp.add_pipe(factory)
    optimizer = nlp.initialize(lambda: examples(nlp))
    for _ in range(40):
        nlp.update(examples(nlp), sgd=optimizer)
    assert nlp.evaluate(examples(nlp))[score] > 0.9


def test_a_head_learns_on_spacys_own_tok2vec():
    nlp = spacy.blank("xx")
    nlp.add_pipe("tok2vec")
    listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": 96}
    nlp.add_pipe("lbag_tagger", config={"model": {"tok2vec": listener}})
    optimizer = nlp.initialize(lambda: examples(nlp))
    for _ in range(20):
        nlp.update(examples(nlp), sgd=optimizer)
    assert nlp.evaluate(examples(nlp))["pos_acc"] > 0.85


@pytest.mark.parametrize("frozen", [[], ["lbag_parser"]])
def test_the_encoder_learns_from_its_listeners_even_if_the_last_is_frozen(frozen):
    nlp = shared_pipeline("lbag_tagger", "lbag_parser")
    optimizer = nlp.initialize(lambda: examples(nlp), sgd=build_optimizer())
    before = weights(nlp, "encoder")
    for _ in range(2):
        nlp.update(examples(nlp), sgd=optimizer, exclude=frozen, drop=0.1)
    assert not torch.equal(weights(nlp, "encoder"), before)


def test_a_head_learns_on_a_frozen_encoder():
    nlp = shared_pipeline("lbag_ner")
    optimizer = nlp.initialize(lambda: examples(nlp), sgd=build_optimizer())
    encoder, head = weights(nlp, "encoder"), weights(nlp, "lbag_ner")
    nlp.update(examples(nlp), sgd=optimizer, exclude=["encoder"], annotates=["encoder"])
    assert torch.equal(weights(nlp, "encoder"), encoder)
    assert not torch.equal(weights(nlp, "lbag_ner"), head)


def test_a_head_without_annotation_stays_as_it_is():
    nlp = shared_pipeline("lbag_parser", "lbag_ner")
    optimizer = nlp.initialize(lambda: examples(nlp), sgd=build_optimizer())
    nlp.update(examples(nlp), sgd=optimizer)
    parser, ner = weights(nlp, "lbag_parser"), weights(nlp, "lbag_ner")
    example = Example.from_dict(nlp.make_doc("Anna sees Rome"), {"entities": [(0, 4, "PER")]})
    nlp.update([example], sgd=optimizer)
    assert torch.equal(weights(nlp, "lbag_parser"), parser)
    assert not torch.equal(weights(nlp, "lbag_ner"), ner)


def test_the_encoder_learns_from_the_second_word_of_a_contraction():
    nlp = shared_pipeline("lbag_tagger", "lbag_parser")
    nlp.initialize(lambda: examples(nlp))
    sentence = Sentence([Word("de"), Word("el", upos="DET")], [Token("del", 0, 2)])
    torch.nn.init.normal_(nlp.get_pipe("lbag_tagger").head.output.weight)
    nlp.update([*examples_of(nlp.vocab, [sentence])], sgd=False)
    parameters = shim_of(nlp.get_pipe("encoder").model).module.parameters()
    assert any(each.grad is not None and each.grad.any() for each in parameters)


def test_spacys_loop_teaches_and_scores_features_without_the_records():
    nlp, sentences = shared_pipeline("lbag_fine_tagger", "lbag_morphologizer"), toy.sentences(20)
    for sentence in sentences:
        sentence.language = "es"
        for word in sentence.words:
            word.xpos, word.features = word.upos[:2], "Person=3" * (word.upos == "VERB")
    optimizer = nlp.initialize(lambda: examples_of(nlp.vocab, sentences))
    assert not any("_lang" in label for label in nlp.get_pipe("lbag_morphologizer").labels)
    for _ in range(40):
        nlp.update([*examples_of(nlp.vocab, sentences)], sgd=optimizer)
    assert nlp.evaluate([*examples_of(nlp.vocab, sentences)])["morph_acc"] > 0.95


def test_empty_docs_do_not_change_the_loss():
    nlp = shared_pipeline(
        "lbag_tagger",
        "lbag_parser",
        "lbag_ner",
        encoder={**ENCODER, "unknown_prob": 0.0, "mask_prob": 0.0, "blur_prob": 0.0},
    )
    nlp.initialize(lambda: examples(nlp))
    empty = [Example.from_dict(nlp.make_doc(text), {}) for text in ("", " \n")]
    assert set(nlp.update(empty, sgd=False).values()) == {0}
    expected = nlp.update(examples(nlp), sgd=False)
    assert nlp.update([*empty, *examples(nlp), *empty], sgd=False) == pytest.approx(expected)


def test_sizes_and_lexicon_travel_with_a_pretrained_encoder(encoder, write):
    nlp = shared_pipeline("lbag_parser", encoder={"@architectures": "spacy_lbag.Encoder.v1"})
    nlp.config["initialize"]["init_tok2vec"] = str(write(encoder_to_bytes(encoder)))
    nlp.initialize(lambda: examples(nlp))
    assert nlp.get_pipe("encoder").model.to_bytes() == encoder_to_bytes(encoder)
    nlp.replace_listeners("encoder", "lbag_parser", ["model.tok2vec"])
    reloaded = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    assert reloaded("The cat").tensor.shape == (2, 32)


def test_a_pretrained_encoder_gets_rows_for_a_new_alphabet(encoder, write):
    nlp = shared_pipeline("lbag_tagger", encoder={"@architectures": "spacy_lbag.Encoder.v1"})
    nlp.config["initialize"]["init_tok2vec"] = str(write(encoder_to_bytes(encoder)))
    example = Example.from_dict(nlp.make_doc("жж щщ"), {"pos": ["NOUN", "VERB"]})
    nlp.initialize(lambda: [example] * 20)
    assert {"ж", "щ"} <= set(shim_of(nlp.get_pipe("encoder").model).module.lexicon.characters)


def test_a_size_that_contradicts_the_encoder_is_named(encoder, write):
    nlp = shared_pipeline("lbag_parser", encoder={**ENCODER, "width": 64})
    nlp.config["initialize"]["init_tok2vec"] = str(write(encoder_to_bytes(encoder)))
    with pytest.raises(InputError, match="width = 32, but the config says 64"):
        nlp.initialize(lambda: examples(nlp))


def test_a_trained_pipeline_goes_on_learning_with_its_own_optimizer(parser_path):
    nlp = spacy.load(parser_path)
    before = weights(nlp, "parser")
    nlp.update(examples(nlp), sgd=nlp.resume_training())
    assert not torch.equal(weights(nlp, "parser"), before)


def test_the_share_of_annotation_lost_to_other_tokens_is_shown(caplog):
    nlp = spacy.blank("en")
    nlp.add_pipe("lbag_parser")
    gold = {
        "words": ["Re-read", "it", "now", "please"],
        "heads": [0, 0, 1, 2],
        "deps": ["ROOT", *"abc"],
    }
    nlp.initialize(lambda: [Example.from_dict(nlp.make_doc("Re-read it now please"), gold)])
    assert "cannot learn from 50.0% of the annotated words" in caplog.text
