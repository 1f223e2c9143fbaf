"""The k best structures, exactly, from any algorithm for the best one (Lawler 1972)."""

import heapq
import math
from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

Solver = Callable[[np.ndarray], tuple[np.ndarray, float]]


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
        own = np.arange(rows.start, rows.stop)
        before = np.append(0.0, scores[own, picks[own]].cumsum()[:-1])
        others = scores[own]
        others[own - rows.start, picks[own]] = others[row - rows.start, list(banned)] = -math.inf
        bounds = (before + others.max(1) + best_after)[row - rows.start :].tolist()
        for place, bound in enumerate(bounds, row):
            if bound > -math.inf:
                avoided = (*banned, picks[place]) if place == row else (picks[place],)
                entry = max(cost, -bound), True, next(tiebreak), picks, place, avoided
                heapq.heappush(waiting, entry)
