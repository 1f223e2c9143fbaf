"""The lemmas, tags and features of a Doc's words, as CoNLL-U has them."""

from collections.abc import Iterable, Sequence

import numpy as np
from spacy.attrs import LEMMA, MORPH, ORTH, POS, TAG

from ..corpus.sentence import ordered_features
from .annotations import store_column, stored_column
from .columns import write_columns
from .layout import WordLayout

_ATTRIBUTES = {"lemma": LEMMA, "upos": POS, "xpos": TAG, "features": MORPH}
_STORED_AS = {"lemma": "lemmas", "upos": "tags", "features": "features"}


def read_morphology(
    layout: WordLayout, names: Iterable[str] = _ATTRIBUTES
) -> dict[str, Sequence[str | None]]:
    """Return a column for each named attribute of a word, with None where it is not set."""
    return {name: _column(layout, name) for name in names}


def _column(layout: WordLayout, name: str) -> Sequence[str | None]:
    if name in _STORED_AS and (stored := stored_column(layout, _STORED_AS[name])):
        return stored if name == "features" else [value or None for value in stored]
    doc, strings = layout.doc, layout.doc.vocab.strings
    ids = doc.to_array(_ATTRIBUTES[name])
    if name == "upos" and not ids.all():
        ids = np.where(ids != 0, ids, doc.to_array(TAG))
    values = (ids[layout.tokens] * ~layout.is_surplus).tolist()
    labels = [strings[value] or None for value in values]
    return [*map(ordered_features, labels)] if name == "features" else labels


def write_lemmas(layout: WordLayout, lemmas: Sequence[str | None]) -> None:
    """Whitespace is its own lemma, as in spaCy's pipelines."""
    doc, add = layout.doc, layout.doc.vocab.strings.add
    if layout.surplus:
        store_column(layout, "lemmas", list(lemmas))
    ids = np.array([add(lemma or "") for lemma in lemmas], np.uint64)
    values = doc.to_array(ORTH)
    values[layout.tokens[~layout.is_surplus]] = ids[~layout.is_surplus]
    write_columns(doc, {LEMMA: values})
