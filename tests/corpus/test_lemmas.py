"""Files of lemmas, as people save them."""

import unicodedata

import pytest

from spacy_lbag.corpus.lemmas import read_dictionary
from spacy_lbag.corpus.reading import Reading
from spacy_lbag.errors import InputError

PLAIN = "cafés\tcafé\tNOUN\nsaw\tsee\tVERB\n"


def entries(path, **options):
    return [entry[1:] for entry in read_dictionary(path, Reading(**options)).entries]


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.encode("cp1252"),
        PLAIN.encode("utf-16"),
        PLAIN.lower(),
        PLAIN.replace("\t", ";"),
        PLAIN.replace("\n", "\t\r\n") + "\t\t\n",
        unicodedata.normalize("NFD", PLAIN),
        "# My words, 2 of them\n" + PLAIN + PLAIN,
        "Form\tLemma\tUPOS\n" + PLAIN,
        "Wort\tLemma\tPOS\n" + PLAIN,
        '"cafés"\t"café"\t"NOUN"\n"saw"\tsee\tVERB\n',
        '"word","lemma","pos"\n"cafés","café","NOUN"\nsaw,see,VERB\n',
        "count\tlemma\tupos\tform\n3\tcafé\tNOUN\tcafés\n9\tsee\tVERB\tsaw\n",
        "cafés\tNOUN\tcafé\nsaw\tVERB\tsee\n",
    ],
)
def test_a_saved_file_reads_like_the_plain_one(write, content):
    expected = [("cafés", "café", "NOUN"), ("saw", "see", "VERB")]
    assert entries(write(content), encoding="cp1252") == expected


@pytest.mark.parametrize(
    "row", ["lemmas\tlemma", "forms\tform", "nouns\tnoun", "X\tX", '"\t"', ",\t,", "US\tUSA"]
)
def test_words_that_look_like_titles_tags_or_quoting_are_entries(write, row):
    assert entries(write(row)) == [(*row.split("\t"), None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("mice\tNOUN\nsaw\tVERB\n", "1: column 2 holds tags or numbers such as 'NOUN'"),
        ("mice\tnoun\n", "1: column 2 holds tags"),
        ("mice\tNNS\nsaw\tVBD\n", "1: column 2 holds tags"),
        ("mice\tNumber=Plur\n", "1: column 2 holds tags"),
        ("mice\t12\n", "1: column 2 holds tags or numbers"),
        ("NOUN\tmice\n", "1: column 1 holds tags"),
        ("mice\tmouse\nsaw\tsee\ncats\tNOUN\n", "3: 'NOUN' is a UPOS tag"),
        ("nouns\tNOUN\nverbs\tNOUN\nadvice\tNOUN\n", "2: column 2 holds tags"),
        ("form\tupos\nmice\tNOUN\n", "1: the header names no column of lemmas"),
        ("go\twent\ngo\tgone\n", "2: 'go' has the lemma 'gone' here, and 'went' on line 1"),
        ("mouse\tmice\tN;PL\n", "1: 'N;PL' is no UPOS"),
        ("mice\t_\n", "1: 'mice' has no lemma"),
        ("mice\tmouse\nsaw see\n", "2: expected a form, a tab and a lemma"),
        ("mice\tmouse\tNOUN\tmore\n", "1: expected a form"),
        ("form\tlemma\n", "1: the file holds no lemmas"),
        (PLAIN.encode("cp1252"), "1: not valid UTF-8"),
    ],
)
def test_other_columns_are_refused(write, content, message):
    with pytest.raises(InputError, match=f"file:{message}"):
        entries(write(content))
