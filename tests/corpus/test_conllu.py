import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_lbag.corpus.conllu import format_sentence
from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.errors import InputError

from .. import toy
from ..conftest import rewritten
from ..toy import conllu

CLEAN = conllu(
    "# text = Vamos al mar",
    "0.1 nada",
    "1 Vamos VERB 0 root",
    "2-3 al",
    "2 a ADP 4 case",
    "3 el DET 4 det",
    "3.1 nada",
    "4 mar NOUN 1 obl",
) + conllu(
    "1\t10 000\t_\tNUM\t_\t_\t0\troot\t_\t_", "2 # SYM 1 dep", "3 _ SYM 1 dep", "4 a\u2028é X 1 dep"
)


def read(path):
    return list(DataFile.inspect(path).sentences())


def test_ranges_empty_nodes_and_odd_forms(write):
    first, second = read(write(CLEAN))
    assert (first.forms, first.text) == (["Vamos", "a", "el", "mar"], "Vamos al mar")
    assert second.forms == ["10 000", "#", "_", "a\u2028é"]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace("\n\n", "\n\t\n"),
        CLEAN.replace("_\n", "_\t\n"),
        CLEAN.rstrip("\n"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        gzip.compress(CLEAN.encode()),
    ],
    ids=[
        "bom",
        "crlf",
        "cr",
        "crcrlf",
        "padded",
        "trailing-tab",
        "unfinished",
        "utf-16",
        "utf-16-without-bom",
        "gzip",
    ],
)
def test_files_as_people_save_them_read_like_the_clean_one(write, content):
    assert read(write(content, "saved")) == read(write(CLEAN))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "1: the file is empty"),
        ("# only a comment\n", "1: the file holds no sentences"),
        (conllu("1 a X 0 root", "2\tb\t_\tX\t_\t_\t1\tdep\t_"), "2: expected 10 columns, found 9"),
        ("1 a _ X _ _ 0 root _ _\n", "1: .*tabs, not spaces"),
        (
            conllu("# c", "1 a X 2 dep", "2 b X 1 dep", "3 c X 0 root"),
            "2: .*cycle: 1 'a' -> 2 'b' -> 1 'a'",
        ),
        (conllu("1 a X 0 root", "2 b X 2 dep"), "2: .*cycle: 2 'b' -> 2 'b'"),
        (conllu("1 a X 0 root", "2 b X 99 dep"), "2: head 99 is outside"),
        (conllu("1 a X 0 root", "2 b X 0 root"), "2: two roots"),
        (conllu("1 a X 0 root", "2 b X one dep"), "2: HEAD must be"),
        (conllu("1 a X 0 root", "2 b X 1 root"), "2: the relation of 'b' is root"),
        (conllu("1 a X 0 root", "1 b X 0 root"), "2: expected word 2, not 1; is a blank line"),
        (conllu("1 a X 0 root", "x b X 1 dep"), "2: 'x' is not a word number"),
        (conllu("1-3 ab", "1 a X 0 root", "2 b X 1 dep"), "1: the range reaches past"),
        (conllu("1 a X 0 root", "2 é X 1 dep").encode("latin-1"), "2: not valid UTF-8"),
        (b"\x89PNG\0\0", "1: this is a binary file"),
        (gzip.compress(CLEAN.encode())[:-20], r"\d+: the file is damaged or cut off"),
    ],
)
def test_faults_name_file_line_and_cause(write, content, message):
    with pytest.raises(InputError, match=rf"bad\.conllu:{message}"):
        read(write(content, "bad.conllu"))


@given(st.integers(0, 1000))
def test_what_is_written_reads_back(write, seed):
    content = toy.treebank(3, seed)
    sentences = read(write(content))
    assert "".join(format_sentence(each, str(n)) for n, each in enumerate(sentences, 1)) == content


@given(
    st.integers(0, len(CLEAN)),
    st.integers(0, 8),
    st.binary(max_size=3) | st.sampled_from([b"\t", b"\n", b"-", b"0"]),
)
def test_damage_gives_sentences_or_our_own_error(write, place, length, insert):
    content = CLEAN.encode()
    try:
        sentences = read(write(content[:place] + insert + content[place + length :]))
    except InputError as error:
        assert error.path and error.line
    else:
        assert all(sentence.text for sentence in sentences)


def test_rewriting_changes_only_the_predicted_columns(write):
    file = DataFile.inspect(write(CLEAN))
    sentences = list(file.sentences())
    sentences[0].words[1].upos = "PART"
    assert rewritten(file, sentences) == CLEAN.replace("ADP", "PART")
