"""Searching a sorted list of forms and lemmas in the front-coded format of simplemma 2.0.

A record has these parts, where a *number* takes seven bits from each of its bytes:

- a number, for how many bytes its form shares with the form before it;
- a number and so many bytes, which complete the form;
- one byte, for how many bytes to trim from the form to start the lemma, or else ``_SAME_LEMMA``
  or ``_WHOLE_LEMMA``;
- unless the lemma is the same as the one before, a number and so many bytes, which complete it.

A *block* is a run of records of which the first depends on no earlier one.
"""

import numpy as np

from .compiling import inlined, lean_helper, lean_kernel

BLOCK_RECORDS = 32
LONGEST = 1024
"""A ``workspace`` has two rows of so many bytes: for a record's form, and for its lemma."""
_SAME_LEMMA, _WHOLE_LEMMA = 254, 255


@inlined
def _number(records: np.ndarray, at: int) -> tuple[np.int64, int]:
    """Return a number of one or two bytes, and the place after it."""
    low = np.int64(records[at])
    return (low, at + 1) if low < 128 else (low - 128 + 128 * np.int64(records[at + 1]), at + 2)


@lean_helper
def _read(records: np.ndarray, at: int, lemma_size: int, workspace: np.ndarray) -> tuple:
    """Decode a record over the one before it. Return the place after it, and its two sizes."""
    shared, at = _number(records, at)
    added, at = _number(records, at)
    for offset in range(added):
        workspace[0, shared + offset] = records[at + offset]
    form_size, trim, at = shared + added, np.int64(records[at + added]), at + added + 1
    if trim == _SAME_LEMMA:
        return at, form_size, lemma_size
    kept = 0 if trim == _WHOLE_LEMMA else form_size - trim
    added, at = _number(records, at)
    for offset in range(kept + added):
        workspace[1, offset] = (
            workspace[0, offset] if offset < kept else records[at + offset - kept]
        )
    return at + added, form_size, kept + added


@lean_kernel
def cut_into_blocks(
    records: np.ndarray, workspace: np.ndarray, blocks: np.ndarray, starts: np.ndarray
) -> int:
    """Copy the records to ``blocks``, and return the size of the copy.

    ``starts`` gets the place of each block, and then that size. The first record of a block is
    written in full, with numbers of two bytes.
    """
    at = size = count = lemma_size = len(records) * 0  # A literal 0 would compile `_read` twice.
    while at < len(records):
        stop, form_size, lemma_size = _read(records, at, lemma_size, workspace)
        if count % BLOCK_RECORDS:
            for offset in range(stop - at):
                blocks[size + offset] = records[at + offset]
            size += stop - at
        else:
            starts[count // BLOCK_RECORDS] = size
            for row in range(2):
                length = lemma_size if row else form_size
                blocks[size] = _WHOLE_LEMMA if row else 0
                blocks[size + 1], blocks[size + 2] = 128 + length % 128, length // 128
                for offset in range(length):
                    blocks[size + 3 + offset] = workspace[row, offset]
                size += 3 + length
        at, count = stop, count + 1
    starts[len(starts) - 1] = size
    return size


@inlined
def _order(form: np.ndarray, workspace: np.ndarray, size: int) -> np.int64:
    """Return a number below, at or above 0, as ``form`` sorts before, with or after the record."""
    for offset in range(len(form) if len(form) < size else size):
        if form[offset] != workspace[0, offset]:
            return np.int64(form[offset]) - np.int64(workspace[0, offset])
    return np.int64(len(form) - size)


@lean_kernel
def find(blocks: np.ndarray, starts: np.ndarray, form: np.ndarray, workspace: np.ndarray) -> int:
    """Leave a form's lemma in the workspace and return its size, or -1 if there is none."""
    low = lemma_size = len(form) * 0
    high = len(starts) - 1
    while high - low > 1:
        middle = (low + high) // 2
        form_size = _read(blocks, np.int64(starts[middle]), lemma_size, workspace)[1]
        if _order(form, workspace, form_size) < 0:
            high = middle
        else:
            low = middle
    at = np.int64(starts[low])
    while at < starts[high]:
        at, form_size, lemma_size = _read(blocks, at, lemma_size, workspace)
        order = _order(form, workspace, form_size)
        if order <= 0:
            return lemma_size if order == 0 else -1
    return -1
