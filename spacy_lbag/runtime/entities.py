"""From a CRF's scores over BILUO tags to entities and their probabilities."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .heads import HeadRunner, Prediction, as_batch
from .structures import UNKNOWN, agrees, check_scores, require_structures
from .weights import Weights

OUTSIDE = 0
BEGIN, INSIDE, LAST, UNIT = range(4)


def entity_tag(label: int, part: int) -> int:
    """Return the tag for one part, ``BEGIN`` to ``UNIT``, of an entity with this label."""
    return 1 + 4 * label + part


def entities_in(tags: np.ndarray) -> list[tuple[int, int, int]]:
    """Return the start, end and label of each entity in a well-formed run of tags."""
    (places,) = tags.nonzero()
    entities, start = [], 0
    for place, tag in zip(places.tolist(), tags[places].tolist(), strict=True):
        label, part = divmod(tag - 1, 4)
        start = place if part in (BEGIN, UNIT) else start
        if part in (LAST, UNIT):
            entities.append((start, place + 1, label))
    return entities


def forbidden(tags: Any) -> tuple[Any, Any, Any]:
    """Say which first tags, ``(tags, tags)`` transitions and last tags are ill-formed.

    ``tags`` counts from 0, as an array or as a tensor.
    """
    label, part = (tags - 1) // 4, (tags - 1) % 4  # OUTSIDE behaves like a UNIT
    leaves_open, continues = (part == BEGIN) | (part == INSIDE), (part == INSIDE) | (part == LAST)
    changes_label = leaves_open[:, None] & (label[:, None] != label)
    return continues, (leaves_open[:, None] != continues) | changes_label, leaves_open


class EntityPrediction(Prediction):
    """A batch's CRF scores. Its annotation has two columns, each a tag that the word may have."""

    kinds = ("ent",)

    def __init__(
        self,
        scores: np.ndarray,
        transitions: np.ndarray,
        lengths: np.ndarray,
        given: np.ndarray | None,
    ) -> None:
        """Take ``(batch, n, tags)`` scores, to which those of first and last tags are added."""
        check_scores(scores)
        self.scores, self.lengths = scores.astype(np.float64, order="C"), lengths
        self.transitions = transitions.astype(np.float64, order="C")[None]
        if given is not None:
            self.scores[~agrees(given, scores.shape[2]).any(2)] = -np.inf

    def best(self) -> np.ndarray:
        from ..kernels import chain

        tags, totals = chain.best(self.scores, self.transitions, self.lengths)
        require_structures(totals, "sequence")
        return tags[..., None].repeat(2, 2)

    def probabilities(
        self, predicted: np.ndarray, temperatures: Mapping[str, float]
    ) -> dict[str, np.ndarray]:
        """Give each word the probability of its entity's exact span and type, or of having none."""
        from ..kernels import chain

        tags, temperature = predicted[..., 0], temperatures.get("ent", 1.0)
        scores, transitions = self.scores / temperature, self.transitions / temperature
        totals, marginals, _ = chain.sums(scores, transitions, self.lengths)
        result = marginals[..., OUTSIDE].clip(max=1)
        for sentence, sentence_tags in enumerate(tags):
            for start, end, _ in entities_in(sentence_tags):
                kept, rows = scores[[sentence]], slice(start, end)
                kept[0, rows][~agrees(sentence_tags[rows], scores.shape[2])] = -np.inf
                (total,) = chain.sums(kept, transitions, self.lengths[[sentence]])[0]
                result[sentence, rows] = np.exp(min(0, total - totals[sentence]))
        return {"ent": result}

    @classmethod
    def judge(cls, predicted: np.ndarray, gold: np.ndarray) -> dict[str, np.ndarray]:
        """Score each predicted entity once, at its first word, if its gold tags are known."""
        is_unknown = (gold[..., 0] == UNKNOWN) | (gold[..., 0] != gold[..., 1])
        is_right, matches = predicted[..., 0] == gold[..., 0], np.full(predicted.shape[:2], UNKNOWN)
        for sentence, tags in enumerate(predicted[..., 0]):
            for start, end, _ in entities_in(tags):
                if not is_unknown[sentence, start:end].any():
                    matches[sentence, start] = is_right[sentence, start:end].all()
        return {"ent": matches}


class EntityRunner(HeadRunner):
    """The runner of :class:`nn.heads.EntityHead`."""

    def __init__(self, weights: Weights, **settings: Any) -> None:
        from .layers import BiLSTM, Linear

        super().__init__(weights)
        self.branches = [*map(BiLSTM, weights.members("branches"))]
        self.output = Linear.stored(weights.under("output"))
        masks = forbidden(np.arange(self.output.width))
        self.start, self.transitions, self.stop = (
            np.where(mask, -np.inf, weights.array(name))
            for name, mask in zip(("start", "transitions", "stop"), masks, strict=True)
        )

    def predict(
        self, states: np.ndarray, lengths: np.ndarray, given: np.ndarray | None = None
    ) -> Prediction:
        states = self.contextualise(states, lengths)
        if self.branches:
            states = np.hstack([states, *(branch(states, lengths) for branch in self.branches)])
        scores, ends = self.output(states), lengths.cumsum()
        scores[ends - lengths] += self.start
        scores[ends - 1] += self.stop
        return EntityPrediction(as_batch(scores, lengths), self.transitions, lengths, given)
