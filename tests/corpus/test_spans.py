"""Entities as annotation tools export them, in MISC, and nested."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_lbag.corpus.entities import Entity, entities_of, inner_entities, set_entities
from spacy_lbag.corpus.reading import Reading
from spacy_lbag.corpus.sentence import Word
from spacy_lbag.doc.annotated import read_annotated
from spacy_lbag.errors import InputError
from spacy_lbag.jobs.convert import convert
from spacy_lbag.jobs.train.data import load_training_data

from .. import toy

pytestmark = pytest.mark.slow

TEXT = "😀 Take Ibu Forte. It helps."
VALUE = {"start": 7, "end": 16, "text": "Ibu Forte", "labels": ["DRUG"]}


def task(value, **more):
    return {"data": {"note": TEXT}, "annotations": [{"result": [{"value": value}], **more}]}


def spans(path, reading=Reading()):  # noqa: B008
    return [
        (" ".join(each.forms[start:end]), label)
        for each in read_annotated(path, reading)
        for start, end, label in entities_of([word.entity for word in each.words])
        + inner_entities(each.words)
    ]


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
@pytest.mark.parametrize(
    "item",
    [
        {"text": TEXT, "label": [[7, 16, "DRUG"]]},
        {"data": TEXT, "labels": [[6.0, 16.0, "DRUG"]]},
        {"text": TEXT, "entities": [{"label": "DRUG", "start_offset": 7, "end_offset": 16}]},
        {"text": TEXT, "spans": [{"start": 7, "end": 16, "label": "DRUG"}], "answer": "accept"},
        {"text": TEXT, "label": [VALUE], "annotation_id": 1},
        task(VALUE),
        task({**VALUE, "start": 8, "end": 17}),
        [TEXT, {"entities": [[7, 16, "DRUG"]]}],
    ],
)
def test_each_tools_export_is_read(write, item, suffix):
    path = write(
        json.dumps([item], indent=1) if suffix == "json" else json.dumps(item), f"a.{suffix}"
    )
    assert spans(path) == [("Ibu Forte", "DRUG")]
    assert [each.text for each in read_annotated(path)] == ["😀 Take Ibu Forte.", "It helps."]


def test_what_nobody_accepted_is_left_out_and_counted(write, caplog):
    items = [{"text": "No.", "answer": "reject"}, task(VALUE, was_cancelled=True), task(VALUE)]
    assert len(read_annotated(write(json.dumps(items), "a.json"))) == 2
    assert (
        "1 texts or spans that were rejected" in caplog.text
        and "1 tasks that have no" in caplog.text
    )


@pytest.mark.parametrize(
    ("mark", "cause"),
    [
        ([8, 16, "DRUG"], "the span 'Ibu Fort' cuts the token 'Forte'"),
        ([7, 99, "DRUG"], "the span from 7 to 99"),
        (["7", 16, "DRUG"], "a span needs a start"),
        ({**VALUE, "text": "Other"}, "the span 'Other' is not at its offsets"),
    ],
)
def test_a_faulty_span_is_named_with_its_line(write, mark, cause):
    items = [json.dumps({"text": TEXT, "label": marks}) for marks in ([], [mark])]
    for name, content in (
        ("a.jsonl", "\n\n".join(items)),
        ("a.json", "[\n" + ",\n".join(items) + "]"),
    ):
        with pytest.raises(InputError, match=f"{name}:3: {cause}"):
            read_annotated(write(content, name))


def test_a_span_may_split_a_token_where_that_is_no_slip(write, caplog):
    path = write(json.dumps({"text": "他在北京。", "label": [[2, 4, "LOC"]]}), "a.jsonl")
    assert spans(path) == [("北京", "LOC")]
    assert caplog.text.count("a.jsonl:1: the span '北京' cuts the token") == 1


def test_overlapping_spans_and_further_columns_are_nested(write):
    marked = {"text": "Bank of Rome", "label": [[8, 12, "LOC"], [0, 12, "ORG"]]}
    columns = "Bank\tB-ORG\tO\nof\tI-ORG\tO\nRome\tI-ORG\tB-LOC\n"
    for path in write(json.dumps(marked), "a.jsonl"), write(columns, "a.iob2"):
        assert spans(path) == [("Bank of Rome", "ORG"), ("Rome", "LOC")]
        assert spans(path, Reading(labels={"LOC": None})) == [("Bank of Rome", "ORG")]


def test_a_second_opinion_is_no_nesting(write, caplog):
    assert spans(write("Rome\tB-LOC\tB-LOC\nis\tO\tO\n", "a.iob2")) == [("Rome", "LOC")]
    assert "several columns hold tags" in caplog.text


@given(st.sets(st.tuples(st.integers(0, 5), st.integers(1, 3), st.sampled_from(["A", "B+C"]))))
def test_any_spans_come_back_from_their_tags(marks):
    entities = sorted(Entity(start, start + size, label) for start, size, label in marks)
    set_entities(words := [Word("") for _ in range(8)], entities)
    assert sorted(entities_of([word.entity for word in words]) + inner_entities(words)) == entities


def test_a_treebank_with_entities_in_misc_teaches_both(write):
    text = "".join(toy.format_sentence(each, "1") for each in toy.sentences(20))
    data = load_training_data([write(text, "a.conllu")], [], Reading(labels={"LOC": "PLACE"}))
    assert [*data.train] == ["treebank", "entities"]
    tags = {word.entity for each in data.train["entities"] for word in each.words}
    assert tags == {"O", "B-PER", "L-PER", "U-PLACE"}


def test_a_mistyped_tag_in_misc_is_named_and_the_others_are_converted(write, tmp_path, caplog):
    rows = "1\tAnna\t_\tX\t_\t_\t0\troot\t_\tNER=U-PER", "2\tLee\t_\tX\t_\t_\t1\tdep\t_\tNER=PER"
    convert(write(toy.conllu(*rows), "a.conllu"), tmp_path / "a.spacy")
    assert "a.conllu:2: passed over 1 NER= notes" in caplog.text
    assert spans(tmp_path / "a.spacy") == [("Anna", "PER")]


def test_what_else_the_tools_write_is_no_span(write):
    results = [{"value": VALUE}, {"value": {"start": 7, "end": 16, "choices": ["negated"]}}]
    refused = {"start": 0, "end": 2, "label": "X", "answer": "reject"}
    items = [
        {"data": {"text": TEXT}, "annotations": [{"result": results}]},
        {"text": "No.\ud83d", "spans": [refused]},
        {"text": "Not yet.", "id": 3},
    ]
    assert spans(write(json.dumps(items), "a.json")) == [("Ibu Forte", "DRUG")]


def jsonl(*items):
    return "".join(json.dumps(item) + "\n" for item in items)


def tags(path, reading=Reading()):  # noqa: B008
    return [[word.entity for word in each.words] for each in read_annotated(path, reading)]


@pytest.mark.parametrize(
    ("text", "start", "end", "name"),
    [
        ("😀 我在北京市工作", 5, 7, "北京"),
        ("😀😀 Anna left", 5, 9, "Anna"),
        ("😀😀 Anna left", 3, 7, "Anna"),  # written by a script, and exported unchanged
        ("👩‍🔬 🇳🇴 Anna left", 4, 8, "Anna"),  # in grapheme mode
        ("मैं दिल्ली में हूँ", 2, 5, "दिल्ली"),
    ],
)
def test_doccanos_offsets(write, text, start, end, name):
    span = {"id": 1, "label": "X", "start_offset": start, "end_offset": end}
    for marks in {"label": [[start, end, "X"]]}, {"entities": [span], "relations": []}:
        path = write(jsonl({"id": 1, "text": text, **marks, "Comments": []}), "a.jsonl")
        assert spans(path) == [(name, "X")]


def test_spacys_offsets_count_characters(write):
    path = write(json.dumps([["😀 我在北京市工作", {"entities": [[4, 6, "LOC"]]}]]), "a.json")
    assert spans(path) == [("北京", "LOC")]


def test_doccanos_texts_without_spans_are_left_out_unless_they_were_checked(write, caplog):
    rows = {"text": "Anna", "label": [[0, 4, "PER"]]}, {"text": "Omar", "label": []}
    export = write(jsonl(*({"id": at, **row} for at, row in enumerate(rows))), "a.jsonl")
    assert tags(export) == [["U-PER"]] and "1 texts without a span are left out" in caplog.text
    assert tags(export, Reading(keep_unmarked=True)) == [["U-PER"], ["O"]]
    assert tags(write(jsonl(*rows), "b.jsonl")) == [["U-PER"], ["O"]]


def test_spans_are_found_under_any_name(write):
    path = write(jsonl({"id": 1, "text": "Anna", "ner": [[0, 4, "PER"]]}), "a.jsonl")
    assert tags(path) == [["U-PER"]]


@pytest.mark.parametrize("field", ["text", "note"])
def test_label_studios_json_min(write, caplog, field):
    def row(number, text, annotation, day, **labels):
        regions = {
            tag: [{"start": start, "end": start + 4, "labels": [label]}]
            for tag, (start, label) in labels.items()
        }
        times = {"created_at": day and f"2024-01-0{day}T10:00:00Z"}
        return {field: text, "id": number, **regions, "annotation_id": annotation, **times}

    rows = [
        row(1, "Anna Rome", 7, 2, who=(0, "PER"), where=(5, "LOC")),
        row(1, "Anna Rome", 6, 1, who=(0, "ORG")),
        row(2, "Omar", None, None),
        row(3, "Hello", 8, 3),
    ]
    assert tags(write(json.dumps(rows), "a.json")) == [["U-PER", "U-LOC"], ["O"]]
    assert "1 tasks that have no" in caplog.text and "1 tasks have several" in caplog.text


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"title": "A", "body": "B"}, "the text may be in any of 'body', 'title'"),
        ({"text": "A", "ner": [{"start": 0, "end": 1, "taxonomy": [["X"]]}]}, "a span needs"),
    ],
)
def test_what_json_min_leaves_open_is_refused(write, row, cause):
    with pytest.raises(InputError, match=f"a.json:1: {cause}"):
        tags(write(json.dumps([{**row, "id": 1, "annotation_id": 1}]), "a.json"))


def answer(text, verdict, *marks, view="ner"):
    marks = [{"start": start, "end": start + 4, "label": label} for start, label in marks]
    return {"text": text, "spans": marks, "answer": verdict, "_view_id": view, "_input_hash": 1}


def test_prodigys_binary_answers_leave_the_other_words_unknown(write):
    rows = [
        answer("Anna sees Rome", "accept", (0, "PER")),
        answer("Omar left", "reject", (0, "LOC")),
        answer("Anna sees Rome", "reject", (5, "PER")),
        answer("Anna sees Rome", "accept", (10, "LOC")),
        answer("Hello", "accept"),
        answer("Oslo waits", "accept", (0, "PER"), view="ner_manual"),
        answer("Oslo waits", "accept", (0, "LOC")),
        answer("Good film", "accept", view="classification"),
    ]
    path = write(jsonl(*rows), "a.jsonl")
    assert tags(path) == [["U-PER", None, "U-LOC"], ["O"], ["U-LOC", "O"]]
    assert [each.marked_types for each in read_annotated(path)] == [None, {"PER", "LOC"}, None]
    convert(path, path.with_suffix(".spacy"))
    assert tags(path.with_suffix(".spacy")) == tags(path)


def test_confirmed_spans_alone_cannot_train_a_new_recogniser(write):
    path = write(jsonl(answer("Anna sees Rome", "accept", (0, "PER"))), "a.jsonl")
    with pytest.raises(InputError, match=r"a\.jsonl:1: no word is known to lie outside an entity"):
        load_training_data([path], [path], Reading())
