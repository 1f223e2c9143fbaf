"""The syntactic words of a Doc: what the encoder and the heads see of it."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from spacy.attrs import IS_SPACE, ORTH, SENT_START
from spacy.tokens import Doc

from .boundaries import sentence_starts, write_sentence_starts
from .multiwords import multiwords_of
from .record_format import Record
from .records import forms_of, read_records

# The layout that the encoder made of each Doc, with a key that shows whether the Doc has changed.
_SHARED: WeakKeyDictionary[Doc, tuple[bytes, dict]] = WeakKeyDictionary()


class WordLayout:
    """A Doc's syntactic words, in sentences. Whitespace is no word, and a contraction is several.

    tokens:
        ``(words,)``, the token of each word.
    surplus:
        The token of each *surplus* word: one that is not its token's first, such as ``dem`` in
        ``zum``. ``doc.tensor`` has no row for those.
    is_surplus:
        ``(words,)``, true for the surplus words.
    starts:
        ``(tokens,)``, true where a sentence starts.
    lengths:
        ``(sentences,)``, in words. A sentence of whitespace alone is left out.
    """

    def __init__(self, doc: Doc) -> None:
        self.doc = doc
        self._forms: list[str] | None = None
        self.multiwords = multiwords_of(doc)
        by_token = sorted(read_records(doc).by_token.items())
        self.surplus = [index for index, record in by_token for _ in record.words[1:]]
        self.starts = sentence_starts(doc)
        is_word = doc.to_array(IS_SPACE) == 0
        for start, end in self.multiwords:
            is_word[start:end] = True
            self.starts[start + 1 : end] = False
        self.tokens = np.flatnonzero(is_word)
        self.is_surplus = np.zeros(len(self.tokens), bool)
        if self.surplus:
            places = np.searchsorted(self.tokens, self.surplus, side="right")
            self.tokens = np.insert(self.tokens, places, self.surplus)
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
        # The Doc itself is left out, or it could never be freed.
        _SHARED[self.doc] = _key(self.doc), {**vars(self), "doc": None}

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def first_words(self) -> np.ndarray:
        """``(words,)``, the first word of each word's sentence."""
        return np.repeat(self.lengths.cumsum() - self.lengths, self.lengths)

    @property
    def ranks(self) -> np.ndarray:
        """``(words,)``, each word's place among those of its token, from 0."""
        return np.arange(len(self)) - self.tokens.searchsorted(self.tokens)

    @property
    def is_shown(self) -> np.ndarray:
        """``(words,)``, true where a word's annotation is its token's.

        A contraction shows its head word, or its first until it is parsed.
        """
        is_shown = ~self.is_surplus
        for index, record in self.contractions().items():
            if record.shown:
                first = self.tokens.searchsorted(index)
                is_shown[first], is_shown[first + record.shown] = False, True
        return is_shown

    @property
    def cells(self) -> np.ndarray:
        """``(words,)``, each word's cell: its token, or for a hidden word a number after those."""
        if not self.surplus:
            return self.tokens
        cells = self.tokens.copy()
        cells[~self.is_shown] = np.arange(len(self.doc), self.cell_count)
        return cells

    @property
    def cell_count(self) -> int:
        return len(self.doc) + len(self.surplus)

    def contractions(self) -> dict[int, Record]:
        """Return the records of the tokens with several words, in order."""
        by_token = read_records(self.doc).by_token if self.surplus else {}
        return {index: by_token[index] for index in self.surplus}

    def word_at(self, token: int, rank: int) -> int | None:
        """Return the index of one of a token's words, if it has so many."""
        word = int(self.tokens.searchsorted(token)) + rank
        return word if word < len(self) and self.tokens[word] == token else None

    def forms(self) -> list[str]:
        """Return each word's form."""
        if self._forms is None:
            self._forms = self._read_forms()
        return self._forms

    def _read_forms(self) -> list[str]:
        texts = forms_of(self.doc, self.doc.to_array(ORTH))
        forms = [texts[token] for token in self.tokens.tolist()]
        if self.multiwords:
            for index, record in read_records(self.doc).by_token.items():
                first = int(self.tokens.searchsorted(index))
                forms[first : first + len(record.words)] = [word.form for word in record.words]
        return forms

    def sentences(self) -> list[list[str]]:
        """Return each sentence's forms."""
        forms = self.forms()
        ends = self.lengths.cumsum().tolist()
        return [forms[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _key(doc: Doc) -> bytes:
    return doc.to_array([ORTH, SENT_START]).tobytes()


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
