import pytest

from benchmarks.everyday import read_marked, read_sentences
from scripts.about import ASSETS
from scripts.ready.verb_first import verb_first_sentences
from spacy_lbag.corpus.sentence import Sentence, Token, Word
from spacy_lbag.jobs.experiment.settings import read_toml

VERBS = read_toml(ASSETS / "verbs.toml")
COMMAND = {"commands": {"Mood=Imp": "ouvre"}}


def tree(text, multiwords=()):
    """Read words that are written as form/UPOS/head/relation, with optional /features."""
    words = []
    for form, upos, head, relation, *features in (word.split("/") for word in text.split()):
        words.append(
            Word(form, upos=upos, head=int(head), relation=relation, features="".join(features))
        )
    return Sentence(words, list(multiwords))


def texts(*treebank):
    made = verb_first_sentences(COMMAND, treebank, 40, 0)
    return {sentence.text.rstrip(".!") for sentence in made}


def test_a_command_has_a_whole_tree_and_leaves_the_treebank_as_it_was():
    text = "Il/PRON/2/nsubj voit/VERB/0/root la/DET/4/det porte/NOUN/2/obj bleue/ADJ/4/amod"
    source = tree(text + " de/ADP/7/case Léa/PROPN/4/nmod")
    (command,) = verb_first_sentences(COMMAND, [source], 1, 0)
    assert command.text.rstrip(".!") == "Ouvre la porte bleue"
    assert [(word.upos, word.head, word.relation) for word in command.words] == [
        ("VERB", 0, "root"),
        ("DET", 3, "det"),
        ("NOUN", 1, "obj"),
        ("ADJ", 3, "amod"),
        ("PUNCT", 1, "punct"),
    ]
    assert command.words[0].features == "Mood=Imp"
    assert source == tree(text + " de/ADP/7/case Léa/PROPN/4/nmod")


@pytest.mark.parametrize(
    "unfit",
    [
        tree("a/VERB/0/root pas/ADV/1/advmod/Polarity=Neg de/DET/4/det clé/NOUN/1/obj"),
        tree("a/VERB/0/root deux/NUM/3/nummod clés/NOUN/1/obj"),
        tree("a/VERB/0/root quelle/DET/3/det/PronType=Int clé/NOUN/1/obj"),
        tree("a/VERB/0/root la/DET/5/det plus/ADV/4/advmod belle/ADJ/5/amod clé/NOUN/1/obj"),
        tree("hilft/VERB/0/root Kindern/NOUN/1/obj/Case=Dat"),
        tree("Des/DET/2/det clés/NOUN/3/obj a/VERB/0/root"),
        tree("a/VERB/0/root le/DET/3/det pain/NOUN/1/obj", [Token("au", 0, 2)]),
    ],
    ids=lambda sentence: sentence.text,
)
def test_an_object_that_would_not_fit_another_verb_is_left_out(unfit):
    fit = tree("a/VERB/0/root la/DET/3/det clé/NOUN/1/obj")
    assert texts(unfit, fit) == {"Ouvre la clé"}
    assert texts(unfit) == set()


def test_a_statement_or_question_takes_a_singular_subject():
    treebank = [
        tree("Hier/ADV/2/advmod kam/VERB/0/root der/DET/4/det/Number=Sing Zug/NOUN/2/nsubj"),
        tree("Hier/ADV/2/advmod kamen/VERB/0/root Züge/NOUN/2/nsubj/Number=Plur"),
        tree("Er/PRON/2/nsubj nahm/VERB/0/root Geld/NOUN/2/obj/Number=Sing"),
    ]
    verbs = {"statements": {"Mood=Ind": "fehlt"}, "questions": {"Mood=Ind": "fährt"}}
    made = verb_first_sentences(verbs, treebank, 20, 0)
    assert len(made) == 40
    assert {sentence.text for sentence in made} == {"Fehlt der Zug.", "Fährt der Zug?"}
    arcs = {tuple((word.head, word.relation) for word in sentence.words) for sentence in made}
    assert arcs == {((0, "root"), (3, "det"), (1, "nsubj"), (1, "punct"))}


@pytest.mark.parametrize("language", VERBS)
def test_no_verb_is_listed_twice(language):
    forms = " ".join(each for kind in VERBS[language].values() for each in kind.values()).split()
    assert len(forms) == len({*forms}) and all(map(str.isalpha, forms))


def test_the_benchmarks_imperatives_are_not_listed():
    for language, marked in read_sentences("everyday_commands.txt"):
        verb = read_marked(marked)[0].split()[0].lower()
        assert verb not in " ".join(VERBS[language]["commands"].values()).split()
