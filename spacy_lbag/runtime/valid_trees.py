"""The best labelled tree that keeps the rules of :mod:`validity`, by branch and bound.

The likeliest of all is found first. Each breach in it is mended in every way that there is, and
the search goes on from the best result. So the first valid tree is the best one.
"""

import heapq
from itertools import count
from typing import NamedTuple

import numpy as np

from .structures import UNKNOWN, log_sum_exp, picked
from .trees import TreePrediction
from .validity import Ban, Rules, tags_in

# After so many, the best branch is followed to its end before any other.
_MOST_BRANCHINGS = 12
_MOST_MENDS_A_WORD = 8
# Its labels' scores would take over 40 MB.
_LONGEST_SENTENCE = 400


def valid_answers(
    rules: Rules, kinds: np.ndarray, prediction: TreePrediction, answers: np.ndarray
) -> np.ndarray:
    """Mend the best ``(batch, n, 2)`` answers, given the ``(batch, n)`` kinds of the words."""
    for index, length in enumerate(prediction.lengths.tolist()):
        heads, labels = ([0, *column] for column in answers[index, :length].T.tolist())
        own = [0, *kinds[index, :length].tolist()]
        if length <= _LONGEST_SENTENCE and any(rules.conflicts(heads, labels, own)):
            answers[index, :length] = Search(*prediction.of_sentence(index), rules, own).best()
    return answers


class _Node(NamedTuple):
    cost: float
    order: int
    bans: tuple[Ban, ...]
    scores: np.ndarray  # (n + 1, n + 1), of each arc with its best label that is not banned
    heads: np.ndarray


class Search:
    """One sentence's. A breach that the given answers force stays.

    arcs, labels:
        ``(n + 1, n + 1)`` and ``(n + 1, n + 1, labels)`` scores. A label counts with its
        log-probability on its arc.
    given:
        ``(n + 1,)`` labels, -1 where there is a choice.
    """

    def __init__(
        self,
        arcs: np.ndarray,
        labels: np.ndarray,
        given: np.ndarray,
        rules: Rules,
        kinds: list[int],
    ) -> None:
        self.arcs, self.rules, self.kinds, self._order = arcs, rules, kinds, count()
        self.has_given = (given != UNKNOWN).any() or np.isinf(arcs).any()
        self.labels = np.full((*arcs.shape, len(rules.relations)), -np.inf, np.float32)
        np.subtract(labels, log_sum_exp(labels)[..., None], out=self.labels[..., :-1])
        for word in np.flatnonzero(given != UNKNOWN):
            self.labels[word] = -np.inf
            self.labels[word, :, given[word]] = 0
        # What a word's tag forbids needs no search, unless it leaves the word nothing.
        fitting = np.where(rules.fits[tags_in(np.array(kinds))][:, None], self.labels, -np.inf)
        has_choice = (arcs + fitting.max(-1))[:, 1:].max(-1) > -np.inf
        self.labels[has_choice] = fitting[has_choice]

    def best(self, most_branchings: int = _MOST_BRANCHINGS) -> np.ndarray:
        """Return ``(n, 2)`` heads and labels."""
        frontier, spare = [self._solved((), self.arcs + self.labels.max(-1))], list[_Node]()
        for step in range(most_branchings + _MOST_MENDS_A_WORD * len(self.arcs)):
            node = heapq.heappop(frontier or spare)
            labels, is_stuck, branches = self._labels_in(node), False, []
            for conflict in self.rules.conflicts(node.heads.tolist(), labels, self.kinds):
                if branches := self._mended(node, conflict):
                    break
                # Unless given answers are to blame, earlier bans are, and another branch may do.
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
            bans, scores = (*node.bans, ban), node.scores.copy()
            scores[ban.word] = self.arcs[ban.word] + self._allowed(ban.word, bans).max(-1)
            branches.append(self._solved(bans, scores))
        return [each for each in branches if each.cost < np.inf]

    def _allowed(self, word: int, bans: tuple[Ban, ...]) -> np.ndarray:
        """Return ``(n + 1, labels)`` scores."""
        scores = self.labels[word].copy()
        for _, head, labels in (ban for ban in bans if ban.word == word):
            scores[slice(None) if head is None else head, labels] = -np.inf
        return scores

    def _labels_in(self, node: _Node) -> list[int]:
        scores = picked(self.labels.swapaxes(1, 2), node.heads[:, None])
        for word in {ban.word for ban in node.bans}:
            scores[word] = self._allowed(word, node.bans)[node.heads[word]]
        return scores.argmax(-1).tolist()

    def _solved(self, bans: tuple[Ban, ...], scores: np.ndarray) -> _Node:
        from ..kernels import nonprojective

        heads, totals = nonprojective.best(scores[None], np.array([len(scores) - 1]))
        return _Node(-totals[0], next(self._order), bans, scores, heads[0])
