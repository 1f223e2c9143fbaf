"""Writing the annotation of a Doc's words onto its tokens in bulk, and reading it back.

A token *shows* the annotation of one word. The other words of a contraction are *hidden* in its
record. A *cell* is either place: the cells are the tokens, followed by the hidden words, and
``WordLayout.cells`` gives each word's cell.

Labels are passed as ids from the Doc's string store, with 0 for none. What spaCy's attributes
cannot express is kept as whole columns in ``doc.user_data``, for :func:`stored_column`: a UPOS that
is not universal, entity tags that are only partly known, enhanced graphs and MISC attributes.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from spacy.attrs import DEP, HEAD, LEMMA, MORPH, ORTH, POS, TAG
from spacy.parts_of_speech import IDS, SPACE
from spacy.tokens import Doc, Span, Token

from ..corpus.entities import Entity, entities_in_notes
from ..corpus.sentence import INNER, ordered_features
from .arcs import record_arcs
from .boundaries import write_sentence_starts
from .layout import WordLayout
from .multiwords import slice_surface
from .record_format import Record
from .records import (
    Records,
    forms_of,
    read_features,
    read_records,
    string_ids,
    update_records,
    write_columns,
    write_records,
)

DOC_ROOT_LABEL = "ROOT"
SPANS_KEY = "sc"  # the default of spaCy's `spancat`
_UNIVERSAL_IDS = frozenset(int(number) for tag, number in IDS.items() if tag)
_ATTRIBUTES = {"lemma": LEMMA, "upos": POS, "xpos": TAG, "features": MORPH}
_FIELDS = {LEMMA: "lemma", POS: "upos", TAG: "xpos", DEP: "relation"}


def read_cells(layout: WordLayout, attribute: int) -> np.ndarray:
    """Return ``(cells,)`` string ids of the lemmas, tags or relations."""
    values = layout.doc.to_array(attribute)
    if not layout.surplus:
        return values
    hidden = string_ids(layout.doc.vocab, _hidden_values(layout, _FIELDS[attribute]))
    return np.concatenate([values, hidden])


def write_cells(layout: WordLayout, columns: Mapping[int, np.ndarray]) -> None:
    """Set lemmas or tags from ``(cells,)`` string ids."""
    doc = layout.doc
    write_columns(doc, {attribute: ids[: len(doc)] for attribute, ids in columns.items()})
    if layout.surplus:
        hidden = {_FIELDS[name]: forms_of(doc, ids[len(doc) :]) for name, ids in columns.items()}
        update_records(doc, _changed_records(layout, hidden))


def read_feature_cells(layout: WordLayout) -> list[str | None]:
    """Return each cell's features, or None where they are not set."""
    return read_features(layout.doc) + _hidden_values(layout, "features")


def write_feature_cells(layout: WordLayout, features: Sequence[str | None]) -> None:
    doc = layout.doc
    languages, by_token = read_records(doc)
    changes = _changed_records(layout, {"features": features[len(doc) :]})
    write_records(doc, Records(languages, by_token | changes), features[: len(doc)])


def cells_without_xpos(layout: WordLayout) -> list[int]:
    """Return the cells of the words that the taggers give no XPOS.

    Those are a word that has no character left (the second of `à` = `a` + `a`), and a clitic that
    stays in its token because that is part of a name.
    """
    words: list[int] = []
    for index, record in layout.contractions().items():
        text, first = layout.doc[index].text, int(layout.tokens.searchsorted(index))
        has_clitics = len(slice_surface(text, [word.form for word in record.words])) > 1
        words += range(first, first + len(record.words))[1 if has_clitics else len(text) :]
    return layout.cells[words].tolist() if words else []


def _hidden_values(layout: WordLayout, field: str) -> list:
    return [
        getattr(word, field)
        for record in layout.contractions().values()
        for rank, word in enumerate(record.words)
        if rank != record.shown
    ]


def _changed_records(layout: WordLayout, fields: Mapping[str, Sequence[Any]]) -> dict[int, Record]:
    """Return the contractions' records, with these values for their hidden words."""
    changes = (dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True))
    records = {}
    for index, record in layout.contractions().items():
        words = [
            word if rank == record.shown else word._replace(**next(changes))
            for rank, word in enumerate(record.words)
        ]
        records[index] = record._replace(words=tuple(words))
    return records


def user_key(name: str, offset: int = 0) -> Any:
    """Return a key for ``doc.user_data``, in the form of an extension of the token at ``offset``.

    ``Doc.from_docs`` shifts the offset of such a key, and warns about keys of any other form.
    """
    return "._.", f"spacy_lbag.{name}", offset, None


def stored_column(layout: WordLayout, name: str) -> Sequence[Any] | None:
    """Return a column from ``doc.user_data``, if it still has one value for each word."""
    if not (entries := layout.doc.user_data):
        return None
    # Docs that the first release stored have plain strings as keys.
    column = entries.get(user_key(name), entries.get(f"spacy_lbag.{name}"))
    return column if column is not None and len(column) == len(layout) else None


def store_column(layout: WordLayout, name: str, column: Sequence[Any]) -> None:
    """Keep one value for each word in ``doc.user_data``."""
    layout.doc.user_data[user_key(name)] = column


def drop_column(doc: Doc, name: str) -> None:
    for key in user_key(name), f"spacy_lbag.{name}":
        doc.user_data.pop(key, None)


def write_notes(layout: WordLayout, key: str, values: Sequence[str]) -> None:
    """Give each word the MISC attribute ``key``, for annotation that spaCy has no place for."""
    earlier = stored_column(layout, "notes") or [None] * len(layout)
    notes = [
        {**(attributes or {}), key: value}
        for attributes, value in zip(earlier, values, strict=True)
    ]
    store_column(layout, "notes", notes)


def read_note(token: Token, key: str) -> str | None:
    """Return the MISC attribute ``key`` of a token's first word, if it has been written."""
    layout = WordLayout.of(token.doc)
    notes, word = stored_column(layout, "notes"), layout.word_at(token.i, 0)
    return (notes[word] or {}).get(key) if notes and word is not None else None


def write_tags(layout: WordLayout, tags: np.ndarray) -> None:
    """Set ``pos``, which takes universal tags only, and ``tag`` where it is not set yet."""
    doc, cells = layout.doc, layout.cells
    values = np.full(layout.cell_count, SPACE, np.uint64)
    values[cells] = tags
    is_universal = np.array([tag in _UNIVERSAL_IDS for tag in values.tolist()], bool)
    # A `tag` that only repeats the UPOS of an earlier run is no XPOS, and is replaced.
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


def read_morphology(
    layout: WordLayout, names: Iterable[str] = _ATTRIBUTES
) -> dict[str, Sequence[str | None]]:
    """Return a column for each named attribute of a word, with None where it is not set."""
    return {name: _column(layout, name) for name in names}


def _column(layout: WordLayout, name: str) -> Sequence[str | None]:
    if name == "features":
        features = read_feature_cells(layout)
        return [ordered_features(features[cell]) for cell in layout.cells.tolist()]
    if name == "upos" and (stored := stored_column(layout, "tags")):
        return [value or None for value in stored]
    ids = read_cells(layout, _ATTRIBUTES[name])
    if name == "upos" and not ids.all():
        ids = np.where(ids != 0, ids, read_cells(layout, TAG))
    return [label or None for label in forms_of(layout.doc, ids[layout.cells])]


def write_lemmas(layout: WordLayout, lemmas: Sequence[str | None]) -> None:
    """Set the words' lemmas. Whitespace is its own lemma, as in spaCy's pipelines."""
    values = np.zeros(layout.cell_count, np.uint64)
    values[: len(layout.doc)] = layout.doc.to_array(ORTH)
    values[layout.cells] = string_ids(layout.doc.vocab, lemmas)
    write_cells(layout, {LEMMA: values})


def write_features(
    layout: WordLayout, features: Sequence[str | None], *, overwrite: bool = True
) -> None:
    """Set the words' features, where None leaves them unknown. Whitespace has none."""
    values: list[str | None] = [""] * layout.cell_count
    for cell, bundle in zip(layout.cells.tolist(), features, strict=True):
        values[cell] = bundle
    if not overwrite:
        pairs = zip(read_feature_cells(layout), values, strict=True)
        values = [new if old is None else old for old, new in pairs]
    write_feature_cells(layout, values)


def inner_spans(layout: WordLayout) -> list[tuple[Entity, Span]]:
    """Return each entity below the outermost, counted in words and in tokens."""
    notes, tokens = stored_column(layout, "notes") or (), layout.tokens
    return [
        (entity, Span(layout.doc, tokens[entity.start], tokens[entity.end - 1] + 1, entity.label))
        for entity in entities_in_notes([(attributes or {}).get(INNER) for attributes in notes])
    ]


def reading_order(span: Span) -> tuple[int, int]:
    """Return a key that sorts spans by their start, and the longer of two first."""
    return span.start, -len(span)
