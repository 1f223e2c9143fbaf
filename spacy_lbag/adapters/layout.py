"""The syntactic words of a Doc: what the encoder and the heads see of it."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from spacy.attrs import IS_SPACE, ORTH, SENT_START
from spacy.tokens import Doc

from .boundaries import sentence_starts, write_sentence_starts
from .columns import forms_of
from .multiwords import SPAN_KEY, multiwords_of, surplus_of

_SHARED: WeakKeyDictionary[Doc, tuple[tuple, dict]] = WeakKeyDictionary()


class WordLayout:
    """A Doc's tokens without whitespace, with any surplus words, in sentences.

    tokens:
        ``(words,)``, the token that each word is, or follows if it is a surplus word.
    is_surplus:
        ``(words,)``.
    starts:
        ``(tokens,)``, true where a sentence starts.
    lengths:
        ``(sentences,)``, in words. A sentence of whitespace alone is left out.
    """

    def __init__(self, doc: Doc) -> None:
        self.doc = doc
        self._forms: list[str] | None = None
        self.multiwords = multiwords_of(doc)
        self.surplus = surplus_of(doc, self.multiwords)
        self.starts = sentence_starts(doc)
        is_word = doc.to_array(IS_SPACE) == 0
        for start, end in self.multiwords:
            is_word[start:end] = True
            self.starts[start + 1 : end] = False
        self.tokens = np.flatnonzero(is_word)
        self.is_surplus = np.zeros(len(self.tokens), bool)
        if self.surplus:
            hosts = [token for token, _ in self.surplus]
            places = np.searchsorted(self.tokens, hosts, side="right")
            self.tokens = np.insert(self.tokens, places, hosts)
            self.is_surplus = np.insert(self.is_surplus, places, True)
        counts = np.bincount(self.starts.cumsum()[self.tokens])
        self.lengths = counts[counts > 0]

    @classmethod
    def of(cls, doc: Doc) -> "WordLayout":
        """Return the Doc's shared layout, unless its words or sentences have changed since."""
        key, fields = _SHARED.get(doc, (None, {}))
        if key is None or key != _key(doc):
            return cls(doc)
        layout = object.__new__(cls)
        vars(layout).update(fields, doc=doc)
        return layout

    def share(self) -> None:
        """Fix the Doc's sentences as these, and keep the layout for the components that follow."""
        write_sentence_starts(self.doc, self.starts)
        # Without the Doc itself, which could otherwise never be freed.
        _SHARED[self.doc] = _key(self.doc), {**vars(self), "doc": None}

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def first_words(self) -> np.ndarray:
        """``(words,)``, the first word of each word's sentence."""
        return np.repeat(self.lengths.cumsum() - self.lengths, self.lengths)

    def forms(self) -> list[str]:
        if self._forms is None:
            self._forms = self._read_forms()
        return self._forms

    def _read_forms(self) -> list[str]:
        texts = forms_of(self.doc, self.doc.to_array(ORTH))
        for start, end in self.multiwords:
            texts[start:end] = [token.norm_ for token in self.doc[start:end]]
        forms = [texts[token] for token in self.tokens.tolist()]
        if self.surplus:
            for index, (_, form) in zip(np.flatnonzero(self.is_surplus), self.surplus, strict=True):
                forms[index] = form
        return forms

    def sentences(self) -> list[list[str]]:
        """Return each sentence's forms."""
        forms = self.forms()
        ends = self.lengths.cumsum().tolist()
        return [forms[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _key(doc: Doc) -> tuple[bytes, bool]:
    return doc.to_array([ORTH, SENT_START]).tobytes(), SPAN_KEY in doc.spans


def rows_of_words(layouts: Sequence[WordLayout]) -> tuple[np.ndarray, int]:
    """Return every word's row, and the number of rows, in one array for several Docs.

    All the Docs' tokens come first, and then their surplus words.
    """
    next_token, next_surplus = 0, sum(len(layout.doc) for layout in layouts)
    rows = [np.zeros(0, np.int64)]
    for layout in layouts:
        rows.append(layout.tokens + next_token)
        next_token += len(layout.doc)
        if layout.surplus:
            rows[-1][layout.is_surplus] = next_surplus + np.arange(len(layout.surplus))
            next_surplus += len(layout.surplus)
    return np.concatenate(rows), next_surplus
