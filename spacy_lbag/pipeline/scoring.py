"""Scores for ``spacy train`` and ``nlp.evaluate``, by the rules of ``spacy-lbag evaluate``.

spaCy's own LAS skips punctuation and keeps subtypes, so it cannot be compared with
published figures.
"""

from collections.abc import Callable, Iterable
from typing import Any

from spacy.training import Example

from ..adapters.conversion import sentences_of
from ..adapters.examples import reference_sentences
from ..adapters.layout import WordLayout
from ..evaluation.alignment import Annotation
from ..evaluation.scores import score_trees


def _scores(examples: Iterable[Example]) -> dict[str, float]:
    examples = list(examples)
    predicted = [
        each for example in examples for each in sentences_of(WordLayout(example.predicted))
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
