"""A word's beginnings and ends, which a subword model's pieces hide or cannot spell."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ..corpus.spelling import visible
from ..lexical.caching import Caching

_LONGEST_PREFIX, _LONGEST_SUFFIX = 3, 5
SLOTS = _LONGEST_PREFIX + _LONGEST_SUFFIX + 2
"""The most affixes that a word has, with the whole word and its case."""
_LEAST_COUNT = 3


def affixes_of(form: str) -> list[str]:
    """A space marks the word's edge."""
    word = visible(form).lower().replace("\u2019", "'")
    case = "AA" if form.isupper() else "Aa" if form[:1].isupper() else "aa"
    prefixes = (f" {word[:size]}" for size in range(1, min(_LONGEST_PREFIX + 1, len(word))))
    suffixes = (f"{word[-size:]} " for size in range(1, min(_LONGEST_SUFFIX + 1, len(word))))
    return [case, f" {word} ", *prefixes, *suffixes]


class Affixes(Caching):
    """The affixes that have a row in a table. Row 0 stands for any other."""

    def __init__(self, names: Sequence[str] = ()) -> None:
        self.rows = {name: row for row, name in enumerate(names, 1)}

    def extended(self, forms: Mapping[str, int], size: int) -> "Affixes":
        """Add the commonest of a text with these counts of forms, up to so many in all."""
        counts: Counter[str] = Counter()
        for form, count in forms.items():
            for name in affixes_of(form):
                counts[name] += count
        common = (name for name, count in counts.most_common() if count >= _LEAST_COUNT)
        new = [name for name in common if name not in self.rows]
        return Affixes([*self.rows, *new[: max(0, size - len(self.rows))]])

    def look_up(self, forms: Iterable[str]) -> np.ndarray:
        """Return ``(forms, SLOTS)`` rows."""
        return np.array([*map(self.cached(self._rows), forms)], np.int64).reshape(-1, SLOTS)

    def _rows(self, form: str) -> list[int]:
        rows = [self.rows.get(name, 0) for name in affixes_of(form)]
        return rows + [0] * (SLOTS - len(rows))
