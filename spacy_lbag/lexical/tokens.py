"""Cutting text into tokens, by deciding at each character whether one starts there."""

import re
from collections.abc import Sequence

import numpy as np

from ..corpus.sentence import Sentence
from ..corpus.spelling import composed
from .characters import DIGIT, LETTERS, SPACE, folded, kinds_of
from .languages import LanguageGuesser
from .linear import Features, LinearModel
from .treebank import running_text

# A row is a character, `c`. `group` tells spaces, marks, and letters with digits apart. `run` is
# the stretch of one group, and `chunk` the stretch between spaces: up to this row, or from it on.
_COLUMNS = "c kind group solid run_to run_from chunk_to chunk_from"
_TEMPLATES = """
    group-1 group, group-1 group group+1, group-2 group-1 group, kind-1 kind, kind-2 kind-1 kind,
    kind-1 kind kind+1, kind-2 kind-1 kind kind+1, kind-3 kind-2 kind-1 kind kind+1 kind+2,
    c-1, c, c-2 c-1, c-1 c, c c+1, c-3 c-2 c-1, c-2 c-1 c, c-1 c c+1, c c+1 c+2,
    c-2 c-1 c c+1, c-2 kind-1 kind, kind-1 kind c+1, c-1 kind, kind-1 c,
    kind-2 c-1 kind, kind-1 c kind+1, kind-1 c kind+1 kind+2, kind-2 c-1 c kind+1,
    kind-3 kind-2 kind-1 c group+1, kind-4 kind-3 kind-2 c-1 kind,
    run_to-1 c, run_to-2 c-1 group, run_to-1 c group+1 kind+2, c-1 run_from, c run_from+1,
    run_to-1 run_from, chunk_to-1 kind, chunk_to-1 c, kind-1 chunk_from, chunk_to-1 chunk_from
    """
_FEATURES = Features(_COLUMNS, _TEMPLATES)
# Treebanks disagree on hyphens, colons and full stops. What else they show serves them all.
_FEATURES_BY_LANGUAGE = Features(
    f"{_COLUMNS} language",
    f"""{_TEMPLATES},
    language c-1 group, language group-1 c, language kind-2 c-1 kind, language kind-1 c kind+1,
    language kind-1 c group+1 kind+2, language run_to-1 c, language c-1 run_from
    """,
)
_GROUP = _FEATURES.columns["group"]
_GROUPS = np.ones(128, np.uint8)
_GROUPS[list((LETTERS + DIGIT).encode())], _GROUPS[ord(SPACE)] = 2, 0
_PRIOR, _PRIOR_AFTER_SPACE = 2.0, 8.0
# Few treebanks show enough of these to teach them. Closing punctuation is no part of one.
_ADDRESS = re.compile(
    r"(?<![\w.+-])(?:(?:https?://|www\.)[!#-;=?-~]*[\w/=#]|[\w.+-]+@[\w-]+(?:\.[\w-]+)+)", re.ASCII
)
# Nor these: an ISO date, an emoji with its skin tone, and a flag.
_UNIT = re.compile(
    r"(?<![\d-])\d{4}-\d\d-\d\d(?![\d-])|\S[\U0001F3FB-\U0001F3FF]|[\U0001F1E6-\U0001F1FF]{2}"
)
# One space may lie inside a word, but no line break or tab.
_INNER_SPACE = re.compile(r"(?<=\S)[ \xa0\u2009\u202f](?=\S)")
_WIDE_SPACE = re.compile(r"\s\s")


class TokenSplitter:
    """Corrects one rule, that letters and digits go together and each other mark stands alone."""

    def __init__(self, guesser: LanguageGuesser | None = None) -> None:
        self.guesser = guesser or LanguageGuesser()
        self.model = LinearModel(_FEATURES_BY_LANGUAGE if self.guesser.has_learned else _FEATURES)
        self.joins_spaces = False

    @property
    def has_learned(self) -> bool:
        return self.model.weights is not None

    def spans(self, text: str) -> tuple[list[int], list[int]]:
        """Return the tokens' starts and ends. They cover all that is not whitespace."""
        table, odds, offsets = _describe(text, self.joins_spaces, self.guesser)
        (rows,) = np.isfinite(odds).nonzero()
        odds[rows] += self.model.scores(table, rows)
        (starts,) = (odds > 0).nonzero()
        ends = np.concatenate([starts[1:], [len(odds)]])[: len(starts)]
        ends -= table[ends - 1, _GROUP] == 0
        return offsets[starts].tolist(), offsets[ends].tolist()

    def learn(self, sentences: Sequence[Sentence]) -> None:
        forms, spaces, _ = running_text(sentences)
        pieces = [form + " " * space for form, space in zip(forms, spaces, strict=True)]
        self.joins_spaces = any(SPACE in kinds_of(form) for form in set(forms))
        table, priors, offsets = _describe("".join(pieces), self.joins_spaces, self.guesser)
        (rows,) = np.isfinite(priors).nonzero()
        is_start = np.isin(offsets[rows], np.cumsum([0, *map(len, pieces)]))
        self.model.fit(table, rows, is_start, priors=priors[rows], rate=0.2, dropout=0.3)

    def to_bytes(self) -> bytes:
        return self.model.to_bytes("token splitter", {"joins_spaces": self.joins_spaces})

    def from_bytes(self, content: bytes) -> None:
        self.joins_spaces = self.model.from_bytes("token splitter", content)["joins_spaces"]


def _describe(
    text: str, joins_spaces: bool, guesser: LanguageGuesser
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a text's table, its rows' log-odds by rule, and their ``(rows + 1,)`` offsets.

    The log-odds that a token starts at a row are infinite where there is no choice.
    """
    from ..kernels.lexical import describe_characters

    rows, offsets = _rows_of(text)
    kinds = np.frombuffer(kinds_of(rows).encode(), np.uint8)
    letters = np.frombuffer(folded(rows).encode("utf-32-le", "surrogatepass"), np.uint32)
    table = np.zeros((len(rows), len(_FEATURES.columns) + guesser.has_learned), np.uint32)
    describe_characters(
        letters, kinds, _GROUPS, _PRIOR, table, priors := np.empty(len(rows), np.float32)
    )
    if guesser.has_learned:
        table[:, -1] = guesser.by_character(rows)
    if joins_spaces:
        ends = [match.end() for match in _INNER_SPACE.finditer(text)]
        priors[offsets.searchsorted(ends)] = _PRIOR_AFTER_SPACE
    has_address = "@" in text or "://" in text or "www." in text
    for pattern in (_UNIT, _ADDRESS) if has_address else (_UNIT,):
        for match in pattern.finditer(text):
            first, stop = offsets.searchsorted(match.span())
            priors[first + 1 : stop] = -np.inf
    return table, priors, offsets


def _rows_of(text: str) -> tuple[str, np.ndarray]:
    """Compose accents, and make a run of whitespace one. Return where each result started."""
    if composed(text) == text and not _WIDE_SPACE.search(text):
        return text, np.arange(len(text) + 1)
    letters: list[str] = []
    offsets = []
    for offset, character in enumerate(text):
        if character.isspace():
            if letters and letters[-1].isspace():
                continue
        elif letters and len(joined := composed(letters[-1] + character)) == 1:
            letters[-1] = joined
            continue
        letters.append(character)
        offsets.append(offset)
    return "".join(letters), np.array([*offsets, len(text)])
