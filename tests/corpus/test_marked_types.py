"""Which entity types a file marks."""

from pathlib import Path

import pytest

from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.marked_types import infer_marked_types, stated_types, types_comment
from spacy_lbag.corpus.reading import Reading
from spacy_lbag.corpus.samples import sentence_blocks
from spacy_lbag.corpus.sentence import Sentence, Word

COMMENT = "# entity_types = PER LOC\n"
ROW = "1\t{}\t_\t_\t_\t_\t_\t_\t_\tNER={}\n\n"
TREEBANK = ROW.format("Anna", "U-PER") + ROW.format("Rome", "U-LOC")
LAYOUTS = {
    "tabs.iob2": COMMENT + "Anna\tB-PER\n\nRome\tB-LOC\n",
    "apart.iob2": COMMENT + "\nAnna\tB-PER\n\nRome\tB-LOC\n",
    "spaces.conll": COMMENT + "-DOCSTART- -X- -X- O\n\nAnna N B-NP B-PER\n\nRome N B-NP B-LOC\n",
    "numbered.tsv": COMMENT + "1\tAnna\tB-PER\n2\t.\tO\n1\tRome\tB-LOC\n2\t.\tO\n",
    "header.tsv": COMMENT + "token\ttag\nAnna\tB-PER\n\nRome\tB-LOC\n",
    "below.tsv": "token\ttag\n" + COMMENT + "Anna\tB-PER\n\nRome\tB-LOC\n",
    "ids.csv": "# entity_types = PER LOC,,\nsentence,token,tag\n1,Anna,B-PER\n2,Rome,B-LOC\n",
    "quoted.csv": '"# entity_types = PER, LOC",\ntoken,tag\nAnna,B-PER\n,\nRome,B-LOC\n',
    "semicolons.csv": "\ufeff# entity_types = PER LOC;\r\nAnna;B-PER\r\n;\r\nRome;B-LOC\r\n",
    "misc.conllu": COMMENT + TREEBANK,
    "apart.conllu": COMMENT + "\n" + TREEBANK,
    "plus.conllup": f"# global.columns = ID FORM MISC\n{COMMENT}1\tAnna\tNER=U-PER\n\n1\tRome\t_\n",
    "header.conllu": COMMENT + "ID\tFORM\tMISC\n1\tAnna\tNER=U-PER\n\n1\tRome\t_\n",
}


def marked(path, **options):
    file = DataFile.inspect(path, Reading(**options), is_annotated=True)
    return [(each.forms[0], each.marked_types) for each in file.sentences(noted_entities=True)]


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
