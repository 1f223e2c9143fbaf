"""Tokenization, by deciding at each character whether a token starts there."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..corpus.sentence import Sentence, by_language
from ..corpus.spelling import MAY_BE_HIDDEN, composed, hidden_places
from . import token_rules, word_lists
from .caching import Caching
from .characters import DIGIT, LETTERS, SPACE, points_and_kinds
from .clitics import hyphenated_pronouns
from .hyphenation import breaks_in_words, has_break
from .linear import Features, LinearModel, code
from .token_rules import Sample, TokenConventions, samples_of
from .training_text import AuxiliaryText
from .vocabulary import ALWAYS, Vocabulary

KIND = "token splitter"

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
    chunk_to-2, chunk_from, chunk_to-2 chunk_from, word_across-1 word_across word_across+1,
    best_to best_from, regret, regret word_across, best_to best_from word_across,
    best_to best_from c, best_to best_from c-1, regret word_to word_from, regret bond,
    best_to-1 best_to best_to+1 best_from, best_to best_from c c+1, best_to best_from c-2 c-1,
    best_to best_from rarity, best_to best_from rarity word_across, best_to rarity-1 rarity,
    regret rarity, best_to-1 best_to best_to+1 best_from rarity
    """
_BY_LANGUAGE = ", ".join(
    f"language {template}" for template in f"{_TEMPLATES},{_WITH_WORD_LISTS}".split(",")
)
_FEATURES = Features(_COLUMNS, f"{_TEMPLATES},{_WITH_WORD_LISTS}")
# What the treebanks agree on serves a language that has none.
_FEATURES_BY_LANGUAGE = Features(_COLUMNS, f"{_TEMPLATES},{_BY_LANGUAGE}")
_GROUP, _RUN_TO, _RUN_FROM, LANGUAGE_COLUMN, _SHORT = (
    _FEATURES.columns[name] for name in ("group", "run_to", "run_from", "language", "short")
)
_SPACES, _MARKS, _ALPHANUMERIC = range(3)
_GROUPS = np.full(128, _MARKS, np.uint8)  # by a character's kind
_GROUPS[list((LETTERS + DIGIT).encode())] = _ALPHANUMERIC
_GROUPS[ord(SPACE)] = _SPACES
_IS_SPACED = np.isin(np.arange(128), [*b"Aaxhm"])  # the letters of scripts with spaces
# The log-odds, before the model corrects them, that a token starts.
_PRIOR, PRIOR_AFTER_SPACE, _PRIOR_AFTER_SYLLABLE = 2.0, 8.0, 2.0
_PRIOR_AFTER_ABBREVIATION = -5.0
# One space may lie inside a word, but no line break or tab.
INNER_SPACE = re.compile(r"(?<=\S)[ \xa0\u2009\u202f](?=\S)")
_SPACE_IN_NUMBER = re.compile(r"(?<=\d)[ \xa0\u2009\u202f](?=\d)")
_WIDE_SPACE = re.compile(r"\s\s")
_BEFORE_STOP = re.compile(r"(?<![\w.])([^\W\d_]+(?:\.[^\W\d_]+)*)\.")


class Rows(NamedTuple):
    """A text's characters, with accents composed and each run of whitespace as one."""

    text: str
    kinds: str
    table: np.ndarray  # (rows, columns)
    odds: np.ndarray  # (rows,) that a token starts, by rule; infinite where there is no choice
    offsets: np.ndarray  # (rows + 1,) in the given text


class TokenSplitter(Caching):
    """A tokenizer that learns to correct one rule.

    The rule is that letters and digits go together, and that each other mark stands alone.
    """

    default_conventions = TokenConventions()
    """The conventions of a language that had no treebank."""

    def __init__(self) -> None:
        self.model = LinearModel(_FEATURES)
        self.vocabulary: Vocabulary | None = None  # until the tokenizer has learned
        self.conventions: dict[str, TokenConventions] = {}
        self.lists = word_lists.WordLists()
        # Whether the rules for broken words, numbers and contractions hold. Up to format version 4,
        # they did not.
        self.has_typing_rules = False

    @property
    def has_learned(self) -> bool:
        return self.model.weights is not None

    def spans(
        self, text: str, language: str = "", keeps_names: bool = False
    ) -> tuple[list[int], list[int]]:
        """Return the tokens' starts and ends. They cover all that is not whitespace."""
        if len(self.conventions) == 1:
            (language,) = self.conventions
        conventions = self.conventions.get(language, self.default_conventions)
        self.lists.compile_kernels()
        rows = self._describe(text, language, conventions)
        odds = rows.odds
        if keeps_names:
            token_rules.keep_names_whole(rows.text, rows.kinds, odds)
        if self.has_typing_rules and len(self.conventions) > 1 and not conventions.cuts_letters:
            token_rules.keep_numbers_whole(rows.text, language, odds)
            token_rules.split_contractions(rows.text, language, odds)
            token_rules.keep_signs_in_names(rows.text, odds)
            if conventions.attaches_stops:
                token_rules.keep_inner_stops(rows.text, odds)
        (open_rows,) = np.isfinite(odds).nonzero()
        odds[open_rows] += self.model.scores(rows.table, open_rows)
        if not conventions.glues_hyphens and "-" in rows.kinds:
            token_rules.balance_hyphens(rows.kinds, odds)
        (starts,) = (odds > 0).nonzero()
        ends = np.concatenate([starts[1:], [len(odds)]])[: len(starts)]
        ends -= rows.table[ends - 1, _GROUP] == _SPACES
        return rows.offsets[starts].tolist(), rows.offsets[ends].tolist()

    def _describe(
        self, text: str, language: str, conventions: TokenConventions, in_training: bool = False
    ) -> Rows:
        """Return a text's features, and its prior odds under the rules and the conventions."""
        breaks: set[int] = set()
        if self.has_typing_rules and self.vocabulary and has_break(text):
            breaks.update(breaks_in_words(text, language, self.vocabulary))
        rows = plain_rows(*normalised_characters(text, breaks=breaks))
        table, odds, kinds = rows.table, rows.odds, np.frombuffer(rows.kinds.encode(), np.uint8)
        is_inside = _IS_SPACED[kinds[1:]] & _IS_SPACED[kinds[:-1]]
        if not conventions.cuts_letters:
            odds[1:][is_inside] = -np.inf
        token_rules.fix_boundaries(rows.text, rows.kinds, odds)
        if conventions.glues_hyphens:
            for start, end in hyphenated_pronouns(rows.text, language):
                odds[start], odds[start + 1 : end] = np.inf, -np.inf
        if conventions.joins_words or conventions.joins_digits:
            spaces = (INNER_SPACE if conventions.joins_words else _SPACE_IN_NUMBER).finditer(text)
            ends = rows.offsets.searchsorted([*map(re.Match.end, spaces)])
            ends = ends[
                (table[ends, _GROUP] == _ALPHANUMERIC) & (table[ends - 2, _GROUP] == _ALPHANUMERIC)
            ]
            odds[ends] = _PRIOR_AFTER_SYLLABLE if conventions.lists_words else PRIOR_AFTER_SPACE
        seed = code(language) if language in self.conventions else 0
        table[:, LANGUAGE_COLUMN] = seed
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

    def learn(
        self,
        sentences: Sequence[Sentence],
        auxiliary_text: AuxiliaryText | None = None,
        vocabulary: Vocabulary | None = None,
    ) -> None:
        """Train from scratch, on the treebanks of one or more languages."""
        auxiliary_text = auxiliary_text or AuxiliaryText()
        self.vocabulary = vocabulary or Vocabulary()
        self.lists, self.has_typing_rules = word_lists.WordLists(), True
        self.forget()
        samples = [*samples_of(by_language(sentences), by_language(auxiliary_text.tokenised))]
        self.conventions = {
            sample.language: sample.conventions for sample in samples if not sample.is_spare
        }
        self.model = LinearModel(_FEATURES_BY_LANGUAGE if len(self.conventions) > 1 else _FEATURES)
        examples = []
        for sample in samples:
            self._extend_word_lists(sample, auxiliary_text)
            examples.append(self._examples(sample))
        tables, places, priors, targets = zip(*examples, strict=True)
        firsts = np.cumsum([0, *map(len, tables)])
        self.model.fit(
            np.concatenate(tables),
            np.concatenate([rows + first for rows, first in zip(places, firsts, strict=False)]),
            np.concatenate(targets),
            priors=np.concatenate(priors),
            rate=0.15,
            dropout=0.3,
            most_weights=2**22,
        )

    def correct(
        self, sentences: Sequence[Sentence], language: str, auxiliary_text: AuxiliaryText
    ) -> None:
        """Train further on one language's sentences. A known language keeps its conventions."""
        if len(self.conventions) == 1:
            (language,) = self.conventions
        sample = next(samples_of({language: [*sentences]}, {}))
        if language in self.conventions:
            sample = sample._replace(conventions=self.conventions[language])
            auxiliary_text = AuxiliaryText()
        else:
            self.conventions[language] = sample.conventions
        self.forget()
        self._extend_word_lists(sample, auxiliary_text)
        self._correct_weights(sample)

    def _correct_weights(self, sample: Sample) -> None:
        table, places, priors, targets = self._examples(sample)
        self.model.correct(table, places, targets, priors + self.model.scores(table, places))

    def _extend_word_lists(self, sample: Sample, auxiliary_text: AuxiliaryText) -> None:
        """Add the sample's words and the auxiliary text's, if its language needs word lists."""
        language, conventions, text, spans, _ = sample
        if not conventions.lists_words:
            return
        rows, seed = plain_rows(*normalised_characters(text)), code(language)
        self.lists.add_words(rows.table[:, 0], rows.offsets.searchsorted(spans), seed)
        lines = [
            *auxiliary_text.sentences.get(language, ()),
            *auxiliary_text.paragraphs.get(language, ()),
        ]
        if counts := auxiliary_text.word_counts.get(language):
            self.lists.add_dictionary(counts, seed)
        raw = plain_rows(composed(" ".join(lines)), spans)
        if (pairs := _pairs(raw.table, conventions)).any():
            self.lists.add_pmi(pairs[pairs.all(1)], seed)

    def _examples(self, sample: Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Return a sample's table, the rows that no rule decides, and their priors and targets."""
        rows = self._describe(sample.text, sample.language, sample.conventions, in_training=True)
        (places,) = np.isfinite(rows.odds).nonzero()
        targets = np.isin(rows.offsets[places], sample.spans[:, 0])
        return rows.table, places, rows.odds[places], targets

    def to_bytes(self) -> bytes:
        if self.vocabulary is None:  # untrained
            return self.model.to_bytes(KIND, {"joins_spaces": False})
        description, arrays = self.vocabulary.stored()
        conventions = {
            language: self.conventions[language]._asdict() for language in self.conventions
        }
        description |= {"habits": conventions, "joins_broken_words": self.has_typing_rules}
        return self.model.to_bytes(KIND, description, arrays | self.lists.arrays())

    def restore(self, stored: Mapping[str, Any]) -> None:
        """Take a trained splitter's state. ``legacy.load_token_splitter`` reads it from bytes."""
        self.model.restore(stored)
        self.vocabulary = Vocabulary.from_stored(stored)
        self.conventions = {
            language: TokenConventions(**flags) for language, flags in stored["habits"].items()
        }
        self.lists.restore(stored)
        self.has_typing_rules = stored["joins_broken_words"]
        self.forget()


def plain_rows(text: str, offsets: np.ndarray) -> Rows:
    """Return the features that need no training, and the odds under the basic rule."""
    from ..kernels.linear_models import describe_characters

    table = np.zeros((len(text), len(_FEATURES.columns)), np.uint32)
    odds = np.empty(len(text), np.float32)
    letters, kinds = points_and_kinds(text)
    describe_characters(letters, kinds, _GROUPS, _PRIOR, table, odds)
    return Rows(text, kinds.tobytes().decode(), table, odds, offsets)


def _pairs(table: np.ndarray, conventions: TokenConventions) -> np.ndarray:
    """Return ``(rows, 2)``: the letters, or else the syllables, on either side of a row's start."""
    pairs = np.zeros((len(table), 2), np.uint32)
    if conventions.cuts_letters:
        is_letter = table[:, _GROUP] == _ALPHANUMERIC
        pairs[1:, 0], pairs[:, 1] = (table[:, 0] * is_letter)[:-1], table[:, 0] * is_letter
    else:
        groups = table[:, _GROUP]
        (rows,) = (
            (groups[2:] == _ALPHANUMERIC)
            & (groups[1:-1] == _SPACES)
            & (groups[:-2] == _ALPHANUMERIC)
        ).nonzero()
        pairs[rows + 2] = np.column_stack([table[rows, _RUN_TO], table[rows + 2, _RUN_FROM]])
    return pairs


def normalised_characters(
    text: str, hides_invisible: bool = True, breaks: Collection[int] = ()
) -> tuple[str, np.ndarray]:
    """Return the text of :class:`Rows`, and the offset at which each of its characters started.

    A hidden character joins a neighbour, and so do those at the places in ``breaks``.
    """
    hidden: set[int] = set()
    if hides_invisible and not text.isascii():
        hidden = hidden_places(text)
    if not (hidden or breaks) and composed(text) == text and not _WIDE_SPACE.search(text):
        return text, np.arange(len(text) + 1)
    letters: list[str] = []
    offsets: list[int] = []
    for offset, character in enumerate(text):
        if offset in breaks:
            continue
        is_inside = bool(letters) and not letters[-1].isspace()
        if character.isspace():
            if letters and not is_inside:
                continue
        elif is_inside and offset in hidden:
            continue
        elif is_inside and offsets[-1] in hidden and MAY_BE_HIDDEN.match(letters[-1]):
            letters[-1] = character
            continue
        elif letters and len(joined := composed(letters[-1] + character)) == 1:
            letters[-1] = joined
            continue
        letters.append(character)
        offsets.append(offset)
    return "".join(letters), np.array([*offsets, len(text)])
