"""How well the probabilities that a system wrote match its share of right answers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .protocol import percent
from .trees import TreeMatches

KINDS = ("HeadProb", "DepProb", "TagProb", "tree_prob")
_BINS = 10


class Claims(NamedTuple):
    """Each of these is ``(claims,)``."""

    words: np.ndarray  # the gold word that a claim is about, or its sentence's first
    probabilities: np.ndarray
    is_right: np.ndarray


class Reliability(NamedTuple):
    """In percent, or None without any claims."""

    size: int
    claimed: float | None
    right: float | None


class Calibration(NamedTuple):
    error: float | None
    """The expected calibration error, over bins of equal width."""
    overall: Reliability
    bins: list[Reliability]


def claims_of(verdicts: TreeMatches, noted: Mapping[str, Mapping[int, float]]) -> dict[str, Claims]:
    """``noted`` has each kind's numbers by their word's line, or their sentence's first word's."""
    gold, system = verdicts.gold, verdicts.system
    lines = np.full(len(gold.words), -1)
    lines[list(verdicts.pairs)] = [
        system.words[each].line or -1 for each in verdicts.pairs.values()
    ]
    # A relation's probability is that of its subtype too, whatever the protocol.
    has_subtype = np.zeros(len(lines), bool)
    for left, right in verdicts.pairs.items():
        has_subtype[left] = gold.words[left].relation == system.words[right].relation
    trees = verdicts.tallies["ucm"]
    is_first = np.diff(gold.sentence_of, prepend=-1) > 0
    judged = (
        (verdicts.has_head, verdicts.is_attached),
        (verdicts.has_arc, verdicts.is_attached & has_subtype),
        (verdicts.has_tag, verdicts.is_tagged),
        (is_first & (trees.total > 0)[gold.sentence_of], (trees.right > 0)[gold.sentence_of]),
    )
    result = {}
    for kind, (is_scored, is_right) in zip(KINDS, judged, strict=True):
        own = noted.get(kind, {})
        words = np.flatnonzero(is_scored & np.isin(lines, list(own)))
        probabilities = np.array([own[line] for line in lines[words].tolist()])
        result[kind] = Claims(words, probabilities, is_right[words])
    return result


def calibration(runs: Sequence[Claims]) -> Calibration:
    _, claimed, is_right = map(np.concatenate, zip(*runs, strict=True))
    bins = np.minimum(claimed * _BINS, _BINS - 1).astype(int)

    def reliability(chosen: np.ndarray) -> Reliability:
        count = int(chosen.sum())
        return Reliability(
            count, *(percent(own[chosen].sum(), count) for own in (claimed, is_right))
        )

    error = percent(np.abs(np.bincount(bins, claimed - is_right)).sum(), len(claimed))
    return Calibration(
        error, reliability(bins >= 0), [reliability(bins == index) for index in range(_BINS)]
    )
