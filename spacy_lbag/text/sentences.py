"""Sentence splitting, by deciding at each token whether a sentence starts there."""

import struct
import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from ..corpus.sentence import Sentence, by_language
from ..corpus.spelling import composed, visible
from .caching import Caching
from .characters import DIGIT, LOWER, UPPER, folded, kinds_of, shape_of
from .everyday_sentences import EverydayRules
from .exceptions import Exceptions
from .hyphenation import has_break, unbroken
from .language_rules import rules_of
from .linear import Features, LinearModel, code
from .sentence_rules import (
    ELLIPSIS,
    ENDING_ROLES,
    EXCLAMATION,
    INSIDE,
    PERIOD,
    Rules,
    mark_of,
    role_of,
    unread_tokens,
    verdicts_of,
)
from .training_text import AuxiliaryText, RunningText, running_text, shows_spacing
from .vocabulary import UNSEEN, Entry, Vocabulary

KIND = "sentence splitter"

LONGEST_GUESSED_SENTENCE = 1000
"""The limit in tokens. Time and memory grow with the square of a sentence's length."""

# A row is a token. `gap` is whether a space comes before it, `tag` its commonest tag in the
# treebank, and `rule` what the rule says about a sentence starting at it. `usage` is whether
# it is a common word or a name, and `short` whether a full stop marks an abbreviation.
# `style` tells whether the tokens around it start with capitals, small letters, or `@` and `#`.
# `since` and `until` describe the stretches from the last full stop, and up to the next.
_COLUMNS = (
    "word shape first last ending tag role gap rule language usage mark short end_a end_b style"
    " since until"
)
_TEMPLATES = """
    rule, rule gap, word-1, word, word-2 word-1, word-1 word, word word+1, word-1 gap first,
    word-1 shape, shape-1 word, word first, word first last-1, word-1 first first+1,
    word-2 word-1 first, word-3 word-2 word-1, shape-2 word-1 first, shape-2 gap-1 word-1 gap shape,
    shape-1 shape, shape-2 shape-1 shape, shape-1 shape shape+1, last-1 gap first gap+1,
    shape-3 shape-2 shape-1 first, last-1 first shape+1 shape+2, ending-1 first, last-1 ending,
    tag-1 tag first, tag-1 first-1 tag first, last-1 tag first, last-1 first tag tag+1,
    tag-2 tag-1 tag first, tag-1 word first, word-1 tag first, tag-1 tag tag+1 tag+2,
    last-1 word first tag+1, tag-2 word-1 first, first-1 first word+1, word-2 first-1 first,
    rule first tag, rule word-1 word word+1, rule role role+1 gap+1,
    short-1 first, short-1 usage first, mark-1 usage first gap, short-1 shape-2 first tag,
    last-1 usage first usage+1 first+1, mark-2 last-1 gap-1 usage first, ending-2 word-1,
    end_a-1 first, end_b-1 first, end_a-1 tag, end_a-2 end_b-1, tag-1 word, word-1 tag tag+1,
    style rule, style rule first, style word-1 first, style short-1 first, style mark-1 tag first,
    style mark-1 usage first, style mark-1 shape-2 first, style word, style word-1, style rule word,
    style shape-2 word-1 first, since rule first, until rule first, since until rule,
    since last-1 usage first, until last-1 usage first, since word-1, since until first tag
    """
_FEATURES = Features(_COLUMNS, _TEMPLATES)
_FEATURES_BY_LANGUAGE = Features(
    _COLUMNS,
    ", ".join([_TEMPLATES, *(f"language {template}" for template in _TEMPLATES.split(","))]),
)
_FIRST, _ROLE, _GAP, _RULE, _MARK, _SHORT, _STYLE = (
    _FEATURES.columns[name] for name in ("first", "role", "gap", "rule", "mark", "short", "style")
)
_TOKENS_THAT_SHOW_A_STYLE = 30  # on either side
_MOST_CHARACTERS = 2_000_000
# A sentence starts where the sum of four log-odds is positive: the basic rule's prior, the model's
# correction, a leaning, and any verdict of a fixed rule, which outweighs the other three.
_PRIORS = np.array([-3, -2, 3], np.float32)  # by the basic rule's verdict
# A boundary that is missed spoils two sentences, so where no mark shows one, a chance of a third
# is enough. Dev scores are level from 0.7 to 1.2, and everyday text is split too often above that.
_LEANING = 0.7
_LEANING_AT_A_PLAIN_END = 3.0  # as much as the prior again; `Rules.is_plain_end` says why
_BY_RULE = 100.0  # more than any score
_FORCED_SPLIT_WARNING = (
    f"a stretch of more than {LONGEST_GUESSED_SENTENCE:,} tokens had no sentence boundary, "
    "and was split at the likeliest places"
)


class SentenceSplitter(Caching):
    """A sentence splitter that learns to correct one rule.

    The rule is that a sentence ends at a full stop or the like, with its closing quotes. An
    untrained splitter has no ``vocabulary``, and applies only that rule. With ``splits`` off, it
    splits only sentences that are too long.
    """

    def __init__(self, splits: bool = True) -> None:
        self.splits = splits
        self.model = LinearModel(_FEATURES)
        self.vocabulary: Vocabulary | None = None
        self.languages: list[str] = []
        self.sees_spacing = True
        self.has_typing_rules = True  # Up to format version 4, none had `EverydayRules`.
        self.exceptions = Exceptions()

    def starts(
        self,
        forms: Sequence[str],
        gaps: np.ndarray,
        given: np.ndarray,
        breaks: np.ndarray | None = None,
        languages: Sequence[str] | None = None,
    ) -> np.ndarray:
        """Return ``(tokens,)``, true where a sentence starts.

        ``gaps`` and ``breaks`` are true where whitespace, and a line break, comes before a token.
        ``given`` is 1 for a start, -1 for none, and 0 where that is to be decided.
        """
        if len(self.languages) < 2:
            languages = ["".join(self.languages)] * len(forms)
        elif languages is None:
            languages = [""] * len(forms)
        _, is_read, read_scores = self._scores(forms, gaps, breaks, languages)
        scores = np.full(len(is_read), -_BY_RULE)
        scores[is_read] = read_scores
        self.exceptions.apply(forms, scores)
        starts = np.where(given == 0, (scores > 0) & self.splits, given > 0)
        starts[:1] = True
        if len(starts) > LONGEST_GUESSED_SENTENCE:
            _split_long_sentences(starts, np.where(given == 0, scores, -np.inf))
        return starts

    def _scores(
        self,
        forms: Sequence[str],
        gaps: np.ndarray,
        breaks: np.ndarray | None,
        languages: Sequence[str],
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a table, the ``(tokens,)`` that have a row in it, and their log-odds."""
        if "\n" in "".join(forms):  # A broken word counts as the first of its second line.
            is_broken = [*map(has_break, forms)]
            breaks = np.where(is_broken, INSIDE, 0 if breaks is None else breaks)
            forms = [*map(unbroken, forms)]
        table, is_read = self._cells(forms, languages), np.ones(len(forms), bool)
        if self.vocabulary and (unread := unread_tokens(forms, gaps, table[:, _MARK])):
            is_read[unread] = False
            forms, languages = [*compress(forms, is_read)], [*compress(languages, is_read)]
            table, gaps = table[is_read], gaps[is_read]
            if breaks is not None:
                breaks = breaks[is_read]
        rules = self._complete(table, forms, gaps, languages)
        scores = _PRIORS[table[:, _RULE]] + self.model.scores(table, np.arange(len(table)))
        if rules:
            scores += _LEANING * (table[:, _RULE] < 2)
            scores[[at + 1 for at in rules.plain_ends]] += _LEANING_AT_A_PLAIN_END
            rules.by_lines(np.zeros(len(forms), bool) if breaks is None else breaks, scores > 0)
            scores += _BY_RULE * rules.verdicts
        return table, is_read, scores

    def correct(self, sentences: Sequence[Sentence], language: str) -> None:
        """Train further on one language's sentences. Remaining errors become exceptions."""
        if len(self.languages) < 2:
            language = "".join(self.languages)
        elif language not in self.languages:
            self.languages.append(language)
        self.forget()
        forms, spaces, starts = running_text(sentences)
        gaps, languages = np.roll(np.array(spaces, bool), 1), [language] * len(forms)
        table, is_read, scores = self._scores(forms, gaps, None, languages)
        is_start = np.isin(np.arange(len(forms)), starts)
        rows = 1 + np.flatnonzero(abs(scores[1:]) < _BY_RULE / 2)
        self.model.correct(table, rows, is_start[is_read][rows], scores[rows])
        found = self.starts(forms, gaps, np.zeros(len(forms), int), None, languages)
        self.exceptions.note(forms, is_start, found)

    def learn(
        self,
        sentences: Sequence[Sentence],
        more: Iterable[tuple[str, RunningText]] = (),
        vocabulary: Vocabulary | None = None,
    ) -> None:
        """Train from scratch.

        ``more`` has further sentences by language, which teach only what follows punctuation.
        """
        if vocabulary is None:
            vocabulary = Vocabulary()
            vocabulary.learn(sentences, AuxiliaryText().texts(sentences, _MOST_CHARACTERS), {})
        treebanks, more = by_language(sentences), list(more)
        self.languages = sorted({*treebanks, *(language for language, _ in more)})
        self.vocabulary, self.sees_spacing = vocabulary, shows_spacing(sentences)
        self.model = LinearModel(_FEATURES_BY_LANGUAGE if len(self.languages) > 1 else _FEATURES)
        self.exceptions, self.has_typing_rules = Exceptions(), True
        self.forget()
        texts = [(language, running_text(treebank)) for language, treebank in treebanks.items()]
        tables, rows, targets, first = [], [], [], 0
        for number, (language, (forms, spaces, starts)) in enumerate(texts + more):
            languages, gaps = [language] * len(forms), np.roll(np.array(spaces, bool), 1)
            tables.append(table := self._cells(forms, languages))
            self._complete(table, forms, gaps, languages)
            candidates = np.arange(1, len(table))
            if number >= len(texts):
                candidates = candidates[
                    np.isin(table[:-1, _ROLE], ENDING_ROLES) | (table[:-1, _MARK] > 0)
                ]
                candidates = candidates[np.isin(candidates, starts) | ~_may_end(table, candidates)]
            rows.append(candidates + first)
            targets.append(np.isin(candidates, starts))
            first += len(table)
        if not tables:
            return
        table, places = np.concatenate(tables), np.concatenate(rows)
        priors = _PRIORS[table[places, _RULE]]
        self.model.fit(
            table,
            places,
            np.concatenate(targets),
            priors=priors,
            rate=0.13 if len(self.languages) > 1 else 0.07,
            dropout=0.4,
            most_weights=2**22,
        )

    def _entry(self, form: str, language: str) -> Entry:
        return self.vocabulary.entry(form, language) if self.vocabulary else Entry(UNSEEN, "")

    def _row(self, form: str, language: str) -> bytes:
        """Return a token's cells, with zeros in those that depend on its neighbours.

        ``style`` starts out with the token's own traits, as ``describe_surroundings`` takes them.
        """
        form = visible(form) if self.vocabulary else composed(form)
        if form == "|" and rules_of(language).has_danda:
            form = "।"
        word, kinds = folded(form), kinds_of(form)
        usage, tag = self._entry(form, language)
        texts = word, shape_of(form), kinds[:1], kinds[-1:], word[-3:], tag
        rest = role_of(form, kinds), 0, 0, code(language), usage, mark_of(form), 0
        flags = kinds[:1] == UPPER, kinds[:1] == LOWER, form[:1] in "@#", tag in ("VERB", "AUX")
        traits = sum(flag << bit for bit, flag in enumerate([*flags, rest[0] == ENDING_ROLES[0]]))
        ends = code(word[-1:]), code(word[-2:])
        return struct.pack("18I", *map(code, texts), *rest, *ends, traits, 0, 0)

    def _cells(self, forms: Sequence[str], languages: Sequence[str]) -> np.ndarray:
        """Return a table with what each token tells by itself."""
        cells = bytearray().join(map(self.cached(self._row), forms, languages))
        return np.frombuffer(cells, np.uint32).reshape(-1, len(_FEATURES.columns))

    def _complete(
        self, table: np.ndarray, forms: Sequence[str], gaps: np.ndarray, languages: Sequence[str]
    ) -> Rules | None:
        """Fill in the rest of the table, and return the verdicts of the rules for punctuation."""
        table[:, _RULE] = verdicts_of(table[:, _ROLE], gaps)
        table[:, _GAP] = gaps & self.sees_spacing
        if self.vocabulary is None:
            return None
        table[:, _STYLE:] = _surroundings(table)
        rule_class = EverydayRules if self.has_typing_rules else Rules
        rules = rule_class([*map(visible, forms)], gaps, languages, self.vocabulary)
        marks = table[:, _MARK]
        for at in np.flatnonzero(marks[:-1]).tolist():
            if marks[at] == PERIOD:
                short = self.vocabulary.abbreviates(rules.word_before(at), languages[at])
                table[at, _SHORT] = 1 + short
                rules.after_period(at, short)
            elif marks[at] == ELLIPSIS:
                rules.after_ellipsis(at)
            elif marks[at] == EXCLAMATION:
                rules.after_exclamation(at)
            is_end = marks[at] in (PERIOD, EXCLAMATION) and table[at, _SHORT] <= 1
            if is_end and rules.is_plain_end(at):
                rules.plain_ends.append(at)
        return rules

    def _description(self) -> dict[str, Any]:
        exceptions = sorted(self.exceptions.starts.items())
        # The format has a table of tags, which only a legacy splitter fills.
        return {"tags": {}, "sees_spacing": self.sees_spacing, "exceptions": exceptions}

    def to_bytes(self) -> bytes:
        if self.vocabulary is None:
            return self.model.to_bytes(KIND, self._description())
        words, arrays = self.vocabulary.stored()
        description = self._description() | words | {"languages": self.languages}
        if not self.has_typing_rules:
            description["has_number_rules"] = False
        return self.model.to_bytes(KIND, description, arrays)

    def restore(self, stored: Mapping[str, Any]) -> None:
        """Take a stored state. ``legacy.load_sentence_splitter`` reads it from bytes."""
        self.model.restore(stored)
        self.sees_spacing, self.languages = stored["sees_spacing"], stored["languages"]
        self.has_typing_rules = stored["has_number_rules"]
        self.exceptions = Exceptions(stored["exceptions"])
        self.vocabulary = Vocabulary.from_stored(stored) if Vocabulary.is_in(stored) else None
        self.forget()


def _may_end(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Say which rows follow a mark that ends no abbreviation, where the basic rule sees a start.

    A raw line may hold two sentences, as in `Hi! How are you?`, so it teaches nothing about those.
    """
    follows_a_word = table[rows - 2, _FIRST] != code(DIGIT)
    return (table[rows, _RULE] == 2) & (table[rows - 1, _SHORT] <= 1) & follows_a_word


def _surroundings(table: np.ndarray) -> np.ndarray:
    """Return ``(tokens, 3)``: the cells ``style``, ``since`` and ``until``."""
    from ..kernels.linear_models import describe_surroundings

    cells = np.zeros((len(table), 3), np.uint32)
    describe_surroundings(table[:, _STYLE].copy(), _TOKENS_THAT_SHOW_A_STYLE, cells)
    return cells


def _split_long_sentences(starts: np.ndarray, scores: np.ndarray) -> None:
    """Add starts, from the left, at the likeliest places in sentences over the limit.

    No piece is very short, and the last of equally likely places is taken.
    """
    limit = LONGEST_GUESSED_SENTENCE
    edges = np.append(np.flatnonzero(starts), len(starts))
    for index in np.flatnonzero(np.diff(edges) > limit).tolist():
        start, end = edges[index : index + 2].tolist()
        while end - start > limit:
            places = np.arange(min(start + limit, end - limit // 10), start + limit // 10, -1)
            start = int(places[scores[places].argmax()])
            if scores[start] > -np.inf:
                starts[start] = True
                warnings.warn(_FORCED_SPLIT_WARNING, stacklevel=1)
