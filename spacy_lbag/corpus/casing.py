"""Reading sentences in capitals or in title case, where case tells nothing about a word."""

from collections.abc import Sequence

import numpy as np

from .indexed import IndexedText

_LEAST_WORDS_IN_CAPITALS, _LEAST_WORDS_IN_TITLE_CASE = 2, 4
# Headlines leave short words such as `of` in lower case.
_LONGEST_MINOR_WORD, _LEAST_SHARE_IN_TITLE_CASE = 3, 0.6


def lower_case(form: str) -> str:
    """Like ``str.lower``, but Turkish ``İ`` becomes a plain ``i``."""
    return form.replace("\u0130", "i").lower()


def case_folded(text: IndexedText) -> IndexedText:
    """Return the text with every sentence in capitals or in title case put in lower case.

    A subword model cuts such words into pieces that it hardly knows. In title case, words such
    as ``IBM`` keep their capitals.
    """
    if not len(text):
        return text
    kinds = np.array([_case_of(form) for form in text.forms])[text.tokens]
    upper, title, minor, lower = (
        np.add.reduceat(kinds == kind, text.starts, dtype=np.int64) for kind in "UTml"
    )
    in_capitals = (upper >= _LEAST_WORDS_IN_CAPITALS) & (title + minor + lower == 0)
    in_title_case = (
        (title >= _LEAST_WORDS_IN_TITLE_CASE)
        & (lower == 0)
        & (title + upper >= _LEAST_SHARE_IN_TITLE_CASE * (title + upper + minor))
    )
    is_folded = (in_capitals.repeat(text.lengths) & (kinds == "U")) | (
        in_title_case.repeat(text.lengths) & (kinds == "T")
    )
    if not is_folded.any():
        return text
    folded, places = np.unique(text.tokens[is_folded], return_inverse=True)
    indices = {form: index for index, form in enumerate(text.forms)}
    lowered: Sequence[int] = [
        indices.setdefault(lower_case(text.forms[token]), len(indices)) for token in folded.tolist()
    ]
    tokens = text.tokens.copy()
    tokens[is_folded] = np.array(lowered)[places]
    return IndexedText([*indices], tokens, text.lengths)


def _case_of(form: str) -> str:
    """Return U for capitals, T for title case, m for a minor word, l for any other, or a dash."""
    if form.isupper():
        return "U"
    if form[:1].isupper():
        return "T"
    if not form[:1].islower():
        return "-"
    return "m" if len(form) <= _LONGEST_MINOR_WORD else "l"
