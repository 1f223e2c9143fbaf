"""The loops of the linear models over strings, and of the language identifier."""

import numpy as np

from .compiling import inlined, kernel, lean_kernel

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_COMBINING, _JOINER = ord("m"), 0x200D
_HALF = np.uint64(32)
# Updates smaller than this are skipped, which leaves most weights zero and the stored model small.
_LEAST_GRADIENT = 0.005


# The remaining constants are the language identifier's.
FEATURES_A_CHARACTER = 5
_LONGEST_GRAM = 4
_SPACE, _UPPER, _LOWER, _UNCASED = map(ord, " Aax")
# A name says little about the language around it.
_SHARE_OF_A_NAME = 0.4
_SHARE_OF_A_WORD = 2.0
_LEAST_LANGUAGE_GRADIENT = 0.02


@inlined
def _mix(state: np.uint64, value: np.uint64) -> np.uint64:
    state = (state ^ value) * _MULTIPLIER
    return state ^ (state >> _HALF)


@inlined
def _feature(cells: np.ndarray, base: int, kind: int, steps: np.ndarray, feature: int) -> np.uint64:
    """Hash one feature of a row.

    ``steps`` is ``(features, 1 + most cells)``: a count, then offsets from ``base``.
    """
    state = np.uint64(feature + 1 + kind * len(steps)) << _HALF
    for item in range(1, steps[feature, 0] + 1):
        state = _mix(state, np.uint64(cells[np.uint64(base + steps[feature, item])]))
    return state


@lean_kernel
def add_scores(
    weights: np.ndarray,
    cells: np.ndarray,
    bases: np.ndarray,
    classes: np.ndarray,
    steps: np.ndarray,
    features: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add each row's score to ``totals``.

    ``features`` is a workspace for one row's features, so that their weights can be fetched side by
    side.
    """
    mask = np.uint64(len(weights) - 1)
    for row in range(len(bases)):
        for feature in range(len(steps)):
            features[feature] = _feature(cells, bases[row], classes[row], steps, feature) & mask
        for feature in range(len(steps)):
            totals[row] += weights[features[feature]]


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
    is_learned: np.ndarray,
) -> None:
    """Run one AdaGrad pass over groups of rows. A group's softmax also has "none", which scores 0.

    Only the templates for which ``is_learned`` holds take part.
    """
    most = np.diff(edges).max()
    features = np.empty((most, len(steps)), np.uint32)
    is_kept = np.empty(len(steps), np.bool_)
    totals = np.empty(most)
    random, mask = np.uint64(seed + 1), np.uint64(len(weights) - 1)
    for group in order:
        first, count = edges[group], edges[group + 1] - edges[group]
        for feature in range(len(steps)):
            random = _mix(random, np.uint64(group + 1))
            is_kept[feature] = is_learned[feature] and random & np.uint64(1023) >= 1024 * dropout
        top = 0.0
        for row in range(count):
            base, kind, total = bases[first + row], classes[first + row], 0.0
            for feature in range(len(steps)):
                features[row, feature] = _feature(cells, base, kind, steps, feature) & mask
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
def _describe_runs(table: np.ndarray, key: int, target: int, step: int) -> None:
    """Hash each row's first cell with those before it, or after it, that share its ``key``."""
    state = np.uint64(0)
    for count in range(len(table)):
        row = count if step > 0 else len(table) - 1 - count
        if count and table[row, key] != table[row - step, key]:
            state = np.uint64(0)
        state = _mix(state, np.uint64(table[row, 0]))
        table[row, target] = state & np.uint64(0xFFFFFFFF)


@lean_kernel
def describe_characters(
    letters: np.ndarray,
    kinds: np.ndarray,
    groups: np.ndarray,
    prior: float,
    table: np.ndarray,
    priors: np.ndarray,
) -> None:
    """Fill the token splitter's table of zeros, and the log-odds by rule that a token starts.

    ``groups`` maps a kind to 0 for a space, 2 for a letter or digit, and else 1.
    """
    for row in range(len(kinds)):
        # A space is an empty row, and so looks like what lies beyond the text's ends.
        group, priors[row] = groups[kinds[row]], -np.inf
        if group:
            table[row, 0], table[row, 1] = letters[row], kinds[row]
            table[row, 2], table[row, 3] = group, 1
            if row == 0 or not table[row - 1, 2]:
                priors[row] = np.inf
            elif kinds[row] != _COMBINING and letters[row - 1] != _JOINER:
                goes_on = letters[row] == letters[row - 1] or group + table[row - 1, 2] == 4
                priors[row] = -prior if goes_on else prior
    for column in range(4):
        _describe_runs(table, 2 + column // 2, 4 + column, 1 - column % 2 * 2)


@lean_kernel
def describe_surroundings(traits: np.ndarray, reach: int, cells: np.ndarray) -> None:
    """Fill the sentence splitter's ``(tokens, 3)`` cells of zeros.

    The first gets those of the three lowest bits of ``traits`` that any token within ``reach`` has.
    The others tell, for the stretch back to a stop and on to the next, its size and whether it has
    a verb. The fourth bit marks a verb, and the fifth a stop.
    """
    for side in range(2):
        size = verbs = first = second = third = 0
        for count in range(len(traits)):
            row = len(traits) - 1 - count if side else count
            first = reach if traits[row] & 1 else first - 1
            second = reach if traits[row] & 2 else second - 1
            third = reach if traits[row] & 4 else third - 1
            cells[row, 0] |= (first > 0) + 2 * (second > 0) + 4 * (third > 0)
            bucket = (size > 0) + (size > 2) + (size > 5) + (size > 10) + (size > 20) + (size > 40)
            # The stretch before a token goes past a stop that the token follows.
            cells[row, 1 + side] = 2 * bucket + (verbs > 0)
            if traits[row if side else max(row - 1, 0)] & 16:
                size = verbs = 0
            size, verbs = size + 1, verbs + (traits[row] & 8 > 0)


@inlined
def _bucket(state: np.uint64, buckets: int) -> np.uint64:
    return (state * _MULTIPLIER >> np.uint64(40)) % np.uint64(buckets)


@inlined
def _describe(text: tuple, start: int, stop: int, buckets: int, workspace: tuple) -> int:
    """Fill ``workspace`` with the rows and values of a stretch's features, and return their count.

    They are the grams that end at each character, with a space at either end, and the words.
    """
    (letters, kinds), (rows, values) = text, workspace
    count, share, total, word, is_first = 0, 1.0, 1.0, np.uint64(0), True
    for place in range(start, stop + 1):
        kind = kinds[place] if place < stop else _SPACE
        if kind == _LOWER or kind == _UPPER or kind == _UNCASED or kind == _COMBINING:  # noqa: SIM109
            if not word:
                share = _SHARE_OF_A_NAME if kind == _UPPER and not is_first else 1.0
            word, is_first = (word + np.uint64(letters[place])) * _MULTIPLIER, False
        elif word:
            rows[count], values[count] = (
                _bucket(word ^ _MULTIPLIER, buckets),
                _SHARE_OF_A_WORD * share,
            )
            count, word = count + 1, np.uint64(0)
        else:
            share = 1.0
        gram = np.uint64(0)
        for at in range(place, max(place - _LONGEST_GRAM, start - 2), -1):
            gram = (gram + np.uint64(letters[at] if start <= at < stop else _SPACE)) * _MULTIPLIER
            gram ^= gram >> np.uint64(32)
            rows[count], values[count] = _bucket(gram, buckets), share
            count += 1
        total += share
    for feature in range(count):
        values[feature] /= np.sqrt(total)
    return count


@inlined
def _add_up(weights: np.ndarray, count: int, workspace: tuple, scores: np.ndarray) -> None:
    for feature in range(count):
        row, value = weights[workspace[0][feature]], workspace[1][feature]
        for language in range(len(scores)):
            scores[language] += value * np.float32(row[language])


@lean_kernel
def score_stretches(
    weights: np.ndarray, text: tuple, edges: np.ndarray, workspace: tuple, scores: np.ndarray
) -> None:
    """Add to the ``(stretches, languages)`` scores of ``(stretches, 2)`` starts and ends."""
    for stretch in range(len(edges)):
        count = _describe(text, edges[stretch, 0], edges[stretch, 1], len(weights), workspace)
        _add_up(weights, count, workspace, scores[stretch])


@kernel
def learn_languages(
    weights: np.ndarray,
    text: tuple,
    edges: np.ndarray,
    targets: np.ndarray,
    workspace: tuple,
    rate: float,
    first: int,
) -> None:
    """Run one AdaGrad pass. Only mistaken languages move, so most weights stay zero.

    The languages before ``first`` do not move at all.
    """
    squares = np.full(len(weights), 0.05, np.float32)
    scores = np.empty(weights.shape[1], np.float32)
    for stretch in range(len(edges)):
        count = _describe(text, edges[stretch, 0], edges[stretch, 1], len(weights), workspace)
        scores[:] = 0
        _add_up(weights, count, workspace, scores)
        gradients = np.exp(scores - scores.max())
        gradients /= gradients.sum()
        gradients[targets[stretch]] -= 1
        wrong = first + np.nonzero(np.abs(gradients[first:]) >= _LEAST_LANGUAGE_GRADIENT)[0]
        step = rate * min(1.0, 2 - 2 * stretch / len(edges))
        for feature in range(count if len(wrong) else 0):
            row, value = workspace[0][feature], workspace[1][feature]
            squares[row] += (value * gradients[targets[stretch]]) ** 2
            for language in wrong:
                weights[row, language] -= step * value * gradients[language] / np.sqrt(squares[row])
