"""Scoring one file against another."""

from pathlib import Path

from ..corpus.data_file import DataFile
from ..errors import InputError
from ..evaluation.alignment import Annotation
from ..evaluation.scores import score_entities, score_trees


def evaluate(gold_path: Path, system_path: Path) -> dict[str, float]:
    """Return scores in percent, for two treebanks or for two NER files."""
    files = DataFile.inspect(gold_path), DataFile.inspect(system_path)
    gold, system = (Annotation(list(file.sentences()), file.path) for file in files)
    if files[0].kind != files[1].kind:
        raise InputError(f"one of this and {gold_path} is CoNLL-U, the other not", system_path, 1)
    return (score_entities if files[0].kind == "entities" else score_trees)(gold, system)
