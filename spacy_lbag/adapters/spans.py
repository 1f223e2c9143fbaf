"""The entities of all levels, as a Doc's spans."""

from spacy.tokens import Span

from ..corpus.entity_tags import Entity
from ..corpus.nesting import entities_in_notes
from ..corpus.sentence import INNER
from .annotations import stored_column
from .layout import WordLayout

SPANS_KEY = "sc"  # That of spaCy's `spancat`.


def inner_spans(layout: WordLayout) -> list[tuple[Entity, Span]]:
    """Return each entity below the outermost, counted in words and in tokens."""
    notes, tokens = stored_column(layout, "notes") or (), layout.tokens
    return [
        (each, Span(layout.doc, tokens[each.start], tokens[each.end - 1] + 1, each.label))
        for each in entities_in_notes([(own or {}).get(INNER) for own in notes])
    ]


def reading_order(span: Span) -> tuple[int, int]:
    return span.start, -len(span)
