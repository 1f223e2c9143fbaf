"""An option decides a file's format, then its suffix, and content only where that is certain."""

import bz2
import csv
import gzip
import json
import lzma
import textwrap
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.raw_text import list_files, read_paragraphs
from spacy_lbag.corpus.reading import Reading
from spacy_lbag.corpus.spelling import composed
from spacy_lbag.corpus.vectors import read_vectors
from spacy_lbag.errors import InputError

from ..toy import conllu

ROWS = [("Anna", "B-PER"), ("lives", "O"), ("in", "O"), ("Paris", "B-LOC"), (".", "O")]
WORDS = [[word for word, _ in ROWS]] * 3
NER = ("".join(f"{word}\t{tag}\n" for word, tag in ROWS) + "\n") * 3
TREES = conllu("1 Dogs NOUN 2 nsubj", "2 bark VERB 0 root") * 2
HEADLINES = [
    "Government approves new budget after long debate",
    "Storm knocks out power to thousands of residents",
    "Local team wins the championship in extra time",
    "Scientists discover a new species in the Amazon",
    "Central bank raises interest rates once again",
]


def forms(path, **options):
    return [each.forms for each in DataFile.inspect(path, Reading(**options)).sentences()]


def texts(path, **options):
    return list(read_paragraphs(DataFile.inspect(path, Reading(**options))))


@pytest.mark.parametrize("name", ["a.txt", "a"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Buy a U-turn"],
        ["Buy a U-turn", "Fly a B-52", "Get an E-mail", "Use an S-bend"],
        ["12 March was the day when 40 people came home."],
        ["1, 2, 3, 4, 5, 6, 7, 8, 9, 10, and so on", "2, 4, 6"],
        ["1944 was hard: bread, milk, eggs, meat, tea, oil, salt, soap, coal, all gone."],
        ["Yes, he said", "No, she said"],
        ["[1] A footnote.", '["sic"] he wrote.'],
        HEADLINES,
        [each.lower() for each in HEADLINES],
    ],
)
def test_lines_of_text_stay_text_and_stay_apart(write, name, lines):
    assert texts(write("\n".join(lines) + "\n", name)) == lines


def test_a_doubt_is_named_with_its_option(write):
    with pytest.raises(InputError, match=r"a:1: this may be a NER file or text; say --format"):
        texts(write("Rent a U-HAUL\n", "a"))
    assert texts(write("Rent a U-HAUL\n", "a.txt")) == ["Rent a U-HAUL"]
    assert forms(write("Rent a U-HAUL\n", "a.txt"), format="ner") == [["Rent"]]
    assert texts(write(NER, "a.iob2"), format="paragraphs")[0] == "Anna\tB-PER"


def test_lines_that_may_be_wrapped_are_joined_only_on_request(write, caplog):
    path = write("The farmer sold\nher old horse to a man from\nthe town.\n\nShe wept.\n")
    assert len(texts(path)) == 4 and "--format wrapped" in caplog.text
    joined = [" ".join(each.split()) for each in texts(path, format="wrapped")]
    assert joined == ["The farmer sold her old horse to a man from the town.", "She wept."]
    wrapped = textwrap.fill("The old dog sees the cat again and again. " * 9, 60)
    assert len(texts(write(wrapped))) == 1
    assert texts(write(wrapped), format="paragraphs") == wrapped.splitlines()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps([{"text": "One, two."}, {"text": "Three."}], indent=1)),
        ("a", json.dumps([{"text": "One, two."}, {"text": "Three."}])),
        ("a.json", json.dumps(["One, two.", "Three."])),
        ("a.json", '{"text": "One, two."}\n{"text": "Three."}\n'),
        ("a.jsonl", '{"a": 1, "O": "O", "text": "One, two."}\n\n{"text": "Three."}'),
    ],
)
def test_json(write, name, content):
    assert texts(write(content, name)) == ["One, two.", "Three."]


def test_what_no_file_can_hold_is_replaced_and_counted(write, caplog):
    path = write('{"text": "a\\u0000b \\ud83d"}\n', "a.jsonl")
    assert texts(path) == ["a\ufffdb \ufffd"] and "2 characters" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "#FORMAT=WebAnno TSV 3.3\n\n#Text=Hi\n1-1\t0-2\tHi\t_\t_\n", "WebAnno"),
        ("a.txt", "#FORMAT=WebAnno TSV 3.3\n\n#Text=Hi\n1-1\t0-2\tHi\t_\t_\n", "WebAnno"),
        ("a.json", '[{"data": {"text": "Hi"}}]', '"text" string'),
        ("a.json", '[\n{"text": "Hi"},\n', r"a\.json:2: expected JSON"),
        ("a.csv", 'id,text\n1,"Hi, you."\n', "name its --format"),
        ("a", 'id,text\n1,"Hi, you."\n', "looks like a table"),
        ("a", "1\tHi there\n2\tBye now\n", "looks like a table"),
        ("a.xml", "Hi", r"a \.xml file cannot be read"),
        ("a", '<?xml version="1.0"?>\n<s>Hi</s>', "XML"),
    ],
)
def test_an_export_is_no_prose(write, name, content, message):
    with pytest.raises(InputError, match=message):
        texts(write(content, name))


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, bytes])
@pytest.mark.parametrize("name", ["a.conllu.xz", "a.conllu.gz", "a"])
def test_compression_goes_by_the_content(write, pack, name):
    assert forms(write(pack(TREES.encode()), name)) == [["Dogs", "bark"]] * 2
    if pack is not bytes:
        with pytest.raises(InputError, match="damaged or cut off"):
            forms(write(pack(TREES.encode())[:-9], name))


@pytest.mark.parametrize("codec", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-8-sig"])
@pytest.mark.parametrize("first", ["Anna", "Яна"])
def test_unicode_encodings(write, codec, first):
    path = write(NER.replace("Anna", first).encode(codec))
    assert forms(path, encoding=codec) == [[first, *WORDS[0][1:]]] * 3


def test_a_csv_writer_on_windows(tmp_path):
    with (path := tmp_path / "a.tsv").open("w", newline="\r\n") as file:
        csv.writer(file, delimiter="\t").writerows([*ROWS, ()] * 3)
    assert forms(path) == WORDS


@pytest.mark.parametrize("end", ["\n", ""], ids=["blank lines", "none"])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "s{s}\t{word}\t{tag}"),
        ("", "{s}\t{word}\t{tag}"),
        ("", "{w} {word} {tag}"),
        ("", "doc_a\t{s}\t{w}\t{word}\tNN\t{tag}"),
        ("sep=,\n", "{s}, {word}, {tag}"),
        ("sentence_id,words,labels\n", "{s},{word},{tag}"),
        ("lemma\ttoken\tNER\tsentence\n", "x{w}y\t{word}\t{tag}\t{s}"),
        ("Sentence #,Word,POS,Tag\n", "{first},{word},NN,{tag}"),
    ],
)
def test_ids_and_headers_are_no_tokens_and_ids_part_sentences(write, header, row, end):
    def line(s, w, word, tag):
        return row.format(s=s, w=w, word=word, tag=tag, first=f"Sentence: {s}" * (w == 1)) + "\n"

    blocks = ("".join(line(s, w, *cells) for w, cells in enumerate(ROWS, 1)) for s in (1, 2, 3))
    assert forms(write(header + end.join(blocks), "a.tsv")) == WORDS


def test_sentences_that_nothing_parts_are_reported(write, caplog):
    assert len(forms(write(NER.replace("\n\n", "\n")))) == 1
    assert "no blank line parts them" in caplog.text


@pytest.mark.parametrize("separator", "\t,")
def test_a_treebanks_header_row(write, separator):
    header = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC\n".replace(" ", "\t")
    assert forms(write((header + TREES).replace("\t", separator))) == forms(write(TREES))


def test_conllu_plus(write):
    content = "# global.columns = FORM ID HEAD OWN:X\nShe\t1\t2\t*\nran\t2\t0\t*\n\n"
    (sentence,) = DataFile.inspect(write(content, "a.conllup")).sentences()
    assert [(word.form, word.head) for word in sentence.words] == [("She", 2), ("ran", 0)]
    with pytest.raises(InputError, match=r"a\.conllup:5: expected the 4 columns that line 1"):
        forms(write(content + "Hi\t1\t0\n", "a.conllup"))


def test_an_entity_type_with_a_space_is_refused(write):
    with pytest.raises(InputError, match=r"a\.conll:3: 'Due' follows the tag"):
        forms(write("Ship X O\nby X O\nMonday X B-Date Due\n. X O\n", "a.conll"))


def test_empty_files_in_a_folder_are_counted(write, tmp_path, caplog):
    write("", "a.txt"), write(" \n", "b.txt")
    with pytest.raises(InputError, match="no files but empty ones"):
        list_files([tmp_path])
    write("Some text.", "c.txt")
    assert len(list_files([tmp_path])) == 1 and "passed over 2 empty files" in caplog.text


@given(st.text("ae\u0301\u0316\u0323\u1100\u1161\u11a8\u0cc6\u0cd5\u212b ", max_size=30))
def test_composing_in_pieces_is_nfc(unit):
    text = f"{unit}x" * 40
    assert composed(text) == unicodedata.normalize("NFC", text)


def test_a_broken_word_among_vectors_is_passed_over_and_counted(write, caplog):
    path = write(b"a 1 2\ncaf\xc3 3 4\nb 5 6\n", "a.vec")
    assert [word for word, _ in read_vectors(path)] == ["a", "b"]
    assert "a.vec:2: passed over 1 words" in caplog.text
