"""Finding the words of a multiword token: `della` is `di` + `la`, `trovarlo` is `trovar` + `lo`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..corpus.sentence import Sentence
from ..corpus.spelling import visible
from .caching import Caching
from .characters import kinds_of, lowered
from .clitics import CLITIC_RULES, WITHOUT_ACCENTS, is_other_word
from .dictionaries import dictionary_of
from .edits import Edit, Edits
from .language_rules import rules_of
from .linear import Candidate, Features, HashedTable, LinearModel, code
from .training_text import commonest_tags
from .word_uses import COLUMNS as USE_COLUMNS
from .word_uses import TELLING_EDITS, host_of, use_cells, uses_in

KIND = "table of multiword tokens"

# A row is one reading of a token, whose words are joined by tabs. The reading of a token that the
# treebank has is chosen among those it has there, by the neighbours. A new token's is made by an
# edit, and judged by its stem, and by what a dictionary has for the `whole` and for the `stem`.
# `relation` is that between their lemmas. Raw text tells more where multiword tokens are many.
_FEATURES = Features(
    "reading host first last ending longer previous previous_tag previous_ending next next_tag"
    f" whole stem {USE_COLUMNS} relation",
    """
    reading, host, reading host, reading first, host first, reading last, reading ending,
    reading longer, last host, ending, longer, reading previous, reading previous_tag,
    reading previous_ending, reading next, reading next_tag, reading previous_tag next_tag,
    whole, stem, whole stem, whole stem last, stem last, stem host, reading whole, reading stem
    """,
)
_FEATURES_WITH_USES = Features(
    " ".join(_FEATURES.columns),
    """
    reading, host, reading host, reading last, reading ending, last host, whole, stem,
    reading previous, reading previous_tag, reading previous_ending, reading next, reading next_tag,
    reading previous_tag next_tag, whole_use, stem_use, reading whole_use, reading stem_use,
    whole_count stem_count, reading stem_count, reading whole_count, variety, reading variety,
    whole_start, reading whole_start, reading whole_start variety, whole_start whole_count,
    variety whole_count, variety stem_count, relation, reading relation, relation whole_start
    """,
)
_SHARE_THAT_NEEDS_USES = 0.1  # of a treebank's different tokens
_NO_CONTEXT = (0,) * 5  # the cells from `previous` to `next_tag`
_SHORTEST_STEM = 2

# Romance verbs take clitic pronouns, and may gain an accent with them: `dámelo` is `da me lo`.
_INFINITIVE_ENDINGS = "r", "re"
# A treebank that splits one of these off is taken to split all its language's clitics.
_TELLING_CLITICS = "\tse", "\tsi", "\t's", "\tby", "\tdem"
_LONGEST_PRONOUN = 4
# A reading whose verb a dictionary has is accepted down to this far below the usual score of 0.
_WORTH_OF_A_LISTED_STEM = 2.5


class _Occurrence(NamedTuple):
    """A token in a treebank. Its reading is empty if it is one word."""

    key: str
    reading: str
    tokens: list[str]  # of its sentence
    place: int


class Expander(Caching):
    """One language's splitter of multiword tokens. Untrained, it takes every token for one word.

    A *reading* is a token's words joined by tabs, and its *host* is the word that clitics lean on.
    """

    def __init__(self, language: str = "") -> None:
        self.language = language
        self.model = LinearModel(_FEATURES)
        self.readings: dict[str, list[str]] = {}  # of the treebank's multiword tokens
        self.plain: dict[str, str] = {}  # its one-word tokens, with their tags
        self.edits = Edits([], _SHORTEST_STEM)  # which give the readings of new tokens
        self.uses: HashedTable | None = None
        self.clitics: Sequence[str] = ()  # the rules that it was trained with
        # Whether a dictionary can overrule the model's split. It can from format version 4 on.
        self.asks_dictionary = True

    def expansions(self, tokens: Sequence[str]) -> dict[int, list[str]]:
        """Return the words of each multiword token, by its index."""
        if not self.readings:
            return {}
        found = {}
        for index, readings in enumerate(map(self.cached(self._readings_of), tokens)):
            if not (readings and self._may_expand(tokens, index)):
                continue
            choice: int | None = 0
            if len(readings) > 1 or token_key(tokens[index]) in self.plain:
                rows = [self._context_row(reading, tokens, index) for reading in readings]
                choice = self._choose(rows)
            if choice is not None:
                found[index] = _spelt(readings[choice], visible(tokens[index]))
        return found

    def expand(self, tokens: list[str]) -> list[str]:
        """Replace multiword tokens by their words.

        Words that are expanded already stay as they are: `aby` becomes `aby by`, but only once.
        """
        if not (found := self.expansions(tokens)):
            return tokens
        forms: list[str] = []
        index = 0
        while index < len(tokens):
            words = found.get(index, [tokens[index]])
            forms += words
            index += len(words) if tokens[index : index + len(words)] == words else 1
        return forms

    def _readings_of(self, token: str) -> Sequence[str]:
        """Return a token's readings in the treebank, or at most one for a new token."""
        key = token_key(token)
        if key in self.readings or key in self.plain:
            return self.readings.get(key, ())
        if words := self._host_and_clitics(key):
            reading, is_infinitive = "\t".join(words), words[0].endswith("r")
            return [] if is_infinitive and self._is_other_word(token, reading) else [reading]
        edits = list(self.edits.fitting(key))
        best = self._best_edit(token, edits)
        readings = [best(key)] if best else self._with_pronouns(token, edits)
        return [reading for reading in readings if not self._is_other_word(token, reading)]

    def _is_other_word(self, token: str, reading: str) -> bool:
        host = reading.partition("\t")[0].translate(WITHOUT_ACCENTS)
        is_suffixed = token_key(token).translate(WITHOUT_ACCENTS).startswith(host)
        if not (self.asks_dictionary and is_suffixed and token.isalpha()):
            return False
        return len(host) > 1 and is_other_word(token, host, self.language)

    def _host_and_clitics(self, key: str) -> list[str]:
        """Apply the language's rules for clitics, if the treebank makes words of them too."""
        for name in self.clitics:
            if words := CLITIC_RULES[name](key):
                is_split = any(edit.new_suffix in _TELLING_CLITICS for edit in self.edits.edits)
                return words if is_split else []
        return []

    def _best_edit(self, token: str, edits: Sequence[Edit]) -> Edit | None:
        choice = self._choose([self._stem_row(edit, token) for edit in edits])
        return None if choice is None else edits[choice]

    def _with_pronouns(self, token: str, edits: Sequence[Edit]) -> list[str]:
        """Try readings that a small treebank seldom shows: two pronouns, or an added accent."""
        if (dictionary := dictionary_of(self.language)) is None:
            return []
        key = token_key(token)
        lemma_of_whole = dictionary.listed(key)
        rows, readings = [], []
        for edit in filter(_splits_off_last_word, edits):
            rest = edit.stem(key)
            for size in range(min(_LONGEST_PRONOUN + 1, len(rest) - 1)):
                stem, pronoun = rest[: len(rest) - size], rest[len(rest) - size :]
                host = stem.translate(WITHOUT_ACCENTS)
                has_two_pronouns = size > 1 and self.plain.get(pronoun) == "PRON"
                has_only_an_accent = not size and host != stem
                if not (has_two_pronouns or has_only_an_accent):
                    continue
                lemma = dictionary.listed(_full_infinitive(host)) or dictionary.listed(host)
                is_verb = lemma and lemma.endswith(_INFINITIVE_ENDINGS)
                if is_verb and lemma_of_whole in (None, lemma):
                    rows.append(self._stem_row(edit, token, host))
                    readings.append("\t".join(filter(None, [host, pronoun])) + edit.new_suffix)
        choice = self._choose(rows, -_WORTH_OF_A_LISTED_STEM)
        return [] if choice is None else [readings[choice]]

    def _may_expand(self, tokens: Sequence[str], index: int) -> bool:
        return not self._is_name(tokens, index)

    def _is_name(self, tokens: Sequence[str], index: int) -> bool:
        """Inside a sentence, a capital marks `Carlo` and `Della Valle`, but not `Anna's`."""
        if not (index and tokens[index].istitle() and tokens[index].isalpha()):
            return False
        before, after = tokens[index - 1], "".join(tokens[index + 1 : index + 2])
        is_known = token_key(tokens[index]) in self.readings
        return before[-1].isalpha() and (not is_known or (after.istitle() and before.islower()))

    def _choose(self, rows: list[tuple[int, ...]], threshold: float = 0.0) -> int | None:
        """Return the index of the best row, if it scores above the threshold."""
        if not rows:
            return None
        scores = self.model.scores(np.array(rows, np.uint32), np.arange(len(rows)))
        return int(scores.argmax()) if scores.max() > threshold else None

    def _stem_row(self, edit: Edit, token: str, host: str = "") -> tuple[int, ...]:
        """Return the features of the reading that an edit gives a new token."""
        key = token_key(token)
        host = host or host_of(edit, key)
        endings = host[-1:], host[-2:], host[-3:]
        texts = "\n".join(edit), self.plain.get(host, "?"), kinds_of(token[0]), *endings
        whole, stem = self._dictionary_cells(key, host)
        by_use = *use_cells(self.uses, key, host), code(whole.partition(" ")[0])
        return *map(code, texts), *_NO_CONTEXT, code(whole), code(stem), *by_use

    def _dictionary_cells(self, token: str, host: str) -> tuple[str, str]:
        """Return the cells ``whole`` and ``stem``.

        They hold the endings of the two lemmas, which tell a verb, and how the lemmas are related.
        """
        if (dictionary := dictionary_of(self.language)) is None:
            return "", ""
        whole = dictionary.listed_or_name(token)
        stem = dictionary.listed(_full_infinitive(host))
        relation = "same" if whole == stem else "self" if whole == token else "other"
        return f"{relation} {whole[-2:]}" if whole else "none", stem[-2:] if stem else "none"

    def _context_row(self, reading: str, tokens: Sequence[str], index: int) -> tuple[int, ...]:
        """Return the features of a known token's reading among its neighbours."""
        before = token_key(tokens[index - 1]) if index else ""
        after = token_key(tokens[index + 1]) if index + 1 < len(tokens) else ""
        context = (
            before,
            self.plain.get(before, "?"),
            before[-2:],
            after,
            self.plain.get(after, "?"),
        )
        # The token with its reading fills the cells that describe a new token's stem.
        pair = code(f"{token_key(tokens[index])}\n{reading}")
        first = code(kinds_of(tokens[index][0]))
        row = pair, pair, first, pair, pair, pair, *map(code, context)
        return *row, *[pair] * (len(_FEATURES.columns) - len(row))

    def learn(self, sentences: Sequence[Sentence], lines: Sequence[str] = ()) -> None:
        """Train from scratch. ``lines`` are any raw text in the language."""
        has_multiwords = any(sentence.multiwords for sentence in sentences)
        occurrences = [*_occurrences(sentences)] if has_multiwords else []
        counts = _count_readings(occurrences)
        commonest = {key: seen.most_common(1)[0][0] for key, seen in counts.items()}
        edits = {key: _edit(key, reading) for key, reading in commonest.items() if reading}
        tags = commonest_tags(sentences, token_key)
        self.readings = {key: sorted(set(seen) - {""}) for key, seen in counts.items() if any(seen)}
        self.plain = {key: tags.get(key, "") for key in sorted(counts) if "" in counts[key]}
        self.edits = Edits(sorted(set(filter(None, edits.values()))), _SHORTEST_STEM)
        self.uses, self.clitics = None, rules_of(self.language).clitics
        self.asks_dictionary = True
        if lines and len(self.readings) > _SHARE_THAT_NEEDS_USES * len(counts):
            telling = Counter(filter(None, edits.values())).most_common(TELLING_EDITS)
            text = token_key("\n".join(lines))
            self.uses = uses_in(text, [edit for edit, _ in telling], _SHORTEST_STEM)
        self.model = LinearModel(_FEATURES_WITH_USES if self.uses else _FEATURES)
        self.forget()

        # Ambiguous tokens teach the choice by context, and all tokens teach the choice of an edit.
        groups = [self._choices(token) for token in occurrences if len(counts[token.key]) > 1]
        forms = {token.key: token.tokens[token.place] for token in occurrences}
        for key, form in forms.items():
            fitting = self.edits.fitting(key)
            groups.append(
                [(self._stem_row(edit, form), edit == edits.get(key)) for edit in fitting]
            )
        rate, dropout = (0.03, 0.4) if self.uses else (0.05, 0.2)
        self.model.fit_groups(groups, rate=rate, dropout=dropout)

    def correct(self, sentences: Sequence[Sentence]) -> None:
        """Train further, on the tokens that are expanded wrongly in these sentences."""
        if not self.readings:
            return self.learn(sentences)
        occurrences = [*_occurrences(sentences)]
        wrong: set[str] = set()
        found: dict[int, list[str]] = {}
        for token in occurrences:
            if token.place == 0:
                found = self.expansions(token.tokens)
            if "\t".join(map(token_key, found.get(token.place, ()))) != token.reading:
                wrong.add(token.key)
        occurrences = [token for token in occurrences if token.key in wrong]
        for key, seen in _count_readings(occurrences).items():
            self._correct_readings(key, set(seen))
        self.forget()
        self.model.correct_groups(
            self._choices(token) for token in occurrences if token.key in self.readings
        )

    def _correct_readings(self, key: str, readings: set[str]) -> None:
        """Replace a token's only reading by these, or add them if it already has several."""
        known = [*self.readings.pop(key, ())]
        if key in self.plain:
            known.append("")
        if len(known) > 1:
            readings = readings | set(known)
        tag = self.plain.pop(key, "")
        if "" in readings:
            self.plain[key] = tag
        if any(readings):
            self.readings[key] = sorted(readings - {""})

    def _choices(self, token: _Occurrence) -> list[Candidate]:
        return [
            (self._context_row(reading, token.tokens, token.place), reading == token.reading)
            for reading in self.readings[token.key]
        ]

    def _description(self) -> dict[str, Any]:
        return {
            # Sorted, since the order in which words came would give sentences away.
            "readings": dict(sorted(self.readings.items())),
            "plain": dict(sorted(self.plain.items())),
            "edits": self.edits.edits,
            "homes": {},  # Only a legacy expander fills this.
            "language": self.language,
            "clitics": self.clitics,
            **({} if self.asks_dictionary else {"asks_dictionary": False}),
        }

    def to_bytes(self) -> bytes:
        arrays = self.uses.arrays("uses") if self.uses else {}
        return self.model.to_bytes(KIND, self._description(), arrays)

    def restore(self, stored: Mapping[str, Any]) -> None:
        """Take a stored state. ``legacy.load_expander`` reads it from bytes."""
        self.model.restore(stored)
        self.language, self.clitics = stored["language"], stored["clitics"]
        self.asks_dictionary = stored["asks_dictionary"]
        self.uses = HashedTable.stored(stored, "uses") if "uses.values" in stored else None
        self.readings, self.plain = stored["readings"], stored["plain"]
        self.edits = Edits(stored["edits"], _SHORTEST_STEM)
        self.forget()


def _occurrences(sentences: Sequence[Sentence]) -> Iterator[_Occurrence]:
    for sentence in sentences:
        forms, tokens = sentence.forms, list(sentence.tokens())
        surfaces = [token.form for token in tokens]
        for index, token in enumerate(tokens):
            words = forms[token.start : token.end]
            reading = "\t".join(map(token_key, words)) if len(words) > 1 else ""
            yield _Occurrence(token_key(token.form), reading, surfaces, index)


def _count_readings(occurrences: Sequence[_Occurrence]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for token in occurrences:
        counts[token.key][token.reading] += 1
    return counts


def token_key(token: str) -> str:
    """Return the spelling under which a token is looked up."""
    return lowered(visible(token))


def _full_infinitive(host: str) -> str:
    """Restore the vowel that a verb may lose before a pronoun: `trovar` becomes `trovare`."""
    return f"{host}e" if host.endswith("r") else host


def _splits_off_last_word(edit: Edit) -> bool:
    return edit == ("", edit.old_suffix, "", f"\t{edit.old_suffix}") and edit.old_suffix.isalpha()


def _edit(key: str, reading: str) -> Edit | None:
    """Return the edit that gives a token its reading. The stem lies in the first longest word."""
    words = reading.split("\t")
    host = words.index(max(words, key=len))
    edit = Edit.between(key, words[host], _SHORTEST_STEM + 1)
    return edit and edit._replace(
        new_prefix="\t".join([*words[:host], edit.new_prefix]),
        new_suffix="\t".join([edit.new_suffix, *words[host + 1 :]]),
    )


def _spelt(reading: str, token: str) -> list[str]:
    """Give the words the token's own characters, or at least its case."""
    words = reading.split("\t")
    if "".join(words) == lowered(token):
        ends = np.cumsum([len(word) for word in words]).tolist()
        return [token[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    if token.isupper() and len(token) > 1:
        return [word.upper() for word in words]
    return [words[0].capitalize(), *words[1:]] if token[0].isupper() else words
