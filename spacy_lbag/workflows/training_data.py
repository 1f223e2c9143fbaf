"""Reading and checking the annotated data for ``train``, before any time is spent on it."""

import logging
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import spacy

from ..adapters.tokenizer import build_tokenizer, has_rules
from ..corpus.faults import Faults, sound_sentences
from ..corpus.reading import Reading
from ..corpus.sentence import Sentence
from ..errors import InputError
from ..nn.heads.parser import ROOT_LABEL
from ..training.tasks import words_of
from .check import check

logger = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 1000
_SENTENCES_FOR_RULES = 300


@dataclass(frozen=True)
class TrainingData:
    train: list[Sentence]
    dev: list[Sentence]
    config_name: str
    """``parser`` or ``ner``."""


def load_training_data(
    train_paths: Sequence[Path], dev_path: Path | None, reading: Reading
) -> TrainingData:
    """Without a dev file, a fixed tenth of the training sentences is held out."""
    paths = [*train_paths, *([dev_path] if dev_path else [])]
    files = _checked(paths, reading)
    kinds = [_kind(sentences, path) for sentences, path in zip(files, paths, strict=True)]
    for path, kind, sentences in zip(paths, kinds, files, strict=True):
        _rename_roots(sentences, path)
        if kind != kinds[0]:
            names = {"parser": "a treebank", "ner": "a NER file"}
            raise InputError(f"this is {names[kind]}, but {paths[0]} is {names[kinds[0]]}", path, 1)
    train = [sentence for sentences in files[: len(train_paths)] for sentence in sentences]
    if dev_path:
        return TrainingData(train, files[-1], kinds[0])
    if len(train) < 2:
        raise InputError("one sentence is too few to hold any out; give --dev", paths[0], 1)
    random.Random(0).shuffle(train)
    count = min(max(1, round(len(train) * _HELD_OUT_SHARE)), _MOST_HELD_OUT)
    logger.warning("No --dev file: holding out %d of the %d training sentences", count, len(train))
    return TrainingData(train[count:], train[:count], kinds[0])


def _checked(paths: Sequence[Path], reading: Reading) -> list[list[Sentence]]:
    """Return each file's sentences, unless any of the files has faults that may not be skipped."""
    reports = check(paths, reading)
    fatal = [
        fault
        for report in reports
        if not (reading.skip_invalid and report.is_read_through)
        for fault in report.faults
    ]
    if fatal:
        raise Faults(fatal)
    for report in reports:
        for other, shared in report.shared.items():
            logger.warning("%s: %d sentences are also in %s", report.path, len(shared), other)
    return [
        list(sound_sentences([*report.faults, *report.sentences], report.path, skip=True))
        for report in reports
    ]


def _kind(sentences: list[Sentence], path: Path) -> str:
    if any(word.head is not None for word in words_of(sentences)):
        return "parser"
    # spaCy's converter gives NER data tags too, if only a dash.
    if any(word.entity for word in words_of(sentences)):
        return "ner"
    if any(word.upos for word in words_of(sentences)):
        return "parser"
    raise InputError("the file has no tags, heads or entities", path, 1)


def _rename_roots(sentences: list[Sentence], path: Path) -> None:
    """The parser calls every root arc ``root``, and must not be marked down for that."""
    roots = [word for word in words_of(sentences) if word.head == 0]
    if others := [word for word in roots if word.relation not in (None, ROOT_LABEL)]:
        message = "%s: %d root relations such as %r are read as 'root'"
        logger.warning(message, path, len(others), others[0].relation)
    for word in others:
        word.relation = ROOT_LABEL


def guess_rules(path: Path, sentences: Sequence[Sentence]) -> str:
    """Return the language whose tokenizer rules best give back the sentences' own tokens.

    Loading every language would be slow. The candidates are the multilingual rules, the
    English ones, and those for the code that starts a file name such as ``it_isdt``.
    """
    prefix = re.match(r"[a-z]{2,3}(?=[_.-])", path.name)
    candidates = [*([prefix[0]] if prefix and has_rules(prefix[0]) else []), "xx", "en"]
    nlp = spacy.blank("xx")

    def matches(code: str) -> int:
        tokenizer = build_tokenizer(code)(nlp)
        return sum(
            [token.text for token in tokenizer(each.text)]
            == [token.form for token in each.tokens()]
            for each in sentences[:_SENTENCES_FOR_RULES]
        )

    return max(dict.fromkeys(candidates), key=matches)
