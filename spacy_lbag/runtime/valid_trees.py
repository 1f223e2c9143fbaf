"""The rules of Universal Dependencies for a basic tree, and the best tree that keeps them.

Relations count without their subtypes, and a word's ``ExtPos`` stands in for its tag.

The likeliest tree is found first. A breach of the rules in it is mended in every possible way, and
the search goes on from the best result. So the first valid tree is the best one.
"""

import heapq
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np

from ..corpus.sentence import values_by_name, without_subtype
from .structures import UNKNOWN, log_sum_exp, picked
from .trees import ByDependent, TreePrediction

_TAGS = [
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
]
_NO_TAG = len(_TAGS)
# A word's *kind* is the index of its tag, plus these flags.
_POSSESSIVE, _NEGATION, _NOMINAL = 32, 64, 128
_CONTENT = {"PROPN", "ADJ", "PRON", "DET", "NUM", "AUX"}
# The tags that a word with each of these relations may have.
_TAGS_OF = {
    "advmod": {"ADV", "ADJ", "CCONJ", "DET", "PART", "SYM"},
    "aux": {"AUX"},
    "case": {*_TAGS} - _CONTENT,
    "cc": {*_TAGS} - _CONTENT - {"NOUN", "INTJ", "VERB"},
    "cop": {"AUX", "PRON", "DET", "SYM"},
    "det": {"DET", "PRON"},
    "expl": {"PRON", "DET", "PART"},
    "fixed": {*_TAGS} - {"PROPN"},
    # A part of a broken word has no tag or lemma of its own, which no tagger knows beforehand.
    "goeswith": set(),
    "mark": {*_TAGS} - _CONTENT - {"NOUN", "INTJ"},
    "nummod": {"NUM", "NOUN", "SYM"},
    "punct": {"PUNCT"},
}
_HEAD_FIRST = "appos", "conj", "fixed", "flat", "goeswith"
# A function word heads nothing but these.
_OF_ANY = "conj goeswith punct reparandum"
_OF_A_MARKER = f"{_OF_ANY} advmod cc fixed obl"
_DEPENDENTS = {
    **dict.fromkeys(["case", "clf", "mark"], _OF_A_MARKER),
    **dict.fromkeys(["aux", "cop"], f"{_OF_ANY} cc fixed"),
    "cc": f"{_OF_ANY} fixed",
    "det": f"{_OF_A_MARKER} case clf compound det discourse flat parataxis",
    "fixed": _OF_ANY,
    "goeswith": "",
    "punct": "punct",
}
# A nominal with one of the first has no oblique, unless one of the second makes it a predicate.
_OF_A_NOMINAL = "dislocated", "expl", "iobj", "nmod", "nsubj", "obj", "obl", "vocative"
_OF_A_PREDICATE = "cop", "csubj", "nsubj"
_OF_A_POSSESSIVE = "acl", "appos", "nmod"


# After this many branchings, the best branch is followed to its end before any other.
_MOST_BRANCHINGS = 12
_MOST_MENDS_A_WORD = 8
_LONGEST_SENTENCE = 400  # The search may take seconds in one so long.
_ARCS_AT_ONCE = 2000  # whose label scores fit in a processor's cache


class Ban(NamedTuple):
    """The labels, as a mask, that a word may not have under a head. None stands for any head."""

    word: int
    head: int | None
    labels: np.ndarray


@cache
def kind_of(upos: str | None, features: str | None) -> int:
    """Return all that the rules need to know of a word, as a number."""
    values = values_by_name(features)
    tag = upos if upos == "PUNCT" else values.get("ExtPos", upos)
    is_negation = upos in ("PART", "ADV") and values.get("Polarity") == "Neg"
    flags = _POSSESSIVE if values.get("Poss") == "Yes" else 0
    if is_negation:
        flags |= _NEGATION
    if upos in ("NOUN", "PROPN", "PRON"):
        flags |= _NOMINAL
    return flags + (_TAGS.index(tag) if tag in _TAGS else _NO_TAG)


class Rules:
    """The rules for a parser's labels, and for one more label that stands for any that it lacks."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.relations = [*map(without_subtype, labels), ""]
        self._is = {name: self._among([name]) for name in [*self.relations, "punct", "obj"]}
        self._any = np.ones(len(self.relations), bool)
        is_outer = np.array([*(label.endswith(":outer") for label in labels), False])
        # A head has one of each of these at most.
        self._single = self._among(["nsubj", "csubj"]) & ~is_outer, self._is["obj"]
        self._roles = (self._single[0] + 2 * self._single[1]).tolist()
        self._leaves = {name: dependents.split() for name, dependents in _DEPENDENTS.items()}
        self.is_head_first = self._among(_HEAD_FIRST)
        self.fits = np.array([*map(self._fitting, _TAGS), self._any])
        self._fits = self.fits.tolist()

    def _among(self, names: Sequence[str]) -> np.ndarray:
        return np.isin(self.relations, names)

    def _fitting(self, tag: str) -> list[bool]:
        if tag == "PUNCT":
            return [*self._among(["punct", "root"])]
        return [tag in _TAGS_OF.get(name, [tag]) for name in self.relations]

    def conflicts(
        self, heads: list[int], labels: list[int], kinds: list[int]
    ) -> Iterator[list[Ban]]:
        """Yield, for each breach, the bans that would each mend it. Item 0 is the root's."""
        relations, taken = self.relations, dict[tuple[int, int], int]()
        for word in range(1, len(heads)):
            head, label = heads[word], labels[word]
            relation, tag = relations[label], kinds[word] % _POSSESSIVE
            if not self._fits[tag][label]:
                yield [Ban(word, None, ~self.fits[tag])]
            if head > word and relation in _HEAD_FIRST:
                yield [Ban(word, head, self.is_head_first)]
            if relation == "fixed" and kinds[head] % _POSSESSIVE == _TAGS.index("PROPN"):
                yield [Ban(word, head, self._is["fixed"])]
            if (role := self._roles[label]) and taken.setdefault((head, role), word) != word:
                yield [
                    Ban(rival, head, self._single[role - 1]) for rival in (taken[head, role], word)
                ]
            above = relations[labels[head]]
            if head and above in self._leaves and relation not in self._leaves[above]:
                allowed = self._under(above, kinds[head], kinds[word])
                if relation not in allowed:
                    yield [Ban(head, None, self._is[above]), Ban(word, head, ~self._among(allowed))]
            if (
                relation == "obl"
                and kinds[head] & _NOMINAL
                and relations[labels[head]] in _OF_A_NOMINAL
            ):
                siblings = (
                    relations[sibling]
                    for at, sibling in zip(heads, labels, strict=True)
                    if at == head
                )
                if {*siblings}.isdisjoint(_OF_A_PREDICATE):
                    yield [
                        Ban(word, head, self._is["obl"]),
                        Ban(head, None, self._among(_OF_A_NOMINAL)),
                    ]
            if relation == "punct" and abs(head - word) > 1:
                for other in _crossing(heads, word):
                    yield [Ban(word, head, self._is["punct"]), Ban(other, heads[other], self._any)]

    def _under(self, relation: str, kind: int, dependent: int) -> list[str]:
        """Return the relations that a dependent may have under a function word."""
        allowed = [*self._leaves[relation]]
        if relation == "det" and kind & _POSSESSIVE:
            allowed += _OF_A_POSSESSIVE
        if dependent & _NEGATION and relation != "punct":
            allowed.append("advmod")
        return allowed


def tags_in(kinds: np.ndarray) -> np.ndarray:
    """Return the rows of :attr:`Rules.fits`."""
    return kinds % _POSSESSIVE


def _crossing(heads: list[int], word: int) -> Iterator[int]:
    """Yield the words whose arcs cross this one's. The root's arc comes from before the first."""
    left, right = sorted((word, heads[word]))
    for other, head in enumerate(heads):
        shares_an_end = other in (0, left, right) or head in (left, right)
        if not shares_an_end and (left < other < right) != (left < head < right):
            yield other


def valid_answers(
    rules: Rules, kinds: np.ndarray, prediction: TreePrediction, predicted: np.ndarray
) -> np.ndarray:
    """Mend the best ``(batch, n, 2)`` trees in place, given the words' ``(batch, n)`` kinds."""
    for index, length in enumerate(prediction.lengths.tolist()):
        heads, labels = ([0, *column] for column in predicted[index, :length].T.tolist())
        sentence_kinds = [0, *kinds[index, :length].tolist()]
        if length <= _LONGEST_SENTENCE and any(rules.conflicts(heads, labels, sentence_kinds)):
            predicted[index, :length] = Search(
                *prediction.of_sentence(index), rules, sentence_kinds
            ).best()
    return predicted


class _Node(NamedTuple):
    cost: float
    order: int
    bans: tuple[Ban, ...]
    rows: dict[int, np.ndarray]  # for a word with bans, each head's score with the best label left
    heads: np.ndarray


class Search:
    """The search for one sentence's best valid tree. A breach that the given arcs force stays.

    arcs, labels:
        ``(n + 1, n + 1)`` and ``(n + 1, n + 1, labels)`` scores. A label counts with its
        log-probability on its arc.
    given:
        ``(n + 1,)`` labels, -1 where there is a choice.
    """

    def __init__(
        self,
        arcs: np.ndarray,
        labels: ByDependent,
        given: np.ndarray,
        rules: Rules,
        kinds: list[int],
    ) -> None:
        self.arcs, self.rules, self.kinds, self._order = arcs, rules, kinds, count()
        self.has_given = (given != UNKNOWN).any() or np.isinf(arcs).any()
        self._raw_labels, self._given = labels, given
        self._fits = rules.fits[tags_in(np.array(kinds))]
        self._best_scores = np.empty(arcs.shape, np.float32)
        self._best_labels = np.empty(arcs.shape, np.int16)
        step = 1 + _ARCS_AT_ONCE // len(arcs)
        for words in (slice(first, first + step) for first in range(0, len(arcs), step)):
            scores = self._label_scores(words)
            self._best_labels[words] = best = scores.argmax(-1)
            self._best_scores[words] = picked(scores, best)
        self._label_rows: dict[int, np.ndarray] = {}

    def _label_scores(self, words: slice) -> np.ndarray:
        """Return the ``(words, n + 1, labels)`` log-probabilities of the labels that may be."""
        raw, given = self._raw_labels[words], self._given[words]
        scores = np.full((*raw.shape[:2], len(self.rules.relations)), -np.inf, np.float32)
        np.subtract(raw, log_sum_exp(raw)[..., None], out=scores[..., :-1])
        for row in np.flatnonzero(given != UNKNOWN):
            scores[row] = -np.inf
            scores[row, :, given[row]] = 0
        # What a word's tag forbids needs no search, unless it leaves the word nothing.
        fitting = np.where(self._fits[words, None], scores, -np.inf)
        has_no_choice = (self.arcs[words] + fitting.max(-1))[:, 1:].max(-1) == -np.inf
        fitting[has_no_choice] = scores[has_no_choice]
        return fitting

    def best(self, most_branchings: int = _MOST_BRANCHINGS) -> np.ndarray:
        """Return ``(n, 2)`` heads and labels."""
        frontier, spare = [self._solved((), {})], list[_Node]()
        for step in range(most_branchings + _MOST_MENDS_A_WORD * len(self.arcs)):
            node = heapq.heappop(frontier or spare)
            labels, is_stuck, branches = self._labels_in(node), False, []
            for conflict in self.rules.conflicts(node.heads.tolist(), labels, self.kinds):
                if branches := self._mended(node, conflict):
                    break
                # Unless given arcs are to blame, earlier bans are, and another branch may do.
                if is_stuck := not self.has_given and bool(frontier or spare):
                    break
            if not (branches or is_stuck):
                break
            while frontier and step >= most_branchings:
                heapq.heappush(spare, frontier.pop()._replace(cost=-step))
            for branch in branches:
                heapq.heappush(frontier, branch)
        return np.column_stack([node.heads, labels])[1:]

    def _mended(self, node: _Node, conflict: list[Ban]) -> list[_Node]:
        branches = []
        for ban in conflict:
            bans = (*node.bans, ban)
            row = self.arcs[ban.word] + self._allowed(ban.word, bans).max(-1)
            branches.append(self._solved(bans, node.rows | {ban.word: row}))
        return [branch for branch in branches if branch.cost < np.inf]

    def _allowed(self, word: int, bans: tuple[Ban, ...]) -> np.ndarray:
        """Return ``(n + 1, labels)`` scores."""
        if word not in self._label_rows:
            (self._label_rows[word],) = self._label_scores(slice(word, word + 1))
        scores = self._label_rows[word].copy()
        for _, head, labels in (ban for ban in bans if ban.word == word):
            scores[slice(None) if head is None else head, labels] = -np.inf
        return scores

    def _labels_in(self, node: _Node) -> list[int]:
        labels = picked(self._best_labels, node.heads).tolist()
        for word in {ban.word for ban in node.bans if ban.head in (None, node.heads[ban.word])}:
            labels[word] = int(self._allowed(word, node.bans)[node.heads[word]].argmax())
        return labels

    def _solved(self, bans: tuple[Ban, ...], rows: dict[int, np.ndarray]) -> _Node:
        from ..kernels import nonprojective

        scores = self.arcs + self._best_scores
        for word, row in rows.items():
            scores[word] = row
        heads, totals = nonprojective.best(scores[None], np.array([len(scores) - 1]))
        return _Node(-totals[0], next(self._order), bans, rows, heads[0])
