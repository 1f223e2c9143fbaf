"""The lemmas, tags and features of a Doc's words, as CoNLL-U has them."""

from collections.abc import Iterable, Sequence

import numpy as np
from spacy.attrs import LEMMA, MORPH, ORTH, POS, TAG

from ..corpus.sentence import ordered_features
from .annotations import stored_column
from .cells import read_cells, read_feature_cells, write_cells, write_feature_cells
from .columns import forms_of, string_ids
from .layout import WordLayout

_ATTRIBUTES = {"lemma": LEMMA, "upos": POS, "xpos": TAG, "features": MORPH}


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
