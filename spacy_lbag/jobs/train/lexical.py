"""Teaching the tokenizer, the sentence splitter and the lemmatizer of a trained pipeline.

The lexical models have seen more text than a small treebank, but may follow other conventions.
"""

import logging
import math
import random
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from spacy.language import Language

from ...corpus.data_file import DataFile
from ...corpus.language_codes import code_in_name
from ...corpus.raw_text import read_paragraphs
from ...corpus.sentence import Sentence, by_language
from ...doc.languages import abbreviations_of
from ...doc.tokenizer import Tokenizer
from ...errors import InputError
from ...pipeline.base import LexicalPipe
from ...pipeline.layer import tag_columns
from ...pipeline.layers.lemmas import Lemmatizer
from ...pipeline.senter import Senter
from ...text.exceptions import missing_cases
from ...text.languages import LanguageIdentifier
from ...text.lemmas import TAG_COLUMNS
from ...text.token_rules import TokenConventions, joined, teaches_cuts
from ...text.training_text import AuxiliaryText, first_lines, running_text
from ...training.tasks import words_of
from ..raw_text import segmenter_of
from .components import learn_languages
from .data import TrainingData
from .dev_scores import score_running_text
from .languages import language_of_file

_CHARACTERS_OF_A_FILE = 2_000_000


def read_auxiliary_text(
    data: TrainingData,
    raw: Sequence[DataFile],
    one_a_line: Sequence[DataFile],
    known: Collection[str],
) -> AuxiliaryText:
    """Among several languages, a file whose name does not start with a code is passed over."""
    languages = [*by_language(data.segmented)]
    known = {*known, *languages}

    def lines(files: Iterable[DataFile]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for file in files:
            language = languages[0] if len(languages) == 1 else language_of_file(file.path, known)
            if language is not None and file.kind == "text":
                own = first_lines(read_paragraphs(file), _CHARACTERS_OF_A_FILE)
                found.setdefault(language, []).extend(own)
        return found

    has_both = len(data.train) > 1
    entities = (
        [each for each in data.train["entities"] if not each.auxiliary_source] if has_both else []
    )
    return AuxiliaryText(entities, lines(one_a_line), lines(raw))


logger = logging.getLogger(__name__)

_MOST_CHARACTERS = 300_000  # of each source
_MADE_UP_WORDS = 3000
_LEAST_MISSED, _TOLERATED_SHARE = 5, 0.08


def correct(
    nlp: Language,
    model: object,
    sentences: Sequence[Sentence],
    auxiliary_text: AuxiliaryText | None = None,
) -> None:
    """Let the pipeline's tokenizer, or one of its components, learn from a treebank."""
    for language, own in by_language(sentences).items():
        if isinstance(model, Tokenizer):
            _correct_tokenizer(model, own, language, auxiliary_text or AuxiliaryText())
        elif isinstance(model, LexicalPipe):
            model.correct(own, language, nlp)


def _correct_tokenizer(
    tokenizer: Tokenizer,
    sentences: Sequence[Sentence],
    language: str,
    auxiliary_text: AuxiliaryText,
) -> None:
    splitter, lines = (
        tokenizer.splitter,
        auxiliary_text.texts(sentences, _MOST_CHARACTERS)[language],
    )
    if len(tokenizer.expanders.languages) == 1:
        (language,) = tokenizer.expanders.languages
        sentences = [replace(each, language=language) for each in sentences]
    if splitter.vocabulary:
        splitter.vocabulary.learn(
            sentences, {language: lines}, {language: abbreviations_of(language)}
        )
    tokenizer.expanders.kept(language).correct(sentences)
    if not teaches_cuts(sentences):
        return
    if not tokenizer.uses_rules:
        splitter.correct(sentences, language, auxiliary_text)
    if not splitter.conventions.get(language, TokenConventions()).lists_words:
        text, wanted = joined(*running_text(sentences)[:2])
        tokens, gaps = tokenizer.analyse(text, language)[:2]
        found = np.cumsum([len(each) for pair in zip(gaps, tokens, strict=False) for each in pair])
        for case, pieces in missing_cases(text, wanted, found.reshape(-1, 2)).items():
            tokenizer.add_special_case(case, ({"ORTH": form} for form, _ in pieces))


def add_languages(
    nlp: Language, sentences: Sequence[Sentence], auxiliary_text: AuxiliaryText
) -> None:
    """Teach the tokenizer to recognise these sentences' languages, where it often fails to.

    The other languages' texts are gone, so words from their tables of lemmas stand in.
    """
    assert isinstance(nlp.tokenizer, Tokenizer)
    identifier, texts = nlp.tokenizer.identifier, auxiliary_text.texts(sentences, _MOST_CHARACTERS)
    if len(identifier.names) < 2:
        return
    new = [
        name
        for name, taught in by_language(sentences).items()
        if name not in identifier.names or _is_often_missed(identifier, name, taught)
    ]
    if not new:
        return
    for lemmatizer in (pipe for _, pipe in nlp.pipeline if isinstance(pipe, Lemmatizer)):
        for name in {*lemmatizer.classifiers.languages} - {*texts}:
            texts[name] = _made_up(lemmatizer.classifiers[name].lemmas)
        lemmatizer.from_bytes(lemmatizer.to_bytes())  # All those tables need not stay in memory.
    for name in new:
        identifier.learn_language(name, texts)
        logger.info("The pipeline now recognises the language %s", name)


def _is_often_missed(
    identifier: LanguageIdentifier, name: str, sentences: Sequence[Sentence]
) -> bool:
    """A few short sentences are missed in any language, and are too little to learn it from."""
    texts = [each.text for each in sentences]
    is_missed = identifier.scores(texts).argmax(1) != identifier.names.index(name)
    share = np.average(is_missed, weights=[*map(len, texts)])
    return bool(is_missed.sum() >= _LEAST_MISSED and share > _TOLERATED_SHARE)


def _made_up(lemmas: dict[str, str]) -> list[str]:
    """The short words are the common ones."""
    forms = [form for key in lemmas if (form := key.partition("\t")[0]).isalpha()]
    weights = [max(2, len(form)) ** -3 for form in forms]
    return random.Random(0).choices(forms, weights, k=_MADE_UP_WORDS) if forms else []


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
    auxiliary_text: AuxiliaryText | None = None,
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
        correct(nlp, ours, sentences, auxiliary_text)
        errors, own_errors = count_errors() or 0, own_errors or 0
        if errors - own_errors > _DEVIATIONS_OF_CHANCE * math.sqrt(errors + own_errors):
            ours.from_bytes(own)
        else:
            kept.append(name)
    if kept:
        logger.info("Kept from the given pipeline, and taught further: %s", ", ".join(kept))


def extend_lexical_models(
    nlp: Language, source: Language, sentences: Sequence[Sentence], auxiliary_text: AuxiliaryText
) -> None:
    """Give ``nlp`` all of the source's, with all their languages, and teach them a treebank."""
    take_lexical_models(nlp, source)
    for name, pipe in nlp.pipeline:
        known = getattr(source.get_pipe(name), "cfg", {}) if name in source.pipe_names else {}
        for key in {"languages", "bundles"} & {*known}:
            pipe.cfg[key] = known[key]  # type: ignore[attr-defined]
    if isinstance(nlp.tokenizer, Tokenizer) and {*by_language(sentences)} - {nlp.tokenizer.lang}:
        nlp.tokenizer.lang = None
    add_languages(nlp, sentences, auxiliary_text)
    correct_all(nlp, sentences, auxiliary_text)
    learn_languages(nlp, sentences)


def correct_all(
    nlp: Language, sentences: Sequence[Sentence], auxiliary_text: AuxiliaryText | None = None
) -> None:
    for model in nlp.tokenizer, *(pipe for _, pipe in nlp.pipeline):
        correct(nlp, model, sentences, auxiliary_text)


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
        classifier = pipe.classifiers[language]
        used = predicted & set(classifier.columns)
        for word in (word for word in words_of(sentences) if word.lemma):
            tags = (getattr(word, name) if name in used else None for name in TAG_COLUMNS)
            verdicts.append(classifier.lemma((word.form, *tags)) != word.lemma)
    return sum(verdicts) if verdicts else None
