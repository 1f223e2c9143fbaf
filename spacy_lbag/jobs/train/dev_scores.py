"""Scoring a pipeline on the dev data while it is trained."""

import logging
import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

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
"""A score from fewer dev sentences than this does not stand for the pipeline."""
SPACY_NAMES = {ours: theirs for column in all_columns() for ours, theirs in column.scores.items()}
"""spaCy's name for each of our scores."""

_SENTENCES_WITH_CASES = 10  # Most sentences may have no entity.
_SENTENCES_TO_RESAMPLE = 5
_SENTENCES_TO_TIME = 60
_COST_OF_CALIBRATING = 1.5  # for a word, relative to predicting it


class DevScorer:
    """Computes the scores for which both the training and the dev data have the annotation.

    Entities of the ``unmarked`` types are neither right nor wrong.
    """

    def __init__(self, data: TrainingData, nlp: Language, unmarked: Collection[str] = ()) -> None:
        self._unmarked = unmarked
        unpredicted = {"upos", "xpos", "features"} - tag_columns(nlp, nlp.pipe_names)
        assigned = {field for name in nlp.pipe_names for field in nlp.get_pipe_meta(name).assigns}
        unpredicted |= {
            column.attribute for column in all_columns() if column.assigns not in assigned
        }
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
            predicted = [name for name in columns if name not in unpredicted]
            learned = [name for name in predicted if _has(data.train[kind], name)]
            scored = [name for name in predicted if _has(data.dev[kind], name)]
            if not set(learned) & set(scored) - {"lemma"}:
                raise InputError("the dev data has none of the training data's annotation", path, 1)
            for name in learned:
                if name not in scored:
                    logger.warning("%s: no dev word has a %s, to score or calibrate on", path, name)
            self._names[kind] = [
                score for name in learned if name in scored for score in columns[name].scores
            ]

    def on_gold_words(self, nlp: Language) -> dict[str, float]:
        """Score the pipeline on the dev data's gold words and sentences, in percent."""
        for kind, names in self._names.items():
            with shard_threads():
                predicted = list(annotate_sentences(nlp, self._dev[kind]))
            marked = {word.entity[2:] for word in words_of(self._dev[kind]) if word.entity}
            for word in words_of(predicted):
                if word.entity and word.entity[2:] in {*self._unmarked} - marked:
                    word.entity = "O"
            gold, system = Annotation(self._dev[kind]), Annotation(predicted)
            if kind == "treebank":
                misc_attributes = [name for name in names if name not in METRICS]
                tallies = TreeMatches(gold, system, notes=misc_attributes).tallies
            else:
                tallies = EntityMatches(gold, system).tallies
            for name in names:
                self._tallies[name] = tallies[name]
                gold_counts = tallies["ents_r" if name.startswith("ents_") else name].total
                self._cases[name] = gold_counts > 0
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
        """The number of dev sentences. One that has both a tree and entities counts once."""
        counts = Counter[tuple]()
        for sentences in self._dev.values():
            counts |= Counter((sentence.lines, text_key(sentence)) for sentence in sentences)
        return counts.total()

    def margins(self) -> dict[str, float]:
        """Return half the width of the latest scores' 95% intervals."""
        return _margins(self._tallies)


def score_running_text(segmenter: Segmenter, treebank: Sequence[Sentence]) -> dict[str, float]:
    """Score the words and sentences found in a treebank's text, if it shows its spacing."""
    return {name: tally.score or 0.0 for name, tally in _segmentation(segmenter, treebank).items()}


def running_text_scores(
    segmenter: Segmenter, treebank: Sequence[Sentence]
) -> tuple[dict[str, float], dict[str, float]]:
    """Return the scores of :func:`score_running_text`, and half the width of each 95% interval."""
    tallies = _segmentation(segmenter, treebank)
    return {name: tally.score or 0.0 for name, tally in tallies.items()}, _margins(tallies)


def _segmentation(segmenter: Segmenter, treebank: Sequence[Sentence]) -> dict[str, Tally]:
    if not treebank or not shows_spacing(treebank):
        return {}
    text = "".join(
        sentence.text + (" " if sentence.words[-1].space_after else "") for sentence in treebank
    )
    tallies = TreeMatches(Annotation(treebank), Annotation([*segmenter.segment(text)])).tallies
    return {name: tallies[name] for name in ("words", "sentences")}


def _margins(tallies: Mapping[str, Tally]) -> dict[str, float]:
    margins = {}
    for name, tally in tallies.items():
        if len(tally.total) >= _SENTENCES_TO_RESAMPLE and (interval := estimate([tally]).interval):
            margins[name] = (interval[1] - interval[0]) / 2
    return margins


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
