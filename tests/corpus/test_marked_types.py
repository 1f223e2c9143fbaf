"""Which entity types a file marks."""

from pathlib import Path

import pytest

from spacy_lbag.corpus.data_file import sentence_blocks
from spacy_lbag.corpus.entities import infer_marked_types, stated_types, types_comment
from spacy_lbag.corpus.sentence import Sentence, Word

from ..helpers import COMMENT, LAYOUTS, marked


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_comment_holds_in_every_layout(write, name):
    path = write(LAYOUTS[name], name)
    assert marked(path) == [("Anna", {"PER", "LOC"}), ("Rome", {"PER", "LOC"})]
    assert marked(path, labels={"PER": "NAME", "LOC": None})[1] == ("Rome", {"NAME"})


@pytest.mark.parametrize("line", ["#entity_types=A,B", "# Entity types: B; A", types_comment("BA")])
def test_spellings_of_the_comment(line):
    assert stated_types([(1, "# text = a"), (2, line)]) == {"A", "B"}


def test_a_comment_holds_until_the_next(write):
    path = write(f"a\tO\n\n{COMMENT}b\tO\n\nc\tO\n\n# entity_types =\nd\tO\n", "a.iob2")
    assert [types for _, types in marked(path)] == [None, {"PER", "LOC"}, {"PER", "LOC"}, set()]


def test_a_drawn_sentence_takes_the_comment_along(write):
    last = sentence_blocks(write(LAYOUTS["tabs.iob2"], "a.iob2"))[-1]
    assert marked(write(last, "b.iob2")) == [("Rome", {"PER", "LOC"})]


@pytest.mark.parametrize(
    ("tags", "stated", "expected"),
    [
        (["U-PER"] * 50, None, {"PER"}),
        (["U-PER"] * 5, None, None),
        (["O"] * 50, None, None),
        (["U-PER"] * 50, frozenset(["PER", "LOC"]), {"PER", "LOC"}),
    ],
)
def test_a_type_is_unmarked_where_its_absence_is_no_chance(caplog, tags, stated, expected):
    both = [Sentence([Word("a", entity=tag)]) for tag in ["U-PER", "U-LOC"] * 25]
    other = [Sentence([Word("a", entity=tag)], marked_types=stated) for tag in tags]
    infer_marked_types({Path("both"): both, Path("other"): other})
    assert (both[0].marked_types, other[-1].marked_types) == (None, expected)
    assert ("other is taken not to mark LOC" in caplog.text) == (expected == {"PER"})
