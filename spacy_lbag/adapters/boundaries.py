"""Sentence boundaries: those on the Doc stand, and rules decide the unset places."""

from itertools import pairwise

import numpy as np
from spacy.attrs import DEP, HEAD, IS_SPACE, ORTH, SENT_START
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Token

from .columns import write_columns

LONGEST_GUESSED_SENTENCE = 300
"""A stretch of tokens without any boundary is cut here, to bound time and memory."""

ONE_SENTENCE = "spacy_lbag.is_one_sentence"
"""Marks a converted Doc. A DocBin derives boundaries from arcs, wrongly if some are missing."""

_STOPS = "".join(Sentencizer.default_punct_chars)
_CLOSERS = "\"'”’»›)]}」』）"


def sentence_starts(doc: Doc) -> np.ndarray:
    """Return ``(tokens,)``, true where a sentence starts."""
    if doc.user_data.get(ONE_SENTENCE):
        return np.arange(len(doc)) == 0
    given, offsets, labels = doc.to_array([SENT_START, HEAD, DEP]).view(np.int64).T
    if (offsets.any() or labels.any()) and not labels.all():
        given = _without_guesses_from_arcs(doc, given, offsets)
    return _complete(doc, given)


def _complete(doc: Doc, given: np.ndarray) -> np.ndarray:
    """Decide by rule where ``given`` is 0, and not 1 for a start or -1 for none."""
    starts = given == 1
    starts[:1] = True
    if given[1:].all():
        return starts
    is_space = doc.to_array(IS_SPACE).tolist()
    strings = doc.vocab.strings
    has_ended, length = False, 0
    for index, orth in enumerate(doc.to_array(ORTH).tolist()):
        text = strings[orth]
        if is_space[index]:
            has_ended = has_ended or text.count("\n") > 1
        else:
            if length and not given[index]:
                starts[index] = length >= LONGEST_GUESSED_SENTENCE or (
                    has_ended and _opens_sentence(doc[index])
                )
            is_stop = not text.strip(_STOPS) and text != "..."
            has_ended = is_stop or (has_ended and not starts[index] and not text.strip(_CLOSERS))
        length = (0 if starts[index] else length) + (not is_space[index])
    return starts


def _without_guesses_from_arcs(doc: Doc, given: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Unset the boundaries that spaCy derived from half-finished trees.

    Setting a head overwrites the boundaries under the two subtrees, and loading a Doc all of
    them: a sentence then starts at the left edge of each labelled word without a head, and
    nowhere else. What such trees do tell is that no arc spans a boundary, and that one lies
    between two roots.
    """
    places, depth = np.arange(len(doc)), np.zeros(len(doc) + 1, np.int64)
    np.add.at(depth, np.minimum(places, places + offsets) + 1, 1)
    np.add.at(depth, np.maximum(places, places + offsets) + 1, -1)
    is_spanned = depth.cumsum()[:-1] > 0
    tops = [doc[index] for index in np.flatnonzero(offsets == 0).tolist()]
    derived = np.full(len(doc), -1)
    derived[[top.left_edge.i for top in tops if top.dep]] = 1
    was_loaded = doc.has_annotation("DEP") and np.array_equal(given, derived)
    is_guess = was_loaded | (np.roll(is_spanned, -1) & (given <= derived))
    known = np.where(is_spanned, -1, np.where(is_guess, 0, given))
    sentences = _complete(doc, known).cumsum()
    for first, second in pairwise(top for top in tops if top.dep_.lower() == "root"):
        if sentences[first.i] == sentences[second.i] and not known[second.left_edge.i]:
            known[second.left_edge.i] = 1
    return known


def _opens_sentence(token: Token) -> bool:
    """Judge a token that follows a full stop or the like, or a blank line."""
    previous = token.nbor(-1)
    if previous.text.count("\n") > 1:
        return True
    is_apart = bool(previous.whitespace_) or previous.is_space
    if not token.text.strip(_STOPS + ",;:") or (not is_apart and not token.text.strip(_CLOSERS)):
        return False
    # `"Why?" she asked` goes on, and so does `3.a` or a web address cut at its dots.
    if token.text[0].islower():
        return is_apart and not previous.text.strip(_STOPS)
    return True


def write_sentence_starts(doc: Doc, starts: np.ndarray) -> None:
    """Set every token's boundary at once; token by token, spaCy takes quadratic time."""
    write_columns(doc, {SENT_START: np.where(starts, 1, -1)})
