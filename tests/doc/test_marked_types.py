"""A file's ``# entity_types`` line survives the way through a Doc."""

import pytest
import spacy
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from spacy_lbag import check, convert, evaluate
from spacy_lbag.doc.annotated import read_annotated
from spacy_lbag.doc.conversion import sentences_of
from spacy_lbag.doc.doc_bin import as_treebank
from spacy_lbag.doc.layout import WordLayout

FILE = (
    "Anna\tB-PER\nsleeps\tO\n\n"
    "# entity_types = PER LOC\nRome\tB-LOC\nwakes\tO\n\nIt\tO\nrains\tO\n\n"
    "# entity_types =\nMay\tO\nends\tO\n"
)
TYPES = [None, {"PER", "LOC"}, {"PER", "LOC"}, set()]


@pytest.fixture
def converted(write, tmp_path):
    convert(write(FILE, "a.iob2"), tmp_path / "a.spacy")
    return tmp_path / "a.spacy"


def types_of(sentences):
    return [sentence.marked_types for sentence in sentences]


def test_a_converted_file_keeps_its_entity_types(converted):
    assert types_of(read_annotated(converted)) == TYPES
    with as_treebank(converted) as treebank:
        assert types_of(read_annotated(treebank)) == TYPES


@pytest.mark.filterwarnings("error")
def test_merged_docs_keep_the_types_of_each_sentence(converted):
    docs = DocBin().from_disk(converted).get_docs(spacy.blank("xx").vocab)
    assert types_of(sentences_of(WordLayout(Doc.from_docs(list(docs))))) == TYPES


def test_spacys_own_evaluation_passes_over_unmarked_types(write, tmp_path):
    convert(
        write("# entity_types = PER\nAnna\tB-PER\nleft\tO\ntoday\tO\n", "a.iob2"),
        tmp_path / "a.spacy",
    )
    nlp = spacy.blank("xx")
    (gold,) = DocBin().from_disk(tmp_path / "a.spacy").get_docs(nlp.vocab)

    def precision(*tags):
        example = Example(Doc(nlp.vocab, ["Anna", "left", "today"], ents=[*tags]), gold)
        return nlp.create_pipe("lbag_ner").score([example])["ents_p"]

    assert precision("B-PER", "O", "B-DATE") == 1
    assert precision("B-PER", "O", "B-PER") == 0.5


def test_a_misspelt_list_and_unscored_entities_are_pointed_out(write, caplog):
    gold = write("# entity_types = per org\nMaria\tB-PER\nleft\tO\n", "gold.iob2")
    evaluate(gold, write("Maria\tB-PER\nleft\tB-ORG\n", "system.iob2"))
    assert "gold.iob2:2: the type PER is not in the comment" in caplog.text
    assert "does not mark their types: 1 ORG" in caplog.text
    caplog.clear()
    check([gold])
    assert "gold.iob2:2: the type PER is not in the comment" in caplog.text
