"""Training the lexical models: the tokenizer, the sentence splitter and the lemmatizer.

These models need no encoder. A run learns them anew, or copies a trained pipeline's and corrects
them. A trained pipeline's have seen more text than a small treebank, but may follow other
conventions.
"""

import logging
import math
import random
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from spacy.language import Language

from ...corpus.data_file import DataFile
from ...corpus.raw_text import read_paragraphs
from ...corpus.sentence import Sentence, by_language
from ...doc.languages import abbreviations_of
from ...doc.tokenizer import Tokenizer
from ...pipeline.base import KnowsLanguages, LexicalPipe
from ...pipeline.layer import tag_columns
from ...pipeline.layers.lemmas import Lemmatizer
from ...pipeline.senter import Senter
from ...progress import activity
from ...text.exceptions import missing_cases
from ...text.languages import LanguageIdentifier
from ...text.lemmas import TAG_COLUMNS
from ...text.token_rules import TokenConventions, joined, teaches_cuts
from ...text.training_text import AuxiliaryText, first_lines, running_text
from ...training.tasks import words_of
from ...training.workers import THREADS
from ..raw_text import segmenter_of
from .data import TrainingData
from .dev_scores import score_running_text
from .languages import language_of_file

logger = logging.getLogger(__name__)

_CHARACTERS_OF_A_FILE = 2_000_000
_CHARACTERS_OF_A_SOURCE = 300_000
_SYNTHETIC_WORDS = 3000
# A language is learned anew if so many sentences, and this share of its text, are misidentified.
_LEAST_MISSED, _TOLERATED_SHARE = 5, 0.08
# A difference in errors within so many standard deviations is put down to chance.
_DEVIATIONS_OF_CHANCE = 2


def read_auxiliary_text(
    data: TrainingData,
    raw_files: Sequence[DataFile],
    sentence_files: Sequence[DataFile],
    known_languages: Collection[str],
) -> AuxiliaryText:
    """Return the text beside the treebanks that the lexical models can learn from.

    Among several languages, a file whose name does not start with a language's code is skipped.
    """
    languages = [*by_language(data.segmented)]
    known = {*known_languages, *languages}

    def lines_by_language(files: Iterable[DataFile]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for file in files:
            language = languages[0] if len(languages) == 1 else language_of_file(file.path, known)
            if language is not None and file.kind == "text":
                lines = first_lines(read_paragraphs(file), _CHARACTERS_OF_A_FILE)
                found.setdefault(language, []).extend(lines)
        return found

    ner_sentences = data.train.get("entities", []) if "treebank" in data.train else []
    return AuxiliaryText(
        [sentence for sentence in ner_sentences if not sentence.auxiliary_source],
        lines_by_language(sentence_files),
        lines_by_language(raw_files),
    )


@activity("Learning the tokenizer, sentence splitter and lemmatizer")
def learn_lexical_models(
    nlp: Language, sentences: Sequence[Sentence], auxiliary_text: AuxiliaryText | None = None
) -> None:
    """Train all the lexical models from scratch, in parallel threads."""
    tokenizer, pipes = nlp.tokenizer, [pipe for _, pipe in nlp.pipeline]
    assert isinstance(tokenizer, Tokenizer)

    def learn_segments() -> None:
        tokenizer.learn(sentences, auxiliary_text)
        for pipe in pipes:
            if isinstance(pipe, Senter):
                pipe.learn(sentences, nlp, auxiliary_text)

    others = [
        pipe for pipe in pipes if isinstance(pipe, LexicalPipe) and not isinstance(pipe, Senter)
    ]
    with ThreadPoolExecutor(THREADS) as pool:
        jobs = [pool.submit(learn_segments)]
        jobs += [pool.submit(pipe.learn, sentences, nlp) for pipe in others]
    for job in jobs:
        job.result()
    learn_languages(nlp, sentences)


def learn_languages(nlp: Language, sentences: Sequence[Sentence]) -> None:
    """Let the components note which annotation each of the sentences' languages has."""
    for _, pipe in nlp.pipeline:
        if isinstance(pipe, KnowsLanguages):
            pipe.learn_languages(sentences)


def copy_lexical_models(nlp: Language, source: Language) -> None:
    """Copy the source's lexical models to ``nlp``. A tokenizer that is set to use rules stays."""
    ours, theirs = nlp.tokenizer, source.tokenizer
    if isinstance(ours, Tokenizer) and isinstance(theirs, Tokenizer) and ours.learns_cuts:
        ours.from_bytes(theirs.to_bytes())
    source_pipes: dict[type, Any] = {type(pipe): pipe for _, pipe in source.pipeline}
    for _, pipe in nlp.pipeline:
        if isinstance(pipe, LexicalPipe) and type(pipe) in source_pipes:
            pipe.from_bytes(source_pipes[type(pipe)].to_bytes())


@activity("Adapting the tokenizer, sentence splitter and lemmatizer")
def adapt_lexical_models(
    nlp: Language,
    source: Language,
    sentences: Sequence[Sentence],
    dev: Sequence[Sentence],
    auxiliary_text: AuxiliaryText,
) -> None:
    """Replace each newly trained model of ``nlp`` by the source's, corrected on the sentences.

    A newly trained model stays if it makes clearly fewer errors on ``dev``, or if ``dev`` lacks
    the annotation to tell.
    """
    kept, languages = [], [*by_language([*sentences, *dev])]
    for name, ours, theirs, count_errors in _model_pairs(nlp, source, dev):
        new_errors = count_errors()
        if new_errors is None and dev:
            continue
        newly_trained = ours.to_bytes()
        ours.from_bytes(theirs.to_bytes())
        if isinstance(ours, Tokenizer) and len(languages) == 1 and ours.identifier.names:
            is_alike = ours.identifier.names == languages
            with warnings.catch_warnings(action="ignore"):  # The language may well be new to it.
                ours.lang = None if is_alike else languages[0] or None
        _correct(nlp, ours, sentences, auxiliary_text)
        errors, new_errors = count_errors() or 0, new_errors or 0
        if errors - new_errors > _DEVIATIONS_OF_CHANCE * math.sqrt(errors + new_errors):
            ours.from_bytes(newly_trained)
        else:
            kept.append(name)
    if kept:
        logger.info("Kept from the given pipeline, and taught further: %s", ", ".join(kept))


@activity("Extending the tokenizer, sentence splitter and lemmatizer")
def extend_lexical_models(
    nlp: Language, source: Language, sentences: Sequence[Sentence], auxiliary_text: AuxiliaryText
) -> None:
    """Copy the source's lexical models, with all their languages, and teach them a treebank."""
    copy_lexical_models(nlp, source)
    for name, pipe in nlp.pipeline:
        known = getattr(source.get_pipe(name), "cfg", {}) if name in source.pipe_names else {}
        for key in {"languages", "bundles"} & {*known}:
            pipe.cfg[key] = known[key]  # type: ignore[attr-defined]
    if isinstance(nlp.tokenizer, Tokenizer) and {*by_language(sentences)} - {nlp.tokenizer.lang}:
        nlp.tokenizer.lang = None
    _add_languages(nlp, sentences, auxiliary_text)
    correct_all(nlp, sentences, auxiliary_text)
    learn_languages(nlp, sentences)


def correct_all(
    nlp: Language, sentences: Sequence[Sentence], auxiliary_text: AuxiliaryText | None = None
) -> None:
    """Let all the trained lexical models go on learning from a treebank."""
    for model in nlp.tokenizer, *(pipe for _, pipe in nlp.pipeline):
        _correct(nlp, model, sentences, auxiliary_text or AuxiliaryText())


def _correct(
    nlp: Language, model: object, sentences: Sequence[Sentence], auxiliary_text: AuxiliaryText
) -> None:
    """Let the tokenizer, or one component, go on learning. Other components are left alone."""
    for language, treebank in by_language(sentences).items():
        if isinstance(model, Tokenizer):
            _correct_tokenizer(model, treebank, language, auxiliary_text)
        elif isinstance(model, LexicalPipe):
            model.correct(treebank, language, nlp)


def _correct_tokenizer(
    tokenizer: Tokenizer,
    sentences: Sequence[Sentence],
    language: str,
    auxiliary_text: AuxiliaryText,
) -> None:
    splitter = tokenizer.splitter
    lines = auxiliary_text.texts(sentences, _CHARACTERS_OF_A_SOURCE)[language]
    if len(tokenizer.expanders.languages) == 1:
        (language,) = tokenizer.expanders.languages
        sentences = [replace(sentence, language=language) for sentence in sentences]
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
        # Whatever is still tokenized wrongly becomes a special case.
        text, wanted = joined(*running_text(sentences)[:2])
        tokens, gaps = tokenizer.analyse(text, language)[:2]
        found = np.cumsum([len(part) for pair in zip(gaps, tokens, strict=False) for part in pair])
        for case, pieces in missing_cases(text, wanted, found.reshape(-1, 2)).items():
            tokenizer.add_special_case(case, ({"ORTH": form} for form, _ in pieces))


def _add_languages(
    nlp: Language, sentences: Sequence[Sentence], auxiliary_text: AuxiliaryText
) -> None:
    """Teach the tokenizer to recognise these sentences' languages, where it often fails to.

    The other languages' texts are gone, so words from their tables of lemmas stand in.
    """
    assert isinstance(nlp.tokenizer, Tokenizer)
    identifier = nlp.tokenizer.identifier
    texts = auxiliary_text.texts(sentences, _CHARACTERS_OF_A_SOURCE)
    if len(identifier.names) < 2:
        return
    new = [
        name
        for name, treebank in by_language(sentences).items()
        if name not in identifier.names or _is_often_missed(identifier, name, treebank)
    ]
    if not new:
        return
    for lemmatizer in (pipe for _, pipe in nlp.pipeline if isinstance(pipe, Lemmatizer)):
        for name in {*lemmatizer.classifiers.languages} - {*texts}:
            texts[name] = _synthetic_text(lemmatizer.classifiers[name].lemmas)
        lemmatizer.from_bytes(lemmatizer.to_bytes())  # All those tables need not stay in memory.
    for name in new:
        identifier.learn_language(name, texts)
        logger.info("The pipeline now recognises the language %s", name)


def _is_often_missed(
    identifier: LanguageIdentifier, name: str, sentences: Sequence[Sentence]
) -> bool:
    """Say whether the identifier takes many of a language's sentences for another's.

    A few short sentences are missed in any language, and are too little to learn it from.
    """
    texts = [sentence.text for sentence in sentences]
    is_missed = identifier.scores(texts).argmax(1) != identifier.names.index(name)
    share = np.average(is_missed, weights=[*map(len, texts)])
    return bool(is_missed.sum() >= _LEAST_MISSED and share > _TOLERATED_SHARE)


def _synthetic_text(lemmas: Iterable[str]) -> list[str]:
    """Draw words from a table of lemmas. Short words are drawn more often, as they are commoner."""
    forms = [form for key in lemmas if (form := key.partition("\t")[0]).isalpha()]
    weights = [max(2, len(form)) ** -3 for form in forms]
    return random.Random(0).choices(forms, weights, k=_SYNTHETIC_WORDS) if forms else []


def _model_pairs(
    nlp: Language, source: Language, dev: Sequence[Sentence]
) -> Iterator[tuple[str, Any, Any, Callable[[], float | None]]]:
    """Yield each lexical model's name, the model of ``nlp``, the source's, and an error counter.

    The counter runs the model of ``nlp`` on ``dev``, and returns None if ``dev`` cannot score it.
    """

    def segmentation_errors(score: str, count: int) -> float | None:
        scores = score_running_text(segmenter_of(nlp), dev)
        return count * (1 - scores[score] / 100) if scores else None

    if isinstance(source.tokenizer, Tokenizer):
        word_errors = partial(segmentation_errors, "words", sum(map(len, dev)))
        yield "tokenizer", nlp.tokenizer, source.tokenizer, word_errors
    theirs = {type(pipe): pipe for _, pipe in source.pipeline}
    for name, pipe in nlp.pipeline:
        if isinstance(pipe, Senter) and Senter in theirs:
            yield name, pipe, theirs[Senter], partial(segmentation_errors, "sentences", len(dev))
        elif isinstance(pipe, Lemmatizer) and Lemmatizer in theirs:
            yield name, pipe, theirs[Lemmatizer], partial(_lemma_errors, nlp, pipe, dev)


def _lemma_errors(nlp: Language, pipe: Lemmatizer, dev: Sequence[Sentence]) -> float | None:
    """Count the wrong lemmas. Gold tags stand in for those that the pipeline will predict."""
    predicted, is_wrong = tag_columns(nlp, nlp.pipe_names), []
    for language, sentences in by_language(dev).items():
        classifier = pipe.classifiers[language]
        used = predicted & set(classifier.columns)
        for word in words_of(sentences):
            if word.lemma:
                tags = (getattr(word, name) if name in used else None for name in TAG_COLUMNS)
                is_wrong.append(classifier.lemma((word.form, *tags)) != word.lemma)
    return sum(is_wrong) if is_wrong else None
