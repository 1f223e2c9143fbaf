"""Corrections that a rule would overrule or a model cannot learn, and that are kept as a list."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from .linear import code
from .special_cases import Piece, SpecialCases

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
