"""The annotation of all of a Doc's words as arrays, wherever each word has it.

A *cell* is a token, or else a word of a contraction that its token does not show.
``WordLayout.cells`` gives each word's, and the tokens come first.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from spacy.attrs import DEP, LEMMA, POS, TAG

from .columns import forms_of, string_ids, write_columns
from .layout import WordLayout
from .multiwords import slice_surface
from .record_format import Record
from .records import Records, read_features, read_records, update_records, write_records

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
