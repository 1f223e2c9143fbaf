"""What a new pipeline takes from one that it starts or learns from, other than weights.

The lexical models have seen more text than a small treebank, but may follow other conventions.
"""

import logging
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from spacy.language import Language

from ..adapters.tokenizer import Tokenizer
from ..corpus.language_codes import code_in_name
from ..corpus.sentence import Sentence, by_language
from ..errors import InputError
from ..layers.lemmas import Lemmatizer
from ..lexical.lemmas import TAG_COLUMNS
from ..lexical.lessons import Lessons
from ..pipeline.lexical import LexicalPipe
from ..pipeline.senter import Senter
from ..pipeline.tag_columns import tag_columns
from ..training.tasks import words_of
from .components import learn_languages
from .corrections import add_languages, correct
from .dev_scores import score_running_text
from .raw_text import segmenter_of
from .training_data import TrainingData

logger = logging.getLogger(__name__)

_DEVIATIONS_OF_CHANCE = 2
_SENTENCES_TO_GUESS, _AGREEMENT, _UNDETERMINED = 500, 0.85, "und"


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


def languages_of(nlp: Language | None) -> list[str]:
    """Return the codes of the languages that a pipeline has learned."""
    return nlp.tokenizer.identifier.names if nlp and isinstance(nlp.tokenizer, Tokenizer) else []


def settle_language(data: TrainingData, source: Language, extends: bool, path: Path) -> None:
    """Tell a source of several languages which of them a treebank without a name is in."""
    names = languages_of(source)
    treebank = [*data.train.get("treebank", ()), *data.dev.get("treebank", ())]
    languages = by_language(treebank)
    if extends and len(names) == 1 and (new := {*languages} - {"", *names}):
        cause = f"--extend cannot add {min(new)} to a pipeline for {names[0]} alone"
        raise InputError(f"{cause}; train on both treebanks", path)
    if len(names) < 2 or "" not in languages:
        return
    assert isinstance(source.tokenizer, Tokenizer)
    sample = languages[""][:_SENTENCES_TO_GUESS]
    guesses = source.tokenizer.identifier.scores([each.text for each in sample]).argmax(1)
    votes = np.bincount(guesses, [*map(len, sample)])
    if votes.max() >= _AGREEMENT * votes.sum():
        language = names[votes.argmax()]
        logger.warning(
            "%s: its language is taken to be %s; say --lang if it is not", path, language
        )
    elif code := code_in_name(path):
        language = code
        logger.warning("%s: its language is taken to be %s; say --lang if it is not", path, code)
    elif extends:
        raise InputError("its language is unknown; name it with --lang", path, 1)
    else:
        language = _UNDETERMINED
    for sentence in chain(*data.train.values(), *data.dev.values()):
        sentence.language = sentence.language or language


def keep_lexical_models(
    nlp: Language,
    source: Language,
    dev: Sequence[Sentence],
    sentences: Sequence[Sentence] = (),
    lessons: Lessons | None = None,
) -> None:
    """Give ``nlp`` each of the source's, unless its own makes clearly fewer errors on ``dev``.

    The source's first go on learning from the ``sentences``.
    """
    kept, languages = [], [*by_language([*sentences, *dev])]
    for name, ours, theirs, count_errors in _pairs(nlp, source, dev):
        if (own_errors := count_errors()) is None and dev:
            continue
        own = ours.to_bytes()
        ours.from_bytes(theirs.to_bytes())
        if isinstance(ours, Tokenizer) and len(languages) == 1 and ours.identifier.names:
            is_alike = ours.identifier.names == languages
            with warnings.catch_warnings(action="ignore"):  # The language may well be new to it.
                ours.lang = None if is_alike else languages[0] or None
        correct(nlp, ours, sentences, lessons)
        errors, own_errors = count_errors() or 0, own_errors or 0
        if errors - own_errors > _DEVIATIONS_OF_CHANCE * math.sqrt(errors + own_errors):
            ours.from_bytes(own)
        else:
            kept.append(name)
    if kept:
        logger.info("Kept from the given pipeline, and taught further: %s", ", ".join(kept))


def extend_lexical_models(
    nlp: Language, source: Language, sentences: Sequence[Sentence], lessons: Lessons
) -> None:
    """Give ``nlp`` all of the source's, with all their languages, and teach them a treebank."""
    take_lexical_models(nlp, source)
    for name, pipe in nlp.pipeline:
        known = getattr(source.get_pipe(name), "cfg", {}) if name in source.pipe_names else {}
        for key in {"languages", "bundles"} & {*known}:
            pipe.cfg[key] = known[key]  # type: ignore[attr-defined]
    if isinstance(nlp.tokenizer, Tokenizer) and {*by_language(sentences)} - {nlp.tokenizer.lang}:
        nlp.tokenizer.lang = None
    add_languages(nlp, sentences, lessons)
    correct_all(nlp, sentences, lessons)
    learn_languages(nlp, sentences)


def correct_all(
    nlp: Language, sentences: Sequence[Sentence], lessons: Lessons | None = None
) -> None:
    for model in nlp.tokenizer, *(pipe for _, pipe in nlp.pipeline):
        correct(nlp, model, sentences, lessons)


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
