"""Scoring a pipeline on the dev data while it is trained."""

import logging
import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import partial, reduce
from operator import or_

import numpy as np
from spacy.language import Language

from ...corpus.profile import text_key
from ...corpus.sentence import Sentence
from ...doc.segmenter import Segmenter
from ...errors import InputError
from ...evaluation.alignment import Annotation
from ...evaluation.entities import EntityMatches
from ...evaluation.protocol import METRICS, Tally
from ...evaluation.significance import estimate
from ...evaluation.trees import TreeMatches
from ...pipeline.layer import Kind, tag_columns
from ...pipeline.layers import all_columns, all_layers
from ...pipeline.scoring import CALIBRATION_WORDS
from ...text.training_text import shows_spacing
from ...training.tasks import words_of
from ...training.workers import shard_threads
from ..prediction import annotate_sentences
from .data import TrainingData

logger = logging.getLogger(__name__)

SENTENCES_FOR_ACCURACY = 30
_SENTENCES_WITH_CASES = 10  # Most sentences may have no entity.
_SENTENCES_TO_RESAMPLE = 5
_SENTENCES_TO_TIME, _COST_OF_CALIBRATING = 60, 1.5
SPACY_NAMES = {ours: theirs for each in all_columns() for ours, theirs in each.scores.items()}


class DevScorer:
    """Gives the scores for which both the training and the dev data have the annotation.

    Entities of the ``unmarked`` types are neither right nor wrong.
    """

    def __init__(self, data: TrainingData, nlp: Language, unmarked: Collection[str] = ()) -> None:
        self._unmarked = unmarked
        unpredicted = {"upos", "xpos", "features"} - tag_columns(nlp, nlp.pipe_names)
        assigned = {each for name in nlp.pipe_names for each in nlp.get_pipe_meta(name).assigns}
        unpredicted |= {each.attribute for each in all_columns() if each.assigns not in assigned}
        self._dev = data.dev
        self._tallies: dict[str, Tally] = {}
        # For each score, whether each dev sentence has anything for it to count.
        self._cases: dict[str, np.ndarray] = {}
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
                predicted = list(annotate_sentences(nlp, self._dev[kind]))
            marked = {word.entity[2:] for word in words_of(self._dev[kind]) if word.entity}
            for word in words_of(predicted):
                if word.entity and word.entity[2:] in {*self._unmarked} - marked:
                    word.entity = "O"
            system = Annotation(predicted)
            gold, notes = (
                Annotation(self._dev[kind]),
                [each for each in names if each not in METRICS],
            )
            is_of_trees = kind == "treebank"
            judge = partial(TreeMatches, notes=notes) if is_of_trees else EntityMatches
            tallies = judge(gold, system).tallies
            self._tallies |= {name: tallies[name] for name in names}
            for name in names:
                self._cases[name] = (
                    tallies["ents_r" if name.startswith("ents_") else name].total > 0
                )
        self._tallies = {
            name: tally for name, tally in self._tallies.items() if self._cases[name].any()
        }
        return {name: tally.score or 0.0 for name, tally in self._tallies.items()}

    def reliable(self) -> set[str]:
        """Return the scores that rest on enough dev sentences to stand for the pipeline."""
        return {
            name
            for name, cases in self._cases.items()
            if len(cases) >= SENTENCES_FOR_ACCURACY and cases.sum() >= _SENTENCES_WITH_CASES
        }

    @property
    def sentence_count(self) -> int:
        """One with a tree and with entities counts once."""
        keys = (Counter((each.lines, text_key(each)) for each in own) for own in self._dev.values())
        return reduce(or_, keys, Counter[tuple]()).total()

    def margins(self) -> dict[str, float]:
        """Return half the width of the latest scores' 95% intervals."""
        return _margins(self._tallies)


def score_running_text(segmenter: Segmenter, treebank: Sequence[Sentence]) -> dict[str, float]:
    """Score words and sentences on a treebank's text, if it tells its spacing."""
    return {name: own.score or 0.0 for name, own in _segmentation(segmenter, treebank).items()}


def running_text_scores(
    segmenter: Segmenter, treebank: Sequence[Sentence]
) -> tuple[dict[str, float], dict[str, float]]:
    """The same, and then half the width of the scores' 95% intervals."""
    tallies = _segmentation(segmenter, treebank)
    return {name: own.score or 0.0 for name, own in tallies.items()}, _margins(tallies)


def _segmentation(segmenter: Segmenter, treebank: Sequence[Sentence]) -> dict[str, Tally]:
    if not treebank or not shows_spacing(treebank):
        return {}
    text = "".join(each.text + " " * each.words[-1].space_after for each in treebank)
    tallies = TreeMatches(Annotation(treebank), Annotation([*segmenter.segment(text)])).tallies
    return {name: tallies[name] for name in ("words", "sentences")}


def _margins(tallies: Mapping[str, Tally]) -> dict[str, float]:
    fair = {name: own for name, own in tallies.items() if len(own.total) >= _SENTENCES_TO_RESAMPLE}
    intervals = {name: estimate([tally]).interval for name, tally in fair.items()}
    return {name: (own[1] - own[0]) / 2 for name, own in intervals.items() if own}


def scoring_seconds(nlp: Language, data: TrainingData) -> float:
    """Time a few sentences, to tell how long scoring and calibrating will take."""
    sizes = [sum(map(len, dev)) for dev in data.dev.values()]
    words = sum(size + _COST_OF_CALIBRATING * min(size, CALIBRATION_WORDS) for size in sizes)
    sample, started = data.segmented[:_SENTENCES_TO_TIME], time.monotonic()
    with shard_threads():
        list(annotate_sentences(nlp, sample))
    return words * (time.monotonic() - started) / sum(map(len, sample))


def _has(sentences: list[Sentence], name: str) -> bool:
    return any(word.get(name) is not None for word in words_of(sentences))
