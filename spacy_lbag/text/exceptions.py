"""Exceptions to the learned models: users' special cases, and corrections that a rule overrules."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .linear import code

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


# More errors than this are another convention, and no corrections.
_MOST_EXCEPTIONS = 300
# A longer run of tokens is a phrase of the user's text, and no word that could come again.
_MOST_TOKENS_OF_A_CASE = 4
_SURE = 1000.0


class Exceptions:
    """Whether a sentence starts at the last of three tokens, of which only a hash is kept."""

    def __init__(self, starts: Iterable[tuple[int, bool]] = ()) -> None:
        self.starts = dict(starts)

    @classmethod
    def from_stored(cls, stored: Sequence[tuple[int, bool]] | Mapping[str, bool]) -> "Exceptions":
        """Up to format version 3, the three tokens were stored as they are."""
        if isinstance(stored, Mapping):
            return cls((code(tokens), is_start) for tokens, is_start in stored.items())
        return cls(stored)

    def apply(self, forms: Sequence[str], scores: np.ndarray) -> None:
        """Overrule the ``(tokens,)`` log-odds of a start."""
        for at in range(1, len(forms) if self.starts else 0):
            if (is_start := self.starts.get(_context(forms, at))) is not None:
                scores[at] = _SURE if is_start else -_SURE

    def note(self, forms: Sequence[str], wanted: np.ndarray, found: np.ndarray) -> None:
        """Keep the errors after punctuation, where a text does not contradict itself."""
        verdicts = defaultdict(set)
        for at in range(1, len(forms)):
            verdicts[_context(forms, at)].add(bool(wanted[at]))
        errors = np.flatnonzero(wanted != found).tolist()
        wrong = [at for at in errors if not forms[at - 1].isalnum()]
        for key in (_context(forms, at) for at in wrong if len(wrong) <= _MOST_EXCEPTIONS):
            if len(verdicts[key]) == 1:
                (self.starts[key],) = verdicts[key]


def _context(forms: Sequence[str], at: int) -> int:
    return code("\t".join(forms[max(0, at - 2) : at + 1]))


def missing_cases(text: str, wanted: np.ndarray, found: np.ndarray) -> dict[str, Sequence[Piece]]:
    """Return special cases that mend a text's tokens and spoil none. Both are ``(tokens, 2)``."""
    cases: dict[str, Sequence[Piece]] = {}
    (shared,) = np.isin(wanted[:, 0], found[:, 0]).nonzero()
    ends, starts = dict(found.tolist()), wanted[:, 0].tolist()
    for first, stop in pairwise([*shared.tolist(), len(wanted)]):
        edges = [*starts[first:stop], int(wanted[stop - 1, 1])]
        is_wrong = stop - first > 1 or ends[edges[0]] != edges[-1]
        case = text[edges[0] : edges[-1]]
        if is_wrong and stop - first <= _MOST_TOKENS_OF_A_CASE and any(map(str.isalnum, case)):
            cases[case] = [(text[start:end], "") for start, end in pairwise(edges)]
    right, spoiling = {*map(tuple, wanted.tolist())}, set()
    for cut in SpecialCases(cases).apply(text, *found.T.tolist()):
        if cut.number == 1:
            case = max((each for each in cases if text.startswith(each, cut.start)), key=len)
        if cut.number and (cut.start, cut.end) not in right:
            spoiling.add(case)
    kept = {case: cases[case] for case in sorted(cases.keys() - spoiling)}
    return kept if len(kept) <= _MOST_EXCEPTIONS else {}
