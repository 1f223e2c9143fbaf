"""The compiled loops of this package. Imported on first use, as Numba is slow to load."""

import numpy as np

from ..structs.kernels import inlined, kernel

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_COMBINING, _JOINER = ord("m"), 0x200D
_HALF = np.uint64(32)
# Updates smaller than this are skipped, which leaves most weights zero and the stored model small.
_LEAST_GRADIENT = 0.005


@inlined
def _mix(state: np.uint64, value: np.uint64) -> np.uint64:
    state = (state ^ value) * _MULTIPLIER
    return state ^ (state >> _HALF)


@inlined
def _features(
    cells: np.ndarray, base: int, kind: int, steps: np.ndarray, mask: int, out: np.ndarray
) -> None:
    """``steps`` is ``(features, 1 + most cells)``: a count, then offsets from ``base``."""
    for feature in range(len(steps)):
        state = np.uint64(feature + 1 + kind * len(steps)) << _HALF
        for item in range(1, steps[feature, 0] + 1):
            state = _mix(state, np.uint64(cells[base + steps[feature, item]]))
        out[feature] = state & np.uint64(mask)


@kernel
def scores(
    weights: np.ndarray,
    cells: np.ndarray,
    bases: np.ndarray,
    classes: np.ndarray,
    steps: np.ndarray,
) -> np.ndarray:
    totals = np.zeros(len(bases), np.float32)
    features = np.empty(len(steps), np.uint32)
    for row in range(len(bases)):
        _features(cells, bases[row], classes[row], steps, len(weights) - 1, features)
        for feature in features:
            totals[row] += weights[feature]
    return totals


@kernel
def learn(
    weights: np.ndarray,
    squares: np.ndarray,
    cells: np.ndarray,
    bases: np.ndarray,
    classes: np.ndarray,
    steps: np.ndarray,
    priors: np.ndarray,
    is_right: np.ndarray,
    edges: np.ndarray,
    order: np.ndarray,
    rate: float,
    dropout: float,
    seed: int,
) -> None:
    """One AdaGrad pass over groups of rows. A group's softmax also has "none", which scores 0."""
    most = np.diff(edges).max()
    features = np.empty((most, len(steps)), np.uint32)
    is_kept = np.empty(len(steps), np.bool_)
    totals = np.empty(most)
    random = np.uint64(seed + 1)
    for group in order:
        first, count = edges[group], edges[group + 1] - edges[group]
        for feature in range(len(steps)):
            random = _mix(random, np.uint64(group + 1))
            is_kept[feature] = random & np.uint64(1023) >= 1024 * dropout
        top = 0.0
        for row in range(count):
            _features(
                cells,
                bases[first + row],
                classes[first + row],
                steps,
                len(weights) - 1,
                features[row],
            )
            total = 0.0
            for feature in range(len(steps)):
                total += weights[features[row, feature]] * is_kept[feature]
            totals[row] = priors[first + row] + total / (1 - dropout)
            top = max(top, totals[row])
        partition = np.exp(-top)
        for row in range(count):
            totals[row] = np.exp(totals[row] - top)
            partition += totals[row]
        for row in range(count):
            gradient = totals[row] / partition - is_right[first + row]
            if abs(gradient) >= _LEAST_GRADIENT:
                for feature in range(len(steps)):
                    if is_kept[feature]:
                        index = features[row, feature]
                        squares[index] += gradient * gradient
                        weights[index] -= rate * gradient / np.sqrt(squares[index])


@inlined
def _describe_runs(table: np.ndarray, key: int, before: int, after: int) -> None:
    """Hash each row's first cell with those before it, and after it, that share its ``key``."""
    for target, start, stop, step in (before, 0, len(table), 1), (after, len(table) - 1, -1, -1):
        state = np.uint64(0)
        for row in range(start, stop, step):
            if row != start and table[row, key] != table[row - step, key]:
                state = np.uint64(0)
            state = _mix(state, np.uint64(table[row, 0]))
            table[row, target] = state & np.uint64(0xFFFFFFFF)


@kernel
def describe_characters(
    letters: np.ndarray, kinds: np.ndarray, groups: np.ndarray, prior: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the token splitter's table, and the log-odds by rule that a token starts at each row.

    ``groups`` maps a kind to 0 for a space, 2 for a letter or digit, and else 1.
    """
    table = np.zeros((len(kinds), 8), np.uint32)
    priors = np.full(len(kinds), -np.inf, np.float32)
    for row in range(len(kinds)):
        # A space is an empty row, and so looks like what lies beyond the text's ends.
        group = groups[kinds[row]]
        if group:
            table[row, 0], table[row, 1] = letters[row], kinds[row]
            table[row, 2], table[row, 3] = group, 1
            if row == 0 or not table[row - 1, 2]:
                priors[row] = np.inf
            elif kinds[row] != _COMBINING and letters[row - 1] != _JOINER:
                goes_on = letters[row] == letters[row - 1] or group + table[row - 1, 2] == 4
                priors[row] = -prior if goes_on else prior
    _describe_runs(table, 2, 4, 5)
    _describe_runs(table, 3, 6, 7)
    return table, priors


@kernel
def token_spans(
    odds: np.ndarray, table: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the starts and ends in the text of the tokens that start where the odds say so."""
    starts = np.flatnonzero(odds > 0)
    ends = np.empty_like(starts)
    for index in range(len(starts)):
        end = starts[index + 1] if index + 1 < len(starts) else len(odds)
        ends[index] = end - (table[end - 1, 2] == 0)
    return offsets[starts], offsets[ends]
