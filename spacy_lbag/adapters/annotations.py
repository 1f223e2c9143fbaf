"""Writing the annotation of a Doc's words onto its tokens, in bulk.

Labels are passed as ids from the Doc's string store, with 0 for none. A Doc with surplus
words cannot show every word's annotation on its tokens, so there the whole columns are
also kept in ``doc.user_data``, for :func:`stored_column`. So is what spaCy's own attributes
cannot express: a UPOS that is not universal, and entity tags that are only partly known.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from spacy.attrs import DEP, ENT_IOB, ENT_TYPE, HEAD, POS, TAG
from spacy.parts_of_speech import IDS, SPACE
from spacy.tokens import Doc

from ..corpus.entity_tags import Entity, entities_of
from ..corpus.sentence import Word
from .boundaries import write_sentence_starts
from .columns import write_columns
from .layout import WordLayout

DOC_ROOT_LABEL = "ROOT"
_UNIVERSAL_IDS = frozenset(int(number) for tag, number in IDS.items() if tag)
_INSIDE, _OUTSIDE, _BEGIN = 1, 2, 3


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


def _store_labels(layout: WordLayout, name: str, labels: np.ndarray) -> None:
    strings = layout.doc.vocab.strings
    store_column(layout, name, [strings[label] for label in labels.tolist()])


def write_tags(layout: WordLayout, tags: np.ndarray) -> None:
    """Set ``pos``, which takes universal tags only, and ``tag`` where it is not set yet."""
    doc, is_own = layout.doc, ~layout.is_surplus
    values = np.full(len(doc), SPACE, np.uint64)
    values[layout.tokens[is_own]] = tags[is_own]
    is_universal = np.array([tag in _UNIVERSAL_IDS for tag in values.tolist()], bool)
    # A `tag` that repeats our own from an earlier run is no finer one.
    ours, old_tags = doc.to_array([POS, TAG]).T
    if earlier := stored_column(layout, "tags"):
        ids = np.array([doc.vocab.strings[tag] for tag in earlier], np.uint64)
        ours[layout.tokens[is_own]] = ids[is_own]
        drop_column(doc, "tags")
    is_finer = (old_tags != 0) & (old_tags != ours)
    if layout.surplus or not is_universal.all():
        _store_labels(layout, "tags", tags)
    write_columns(doc, {POS: values * is_universal, TAG: np.where(is_finer, old_tags, values)})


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
        store_column(layout, "heads", heads.tolist())
        _store_labels(layout, "relations", relations)
        words = _highest_words(layout, parents)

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


def _highest_words(layout: WordLayout, parents: np.ndarray) -> np.ndarray:
    """Choose for each token its word nearest the root, so that the tokens form a tree."""
    depths = (parents != np.arange(len(parents))).astype(np.int64)
    for _ in range(len(parents).bit_length()):
        depths, parents = depths + depths[parents], parents[parents]
    order = np.lexsort((depths, layout.tokens))
    return order[np.unique(layout.tokens[order], return_index=True)[1]]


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


def preset_entity_words(layout: WordLayout) -> np.ndarray:
    """Return ``(words,)``, true inside the entities that the Doc already has."""
    marks = layout.doc.to_array(ENT_IOB)[layout.tokens]
    return (marks == _INSIDE) | (marks == _BEGIN)


def write_entities(layout: WordLayout, entities: Iterable[Entity]) -> None:
    """Add entities, given as spans of words, where the Doc does not have them already."""
    doc = layout.doc
    drop_column(doc, "entities")
    marks, types = doc.to_array([ENT_IOB, ENT_TYPE]).T
    marks[marks == 0] = _OUTSIDE
    for start, end, label in entities:
        first, last = layout.tokens[start], layout.tokens[end - 1]
        if (marks[first : last + 1] == _OUTSIDE).any():
            types[first : last + 1] = doc.vocab.strings.add(label)
            marks[first : last + 1] = _INSIDE
            marks[first] = _BEGIN
    write_columns(doc, {ENT_IOB: marks, ENT_TYPE: types})


def write_given_entities(layout: WordLayout, words: Sequence[Word]) -> None:
    """Set exactly the words' tags, of which some may be unknown and none is to change."""
    write_entities(layout, entities_of([word.entity for word in words]))
    marks = layout.doc.to_array(ENT_IOB)
    untagged = layout.tokens[[word.entity is None for word in words]]
    marks[untagged[marks[untagged] == _OUTSIDE]] = 0
    write_columns(layout.doc, {ENT_IOB: marks})
    store_column(layout, "entities", [(word.entity, word.may_continue) for word in words])
