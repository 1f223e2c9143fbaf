"""Files as editors and spreadsheets save them, and the options that settle what is ambiguous."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.entities import entities_of, tags_of
from spacy_lbag.corpus.reading import Reading
from spacy_lbag.errors import InputError

from ..toy import conllu

ENTITIES = 'Zoë\tB-PER\nLee\tI-PER\n,\tO\n"\tO\n\nOslo\tB-LOC\n;\tO\n1\tO\n'
TREES = conllu('# text = Hi, "you"', "1 Hi X 0 root", "2 , X 1 punct", '3 " X 1 punct') * 2


def read(path, **options):
    return [
        [(word.form, word.head, word.entity) for word in sentence.words]
        for sentence in DataFile.inspect(path, Reading(**options)).sentences()
    ]


def exported(content, **dialect):
    rows = [line.split("\t") for line in content.splitlines()]
    width, stream = max(map(len, rows)), io.StringIO()
    csv.writer(stream, **dialect).writerows(row + [""] * (width - len(row)) for row in rows)
    return stream.getvalue()


@pytest.mark.parametrize("content", [ENTITIES, TREES], ids=["entities", "trees"])
@pytest.mark.parametrize("delimiter", "\t,;")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_spreadsheets_export_reads_like_the_clean_file(write, content, delimiter, quoting):
    saved = write(exported(content, delimiter=delimiter, quoting=quoting), "saved")
    assert read(saved) == read(write(content))


def test_quotation_marks_of_the_text_itself_stay(write):
    forms = ['""""', '"a,b"', '"', '"x"']
    assert [row[0] for row in read(write("\tO\n".join(forms) + "\tO\n"))[0]] == forms
    assert DataFile.inspect(write('"Yes," he said, "go.\nNo, thanks\n')).kind == "text"


@pytest.mark.parametrize(
    "row", ["{tag}\t{form}", "{tag} {number} {form}", "{number}\t{tag}\t{form}"]
)
def test_the_tag_may_come_before_the_token(write, row):
    pairs = [line.split("\t") for line in ENTITIES.splitlines()]
    lines = [row.format(form=p[0], tag=p[1], number=n) if p[0] else "" for n, p in enumerate(pairs)]
    assert read(write("\n".join(lines), "moved")) == read(write(ENTITIES))


def test_lower_case_prefixes_are_read_and_counted(write, caplog):
    lowered = ENTITIES.replace("\tB", "\tb").replace("\tI", "\ti").replace("\tO", "\to")
    assert read(write(lowered, "lowered")) == read(write(ENTITIES))
    assert "7 tags were read with an upper-case prefix" in caplog.text


def test_options_choose_among_columns(write, caplog):
    path = write("Banks\tbank\tB-ORG\tO\nRome\trome\tI-ORG\tB-LOC\n")
    assert read(path) == [[("Banks", None, "B-ORG"), ("Rome", None, "L-ORG")]]
    assert "--tag-column" in caplog.text
    assert read(path, token_column=2, tag_column=4) == [
        [("bank", None, "O"), ("rome", None, "U-LOC")]
    ]
    with pytest.raises(InputError, match=r"file:1: expected a tag .* column 9"):
        read(path, tag_column=9)


def test_entity_types_are_renamed_or_dropped_and_stay_apart(write, caplog):
    path = write("a\tB-GPE\nb\tI-LOC\nc\tB-O\nd\tI-O\n")
    (found,) = read(path, labels={"GPE": "LOC", "O": None, "typo": None})
    assert [row[2] for row in found] == ["U-LOC", "U-LOC", "O", "O"]
    assert "1 entities of type O were dropped" in caplog.text
    assert "0 entities of type typo" in caplog.text


def test_an_encoding_is_asked_for_and_spares_unicode_files(write):
    legacy, clean = write(ENTITIES.encode("cp1252"), "legacy"), write(ENTITIES)
    with pytest.raises(InputError, match=r"legacy:1: not valid UTF-8.*--encoding"):
        read(legacy)
    assert read(legacy, encoding="cp1252") == read(clean, encoding="cp1252") == read(clean)
    with pytest.raises(InputError, match="no known text encoding"):
        read(legacy, encoding="hex")


@given(
    st.lists(st.sampled_from(["O", "B-A", "I-A", "B-B-C", "I-B-C"]), min_size=1, max_size=8),
    st.sampled_from(["BIIB", "BILU", "BIES"]),
    st.data(),
)
def test_written_entities_read_back_equal(write, tags, prefixes, data):
    forms = [data.draw(st.sampled_from(["#", "_", '"', "10 000", "O", "1", "é"])) for _ in tags]
    spelt = tags_of(entities_of(tags), len(tags), prefixes)
    rows = "".join(f"{form}\t{tag}\n" for form, tag in zip(forms, spelt, strict=True))
    expected = zip(forms, [None] * len(tags), tags_of(entities_of(tags), len(tags)), strict=True)
    assert read(write("word\tO\n\n" + rows))[1] == list(expected)


@given(
    st.sampled_from([ENTITIES, exported(ENTITIES), exported(TREES, delimiter="\t")]),
    st.integers(0, 80),
    st.integers(0, 8),
    st.binary(max_size=3) | st.sampled_from([b"\t", b"\n", b'"', b",", b"_"]),
)
def test_damage_gives_sentences_or_our_own_error(write, content, place, length, insert):
    content = content.encode()
    try:
        sentences = read(write(content[:place] + insert + content[place + length :]))
    except InputError as error:
        assert error.path and error.line
    else:
        assert all(form for sentence in sentences for form, _, _ in sentence)
