"""Exceptions to the learned models: users' special cases, and corrections that a rule overrules."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .linear import code

Piece = Sequence[str]
"""A token's text, and its norm or else an empty string."""

_WITHOUT_OUTER_SPACE = re.compile(r"\S(?:.*\S)?", re.DOTALL)
# More errors than this are another convention, and no corrections.
_MOST_EXCEPTIONS = 300
# A longer run of tokens is a phrase of the user's text, and no word that could come again.
_MOST_TOKENS_OF_A_CASE = 4
_SURE = 1000.0


class Cut(NamedTuple):
    """A token's span of characters, and what any special case says about it."""

    start: int
    end: int
    number: int = 0
    """The token's place in its special case, from 1, or 0 outside any."""
    norm: str = ""


class SpecialCases:
    """Strings that are always tokenized in a given way.

    A case matches whole tokens, apart from punctuation around it: ``C++`` matches in ``C++.`` but
    not in ``ABC++``.
    """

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
        """Return the tokens with these edges, split or joined wherever a case matches."""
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
    solid = _WITHOUT_OUTER_SPACE.search(text, cut.start, cut.end)
    return [cut._replace(start=solid.start(), end=solid.end())] if solid else []


class Exceptions:
    """Corrections of the sentence splitter: whether a sentence starts at the last of three tokens.

    Only a hash of the tokens is kept.
    """

    def __init__(self, starts: Iterable[tuple[int, bool]] = ()) -> None:
        self.starts = dict(starts)

    def apply(self, forms: Sequence[str], scores: np.ndarray) -> None:
        """Overrule the ``(tokens,)`` log-odds of a start."""
        if not self.starts:
            return
        for at in range(1, len(forms)):
            if (is_start := self.starts.get(_context(forms, at))) is not None:
                scores[at] = _SURE if is_start else -_SURE

    def note(self, forms: Sequence[str], wanted: np.ndarray, found: np.ndarray) -> None:
        """Record the errors after punctuation, where a text does not contradict itself."""
        targets = defaultdict(set)
        for at in range(1, len(forms)):
            targets[_context(forms, at)].add(bool(wanted[at]))
        errors = np.flatnonzero(wanted != found).tolist()
        wrong = [at for at in errors if not forms[at - 1].isalnum()]
        if len(wrong) > _MOST_EXCEPTIONS:
            return
        for key in (_context(forms, at) for at in wrong):
            if len(targets[key]) == 1:
                (self.starts[key],) = targets[key]


def _context(forms: Sequence[str], at: int) -> int:
    return code("\t".join(forms[max(0, at - 2) : at + 1]))


def missing_cases(text: str, wanted: np.ndarray, found: np.ndarray) -> dict[str, Sequence[Piece]]:
    """Return special cases that mend a text's wrong tokens and spoil no right ones.

    ``wanted`` and ``found`` are the ``(tokens, 2)`` gold and predicted spans.
    """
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
            case = max((string for string in cases if text.startswith(string, cut.start)), key=len)
        if cut.number and (cut.start, cut.end) not in right:
            spoiling.add(case)
    kept = {case: cases[case] for case in sorted(cases.keys() - spoiling)}
    return kept if len(kept) <= _MOST_EXCEPTIONS else {}
