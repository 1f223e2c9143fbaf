"""Writing the annotation of a Doc's words onto its tokens, in bulk.

Labels are passed as ids from the Doc's string store, with 0 for none. What spaCy's attributes
cannot express is kept as whole columns in ``doc.user_data``, for :func:`stored_column`: a UPOS that
is not universal, entity tags that are only partly known, enhanced graphs and entries of MISC.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from spacy.attrs import DEP, HEAD, POS, TAG
from spacy.parts_of_speech import IDS, SPACE
from spacy.tokens import Doc

from .arcs import record_arcs
from .boundaries import write_sentence_starts
from .cells import cells_without_xpos, read_cells, write_cells
from .columns import forms_of, string_ids, write_columns
from .layout import WordLayout

DOC_ROOT_LABEL = "ROOT"
_UNIVERSAL_IDS = frozenset(int(number) for tag, number in IDS.items() if tag)


def user_key(name: str) -> Any:
    """Return a key like that of a token's extension. Of any other, ``Doc.from_docs`` warns."""
    return "._.", f"spacy_lbag.{name}", 0, None


def stored_column(layout: WordLayout, name: str) -> Sequence[Any] | None:
    """Return a word-level column kept beside the tokens, if it still fits."""
    if not (entries := layout.doc.user_data):
        return None
    column = entries.get(user_key(name), entries.get(f"spacy_lbag.{name}"))  # as first released
    return column if column is not None and len(column) == len(layout) else None


def store_column(layout: WordLayout, name: str, column: Sequence[Any]) -> None:
    layout.doc.user_data[user_key(name)] = column


def drop_column(doc: Doc, name: str) -> None:
    for key in user_key(name), f"spacy_lbag.{name}":
        doc.user_data.pop(key, None)


def write_notes(layout: WordLayout, key: str, values: Sequence[str]) -> None:
    """Give each word an entry that spaCy has no attribute for, and that CoNLL-U has in MISC."""
    earlier = stored_column(layout, "notes") or [None] * len(layout)
    notes = [{**(own or {}), key: value} for own, value in zip(earlier, values, strict=True)]
    store_column(layout, "notes", notes)


def write_tags(layout: WordLayout, tags: np.ndarray) -> None:
    """Set ``pos``, which takes universal tags only, and ``tag`` where it is not set yet."""
    doc, cells = layout.doc, layout.cells
    values = np.full(layout.cell_count, SPACE, np.uint64)
    values[cells] = tags
    is_universal = np.array([tag in _UNIVERSAL_IDS for tag in values.tolist()], bool)
    # A `tag` that repeats our own from an earlier run is no finer one.
    ours, old_tags = read_cells(layout, POS), read_cells(layout, TAG)
    if earlier := stored_column(layout, "tags"):
        ours[cells] = string_ids(doc.vocab, earlier)
        drop_column(doc, "tags")
    is_finer = (old_tags != 0) & (old_tags != ours)
    is_finer[cells_without_xpos(layout)] = True
    if not is_universal.all():
        store_column(layout, "tags", forms_of(doc, tags))
    write_cells(layout, {POS: values * is_universal, TAG: np.where(is_finer, old_tags, values)})


def write_trees(layout: WordLayout, heads: np.ndarray, relations: np.ndarray) -> None:
    """Set arcs from ``(words,)`` heads, counted within the sentence as in CoNLL-U.

    A word whose head is -1 hangs on itself, with any relation that it has.
    """
    doc = layout.doc
    root_label = doc.vocab.strings.add(DOC_ROOT_LABEL)
    words = np.arange(len(layout))
    parents = np.where(heads > 0, layout.first_words + heads - 1, words)
    relations = np.where(heads == 0, np.uint64(root_label), relations)
    if layout.surplus:
        words = record_arcs(layout, heads, parents, relations)

    token_heads = np.arange(len(doc))
    token_relations = np.zeros(len(doc), np.uint64)
    token_heads[layout.tokens[words]] = layout.tokens[parents[words]]
    token_relations[layout.tokens[words]] = relations[words]
    if len(words) < len(doc):
        spaces = np.setdiff1d(np.arange(len(doc)), layout.tokens)
        token_heads[spaces] = _whitespace_heads(layout, spaces)
        plain_label = doc.vocab.strings.add("dep")
        is_root = token_heads[spaces] == spaces
        token_relations[spaces] = np.where(is_root, np.uint64(root_label), np.uint64(plain_label))
    write_columns(doc, {HEAD: token_heads - np.arange(len(doc)), DEP: token_relations})
    # spaCy derives boundaries from the arcs, and gets deep crossing trees wrong.
    write_sentence_starts(doc, layout.starts)


def _whitespace_heads(layout: WordLayout, spaces: np.ndarray) -> np.ndarray:
    """Hang whitespace on its sentence's previous word, or else next word, or first token."""
    sentences = layout.starts.cumsum()
    heads = np.flatnonzero(layout.starts)[sentences[spaces] - 1]
    if len(layout):
        following = np.searchsorted(layout.tokens, spaces)
        for places in (following, following - 1):
            neighbours = layout.tokens[places.clip(0, len(layout) - 1)]
            heads = np.where(sentences[neighbours] == sentences[spaces], neighbours, heads)
    return heads
