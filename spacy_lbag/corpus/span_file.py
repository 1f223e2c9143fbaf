"""Entities as spans of characters in JSON, as doccano, Prodigy and Label Studio export them."""

import logging
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..errors import InputError
from .data_file import DataFile
from .entity_tags import Entity, renamed
from .json_items import UNWRITABLE, json_items

logger = logging.getLogger(__name__)

_LISTS = "spans", "entities", "label", "labels", "annotations"
_EXPECTED = 'expected a "text" with its "spans", "entities", "label" or "annotations"'


class MarkedText(NamedTuple):
    line: int
    text: str
    spans: list[Entity]  # of characters


def scan_spans(file: DataFile) -> Iterator[MarkedText | InputError]:
    """Yield each text with its spans, or its fault. What no annotator has accepted is counted."""
    counts: Counter[str] = Counter()
    for line, item in json_items(file):
        try:
            text, marks = _text_and_marks(item, counts)
            if marks is not None:
                spans = [_span(text, mark, counts) for mark in marks if _is_accepted(mark, counts)]
                text, repaired = UNWRITABLE.subn("\ufffd", text)
                counts["NULs or halves of surrogate pairs were replaced by U+FFFD"] += repaired
                yield MarkedText(line, text, _relabelled(spans, file, counts))
        except InputError as error:
            yield InputError(error.cause, file.path, line)
    for what, count in (+counts).items():
        logger.warning("%s: %d %s", file.path, count, what)


def _text_and_marks(item: Any, counts: Counter[str]) -> tuple[str, list | None]:
    if isinstance(item, list) and len(item) == 2 and isinstance(item[1], dict):
        item = {"text": item[0], **item[1]}  # as in spaCy's own examples
    if not isinstance(item, dict):
        raise InputError(_EXPECTED)
    text = item.get("text", item.get("data"))
    if isinstance(text, dict):  # Label Studio lets a project name the field.
        strings = [each for each in text.values() if isinstance(each, str)]
        text = text.get("text", strings[0] if len(strings) == 1 else None)
    if not isinstance(text, str):
        raise InputError(_EXPECTED)
    if not _is_accepted(item, counts):
        return text, None
    if isinstance(item.get("data"), dict):
        return text, _results(item.get("annotations", item.get("completions")) or [], counts)
    lists = [item[key] for key in _LISTS if isinstance(item.get(key), list)]
    # These two leave the key out where a text has no entity.
    if not lists and not {"answer", "annotation_id"} & item.keys():
        if "id" not in item:
            raise InputError(_EXPECTED)
        return text, _results([], counts)
    return text, next((own for own in lists if own and not isinstance(own[0], str)), [])


def _is_accepted(item: Any, counts: Counter[str]) -> bool:
    is_refused = isinstance(item, dict) and item.get("answer", "accept") != "accept"
    counts["texts or spans that were rejected or ignored are left out"] += is_refused
    return not is_refused


def _results(annotations: Any, counts: Counter[str]) -> list | None:
    """Return the spans of a Label Studio task's latest annotation."""
    try:
        done = [each["result"] for each in annotations if not each.get("was_cancelled")]
        if not done:
            counts["tasks that have no annotation are left out"] += 1
            return None
        if len(done) > 1:
            counts["tasks have several annotations, of which the last is read"] += 1
        values = (each.get("value", {}) for each in done[-1])
        return [each for each in values if {"start", "labels"} <= each.keys()]
    except (TypeError, KeyError, AttributeError):
        raise InputError('expected "annotations" that each have a "result"') from None


def _span(text: str, mark: Any, counts: Counter[str]) -> Entity:
    start = end = label = shown = None
    if isinstance(mark, dict):
        start, end = (mark.get(key, mark.get(f"{key}_offset")) for key in ("start", "end"))
        label, shown = mark.get("label", mark.get("labels")), mark.get("text")
    elif isinstance(mark, list) and len(mark) >= 3:
        start, end, label = mark[:3]
    label = label[0] if isinstance(label, list) and len(label) == 1 else label
    # A table library writes whole numbers with a point.
    start, end = (
        int(at) if isinstance(at, float) and at.is_integer() else at for at in (start, end)
    )
    if not (type(start) is type(end) is int and isinstance(label, str) and label.strip()):
        raise InputError(f"a span needs a start, an end and one label, but this is {mark!r:.80}")
    # Label Studio escapes a line break in its copy of the span.
    shown = shown.replace("\\n", "\n") if isinstance(shown, str) and shown not in text else shown
    if isinstance(shown, str) and text[start:end].strip() != shown.strip():
        # A browser counts an emoji as two.
        units = text.encode("utf-16-le", "surrogatepass")
        start, end = (len(units[: 2 * at].decode("utf-16-le", "replace")) for at in (start, end))
        if text[start:end].strip() != shown.strip():
            raise InputError(f"the span {shown!r} is not at its offsets in the text")
        counts["spans had offsets in UTF-16, which were converted"] += 1
    if not (0 <= start < end <= len(text) and (own := text[start:end]).strip()):
        raise InputError(f"the span from {start} to {end} is empty, or lies outside its text")
    if own != own.strip():
        counts["spans had spaces at an end, which were trimmed"] += 1
    if len(parts := label.replace("|", " ").split()) > 1:
        counts["spans had a type with a space, which became an underscore"] += 1
    start += len(own) - len(own.lstrip())
    return Entity(start, start + len(own.strip()), "_".join(parts))


def _relabelled(spans: list[Entity], file: DataFile, counts: Counter[str]) -> list[Entity]:
    changes = file.reading.labels
    for label in (each.label for each in spans if each.label in changes):
        change = f"renamed to {changes[label]}" if changes[label] else "dropped"
        counts[f"entities of type {label} were {change}"] += 1
    return renamed(spans, changes)
