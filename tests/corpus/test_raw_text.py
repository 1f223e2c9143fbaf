import textwrap

import pytest

from spacy_lbag.corpus import lines
from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.raw_text import list_files, read_paragraphs, read_raw
from spacy_lbag.doc.segmenter import Segmenter
from spacy_lbag.errors import InputError

from .. import toy


@pytest.fixture(scope="module")
def read():
    segmenter = Segmenter.learned_from(toy.sentences(20), None)
    return lambda *paths, **options: list(read_raw(list_files(paths), segmenter, **options))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("tokenised.txt", "Hello , world .\n\nGo del river .\n"),
        ("running.txt", "Hello, world. Go del river.\n"),
        ("wiki_00", '{"text": "Hello, world."}\n{"text": "Go del river."}\n'),
    ],
)
def test_every_kind_of_text_gives_the_treebanks_words(read, write, name, content):
    expected = [["Hello", ",", "world", "."], ["Go", "de", "el", "river", "."]]
    assert read(write(content, name)) == expected


def test_one_huge_line_is_split_and_counted(read, write, caplog):
    sentences = read(write("word , " * 2500 + "end . And more ."))
    assert sum(map(len, sentences)) == 5005 and max(map(len, sentences)) == 100
    assert sentences[-1] == ["And", "more", "."]
    assert "sentences of more than 100 words were split" in caplog.text


def test_files_share_the_limit_and_the_rest_is_reported(read, write, tmp_path, caplog):
    write("small .\n", "a.txt")
    write("large .\n" * 100, "b.txt")
    write(b"\0", ".hidden")
    assert read(tmp_path, max_words=10) == [["small", "."]] + [["large", "."]] * 4
    assert "b.txt: only the first 8 words" in caplog.text


def test_bad_json_names_its_line(read, write):
    with pytest.raises(InputError, match=r"raw\.jsonl:2: expected a JSON object"):
        read(write('{"text": "Hi."}\n{"body": "Hi."}\n', "raw.jsonl"))


def test_a_corpus_on_one_line_still_obeys_the_limit(read, write):
    words = [
        word for each in read(write("Some words. " * 50_000), max_words=30_000) for word in each
    ]
    assert 30_000 <= len(words) < 30_010 and set(words) == {"Some", "words", "."}


def paragraphs(path):
    return [" ".join(text.split()) for text in read_paragraphs(DataFile.inspect(path))]


def test_words_broken_at_the_ends_of_short_lines_show_wrapping(read, write):
    path = write("Anna sees the gar-\nden and\nthe ri-\nver.\n", "pasted.txt")
    assert read(path) == [["Anna", "sees", "the", "garden", "and", "the", "river", "."]]


def test_wrapped_lines_are_joined_and_whole_ones_are_not(write):
    texts = [toy.raw_text(20, seed).replace("\n", " ").strip() for seed in range(3)]
    assert paragraphs(write("\n\n".join(textwrap.fill(text, 72) for text in texts))) == texts
    assert paragraphs(write("\n".join(texts))) == texts
    assert paragraphs(write(toy.raw_text(50))) == toy.raw_text(50).splitlines()


@pytest.mark.parametrize("width", [70, 10**6])
def test_an_endless_paragraph_is_cut_between_sentences(write, width):
    text = "The old dog sees the cat again. " * 8000
    pieces = paragraphs(write(textwrap.fill(text, width)))
    assert len(pieces) == 3 and all(piece.endswith("again.") for piece in pieces)
    assert " ".join(pieces) == text.strip()


def test_a_line_past_the_limit_and_a_binary_file_are_refused(read, write, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_LINE", 10)
    with pytest.raises(InputError, match=":2: a line may have 10 characters"):
        read(write("Ten chars.\nEleven here\n"))
    with pytest.raises(InputError, match=":1: this is a binary file"):
        read(write(b"PK\3\4\0\0" * 100))


@pytest.mark.parametrize(
    "text", ["Caffè o tè?", "Send an e-mail\nWrite the e-mail", "Uno O due . " * 9]
)
def test_a_little_prose_is_no_ner_file(write, text):
    assert DataFile.inspect(write(text)).kind == "text"
