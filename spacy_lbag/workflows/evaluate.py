"""Scoring files against a gold one."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..adapters.annotated import read_annotated, scan_annotated
from ..corpus.faults import sound_sentences
from ..corpus.reading import DEFAULT_READING, Reading
from ..corpus.sentence import Sentence, find_tree_fault
from ..errors import InputError
from ..evaluation.alignment import Annotation
from ..evaluation.entities import EntityVerdicts
from ..evaluation.protocol import CONLL_2018, Protocol
from ..evaluation.scores import Verdicts
from ..evaluation.trees import TreeVerdicts

logger = logging.getLogger(__name__)

Systems = Mapping[str, Sequence[Path]]
"""Each system's name, and its output from each seed."""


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


class Judge:
    """A gold file, to be called on any number of systems' files."""

    def __init__(
        self, path: Path, reading: Reading = DEFAULT_READING, protocol: Protocol = CONLL_2018
    ) -> None:
        self.reading, self.protocol = reading, protocol
        self.gold = Annotation(read_annotated(path, reading), path)
        self.has_entities, words = _is_of_entities(self.gold), self.gold.words
        columns = ["entity"] if self.has_entities else ["upos", "head", "relation"]
        if blank := sum(None in [getattr(word, name) for name in columns] for word in words):
            message = "%s: %d of %d words lack some annotation, which is not scored"
            logger.warning(message, path, blank, len(words))
        if protocol.punctuation != "all" and not any(map(protocol.leaves_out, words)):
            message = "%s: no word has a tag that the %s punctuation rule leaves out"
            logger.warning(message, path, protocol.punctuation)

    def __call__(self, path: Path) -> Verdicts:
        system = Annotation(_system_sentences(path, self.reading), path)
        if self.has_entities != _is_of_entities(system):
            cause = f"one of this and {self.gold.path} has tagged entities, and the other not"
            raise InputError(cause, path, 1)
        if self.has_entities:
            return EntityVerdicts(self.gold, system)
        return TreeVerdicts(self.gold, system, self.protocol)


def _is_of_entities(annotation: Annotation) -> bool:
    words = annotation.words
    return any(word.entity for word in words) and all(word.head is None for word in words)


def _system_sentences(path: Path, reading: Reading) -> list[Sentence]:
    """A greedy decoder's heads may form no tree, and are scored all the same."""
    sentences = list(
        sound_sentences(scan_annotated(path, reading, check_trees=False), path, skip=False)
    )
    faults = []
    for sentence in sentences:
        heads = [word.head for word in sentence.words]
        if fault := find_tree_fault(heads):
            faults.append(InputError(fault[1], path, sentence.words[fault[0]].line))
            if max(head or 0 for head in heads) > len(heads):
                raise faults[-1]
    if faults:
        logger.warning(
            "%s; %d of %d sentences are no trees", faults[0], len(faults), len(sentences)
        )
    return sentences
