"""The runner of the biaffine parser."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from ..kernels.layers import score_arcs
from .heads import HeadRunner, as_batch
from .layers import Linear, attention_workspace
from .threads import with_openings
from .trees import ROLE_SLOPE, Objective, TreePrediction
from .weights import Weights


class ParserRunner(HeadRunner):
    """The runner of :class:`nn.heads.ParserHead`, whose docstring has the formulas."""

    def __init__(self, weights: Weights, *, loss: str, labelled: bool, **settings: Any) -> None:
        super().__init__(weights)
        self.objective, self.root = Objective(loss, labelled), weights.array("root")
        self.roles = Linear.stored(weights.under("roles"), slope=ROLE_SLOPE)
        self.arc_width = len(weights.array("arc_form.bias"))
        self.label_width = self.roles.width // 2 - self.arc_width
        scale = np.float32(self.arc_width**-0.5)
        # One product gives each dependent its query, and its scores for the distances.
        weight, bias = (
            np.concatenate(
                [weights.array(f"arc_form.{name}") * scale, weights.array(f"arc_distance.{name}")]
            )
            for name in ("weight", "bias")
        )
        self.queries = Linear(weight, bias)
        self.reach = (self.queries.width - self.arc_width) // 2 - 1
        self.label_form = weights.array("label_form.weight")
        self.labels = Linear(self.label_form)

    def predict(
        self,
        states: np.ndarray,
        lengths: np.ndarray,
        given: np.ndarray | None = None,
        decoder: str | None = None,
    ) -> TreePrediction:
        sizes, longest = lengths + 1, int(lengths.max()) + 1
        rooted = np.empty((len(states) + len(lengths), len(self.root)), np.float32)
        rooted[:] = self.root
        rooted[with_openings(lengths)] = self.contextualise(states, lengths)
        roles = self.roles.padded(rooted)
        queries = self.queries.padded(roles[:, : self.arc_width])
        arcs = np.zeros((len(lengths), longest, longest))
        score_arcs(
            queries, roles, sizes, self.reach, attention_workspace(self.arc_width, longest), arcs
        )
        # A word's features as dependent and as head, each with a 1 for the form's biases.
        features = np.ones((len(roles), 2, self.label_width + 1), np.float32)
        label_roles = roles[:, 2 * self.arc_width : self.roles.width]
        features[..., :-1] = label_roles.reshape(len(roles), 2, -1)
        return TreePrediction(
            arcs,
            partial(self._score_labels, features, sizes),
            lengths,
            given,
            objective=self.objective,
            decoder=decoder,
            label_count=self.labels.width,
            labels_of_sentence=lambda at: self._score_labels(
                features[sizes[:at].sum() :][: sizes[at]], sizes[[at]], None
            )[0],
        )

    def _score_labels(
        self, features: np.ndarray, sizes: np.ndarray, heads: np.ndarray | None
    ) -> np.ndarray:
        """Score labels on the arcs to ``heads``, or on all. Only the root's arc has label 0."""
        starts = sizes.cumsum() - sizes
        if heads is None:
            scores = self._all_labels(features, starts, sizes)
            scores[:, :, 0, 1:] = scores[:, :, 1:, 0] = -np.inf
            return scores
        rows = (heads + starts[:, None])[np.arange(heads.shape[1]) < sizes[:, None]]
        pairs = np.einsum("wi,wj->wij", features[:, 0], features[rows, 1])
        scores = as_batch(self.labels(pairs.reshape(len(rows), -1)), sizes)
        scores[heads == 0, 1:] = scores[heads != 0, 0] = -np.inf
        return scores[:, :, None]

    @cached_property
    def _halves(self) -> Linear:
        return Linear(self.label_form.reshape(-1, self.label_width + 1))

    def _all_labels(
        self, features: np.ndarray, starts: np.ndarray, sizes: np.ndarray
    ) -> np.ndarray:
        side, count = features.shape[2], self.labels.width
        halves = self._halves(features[:, 1])
        scores = np.zeros((len(sizes), sizes.max(), sizes.max(), count), np.float32)
        for sentence_scores, start, size in zip(scores, starts, sizes, strict=True):
            by_head = Linear(halves[start : start + size].reshape(-1, side))
            sentence_scores[:size, :size] = by_head(features[start : start + size, 0]).reshape(
                size, size, -1
            )
        return scores
