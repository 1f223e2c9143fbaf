"""Sentence boundaries: those on the Doc stand, and rules decide the unset places."""

import numpy as np
from spacy.attrs import IS_SPACE, ORTH, SENT_START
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
    given = doc.to_array(SENT_START).view(np.int64)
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
