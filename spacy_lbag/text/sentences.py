"""Cutting a run of tokens into sentences."""

import struct
import warnings
from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from ..corpus.sentence import Sentence, by_language
from ..corpus.spelling import composed, visible
from .caching import Caching
from .characters import folded, kinds_of, shape_of
from .exceptions import Exceptions
from .linear import Features, LinearModel, code
from .sentence_rules import (
    ELLIPSIS,
    ENDING_ROLES,
    EXCLAMATION,
    PERIOD,
    Rules,
    mark_of,
    role_of,
    unread_tokens,
    verdicts_of,
)
from .training_text import AuxiliaryText, RunningText, running_text, shows_spacing
from .vocabulary import Vocabulary

LONGEST_GUESSED_SENTENCE = 1000
"""In tokens. Time and memory grow with the square of a sentence's length."""

# A row is a token. `gap` is whether a space comes before it, `tag` its commonest tag in the
# treebank, and `rule` what the rule says about a sentence starting at it. `usage` is whether
# it is a common word or a name, and `short` whether a full stop marks an abbreviation.
_COLUMNS = "word shape first last ending tag role gap rule language usage mark short end_a end_b"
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
    end_a-1 first, end_b-1 first, end_a-1 tag, end_a-2 end_b-1, tag-1 word, word-1 tag tag+1
    """
_FEATURES = Features(_COLUMNS, _TEMPLATES)
_FEATURES_BY_LANGUAGE = Features(
    _COLUMNS, ", ".join([_TEMPLATES, *(f"language {each}" for each in _TEMPLATES.split(","))])
)
_ROLE, _GAP, _RULE, _MARK, _SHORT = (
    _FEATURES.columns[name] for name in ("role", "gap", "rule", "mark", "short")
)
_KIND = "sentence splitter"
_MOST_CHARACTERS = 2_000_000
_MOST_SENTENCES_OF_SEVERAL = 5000
_PRIORS = np.array([-3, -2, 3], np.float32)  # by the rule's verdict
# A boundary that is missed spoils two sentences, and the model is shy where no mark shows one.
_LEANING = 0.7
_LEANING_AT_A_PLAIN_END = 3.0
_BY_RULE = 100.0  # more than any score
_FORCED = (
    f"a stretch of more than {LONGEST_GUESSED_SENTENCE:,} tokens had no sentence boundary, "
    "and was split at the likeliest places"
)


class SentenceSplitter(Caching):
    """Corrects one rule, that a sentence ends at a full stop or the like and its closing quotes.

    Until it has learned, it is that rule. Unless it ``splits``, it cuts only what is too long.
    One from before version 3 has ``tags`` in place of a ``vocabulary``, and no fixed rules.
    """

    def __init__(self, splits: bool = True) -> None:
        self.splits = splits
        self.model = LinearModel(_FEATURES)
        self.tags: dict[str, str] = {}
        self.vocabulary: Vocabulary | None = None
        self.languages: list[str] = []
        self.sees_spacing = True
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
        if languages is None or len(self.languages) < 2:
            languages = ["".join(self.languages) if len(self.languages) < 2 else ""] * len(forms)
        _, is_read, own = self._scores(forms, gaps, breaks, languages)
        (scores := np.full(len(is_read), -_BY_RULE))[is_read] = own
        self.exceptions.apply(forms, scores)
        starts = np.where(given == 0, (scores > 0) & self.splits, given > 0)
        starts[:1] = True
        if len(starts) > LONGEST_GUESSED_SENTENCE:
            _cut_long_sentences(starts, np.where(given == 0, scores, -np.inf))
        return starts

    def _scores(
        self,
        forms: Sequence[str],
        gaps: np.ndarray,
        breaks: np.ndarray | None,
        languages: Sequence[str],
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a table, the ``(tokens,)`` that have a row in it, and their log-odds."""
        table, is_read = self._cells(forms, languages), np.ones(len(forms), bool)
        if self.vocabulary and (unread := unread_tokens(forms, gaps, table[:, _MARK])):
            is_read[unread] = False
            forms, languages = [*compress(forms, is_read)], [*compress(languages, is_read)]
            table, gaps, breaks = (
                table[is_read],
                gaps[is_read],
                breaks if breaks is None else breaks[is_read],
            )
        rules = self._complete(table, forms, gaps, languages)
        scores = _PRIORS[table[:, _RULE]] + self.model.scores(table, np.arange(len(table)))
        if rules:
            scores += _LEANING * (table[:, _RULE] < 2)
            scores[[at + 1 for at in rules.plain_ends]] += _LEANING_AT_A_PLAIN_END
            rules.by_lines(np.zeros(1, bool) if breaks is None else breaks, scores > 0)
            scores += _BY_RULE * rules.verdicts
        return table, is_read, scores

    def correct(self, sentences: Sequence[Sentence], language: str) -> None:
        """Go on learning from one language's sentences. What it still gets wrong, it notes."""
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
        """``more`` has other sentences by language, which teach only what follows punctuation."""
        if vocabulary is None:
            (vocabulary := Vocabulary()).learn(
                sentences, AuxiliaryText().texts(sentences, _MOST_CHARACTERS), {}
            )
        treebanks, more = by_language(sentences), list(more)
        self.languages = sorted({*treebanks, *(language for language, _ in more)})
        self.tags, self.vocabulary, self.sees_spacing = {}, vocabulary, shows_spacing(sentences)
        self.model = LinearModel(_FEATURES_BY_LANGUAGE if len(self.languages) > 1 else _FEATURES)
        self.exceptions = Exceptions()
        self.forget()
        most = _MOST_SENTENCES_OF_SEVERAL if len(treebanks) > 1 else None
        texts = [(language, running_text(own[:most])) for language, own in treebanks.items()]
        tables, rows, answers, first = [], [], [], 0
        for number, (language, (forms, spaces, starts)) in enumerate(texts + more):
            languages, gaps = [language] * len(forms), np.roll(np.array(spaces, bool), 1)
            tables.append(table := self._cells(forms, languages))
            self._complete(table, forms, gaps, languages)
            own = np.arange(1, len(table))
            if number >= len(texts):
                own = own[np.isin(table[:-1, _ROLE], ENDING_ROLES) | (table[:-1, _MARK] > 0)]
            rows.append(own + first)
            answers.append(np.isin(own, starts))
            first += len(table)
        if not tables:
            return
        table, places = np.concatenate(tables), np.concatenate(rows)
        priors = _PRIORS[table[places, _RULE]]
        self.model.fit(
            table,
            places,
            np.concatenate(answers),
            priors=priors,
            rate=0.07,
            dropout=0.4,
            most_weights=2**22,
        )

    def _description(self, form: str, language: str) -> bytes:
        form = visible(form) if self.vocabulary else composed(form)
        word, kinds = folded(form), kinds_of(form)
        usage, tag = (
            self.vocabulary.entry(form, language)
            if self.vocabulary
            else (0, self.tags.get(word, ""))
        )
        texts = word, shape_of(form), kinds[:1], kinds[-1:], word[-3:], tag
        rest = role_of(form, kinds), 0, 0, code(language), usage, mark_of(form), 0
        return struct.pack("15I", *map(code, texts), *rest, code(word[-1:]), code(word[-2:]))

    def _cells(self, forms: Sequence[str], languages: Sequence[str]) -> np.ndarray:
        """Return a table with what each token tells by itself."""
        cells = bytearray().join(map(self.cached(self._description), forms, languages))
        return np.frombuffer(cells, np.uint32).reshape(-1, len(_FEATURES.columns))

    def _complete(
        self, table: np.ndarray, forms: Sequence[str], gaps: np.ndarray, languages: Sequence[str]
    ) -> Rules | None:
        """Fill in the rest of the table, and return the verdicts of the rules for punctuation."""
        table[:, _RULE] = verdicts_of(table[:, _ROLE], gaps)
        table[:, _GAP] = gaps & self.sees_spacing
        if self.vocabulary is None:
            return None
        rules, marks = (
            Rules([*map(visible, forms)], gaps, languages, self.vocabulary),
            table[:, _MARK],
        )
        for at in np.flatnonzero(marks[:-1]).tolist():
            if marks[at] == PERIOD:
                short = self.vocabulary.abbreviates(rules.word_before(at), languages[at])
                table[at, _SHORT] = 1 + short
                rules.after_period(at, short)
            elif marks[at] == ELLIPSIS:
                rules.after_ellipsis(at)
            elif marks[at] == EXCLAMATION:
                rules.after_exclamation(at)
            if (
                marks[at] in (PERIOD, EXCLAMATION)
                and table[at, _SHORT] <= 1
                and rules.is_plain_end(at)
            ):
                rules.plain_ends.append(at)
        return rules

    def to_bytes(self) -> bytes:
        description: dict = {"tags": self.tags, "sees_spacing": self.sees_spacing}
        description |= {"exceptions": sorted(self.exceptions.starts.items())}
        if self.vocabulary is None:
            return self.model.to_bytes(_KIND, description)
        words, arrays = self.vocabulary.stored()
        return self.model.to_bytes(
            _KIND, description | words | {"languages": self.languages}, arrays
        )

    def from_bytes(self, content: bytes) -> None:
        stored = self.model.from_bytes(_KIND, content)
        self.tags, self.sees_spacing = stored["tags"], stored["sees_spacing"]
        self.exceptions = Exceptions.from_stored(stored.get("exceptions", ()))
        self.vocabulary, self.languages = (
            Vocabulary.from_stored(stored),
            stored.get("languages", []),
        )
        self.forget()


def _cut_long_sentences(starts: np.ndarray, scores: np.ndarray) -> None:
    """Cut from the left. No piece is very short, and of equal places the last is taken."""
    limit = LONGEST_GUESSED_SENTENCE
    edges = np.append(np.flatnonzero(starts), len(starts))
    for index in np.flatnonzero(np.diff(edges) > limit).tolist():
        start, end = edges[index : index + 2].tolist()
        while end - start > limit:
            places = np.arange(min(start + limit, end - limit // 10), start + limit // 10, -1)
            start = int(places[scores[places].argmax()])
            if scores[start] > -np.inf:
                starts[start] = True
                warnings.warn(_FORCED, stacklevel=1)
