"""The ``*_prob`` extensions of tokens and spans.

Their values go straight to where spaCy keeps them, in ``doc.user_data``, which is quicker than
through ``token._`` and lets them be cleared.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from spacy.attrs import IDX
from spacy.tokens import Doc, Span, Token

from .annotations import drop_column, store_column, stored_column
from .entities import read_entities
from .layout import WordLayout

TOKEN_KINDS = ["head", "dep", "tag", "ent"]
SPAN_KINDS = ("tree", "ent")
_EXTENSION = "._."

for _owner, _kinds in (Token, TOKEN_KINDS), (Span, SPAN_KINDS):
    for _kind in _kinds:
        if not _owner.has_extension(f"{_kind}_prob"):
            _owner.set_extension(f"{_kind}_prob", default=None)


def add_token_kind(kind: str) -> None:
    """For a further layer: it becomes ``token._.KIND_prob``, and ``KindProb`` in a file."""
    if kind not in TOKEN_KINDS:
        TOKEN_KINDS.append(kind)
        Token.set_extension(f"{kind}_prob", default=None, force=True)


def clear_probabilities(doc: Doc, kinds: Collection[str]) -> None:
    """Drop the values of an earlier run, which no longer describe the annotation."""
    names = [f"{kind}_prob" for kind in kinds]
    for key in list(doc.user_data):
        if isinstance(key, tuple) and len(key) == 4 and key[0] == _EXTENSION and key[1] in names:
            del doc.user_data[key]
    for name in names:
        drop_column(doc, name)


def write_probabilities(layout: WordLayout, by_kind: Mapping[str, np.ndarray]) -> None:
    """Set the extensions from ``(words,)`` values. A span gets that of its first word."""
    doc = layout.doc
    entries: dict = doc.user_data
    for kind, values in by_kind.items():
        name = f"{kind}_prob"
        if kind in TOKEN_KINDS:
            _show(layout, name, values)
        if kind in SPAN_KINDS:
            spans = doc.sents if kind == "tree" else doc.ents
            # An entity may start at a later word of its first token.
            starts = {each.start for each in read_entities(layout)} if kind == "ent" else set()
            for span in spans:
                if words := range(*np.searchsorted(layout.tokens, [span.start, span.end])):
                    first = next(filter(starts.__contains__, words), words[0])
                    entries[_EXTENSION, name, span.start_char, span.end_char] = float(values[first])
        if layout.surplus:
            store_column(layout, name, values.tolist())


def follow_head_words(layout: WordLayout) -> None:
    """Give each contraction the probabilities of the word that it shows since it was parsed."""
    for kind in TOKEN_KINDS if layout.surplus else ():
        if values := stored_column(layout, f"{kind}_prob"):
            _show(layout, f"{kind}_prob", np.array(values))


def _show(layout: WordLayout, name: str, values: np.ndarray) -> None:
    is_shown, entries = layout.is_shown, layout.doc.user_data
    offsets = layout.doc.to_array(IDX)[layout.tokens[is_shown]].tolist()
    keys: Any = ((_EXTENSION, name, offset, None) for offset in offsets)
    entries.update(zip(keys, values[is_shown].tolist(), strict=True))


def read_probabilities(layout: WordLayout) -> list[dict[str, float]]:
    """Return each word's probabilities by kind. ``tree`` is that of its sentence."""
    doc = layout.doc
    tokens = [doc[index] for index in layout.tokens.tolist()]
    columns: dict[str, Sequence] = {
        kind: [token._.get(f"{kind}_prob") for token in tokens] for kind in TOKEN_KINDS
    }
    if columns["head"] and columns["head"][0] is not None:
        by_token = [sentence._.tree_prob for sentence in doc.sents for _ in sentence]
        columns["tree"] = [by_token[token.i] for token in tokens]
    columns = {kind: stored_column(layout, f"{kind}_prob") or own for kind, own in columns.items()}
    return [
        {kind: own[index] for kind, own in columns.items() if own[index] is not None}
        for index in range(len(layout))
    ]
