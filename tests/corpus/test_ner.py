import pytest

from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.errors import InputError

from ..conftest import rewritten


def read(path):
    return [[(w.form, w.entity) for w in each.words] for each in DataFile.inspect(path).sentences()]


@pytest.mark.parametrize("prefixes", ["IBI", "BBI", "UBL", "SBE"])
@pytest.mark.parametrize(
    "row",
    ["{1}\t{2}", "{1} NNP B-NP {2}", "{1} x NN I-NC {2}", "{0}\t{1}\t{2}\t-\t-", "{1}\t{2}\tO"],
)
def test_schemes_and_layouts_give_the_same_entities(write, prefixes, row):
    tags = [*(f"{prefix}-WORK-OF-ART" for prefix in prefixes), "O"]
    rows = [
        row.format(n, form, tag) for n, (form, tag) in enumerate(zip("abc#", tags, strict=True), 1)
    ]
    expected = [("a", "U-WORK-OF-ART"), ("b", "B-WORK-OF-ART"), ("c", "L-WORK-OF-ART"), ("#", "O")]
    assert read(write("\n".join(rows))) == [expected]


@pytest.mark.parametrize(
    "marker",
    ["-DOCSTART- -X- -X- O\n\n", "-DOCSTART- -DOCSTART- O\n", "# text = O Rome\n", "# O\tRome\n"],
)
def test_markers_and_comments_are_no_tokens(write, marker):
    assert read(write(f"{marker}Rome\tB-LOC\nfell\tO\n")) == [[("Rome", "U-LOC"), ("fell", "O")]]


def test_a_comment_whose_text_looks_like_a_tag_is_no_token(write):
    path = write("# text = O\nO NNP B-NP B-PER\nsings VBZ B-VP O\n")
    assert read(path) == [[("O", "U-PER"), ("sings", "O")]]


def test_repairs_are_counted(write, caplog):
    read(write("a\tO\nb\tI-PER\nc\tB-PER\n"))
    assert "1 of 2 entities start without B-" in caplog.text


@pytest.mark.parametrize("line", ["c\tPER", "c"])
def test_a_bad_tag_names_its_line(write, line):
    with pytest.raises(InputError, match="file:3: expected a tag"):
        read(write(f"a\tO\nb\tO\n{line}\n"))


def test_rewriting_keeps_columns_and_scheme(write):
    file = DataFile.inspect(write("-DOCSTART-\n\na\tx\tS-PER\nb\ty\tO\n"))
    (sentence,) = file.sentences()
    sentence.words[0].entity, sentence.words[1].entity = "B-LOC", "L-LOC"
    assert rewritten(file, [sentence]) == "-DOCSTART-\n\na\tx\tB-LOC\nb\ty\tE-LOC\n"


def test_a_file_without_sentence_breaks_is_refused(write):
    with pytest.raises(InputError, match="file:1: this sentence has 2,001 words"):
        read(write("a\tO\n" * 2001))
