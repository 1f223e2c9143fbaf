"""Scoring a file against a gold one."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..corpus.data_file import DataFile
from ..corpus.entities import count_types, types_comment, warn_of_unlisted_types
from ..corpus.reading import DEFAULT_READING, Reading, sound_sentences
from ..corpus.sentence import Sentence, find_tree_fault
from ..doc.annotated import scan_annotated
from ..errors import InputError
from ..evaluation.alignment import Annotation
from ..evaluation.entities import EntityMatches
from ..evaluation.protocol import CONLL_2018, Protocol
from ..evaluation.scores import Matches
from ..evaluation.trees import TreeMatches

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
    tallies = FileScorer(gold_path, reading, protocol)(system_path).tallies
    return {name: tally.score for name, tally in tallies.items()}


class FileScorer:
    """Scores any number of systems' files against one gold file.

    Entities are scored if ``entities`` is set, or if the file has no trees. CoNLL-U has them in
    MISC, whose other attributes are scored if they are among the ``misc_keys``.
    """

    def __init__(
        self,
        path: Path,
        reading: Reading = DEFAULT_READING,
        protocol: Protocol = CONLL_2018,
        entities: bool = False,
        misc_keys: Sequence[str] = (),
    ) -> None:
        self.reading, self.protocol, self.misc_keys = reading, protocol, misc_keys
        scan = scan_annotated(path, reading, noted_entities=True)
        self.gold = Annotation(list(sound_sentences(scan, path, reading.skip_invalid)), path)
        words = self.gold.words
        if entities and not any(word.entity for word in words):
            raise InputError("this file has no entity tags", path, 1)
        self.has_entities = entities or _is_of_entities(self.gold)
        if self.has_entities and _is_treebank(path, reading):
            for word in words:
                word.entity = word.entity or "O"
        if self.has_entities:
            warn_of_unlisted_types(path, self.gold.sentences)
        columns = ["entity"] if self.has_entities else ["upos", "head", "relation"]
        if blank := sum(None in [getattr(word, name) for name in columns] for word in words):
            message = "%s: %d of %d words lack some annotation, which is not scored"
            logger.warning(message, path, blank, len(words))
        if protocol.punctuation != "all" and not any(map(protocol.leaves_out, words)):
            message = "%s: no word has a tag that the %s punctuation rule leaves out"
            logger.warning(message, path, protocol.punctuation)

    def __call__(self, path: Path, reading: Reading | None = None) -> Matches:
        reading = reading or self.reading
        system = Annotation(_system_sentences(path, reading, self.has_entities), path)
        if self.has_entities:
            if not any(word.entity for word in system.words):
                raise InputError(f"this file has no entity tags, as {self.gold.path} has", path, 1)
            matches = EntityMatches(self.gold, system)
            if types := matches.foreign_types():
                logger.warning(
                    "%s: its entities of type %s count as wrong, since %s has none. If that file "
                    "does not mark them, start it with the line: %s",
                    path, ", ".join(sorted(types)), self.gold.path,
                    types_comment(count_types(self.gold.sentences)).strip(),
                )  # fmt: skip
            if unjudged := matches.unjudged_types:
                counts = ", ".join(f"{unjudged[label]:,} {label}" for label in sorted(unjudged))
                message = "%s: not scored, since %s does not mark their types: %s"
                logger.warning(message, path, self.gold.path, counts)
            return matches
        if _is_of_entities(system):
            raise InputError(f"this file has entities, but {self.gold.path} has trees", path, 1)
        expected, found = map(_root_relations, (self.gold, system))
        if expected and found and expected.isdisjoint(found):
            message = "%s: the root's relation is %r here and %r in %s, which counts as wrong"
            logger.warning(message, path, min(found), min(expected), self.gold.path)
        return TreeMatches(self.gold, system, self.protocol, self.misc_keys)


def _is_of_entities(annotation: Annotation) -> bool:
    words = annotation.words
    return any(word.entity for word in words) and all(word.head is None for word in words)


def _is_treebank(path: Path, reading: Reading) -> bool:
    if reading.is_doc_bin(path):
        return False
    return DataFile.inspect(path, reading, is_annotated=True).kind == "treebank"


def _root_relations(annotation: Annotation) -> set[str]:
    return {word.relation for word in annotation.words if word.head == 0 and word.relation}


def _system_sentences(path: Path, reading: Reading, with_entities: bool) -> list[Sentence]:
    """Read a system's file. A greedy decoder's heads may form no tree, and are still scored."""
    scan = scan_annotated(path, reading, check_trees=False, noted_entities=with_entities)
    sentences = list(sound_sentences(scan, path, skip=False))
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
