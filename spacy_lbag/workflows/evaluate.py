"""Scoring one file against another."""

import logging
from pathlib import Path

from ..adapters.annotated import read_annotated, scan_annotated
from ..corpus.faults import sound_sentences
from ..corpus.reading import DEFAULT_READING, Reading
from ..corpus.sentence import Sentence, find_tree_fault
from ..errors import InputError
from ..evaluation.alignment import Annotation
from ..evaluation.scores import score_entities, score_trees

logger = logging.getLogger(__name__)


def evaluate(
    gold_path: Path, system_path: Path, reading: Reading = DEFAULT_READING
) -> dict[str, float]:
    """Return scores in percent, for two treebanks or for two files of entities."""
    gold = Annotation(read_annotated(gold_path, reading), gold_path)
    system = Annotation(_system_sentences(system_path, reading), system_path)
    has_entities = _is_of_entities(gold)
    if has_entities != _is_of_entities(system):
        cause = f"one of this and {gold_path} has tagged entities, and the other not"
        raise InputError(cause, system_path, 1)
    columns = ["entity"] if has_entities else ["upos", "head", "relation"]
    if blank := sum(any(getattr(word, name) is None for name in columns) for word in gold.words):
        message = "%s: %d of %d words lack some annotation, which is not scored"
        logger.warning(message, gold_path, blank, len(gold.words))
    return (score_entities if has_entities else score_trees)(gold, system)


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
