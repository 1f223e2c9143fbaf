"""Strings whose tokens the user has fixed, whatever a tokenizer would make of them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

Piece = Sequence[str]
"""A token's text, and its norm or else an empty string."""

_SOLID = re.compile(r"\S(?:.*\S)?", re.DOTALL)


class Cut(NamedTuple):
    start: int
    end: int
    number: int = 0
    """Its place in a special case, from 1."""
    norm: str = ""


class SpecialCases:
    """A case counts where it is whole tokens, give or take marks: ``C++.`` but not ``ABC++``."""

    def __init__(self, cases: dict[str, Sequence[Piece]] | None = None) -> None:
        self.cases = cases or {}

    def add(self, text: str, pieces: Sequence[Piece]) -> None:
        self.cases[text] = pieces
        vars(self).pop("_finder", None)

    @cached_property
    def _finder(self) -> tuple[re.Pattern, list[int]]:
        """The places where some case starts, and the cases' lengths from the longest."""
        pattern = re.compile(f"(?={'|'.join(map(re.escape, self.cases))})")
        return pattern, sorted({*map(len, self.cases)}, reverse=True)

    def apply(self, text: str, starts: list[int], ends: list[int]) -> list[Cut]:
        """Return the tokens with these edges, but for those that a case cuts otherwise."""
        cuts: list[Cut] = []
        done = 0

        def keep(stop: int) -> None:
            for token in range(bisect_right(ends, done), bisect_left(starts, stop)):
                cuts.extend(_trimmed(text, Cut(max(starts[token], done), min(ends[token], stop))))

        for start, end in self._matches(text, starts, ends):
            keep(start)
            for number, (form, norm) in enumerate(self.cases[text[start:end]], 1):
                cuts.extend(_trimmed(text, Cut(start, start + len(form), number, norm)))
                start += len(form)
            done = end
        keep(len(text))
        return cuts

    def _matches(self, text: str, starts: list[int], ends: list[int]) -> Iterator[tuple[int, int]]:
        if not self.cases or not starts:
            return
        (pattern, lengths), done = self._finder, 0
        for start in map(re.Match.start, pattern.finditer(text)):
            first = starts[max(0, bisect_right(starts, start) - 1)]
            if start < done or any(map(str.isalnum, text[first:start])):
                continue
            for end in (start + length for length in lengths if start + length <= len(text)):
                last = ends[min(bisect_left(ends, end), len(ends) - 1)]
                if text[start:end] in self.cases and not any(map(str.isalnum, text[end:last])):
                    yield start, (done := end)
                    break


def _trimmed(text: str, cut: Cut) -> list[Cut]:
    solid = _SOLID.search(text, cut.start, cut.end)
    return [cut._replace(start=solid.start(), end=solid.end())] if solid else []
