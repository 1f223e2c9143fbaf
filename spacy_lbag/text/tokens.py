"""Cutting text into tokens, by deciding at each character whether one starts there."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..corpus.sentence import Sentence, by_language
from ..corpus.spelling import INVISIBLE, composed
from . import token_rules, word_lists
from .caching import Caching
from .characters import DIGIT, LETTERS, SPACE, points_and_kinds
from .legacy import LanguageGuesser
from .linear import Features, LinearModel, code
from .token_rules import Sample, TokenConventions, samples_of
from .training_text import AuxiliaryText
from .vocabulary import ALWAYS, Vocabulary

# A row is a character, `c`. `group` tells spaces, marks, and letters with digits apart. `run` is
# the stretch of one group, and `chunk` the stretch between spaces: up to this row, or from it on.
# `short` says of a full stop whether the word before it is an abbreviation.
_COLUMNS = (
    f"c kind group solid run_to run_from chunk_to chunk_from language short {word_lists.COLUMNS}"
)
_TEMPLATES = """
    group-1 group, group-1 group group+1, group-2 group-1 group, kind-1 kind, kind-2 kind-1 kind,
    kind-1 kind kind+1, kind-2 kind-1 kind kind+1, kind-3 kind-2 kind-1 kind kind+1 kind+2,
    c-1, c, c-2 c-1, c-1 c, c c+1, c-3 c-2 c-1, c-2 c-1 c, c-1 c c+1, c c+1 c+2,
    c-2 c-1 c c+1, c-2 kind-1 kind, kind-1 kind c+1, c-1 kind, kind-1 c,
    kind-2 c-1 kind, kind-1 c kind+1, kind-1 c kind+1 kind+2, kind-2 c-1 c kind+1,
    kind-3 kind-2 kind-1 c group+1, kind-4 kind-3 kind-2 c-1 kind,
    run_to-1 c, run_to-2 c-1 group, run_to-1 c group+1 kind+2, c-1 run_from, c run_from+1,
    run_to-1 run_from, chunk_to-1 kind, chunk_to-1 c, kind-1 chunk_from, chunk_to-1 chunk_from,
    short c, short c kind+1 kind+2, short-1 c-1 kind
    """
_WITH_WORD_LISTS = """
    word_to word_from word_across, word_across kind-1 kind, word_to c, c-1 word_from, bond,
    bond word_across, bond-1 bond bond+1, word_to c-1, word_from c, word_to word_from kind-1 kind,
    chunk_to-2, chunk_from, chunk_to-2 chunk_from, word_across-1 word_across word_across+1
    """
_BY_LANGUAGE = ", ".join(
    f"language {each}" for each in f"{_TEMPLATES},{_WITH_WORD_LISTS}".split(",")
)
_FEATURES = Features(_COLUMNS, f"{_TEMPLATES},{_WITH_WORD_LISTS}")
# What the treebanks agree on serves a language that has none.
_FEATURES_BY_LANGUAGE = Features(_COLUMNS, f"{_TEMPLATES},{_BY_LANGUAGE}")
_GROUP, _RUN_TO, _RUN_FROM, _LANGUAGE, _SHORT = (
    _FEATURES.columns[name] for name in ("group", "run_to", "run_from", "language", "short")
)
_GROUPS = np.ones(128, np.uint8)
_GROUPS[list((LETTERS + DIGIT).encode())], _GROUPS[ord(SPACE)] = 2, 0
_IS_SPACED = np.isin(np.arange(128), [*b"Aaxhm"])  # the letters of scripts with spaces
_PRIOR, _PRIOR_AFTER_SPACE, _PRIOR_AFTER_SYLLABLE = 2.0, 8.0, 2.0
_PRIOR_AFTER_ABBREVIATION = -5.0
_ADDRESS_OF_VERSION_1 = re.compile(
    r"(?<![\w.+-])(?:(?:https?://|www\.)[!#-;=?-~]*[\w/=#]|[\w.+-]+@[\w-]+(?:\.[\w-]+)+)", re.ASCII
)
# One space may lie inside a word, but no line break or tab.
_INNER_SPACE = re.compile(r"(?<=\S)[ \xa0\u2009\u202f](?=\S)")
_SPACE_IN_NUMBER = re.compile(r"(?<=\d)[ \xa0\u2009\u202f](?=\d)")
_WIDE_SPACE = re.compile(r"\s\s")
_BEFORE_STOP = re.compile(r"(?<![\w.])([^\W\d_]+(?:\.[^\W\d_]+)*)\.")
_KIND = "token splitter"


class _Rows(NamedTuple):
    """A text's characters, with accents composed and each run of whitespace as one."""

    text: str
    kinds: str
    table: np.ndarray  # (rows, columns)
    odds: np.ndarray  # (rows,) that a token starts, by rule; infinite where there is no choice
    offsets: np.ndarray  # (rows + 1,) in the given text


class TokenSplitter(Caching):
    """Corrects one rule, that letters and digits go together and each other mark stands alone.

    Without a ``vocabulary`` it was saved before version 3, and cuts as it did then: with few fixed
    rules, and with any ``guesser`` to tell the language of each character.
    """

    def __init__(self, guesser: LanguageGuesser | None = None) -> None:
        self.guesser = guesser or LanguageGuesser()
        self.model = LinearModel(_FEATURES)
        self.joins_spaces = False
        self.vocabulary: Vocabulary | None = None
        self.conventions: dict[str, TokenConventions] = {}
        self.lists = word_lists.WordLists()

    @property
    def has_learned(self) -> bool:
        return self.model.weights is not None

    def spans(
        self, text: str, language: str = "", keeps_names: bool = False
    ) -> tuple[list[int], list[int]]:
        """Return the tokens' starts and ends. They cover all that is not whitespace."""
        if len(self.conventions) == 1:
            (language,) = self.conventions
        conventions = self.conventions.get(language, TokenConventions())
        rows = self._describe(text, language, conventions)
        odds = rows.odds
        if keeps_names:
            token_rules.keep_names_whole(rows.text, rows.kinds, odds)
        (open_rows,) = np.isfinite(odds).nonzero()
        odds[open_rows] += self.model.scores(rows.table, open_rows)
        if self.vocabulary and not conventions.glues_hyphens and "-" in rows.kinds:
            token_rules.balance_hyphens(rows.kinds, odds)
        (starts,) = (odds > 0).nonzero()
        ends = np.concatenate([starts[1:], [len(odds)]])[: len(starts)]
        ends -= rows.table[ends - 1, _GROUP] == 0
        return rows.offsets[starts].tolist(), rows.offsets[ends].tolist()

    def _describe(
        self, text: str, language: str, conventions: TokenConventions, in_training: bool = False
    ) -> _Rows:
        if self.vocabulary is None:
            return self._describe_as_before(text)
        rows = _plain_rows(*_letters_of(text, hides_invisible=True))
        table, odds, kinds = rows.table, rows.odds, np.frombuffer(rows.kinds.encode(), np.uint8)
        is_inside = _IS_SPACED[kinds[1:]] & _IS_SPACED[kinds[:-1]]
        if not conventions.cuts_letters:
            odds[1:][is_inside] = -np.inf
        token_rules.fix_cuts(rows.text, rows.kinds, odds)
        if conventions.joins_words or conventions.joins_digits:
            spaces = (_INNER_SPACE if conventions.joins_words else _SPACE_IN_NUMBER).finditer(text)
            ends = rows.offsets.searchsorted([*map(re.Match.end, spaces)])
            ends = ends[(table[ends, _GROUP] == 2) & (table[ends - 2, _GROUP] == 2)]
            odds[ends] = _PRIOR_AFTER_SYLLABLE if conventions.lists_words else _PRIOR_AFTER_SPACE
        table[:, _LANGUAGE] = seed = code(language) * (language in self.conventions)
        for match in _BEFORE_STOP.finditer(rows.text):
            stop, short = match.end() - 1, self.cached(self._abbreviates)(match[1], language)
            table[stop, _SHORT] = 1 + short
            if short == ALWAYS and conventions.attaches_stops and np.isfinite(odds[stop]):
                odds[stop] = _PRIOR_AFTER_ABBREVIATION
        if conventions.lists_words and len(table):
            may_cut = np.concatenate([[True], ~is_inside | conventions.cuts_letters, [True]])
            pairs = _pairs(table, conventions)
            table[:, _SHORT + 1 :] = self.lists.describe(
                table[:, 0], may_cut, pairs, seed, in_training
            )
        return rows

    def _abbreviates(self, word: str, language: str) -> int:
        return self.vocabulary.abbreviates(word, language) if self.vocabulary else 0

    def _describe_as_before(self, text: str) -> _Rows:
        rows = _plain_rows(*_letters_of(text, hides_invisible=False))
        if self.guesser.has_learned:
            rows.table[:, _LANGUAGE] = self.guesser.by_character(rows.text)
        if self.joins_spaces:
            ends = [match.end() for match in _INNER_SPACE.finditer(text)]
            rows.odds[rows.offsets.searchsorted(ends)] = _PRIOR_AFTER_SPACE
        has_address = "@" in text or "://" in text or "www." in text
        for pattern in [token_rules.UNIT, _ADDRESS_OF_VERSION_1][: 1 + has_address]:
            for match in pattern.finditer(text):
                first, stop = rows.offsets.searchsorted(match.span())
                rows.odds[first + 1 : stop] = -np.inf
        return rows

    def learn(
        self,
        sentences: Sequence[Sentence],
        auxiliary_text: AuxiliaryText | None = None,
        vocabulary: Vocabulary | None = None,
    ) -> None:
        auxiliary_text, self.vocabulary = (
            auxiliary_text or AuxiliaryText(),
            vocabulary or Vocabulary(),
        )
        self.lists = word_lists.WordLists()
        self.forget()
        samples = [*samples_of(by_language(sentences), by_language(auxiliary_text.tokenised))]
        self.conventions = {
            each.language: each.conventions for each in samples if not each.is_spare
        }
        self.model = LinearModel(_FEATURES_BY_LANGUAGE if len(self.conventions) > 1 else _FEATURES)
        tables, places, priors, answers = zip(*self._examples(samples, auxiliary_text), strict=True)
        firsts = np.cumsum([0, *map(len, tables)])
        self.model.fit(
            np.concatenate(tables),
            np.concatenate([own + first for own, first in zip(places, firsts, strict=False)]),
            np.concatenate(answers),
            priors=np.concatenate(priors),
            rate=0.15,
            dropout=0.3,
            most_weights=2**22,
        )

    def correct(
        self, sentences: Sequence[Sentence], language: str, auxiliary_text: AuxiliaryText
    ) -> None:
        """Go on learning from one language's sentences. One that it knows keeps its habits."""
        (language,) = self.conventions if len(self.conventions) == 1 else [language]
        sample = next(samples_of({language: [*sentences]}, {}))
        if language in self.conventions:
            sample, auxiliary_text = (
                sample._replace(conventions=self.conventions[language]),
                AuxiliaryText(),
            )
        elif self.vocabulary:
            self.conventions[language] = sample.conventions
        self.forget()
        ((table, places, priors, answers),) = self._examples([sample], auxiliary_text)
        self.model.correct(table, places, answers, priors + self.model.scores(table, places))

    def _examples(
        self, samples: Sequence[Sample], auxiliary_text: AuxiliaryText
    ) -> Iterator[tuple]:
        """Yield each sample's table, and its open rows with their priors and answers."""
        for language, conventions, text, spans, _ in samples:
            if conventions.lists_words and self.vocabulary:
                rows, seed = _plain_rows(*_letters_of(text, hides_invisible=True)), code(language)
                self.lists.add_words(rows.table[:, 0], rows.offsets.searchsorted(spans), seed)
                lines = (
                    own.get(language, ())
                    for own in (auxiliary_text.sentences, auxiliary_text.paragraphs)
                )
                raw = _plain_rows(composed(" ".join(line for own in lines for line in own)), spans)
                if (pairs := _pairs(raw.table, conventions)).any():
                    self.lists.add_pmi(pairs[pairs.all(1)], seed)
            rows = self._describe(text, language, conventions, in_training=True)
            (places,) = np.isfinite(rows.odds).nonzero()
            yield rows.table, places, rows.odds[places], np.isin(rows.offsets[places], spans[:, 0])

    def to_bytes(self) -> bytes:
        if self.vocabulary is None:
            return self.model.to_bytes(_KIND, {"joins_spaces": self.joins_spaces})
        description, arrays = self.vocabulary.stored()
        conventions = {language: own._asdict() for language, own in self.conventions.items()}
        return self.model.to_bytes(
            _KIND, description | {"habits": conventions}, arrays | self.lists.arrays()
        )

    def from_bytes(self, content: bytes) -> None:
        stored = self.model.from_bytes(_KIND, content, " by language" * self.guesser.has_learned)
        self.joins_spaces, self.vocabulary = (
            stored.get("joins_spaces", False),
            Vocabulary.from_stored(stored),
        )
        self.conventions = {
            name: TokenConventions(**own) for name, own in stored.get("habits", {}).items()
        }
        if self.vocabulary:
            self.lists.take(stored)
        self.forget()


def _plain_rows(text: str, offsets: np.ndarray) -> _Rows:
    from ..kernels.linear_models import describe_characters

    table, odds = (
        np.zeros((len(text), len(_FEATURES.columns)), np.uint32),
        np.empty(len(text), np.float32),
    )
    letters, kinds = points_and_kinds(text)
    describe_characters(letters, kinds, _GROUPS, _PRIOR, table, odds)
    return _Rows(text, kinds.tobytes().decode(), table, odds, offsets)


def _pairs(table: np.ndarray, conventions: TokenConventions) -> np.ndarray:
    """Return ``(rows, 2)``: the letters, or else the syllables, on either side of a row's start."""
    pairs = np.zeros((len(table), 2), np.uint32)
    if conventions.cuts_letters:
        is_letter = table[:, _GROUP] == 2
        pairs[1:, 0], pairs[:, 1] = (table[:, 0] * is_letter)[:-1], table[:, 0] * is_letter
    else:
        groups = table[:, _GROUP]
        (rows,) = ((groups[2:] == 2) & (groups[1:-1] == 0) & (groups[:-2] == 2)).nonzero()
        pairs[rows + 2] = np.column_stack([table[rows, _RUN_TO], table[rows + 2, _RUN_FROM]])
    return pairs


def _letters_of(text: str, hides_invisible: bool) -> tuple[str, np.ndarray]:
    """Return the rows' text, and where each started. What is hidden joins a neighbour."""
    hidden = (
        {*map(re.Match.start, INVISIBLE.finditer(text))}
        if hides_invisible and not text.isascii()
        else set()
    )
    if not hidden and composed(text) == text and not _WIDE_SPACE.search(text):
        return text, np.arange(len(text) + 1)
    letters: list[str] = []
    offsets: list[int] = []
    for offset, character in enumerate(text):
        is_inside = bool(letters) and not letters[-1].isspace()
        if character.isspace():
            if letters and not is_inside:
                continue
        elif is_inside and offset in hidden:
            continue
        elif is_inside and offsets[-1] in hidden and INVISIBLE.match(letters[-1]):
            letters[-1] = character
            continue
        elif letters and len(joined := composed(letters[-1] + character)) == 1:
            letters[-1] = joined
            continue
        letters.append(character)
        offsets.append(offset)
    return "".join(letters), np.array([*offsets, len(text)])
