"""Loading the text models, and the behaviour of those stored before format version 3.

Each ``load_`` function returns today's class where that gives the stored model's output, and
otherwise a subclass from this module. Old files that differ only in their description need no
subclass: :func:`spacy_lbag.storage.versions.migrated` converts them.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..corpus.sentence import Sentence
from ..corpus.spelling import composed
from ..storage.container import pack_compressed, unpack_compressed
from ..storage.versions import IS_VERSION_1, version_1
from . import lemmas, multiwords, sentences, tokens
from .characters import folded, lowered
from .lemma_table import unpack_table
from .lemmas import LemmaClassifier
from .linear import LinearModel, unpack_model
from .multiwords import Expander
from .sentences import SentenceSplitter
from .token_rules import UNIT, TokenConventions, samples_of
from .tokens import TokenSplitter
from .training_text import AuxiliaryText
from .vocabulary import UNSEEN, Entry, Vocabulary

_GUESSER_KIND = "language guesser"
_BUCKET_BITS = 16
_GRAM_SIZES = (2, 4)
_MULTIPLIER = np.uint32(0x9E3779B1)  # 2**32 over the golden ratio, which spreads codes well
# How much text on either side tells the language of a character, and of a multiword token.
_CONTEXT_CHARACTERS, _CONTEXT_TOKENS = 60, 10
_ADDRESS = re.compile(
    r"(?<![\w.+-])(?:(?:https?://|www\.)[!#-;=?-~]*[\w/=#]|[\w.+-]+@[\w-]+(?:\.[\w-]+)+)", re.ASCII
)


def load_token_splitter(content: bytes, guesser: "LanguageGuesser") -> TokenSplitter:
    stored = unpack_model(tokens.KIND, content)
    if stored.get(IS_VERSION_1) and guesser.has_learned:
        stored["templates"] = version_1()["templates"][f"{tokens.KIND} by language"]
    splitter = TokenSplitter() if Vocabulary.is_in(stored) else LegacyTokenSplitter(guesser)
    splitter.restore(stored)
    return splitter


def load_sentence_splitter(content: bytes, splits: bool = True) -> SentenceSplitter:
    stored = unpack_model(sentences.KIND, content)
    splitter = (SentenceSplitter if Vocabulary.is_in(stored) else LegacySentenceSplitter)(splits)
    splitter.restore(stored)
    return splitter


def load_expander(content: bytes, guesser: "LanguageGuesser") -> Expander:
    stored = unpack_model(multiwords.KIND, content)
    is_legacy = stored.get(IS_VERSION_1) or stored["homes"]
    expander = LegacyExpander(guesser) if is_legacy else Expander()
    expander.restore(stored)
    return expander


def load_lemma_classifier(content: bytes) -> LemmaClassifier:
    stored = unpack_model(lemmas.KIND, content)
    # Earlier versions have no counts, and the earliest have the table in the description.
    stored.setdefault("counts", np.zeros(0, np.int32))
    table = unpack_table(stored["entries"]) if "entries" in stored else stored["lemmas"]
    classifier = LegacyLemmaClassifier() if stored.get(IS_VERSION_1) else LemmaClassifier()
    classifier.restore(stored, table)
    return classifier


def stored_guesser(splitter: TokenSplitter) -> bytes:
    """Return the ``guesser`` entry of a tokenizer's file, which is empty for today's models."""
    guesser = splitter.guesser if isinstance(splitter, LegacyTokenSplitter) else LanguageGuesser()
    return guesser.to_bytes()


class LanguageGuesser:
    """A naive Bayes language identifier over character n-grams, which is loaded but never trained.

    Without several languages, all text is in language 0.
    """

    def __init__(self) -> None:
        self.names: list[str] = []
        self.scores = np.zeros((0, 0), np.int8)  # (buckets, languages)

    @property
    def has_learned(self) -> bool:
        return len(self.names) > 1

    def by_character(self, text: str) -> np.ndarray:
        """Return ``(characters,)`` indices into ``names``."""
        if len(text) <= _CONTEXT_CHARACTERS:
            return np.full(len(text), self._evidence(text).sum(0).argmax())
        totals = np.zeros((len(text) + 1, len(self.names)), np.int32)
        self._evidence(text).cumsum(0, out=totals[1:])
        places = np.arange(len(text))
        up_to_end = totals.take(places + _CONTEXT_CHARACTERS, 0, mode="clip")
        up_to_start = totals.take(places - _CONTEXT_CHARACTERS, 0, mode="clip")
        return (up_to_end - up_to_start).argmax(1)

    def of_text(self, text: str) -> int:
        """Return the index of a whole text's language."""
        return int(self._evidence(composed(text)).sum(0).argmax()) if self.has_learned else 0

    def _evidence(self, text: str) -> np.ndarray:
        return self.scores.take(_buckets(text), 0).sum(0, np.int32)

    def to_bytes(self) -> bytes:
        description, arrays = {"names": self.names}, {"scores": self.scores}
        return pack_compressed(_GUESSER_KIND, description, arrays, version=1)

    def from_bytes(self, content: bytes) -> None:
        description, arrays = unpack_compressed(_GUESSER_KIND, content)
        self.names, self.scores = description["names"], arrays["scores"]


def _buckets(text: str) -> np.ndarray:
    """Return ``(gram sizes, characters)``: the hash of each n-gram that ends at a character."""
    longest = max(_GRAM_SIZES)
    padded = " " * (longest - 1) + lowered(text)
    points = np.frombuffer(padded.encode("utf-32-le", "surrogatepass"), np.uint32)
    codes = np.zeros(len(text), np.uint32)
    grams = np.empty((len(_GRAM_SIZES), len(text)), np.uint32)
    for size in range(1, longest + 1):
        codes += points[longest - size : longest - size + len(text)]
        codes *= _MULTIPLIER
        if size in _GRAM_SIZES:
            grams[_GRAM_SIZES.index(size)] = codes
    return grams >> (32 - _BUCKET_BITS)


class LegacyLinearModel(LinearModel):
    """A linear model that is saved in format version 1 if it came in it, until it is refitted.

    The version is all that tells the next load which behaviour the model's owner needs.
    """

    is_version_1 = False

    def fit(self, *arguments: Any, **options: Any) -> None:
        self.is_version_1 = False
        super().fit(*arguments, **options)

    def to_bytes(
        self,
        kind: str,
        description: Mapping[str, Any],
        arrays: Mapping[str, np.ndarray] | None = None,
    ) -> bytes:
        if not self.is_version_1:
            return super().to_bytes(kind, description, arrays)
        return pack_compressed(kind, description, {**(arrays or {}), **self.arrays()}, version=1)

    def restore(self, stored: Mapping[str, Any]) -> None:
        super().restore(stored)
        self.is_version_1 = stored.get(IS_VERSION_1, False)


class LegacyTokenSplitter(TokenSplitter):
    """A token splitter without a vocabulary, conventions or word lists, and with few fixed rules.

    Its ``guesser`` tells the language of each character.
    """

    default_conventions = TokenConventions(glues_hyphens=True)

    def __init__(self, guesser: LanguageGuesser) -> None:
        super().__init__()
        self.model = LegacyLinearModel(self.model.features)
        self.guesser = guesser
        self.joins_spaces = False

    def _describe(
        self, text: str, language: str, conventions: TokenConventions, in_training: bool = False
    ) -> tokens.Rows:
        rows = tokens.plain_rows(*tokens.normalised_characters(text, hides_invisible=False))
        if self.guesser.has_learned:
            rows.table[:, tokens.LANGUAGE_COLUMN] = self.guesser.by_character(rows.text)
        if self.joins_spaces:
            ends = [match.end() for match in tokens.INNER_SPACE.finditer(text)]
            rows.odds[rows.offsets.searchsorted(ends)] = tokens.PRIOR_AFTER_SPACE
        has_address = "@" in text or "://" in text or "www." in text
        for pattern in [UNIT, _ADDRESS] if has_address else [UNIT]:
            for match in pattern.finditer(text):
                first, stop = rows.offsets.searchsorted(match.span())
                rows.odds[first + 1 : stop] = -np.inf
        return rows

    def correct(
        self, sentences: Sequence[Sentence], language: str, auxiliary_text: AuxiliaryText
    ) -> None:
        self._correct_weights(next(samples_of({language: [*sentences]}, {})))

    def to_bytes(self) -> bytes:
        return self.model.to_bytes(tokens.KIND, {"joins_spaces": self.joins_spaces})

    def restore(self, stored: Mapping[str, Any]) -> None:
        self.model.restore(stored)
        self.joins_spaces = stored.get("joins_spaces", False)


class LegacySentenceSplitter(SentenceSplitter):
    """A sentence splitter with a table of each word's commonest tag in place of a vocabulary."""

    def __init__(self, splits: bool = True) -> None:
        super().__init__(splits)
        self.model = LegacyLinearModel(self.model.features)
        self.tags: dict[str, str] = {}

    def learn(self, *arguments: Any, **options: Any) -> None:
        self.tags = {}
        super().learn(*arguments, **options)

    def _entry(self, form: str, language: str) -> Entry:
        if tag := self.tags.get(folded(form)):
            return Entry(UNSEEN, tag)
        return super()._entry(form, language)

    def _description(self) -> dict[str, Any]:
        return super()._description() | {"tags": self.tags}

    def restore(self, stored: Mapping[str, Any]) -> None:
        super().restore(stored)
        self.tags = stored["tags"]


class LegacyExpander(Expander):
    """One expander for all languages, which expands a token only in those that have it.

    In format version 1 it also expands what may be a name.
    """

    def __init__(self, guesser: LanguageGuesser) -> None:
        super().__init__()
        self.model = LegacyLinearModel(self.model.features)
        self.guesser = guesser
        # The languages of each token that has readings, and of each edit.
        self.homes: dict[str, list[str]] = {}

    def _may_expand(self, tokens: Sequence[str], index: int) -> bool:
        if self.homes and not self._is_in_its_language(tokens, index):
            return False
        return getattr(self.model, "is_version_1", False) or super()._may_expand(tokens, index)

    def _is_in_its_language(self, tokens: Sequence[str], index: int) -> bool:
        source = multiwords.token_key(tokens[index])
        if source not in self.readings:
            source = "\n".join(self._best_edit(tokens[index], [*self.edits.fitting(source)]) or ())
        around = " ".join(tokens[max(0, index - _CONTEXT_TOKENS) : index + _CONTEXT_TOKENS + 1])
        return self.guesser.names[self.guesser.of_text(around)] in self.homes[source]

    def learn(self, sentences: Sequence[Sentence], lines: Sequence[str] = ()) -> None:
        self.homes = {}
        super().learn(sentences, lines)

    def _correct_readings(self, key: str, readings: set[str]) -> None:
        super()._correct_readings(key, readings)
        if self.homes:
            self.homes[key] = [*self.guesser.names]

    def _description(self) -> dict[str, Any]:
        return super()._description() | {"homes": self.homes}

    def restore(self, stored: Mapping[str, Any]) -> None:
        super().restore(stored)
        self.homes = stored["homes"]


class LegacyLemmaClassifier(LemmaClassifier):
    """A classifier of format version 1, which also edits numbers, punctuation and addresses."""

    model: LegacyLinearModel

    def __init__(self) -> None:
        super().__init__()
        self.model = LegacyLinearModel(self.model.features)

    def _keeps_form(self, form: str) -> bool:
        return not self.model.is_version_1 and super()._keeps_form(form)

    def to_bytes(self) -> bytes:
        if not self.model.is_version_1:
            return super().to_bytes()
        return self.model.to_bytes(lemmas.KIND, self._description() | {"lemmas": {**self.lemmas}})
