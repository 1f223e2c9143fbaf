"""Telling each input file's language, from its name, from ``--lang`` and from its words."""

import logging
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from pkgutil import iter_modules

import numpy as np
import spacy.lang
from spacy.language import Language

from ...corpus.language_codes import code_in_name, is_code, matching_code
from ...corpus.sentence import Sentence
from ...doc.tokenizer import Tokenizer
from ...pipeline.layers.lemmas import Lemmatizer

logger = logging.getLogger(__name__)

_NAME_OF_A_TREEBANK = re.compile("[_-]ud-")
# Two files are in one language if this share of one's words also occur in the other.
_SHARED_WORDS_OF_ONE_LANGUAGE = 0.4
_SHARED_WORDS_OF_TWO_LANGUAGES = 0.2  # Below this share they surely are not.
# A file is in a language if a pipeline identifies it in this share of the first sentences' words.
_SENTENCES_TO_GUESS, _AGREEMENT = 500, 0.85


def languages_of(nlp: Language) -> list[str]:
    """Return the codes of the languages that a pipeline has learned."""
    return nlp.tokenizer.identifier.names if isinstance(nlp.tokenizer, Tokenizer) else []


def identified_language(nlp: Language, sentences: Sequence[Sentence], path: Path) -> str | None:
    """Return the language that a pipeline finds in nearly all of a file's sentences, if any.

    A rare code in the file's name, such as ``krl`` or ``bob``, may be a new language or mean
    nothing. How many of the words the pipeline knows then decides, or else there is no answer.
    """
    assert isinstance(nlp.tokenizer, Tokenizer)
    identifier, sample = nlp.tokenizer.identifier, sentences[:_SENTENCES_TO_GUESS]
    guesses = identifier.scores([sentence.text for sentence in sample]).argmax(1)
    votes = np.bincount(guesses, [*map(len, sample)])
    likeliest = identifier.names[votes.argmax()]
    if (code := code_in_name(path)) and (known := _known_forms(nlp, likeliest)):
        forms = [form.lower() for sentence in sample for form in sentence.forms if form.isalpha()]
        shared = sum(form in known for form in forms)
        if shared < _SHARED_WORDS_OF_ONE_LANGUAGE * len(forms):
            return code if shared < _SHARED_WORDS_OF_TWO_LANGUAGES * len(forms) else None
    return likeliest if votes.max() >= _AGREEMENT * votes.sum() else None


def _known_forms(nlp: Language, language: str) -> set[str]:
    """Return the forms in the pipeline's table of lemmas for a language, in lower case."""
    tables = (pipe.classifiers for _, pipe in nlp.pipeline if isinstance(pipe, Lemmatizer))
    by_tag = (forms for table in tables for forms in table[language].forms_by_tag().values())
    return {form.lower() for forms in by_tag for form in forms}


def usual_code(code: str, known: Collection[str]) -> str | None:
    """Return the code by which the pipeline knows a language, or else spaCy, if either does."""
    in_spacy = (module.name for module in iter_modules(spacy.lang.__path__) if module.ispkg)
    return matching_code(code, known) or matching_code(code, [*in_spacy])


def language_of_file(path: Path, known: Collection[str] = ()) -> str | None:
    """Return the language that starts a file's name.

    A code counts if it is ``known``, if spaCy has it, or if the file is named as UD's are.
    """
    if (code := code_in_name(path)) is None:
        return None
    if usual := usual_code(code, known):
        return usual
    return code if _NAME_OF_A_TREEBANK.search(path.name) else None


def mark_languages(
    files: Mapping[Path, Sequence[Sentence]],
    train_paths: Sequence[Path],
    lang: str | None,
    known: Collection[str],
) -> None:
    """Give each sentence its file's language, or else ``lang``, or else the one that it states.

    If the training files then have just one language, every sentence gets it. ``lang`` overrules
    the files' names, unless the training files are named for several languages.
    """
    if not lang or lang == "xx" or not is_code(lang):
        lang = None
    if lang is not None:
        lang = usual_code(lang, known) or lang
    known = {*known, *filter(None, [lang, *(language_of_file(path, known) for path in files)])}
    known |= _rare_languages({path: files[path] for path in train_paths}, known)
    codes = {path: language_of_file(path, known) for path in files}
    if lang and len({codes[path] for path in train_paths} - {None}) < 2:
        codes = dict.fromkeys(files, lang)
    stated = {sentence.language for sentences in files.values() for sentence in sentences} - {""}
    usual = {code: usual_code(code, known) or code for code in stated}
    for path, sentences in files.items():
        for sentence in sentences:
            sentence.language = codes[path] or lang or usual.get(sentence.language, "")
    found = sorted({sentence.language for path in train_paths for sentence in files[path]} - {""})
    if found and found != [lang]:
        hint = "; say --lang if that is wrong" if lang is None else ""
        logger.info("Languages, by the files' names or comments: %s%s", ", ".join(found), hint)
    for path, sentences in files.items():
        if len(found) < 2:
            for sentence in sentences:
                sentence.language = "".join(found)
        elif not all(sentence.language for sentence in sentences):
            message = "%s: its language is unknown; start its name with the code, as in fi_%s"
            logger.warning(message, path, path.name)


def _rare_languages(files: Mapping[Path, Sequence[Sentence]], known: Collection[str]) -> set[str]:
    """Return the codes that spaCy lacks, but that must be languages.

    A code must be a language if the files' names have several codes, and the files with this one
    share few words with the others.
    """
    codes = {path: language_of_file(path, known) or code_in_name(path) for path in files}
    if None in codes.values() or len(distinct := {*map(str, codes.values())}) < 2:
        return set()
    if distinct <= {*known}:
        return set()
    words: dict[str, list[str]] = {code: [] for code in distinct}
    for path, sentences in files.items():
        forms = (form.lower() for sentence in sentences for form in sentence.forms)
        words[str(codes[path])] += filter(str.isalpha, forms)
    lexicons = {code: {*forms} for code, forms in words.items()}

    def is_like(code: str, other: str) -> bool:
        shared = sum(form in lexicons[other] for form in words[code])
        return shared >= _SHARED_WORDS_OF_ONE_LANGUAGE * len(words[code])

    return {
        code
        for code in distinct - {*known}
        if not any(is_like(code, other) for other in distinct - {code})
    }
