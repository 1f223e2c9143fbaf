"""A pipeline with every component, inside somebody else's program."""

import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import spacy
import torch
from spacy import displacy
from spacy.matcher import DependencyMatcher
from spacy.pipeline import merge_noun_chunks
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from thinc.api import Adam

from spacy_lbag.doc.annotations import write_trees
from spacy_lbag.doc.layout import WordLayout

from ..helpers import TEXT, analysis, assert_whole_trees

pytestmark = pytest.mark.slow


def test_one_encoder_serves_every_component(full):
    assert full.pipe_names == [
        *("senter", "encoder", "fine_tagger", "morphologizer"),
        *("tagger", "lemmatizer", "parser", "ner"),
    ]
    assert min(full.meta["performance"].values()) > 0.95
    doc = full(TEXT.replace(" the", "\nthe"))
    verb, space = doc[2:4]
    assert (verb.lemma_, verb.pos_, verb.tag_, verb.dep_) == ("see", "VERB", "VBZ", "ROOT")
    assert verb.morph.get("Person") == ["3"] and not doc[0].morph
    assert (space.lemma_, space.pos_, space.tag_, str(space.morph)) == ("\n", "SPACE", "_SP", "")
    assert [ent.text for ent in doc.ents] == ["Anna Lee", "Rome", "Oslo"]
    assert [word.lemma for word in analysis(doc)[2].words[4:6]] == ["a", "a"]


def test_spacys_own_taggers_give_the_same_from_the_same_weights(full, full_path):
    factories = {"fine_tagger": "tagger", "morphologizer": "morphologizer"}
    config = {f"components.{name}.factory": factory for name, factory in factories.items()}
    texts = ["", TEXT * 30, " ", "Odd words here"]
    ours, stock = (
        [
            [(token.tag_, token._.feats, token._.words[-1].text) for token in doc]
            for doc in nlp.pipe(texts)
        ]
        for nlp in (full, spacy.load(full_path, config=config))
    )
    assert ours == stock


def test_the_fine_tagger_predicts_from_its_latest_update(full_path):
    nlp = spacy.load(full_path)
    assert nlp("The cat sees Rome.")[1].tag_ == "NO"
    example = Example.from_dict(nlp.make_doc("The cat sees Rome."), {"tags": ["VBZ"] * 5})
    optimizer = Adam(0.1)
    with nlp.select_pipes(enable=["encoder", "fine_tagger"]):
        for _ in range(10):
            nlp.update([example], sgd=optimizer)
    assert nlp("The cat sees Rome.")[1].tag_ == "VBZ"


@pytest.mark.parametrize("stop", [".", "।"])
def test_three_sentences_need_no_set_up(full, stop):
    assert len(list(full(TEXT.replace(".", stop)).sents)) == 3


def test_another_tokenizer_can_take_the_place_of_ours(full_path):
    nlp = spacy.load(full_path, config={"nlp.lang": "en"})
    nlp.tokenizer = spacy.registry.tokenizers.get("spacy.Tokenizer.v1")()(nlp)
    assert assert_whole_trees(nlp("The cat can't see Rome. Anna Lee sees Oslo.")) == [7, 5]


def test_displacy_and_the_dependency_matcher_take_our_docs(full):
    doc = full(TEXT)
    assert displacy.render(list(doc.sents), style="dep").count(">nsubj<") == 3
    assert displacy.render(doc, style="ent").count(">LOC<") == 2
    matcher = DependencyMatcher(full.vocab)
    verb = {"RIGHT_ID": "verb", "RIGHT_ATTRS": {"LEMMA": "like"}}
    what = {"LEFT_ID": "verb", "REL_OP": ">", "RIGHT_ID": "what", "RIGHT_ATTRS": {"DEP": "obj"}}
    matcher.add("liking", [[verb, what]])
    assert [[doc[i].text for i in tokens] for _, tokens in matcher(doc)] == [["likes", "Rome"]]


def test_retokenizing_keeps_the_multiword_tokens_that_it_leaves_alone(full):
    doc = full(TEXT)
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[0:2])
    for each in doc, Doc(full.vocab).from_bytes(doc.to_bytes()), full(doc):
        first, _, last = analysis(each)
        assert first.forms == ["Anna Lee", "sees", "the", "dog", "de", "el", "river", "."]
        assert last.forms[4:] == ["a", "a", "hill", "."]
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[4:6])
    assert analysis(doc)[0].forms[4:] == ["del river", "."]
    assert doc.text == TEXT and assert_whole_trees(full(doc)) == [6, 5, 8]


def test_a_doc_can_be_stored_after_its_noun_chunks_are_merged(full):
    doc = merge_noun_chunks(
        full("Anna Lee sees the dog del river. The cat likes the bird del hill.")
    )
    assert [token.text for token in doc[:5]] == ["Anna Lee", "sees", "the dog", "del", "river"]
    (stored,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(doc.vocab)
    for each in doc, stored, doc.copy(), Doc(doc.vocab).from_bytes(doc.to_bytes()):
        assert [span.text for span in each._.multiword_tokens] == ["del", "del"]
    assert len(doc.to_json()["tokens"]) == len(doc)


def test_spiral_trees_keep_their_sentences():
    doc = Doc(spacy.blank("xx").vocab, ["a"] * 60, sent_starts=[i % 30 == 0 for i in range(60)])
    order = sorted(range(30), key=lambda word: abs(word - 14.6))
    heads = np.zeros(30, np.int64)
    heads[order[1:]] = np.array(order[:-1]) + 1
    relations = np.full(60, doc.vocab.strings.add("dep"), np.uint64)
    write_trees(WordLayout(doc), np.tile(heads, 2), relations)
    assert [sentence.start for sentence in doc.sents] == [0, 30]
    (stored,) = DocBin(docs=[doc]).get_docs(doc.vocab)
    assert [token.head.i for token in stored] == [token.head.i for token in doc]
    # spaCy has derived other boundaries by now, but our own reading follows the arcs.
    assert list(map(len, analysis(stored))) == [30, 30]


def test_long_sentences_and_tokens_lose_nothing(full):
    text = TEXT + " The " + "x" * 20_000 + " sees " + " ".join(map(str, range(1200)))
    with pytest.warns(UserWarning, match="split at the likeliest places"):
        doc = full(text)
    lengths = assert_whole_trees(doc)
    assert doc.text == text and max(map(len, doc)) == 20_000
    assert sum(lengths[3:]) == 1203 and max(lengths) <= 1000


def test_a_doc_of_200_000_tokens_is_parsed(full):
    assert assert_whole_trees(full("The cat likes Rome. " * 40_000)) == [5] * 40_000


def test_a_sentence_is_analysed_the_same_in_any_company(full):
    expected = analysis(full(TEXT))
    texts = ["", TEXT, "The " + "long" * 50 + " sees" + " the dog" * 400, " \n"]
    assert analysis(list(full.pipe(texts))[1]) == expected
    with ThreadPoolExecutor(2) as pool:
        assert [analysis(doc) for doc in pool.map(full, [TEXT] * 6)] == [expected] * 6
    assert analysis(pickle.loads(pickle.dumps(full))(TEXT)) == expected


def test_a_host_with_its_own_tok2vec_is_left_alone(parser_path):
    host = spacy.blank("xx")
    host.add_pipe("tok2vec")
    listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": 96, "upstream": "tok2vec"}
    host.add_pipe("tagger", config={"model": {"tok2vec": listener}})
    example = Example.from_dict(host.make_doc("a b"), {"tags": ["A", "B"]})
    host.update([example], sgd=host.initialize(lambda: [example]))
    text = "Anna Lee sees the dog."
    before, source = host(text), spacy.load(parser_path)
    expected = [token.head.i for token in source(text)]
    source.replace_listeners("encoder", "parser", ["model.tok2vec"])
    host.add_pipe("parser", source=source, before="tagger")
    doc = host(text)
    assert [token.head.i for token in doc] == expected
    assert [token.tag_ for token in doc] == [token.tag_ for token in before]
    assert np.array_equal(doc.tensor, before.tensor)


def test_forking_leaves_the_hosts_threads_alone(full):
    threads, expected = torch.get_num_threads(), analysis(full(TEXT))
    assert [analysis(doc) for doc in full.pipe([TEXT] * 4, n_process=2, batch_size=2)] == [
        expected
    ] * 4
    assert torch.get_num_threads() == threads


def test_a_moved_pipeline_loads_and_spawns_without_importing_us(full, full_path, write, tmp_path):
    shutil.copytree(full_path, tmp_path / "moved")
    script = f"""
import multiprocessing, spacy
if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    nlp = spacy.load("moved")
    for doc in nlp({TEXT!r}), *nlp.pipe([{TEXT!r}] * 2, n_process=2, batch_size=1):
        print(ascii(doc.to_json()))
"""
    command = [sys.executable, write(script, "script.py")]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.stdout.splitlines() == [ascii(full(TEXT).to_json())] * 3, result.stderr


def test_nothing_grows_from_one_memory_zone_to_the_next(full_path):
    nlp = spacy.load(full_path)
    sizes, expected = set(), []
    for batch in range(3):
        with nlp.memory_zone():
            words = (f"{batch}{number:x}del" for number in range(300))
            *_, doc = nlp.pipe([*(f"The w{word} sees à{word}." for word in words), TEXT])
            expected.append(analysis(doc))
        sizes.add((sum(1 for _ in nlp.vocab), len(nlp.vocab.strings)))
    assert len(sizes) == 1 and expected == [analysis(nlp(TEXT))] * 3
