"""Static word vectors in the text format of fastText, word2vec and GloVe."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import InputError
from .lines import is_undecoded, read_lines

logger = logging.getLogger(__name__)

_MOST_BROKEN_WORDS = 3
Vectors = Iterator[tuple[str, Callable[[], np.ndarray]]]
"""Words, commonest first, each with a function for its vector: most are never needed."""


def read_vectors(path: Path, encoding: str = "utf-8") -> Vectors:
    """Yield each word of a file, with a function that parses its vector.

    A line has a word and its numbers. The first may instead count the words and the numbers.
    """
    width, promised, count, broken = 0, None, 0, []
    for number, line in read_lines(path, encoding, strict=False):
        line = line.replace("\t", " ").rstrip(" ")
        if not line:
            continue
        if not width:
            cells = line.split(" ")
            if len(cells) == 2 and all(cell.isascii() and cell.isdigit() for cell in cells):
                promised, width = map(int, cells)
                continue
            width = len(cells) - 1
        count += 1
        # A word may hold spaces, so the numbers are counted from the right.
        spaces = line.count(" ")
        word = line.partition(" ")[0] if spaces == width else line.rsplit(" ", width)[0]
        if spaces < max(width, 1):
            raise InputError(f"expected a word and {width or 'its'} numbers", path, number)
        if not is_undecoded(word):
            yield word, partial(_numbers, line[len(word) :], path, number)
            continue
        # word2vec cuts a long word in the middle of a character.
        broken.append(number)
        if len(broken) > _MOST_BROKEN_WORDS + count // 1000:
            raise InputError(
                f"not valid {encoding.upper()}; save the file as UTF-8", path, broken[0]
            )
    if broken:
        message = "%s:%d: passed over %d words that are not valid %s"
        logger.warning(message, path, broken[0], len(broken), encoding.upper())
    if not count:
        raise InputError("the file holds no vectors", path, 1)
    if promised not in (None, count):
        logger.warning(
            "%s: the first line announces %d vectors, but %d follow", path, promised, count
        )


def _numbers(text: str, path: Path, number: int) -> np.ndarray:
    try:
        vector = np.array(text[1:].split(" "), np.float32)
    except ValueError as error:
        raise InputError(f"expected numbers after the word: {error}", path, number) from None
    if not np.isfinite(vector).all():
        raise InputError("this vector is not finite", path, number)
    return vector
