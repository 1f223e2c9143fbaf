"""Scoring one file against another."""

import logging
from pathlib import Path

from ..corpus.data_file import DataFile
from ..corpus.sentence import Sentence, find_tree_fault
from ..errors import InputError
from ..evaluation.alignment import Annotation
from ..evaluation.scores import score_entities, score_trees

logger = logging.getLogger(__name__)


def evaluate(gold_path: Path, system_path: Path) -> dict[str, float]:
    """Return scores in percent, for two treebanks or for two NER files."""
    files = DataFile.inspect(gold_path), DataFile.inspect(system_path)
    gold = Annotation(list(files[0].sentences()), gold_path)
    system = Annotation(_system_sentences(files[1]), system_path)
    if files[0].kind != files[1].kind:
        raise InputError(f"one of this and {gold_path} is CoNLL-U, the other not", system_path, 1)
    columns = ["entity"] if files[0].kind == "entities" else ["upos", "head", "relation"]
    if blank := sum(any(getattr(word, name) is None for name in columns) for word in gold.words):
        message = "%s: %d of %d words lack some annotation, which is not scored"
        logger.warning(message, gold_path, blank, len(gold.words))
    return (score_entities if files[0].kind == "entities" else score_trees)(gold, system)


def _system_sentences(file: DataFile) -> list[Sentence]:
    """A greedy decoder's heads may form no tree, and are scored all the same."""
    sentences = list(file.sentences(check_trees=False))
    faults = []
    for sentence in sentences:
        heads = [word.head for word in sentence.words]
        if fault := find_tree_fault(heads):
            faults.append(InputError(fault[1], file.path, sentence.words[fault[0]].line))
            if max(head or 0 for head in heads) > len(heads):
                raise faults[-1]
    if faults:
        logger.warning(
            "%s; %d of %d sentences are no trees", faults[0], len(faults), len(sentences)
        )
    return sentences
