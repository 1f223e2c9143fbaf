"""A file's ``# entity_types`` line survives the way through a Doc."""

import pytest
import spacy
from spacy.tokens import Doc, DocBin

from spacy_lbag import convert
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
