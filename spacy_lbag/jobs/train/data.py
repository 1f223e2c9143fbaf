"""Reading and checking the annotated data for ``train``, before any time is spent on it."""

import logging
import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import spacy
from spacy.language import Language

from ...corpus.entities import infer_marked_types
from ...corpus.reading import Faults, Reading, sound_sentences
from ...corpus.sentence import INNER, Sentence, Word, by_language, ordered_features
from ...doc.tokenizer import build_tokenizer, has_rules
from ...errors import InputError
from ...pipeline.layer import Kind
from ...progress import activity
from ...runtime.trees import ROOT_LABEL
from ...training.tasks import MOST_LABELS, too_many_labels, words_of
from ..check import check
from ..fingerprints import Fingerprints, uncorrected
from .languages import identified_language, language_of_file, languages_of, mark_languages

logger = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 1000
_SENTENCES_FOR_RULES = 300
_KIND_NAMES = {"treebank": "a treebank", "entities": "a NER file"}


@dataclass(frozen=True)
class TrainingData:
    """The training and dev sentences, by their kind of annotation. The treebank comes first."""

    train: dict[Kind, list[Sentence]]
    dev: dict[Kind, list[Sentence]]
    dev_paths: dict[Kind, Path]
    """A file that each kind's dev sentences come from, to be named in messages."""
    held_out: list[Sentence] = field(default_factory=list)
    """The treebank's dev sentences, if they were held out from the training files."""

    @property
    def segmented(self) -> list[Sentence]:
        """The sentences whose tokenization the pipeline is to follow."""
        first_kind = next(iter(self.train.values()))
        return [sentence for sentence in first_kind if not sentence.auxiliary_source]

    @property
    def main_treebank(self) -> list[Sentence]:
        """The treebank's training sentences without the auxiliary ones. There may be none."""
        return self.segmented if "treebank" in self.train else []

    def guess_language(self, source: Language, path: Path) -> bool:
        """Name the treebank's language, if it has none and the source knows several.

        The source's identifier decides, or else the name of ``path``. Return False if neither can.
        """
        treebank = [*self.train.get("treebank", ()), *self.dev.get("treebank", ())]
        unnamed = by_language(treebank).get("")
        if len(languages_of(source)) < 2 or unnamed is None:
            return True
        language = identified_language(source, unnamed, path)
        if language is None:
            return False
        message = "%s: its language is taken to be %s; say --lang if it is not"
        logger.warning(message, path, language)
        self.name_language(language)
        return True

    def name_language(self, language: str) -> None:
        """Give this language to every sentence that has none."""
        for sentence in chain(*self.train.values(), *self.dev.values()):
            sentence.language = sentence.language or language


class _Part(NamedTuple):
    """A file's sentences with one kind of annotation."""

    path: Path
    role: str
    """``train``, ``auxiliary`` or ``dev``."""
    kind: Kind
    sentences: list[Sentence]


@activity("Reading the annotated data")
def load_training_data(
    train_paths: Sequence[Path],
    dev_paths: Sequence[Path],
    reading: Reading,
    auxiliary: Sequence[Path] = (),
    lang: str | None = None,
    seen: Fingerprints | None = None,
    known_languages: Collection[str] = (),
) -> TrainingData:
    """Read and check the files, and divide their sentences into training and dev data.

    For a kind of annotation without a dev file, a fixed tenth of the training sentences is held
    out. ``seen`` has the sentences that earlier rounds learned, and is None in a first round.
    A later round scores none of those, and where two files have versions of one sentence, it
    learns that of the later file.
    """
    roles = ["train"] * len(train_paths) + ["auxiliary"] * len(auxiliary) + ["dev"] * len(dev_paths)
    train_paths = [*train_paths, *auxiliary]
    paths = [*train_paths, *dev_paths]
    parts: list[_Part] = []
    labels: dict[str, set[str]] = {name: set() for name in MOST_LABELS}
    contents = _read_checked(paths, len(train_paths), reading)
    for path, role, sentences in zip(paths, roles, contents, strict=True):
        taught = {part.kind for part in parts if part.role == "train"}
        kinds = _by_kind(sentences, path)
        if role != "train" and taught.isdisjoint(kinds):
            found, expected = _KIND_NAMES[next(iter(kinds))], _KIND_NAMES[parts[0].kind]
            raise InputError(f"this is {found}, but {paths[0]} is {expected}", path, 1)
        _rename_roots(sentences, path)
        _settle_features(sentences, path)
        for kind, annotated in kinds.items():
            if role != "train" and kind not in taught:
                continue
            parts.append(_Part(path, role, kind, annotated))
            if role != "dev":
                _count_labels(annotated, path, labels)
            if role == "auxiliary":
                for sentence in annotated:
                    sentence.auxiliary_source = _short_name(path)
    by_file: dict[Path, list[Sentence]] = {}
    for part in parts:
        by_file.setdefault(part.path, []).extend(part.sentences)
    mark_languages(by_file, train_paths, lang, known_languages)
    infer_marked_types({part.path: part.sentences for part in parts if part.kind == "entities"})
    if seen is None:
        _require_words_outside_entities(parts)
    return _divided(parts, seen)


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
            [token.text for token in tokenizer(sentence.text)]
            == [token.form for token in sentence.tokens()]
            for sentence in sentences[:_SENTENCES_FOR_RULES]
        )

    return max(dict.fromkeys(candidates), key=matches)


def _require_words_outside_entities(parts: list[_Part]) -> None:
    """Refuse data with only confirmed spans, from which a new recogniser learns to mark all."""
    taught = [part for part in parts if part.kind == "entities" and part.role != "dev"]
    tags = {word.entity for part in taught for word in words_of(part.sentences)}
    if None in tags and "O" not in tags:
        cause = (
            "no word is known to lie outside an entity, so a new recogniser would mark them all; "
            "add some fully annotated texts, or start from a trained pipeline with --encoder"
        )
        raise InputError(cause, taught[0].path, 1)


def _divided(parts: list[_Part], seen: Fingerprints | None) -> TrainingData:
    data = TrainingData({}, {}, {}, [])
    for kind in sorted({part.kind for part in parts}, reverse=True):
        of_kind = [part for part in parts if part.kind == kind]
        train = [*chain(*(part.sentences for part in of_kind if part.role != "dev"))]
        dev = [*chain(*(part.sentences for part in of_kind if part.role == "dev"))]
        path = of_kind[-1].path
        if seen is not None:
            files = {part.path: part.sentences for part in of_kind if part.role == "train"}
            train = _without_corrected(train, files)
        if dev:
            dev = _unseen(dev, kind, seen or Fingerprints(), path)
        else:
            train, dev = _hold_out(train, kind, seen or Fingerprints(), path)
            if kind == "treebank":
                data.held_out.extend(dev)
        data.train[kind] = train
        if dev:
            data.dev[kind], data.dev_paths[kind] = dev, path
    return data


def _without_corrected(
    sentences: list[Sentence], files: dict[Path, list[Sentence]]
) -> list[Sentence]:
    """Drop the sentences of which a later file has another version."""
    dropped: set[int] = set()
    for number, (path, earlier) in enumerate([*files.items()][:-1], 1):
        # Comparing each of many languages' files with all later ones would take minutes.
        languages = {sentence.language for sentence in earlier}
        later = chain(*[*files.values()][number:])
        kept = uncorrected(earlier, [other for other in later if other.language in languages])
        if count := len(earlier) - len(kept):
            logger.warning("%s: %d sentences give way to a later file's versions", path, count)
            dropped |= {*map(id, earlier)} - {*map(id, kept)}
    return [sentence for sentence in sentences if id(sentence) not in dropped]


def _unseen(
    sentences: list[Sentence], kind: Kind, seen: Fingerprints, path: Path
) -> list[Sentence]:
    unseen = [sentence for sentence in sentences if not seen.has(sentence, kind)]
    if count := len(sentences) - len(unseen):
        message = "%s: %d of the %d sentences are not scored, since an earlier round learned them"
        logger.warning(message, path, count, len(sentences))
    return unseen


def _count_labels(sentences: list[Sentence], path: Path, labels: dict[str, set[str]]) -> None:
    """Add the sentences' labels to each column's set, and refuse a set that grows too large."""
    for word in words_of(sentences):
        for name, (plural, limit) in MOST_LABELS.items():
            label = getattr(word, name) or ""
            if name == "entity":
                label = label[2:]  # The type follows a prefix such as `B-`.
            if label:
                labels[name].add(label)
                if len(labels[name]) > limit:
                    raise InputError(too_many_labels(plural, limit), path, word.line)


def _short_name(path: Path) -> str:
    """Give ``fi_ftb`` for ``fi_ftb.conllu`` and ``fi_ftb/train`` for ``fi_ftb/train.conllu``."""
    stem = path.name.partition(".")[0]
    return f"{path.parent.name}/{stem}" if stem in ("train", "dev") else stem or path.name


def _hold_out(
    sentences: list[Sentence], kind: Kind, seen: Fingerprints, path: Path
) -> tuple[list[Sentence], list[Sentence]]:
    """Return the sentences to train on, and the new ones that are held out to score on."""
    new = [index for index, sentence in enumerate(sentences) if not seen.has(sentence, kind)]
    if len(new) < 2 and seen.checksums:
        logger.warning("%s: too few sentences are new to score on any; give --dev", path)
        return sentences, []
    if len(new) < 2:
        raise InputError("one sentence is too few to hold any out; give --dev", path, 1)
    count = min(max(1, round(len(new) * _HELD_OUT_SHARE)), _MOST_HELD_OUT)
    message = "No --dev file for %s: holding out %d of the %d %s sentences"
    logger.warning(
        message, path, count, len(new), "training" if len(new) == len(sentences) else "new"
    )
    main = [index for index in new if not sentences[index].auxiliary_source]
    held = set(random.Random(0).sample(main, min(count, len(main), max(1, len(main) // 2))))
    # The order stays, since it shows which sentences follow which.
    kept = [sentence for index, sentence in enumerate(sentences) if index not in held]
    return kept, [sentences[index] for index in sorted(held)]


def _read_checked(
    paths: Sequence[Path], train_count: int, reading: Reading
) -> list[list[Sentence]]:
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
    has_trees = {report.path: _has_trees(report.sentences) for report in reports}
    for index, report in enumerate(reports):
        same_role = paths[:train_count] if index < train_count else paths[train_count:]
        for other, shared in report.shared.items():
            # Trees and entities over one text repeat nothing.
            if other not in same_role or has_trees[other] == has_trees[report.path]:
                logger.warning("%s: %d sentences are also in %s", report.path, len(shared), other)
    return [
        list(sound_sentences([*report.faults, *report.sentences], report.path, skip=True))
        for report in reports
    ]


def _has_trees(sentences: list[Sentence]) -> bool:
    return any(word.head is not None for word in words_of(sentences))


def _by_kind(sentences: list[Sentence], path: Path) -> dict[Kind, list[Sentence]]:
    """Return a file's sentences by kind. A treebank with entities in MISC is a NER file too."""
    if any("NER=" in (word.misc or "") and word.entity for word in words_of(sentences)):
        entities = [
            replace(sentence, words=[*map(_as_entity_word, sentence.words)])
            for sentence in sentences
        ]
        for word in words_of(sentences):
            word.entity = None
        if not any(word.upos or word.xpos or word.head is not None for word in words_of(sentences)):
            return {"entities": entities}
        logger.info("%s: the entities in MISC are learned too", path)
        return {"treebank": sentences, "entities": entities}
    return {_kind(sentences, path): sentences}


def _as_entity_word(word: Word) -> Word:
    copy = Word(word.form, word.space_after, entity=word.entity, line=word.line)
    copy.set(INNER, word.get(INNER))
    return copy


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
    """Put each word's features in order, and drop those that are malformed.

    In a file with features, a tagged word without any is known to have none.
    """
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
    """Label every root arc ``root``, as the parser does, so that this counts as no error."""
    roots = [word for word in words_of(sentences) if word.head == 0]
    if others := [word for word in roots if word.relation not in (None, ROOT_LABEL)]:
        message = "%s: %d root relations such as %r are read as 'root'"
        logger.warning(message, path, len(others), others[0].relation)
    for word in others:
        word.relation = ROOT_LABEL
