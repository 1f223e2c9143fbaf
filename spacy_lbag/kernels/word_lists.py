"""Finding the listed words in a text whose spaces do not show them.

A list is a sorted array of the words' 32-bit hashes, with a byte for each.
"""

import numpy as np

from .compiling import inlined, lean_kernel

LONGEST_WORD = 20
_LONGEST_TOLD, _LONGEST_IN_A_DICTIONARY = 6, 8
_MULTIPLIER, _LOW_BITS = np.uint64(0x9E3779B1), np.uint64(2**32 - 1)
_COST_OF_AN_UNLISTED_LETTER, _MOST_REGRET = 18, 12


@inlined
def _extended(state: np.uint64, letter: np.uint32) -> np.uint64:
    state = (state ^ np.uint64(letter)) * _MULTIPLIER & _LOW_BITS
    return state ^ (state >> np.uint64(15))


@inlined
def _value(keys: np.ndarray, values: np.ndarray, key: np.uint64) -> np.int64:
    """Return a key's byte, or 0 if the list lacks it."""
    low, high = 0, len(keys)
    while high - low > 1:
        middle = (low + high) // 2
        if keys[middle] <= key:
            low = middle
        else:
            high = middle
    return np.int64(values[low]) if keys[low] == key else np.int64(0)


@lean_kernel
def match_words(
    letters: np.ndarray,
    may_cut: np.ndarray,
    seed: int,
    words: tuple,
    masks: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Note the longest words that end before each row, start at it, and run across its start.

    A word counts if its byte shares a bit with the mask of its first row.
    """
    for start in range(len(letters)):
        state = np.uint64(seed)
        for size in range(1, min(LONGEST_WORD, len(letters) - start) + 1 if may_cut[start] else 0):
            state = _extended(state, letters[start + size - 1])
            if may_cut[start + size] and _value(words[0], words[1], state) & masks[start]:
                cells[start, 1] = told = min(size, _LONGEST_TOLD)
                cells[start + size, 0] = max(cells[start + size, 0], told)
                for inside in range(start + 1, start + size):
                    cells[inside, 2] = max(cells[inside, 2], told)


@lean_kernel
def cheapest_words(
    letters: np.ndarray, seed: int, dictionary: tuple, workspace: np.ndarray, cells: np.ndarray
) -> None:
    """Cut a text into the words of a dictionary, whose bytes are their costs, at the least cost.

    A row's four cells get the size of the word that ends before it, if any; the size of its own
    word; how much more a start at this row would cost; and half the cost of its own word.
    ``workspace`` is ``(rows + 1, 4 + LONGEST_WORD)``, of zeros.
    """
    count, before, after, last = len(letters), 0, 1, 2  # three columns, before each size's cost
    for start in range(count):
        state = np.uint64(seed)
        for size in range(1, min(_LONGEST_IN_A_DICTIONARY, count - start) + 1):
            state = _extended(state, letters[start + size - 1])
            cost = _value(dictionary[0], dictionary[1], state)
            workspace[start, last + size] = cost = cost or (size == 1) * _COST_OF_AN_UNLISTED_LETTER
            total, end = workspace[start, before] + cost, start + size
            if cost and (not workspace[end, last] or total < workspace[end, before]):
                workspace[end, before], workspace[end, last] = total, size
    for start in range(count - 1, -1, -1):
        for size in range(1, min(_LONGEST_IN_A_DICTIONARY, count - start) + 1):
            total = workspace[start, last + size] + workspace[start + size, after]
            if workspace[start, last + size] and (size == 1 or total < workspace[start, after]):
                workspace[start, after] = total
        regret = workspace[start, before] + workspace[start, after] - workspace[count, before]
        cells[start, 2] = min(regret, _MOST_REGRET) // 2
    end = count
    while end:
        size = workspace[end, last]
        cells[end, 0] = size
        for row in range(end - size, end):
            cells[row, 1], cells[row, 3] = size, workspace[end - size, last + size] // 2
        end -= size
