"""The loops of the linear model that tells a text's language."""

import numpy as np

from .compiling import inlined, kernel, lean_kernel

FEATURES_A_CHARACTER = 5
_LONGEST_GRAM = 4
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SPACE, _UPPER, _LOWER, _UNCASED, _COMBINING = map(ord, " Aaxm")
# A name says little about the language around it.
_SHARE_OF_A_NAME = 0.4
_SHARE_OF_A_WORD = 2.0
_LEAST_GRADIENT = 0.02


@inlined
def _bucket(state: np.uint64, buckets: int) -> np.uint64:
    return (state * _MULTIPLIER >> np.uint64(40)) % np.uint64(buckets)


@inlined
def _describe(text: tuple, start: int, stop: int, buckets: int, room: tuple) -> int:
    """Fill ``room`` with the rows and the values of a stretch's features, and return their count.

    They are the grams that end at each character, with a space at either end, and the words.
    """
    (letters, kinds), (rows, values) = text, room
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
def _add_up(weights: np.ndarray, count: int, room: tuple, scores: np.ndarray) -> None:
    for feature in range(count):
        row, value = weights[room[0][feature]], room[1][feature]
        for language in range(len(scores)):
            scores[language] += value * np.float32(row[language])


@lean_kernel
def score_stretches(
    weights: np.ndarray, text: tuple, edges: np.ndarray, room: tuple, scores: np.ndarray
) -> None:
    """Add to the ``(stretches, languages)`` scores of ``(stretches, 2)`` starts and ends."""
    for stretch in range(len(edges)):
        count = _describe(text, edges[stretch, 0], edges[stretch, 1], len(weights), room)
        _add_up(weights, count, room, scores[stretch])


@kernel
def learn_languages(
    weights: np.ndarray,
    text: tuple,
    edges: np.ndarray,
    answers: np.ndarray,
    room: tuple,
    rate: float,
    first: int,
) -> None:
    """One AdaGrad pass. Only the languages that are mistaken move, so most weights stay zero.

    Those before the ``first`` do not move at all.
    """
    squares = np.full(len(weights), 0.05, np.float32)
    scores = np.empty(weights.shape[1], np.float32)
    for stretch in range(len(edges)):
        count = _describe(text, edges[stretch, 0], edges[stretch, 1], len(weights), room)
        scores[:] = 0
        _add_up(weights, count, room, scores)
        gradients = np.exp(scores - scores.max())
        gradients /= gradients.sum()
        gradients[answers[stretch]] -= 1
        wrong = first + np.nonzero(np.abs(gradients[first:]) >= _LEAST_GRADIENT)[0]
        step = rate * min(1.0, 2 - 2 * stretch / len(edges))
        for feature in range(count if len(wrong) else 0):
            row, value = room[0][feature], room[1][feature]
            squares[row] += (value * gradients[answers[stretch]]) ** 2
            for language in wrong:
                weights[row, language] -= step * value * gradients[language] / np.sqrt(squares[row])
