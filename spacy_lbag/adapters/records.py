"""Facts about places in a Doc's text, kept where spaCy's ways to copy a Doc take them along.

A DocBin keeps a span group's ``attrs``. ``as_doc`` keeps only the hooks, where the new Doc finds
its parent's text and records. ``to_json`` and ``from_docs`` keep only spans, so a record that must
outlive them is also a span. It lies on the first token, since any other's number can go stale.
"""

import copyreg
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from spacy.tokens import Doc, Span, SpanGroup
from spacy.tokens.doc import pickle_doc  # type: ignore[attr-defined]

KEY = "spacy_lbag"
LANGUAGE, WORDS = "lang", "words"
"""The kinds of record. A language can be guessed again, and so needs no span."""


class Record(NamedTuple):
    kind: str
    start: int  # in characters
    value: str


class DocWithSpans(Doc):
    """Mends the spans of its records when its first token changes."""

    @contextmanager
    def retokenize(self) -> Iterator[Any]:  # type: ignore[override]
        with super().retokenize() as retokenizer:
            yield retokenizer
        write_records(self, WORDS, read_records(self, WORDS))


copyreg.pickle(DocWithSpans, pickle_doc)


def write_records(doc: Doc, kind: str, records: Sequence[Record], text: str | None = None) -> None:
    """Replace the Doc's records of one kind. Giving its ``text`` saves time."""
    kept = [each for each in _all_records(doc) if each.kind != kind] + [*records]
    if len(doc) and (kept or KEY in doc.spans):
        spans = [
            Span(doc, 0, 1, value, kb_id=str(start)) for own, start, value in kept if own == WORDS
        ]
        doc.spans[KEY] = SpanGroup(
            doc, name=KEY, attrs={"records": [*map(tuple, kept)]}, spans=spans
        )
        # A Doc from `as_doc` has its parent's very dictionary.
        inherited: Any = doc.text if text is None else text, kept
        doc.user_hooks = {**doc.user_hooks, KEY: inherited}


def read_records(doc: Doc, kind: str) -> list[Record]:
    """Those that a Doc has from its parent may lie before its start, or after its end."""
    return [each for each in _all_records(doc) if each.kind == kind]


def _all_records(doc: Doc) -> list[Record]:
    if (group := doc.spans.get(KEY)) is not None:
        if "records" in group.attrs:
            return [Record(*each) for each in group.attrs["records"]]
        # Only Docs that were joined and then retokenized can have a span beyond their end.
        with suppress(IndexError):
            return [
                Record(WORDS, span.start_char + int(span.kb_id_), span.label_) for span in group
            ]
    inherited: Any = doc.user_hooks.get(KEY, ("", ()))
    text, records = inherited
    if not records or (offset := text.find(doc.text)) < 0:
        return []
    return [each._replace(start=each.start - offset) for each in records]
