"""Facts about places in a Doc's text, kept where spaCy's ways to copy a Doc take them along.

A DocBin keeps a span group's ``attrs``. ``to_json`` and ``from_docs`` keep only spans, so a record
that must outlive them is also a span. It lies on the first token, since any other's number can go
stale. ``as_doc`` keeps only the hooks, which make saving warn, and the iterator of noun chunks. So
that carries the parent's text and records.
"""

import copyreg
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from spacy.errors import Errors
from spacy.tokens import Doc, Span, SpanGroup
from spacy.tokens.doc import pickle_doc  # type: ignore[attr-defined]

KEY = "spacy_lbag"
LANGUAGE, WORDS = "lang", "words"
"""The kinds of record. A language can be guessed again, and so needs no span."""


Record = Sequence[Any]
"""A character offset, and a string."""


class _Inheritance(NamedTuple):
    """Stands in for an iterator of noun chunks."""

    iterator: Callable | None
    text: str
    records: dict[str, Sequence[Record]]

    def __call__(self, text: Doc | Span) -> Any:
        if self.iterator is None:
            raise NotImplementedError(Errors.E894.format(lang=text.vocab.lang))
        return self.iterator(text)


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
    kept = {**_all_records(doc), kind: records}
    if len(doc) and (any(kept.values()) or KEY in doc.spans):
        spans = [Span(doc, 0, 1, value, kb_id=str(start)) for start, value in kept.get(WORDS, ())]
        doc.spans[KEY] = SpanGroup(doc, name=KEY, attrs=kept, spans=spans)
        iterator = _hook(doc).iterator
        doc.noun_chunks_iterator = _Inheritance(iterator, text or doc.text, kept)  # type: ignore[attr-defined]


def set_noun_chunks(doc: Doc, iterator: Callable) -> None:
    hook = _hook(doc)
    doc.noun_chunks_iterator = hook._replace(iterator=iterator) if hook.records else iterator  # type: ignore[attr-defined]


def read_records(doc: Doc, kind: str) -> Sequence[Record]:
    """Those that a Doc has from its parent may lie before its start, or after its end."""
    return _all_records(doc).get(kind, ())


def _hook(doc: Doc) -> _Inheritance:
    hook = doc.noun_chunks_iterator  # type: ignore[attr-defined]
    return hook if isinstance(hook, _Inheritance) else _Inheritance(hook, "", {})


def _all_records(doc: Doc) -> dict[str, Sequence[Record]]:
    if (group := doc.spans.get(KEY)) is not None:
        if group.attrs:
            return group.attrs
        # Only Docs that were joined and then retokenized can have a span beyond their end.
        with suppress(IndexError):
            return {WORDS: [(span.start_char + int(span.kb_id_), span.label_) for span in group]}
    _, text, records = _hook(doc)
    if not records or (offset := text.find(doc.text)) < 0:
        return {}
    return {
        kind: [(start - offset, value) for start, value in own] for kind, own in records.items()
    }
