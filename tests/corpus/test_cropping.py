import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_lbag.corpus.cropping import Cropper
from spacy_lbag.corpus.sentence import Sentence, Word, find_arc_fault

RELATIONS = "nsubj", "obj", "obl", "det", "case", "aux", "conj", "acl", "advmod", "punct"


def tree(rows, language="en"):
    """Read words such as `met/VERB/0/root`, with any features after one more slash."""
    words = []
    for row in rows.split():
        form, upos, head, relation, *features = row.split("/")
        fields = {"head": int(head), "relation": relation, "features": "".join(features)}
        words.append(Word(form, upos=upos, entity="O", **fields))
    return Sentence(words, language=language)


def crops(sentence, corpus=()):
    cropper, draws = Cropper(corpus), random.Random(0)
    copies = (cropper.cropped(sentence, draws) for _ in range(300))
    return {" ".join(copy.forms) for copy in copies if copy}


MEETING = tree(
    "Later/ADV/4/advmod the/DET/3/det mayor/NOUN/4/nsubj/Number=Sing met/VERB/0/root "
    "workers/NOUN/4/obj/Number=Plur who/PRON/7/nsubj struck/VERB/5/acl ./PUNCT/4/punct"
)
NAMED = tree("Anna/PROPN/2/nsubj sings/VERB/0/root")


def test_the_main_clause_stays_and_its_subject_may_become_a_name():
    assert crops(MEETING, [NAMED]) == {
        "The mayor met workers .",
        "Later the mayor met workers .",
        "Anna met workers .",
        "Later Anna met workers .",
    }


def test_a_name_has_the_script_of_its_sentence():
    greek = tree("Σοφία/PROPN/2/nsubj τρέχει/VERB/0/root")
    assert crops(MEETING, [greek]) == crops(MEETING)


def test_no_name_stands_where_it_would_need_an_ending():
    rows = "Minä/PRON/2/nsubj näen/VERB/0/root talon/NOUN/2/obj/Case=Gen|Number=Sing"
    assert crops(tree(rows, "fi"), [NAMED]) == {"Minä näen talon"}


def test_a_verb_in_second_place_stays_there():
    rows = "Gestern/ADV/2/advmod kam/VERB/0/root er/PRON/2/nsubj nicht/PART/2/advmod/Polarity=Neg"
    assert crops(tree(rows, "de")) == {"Gestern kam er nicht"}


@pytest.mark.parametrize(
    "rows",
    [
        "She/PRON/2/nsubj said/VERB/0/root he/PRON/4/nsubj left/VERB/2/ccomp",
        "Ann/PROPN/4/nsubj and/CCONJ/3/cc Bo/PROPN/1/conj are/VERB/0/root here/ADV/4/advmod",
        "A/DET/2/det heading/NOUN/0/root",
    ],
)
def test_what_would_be_no_sentence_is_not_cropped(rows):
    assert not crops(tree(rows), [NAMED])


def test_a_sentence_without_a_whole_tree_is_not_cropped():
    assert not crops(Sentence([Word("We", upos="PRON"), Word("left", upos="VERB", head=0)]))


@given(st.data())
def test_a_cropped_tree_keeps_each_words_head_and_relation(data):
    first, *others = order = data.draw(st.permutations(range(1, data.draw(st.integers(3, 12)))))
    words = {first: Word(f"w{first}", upos="VERB", head=0, relation="root")}
    for at, number in enumerate(others, 1):
        head, relation = (data.draw(st.sampled_from(each)) for each in (order[:at], RELATIONS))
        words[number] = Word(f"w{number}", upos="NOUN", head=head, relation=relation, entity="O")
    sentence = Sentence([words[number] for number in sorted(words)])

    def arcs(each):
        forms = ["", *each.forms]
        return {(word.form, forms[word.head], word.relation) for word in each.words}

    before = arcs(sentence)
    if copy := Cropper(()).cropped(sentence, random.Random(data.draw(st.integers(0, 9)))):
        assert not find_arc_fault(copy.words) and arcs(copy) <= before
        assert not any(word.entity for word in copy.words)
    assert arcs(sentence) == before
