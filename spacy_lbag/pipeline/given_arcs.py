"""Which of the arcs that a user has given a parser cannot take."""

import numpy as np
from spacy.attrs import HEAD

from ..adapters.layout import WordLayout
from ..corpus.sentence import Sentence
from ..errors import InputError
from ..runtime.structures import UNKNOWN, crossing
from ..runtime.trees import ROOT_LABEL
from ..training.tasks import words_of


def crossing_words(sentence: Sentence) -> list[int]:
    """Return the indices of the fewest words whose arcs bar a projective tree."""
    heads = np.array([[UNKNOWN, *(UNKNOWN if w.head is None else w.head for w in sentence.words)]])
    may_be_root = np.array([[True, *(word.may_be_root for word in sentence.words)]])
    return np.flatnonzero(crossing(heads, np.array([len(sentence)]), may_be_root)[0, 1:]).tolist()


def check_nothing_is_lost(layout: WordLayout, sentences: list[Sentence]) -> None:
    """Raise where the sentences read from a Doc could not take one of its arcs or labels."""
    doc = layout.doc
    for index, word in zip(layout.tokens.tolist(), words_of(sentences), strict=True):
        label = doc[index].dep_
        if word.head == 0 and label.lower() != ROOT_LABEL:
            raise InputError(f"cannot keep the label {label} of {word.form!r}: it must be the root")
    heads = np.arange(len(doc)) + doc.to_array(HEAD).view(np.int64)
    numbers = layout.starts.cumsum()
    for index in layout.tokens[(numbers != numbers[heads])[layout.tokens]].tolist():
        raise InputError(
            f"cannot keep the arc between {doc[index].text!r} and "
            f"{doc[int(heads[index])].text!r}: they are in different sentences"
        )
