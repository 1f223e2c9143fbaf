"""Telling the kinds of input file apart, by their content."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from ..errors import InputError
from .entity_file import Columns, find_columns, read_entity_file, rewrite_entity_file
from .lines import is_named, read_lines
from .sentence import LONGEST_SENTENCE, Sentence
from .treebank import read_treebank, rewrite_treebank

_SAMPLED_LINES = 2000
_NOT_ANNOTATED = (
    "expected CoNLL-U (10 tab-separated columns) or a NER file "
    "(one token a line, with a tag such as O or B-PER)"
)


@dataclass(frozen=True)
class DataFile:
    path: Path
    kind: Literal["treebank", "entities", "text"]
    columns: Columns | None = None

    @classmethod
    def inspect(cls, path: Path) -> "DataFile":
        """Look at a file's first lines. A missing or empty file is an error."""
        sample = list(
            islice((line for _, line in read_lines(path) if line.strip()), _SAMPLED_LINES)
        )
        if not sample:
            raise InputError("the file is empty", path, 1)
        rows = [line for line in sample if not line.startswith(("#", "-DOCSTART-"))]
        if 2 * sum(map(_resembles_conllu, rows)) > len(rows):
            return cls(path, "treebank")
        if columns := find_columns(rows, path):
            return cls(path, "entities", columns)
        if is_named(path, ".conll", ".iob", ".iob2", ".bio"):
            raise InputError(_NOT_ANNOTATED, path, 1)
        return cls(path, "treebank" if is_named(path, ".conllu") else "text")

    def sentences(self, *, check_trees: bool = True) -> Iterator[Sentence]:
        """Yield the sentences of an annotated file. Having none is an error."""
        if self.kind == "text":
            raise InputError(_NOT_ANNOTATED, self.path, 1)
        sentences = (
            read_entity_file(self.path, self.columns)
            if self.columns
            else read_treebank(self.path, check_trees=check_trees)
        )
        first = next(sentences, None)
        if first is None:
            raise InputError("the file holds no sentences", self.path, 1)
        for sentence in chain([first], sentences):
            if len(sentence) > LONGEST_SENTENCE:
                raise InputError(
                    f"this sentence has {len(sentence):,} words, and the limit is "
                    f"{LONGEST_SENTENCE:,}; are the blank lines between sentences missing?",
                    self.path,
                    sentence.words[0].line,
                )
            yield sentence

    def rewrite(self, sentences: Iterable[Sentence]) -> Iterator[str]:
        """Yield the file's lines, with the annotation of the sentences read from it."""
        if self.columns:
            return rewrite_entity_file(self.path, self.columns, sentences)
        return rewrite_treebank(self.path, sentences)


def _resembles_conllu(line: str) -> bool:
    """Be generous, so that a broken treebank gets the treebank reader's exact message."""
    if not line[0].isdigit():
        return False
    cells = line.split()
    return line.count("\t") >= 6 or (len(cells) == 10 and (cells[6].isdigit() or cells[6] == "_"))
