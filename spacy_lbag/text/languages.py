"""Language identification, for each part of a text."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from ..corpus.spelling import LINE_END_HYPHENS, visible
from ..storage.container import pack_compressed, unpack_compressed
from .characters import SPACE, points_and_kinds, without_addresses
from .known_words import add_common_words, add_listed_words
from .language_rules import RULES, rules_of
from .vocabulary import Vocabulary

_KIND = "language identifier"
_BUCKETS, _BUCKETS_FOR_FEW, _FEW = 2**18, 2**15, 8
_STEPS_PER_NAT = 6
_RATE = 0.5
_EXAMPLES_PER_ROOT_OF_CHARACTERS = 100
_MOST_CHARACTERS_TO_LEARN = 1_600_000
# In characters. A longer example is soon guessed right, and then teaches nothing.
_SHORTEST_EXAMPLE, _LONGEST_EXAMPLE = 4, 36
_LONGEST_READ = 240
_COST_OF_A_SWITCH = 4.0  # in nats
# In nats. Far more short texts are English than the sizes of the corpora would say. Among many
# languages, the common ones gain besides.
_PRIORS, _PRIOR_OF_A_COMMON_LANGUAGE = {"en": 2.0}, 1.0
_WORTH_OF_A_SCRIPT = 3.0  # in nats
_LATIN = "A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u024f\u1e00-\u1eff"
_LATIN_WORD = re.compile(f"[{_LATIN}]+")
# A word in any other script. Where a script has no spaces, two characters count as one word.
_OTHER_WORD = re.compile(
    "[\u0e00-\u0eff\u3040-\u9fff]{1,2}|[\u0370-\u0dff\u10a0-\u10ff\u1f00-\u1fff\uac00-\ud7af]+"
)
_PASSAGE_END = re.compile(
    r"[.!?…।؟։][\"'”’»«“)\]]*\s+|[。！？][」』”）]*\s*"
    rf"|(?<![{LINE_END_HYPHENS}])(?<![{LINE_END_HYPHENS}]\r)\n\s*"
)
_ENDS_SENTENCE = re.compile(r"[.!?…।؟。！？]\W*$|\n")
# A phrase's language is in doubt unless the best one is sure, or likely where the phrase ends as a
# sentence does. Any language with a possible share of the best one's probability is a candidate.
_LONGEST_PHRASE, _SURE, _LIKELY = 40, 0.9, 0.45
_POSSIBLE, _POSSIBLE_IN_A_SENTENCE = 0.05, 0.5


class LanguageSpan(NamedTuple):
    """The character at which a text changes to a language, which holds until the next span."""

    start: int
    language: str


class LanguageIdentifier:
    """A softmax over hashed grams and words, for each stretch that may be a sentence.

    Neighbouring stretches share a language unless their evidence outweighs the cost of a switch.

    priors:
        What is added to the log-odds of some languages.
    expected:
        The only languages that may be guessed. If it is empty, all may.
    has_phrase_rules:
        Whether a phrase's known words count, and a whole sentence has fewer candidates than a
        phrase. Pipelines that were trained without these rules keep their answers.
    """

    def __init__(self) -> None:
        self.names: list[str] = []
        self.weights = np.zeros((0, 0), np.int8)  # (buckets, languages)
        self.priors = dict(_PRIORS)
        self.expected: list[str] = []
        self.has_phrase_rules = True

    def runs(
        self, text: str, starts: Sequence[int] | None = None, vocabulary: Vocabulary | None = None
    ) -> list[LanguageSpan]:
        """Return the spans of a text's languages. ``starts`` are its sentences', if known."""
        if len(self.names) < 2:
            return [LanguageSpan(0, name) for name in self.names]
        starts = _passage_starts(text) if starts is None else starts
        return self._runs(starts, self.scores(_passages(text, starts), vocabulary))

    def runs_and_candidates(
        self, text: str, vocabulary: Vocabulary | None
    ) -> tuple[list[LanguageSpan], list[str]]:
        """Return a text's spans, and the languages that it may be in if it is too short to tell."""
        is_short = len(text) <= _LONGEST_READ and len(_cleaned(text)) <= _LONGEST_PHRASE
        if len(self.names) < 2 or not is_short:
            return self.runs(text, None, vocabulary), []
        starts = _passage_starts(text)
        scores = self.scores(_passages(text, starts), vocabulary)
        (whole,) = scores if len(starts) == 1 else self.scores([text], vocabulary)
        return self._runs(starts, scores), self._candidates(text, whole)

    def _runs(self, starts: Sequence[int], scores: np.ndarray) -> list[LanguageSpan]:
        path = _best_path(scores)
        changes = (at for at in range(len(path)) if not at or path[at] != path[at - 1])
        return [LanguageSpan(starts[at] if at else 0, self.names[path[at]]) for at in changes]

    def _candidates(self, text: str, scores: np.ndarray) -> list[str]:
        shares = np.exp(scores - np.logaddexp.reduce(scores))
        is_sentence = _ENDS_SENTENCE.search(text) is not None
        if shares.max() >= (_LIKELY if is_sentence else _SURE):
            return []
        least = _POSSIBLE_IN_A_SENTENCE if is_sentence and self.has_phrase_rules else _POSSIBLE
        return [*compress(self.names, shares >= least * shares.max())]

    def scores(self, passages: Sequence[str], vocabulary: Vocabulary | None = None) -> np.ndarray:
        """Return ``(passages, languages)`` log-odds."""
        from ..kernels.linear_models import score_stretches

        cleaned = (_cleaned(passage[: 2 * _LONGEST_READ]) for passage in passages)
        passages = [_in_main_script(passage)[:_LONGEST_READ] for passage in cleaned]
        sizes = np.array([*map(len, passages)], np.int64)
        edges = np.column_stack([sizes.cumsum() - sizes, sizes.cumsum()])
        scores = np.zeros((len(passages), len(self.names)), np.float32)
        score_stretches(
            self.weights, points_and_kinds("".join(passages)), edges, _workspace(), scores
        )
        offsets = _offsets((*self.names,), (*self.priors.items(),), (*self.expected,))
        scores = scores / _STEPS_PER_NAT + offsets
        if self.has_phrase_rules:
            _heed_script(scores, passages, self.names)
        if vocabulary and self.has_phrase_rules and sizes.sum() <= _LONGEST_PHRASE:
            for passage, passage_scores in zip(passages, scores, strict=True):
                add_common_words(passage_scores, passage, self.names, vocabulary)
                # A shorter phrase is most often English.
                if passage.count(" ") > 1 or _ENDS_SENTENCE.search(passage):
                    add_listed_words(passage_scores, passage, self.names, vocabulary)
        return scores

    def learn(self, texts: Mapping[str, Sequence[str]]) -> None:
        """Train on each language's lines. A language with more text is taken to be likelier."""
        self.names = sorted(filter(None, texts))
        if len(self.names) < 2:
            return
        buckets = _BUCKETS if len(self.names) > _FEW else _BUCKETS_FOR_FEW
        self.priors, self.has_phrase_rules = dict(_PRIORS), True
        if len(self.names) > _FEW:
            for name in (name for name, rules in RULES.items() if rules.is_common):
                self.priors[name] = _PRIORS.get(name, 0) + _PRIOR_OF_A_COMMON_LANGUAGE
        self._fit(np.zeros((buckets, len(self.names)), np.float32), texts, 0)

    def learn_language(self, name: str, texts: Mapping[str, Sequence[str]]) -> None:
        """Learn to tell one language's lines from the other ``texts``, whose weights stay fixed.

        A language that is already known starts from the weights that it has.
        """
        if self.priors != _PRIORS:  # For whoever teaches a language, it is a common one.
            self.priors.setdefault(name, _PRIOR_OF_A_COMMON_LANGUAGE)
        names = [*dict.fromkeys([*self.names, name])]
        weights = np.pad(self.weights, [(0, 0), (0, len(names) - len(self.names))])
        # Only the last column learns.
        order = np.argsort([other == name for other in names], kind="stable")
        self.names = [names[place] for place in order]
        weights = np.ascontiguousarray(weights[:, order] / np.float32(_STEPS_PER_NAT))
        self._fit(weights, texts, len(names) - 1)
        self.names, self.weights = names, np.ascontiguousarray(self.weights[:, order.argsort()])

    def _fit(self, weights: np.ndarray, texts: Mapping[str, Sequence[str]], first: int) -> None:
        from ..kernels.linear_models import learn_languages

        random = np.random.default_rng(0)
        joined = [
            _cleaned(" ".join(texts.get(name, ()))[:_MOST_CHARACTERS_TO_LEARN])
            for name in self.names
        ]
        text, offset, edges = points_and_kinds("".join(joined)), 0, []
        for language_text in joined:
            edges.append(offset + _examples(text[1][offset : offset + len(language_text)], random))
            offset += len(language_text)
        targets = np.arange(len(edges)).repeat([*map(len, edges)])
        order = random.permutation(len(targets))
        examples = np.concatenate(edges)[order], targets[order]
        learn_languages(weights, text, *examples, _workspace(), _RATE, first)
        self.weights = np.rint(weights * _STEPS_PER_NAT).clip(-127, 127).astype(np.int8)

    def to_bytes(self) -> bytes:
        # The weights are stored by language, so that the zeros lie together and compress well.
        description: dict[str, object] = {"names": self.names, "priors": self.priors}
        if not self.has_phrase_rules:
            description["has_phrase_rules"] = False
        return pack_compressed(_KIND, description, {"weights": self.weights.T})

    def from_bytes(self, content: bytes) -> None:
        description, arrays = unpack_compressed(_KIND, content)
        self.names, self.weights = description["names"], np.ascontiguousarray(arrays["weights"].T)
        self.priors = description["priors"]
        self.has_phrase_rules = description["has_phrase_rules"]


@lru_cache(8)
def _offsets(
    names: tuple[str, ...], priors: tuple[tuple[str, float], ...], expected: tuple[str, ...]
) -> np.ndarray:
    """Return the ``(languages,)`` log-odds before any text is read."""
    offsets = np.array([dict(priors).get(name, 0) for name in names], np.float32)
    if expected:
        offsets[~np.isin(names, expected)] = -np.inf
    return offsets


def _heed_script(scores: np.ndarray, passages: Sequence[str], names: Sequence[str]) -> None:
    """Mend the ``(passages, languages)`` log-odds of a text that has only non-Latin letters.

    It is not English, and its numbers tell no language. A script with thousands of characters
    counts for its languages, because the model has seen few of its grams.
    """
    text = "".join(passages)
    if text.isascii() or _LATIN_WORD.search(text) or not _OTHER_WORD.search(text):
        return
    is_allowed = np.isfinite(scores[0])
    has_no_letter = [not any(map(str.isalpha, each)) for each in passages]
    scores[np.ix_(has_no_letter, is_allowed)] = 0
    if "en" in names and is_allowed.sum() > 1:
        scores[:, names.index("en")] = -np.inf
    if len(text) <= _LONGEST_PHRASE:
        for at, name in enumerate(names):
            if (script := rules_of(name).large_script) and script.search(text):
                scores[:, at] += _WORTH_OF_A_SCRIPT


def _passage_starts(text: str) -> list[int]:
    ends = (match.end() for match in _PASSAGE_END.finditer(text))
    return [0, *(end for end in ends if end < len(text))]


def _passages(text: str, starts: Sequence[int]) -> list[str]:
    return [text[start:end] for start, end in pairwise([*starts, len(text)])]


def _in_main_script(text: str) -> str:
    """Drop the Latin words of a text that is mainly in another script: `Установите Docker`."""
    if text.isascii() or not (_OTHER_WORD.search(text) and _LATIN_WORD.search(text)):
        return text
    latin, other = (
        sum(not (match.start() and match[0][0].isupper()) for match in word.finditer(text))
        for word in (_LATIN_WORD, _OTHER_WORD)
    )
    return " ".join(_LATIN_WORD.sub("", text).split()) if other >= latin else text


def _cleaned(text: str) -> str:
    text = " ".join(without_addresses(visible(text)).split())
    return text.lower() if text.isupper() or text.istitle() else text


def _workspace() -> tuple[np.ndarray, np.ndarray]:
    from ..kernels.linear_models import FEATURES_A_CHARACTER

    size = FEATURES_A_CHARACTER * (_LONGEST_READ + 1)
    return np.empty(size, np.uint32), np.empty(size, np.float32)


def _examples(kinds: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return ``(examples, 2)`` starts and ends in a language's text, at any spaces near by."""
    count = int(_EXAMPLES_PER_ROOT_OF_CHARACTERS * len(kinds) ** 0.5)
    starts = random.integers(0, max(1, len(kinds)), count)
    sizes = np.exp(random.uniform(np.log(_SHORTEST_EXAMPLE), np.log(_LONGEST_EXAMPLE), count))
    edges = np.column_stack([starts, starts + sizes.astype(np.int64)])
    spaces = np.concatenate([[-1], np.flatnonzero(kinds == ord(SPACE)), [len(kinds)]])
    before = spaces[spaces.searchsorted(edges[:, 0]) - 1] + 1
    after = spaces[spaces.searchsorted(edges[:, 1]).clip(max=len(spaces) - 1)]
    snapped = np.column_stack([before, after])
    return np.where(abs(snapped - edges) < 4 * _SHORTEST_EXAMPLE, snapped, edges).clip(
        0, len(kinds)
    )


def _best_path(scores: np.ndarray) -> list[int]:
    """Return each passage's language, by Viterbi's algorithm."""
    totals, stays, bests = scores[0], [], []
    for passage_scores in scores[1:]:
        bests.append(best := int(totals.argmax()))
        stays.append(totals >= (switched := totals[best] - _COST_OF_A_SWITCH))
        totals = np.maximum(totals, switched) + (passage_scores - passage_scores.max())
    path = [int(totals.argmax())]
    for stay, best in zip(reversed(stays), reversed(bests), strict=True):
        path.append(path[-1] if stay[path[-1]] else best)
    return path[::-1]
