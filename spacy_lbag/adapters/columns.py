"""Reading and setting token attributes for a whole Doc at once, which is linear in its length."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from spacy.tokens import Doc
from spacy.vocab import Vocab


def forms_of(doc: Doc, ids: np.ndarray) -> list[str]:
    """Return the strings that a ``(tokens,)`` array of ids stands for."""
    strings = doc.vocab.strings
    return [strings[each] for each in ids.tolist()]


def string_ids(vocab: Vocab, labels: Iterable[str | None]) -> np.ndarray:
    """Return the ids of strings, with 0 for none."""
    return np.array([vocab.strings.add(label) if label else 0 for label in labels], np.uint64)


def write_columns(doc: Doc, columns: Mapping[int, np.ndarray]) -> None:
    """Set each attribute from a ``(tokens,)`` array of string ids or signed numbers."""
    if len(doc):
        array: Any = np.empty((len(doc), len(columns)), np.uint64)
        for index, values in enumerate(columns.values()):
            array[:, index] = values
        doc.from_array(list(columns), array)
