"""A trained pipeline's tokenizer, sentence splitter and lemmatizer go on learning."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from spacy.language import Language

from ..adapters.spacy_rules import abbreviations_of
from ..adapters.tokenizer import Tokenizer
from ..corpus.sentence import Sentence, by_language
from ..layers.lemmas import Lemmatizer
from ..lexical.exceptions import missing_cases
from ..lexical.identifier import LanguageIdentifier
from ..lexical.lessons import Lessons
from ..lexical.token_habits import Habits, joined, teaches_cuts
from ..lexical.treebank import running_text
from ..pipeline.lexical import LexicalPipe

logger = logging.getLogger(__name__)

_MOST_CHARACTERS = 300_000  # of each source
_MADE_UP_WORDS = 3000
_LEAST_MISSED, _TOLERATED_SHARE = 5, 0.08


def correct(
    nlp: Language, model: object, sentences: Sequence[Sentence], lessons: Lessons | None = None
) -> None:
    """Let the pipeline's tokenizer, or one of its components, learn from a treebank."""
    for language, own in by_language(sentences).items():
        if isinstance(model, Tokenizer):
            _correct_tokenizer(model, own, language, lessons or Lessons())
        elif isinstance(model, LexicalPipe):
            model.correct(own, language, nlp)


def _correct_tokenizer(
    tokenizer: Tokenizer, sentences: Sequence[Sentence], language: str, lessons: Lessons
) -> None:
    splitter, lines = tokenizer.splitter, lessons.texts(sentences, _MOST_CHARACTERS)[language]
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
        splitter.correct(sentences, language, lessons)
    if not splitter.habits.get(language, Habits()).lists_words:
        text, wanted = joined(*running_text(sentences)[:2])
        tokens, gaps = tokenizer.analyse(text, language)[:2]
        found = np.cumsum([len(each) for pair in zip(gaps, tokens, strict=False) for each in pair])
        for case, pieces in missing_cases(text, wanted, found.reshape(-1, 2)).items():
            tokenizer.add_special_case(case, ({"ORTH": form} for form, _ in pieces))


def add_languages(nlp: Language, sentences: Sequence[Sentence], lessons: Lessons) -> None:
    """Teach the tokenizer to recognise these sentences' languages, where it often fails to.

    The other languages' texts are gone, so words from their tables of lemmas stand in.
    """
    assert isinstance(nlp.tokenizer, Tokenizer)
    identifier, texts = nlp.tokenizer.identifier, lessons.texts(sentences, _MOST_CHARACTERS)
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
        for name in {*lemmatizer.choosers.languages} - {*texts}:
            texts[name] = _made_up(lemmatizer.choosers[name].lemmas)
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
