"""What a new pipeline takes from one that it starts or learns from, other than weights.

The lexical models have seen more text than a small treebank, but may follow other conventions.
"""

import logging
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from spacy.language import Language

from ..adapters.tokenizer import Tokenizer
from ..corpus.sentence import Sentence, by_language
from ..layers.lemmas import Lemmatizer
from ..lexical.lemmas import TAG_COLUMNS
from ..pipeline.lexical import LexicalPipe
from ..pipeline.senter import Senter
from ..pipeline.tag_columns import tag_columns
from ..training.tasks import words_of
from .dev_scores import score_running_text
from .raw_text import segmenter_of

logger = logging.getLogger(__name__)

_DEVIATIONS_OF_CHANCE = 2


def joined_licences(*licences: str | None) -> str:
    """Name each once. Any of them may be joined already."""
    names = (name for each in licences if each for name in each.split("; "))
    return "; ".join(dict.fromkeys(names))


def keep_credit(nlp: Language, source: Language) -> None:
    """The result is made from the source's data too."""
    nlp.meta["license"] = joined_licences(nlp.meta["license"], source.meta["license"])
    for each in source.meta.get("sources") or ():
        if each not in nlp.meta.setdefault("sources", []):
            nlp.meta["sources"].append(each)


def take_lexical_models(nlp: Language, source: Language) -> None:
    """Give ``nlp`` all of the source's, but for a tokenizer that is told to keep to its rules."""
    ours, theirs = nlp.tokenizer, source.tokenizer
    if isinstance(ours, Tokenizer) and isinstance(theirs, Tokenizer) and ours.learns_cuts:
        ours.from_bytes(theirs.to_bytes())
    others: dict[type, Any] = {type(pipe): pipe for _, pipe in source.pipeline}
    for _, pipe in nlp.pipeline:
        if isinstance(pipe, LexicalPipe) and type(pipe) in others:
            pipe.from_bytes(others[type(pipe)].to_bytes())


def keep_lexical_models(nlp: Language, source: Language, dev: Sequence[Sentence]) -> None:
    """Give ``nlp`` each of the source's, unless its own makes clearly fewer errors on ``dev``."""
    kept, languages = [], [*by_language(dev)]
    for name, ours, theirs, count_errors in _pairs(nlp, source, dev):
        if (own_errors := count_errors()) is None:
            continue
        own = ours.to_bytes()
        ours.from_bytes(theirs.to_bytes())
        if isinstance(ours, Tokenizer) and len(ours.identifier.names) > 1 and len(languages) == 1:
            with warnings.catch_warnings(action="ignore"):  # The language may well be new to it.
                ours.lang = languages[0] or None
        errors = count_errors() or 0
        if errors - own_errors > _DEVIATIONS_OF_CHANCE * math.sqrt(errors + own_errors):
            ours.from_bytes(own)
        else:
            kept.append(name)
    if kept:
        logger.info("Kept from the given pipeline, since they fit dev: %s", ", ".join(kept))


def _pairs(
    nlp: Language, source: Language, dev: Sequence[Sentence]
) -> Iterator[tuple[str, Any, Any, Callable[[], float | None]]]:
    """Yield names, both models, and what counts the errors in ``nlp``, if ``dev`` shows them."""

    def segmentation_errors(score: str, count: int) -> float | None:
        scores = score_running_text(segmenter_of(nlp), dev)
        return count * (1 - scores[score] / 100) if scores else None

    if isinstance(source.tokenizer, Tokenizer):
        words = sum(map(len, dev))
        yield (
            "tokenizer",
            nlp.tokenizer,
            source.tokenizer,
            partial(segmentation_errors, "words", words),
        )
    others = {type(pipe): pipe for _, pipe in source.pipeline}
    for name, pipe in nlp.pipeline:
        if isinstance(pipe, Senter) and Senter in others:
            yield name, pipe, others[Senter], partial(segmentation_errors, "sentences", len(dev))
        elif isinstance(pipe, Lemmatizer) and Lemmatizer in others:
            yield name, pipe, others[Lemmatizer], partial(_lemma_errors, nlp, pipe, dev)


def _lemma_errors(nlp: Language, pipe: Lemmatizer, dev: Sequence[Sentence]) -> float | None:
    """Gold tags stand in for those that the pipeline will predict."""
    predicted, verdicts = tag_columns(nlp, nlp.pipe_names), []
    for language, sentences in by_language(dev).items():
        chooser = pipe.choosers[language]
        used = predicted & set(chooser.columns)
        for word in (word for word in words_of(sentences) if word.lemma):
            tags = (getattr(word, name) if name in used else None for name in TAG_COLUMNS)
            verdicts.append(chooser.lemma((word.form, *tags)) != word.lemma)
    return sum(verdicts) if verdicts else None
