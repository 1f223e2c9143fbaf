"""The decoder `valid`, against enumeration and against UD's validator."""

from itertools import product

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc
from udtools.validator import Validator

from spacy_lbag.corpus.conllu import format_sentence
from spacy_lbag.corpus.sentence import Sentence, Word, find_tree_fault
from spacy_lbag.jobs.annotate import annotate
from spacy_lbag.jobs.annotate.options import AnnotationOptions
from spacy_lbag.runtime.valid_trees import Rules, Search, kind_of

from ..toy import conllu

LABELS = "root nsubj nsubj:outer csubj obj obl nmod advmod aux case cc clf conj cop det expl"
LABELS += " fixed flat appos goeswith mark nummod punct acl compound"
TAGS = ["NOUN", "PROPN", "PRON", "VERB", "AUX", "ADP", "ADV", "DET", "NUM", "CCONJ", *["PUNCT"] * 2]


def scores(random, size, labels):
    arcs = random.normal(size=(size + 1, size + 1))
    label_scores = 2 * random.normal(size=(size + 1, size + 1, len(labels))).astype(np.float32)
    label_scores[:, 0, 1:] = label_scores[:, 1:, 0] = -np.inf
    return arcs, label_scores, np.full(size + 1, -1)


@given(st.integers(0, 10**6))
def test_it_finds_the_best_valid_tree(seed):
    random, labels = np.random.default_rng(seed), ["root", "nsubj", "case", "conj", "punct"]
    rules, (arcs, label_scores, none) = Rules(labels), scores(random, 4, labels)
    kinds = [0, *(kind_of(tag, "") for tag in random.choice(["NOUN", "ADP", "PUNCT"], 4))]

    def total(heads, chosen):
        rows = [1, 2, 3, 4], heads
        return (
            arcs[rows] + label_scores[(*rows, chosen)] - np.logaddexp.reduce(label_scores[rows], -1)
        ).sum()

    best = max(
        total(heads, chosen)
        for heads in product(range(5), repeat=4)
        if 0 in heads and not find_tree_fault(heads)
        for chosen in product(*(range(1, 5) if head else [0] for head in heads))
        if not any(rules.conflicts([0, *heads], [0, *chosen], kinds))
    )
    found = Search(arcs, label_scores, none, rules, kinds).best(most_branchings=10_000)
    assert total(*found.T.tolist()) == pytest.approx(best, abs=1e-4)


def test_random_scores_give_trees_that_pass_the_validator(write):
    random, labels, blocks = np.random.default_rng(0), LABELS.split(), []
    for number in range(150):
        tags = random.choice(TAGS, size := random.integers(1, 14)).tolist()
        kinds = [0, *(kind_of(tag, "") for tag in tags)]
        found = Search(*scores(random, size, labels), Rules(labels), kinds).best().tolist()
        words = [
            Word("a", lemma="a", upos=tag, head=head, relation=labels[label])
            for tag, (head, label) in zip(tags, found, strict=True)
        ]
        blocks.append(format_sentence(Sentence(words), str(number)))
    validator = Validator(lang="ud", level=3, output=None)
    assert validator.validate_files([str(write("".join(blocks)))]).passed()


def test_given_arcs_stay_even_where_they_break_a_rule(parser_path):
    nlp = spacy.load(parser_path, config={"components.parser": {"decoder": "valid", "keep": True}})
    words = ["The", "cat", "sees", "the", "dog", "."]
    deps = ["", "", "", "", "nsubj", "obj"]
    doc = nlp(Doc(nlp.vocab, words, heads=[0, 1, 2, 3, 2, 2], deps=deps))
    assert [(each.head.i, each.dep_) for each in doc[4:]] == [(2, "nsubj"), (2, "obj")]
    assert (doc[1].head.i, doc[1].dep_) not in [(2, "nsubj"), (2, "obj")]


@pytest.mark.parametrize("options", [{"keep": True}, {"columns": ["head", "deprel"]}])
def test_the_tree_fits_the_tags_that_stay_in_the_file(parser, write, options):
    path = write(conllu("1 The NOUN", "2 cat NOUN", "3 sees VERB", "4 Rome PUNCT"), "a.conllu")
    rows = "".join(annotate(parser, path, AnnotationOptions(decoder="valid", **options))).split(
        "\n"
    )
    relations = [row.split("\t")[7] for row in rows[:4]]
    assert relations[0] != "det" and relations[3] == "punct"
