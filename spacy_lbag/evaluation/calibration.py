"""How well the probabilities that a system wrote match its share of right predictions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .protocol import percent
from .trees import TreeMatches

KINDS = ("HeadProb", "DepProb", "TagProb", "tree_prob")
_BINS = 10


class Claims(NamedTuple):
    """The probabilities of one kind that a system stated. Each array is ``(claims,)``."""

    words: np.ndarray  # the gold word that a claim is about, or its sentence's first
    probabilities: np.ndarray
    is_right: np.ndarray


class Reliability(NamedTuple):
    """The mean stated probability and the share that is right, in percent, or None without any."""

    size: int
    claimed: float | None
    right: float | None


class Calibration(NamedTuple):
    """How well one kind of probability is calibrated, overall and in bins."""

    error: float | None
    """The expected calibration error, over bins of equal width."""
    overall: Reliability
    bins: list[Reliability]


def claims_of(matches: TreeMatches, stated: Mapping[str, Mapping[int, float]]) -> dict[str, Claims]:
    """Pair each stated probability with whether its prediction is right.

    ``stated`` has each kind's probabilities by the line of their word, or of their sentence's first
    word.
    """
    gold, system = matches.gold, matches.system
    lines = np.full(len(gold.words), -1)
    lines[list(matches.pairs)] = [system.words[word].line or -1 for word in matches.pairs.values()]
    # A relation's probability is that of its subtype too, whatever the protocol.
    has_subtype = np.zeros(len(lines), bool)
    for left, right in matches.pairs.items():
        has_subtype[left] = gold.words[left].relation == system.words[right].relation
    trees = matches.tallies["ucm"]
    is_first = np.diff(gold.sentence_of, prepend=-1) > 0
    judged = (
        (matches.has_head, matches.is_attached),
        (matches.has_arc, matches.is_attached & has_subtype),
        (matches.has_tag, matches.is_tagged),
        (is_first & (trees.total > 0)[gold.sentence_of], (trees.right > 0)[gold.sentence_of]),
    )
    result = {}
    for kind, (is_scored, is_right) in zip(KINDS, judged, strict=True):
        by_line = stated.get(kind, {})
        words = np.flatnonzero(is_scored & np.isin(lines, list(by_line)))
        probabilities = np.array([by_line[line] for line in lines[words].tolist()])
        result[kind] = Claims(words, probabilities, is_right[words])
    return result


def calibration(runs: Sequence[Claims]) -> Calibration:
    """Return the calibration of several seeds' claims, taken together."""
    _, claimed, is_right = map(np.concatenate, zip(*runs, strict=True))
    bins = np.minimum(claimed * _BINS, _BINS - 1).astype(int)

    def reliability(chosen: np.ndarray) -> Reliability:
        count = int(chosen.sum())
        return Reliability(
            count, *(percent(values[chosen].sum(), count) for values in (claimed, is_right))
        )

    error = percent(np.abs(np.bincount(bins, claimed - is_right)).sum(), len(claimed))
    return Calibration(
        error, reliability(bins >= 0), [reliability(bins == index) for index in range(_BINS)]
    )
