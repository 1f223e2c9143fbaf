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
            labels_of_sentence=lambda at: _AllLabels(
                self._halves, features[sizes[:at].sum() :][: sizes[at]]
            ),
        )

    def _score_labels(
        self, features: np.ndarray, sizes: np.ndarray, heads: np.ndarray | None
    ) -> np.ndarray:
        """Score labels on the arcs to ``heads``, or on all. Only the root's arc has label 0."""
        starts = sizes.cumsum() - sizes
        if heads is None:
            scores = np.zeros((len(sizes), sizes.max(), sizes.max(), self.labels.width), np.float32)
            scores[:, :, 0, 1:] = scores[:, :, 1:, 0] = -np.inf
            for padded, start, size in zip(scores, starts, sizes, strict=True):
                padded[:size, :size] = _AllLabels(self._halves, features[start : start + size])[:]
            return scores
        rows = (heads + starts[:, None])[np.arange(heads.shape[1]) < sizes[:, None]]
        pairs = np.einsum("wi,wj->wij", features[:, 0], features[rows, 1])
        scores = as_batch(self.labels(pairs.reshape(len(rows), -1)), sizes)
        scores[heads == 0, 1:] = scores[heads != 0, 0] = -np.inf
        return scores[:, :, None]

    @cached_property
    def _halves(self) -> Linear:
        return Linear(self.label_form.reshape(-1, self.label_width + 1))


class _AllLabels:
    """The label scores of all a sentence's arcs, worked out for the dependents in a slice.

    ``features`` is ``(n + 1, 2, label width + 1)``, and ``halves`` applies the form to the heads'.
    """

    def __init__(self, halves: Linear, features: np.ndarray) -> None:
        self._dependents = features[:, 0]
        self._by_head = Linear(halves(features[:, 1]).reshape(-1, features.shape[2]))

    def __getitem__(self, words: slice) -> np.ndarray:
        dependents = self._dependents[words]
        scores = self._by_head(dependents).reshape(len(dependents), len(self._dependents), -1)
        scores[:, 0, 1:] = scores[:, 1:, 0] = -np.inf
        return scores
