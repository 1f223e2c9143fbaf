"""The options of ``annotate``, and checking a file against them before any work is done."""

import logging
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from spacy.language import Language

from ...corpus.conllu import STANDARD
from ...corpus.data_file import DataFile
from ...corpus.language_codes import checked_code
from ...corpus.raw_text import Text, read_texts
from ...corpus.reading import DEFAULT_READING, Faults, Reading, in_sentence
from ...corpus.sentence import LONGEST_SENTENCE, Sentence, find_arc_fault
from ...corpus.spelling import composed
from ...corpus.tables import Table
from ...errors import InputError
from ...pipeline.head import HeadPipe
from ...pipeline.layers import all_columns
from ...pipeline.layers.trees import MOST_TREES
from ..prediction import Request

logger = logging.getLogger(__name__)

_LONGEST_MEAN_WORD = 500
COLUMNS = {column.name: column for column in all_columns()}
STANDARD_COLUMNS = "lemma", "upos", "xpos", "feats", "head", "deprel", "ner"
"""The default. Together, these names stand for the columns of every layer."""


@dataclass(frozen=True)
class AnnotationOptions:
    """The options of ``spacy-lbag annotate``."""

    confidence: bool = False
    nbest: int | None = None
    least_sure: int | None = None
    keep: bool = False
    decoder: str | None = None
    columns: Collection[str] = STANDARD_COLUMNS
    reading: Reading = DEFAULT_READING
    lang: str | None = None
    processes: int = 1
    text_column: str | None = None
    id_column: str | None = None

    def __post_init__(self) -> None:
        is_standard = set(self.columns) == set(STANDARD_COLUMNS)
        object.__setattr__(self, "columns", tuple(COLUMNS if is_standard else self.columns))
        if self.processes < 1:
            raise InputError("--processes must be at least 1")
        if self.lang is not None:
            checked_code(self.lang)
        if any(count is not None and count < 1 for count in (self.nbest, self.least_sure)):
            raise InputError("--nbest and --least-sure must be at least 1")
        if (self.nbest or 0) > MOST_TREES:
            raise InputError(f"--nbest may be at most {MOST_TREES:,}")
        if self.nbest and self.decoder == "greedy":
            raise InputError("--nbest lists trees, so it cannot go with --decoder greedy")
        if not self.columns or not set(self.columns) <= set(COLUMNS):
            raise InputError(f"--columns takes some of {', '.join(COLUMNS)}")
        if self.nbest and "head" not in self.columns:
            raise InputError("--nbest lists trees, so --columns must include head")

    @property
    def request(self) -> Request:
        return Request(
            nbest=self.nbest,
            is_greedy=self.decoder == "greedy",
            has_probabilities=self.confidence or bool(self.least_sure),
            has_estimates=bool(self.least_sure),
            shows_tags=True,
        )

    @property
    def is_constrained(self) -> bool:
        """Whether the predictions must fit annotation that stays in the file.

        That is so under ``keep``, when only one of heads and relations is replaced, and when
        enhanced graphs are predicted for the file's own trees.
        """
        is_on_their_tree = "deps" in self.columns and "head" not in self.columns
        return (
            self.keep or is_on_their_tree or ("head" in self.columns) != ("deprel" in self.columns)
        )


def given_sentences(file: DataFile, options: AnnotationOptions) -> Iterator[Sentence]:
    """Yield the file's sentences, without the annotation that is to be replaced."""
    for sentence in file.sentences(check_trees=False, noted_entities=options.keep):
        sentence.language = "" if options.lang else sentence.language
        if not options.keep:
            blank(sentence, options.columns)
        yield sentence


def given_texts(file: DataFile, table: Table | None) -> Iterator[Text]:
    return table.texts(file.text_format) if table else read_texts(file)


def blank(sentence: Sentence, columns: Collection[str]) -> None:
    """Remove these columns' annotation from the sentence."""
    for column in columns:
        for word in sentence.words:
            word.set(COLUMNS[column].attribute, None)


def check_file(
    nlp: Language, file: DataFile, table: Table | None, options: AnnotationOptions
) -> int:
    """Count the file's texts or sentences, and raise for any fault that would stop the job."""
    if file.kind == "text":
        if options.keep:
            raise InputError("--keep needs CoNLL-U or a NER file, but this is text", file.path, 1)
        return _check_texts(nlp, file, table)
    if file.fields:
        _check_fields(file, options)
    finds_entities = any("doc.ents" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names)
    if file.kind == "entities" and not finds_entities:
        cause = "this is a NER file, but the pipeline has no entity recogniser"
        raise InputError(cause, file.path, 1)
    pipes = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, HeadPipe)]
    faults, count = [], 0
    for sentence in given_sentences(file, options):
        count += 1
        if options.is_constrained:
            found = (pipe.find_fault(sentence) for pipe in pipes)
            if fault := find_arc_fault(sentence.words) or next(filter(None, found), None):
                line = sentence.words[fault[0]].line
                faults.append(in_sentence(InputError(fault[1], file.path, line), sentence.name))
    if faults:
        raise Faults(faults)
    return count


def _check_texts(nlp: Language, file: DataFile, table: Table | None) -> int:
    decomposed = count = 0
    for text in given_texts(file, table):
        count += 1
        decomposed += composed(text.content) != text.content
        if file.text_format in ("sentences", "tokens") and len(text.content) > LONGEST_SENTENCE:
            content = text.content[: nlp.max_length]
            words = content.split() if file.text_format == "tokens" else nlp.make_doc(content)
            if max(len(words), len(text.content) // _LONGEST_MEAN_WORD) > LONGEST_SENTENCE:
                cause = f"a sentence may have {LONGEST_SENTENCE:,} words; say --format paragraphs"
                raise InputError(cause, file.path, text.line)
    if decomposed:
        message = "%s: %d paragraphs are written in Unicode's form NFC, which CoNLL-U requires"
        logger.warning(message, file.path, decomposed)
    return count


def _check_fields(file: DataFile, options: AnnotationOptions) -> None:
    """Check the options against a file that declares its columns, as CoNLL-U Plus does."""
    assert file.fields is not None
    wanted = {name.upper() if name.upper() in STANDARD else "MISC" for name in options.columns}
    if options.confidence and "MISC" not in file.fields.names:
        raise InputError("--confidence needs the column MISC", file.path, file.fields.line)
    if lacking := sorted(wanted - set(file.fields.names)):
        logger.warning("%s: the file has no column for %s", file.path, ", ".join(lacking))
