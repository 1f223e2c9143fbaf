import pytest
import spacy

from spacy_lbag.adapters.tokenizer import build_tokenizer
from spacy_lbag.corpus.raw import list_files, read_raw
from spacy_lbag.errors import InputError

from .. import toy


@pytest.fixture(scope="module")
def read():
    tokenizer = build_tokenizer()(spacy.blank("xx"))
    tokenizer.learn(toy.sentences(20))
    return lambda *paths, **options: list(read_raw(list_files(paths), tokenizer, **options))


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
    assert "1 sentences of more than 100 words were split" in caplog.text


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
