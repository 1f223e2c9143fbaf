"""The options of ``annotate``, and what they leave of a file's own annotation."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ..corpus.data_file import DataFile
from ..corpus.language_codes import checked_code
from ..corpus.reading import DEFAULT_READING, Reading
from ..corpus.sentence import Sentence
from ..errors import InputError
from ..layers import all_columns
from ..layers.trees import MOST_TREES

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

    def __post_init__(self) -> None:
        is_standard = set(self.columns) == set(STANDARD_COLUMNS)
        object.__setattr__(self, "columns", tuple(COLUMNS if is_standard else self.columns))
        if self.processes < 1:
            raise InputError("--processes must be at least 1")
        if self.lang is not None:
            checked_code(self.lang)
        if any(each is not None and each < 1 for each in (self.nbest, self.least_sure)):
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
    def is_constrained(self) -> bool:
        """Heads filled in must also fit the relations that stay, and the other way round.

        A graph must fit both.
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


def blank(sentence: Sentence, columns: Collection[str]) -> None:
    for column in columns:
        for word in sentence.words:
            word.set(COLUMNS[column].attribute, None)
