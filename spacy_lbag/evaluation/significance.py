"""Whether one system is better than another, and by how much."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .protocol import Tally

PERMUTATIONS = 10_000
LEVEL = 0.05
METHOD = (
    "p: two-sided paired permutation test over sentences, on counts averaged over seeds. "
    "Intervals: 95%, by resampling sentences and seeds"
)
_RESAMPLES = 2000
_CELLS_AT_ONCE = 2_000_000

Interval = tuple[float, float]


class Estimate(NamedTuple):
    """A system's score over its seeds, in percent. None where it is undefined."""

    scores: list[float | None]
    mean: float | None
    deviation: float | None
    interval: Interval | None


class Difference(NamedTuple):
    """A system's mean less a baseline's."""

    gain: float | None
    interval: Interval | None
    p: float | None


def mean_and_deviation(scores: Sequence[float | None]) -> tuple[float | None, float | None]:
    """Return the mean and the standard deviation. One undefined score leaves both undefined."""
    values = np.array(scores, float)
    if not len(values) or np.isnan(values).any():
        return None, None
    return float(values.mean()), float(values.std(ddof=1)) if len(values) > 1 else None


def estimate(runs: Sequence[Tally], seed: int = 0) -> Estimate:
    """Return a system's mean score and its 95% interval, from one tally per seed."""
    scores = [run.score for run in runs]
    mean, deviation = mean_and_deviation(scores)
    interval = None if mean is None else _interval(_resampled([runs], seed)[0])
    return Estimate(scores, mean, deviation, interval)


def difference(
    baseline: Sequence[Tally],
    system: Sequence[Tally],
    permutations: int = PERMUTATIONS,
    seed: int = 0,
) -> Difference:
    """Compare two systems, each with one tally a seed, over the same sentences."""
    before, after = (
        mean_and_deviation([run.score for run in runs])[0] for runs in (baseline, system)
    )
    if before is None or after is None:
        return Difference(None, None, None)
    first, second = _resampled([baseline, system], seed)
    p = permutation_test(baseline, system, permutations, seed)
    return Difference(after - before, _interval(second - first), p)


def permutation_test(
    first: Sequence[Tally], second: Sequence[Tally], permutations: int, seed: int = 0
) -> float:
    """Return how often swapping sentences between two systems gives as large a gap as theirs.

    Where few sentences differ, every way of swapping them is tried.
    """
    left, right = (np.mean(np.array(runs, float), axis=0).T for runs in (first, second))
    changes = (right - left)[(right != left).any(1)]  # (differing sentences, 2)
    left, right = left.sum(0), right.sum(0)

    def gaps(moved: np.ndarray) -> np.ndarray:
        return np.abs(_ratio(left + moved) - _ratio(right - moved))

    # Rounding must not turn a tie into a smaller gap.
    observed = gaps(np.zeros(2)) - 1e-12
    if len(changes) <= np.log2(permutations):
        every = np.arange(2 ** len(changes))[:, None] >> np.arange(len(changes)) & 1
        return float((gaps(every @ changes) >= observed).mean())
    random, as_large = np.random.default_rng(seed), 0
    for count in _portions(permutations, len(changes)):
        swaps = random.integers(2, size=(count, len(changes)), dtype=bool)
        as_large += int((gaps(swaps.astype(float) @ changes) >= observed).sum())
    # The observed arrangement is one of them, so p is never 0 (Phipson and Smyth 2010).
    return (as_large + 1) / (permutations + 1)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjust for testing several times, so that ``LEVEL`` bounds the risk of a false positive."""
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted, highest = list(p_values), 0.0
    for rank, (p, index) in enumerate(ranked):
        adjusted[index] = highest = min(1.0, max(highest, p * (len(ranked) - rank)))
    return adjusted


def _resampled(systems: Sequence[Sequence[Tally]], seed: int) -> list[np.ndarray]:
    """Return ``(resamples,)`` mean scores for each system, by the Multi-Bootstrap.

    All share the sentences drawn, and each draws its own seeds (Sellam et al. 2022).
    """
    random = np.random.default_rng(seed)
    counts = np.array([run for runs in systems for run in runs], float)  # (runs, 2, sentences)
    sentences, parts = counts.shape[-1], []
    for count in _portions(_RESAMPLES, sentences):
        drawn = random.integers(sentences, size=(count, sentences))
        drawn += sentences * np.arange(count)[:, None]
        weights = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        parts.append(100 * _ratio(np.tensordot(weights, counts, (1, 2))))
    scores = np.split(np.concatenate(parts), np.cumsum([len(runs) for runs in systems])[:-1], 1)
    return [
        np.take_along_axis(by_seed, random.integers(by_seed.shape[1], size=by_seed.shape), 1).mean(
            1
        )
        for by_seed in scores
    ]


def _ratio(counts: np.ndarray) -> np.ndarray:
    return counts[..., 0] / np.maximum(counts[..., 1], 1e-9)


def _interval(scores: np.ndarray) -> Interval:
    low, high = np.quantile(scores, [LEVEL / 2, 1 - LEVEL / 2]).tolist()
    return low, high


def _portions(total: int, width: int) -> Iterator[int]:
    size = max(1, _CELLS_AT_ONCE // width)
    return (min(size, total - first) for first in range(0, total, size))
