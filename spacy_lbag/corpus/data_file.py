"""Telling the kinds of input file apart, by their content."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Literal, NamedTuple

from ..errors import InputError
from .entity_file import Columns, find_columns, read_entity_file, rewrite_tags
from .lines import Line, is_named, read_lines
from .sentence import LONGEST_SENTENCE, Sentence
from .treebank import read_treebank, rewrite_sentence

_SAMPLED_LINES = 2000
_NOT_ANNOTATED = (
    "expected CoNLL-U (10 tab-separated columns) or a NER file "
    "(one token a line, with a tag such as O or B-PER)"
)


class Passage(NamedTuple):
    """A sentence's place in its file, with one or more annotations of it."""

    gap: str  # the text since the previous sentence
    lines: list[Line]
    versions: Sequence[Sentence]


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

    def sentences(
        self, *, check_trees: bool = True, noted_entities: bool = False
    ) -> Iterator[Sentence]:
        """Yield the sentences of an annotated file. Having none is an error.

        With ``noted_entities``, a treebank's words take the entity tags in their MISC column.
        """
        if self.kind == "text":
            raise InputError(_NOT_ANNOTATED, self.path, 1)
        sentences = (
            read_entity_file(self.path, self.columns)
            if self.columns
            else read_treebank(self.path, check_trees=check_trees, noted_entities=noted_entities)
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

    def passages(self, results: Iterable[Sequence[Sentence]]) -> Iterator[Passage]:
        """Pair each sentence's versions with its lines. The last passage is the file's tail."""
        lines, next_number = read_lines(self.path), 1
        for versions in results:
            own = versions[0].lines
            gap = self._join(islice(lines, own.start - next_number))
            yield Passage(gap, list(islice(lines, len(own))), versions)
            next_number = own.stop
        yield Passage(self._join(lines) or "\n" * (self.kind == "treebank"), [], [])

    def rewrite(self, passage: Passage) -> str:
        """Return the passage's lines once for each version, with blank lines between."""
        if self.columns:
            texts = (rewrite_tags(passage.lines, each, self.columns) for each in passage.versions)
            return "\n".join(texts)
        return "\n".join(
            rewrite_sentence(passage.lines, version, repeat_suffix(rank))
            for rank, version in enumerate(passage.versions)
        )

    def _join(self, lines: Iterable[Line]) -> str:
        return "".join(f"{line}\n" if line.strip() or self.columns else "\n" for _, line in lines)


def repeat_suffix(rank: int) -> str:
    """Return what keeps a sentence's id unique in its version with this rank, from 0."""
    return f"-tree{rank + 1}" if rank else ""


def _resembles_conllu(line: str) -> bool:
    """Be generous, so that a broken treebank gets the treebank reader's exact message."""
    if not line[0].isdigit():
        return False
    cells = line.split()
    return line.count("\t") >= 6 or (len(cells) == 10 and (cells[6].isdigit() or cells[6] == "_"))
