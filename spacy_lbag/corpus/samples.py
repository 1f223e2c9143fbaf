"""Drawing sentences from annotated files, as the text that they have there."""

import random
from collections.abc import Sequence
from pathlib import Path

from .data_file import DataFile
from .lines import blocks_of
from .reading import DEFAULT_READING, Reading


def sentence_blocks(path: Path, reading: Reading = DEFAULT_READING) -> list[str]:
    """Check a file, and return the text of each of its sentences."""
    file = DataFile.inspect(path, reading)
    word_lines = {sentence.words[0].line for sentence in file.sentences()}
    return [
        "".join(f"{line}\n" for _, line in block) + "\n"
        for block in blocks_of(file.lines())
        if any(number in word_lines for number, _ in block)
    ]


def shuffled(blocks: Sequence[str], seed: int) -> list[str]:
    """Any start of the result is a fair sample, and holds the same seed's smaller ones."""
    result = list(blocks)
    random.Random(seed).shuffle(result)
    return result
