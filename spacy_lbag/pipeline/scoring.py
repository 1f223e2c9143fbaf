"""Scoring a pipeline on spaCy's Examples, and fitting its probabilities to them.

The scorers are ours because spaCy's LAS skips punctuation and keeps subtypes, unlike
published figures.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from spacy.language import Language
from spacy.training import Example
from spacy.util import resolve_dot_names

from ..corpus.sentence import Sentence
from ..doc.conversion import plain_doc, sentences_of
from ..doc.examples import reference_sentences
from ..doc.layout import WordLayout
from ..evaluation.alignment import Annotation
from ..evaluation.scores import score_trees
from ..progress import activity
from .head import HeadPipe

CALIBRATION_WORDS = 20_000
"""A temperature is one number, so fitting it to more words than this would only cost time."""


def _scores(examples: Iterable[Example]) -> dict[str, float]:
    examples = list(examples)
    predicted = [
        sentence for example in examples for sentence in sentences_of(WordLayout(example.predicted))
    ]
    return score_trees(Annotation(reference_sentences(examples)), Annotation(predicted))


def score_tags(examples: Iterable[Example], **_: Any) -> dict[str, float]:
    return {"pos_acc": _scores(examples)["upos"] / 100}


def score_arcs(examples: Iterable[Example], **_: Any) -> dict[str, float]:
    scores = _scores(examples)
    return {"dep_uas": scores["uas"] / 100, "dep_las": scores["las"] / 100}


def build_tagger_scorer() -> Callable:
    return score_tags


def build_parser_scorer() -> Callable:
    return score_arcs


def calibrate(nlp: Language, examples: Iterable[Example]) -> None:
    """Fit every component's temperatures on held-out examples. Only probabilities change."""
    calibrate_on_sentences(nlp, reference_sentences(examples))


@activity("Calibrating the probabilities")
def calibrate_on_sentences(nlp: Language, sentences: Sequence[Sentence]) -> None:
    """Fit the temperatures on an even sample of about ``CALIBRATION_WORDS`` gold words."""
    stride = math.ceil(sum(map(len, sentences)) / CALIBRATION_WORDS)
    sentences = sentences[:: max(1, stride)]
    # The zone keeps these words out of the saved vocabulary.
    with nlp.memory_zone():
        # The tags are for an encoder that reads them. A tagger before it replaces them.
        docs = [plain_doc(nlp.vocab, sentence, with_tags=True) for sentence in sentences]
        for name, pipe in nlp.pipeline:
            if isinstance(pipe, HeadPipe):
                pipe.calibrate([WordLayout.of(doc) for doc in docs], sentences)
            elif hasattr(pipe, "listener_map") or "token.pos" in nlp.get_pipe_meta(name).assigns:
                others = [other for other in nlp.pipe_names if other != name]
                docs = list(nlp.pipe(docs, disable=others))


def build_calibration() -> Callable[[Language], Language]:
    """Build a callback for ``training.before_to_disk`` that calibrates on the dev corpus."""

    def calibrate_on_dev(nlp: Language) -> Language:
        config = nlp.config.interpolate()
        (corpus,) = resolve_dot_names(config, [config["training"]["dev_corpus"]])
        calibrate(nlp, corpus(nlp))
        return nlp

    return calibrate_on_dev
