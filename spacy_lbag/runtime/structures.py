"""What decoding and the losses agree on, and ranking the k best structures."""

import heapq
import math
from collections.abc import Callable, Iterator
from itertools import count
from typing import Literal, NamedTuple

import numpy as np

UNKNOWN = -1
"""A head, label or tag that is not given, and is summed over."""


Solver = Callable[[np.ndarray], tuple[np.ndarray, float]]


class ScoreError(ValueError):
    """A score is NaN or plus infinity."""


class Loss(NamedTuple):
    """One of the six tree losses, whose formulas are in :mod:`spacy_lbag.structs.losses`."""

    kind: Literal["single", "local", "prob", "hinge"]
    projective: bool = False

    @property
    def is_global(self) -> bool:
        return self.kind in ("prob", "hinge")


LOSSES = {
    "single": Loss("single"),
    "local": Loss("local"),
    "global_nproj_prob": Loss("prob"),
    "global_nproj_hinge": Loss("hinge"),
    "global_proj_prob": Loss("prob", projective=True),
    "global_proj_hinge": Loss("hinge", projective=True),
}
DEFAULT_LOSS = "global_nproj_prob"


def check_scores(scores: np.ndarray) -> None:
    if not scores.max() < np.inf:
        raise ScoreError("scores must be finite or minus infinity, not NaN or plus infinity")


def require_structures(totals: np.ndarray, name: str) -> None:
    """Raise a ValueError if a sentence's total shows that no structure is allowed."""
    if totals.size and totals.min() == -np.inf:
        raise ValueError(
            f"the scores of minus infinity leave no {name} "
            f"for the sentences at {np.flatnonzero(totals == -np.inf).tolist()} in the batch"
        )


def agrees(picks: np.ndarray, columns: int) -> np.ndarray:
    """Map ``(batch, rows)`` picks to ``(batch, rows, columns)``, true where they allow a column."""
    return (picks == UNKNOWN)[..., None] | (picks[..., None] == np.arange(columns))


def picked(values: np.ndarray, picks: np.ndarray) -> np.ndarray:
    """Map ``(..., columns)`` values and ``(...)`` picks to the values picked."""
    return np.take_along_axis(values, picks[..., None], -1)[..., 0]


def log_sum_exp(scores: np.ndarray) -> np.ndarray:
    """Reduce the last axis, which must hold a finite score."""
    highest = scores.max(-1)
    return np.log(np.exp(scores - highest[..., None]).sum(-1)) + highest


def softmax(scores: np.ndarray) -> np.ndarray:
    return np.exp(scores - log_sum_exp(scores)[..., None])


def crossing(heads: np.ndarray, lengths: np.ndarray, may_be_root: np.ndarray | bool) -> np.ndarray:
    """Return ``(batch, n + 1)``, true at the fewest words whose arcs bar a projective tree."""
    from ..kernels import projective

    places = np.arange(heads.shape[1])
    fits = agrees(heads, len(places))
    fits[..., 0] &= may_be_root
    worth = 1 - np.abs(heads - places) * (heads > 0) / len(places) ** 2
    kept = projective.best(fits * worth[..., None], lengths)[0]
    return (places > 0) & (places <= lengths[:, None]) & ~picked(fits, kept)


def best_first(
    scores: np.ndarray, rows: range, solve: Solver, slack: float = 0.0
) -> Iterator[np.ndarray]:
    """Yield every structure of finite score, best first.

    A structure picks one column of ``scores`` in each of ``rows``. ``solve`` maps such scores
    to the best structure and its total, which may exceed the sum of its picks by ``slack``.

    Once a structure is yielded, the rest of its region falls into one region per row: those
    that first differ from it there. A region waits under an upper bound, the sum of its rows'
    best picks, and is solved only if it comes first. With a trained model's scores few do.
    """
    row_best = scores[rows.start : rows.stop].max(1)
    best_after = np.append(row_best[::-1].cumsum()[::-1][1:], 0.0) + slack
    tiebreak = count(0, -1)
    # A region copies `picks` above `row`, and avoids the `banned` columns in it.
    waiting: list[tuple] = [(-math.inf, True, 0, np.zeros(len(scores), np.int64), rows.start, ())]
    while waiting:
        cost, is_bound, _, picks, row, banned = heapq.heappop(waiting)
        if is_bound:
            fixed = np.arange(rows.start, row)
            region = scores.copy()
            region[fixed] = region[row, list(banned)] = -math.inf
            region[fixed, picks[fixed]] = scores[fixed, picks[fixed]]
            picks, total = solve(region)
            if total > -math.inf:
                heapq.heappush(waiting, (-total, False, next(tiebreak), picks, row, banned))
            continue
        yield picks
        words = np.arange(rows.start, rows.stop)
        before = np.append(0.0, scores[words, picks[words]].cumsum()[:-1])
        others = scores[words]
        others[words - rows.start, picks[words]] = others[
            row - rows.start, list(banned)
        ] = -math.inf
        bounds = (before + others.max(1) + best_after)[row - rows.start :].tolist()
        for place, bound in enumerate(bounds, row):
            if bound > -math.inf:
                avoided = (*banned, picks[place]) if place == row else (picks[place],)
                entry = max(cost, -bound), True, next(tiebreak), picks, place, avoided
                heapq.heappush(waiting, entry)
