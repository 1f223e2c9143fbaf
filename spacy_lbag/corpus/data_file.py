"""Telling the kinds of input file apart, by their content."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from ..errors import InputError
from .entity_columns import Columns, find_columns
from .entity_file import rewrite_tags, scan_entity_file
from .faults import Scan, in_sentence, sound_sentences
from .lines import Line, NotUnicodeError, is_named, read_lines
from .reading import DEFAULT_READING, Reading
from .sentence import LONGEST_SENTENCE, Sentence
from .spreadsheet import as_plain_lines, has_quoting
from .treebank import rewrite_sentence, scan_treebank

logger = logging.getLogger(__name__)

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
    kind: Literal["treebank", "entities", "text"] = "text"
    columns: Columns | None = None
    reading: Reading = DEFAULT_READING
    encoding: str = "utf-8"
    spreadsheet_separator: str | None = None

    @classmethod
    def inspect(cls, path: Path, reading: Reading = DEFAULT_READING) -> "DataFile":
        """Look at a file's first lines. A missing or empty file is an error."""
        file = cls(path, reading=reading, encoding=_encoding_of(path, reading))
        sample = file._sample()
        if not sample:
            raise InputError("the file is empty", path, 1)
        if 2 * sum("\t" in line for line in sample) > len(sample) and has_quoting(file.lines()):
            separators = ["\t", None]
        else:
            separators = [None, ",", ";"]
        for separator in separators:
            if found := replace(file, spreadsheet_separator=separator)._as_annotated():
                if separator:
                    logger.warning("%s: read as a spreadsheet's export, without its quoting", path)
                return found
        if is_named(path, ".conll", ".iob", ".iob2", ".bio"):
            raise InputError(_NOT_ANNOTATED, path, 1)
        return replace(file, kind="treebank") if is_named(path, ".conllu") else file

    def _sample(self) -> list[str]:
        return list(islice((line for _, line in self.lines() if line.strip()), _SAMPLED_LINES))

    def _as_annotated(self) -> "DataFile | None":
        try:
            rows = [line for line in self._sample() if not line.startswith(("#", "-DOCSTART-"))]
        except InputError:
            return None  # Its quotation marks are no spreadsheet's.
        if self.spreadsheet_separator in (",", ";") and not all("\t" in row for row in rows[:20]):
            return None
        if 2 * sum(map(self._resembles_conllu, rows)) > len(rows):
            return replace(self, kind="treebank")
        columns = find_columns(rows, self.path, self.reading)
        return columns and replace(self, kind="entities", columns=columns)

    def _resembles_conllu(self, line: str) -> bool:
        """Be generous, so that a broken treebank gets the treebank reader's exact message."""
        if not line[0].isdigit():
            return False
        cells = line.split()
        has_columns = len(cells) == 10 and (cells[6].isdigit() or cells[6] == "_")
        return has_columns or line.count("\t") >= (9 if self.spreadsheet_separator else 6)

    def lines(self) -> Iterator[Line]:
        """Yield the lines, as they would be had no spreadsheet saved them."""
        lines = read_lines(self.path, self.encoding)
        if self.spreadsheet_separator:
            return as_plain_lines(lines, self.spreadsheet_separator, self.path)
        return lines

    def scan(self, *, check_trees: bool = True, noted_entities: bool = False) -> Scan:
        """Yield the sentences of an annotated file, or their faults. Having none is an error.

        With ``noted_entities``, a treebank's words take the entity tags in their MISC column.
        """
        if self.kind == "text":
            raise InputError(_NOT_ANNOTATED, self.path, 1)
        if self.columns:
            items = scan_entity_file(self.lines(), self.path, self.columns, self.reading.labels)
        else:
            items = scan_treebank(
                self.lines(), self.path, check_trees=check_trees, noted_entities=noted_entities
            )
        item = None
        for item in items:
            if isinstance(item, Sentence) and len(item) > LONGEST_SENTENCE:
                cause = (
                    f"this sentence has {len(item):,} words, and the limit is "
                    f"{LONGEST_SENTENCE:,}; are the blank lines between sentences missing?"
                )
                yield in_sentence(InputError(cause, self.path, item.words[0].line), item.name)
            else:
                yield item
        if item is None:
            raise InputError("the file holds no sentences", self.path, 1)

    def sentences(
        self, *, check_trees: bool = True, noted_entities: bool = False
    ) -> Iterator[Sentence]:
        """Yield the sound sentences of :meth:`scan`. Faults are raised together, or skipped."""
        scan = self.scan(check_trees=check_trees, noted_entities=noted_entities)
        return sound_sentences(scan, self.path, self.reading.skip_invalid)

    def passages(self, results: Iterable[Sequence[Sentence]]) -> Iterator[Passage]:
        """Pair each sentence's versions with its lines. The last passage is the file's tail."""
        lines, next_number = self.lines(), 1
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


def _encoding_of(path: Path, reading: Reading) -> str:
    """A command's files may differ, so the user's encoding is for those that are not Unicode."""
    if reading.encoding:
        try:
            deque(read_lines(path), maxlen=0)
        except NotUnicodeError:
            return reading.encoding
    return "utf-8"
