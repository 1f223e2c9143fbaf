"""Sentence boundaries. Those that a Doc has are kept, and a splitter decides the rest."""

from itertools import pairwise

import numpy as np
from spacy.attrs import DEP, HEAD, IS_SPACE, ORTH, SENT_START, SPACY
from spacy.tokens import Doc

from ..text.sentences import SentenceSplitter
from .languages import token_languages
from .multiwords import has_line_break, multiwords_of
from .records import forms_of, write_columns

ONE_SENTENCE = "spacy_lbag.is_one_sentence"
"""The key in ``doc.user_data`` that marks a converted Doc as one sentence.

A DocBin derives boundaries from the arcs, and gets them wrong if some arcs are missing.
"""

_RULE_BASED = SentenceSplitter()


def sentence_starts(doc: Doc, splitter: SentenceSplitter = _RULE_BASED) -> np.ndarray:
    """Return ``(tokens,)``, true where a sentence starts."""
    if doc.user_data.get(ONE_SENTENCE):
        return np.arange(len(doc)) == 0
    columns = doc.to_array([SENT_START, HEAD, DEP]).view(np.int64)
    given, offsets, labels = columns.T
    if not np.count_nonzero(columns[:, 1:]):
        return _complete(doc, given, splitter)
    if labels.all():
        # On loading a Doc spaCy derives its boundaries from the arcs, wrongly if they cross much.
        is_spanned = _is_spanned(offsets)
        if (given[is_spanned] == 1).any() and np.array_equal(given, _derived(doc, offsets)):
            return ~is_spanned
    else:
        given = _without_guesses_from_arcs(doc, given, offsets, splitter)
    return _complete(doc, given, splitter)


def ends_paragraph(whitespace: str) -> bool:
    return whitespace.count("\n") > 1 or "\u2029" in whitespace


def _complete(doc: Doc, given: np.ndarray, splitter: SentenceSplitter) -> np.ndarray:
    """Decide the open boundaries. ``given`` is 1 for a start, -1 for none and 0 where open."""
    starts = given == 1
    starts[:1] = True
    if np.count_nonzero(given[1:]) >= len(doc) - 1:
        return starts
    orths, is_space, has_space = doc.to_array([ORTH, IS_SPACE, SPACY]).T
    texts = forms_of(doc, orths)
    multiwords = [(start, end) for start, end in multiwords_of(doc) if end - start > 1]
    languages = token_languages(doc) if len(splitter.languages) > 1 else [""] * len(doc)
    if not multiwords and not np.count_nonzero(is_space):
        gaps = has_space[np.arange(-1, len(doc) - 1)] != 0
        return splitter.starts(texts, gaps, given, languages=languages)
    is_surface, given = is_space == 0, given.copy()
    for start, end in multiwords:
        texts[start] = "".join(texts[start:end])
        is_surface[start + 1 : end] = False
    (places,) = is_surface.nonzero()
    breaks = np.zeros(len(doc), bool)
    for index in np.flatnonzero(is_space[:-1]).tolist():
        breaks[index + 1] = has_line_break(texts[index])
        if splitter.splits and ends_paragraph(texts[index]) and not given[index + 1]:
            given[index + 1] = 1
    texts = [texts[place] for place in places.tolist()]
    languages = [languages[place] for place in places.tolist()]
    # A sentence may have been given its start on the whitespace before its first word.
    numbers = starts.cumsum()[places]
    has_started = numbers > np.concatenate([[0], numbers[:-1]])
    gaps = (is_space | has_space)[places - 1] != 0
    chosen = splitter.starts(
        texts, gaps, np.where(has_started, 1, given[places]), breaks[places], languages
    )
    starts[places[chosen & ~has_started]] = True
    return starts


def _derived(doc: Doc, offsets: np.ndarray) -> np.ndarray:
    """Return the boundaries that spaCy gives a Doc with these arcs."""
    tops = (doc[index] for index in np.flatnonzero(offsets == 0).tolist())
    derived = np.full(len(doc), -1)
    derived[[top.left_edge.i for top in tops if top.dep]] = 1
    return derived


def _is_spanned(offsets: np.ndarray) -> np.ndarray:
    """Return ``(tokens,)``, true where an arc passes over the gap before a token."""
    places = np.arange(1, len(offsets) + 1)
    opened, closed = (
        np.bincount(end(places, places + offsets), minlength=len(places) + 1)
        for end in (np.minimum, np.maximum)
    )
    return (opened - closed).cumsum()[: len(places)] > 0


def _without_guesses_from_arcs(
    doc: Doc, given: np.ndarray, offsets: np.ndarray, splitter: SentenceSplitter
) -> np.ndarray:
    """Unset the boundaries that spaCy derived from half-finished trees.

    Setting a head overwrites the boundaries under the two subtrees, and loading a Doc all of
    them: a sentence then starts at the left edge of each labelled word without a head, and
    nowhere else. What such trees do tell is that no arc spans a boundary, and that one lies
    between two roots.
    """
    is_spanned = _is_spanned(offsets)
    tops = [doc[index] for index in np.flatnonzero(offsets == 0).tolist()]
    derived = _derived(doc, offsets)
    was_loaded = doc.has_annotation("DEP") and np.array_equal(given, derived)
    is_guess = was_loaded | (np.roll(is_spanned, -1) & (given <= derived))
    known = np.where(is_spanned, -1, np.where(is_guess, 0, given))
    sentences = _complete(doc, known, splitter).cumsum()
    for first, second in pairwise(top for top in tops if top.dep_.lower() == "root"):
        if sentences[first.i] == sentences[second.i] and not known[second.left_edge.i]:
            known[second.left_edge.i] = 1
    return known


def write_sentence_starts(doc: Doc, starts: np.ndarray) -> None:
    """Set every token's boundary at once; token by token, spaCy takes quadratic time."""
    write_columns(doc, {SENT_START: np.where(starts, 1, -1)})
