"""Cutting text into tokens, by deciding at each character whether one starts there."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from ..corpus.sentence import Sentence
from .characters import DIGIT, LETTERS, SPACE, composed, folded, kinds_of
from .linear import Features, LinearModel
from .treebank import running_text

# A row is a character, `c`. `group` tells spaces, marks, and letters with digits apart. `run` is
# the stretch of one group, and `chunk` the stretch between spaces: up to this row, or from it on.
_FEATURES = Features(
    "c kind group solid run_to run_from chunk_to chunk_from",
    """
    group-1 group, group-1 group group+1, group-2 group-1 group, kind-1 kind, kind-2 kind-1 kind,
    kind-1 kind kind+1, kind-2 kind-1 kind kind+1, kind-3 kind-2 kind-1 kind kind+1 kind+2,
    c-1, c, c-2 c-1, c-1 c, c c+1, c-3 c-2 c-1, c-2 c-1 c, c-1 c c+1, c c+1 c+2,
    c-2 c-1 c c+1, c-2 kind-1 kind, kind-1 kind c+1, c-1 kind, kind-1 c,
    kind-2 c-1 kind, kind-1 c kind+1, kind-1 c kind+1 kind+2, kind-2 c-1 c kind+1,
    kind-3 kind-2 kind-1 c group+1, kind-4 kind-3 kind-2 c-1 kind,
    run_to-1 c, run_to-2 c-1 group, run_to-1 c group+1 kind+2, c-1 run_from, c run_from+1,
    run_to-1 run_from, chunk_to-1 kind, chunk_to-1 c, kind-1 chunk_from, chunk_to-1 chunk_from
    """,
)
_IS_LETTER = np.zeros(128, bool)
_IS_LETTER[list((LETTERS + DIGIT).encode())] = True
_PRIOR, _PRIOR_AFTER_SPACE = 2.0, 6.0
# Few treebanks show enough of these to teach them. Closing punctuation is no part of one.
_ADDRESS = re.compile(
    r"(?<![\w.+-])(?:(?:https?://|www\.)[!#-;=?-~]*[\w/=#]|[\w.+-]+@[\w-]+(?:\.[\w-]+)+)", re.ASCII
)
_JOINER = "\u200d"


class TokenSplitter:
    """Corrects one rule, that letters and digits go together and each other mark stands alone."""

    def __init__(self) -> None:
        self.model = LinearModel(_FEATURES)
        self.joins_spaces = False

    @property
    def has_learned(self) -> bool:
        return self.model.weights is not None

    def spans(self, text: str) -> tuple[list[int], list[int]]:
        """Return the tokens' starts and ends. They cover all that is not whitespace."""
        characters = _Characters(text)
        rows = characters.choices(self.joins_spaces)
        is_start = ~characters.is_space & characters.follows_space
        is_start[rows] = characters.priors(rows) + self.model.scores(characters.table, rows) > 0
        starts = np.flatnonzero(is_start)
        if not len(starts):
            return [], []
        ends = np.append(starts[1:], len(is_start))
        ends -= characters.is_space[ends - 1]
        return characters.offsets[starts].tolist(), characters.offsets[ends].tolist()

    def learn(self, sentences: Sequence[Sentence]) -> None:
        forms, spaces, _ = running_text(sentences)
        pieces = [form + " " * space for form, space in zip(forms, spaces, strict=True)]
        characters = _Characters("".join(pieces))
        starts = np.cumsum([0, *map(len, pieces)])
        is_start = np.isin(characters.offsets[:-1], starts)
        self.joins_spaces = any(SPACE in kinds_of(form) for form in set(forms))
        rows = characters.choices(self.joins_spaces)
        priors = characters.priors(rows)
        self.model.fit(characters.table, rows, is_start[rows], priors=priors, rate=0.2, dropout=0.3)

    def to_bytes(self) -> bytes:
        return self.model.to_bytes("token splitter", {"joins_spaces": self.joins_spaces})

    def from_bytes(self, content: bytes) -> None:
        self.joins_spaces = self.model.from_bytes("token splitter", content)["joins_spaces"]


class _Characters:
    """A text as rows: accents are composed, and a run of whitespace is one space.

    offsets:
        ``(rows + 1,)``, where each row starts in the text.
    """

    def __init__(self, text: str) -> None:
        from .kernels import describe_runs

        self.text = text
        text, offsets = _compose(text)
        kinds = np.frombuffer(kinds_of(text).encode(), np.uint8)
        letters = np.frombuffer(folded(text).encode("utf-32-le", "surrogatepass"), np.uint32)
        is_space = kinds == ord(SPACE)
        if (is_repeat := is_space[1:] & is_space[:-1]).any():
            kept = np.flatnonzero(np.append(True, ~is_repeat))
            kinds, letters, is_space = kinds[kept], letters[kept], is_space[kept]
            offsets = offsets[np.append(kept, -1)]
        self.offsets, self.is_space = offsets, is_space
        self.follows_space = np.append(True, is_space)[:-1]
        table = self.table = np.empty((len(kinds), len(_FEATURES.columns)), np.uint32)
        table[:, 0], table[:, 1], table[:, 2], table[:, 3] = (
            letters,
            kinds,
            _IS_LETTER[kinds] + 1,
            1,
        )
        # A space is an empty row, and so looks like what lies beyond the text's ends.
        table[is_space] = 0
        describe_runs(table, 0, 2, 4, 5)
        describe_runs(table, 0, 3, 6, 7)

    def choices(self, joins_spaces: bool) -> np.ndarray:
        """Return the rows at which a token may start, but need not."""
        letters, kinds = self.table[:, :2].T
        is_open = ~self.is_space & ~self.follows_space & (kinds != ord("m"))
        if _JOINER in self.text:
            is_open[1:] &= letters[:-1] != ord(_JOINER)
        if joins_spaces:
            # One space may lie inside a word, but no line break or tab.
            for row in np.flatnonzero(self.is_space[1:-1]).tolist():
                space = self.text[self.offsets[row + 1] : self.offsets[row + 2]]
                is_open[row + 2] = space in (" ", "\xa0", "\u202f", "\u2009")
        if "@" in self.text or "://" in self.text or "www." in self.text:
            for match in _ADDRESS.finditer(self.text):
                first, stop = np.searchsorted(self.offsets, match.span())
                is_open[first + 1 : stop] = False
        return np.flatnonzero(is_open)

    def priors(self, rows: np.ndarray) -> np.ndarray:
        here, before = self.table[rows], self.table[rows - 1]
        goes_on = (here[:, 0] == before[:, 0]) | (here[:, 2] + before[:, 2] == 4)
        return np.where(goes_on, -_PRIOR, _PRIOR) + _PRIOR_AFTER_SPACE * self.follows_space[rows]


def _compose(text: str) -> tuple[str, np.ndarray]:
    """Join letters with their accents, and return where each started, then the text's end."""
    if unicodedata.is_normalized("NFC", text):
        return text, np.arange(len(text) + 1)
    letters: list[str] = []
    offsets = []
    for offset, character in enumerate(text):
        if letters and len(joined := composed(letters[-1] + character)) == 1:
            letters[-1] = joined
        else:
            letters.append(character)
            offsets.append(offset)
    return "".join(letters), np.array([*offsets, len(text)])
