"""Facts about places in a Doc's text, kept where spaCy's ways to copy a Doc take them along.

``to_json`` and ``from_docs`` keep only spans, but a span breaks when tokens before it are merged.
So each record is a span over the first token, with its own place as a distance from that.
``as_doc`` keeps only the hooks, where the new Doc finds its parent's text and records.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from spacy.tokens import Doc, Span, SpanGroup

KEY = "spacy_lbag"


class Record(NamedTuple):
    kind: str
    start: int  # in characters
    value: str


def write_records(doc: Doc, kind: str, records: Sequence[Record], text: str | None = None) -> None:
    """Replace the Doc's records of one kind. Giving its ``text`` saves time."""
    kept = [each for each in _all_records(doc) if each.kind != kind] + [*records]
    if len(doc) and (kept or KEY in doc.spans):
        spans = [
            Span(doc, 0, 1, f"{kind} {value}", kb_id=str(start)) for kind, start, value in kept
        ]
        doc.spans[KEY] = SpanGroup(doc, name=KEY, spans=spans)
        # A Doc from `as_doc` has its parent's very dictionary.
        doc.user_hooks = {**doc.user_hooks, KEY: (doc.text if text is None else text, kept)}


def read_records(doc: Doc, kind: str) -> list[Record]:
    """Those that a Doc has from its parent may lie before its start, or after its end."""
    return [each for each in _all_records(doc) if each.kind == kind]


def _all_records(doc: Doc) -> list[Record]:
    if (group := doc.spans.get(KEY)) is not None:
        # Only Docs that were joined and then retokenized can have a span beyond their end.
        with suppress(IndexError):
            labels = ((span, *span.label_.partition(" ")) for span in group)
            return [
                Record(kind, span.start_char + int(span.kb_id_), value)
                for span, kind, _, value in labels
            ]
    text, records = doc.user_hooks.get(KEY, ("", ()))
    if not records or (offset := text.find(doc.text)) < 0:
        return []
    return [each._replace(start=each.start - offset) for each in records]
