import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from udtools import udeval

from spacy_lbag.corpus.sentence import Sentence, Token, Word
from spacy_lbag.corpus.treebank import format_sentence
from spacy_lbag.errors import InputError
from spacy_lbag.workflows.evaluate import evaluate

from ..toy import conllu

FEATURES = [
    None,
    "Case=Nom|Number=Sing",
    "Number=Sing|Case=Nom",
    "Case=Nom|Own=1",
    "Case=Nom",
    "Own=1",
]


def pieces(items, generator, cut_prob):
    cuts = [index for index in range(1, len(items)) if generator.random() < cut_prob]
    return [items[start:end] for start, end in zip([0, *cuts], [*cuts, len(items)], strict=True)]


def random_annotation(text, generator):
    blocks = []
    for tokens in pieces(pieces(text, generator, 0.7), generator, 0.2):
        sentence = Sentence([])
        for token in tokens:
            forms = [token]
            if generator.random() < 0.25:
                forms = generator.choices("abA", k=generator.choice([2, 3]))
                sentence.multiwords.append(Token(token, len(sentence), len(sentence) + len(forms)))
            for form in forms:
                head = (
                    generator.randint(max(1, len(sentence) - 1), len(sentence))
                    if sentence.words
                    else 0
                )
                relation = generator.choice(["obl", "obl:tmod", "punct"]) if head else "root"
                tags = map(
                    generator.choice, (["a", "A", None], ["X", "SYM"], ["x", None], FEATURES)
                )
                sentence.words.append(Word(form, True, *tags, head=head, relation=relation))
        blocks.append(format_sentence(sentence, str(len(blocks))))
    return "".join(blocks)


@given(st.integers(0, 100_000))
def test_scores_equal_the_ud_scorers(write, seed):
    generator = random.Random(seed)
    text = "".join(generator.choices("ab", k=60))
    paths = [write(random_annotation(text, generator), name) for name in ("gold", "system")]
    expected = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in paths))
    scores = evaluate(*paths)
    for name in ("Tokens", "Words", "Sentences", "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS"):
        assert scores[name.lower()] == pytest.approx(100 * expected[name].f1), name


def test_punctuation_counts_and_subtypes_do_not(write):
    rows = "1 Go VERB 0 root", "2 home ADV 1 advmod"
    perfect = conllu("1 Yes INTJ 0 root")
    gold = write(conllu(*rows, "3 today NOUN 1 obl:tmod", "4 ! PUNCT 1 punct") + perfect, "gold")
    system = write(conllu(*rows, "3 today NOUN 1 obl", "4 ! PUNCT 3 punct") + perfect)
    scores = evaluate(gold, system)
    assert (scores["las"], scores["ucm"], scores["lcm"]) == (80, 50, 50)


def test_entities_need_both_span_and_type(write):
    gold = write("a\tB-PER\nb\tI-PER\nc\tB-LOC\nd\tB-ORG\ne\tO\n", "gold")
    system = write("a\tB-PER\nb\tO\nc\tB-LOC\nd\tB-LOC\ne\tB-LOC\n")
    assert evaluate(gold, system) == pytest.approx(
        {"ents_p": 25, "ents_r": 100 / 3, "ents_f": 200 / 7}
    )


def test_differing_texts_name_the_place_in_each_file(write):
    gold = write(conllu("1 Dogs X 0 root", "2 bark X 1 dep"), "gold")
    system = write(conllu("# note", "1 Dogs X 0 root", "2 sleep X 1 dep"), "system")
    with pytest.raises(InputError, match=r"system:3: the texts differ.*gold:2"):
        evaluate(gold, system)
