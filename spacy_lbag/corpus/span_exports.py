"""What the JSON of doccano, Label Studio, Prodigy and spaCy's examples says about each text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..errors import InputError
from .data_file import DataFile
from .json_items import json_items

_SPAN_KEYS = "spans", "entities", "label", "labels", "annotations"
_EXPECTED = 'expected a "text" with its "spans", "entities", "label" or "annotations"'
_UNANNOTATED = "tasks that have no annotation are left out"
_SEVERAL = "tasks have several annotations, of which the latest is read"
_UNMARKED = (
    "texts without a span are left out, since doccano exports unannotated texts in the same "
    "way; if all of them were checked, say --keep-unmarked"
)
# What JSON-MIN adds to a task's data.
_BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
# The interfaces in which a Prodigy user marks all entities of a text.
_MANUAL_VIEWS = None, "ner_manual", "spans_manual", "relations", "blocks", "review"


class Mark(NamedTuple):
    """A span as its file has it."""

    start: int
    end: int
    label: str
    copy: str | None  # of the text that it covers


class Record(NamedTuple):
    """A text and all its marks, which may come from several rows."""

    line: int
    text: str
    marks: list[Mark]
    is_from_doccano: bool = False
    is_partial: bool = False  # whether the words outside the marks are unknown
    marked_types: frozenset[str] | None = None


def read_records(file: DataFile, counts: Counter[str]) -> list[Record | InputError]:
    """Return the annotated texts and the faults, by line. ``counts`` gets what was left out."""
    items = list(json_items(file))
    text_field = _text_field([_task_data(item) for _, item in items])
    prodigy_types = frozenset(
        span["label"]
        for _, item in items
        if isinstance(item, dict) and item.get("_view_id") == "ner"
        for span in _list(item.get("spans"))
        if isinstance(span, dict) and isinstance(span.get("label"), str)
    )
    results: list[Record | InputError | None] = []
    tasks: dict[tuple[str, str], list[tuple[str, Record]]] = {}
    answers: dict[str, Record] = {}
    for line, item in items:
        if isinstance(item, list) and len(item) == 2 and isinstance(item[1], dict):
            item = {"text": item[0], **item[1]}  # as in spaCy's own examples
        try:
            record = Record(line, _text(item, text_field), [])
            if isinstance(item.get("data"), dict):
                results.append(_from_task(record, item, counts))
            elif "annotation_id" in item:
                if item["annotation_id"] in (None, ""):
                    counts[_UNANNOTATED] += 1
                    continue
                values = [value for field in item.values() for value in _list(field)]
                record = record._replace(marks=_region_marks(values))
                task = str(item.get("id", line)), record.text
                tasks.setdefault(task, []).append((_created(item), record))
            elif "_view_id" in item or "_input_hash" in item:
                earlier = answers.get(record.text, record._replace(is_partial=True))
                answers[record.text] = _with_answer(earlier, item, prodigy_types, counts)
            elif _is_accepted(item, counts):
                results.append(_from_row(record, item, file.reading.keep_unmarked, counts))
        except InputError as error:
            results.append(InputError(error.cause, file.path, line))
    results += (_latest(annotations, counts) for annotations in tasks.values())
    known = [record for record in answers.values() if record.marks or not record.is_partial]
    counts["texts have only confirmed spans, and their other words are unknown"] += sum(
        record.is_partial for record in known
    )
    return sorted(filter(None, [*results, *known]), key=lambda result: result.line or 0)


def _list(value: Any) -> list:
    return value if isinstance(value, list) else []


def _task_data(item: Any) -> dict[str, str]:
    """Return the strings among a Label Studio task's fields, or nothing for any other item."""
    if not isinstance(item, dict):
        return {}
    if isinstance(item.get("data"), dict):
        data = item["data"]
    else:  # JSON-MIN has the data in the item itself.
        data = item if "annotation_id" in item else {}
    return {key: data[key] for key in data.keys() - _BOOKKEEPING if isinstance(data[key], str)}


def _text_field(tasks: Sequence[dict[str, str]]) -> str | None:
    """Return the name of the tasks' text, which each Label Studio project chooses."""
    names = set().union(*tasks)
    return names.pop() if len(names) == 1 else None


def _text(item: Any, text_field: str | None) -> str:
    data = _task_data(item)
    if data and not {"text", text_field} & data.keys():
        names = ", ".join(map(repr, sorted(data)))
        raise InputError(f'the text may be in any of {names}; rename its field to "text"')
    if data:
        return data["text" if "text" in data else str(text_field)]
    text = item.get("text", item.get("data")) if isinstance(item, dict) else None
    if not isinstance(text, str):
        raise InputError(_EXPECTED)
    return text


def _is_accepted(item: Any, counts: Counter[str]) -> bool:
    is_refused = isinstance(item, dict) and item.get("answer", "accept") != "accept"
    counts["texts or spans that were rejected or ignored are left out"] += is_refused
    return not is_refused


def _from_row(
    record: Record, item: dict, keep_unmarked: bool, counts: Counter[str]
) -> Record | None:
    """Read a row of doccano's, or of a script's."""
    # A list of strings holds the classes of a whole text.
    lists = {
        key: value
        for key in _SPAN_KEYS
        if isinstance(value := item.get(key), list) and not (value and isinstance(value[0], str))
    }
    others = (value for value in item.values() if _list(value) and _is_span(value[0]))
    spans = next(filter(None, lists.values()), None) or next(others, [])
    is_from_doccano = bool(
        {"Comments", "relations"} & item.keys()
        or {"label", "labels", "annotations"} & lists.keys()
        or any(isinstance(span, dict) and "start_offset" in span for span in spans)
    )
    is_checked = "answer" in item or item.get("annotation_approver")
    if not (spans or is_checked):
        if not lists and "id" not in item:
            raise InputError(_EXPECTED)
        if not lists or (is_from_doccano and "id" in item and not keep_unmarked):
            counts[_UNMARKED if lists else _UNANNOTATED] += 1
            return None
    marks = [_mark(span) for span in spans if _is_accepted(span, counts)]
    return record._replace(marks=marks, is_from_doccano=is_from_doccano)


def _is_span(value: Any) -> bool:
    if isinstance(value, dict):
        return bool({"start", "start_offset"} & value.keys() and {"label", "labels"} & value.keys())
    return [*map(type, _list(value)[:3])] == [int, int, str]


def _from_task(record: Record, task: dict, counts: Counter[str]) -> Record | None:
    """Read a task of Label Studio's full JSON."""
    try:
        annotations = [
            (_created(annotation), [region.get("value") for region in annotation["result"]])
            for annotation in task.get("annotations", task.get("completions")) or []
            if not (annotation.get("was_cancelled") or annotation.get("skipped"))
        ]
    except (TypeError, KeyError, AttributeError):
        raise InputError('expected "annotations" that each have a "result"') from None
    if not annotations:
        counts[_UNANNOTATED] += 1
        return None
    return record._replace(marks=_region_marks(_latest(annotations, counts)))


def _created(annotation: dict) -> str:
    return str(annotation.get("created_at") or "")


def _latest(annotations: Sequence[tuple[str, Any]], counts: Counter[str]) -> Any:
    """Return the annotation with the latest time, and of equals the last."""
    counts[_SEVERAL] += len(annotations) > 1
    return max(reversed(annotations), key=lambda timed: timed[0])[1]


def _region_marks(values: list) -> list[Mark]:
    """Return Label Studio's spans. A labelled one may come again, with a comment or a choice."""
    regions = [value for value in values if isinstance(value, dict) and "start" in value]
    labelled = [(region["start"], region.get("end")) for region in regions if "labels" in region]
    return [
        _mark(region)
        for region in regions
        if "labels" in region or (region["start"], region.get("end")) not in labelled
    ]


def _with_answer(
    record: Record, item: dict, asked_types: frozenset[str], counts: Counter[str]
) -> Record:
    """Add one of Prodigy's answers to those about the same text. The later wins a conflict.

    A yes to a span, as in ``ner.teach``, says nothing about the other words. A yes to a text
    without a span says that it has no entity of the types that were asked about.
    """
    view, spans = item.get("_view_id"), _list(item.get("spans"))
    if not _is_accepted(item, counts):
        is_denial = view == "ner" and item["answer"] == "reject"
        denied = [_mark(span)[:3] for span in spans] if is_denial else []
        return record._replace(marks=[mark for mark in record.marks if mark[:3] not in denied])
    marks = [_mark(span) for span in spans if _is_accepted(span, counts)]
    kept = [
        old
        for old in record.marks
        if not any(old.start < new.end and new.start < old.end for new in marks)
    ]
    record = record._replace(marks=kept + marks)
    if view in _MANUAL_VIEWS and ("answer" in item or "spans" in item):
        return record._replace(is_partial=False, marked_types=None)
    if view == "ner" and not spans and not record.marks and record.is_partial and asked_types:
        return record._replace(is_partial=False, marked_types=asked_types)
    counts[_UNANNOTATED] += not spans
    return record


def _mark(span: Any) -> Mark:
    start = end = label = copy = None
    if isinstance(span, dict):
        start, end = (span.get(key, span.get(f"{key}_offset")) for key in ("start", "end"))
        label, copy = span.get("label", span.get("labels")), span.get("text")
    elif isinstance(span, list) and len(span) >= 3:
        start, end, label = span[:3]
    label = label[0] if isinstance(label, list) and len(label) == 1 else label
    # A table library writes whole numbers with a point.
    start, end = (
        int(at) if isinstance(at, float) and at.is_integer() else at for at in (start, end)
    )
    if not (type(start) is type(end) is int and isinstance(label, str) and label.strip()):
        raise InputError(f"a span needs a start, an end and one label, but this is {span!r:.80}")
    return Mark(start, end, label, copy if isinstance(copy, str) else None)
