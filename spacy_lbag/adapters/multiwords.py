"""How a multiword token (``della`` = ``di`` + ``la``) sits on a Doc.

Its surface is cut into slices, one token per word, so ``doc.text`` stays as written.
Each slice has its word's true form as its ``norm_``, and ``doc._.multiword_tokens`` gives
a span over each token's slices. A surface with fewer characters than words (``à`` = ``a`` + ``a``)
leaves *surplus words*, and so does one inside a name, which is not cut. ``doc._.surplus_words``
lists them as ``[character offset of the token that they follow, form]``.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from spacy.attrs import IDX, LENGTH
from spacy.tokens import Doc, Span, SpanGroup

from ..lexical.characters import lowered
from .records import WORDS, read_records, write_records

# A span group without spans, whose `attrs` hold characters. Any DocBin keeps those, and unlike
# a span's token numbers they stay true when the Doc is retokenized.
SPAN_KEY = "multiword_tokens"
# Where spaCy keeps the extension's value. Reading it there works even in a process
# that has loaded a Doc without registering the extension.
SURPLUS_KEY: Any = ("._.", "surplus_words", None, None)


def slice_surface(surface: str, forms: Sequence[str]) -> list[str]:
    """Cut a surface into one non-empty slice per word, as far as its length allows."""
    slices: list[str] = []
    forms = forms[: len(surface)]
    for index in range(len(forms) - 1, 0, -1):
        shared = os.path.commonprefix([lowered(each)[::-1] for each in (surface, forms[index])])
        length = max(1, min(len(shared), len(surface) - index))
        surface, last = surface[:-length], surface[-length:]
        slices.append(last)
    return [surface, *reversed(slices)]


def mark_multiwords(
    doc: Doc, multiwords: Sequence[tuple[int, int, Sequence[str]]], text: str | None = None
) -> None:
    """Record that each run of tokens ``start:end`` stands for the given forms."""
    if not multiwords:
        return
    surplus: list[tuple[int, str]] = []
    for start, end, forms in multiwords:
        for token, form in zip(doc[start:end], forms, strict=False):
            token.norm_ = form
        surplus += [(doc[end - 1].idx, form) for form in forms[end - start :]]
    places = [_place(doc[start:end]) for start, end, _ in multiwords]
    doc.spans[SPAN_KEY] = SpanGroup(doc, name=SPAN_KEY, attrs={"places": places})
    if surplus or SURPLUS_KEY in doc.user_data:
        doc.user_data[SURPLUS_KEY] = surplus
    records = [
        (first, "\t".join([f"{last - first} {count}", *forms]))
        for (first, last, count), (*_, forms) in zip(places, multiwords, strict=True)
    ]
    write_records(doc, WORDS, records, text)


def _place(span: Span) -> tuple[int, int, int]:
    return span.start_char, span.end_char, len(span)


def multiwords_of(doc: Doc) -> list[tuple[int, int]]:
    """Return the runs of tokens that are multiword tokens.

    One whose own slices were merged or split is one no longer. Spans in the group count too.
    """
    group = doc.spans.get(SPAN_KEY)
    if group is not None and (places := group.attrs.get("places") or [*map(_place, group)]):
        return [run for run in _runs(doc, places) if run]
    # A copy by `from_json`, `from_docs` or `as_doc` has only the records, and gets the rest back.
    if not (records := read_records(doc, WORDS)):
        return []
    places, words = [], []
    for first, value in records:
        sizes, *forms = value.split("\t")
        characters, count = map(int, sizes.split())
        places.append((first, first + characters, count))
        words.append(forms)
    found = [(*run, forms) for run, forms in zip(_runs(doc, places), words, strict=True) if run]
    mark_multiwords(doc, found)
    return [(start, end) for start, end, _ in found]


def _runs(doc: Doc, places: Iterable[Sequence[int]]) -> Iterator[tuple[int, int] | None]:
    """Yield the tokens that have these characters, if they are still as many."""
    firsts, lengths = doc.to_array([IDX, LENGTH]).astype(np.int64).T
    ends = firsts + lengths
    for first, last, count in places:
        start = int(firsts.searchsorted(first))
        end = start + count
        yield (
            (start, end)
            if end <= len(doc) and (firsts[start], ends[end - 1]) == (first, last)
            else None
        )


def multiword_spans(doc: Doc) -> list[Span]:
    write_records(doc, WORDS, read_records(doc, WORDS))  # so that the next copy has them too
    return [doc[start:end] for start, end in multiwords_of(doc)]


def surplus_of(doc: Doc, multiwords: Sequence[tuple[int, int]]) -> list[tuple[int, str]]:
    """Return each surplus word's form, after the index of the token that it follows."""
    if not (stored := doc.user_data.get(SURPLUS_KEY)):
        return []
    hosts = {doc[end - 1].idx: end - 1 for _, end in multiwords}
    return [(hosts[offset], form) for offset, form in stored if offset in hosts]


if not Doc.has_extension("surplus_words"):
    Doc.set_extension("surplus_words", default=())
if not Doc.has_extension("multiword_tokens"):
    Doc.set_extension("multiword_tokens", getter=multiword_spans)
