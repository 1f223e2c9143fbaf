"""How raw text uses each word, for languages such as Hebrew in which most words take clitics."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from .edits import Edit, Edits
from .linear import HashedTable, code

COLUMNS = "whole_use stem_use whole_count stem_count variety whole_start"
"""The edits that a token and its stem are hosts of, and their counts; how many edits the stem is
the host of; and whether the token is that of the two commonest."""

TELLING_EDITS = 5
_WORD = re.compile(r"[^\W\d_]+")


def uses_in(text: str, edits: Sequence[Edit], shortest_stem: int) -> HashedTable:
    """Return a byte for each word of a text, given the ``TELLING_EDITS`` commonest edits.

    Three bits have the logarithm of its count. The other five say which of the edits it is the host
    of. A word that takes an article, for one, does not start with another.
    """
    counts, fitting = Counter(_WORD.findall(text)), Edits(edits, shortest_stem).fitting
    uses = Counter({word: min(7, count.bit_length()) for word, count in counts.items()})
    for token in counts:
        for edit in fitting(token):
            uses[host_of(edit, token)] |= 8 << edits.index(edit)
    return HashedTable({code(word): use for word, use in uses.items()})


def use_cells(uses: HashedTable | None, token: str, host: str) -> tuple[int, ...]:
    """Return the ``COLUMNS`` of a reading in which the token has this host."""
    if uses is None:
        return (0,) * 6
    whole, stem = uses[np.array([code(token), code(host)], np.uint32)].tolist()
    return whole // 8, stem // 8, whole % 8, stem % 8, (stem // 8).bit_count(), whole // 8 % 4


def host_of(edit: Edit, token: str) -> str:
    """Return the word that clitics lean on, in the reading that an edit gives a token."""
    before, after = edit.new_prefix.rpartition("\t")[2], edit.new_suffix.partition("\t")[0]
    return before + edit.stem(token) + after
