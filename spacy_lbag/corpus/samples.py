"""Drawing sentences from annotated files, as the text that they have there."""

import random
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from .data_file import DataFile
from .marked_types import stating_types
from .reading import DEFAULT_READING, Reading


def sentence_blocks(path: Path, reading: Reading = DEFAULT_READING) -> list[str]:
    """Check a file, and return the text of each of its sentences."""
    file = DataFile.inspect(path, reading, is_annotated=True)
    lines, done, blocks = file.lines(), 1, []
    for numbers, types in [
        (sentence.lines, sentence.marked_types) for sentence in file.sentences()
    ]:
        rows = islice(lines, numbers.start - done, numbers.stop - done)
        blocks.append(stating_types("".join(f"{line}\n" for _, line in rows) + "\n", types))
        done = numbers.stop
    return blocks


def shuffled(blocks: Sequence[str], seed: int) -> list[str]:
    """Any start of the result is a fair sample, and holds the same seed's smaller ones."""
    result = list(blocks)
    random.Random(seed).shuffle(result)
    return result
