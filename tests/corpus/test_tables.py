import gzip

import pyarrow
import pyarrow.parquet
import pytest

from spacy_lbag.corpus.reading import Reading
from spacy_lbag.corpus.tables import inspect_input
from spacy_lbag.errors import InputError

ROWS = [("007", "Café, at 5; “now”."), ("b", "=1+1")]


def rows_of(path, text_column=None, id_column=None, **reading):
    file, table = inspect_input(path, Reading(**reading), text_column, id_column)
    return [(text.doc_id, text.content) for text in table.texts(file.text_format)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n007,"Café, at 5; “now”."\nb,=1+1'),
        ("a.CSV", '\ufeffID;Text\r\n007;"Café, at 5; “now”."\r\n;\r\n\r\nb;=1+1\r\n'),
        ("a.csv", 'sep=;\nid; text;a,b,c,d\n007;"Café, at 5; “now”.";\nb;=1+1;;;\n'),
        ("a.tsv", "text\tid\r\nCafé, at 5; “now”.\t007\r\n=1+1\tb\r\n".encode("utf-16")),
        ("a.csv.gz", gzip.compress(',id,text\n0,007,"Café, at 5; “now”."\n1,b,=1+1\n'.encode())),
        ("a.jsonl", '{"id": "007", "text": "Café, at 5; “now”."}\n{"text": "=1+1", "id": "b"}'),
    ],
    ids=range(6),
)
def test_a_table_is_read_however_it_was_saved(write, name, content):
    assert rows_of(write(content, name)) == rows_of(write(content, name), "text") == ROWS


def test_a_cell_keeps_its_line_breaks_and_an_empty_one_keeps_its_number(write, caplog):
    path = write('body,year\r\n"One\r\n\r\n""two""",1\r\n,2\r\nNA,3\r\n', "a.csv")
    assert rows_of(path, "body") == [("1", 'One\r\n\r\n"two"'), ("3", "NA")]
    assert "passed over 1 rows without text" in caplog.text


def test_a_single_column_may_have_commas_and_long_cells(write):
    long_text = "Hi there. " * 20_000
    path = write(f"text\nCafé, please\n{long_text}\n".encode("cp1252"), "a.csv")
    first, *pieces = rows_of(path, encoding="cp1252")
    assert first == ("1", "Café, please") and "".join(text for _, text in pieces) == long_text


@pytest.mark.parametrize("ids", [[2**53, 2, None], [2.0**53, 2.0, float("nan")]])
def test_parquet_has_numbers_as_ids_and_nulls_as_texts(tmp_path, ids):
    texts = pyarrow.array(["A", None, "C"]).dictionary_encode()
    pyarrow.parquet.write_table(pyarrow.table({"key": ids, "text": texts}), tmp_path / "a.parquet")
    assert rows_of(tmp_path / "a.parquet", None, "key") == [(str(2**53), "A"), (None, "C")]


def test_a_ner_file_is_no_table_although_it_has_a_column_text(write):
    path = write("text,tag\nAnna,B-PER\nsees,O\n", "a.csv")
    file, table = inspect_input(path, Reading(), None, None)
    assert (file.kind, table) == ("entities", None)


@pytest.mark.parametrize(
    ("name", "content", "id_column", "message"),
    [
        ("a.csv", "id;body\n1;Hi you\n", None, ":1: .*\"text\" among 'id', 'body'.*--text-column"),
        ("a.csv", "id,text\n1,Hi\n", "key", ':1: .*no column "key".*--id-column'),
        ("a.csv", "text,text\nHi you,Hi\n", None, ':1: 2 columns are named "text"'),
        ("a.csv", 'id,text\n1,"a\nb"\n2,Hi, you\n', None, ":4: this row has 3 cells"),
        ("a.csv", 'id,text\n1,Hi\n2,"Hi\n3,you\n', None, ":3: the row's quoting is broken"),
        ("a.csv", b"id,text\n1,Caf\xe9\n", None, ":2: not valid UTF-8"),
        ("a.jsonl", '{"text": "Hi"}\n{"body": "Hi"}\n', None, ":2: .*its keys are 'body'"),
        ("a.jsonl", '{"text": 5}\n', None, ':1: expected a "text" string, not 5'),
        ("a.parquet", "Hi there, you.", None, ":1: cannot read it as Parquet"),
    ],
)
def test_a_fault_is_named_with_its_line(write, name, content, id_column, message):
    with pytest.raises(InputError, match=name + message):
        rows_of(write(content, name), None, id_column)
