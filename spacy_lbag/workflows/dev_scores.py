"""Scoring a pipeline on the dev data while it is trained."""

import logging
from collections.abc import Sequence
from functools import partial

from spacy.language import Language

from ..adapters.segmenter import Segmenter
from ..corpus.sentence import Sentence
from ..errors import InputError
from ..evaluation.alignment import Annotation
from ..evaluation.entities import EntityVerdicts
from ..evaluation.protocol import METRICS
from ..evaluation.scores import score_trees
from ..evaluation.significance import estimate
from ..evaluation.tally import Tally
from ..evaluation.trees import TreeVerdicts
from ..layers import all_columns, all_layers
from ..lexical.treebank import shows_spacing
from ..pipeline.tag_columns import tag_columns
from ..training.tasks import words_of
from ..training.workers import shard_threads
from .prediction import annotate_sentences
from .training_data import Kind, TrainingData

logger = logging.getLogger(__name__)

SPACY_NAMES = {ours: theirs for each in all_columns() for ours, theirs in each.scores.items()}


class DevScorer:
    """Gives the scores for which both the training and the dev data have the annotation."""

    def __init__(self, data: TrainingData, nlp: Language) -> None:
        unpredicted = {"upos", "xpos", "features"} - tag_columns(nlp, nlp.pipe_names)
        self._dev = data.dev
        self._tallies: dict[str, Tally] = {}
        self._names: dict[Kind, list[str]] = {}
        for kind, path in data.dev_paths.items():
            columns = {
                column.attribute: column
                for column in all_columns()
                if any(layer.kind == kind and column in layer.columns for layer in all_layers())
            }
            learned, scored = (
                [name for name in columns if name not in unpredicted and _has(own[kind], name)]
                for own in (data.train, data.dev)
            )
            if not set(learned) & set(scored) - {"lemma"}:
                raise InputError("the dev data has none of the training data's annotation", path, 1)
            for name in learned:
                if name not in scored:
                    logger.warning("%s: no dev word has a %s, to score or calibrate on", path, name)
            self._names[kind] = [
                score for name in learned if name in scored for score in columns[name].scores
            ]

    def on_gold_words(self, nlp: Language) -> dict[str, float]:
        for kind, names in self._names.items():
            with shard_threads():
                system = Annotation(list(annotate_sentences(nlp, self._dev[kind])))
            gold, notes = (
                Annotation(self._dev[kind]),
                [each for each in names if each not in METRICS],
            )
            is_of_trees = kind == "treebank"
            judge = partial(TreeVerdicts, notes=notes) if is_of_trees else EntityVerdicts
            tallies = judge(gold, system).tallies
            self._tallies |= {name: tallies[name] for name in names}
        return {name: tally.score or 0.0 for name, tally in self._tallies.items()}

    @property
    def sentence_count(self) -> int:
        return sum(map(len, self._dev.values()))

    def margins(self) -> dict[str, float]:
        """Return half the width of the latest scores' 95% intervals."""
        intervals = {name: estimate([tally]).interval for name, tally in self._tallies.items()}
        return {name: (own[1] - own[0]) / 2 for name, own in intervals.items() if own}


def score_running_text(segmenter: Segmenter, treebank: Sequence[Sentence]) -> dict[str, float]:
    """Score words and sentences on a treebank's text, if it tells its spacing."""
    if not treebank or not shows_spacing(treebank):
        return {}
    text = "".join(each.text + " " * each.words[-1].space_after for each in treebank)
    scores = score_trees(Annotation(treebank), Annotation(list(segmenter.segment(text))))
    return {name: scores[name] for name in ("words", "sentences")}


def _has(sentences: list[Sentence], name: str) -> bool:
    return any(word.get(name) is not None for word in words_of(sentences))
