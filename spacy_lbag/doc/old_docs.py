"""Upgrading a Doc that release 0.2 stored, when it is first read.

The Doc keeps its tokens, so its ``zum`` stays ``zu`` and ``m``. That release kept languages and
multiword tokens in two span groups, and the annotation of words without a token in ``user_data``.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from spacy.attrs import IDX, LENGTH
from spacy.tokens import Doc, SpanGroup

from ..text.languages import LanguageSpan
from .annotations import (
    drop_column,
    stored_column,
    write_features,
    write_lemmas,
    write_tags,
    write_trees,
)
from .languages import languages_in_runs
from .layout import WordLayout
from .multiwords import start_records
from .records import OLD_SPAN_KEYS, string_ids

_SURPLUS_KEY: Any = ("._.", "surplus_words", None, None)


def upgrade(doc: Doc) -> None:
    """Move the contents of the old span groups and user data into the tokens' records."""
    record_group, place_group = (doc.spans.pop(key, None) for key in OLD_SPAN_KEYS)
    records = _records_in(record_group)
    surplus = doc.user_data.pop(_SURPLUS_KEY, ())
    runs = [LanguageSpan(start, language) for start, language in records.get("lang", ())]
    multiwords = [*_recorded_multiwords(doc, records.get("words", ()))]
    if not multiwords and place_group is not None:
        multiwords = [*_placed_multiwords(doc, place_group, surplus)]
    start_records(doc, languages_in_runs(doc, runs), multiwords)
    if any(len(forms) > end - start for start, end, forms in multiwords):
        _move_columns(WordLayout(doc))


def _records_in(group: SpanGroup | None) -> Mapping[str, Sequence]:
    """Return pairs of an offset and a string, by kind. ``to_json`` has kept only the spans."""
    if group is not None:
        with suppress(IndexError):
            return group.attrs or {
                "words": [(span.start_char + int(span.kb_id_), span.label_) for span in group]
            }
    return {}


def _recorded_multiwords(doc: Doc, records: Sequence) -> Iterator[tuple[int, int, list[str]]]:
    edges = _edges(doc)
    for first, value in records:
        sizes, *forms = value.split("\t")
        characters, count = map(int, sizes.split())
        if run := _run(edges, first, first + characters, count):
            yield *run, forms


def _placed_multiwords(
    doc: Doc, group: SpanGroup, surplus: Sequence
) -> Iterator[tuple[int, int, list[str]]]:
    """Yield the multiword tokens of a Doc without records, whose forms are in ``norm_``."""
    edges, places = _edges(doc), group.attrs.get("places")
    for place in places or [(span.start_char, span.end_char, len(span)) for span in group]:
        if run := _run(edges, *place):
            span = doc[run[0] : run[1]]
            forms = [token.norm_ for token in span]
            forms += [form for offset, form in surplus if offset == span[-1].idx]
            if len(forms) > 1:
                yield *run, forms


def _edges(doc: Doc) -> tuple[np.ndarray, np.ndarray]:
    starts, lengths = doc.to_array([IDX, LENGTH]).astype(np.int64).T
    return starts, starts + lengths


def _run(
    edges: tuple[np.ndarray, np.ndarray], first: int, last: int, count: int
) -> tuple[int, int] | None:
    """Return the tokens that have these characters, if they are still as many."""
    starts, ends = edges
    start = int(starts.searchsorted(first))
    end = start + count
    is_intact = end <= len(starts) and (starts[start], ends[end - 1]) == (first, last)
    return (start, end) if is_intact else None


def _move_columns(layout: WordLayout) -> None:
    doc, columns = layout.doc, {}
    for name in "lemmas", "features", "tags", "heads", "relations":
        columns[name] = stored_column(layout, name) or ()
        drop_column(doc, name)
    if columns["lemmas"]:
        write_lemmas(layout, columns["lemmas"])
    if columns["features"]:
        write_features(layout, columns["features"])
    if columns["tags"]:
        write_tags(layout, string_ids(doc.vocab, columns["tags"]))
    if columns["heads"]:
        write_trees(layout, np.array(columns["heads"]), string_ids(doc.vocab, columns["relations"]))
