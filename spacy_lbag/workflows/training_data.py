"""Reading and checking the annotated data for ``train``, before any time is spent on it."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import spacy

from ..adapters.tokenizer import build_tokenizer, has_rules
from ..corpus.faults import Faults, sound_sentences
from ..corpus.language_codes import is_code, language_of_file
from ..corpus.reading import Reading
from ..corpus.sentence import Sentence, ordered_features
from ..errors import InputError
from ..pipeline.layer import Kind
from ..runtime.trees import ROOT_LABEL
from ..training.tasks import MOST_LABELS, too_many_labels, words_of
from .file_reports import report_on

logger = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 1000
_SENTENCES_FOR_RULES = 300


_NAMES = {"treebank": "a treebank", "entities": "a NER file"}


@dataclass(frozen=True)
class TrainingData:
    """Sentences by their kind of annotation, the treebank's first."""

    train: dict[Kind, list[Sentence]]
    dev: dict[Kind, list[Sentence]]
    dev_paths: dict[Kind, Path]
    """A file that each kind's dev sentences come from, to be named in messages."""

    @property
    def segmented(self) -> list[Sentence]:
        """The sentences whose tokens the pipeline's are to follow."""
        return [each for each in next(iter(self.train.values())) if not each.convention]


def load_training_data(
    train_paths: Sequence[Path],
    dev_paths: Sequence[Path],
    reading: Reading,
    auxiliary: Sequence[Path] = (),
    lang: str | None = None,
) -> TrainingData:
    """Of a kind without a dev file, a fixed tenth of the training sentences is held out."""
    main_count, train_paths = len(train_paths), [*train_paths, *auxiliary]
    paths = [*train_paths, *dev_paths]
    train: dict[Kind, list[Sentence]] = {}
    dev: dict[Kind, list[Sentence]] = {}
    named: dict[Kind, Path] = {}
    by_file: dict[Path, list[Sentence]] = {}
    labels: dict[str, set[str]] = {name: set() for name in MOST_LABELS}
    files = zip(paths, _checked(paths, len(train_paths), reading), strict=True)
    for index, (path, sentences) in enumerate(files):
        kind = _kind(sentences, path)
        if index >= main_count and kind not in train:
            other = _NAMES[next(iter(train))]
            raise InputError(f"this is {_NAMES[kind]}, but {paths[0]} is {other}", path, 1)
        _rename_roots(sentences, path)
        _settle_features(sentences, path)
        (train if index < len(train_paths) else dev).setdefault(kind, []).extend(sentences)
        named[kind] = path
        if index < len(train_paths):
            _count_labels(sentences, path, labels)
        for sentence in sentences if main_count <= index < len(train_paths) else ():
            sentence.convention = _short_name(path)
        by_file[path] = sentences
    _mark_languages(by_file, train_paths, lang)
    for kind in train.keys() - dev.keys():
        train[kind], dev[kind] = _hold_out(train[kind], named[kind])
    order = sorted(train, reverse=True)
    return TrainingData(
        {kind: train[kind] for kind in order}, dev, {kind: named[kind] for kind in order}
    )


def _count_labels(sentences: list[Sentence], path: Path, seen: dict[str, set[str]]) -> None:
    for word in words_of(sentences):
        for name, (plural, limit) in MOST_LABELS.items():
            if label := (getattr(word, name) or "")[2 * (name == "entity") :]:
                seen[name].add(label)
                if len(seen[name]) > limit:
                    raise InputError(too_many_labels(plural, limit), path, word.line)


def _short_name(path: Path) -> str:
    """``fi_ftb`` for ``fi_ftb.conllu``, and ``fi_ftb/train`` where the folder tells more."""
    stem = path.name.partition(".")[0]
    return f"{path.parent.name}/{stem}" if stem in ("train", "dev") else stem or path.name


def _mark_languages(
    files: dict[Path, list[Sentence]], train_paths: Sequence[Path], lang: str | None
) -> None:
    """A sentence has its file's language, or else ``lang``, or else the one that it states.

    Where that leaves just one, all have it. ``lang`` overrules a name if no other names a language.
    """
    codes = {path: language_of_file(path) for path in files}
    lang = lang if lang and is_code(lang) and lang != "xx" else None
    if lang and len({codes[path] for path in train_paths} - {None}) < 2:
        codes = dict.fromkeys(files, lang)
    for path, sentences in files.items():
        for sentence in sentences:
            sentence.language = codes[path] or lang or sentence.language
    found = sorted({each.language for path in train_paths for each in files[path]} - {""})
    if found and found != [lang]:
        hint = "; say --lang if that is wrong" * (lang is None)
        logger.info("Languages, by the files' names or comments: %s%s", ", ".join(found), hint)
    for path, sentences in files.items():
        for sentence in sentences if len(found) < 2 else ():
            sentence.language = "".join(found)
        if len(found) > 1 and not all(each.language for each in sentences):
            message = "%s: its language is unknown; start its name with the code, as in fi_%s"
            logger.warning(message, path, path.name)


def _hold_out(sentences: list[Sentence], path: Path) -> tuple[list[Sentence], list[Sentence]]:
    if len(sentences) < 2:
        raise InputError("one sentence is too few to hold any out; give --dev", path, 1)
    count = min(max(1, round(len(sentences) * _HELD_OUT_SHARE)), _MOST_HELD_OUT)
    message = "No --dev file for %s: holding out %d of the %d training sentences"
    logger.warning(message, path, count, len(sentences))
    # The order stays, since it shows which sentences follow which.
    own = [index for index, each in enumerate(sentences) if not each.convention]
    held = set(random.Random(0).sample(own, min(count, max(1, len(own) // 2))))
    kept = [sentence for index, sentence in enumerate(sentences) if index not in held]
    return kept, [sentences[index] for index in sorted(held)]


def _checked(paths: Sequence[Path], train_count: int, reading: Reading) -> list[list[Sentence]]:
    """Return each file's sentences, unless any of the files has faults that may not be skipped."""
    reports = report_on(paths, reading)
    fatal = [
        fault
        for report in reports
        if not (reading.skip_invalid and report.is_read_through)
        for fault in report.faults
    ]
    if fatal:
        raise Faults(fatal)
    has_trees = {report.path: _has_trees(report.sentences) for report in reports}
    for index, report in enumerate(reports):
        own_part = paths[:train_count] if index < train_count else paths[train_count:]
        for other, shared in report.shared.items():
            # Trees and entities over one text repeat nothing.
            if other not in own_part or has_trees[other] == has_trees[report.path]:
                logger.warning("%s: %d sentences are also in %s", report.path, len(shared), other)
    return [
        list(sound_sentences([*report.faults, *report.sentences], report.path, skip=True))
        for report in reports
    ]


def _has_trees(sentences: list[Sentence]) -> bool:
    return any(word.head is not None for word in words_of(sentences))


def _kind(sentences: list[Sentence], path: Path) -> Kind:
    if _has_trees(sentences):
        return "treebank"
    # spaCy's converter gives NER data tags too, if only a dash.
    if any(word.entity for word in words_of(sentences)):
        for word in words_of(sentences):
            word.upos = word.xpos = None
        return "entities"
    if any(word.upos or word.xpos for word in words_of(sentences)):
        return "treebank"
    raise InputError("the file has no tags, heads or entities", path, 1)


def _settle_features(sentences: list[Sentence], path: Path) -> None:
    """In a file with features, a tagged word without any has none, rather than unknown ones."""
    words = list(words_of(sentences))
    odd = [word for word in words if word.features and ordered_features(word.features) is None]
    if odd:
        message = "%s:%s: %d words have features that are not Name=Value, and are not learned"
        logger.warning(message, path, odd[0].line, len(odd))
    has_features = sum(bool(word.features) for word in words) > len(odd)
    for word in words:
        is_empty = has_features and word.features is None and (word.upos or word.xpos)
        word.features = "" if is_empty else ordered_features(word.features)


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
    English ones, and those for the code that starts the file's name.
    """
    candidates = filter(has_rules, [language_of_file(path) or "xx", "xx", "en"])
    nlp = spacy.blank("xx")

    def matches(code: str) -> int:
        tokenizer = build_tokenizer(code)(nlp)
        return sum(
            [token.text for token in tokenizer(each.text)]
            == [token.form for token in each.tokens()]
            for each in sentences[:_SENTENCES_FOR_RULES]
        )

    return max(dict.fromkeys(candidates), key=matches)
