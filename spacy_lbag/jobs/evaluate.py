"""Scoring a file against a gold one."""

from pathlib import Path

from ..corpus.reading import DEFAULT_READING, Reading
from ..evaluation.protocol import CONLL_2018, Protocol
from ..workflows.judge import Judge


def evaluate(
    gold_path: Path,
    system_path: Path,
    reading: Reading = DEFAULT_READING,
    protocol: Protocol = CONLL_2018,
) -> dict[str, float | None]:
    """Return scores in percent, for two treebanks or for two files of entities.

    A score is None where there is nothing to count.
    """
    tallies = Judge(gold_path, reading, protocol)(system_path).tallies
    return {name: tally.score for name, tally in tallies.items()}
