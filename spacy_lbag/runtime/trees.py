"""From a parser's scores to labelled trees, their alternatives and their probabilities."""

from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Protocol

import numpy as np

from .heads import Prediction
from .structures import (
    LOSSES,
    UNKNOWN,
    agrees,
    best_first,
    check_scores,
    log_sum_exp,
    picked,
    require_structures,
    softmax,
)

ROOT_LABEL = "root"
ROLE_SLOPE = 0.1  # of the leaky ReLU before the biaffine scorer
RUNNERS_UP = 3  # the heads that a teacher passes on beside its best one
WHOLE_SHARE = 1000  # Their probabilities are passed on in thousandths.


class Decoder(NamedTuple):
    """Which trees to search, and whether by the arcs' scores or by their marginals."""

    projective: bool
    on_marginals: bool


DECODERS = {
    "mst": Decoder(projective=False, on_marginals=False),
    "eisner": Decoder(projective=True, on_marginals=False),
    "mst_marginals": Decoder(projective=False, on_marginals=True),
    "eisner_marginals": Decoder(projective=True, on_marginals=True),
    "valid": Decoder(projective=False, on_marginals=False),  # `valid_trees.py` then mends the tree
}


class Objective(NamedTuple):
    """What a parser was trained for, which says what its scores mean."""

    loss: str
    labelled: bool
    """Whether labels' scores bear on the choice of arcs. A given label's always do."""

    @property
    def is_probabilistic(self) -> bool:
        return LOSSES[self.loss].kind in ("local", "prob")

    @property
    def default_decoder(self) -> str:
        return "eisner" if LOSSES[self.loss].projective else "mst"

    @property
    def sums_labels(self) -> bool:
        """Whether the loss ranges over labelled trees, which leaves labels' scores raw."""
        return self.labelled and LOSSES[self.loss].is_global


class ByDependent(Protocol):
    """A sentence's ``(n + 1, n + 1, labels)`` scores, which may be worked out only when sliced."""

    def __getitem__(self, words: slice, /) -> np.ndarray: ...


class TreePrediction(Prediction):
    """The trees that have the ``given`` arcs, among those that the decoder searches.

    The annotation has two columns: the head (from 1, with 0 for the root) and the label.

    arcs:
        ``(batch, n + 1, n + 1)``, indexed ``[sentence, dependent, head]``.
    score_labels:
        Maps ``(batch, n + 1)`` heads to ``(batch, n + 1, 1, labels)`` scores, and None to
        those of all arcs. The first label is the root's.
    given:
        A label of ``label_count`` is one that the model lacks. It stays, on any arc but the root's.
    labels_of_sentence:
        Gives the label scores of all arcs of one sentence, if that is faster than for the batch.
    """

    kinds = ("head", "dep")
    mend: Callable[["TreePrediction", np.ndarray], np.ndarray] | None = None
    """Maps the prediction and its best trees to the best trees that keep further rules."""

    def __init__(
        self,
        arcs: np.ndarray,
        score_labels: Callable[[np.ndarray | None], np.ndarray],
        lengths: np.ndarray,
        given: np.ndarray | None,
        *,
        objective: Objective,
        decoder: str | None,
        label_count: int,
        labels_of_sentence: Callable[[int], ByDependent] | None = None,
    ) -> None:
        check_scores(arcs)
        self._labels_of_sentence = labels_of_sentence
        self._score_labels, self._lengths, self._objective = score_labels, lengths, objective
        self._decoder = DECODERS[decoder or objective.default_decoder]
        # Local's softmax over heads would take the same amount from every tree.
        arcs = np.ascontiguousarray(arcs, np.float64)
        arcs = _log_sigmoid(arcs) if objective.loss == "single" else arcs
        self._given_labels = self._known_labels = np.full(arcs.shape[:2], UNKNOWN)
        needs_all_arcs = objective.labelled
        if given is not None:
            heads, labels = _with_root_row(given)
            is_allowed = agrees(heads, arcs.shape[2])
            is_allowed[..., 0] &= labels <= 0
            arcs = np.where(is_allowed, arcs, -np.inf)
            self._given_labels = labels
            self._known_labels = np.where(labels == label_count, UNKNOWN, labels)
            needs_all_arcs |= bool(((heads == UNKNOWN) & (self._known_labels != UNKNOWN)).any())
        self._arcs = arcs
        self._all_labels = self._comparable(score_labels(None)) if needs_all_arcs else None
        self._latest_sums: tuple = (None,)

    def best(self) -> np.ndarray:
        scores = self._with_labels(lambda labels: labels.max(-1))
        if self._decoder.on_marginals:
            scores = np.where(np.isinf(self._summed), self._summed, self._sums(1.0)[1])
        heads, totals = self._kernels.best(scores, self._lengths)
        require_structures(totals, "single-root tree")
        trees = self._with_best_labels(heads)
        return self.mend(self, trees) if self.mend else trees

    @property
    def lengths(self) -> np.ndarray:
        return self._lengths

    def of_sentence(self, index: int) -> tuple[np.ndarray, ByDependent, np.ndarray]:
        """Return one sentence's arc scores, label scores and given labels, without padding."""
        words = slice(self._lengths[index] + 1)
        arcs = self._with_labels(lambda labels: labels.max(-1))[index, words, words]
        if self._labels_of_sentence:
            return arcs, self._labels_of_sentence(index), self._given_labels[index, words]
        return arcs, self._score_labels(None)[index, words, words], self._given_labels[index, words]

    def greedy(self) -> np.ndarray:
        """Return each word's own best head and label. Together they may be no tree."""
        places = np.arange(self._arcs.shape[1])
        is_candidate = (places <= self._lengths[:, None])[:, None] & (places[:, None] != places)
        scores = np.where(is_candidate, self._with_labels(lambda labels: labels.max(-1)), -np.inf)
        return self._with_best_labels(scores.argmax(-1))

    def alternatives(self, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the likeliest trees by rank, each with a ``(batch,)`` mask of where it exists."""
        found = [self._ranked(index, count) for index in range(len(self._lengths))]
        counts, results = np.array([*map(len, found)]), []
        heads = np.zeros(self._arcs.shape[:2], np.int64)
        for rank in range(counts.max()):
            for index in np.flatnonzero(rank < counts):
                heads[index, : self._lengths[index] + 1] = found[index][rank]
            results.append((self._with_best_labels(heads), rank < counts))
        return results

    def probabilities(
        self, predicted: np.ndarray, temperatures: Mapping[str, float]
    ) -> dict[str, np.ndarray]:
        """Return each word's probabilities: of its ``head``, its ``dep`` and its whole ``tree``.

        ``dep`` is for the head and the label together, and ``tree`` is for all the sentence's
        heads.
        """
        heads, labels = (column.clip(0) for column in _with_root_row(predicted))
        temperature = temperatures.get("head", 1.0)
        totals, marginals = self._sums(temperature)
        by_head, is_given = picked(marginals, heads).clip(max=1), self._given_labels != UNKNOWN
        shares = softmax(self._labels_at(heads) / temperatures.get("dep", 1.0))
        by_label = np.where(is_given, 1, picked(shares, np.where(is_given, 0, labels)))
        # A running sum, since padding would change the order of NumPy's own.
        sums = picked(picked(self._summed, heads)[:, 1:].cumsum(1), self._lengths - 1)
        by_tree = np.exp((sums / temperature - totals).clip(max=0))
        return {
            "head": by_head[:, 1:],
            "dep": (by_head * by_label)[:, 1:],
            "tree": by_tree[:, None].repeat(predicted.shape[1], 1),
        }

    def runners_up(self, predicted: np.ndarray, temperatures: Mapping[str, float]) -> np.ndarray:
        """Return ``(batch, n, 2 * RUNNERS_UP)``: a word's next likeliest heads, then their shares.

        The shares are marginals, in thousandths, among the trees that have the predicted root.
        """
        scores = self._summed / temperatures.get("head", 1.0)
        scores[..., 0][_with_root_row(predicted)[0] != 0] = -np.inf
        others = self._kernels.sums(scores, self._lengths)[1][:, 1:]
        np.put_along_axis(others, predicted[..., :1], 0.0, 2)
        others = np.pad(others, [(0, 0), (0, 0), (0, RUNNERS_UP)])
        heads = np.argsort(-others, kind="stable")[..., :RUNNERS_UP]
        shares = (np.take_along_axis(others, heads, 2) * WHOLE_SHARE).astype(np.int64)
        return np.concatenate([heads * (shares > 0), shares], axis=-1)

    @property
    def _kernels(self) -> Any:
        from ..kernels import nonprojective, projective

        return projective if self._decoder.projective else nonprojective

    def _sums(self, temperature: float) -> tuple[np.ndarray, np.ndarray]:
        """Return log-partitions and marginals. All of a sentence's alternatives share them."""
        if self._latest_sums[0] != temperature:
            sums = self._kernels.sums(self._summed / temperature, self._lengths)
            self._latest_sums = temperature, sums
        return self._latest_sums[1]

    def _ranked(self, index: int, count: int) -> list[np.ndarray]:
        lengths, size = self._lengths[[index]], self._lengths[index] + 1
        scores = self._summed[index, :size, :size].copy()
        np.fill_diagonal(scores, -np.inf)

        def solve(region: np.ndarray) -> tuple[np.ndarray, float]:
            heads, totals = self._kernels.best(region[None], lengths)
            return heads[0], totals[0]

        trees = islice(best_first(scores, range(1, size), solve), count)
        # Rounding may have ranked two all but equal trees the other way round.
        return sorted(trees, key=lambda heads: -picked(scores, heads)[1:].sum())

    @cached_property
    def _summed(self) -> np.ndarray:
        return self._with_labels(log_sum_exp)

    def _with_labels(self, reduce: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return arc scores plus those of the given labels, or else of all labels, reduced."""
        if self._all_labels is None:
            return self._arcs
        free = reduce(self._all_labels) if self._objective.labelled else 0.0
        known = self._known_labels[..., None]
        return self._arcs + np.where(
            known == UNKNOWN, free, picked(self._all_labels, known.clip(0))
        )

    def _comparable(self, scores: np.ndarray) -> np.ndarray:
        """Return labels' scores that can be added to those of different arcs."""
        if self._objective.loss == "single":
            return _log_sigmoid(scores)
        return scores if self._objective.sums_labels else scores - log_sum_exp(scores)[..., None]

    def _labels_at(self, heads: np.ndarray) -> np.ndarray:
        """Return ``(batch, n + 1, labels)`` scores, each word's up to a constant."""
        if self._all_labels is not None:
            return np.take_along_axis(self._all_labels, heads[..., None, None], 2)[:, :, 0]
        scores = self._score_labels(heads)[:, :, 0]
        return _log_sigmoid(scores) if self._objective.loss == "single" else scores

    def _with_best_labels(self, heads: np.ndarray) -> np.ndarray:
        predicted = np.empty((*heads.shape, 2), np.int64)
        best = self._labels_at(heads).argmax(-1)
        predicted[..., 0] = heads
        predicted[..., 1] = np.where(self._given_labels == UNKNOWN, best, self._given_labels)
        return predicted[:, 1:]


def _with_root_row(predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Map ``(batch, n, 2)`` annotation to ``(batch, n + 1)`` heads and labels."""
    padded = np.pad(predicted, [(0, 0), (1, 0), (0, 0)], constant_values=UNKNOWN)
    return padded[..., 0], padded[..., 1]


def _log_sigmoid(scores: np.ndarray) -> np.ndarray:
    return -np.logaddexp(0, -scores)
