"""A simple part-of-speech tagger, for an encoder that reads predicted tags."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..corpus.sentence import Sentence
from ..corpus.spelling import composed
from .characters import folded, shape_of
from .linear import Features, LinearModel, code
from .training_text import commonest_tags

# A row is a word, and `usual` is its commonest tag. An empty row lies between two sentences.
_FEATURES = Features(
    "word shape usual start end_a end_b end_c end_d",
    """
    word, shape, usual, start, end_a, end_b, end_c, end_d, word-1, word+1, word-2, word+2,
    word-1 word, word word+1, end_c-1, end_c+1, shape-1 shape, shape shape+1, usual-1, usual+1,
    usual-1 usual, usual usual+1, usual-2 usual-1, usual+1 usual+2, usual-1 usual usual+1,
    usual-1 end_b, end_b usual+1, usual-1 word, word usual+1
    """,
)
_FOLDS = 10
_KIND = "window tagger"


class WindowTagger:
    """A tagger that sees each word with the two words on either side."""

    def __init__(self) -> None:
        self.model = LinearModel(_FEATURES)
        self.labels: list[str] = []
        self.usual: dict[str, str] = {}

    def tag(self, sentences: Sequence[Sequence[str]]) -> list[str]:
        """Return the tags of all the sentences' words in a row."""
        table, rows = self._table(sentences)
        scores = self.model.scores(table, *self._candidates(rows))
        return [self.labels[best] for best in scores.reshape(-1, len(self.labels)).argmax(1)]

    def learn(self, sentences: Sequence[Sentence]) -> None:
        tags = np.array([word.upos or "" for sentence in sentences for word in sentence.words])
        self.labels = sorted(set(tags.tolist()) - {""}) or ["X"]
        self.usual = commonest_tags(sentences, _key)
        table, rows = self._table([sentence.forms for sentence in sentences])
        rows, classes = self._candidates(rows[tags != ""])
        is_right = (tags[tags != "", None] == np.array(self.labels)).ravel()
        sizes = [len(self.labels)] * (len(rows) // len(self.labels))
        self.model.fit(
            table, rows, is_right, classes=classes, group_sizes=sizes, rate=0.1, dropout=0.3
        )

    def _candidates(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return rows.repeat(len(self.labels)), np.tile(np.arange(len(self.labels)), len(rows))

    def _table(self, sentences: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        forms = [form for sentence in sentences for form in (*sentence, "", "")]
        cells = {"": [0] * len(_FEATURES.columns)}
        for form in set(forms) - {""}:
            word = _key(form)
            endings = (word[-length:] for length in range(1, 5))
            texts = word, shape_of(form), self.usual.get(word, "?"), word[:2], *endings
            cells[form] = list(map(code, texts))
        table = np.array([cells[form] for form in forms], np.uint32).reshape(-1, len(cells[""]))
        return table, np.flatnonzero([bool(form) for form in forms])

    def to_bytes(self) -> bytes:
        return self.model.to_bytes(
            _KIND, {"labels": self.labels, "usual": dict(sorted(self.usual.items()))}
        )

    def from_bytes(self, content: bytes) -> None:
        stored = self.model.from_bytes(_KIND, content)
        self.labels, self.usual = stored["labels"], stored["usual"]


def jackknifed_tags(sentences: Sequence[Sentence]) -> list[str]:
    """Tag each tenth with a tagger that learned from the rest, and so errs as on new text."""
    tags: list[str] = []
    edges = np.linspace(0, len(sentences), min(_FOLDS, len(sentences)) + 1).astype(int).tolist()
    for start, end in pairwise(edges):
        tagger = WindowTagger()
        tagger.learn([*sentences[:start], *sentences[end:]] or sentences)
        tags += tagger.tag([sentence.forms for sentence in sentences[start:end]])
    return tags


def _key(form: str) -> str:
    return folded(composed(form))
