"""Rules that turn one string into others by changing its ends, as `tried` into `try`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_LONGEST_AFFIX = 12
_LONGEST_COMPARED = 60


class Edit(NamedTuple):
    """A replacement of a string's prefix and suffix. What lies between them is the stem."""

    old_prefix: str
    old_suffix: str
    new_prefix: str
    new_suffix: str

    @classmethod
    def between(cls, old: str, new: str, shortest_stem: int) -> "Edit | None":
        """Return the edit that keeps the first longest common part, if its affixes are short."""
        if old == new:
            return cls("", "", "", "")
        if max(len(old), len(new)) > _LONGEST_COMPARED:
            return None
        for length in range(min(len(old), len(new)), shortest_stem - 1, -1):
            for start in range(len(old) - length + 1):
                before, stem, after = new.partition(old[start : start + length])
                if stem:
                    edit = cls(old[:start], old[start + length :], before, after)
                    return edit if max(map(len, edit[:2])) <= _LONGEST_AFFIX else None
        return None

    def stem(self, text: str) -> str:
        return text[len(self.old_prefix) : len(text) - len(self.old_suffix)]

    def __call__(self, text: str) -> str:
        old_prefix, old_suffix, new_prefix, new_suffix = self
        return new_prefix + text[len(old_prefix) : len(text) - len(old_suffix)] + new_suffix


class Edits:
    """A list of edits, in which those that fit a string are found quickly."""

    def __init__(self, edits: Iterable[Iterable[str]], shortest_stem: int) -> None:
        self.edits = [edit if isinstance(edit, Edit) else Edit(*edit) for edit in edits]
        self.shortest_stem = shortest_stem
        by_affixes: dict[str, dict[str, list[Edit]]] = defaultdict(lambda: defaultdict(list))
        for edit in self.edits:
            by_affixes[edit.old_suffix][edit.old_prefix].append(edit)
        self._by_affixes = {suffix: dict(by_prefix) for suffix, by_prefix in by_affixes.items()}
        self._prefix_lengths = sorted({len(edit.old_prefix) for edit in self.edits})

    def fitting(self, text: str) -> Iterator[Edit]:
        """Yield the edits whose old affixes the text has, around a stem that is long enough."""
        longest_affixes = len(text) - self.shortest_stem
        for suffix_length in range(min(longest_affixes, _LONGEST_AFFIX) + 1):
            if by_prefix := self._by_affixes.get(text[len(text) - suffix_length :]):
                for length in self._prefix_lengths:
                    if length <= longest_affixes - suffix_length and (
                        edits := by_prefix.get(text[:length])
                    ):
                        yield from edits
