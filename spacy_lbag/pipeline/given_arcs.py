"""Which of the arcs that a user has given a parser cannot take."""

import numpy as np
import torch
from spacy.attrs import HEAD

from ..adapters.layout import WordLayout
from ..corpus.sentence import Sentence
from ..errors import InputError
from ..nn.heads.parser import ROOT_LABEL
from ..structs import UNKNOWN, crossing_arcs
from ..training.tasks import words_of


def crossing_words(sentence: Sentence) -> list[int]:
    """Return the indices of the fewest words whose arcs bar a projective tree."""
    words = sentence.words
    heads = [UNKNOWN, *(UNKNOWN if word.head is None else word.head for word in words)]
    may_be_root = torch.tensor([[True, *(word.may_be_root for word in words)]])
    is_crossing = crossing_arcs(torch.tensor([heads]), [len(words)], may_be_root)
    return is_crossing[0, 1:].nonzero().ravel().tolist()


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
