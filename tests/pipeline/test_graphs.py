"""Enhanced dependencies."""

import random

import networkx
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc
from udtools import udeval

from spacy_lbag.corpus.conllu import format_sentence
from spacy_lbag.corpus.sentence import Sentence, Word, arcs_of
from spacy_lbag.doc.annotated import read_annotated
from spacy_lbag.jobs.annotate import annotate
from spacy_lbag.jobs.annotate.options import AnnotationOptions
from spacy_lbag.jobs.evaluate import evaluate
from spacy_lbag.pipeline.layers.graphs import Enhancements

from ..conftest import run
from ..toy import conllu

pytestmark = pytest.mark.slow


def sentence(subject, marker, noun):
    rows = [
        (subject, "NOUN", 2, "nsubj", "2:nsubj|4:nsubj"),
        ("sing", "VERB", 0, "root", "0:root"),
        ("and", "CCONJ", 4, "cc", "4:cc"),
        ("dance", "VERB", 2, "conj", "2:conj:and"),
        (marker, "ADP", 6, "case", "6:case"),
        (noun, "PROPN", 4, "obl", f"4:obl:{marker}"),
    ]
    return Sentence([Word(a, upos=b, head=c, relation=d, graph=e) for a, b, c, d, e in rows])


SENTENCES = [
    sentence(subject, marker, noun)
    for subject in ("Cats", "Dogs", "Birds")
    for marker in ("in", "on", "at")
    for noun in ("Rome", "Oslo", "Lima")
]


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    (folder / "a.conllu").write_text("".join(format_sentence(each, "1") for each in SENTENCES))
    said = run("train", "--train", folder / "a.conllu", "--config", data / "tiny.cfg",
        "--dev", folder / "a.conllu", "--steps", 60, "--output", folder / "model")  # fmt: skip
    assert "ELAS" in said.stdout
    return folder / "model"


def test_the_graph_is_on_the_doc_with_the_sentences_own_marker(model):
    nlp = spacy.load(model)
    parsed = nlp("Dogs sing and dance at Oslo")
    # Whether so small a parser attaches a word that it never saw depends on the processor.
    doc = Doc(nlp.vocab, ["Dogs", "sing", "and", "dance", "near", "Oslo"])
    doc.from_array(columns := ["HEAD", "DEP", "POS"], parsed.to_array(columns))
    doc = nlp.pipeline[-1][1](doc)
    assert parsed[5]._.enhanced == [(parsed[3], "obl:at")]
    assert [(head.text, label) for head, label in doc[0]._.enhanced] == [
        ("sing", "nsubj"),
        ("dance", "nsubj"),
    ]
    assert doc[5]._.enhanced == [(doc[3], "obl:near")] and doc[1]._.enhanced == [(doc[1], "root")]


def test_annotate_writes_deps_and_keeps_empty_nodes(model, write):
    empty = "4.1\tdance\t_\tVERB\t_\t_\t_\t_\t2:conj\t_\n"
    text = format_sentence(SENTENCES[0], "1").replace("5\tin", f"{empty}5\tin")
    stale = text.replace("4:obl:in", "4.1:obl")
    assert run("annotate", model, write(stale, "a.conllu")).stdout == text


@given(st.integers(0, 10**6))
def test_the_graph_of_any_tree_is_connected(seed):
    chance, enhancements = random.Random(seed), Enhancements()
    enhancements.learn(SENTENCES)
    order, words = chance.sample(range(1, 9), 8), [Word("a") for _ in range(8)]
    for place, number in enumerate(order):
        word = words[number - 1]
        word.head = chance.choice(order[:place]) if place else 0
        word.relation = chance.choice(["nsubj", "conj", "obl", "odd"]) if place else "root"
    graphs = enumerate(enhancements.graphs([Sentence(words)]), 1)
    arcs = [(head, at) for at, graph in graphs for head, _ in arcs_of(Word("", graph=graph))]
    assert len(networkx.descendants(networkx.DiGraph(arcs), 0)) == 8


def test_the_scores_are_the_ud_scorers(write):
    text = "".join(format_sentence(each, "1") for each in SENTENCES)
    gold = write(text.replace("2:conj:and", "2:conj:and|2.1:conj", 5), "gold.conllu")
    found = (
        text.replace("obl:in", "obl:on").replace("|4:nsubj", "", 7).replace("4:cc", "2:cc|4:cc", 3)
    )
    system = write(found, "system.conllu")
    theirs = udeval.evaluate(*(udeval.load_conllu_file(str(each), {}) for each in (gold, system)))
    ours = evaluate(gold, system)
    assert ours["elas"] == pytest.approx(100 * theirs["ELAS"].f1) and ours["elas"] < ours["eulas"]
    assert ours["eulas"] == pytest.approx(100 * theirs["EULAS"].f1)


def test_on_a_real_treebanks_own_trees_it_is_nearly_right(corpora):
    folder = corpora / "UniversalDependencies/UD_English-EWT/r2.4"
    train, dev = (read_annotated(folder / f"en_ewt-ud-{part}.conllu") for part in ("test", "dev"))
    (enhancements := Enhancements()).learn(train)
    gold = [word.graph for each in dev for word in each.words]
    assert sum(map(str.__eq__, enhancements.graphs(dev), gold)) > 0.97 * len(gold)


def test_a_few_more_sentences_take_nothing_away():
    (enhancements := Enhancements()).learn(SENTENCES)
    enhancements.learn(
        [Sentence([Word("Go", head=0, relation="root", graph="0:root")])] * 3, goes_on=True
    )
    assert [*enhancements.graphs(SENTENCES[:1])] == [word.graph for word in SENTENCES[0].words]


def test_deps_alone_follow_the_files_tree(model, write):
    path = write(conllu("1 Cats NOUN 0 root", "2 sing VERB 1 conj"), "a.conllu")
    rows = "".join(annotate(spacy.load(model), path, AnnotationOptions(columns=["deps"]))).split(
        "\n"
    )
    assert [row.split("\t")[8] for row in rows[:2]] == ["0:root", "1:conj"]


def test_the_projective_heads_of_conll_x_are_no_graph(write):
    (read,) = read_annotated(write("1\tGo\t_\tV\t_\t_\t0\troot\t0\troot\n", "a.conllx"))
    assert read.words[0].graph is None


@pytest.mark.parametrize(
    ("marker", "label"),
    [
        ("में", "obl:में"),
        ("இல்", "obl:இல்"),
        ("فِي", "obl:فِي"),
        ("İçin", "obl:için"),
        ("pre\u0300s", "obl:près"),
        ("@", "obl"),
        ("in_", "obl"),
    ],
)
def test_a_marker_is_copied_wherever_ud_allows_its_characters(marker, label):
    def sentence(form):
        words = [
            Word("go", head=0, relation="root", graph="0:root"),
            Word(form, head=3, relation="case", graph="3:case"),
            Word("town", head=1, relation="obl", graph=f"1:obl:{form}"),
        ]
        return Sentence(words)

    model = Enhancements()
    model.learn([sentence(form) for form in ("to", "near", "from") * 5])
    assert [*model.graphs([sentence(marker)])][2] == f"1:{label}"
