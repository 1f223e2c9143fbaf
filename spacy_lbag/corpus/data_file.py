"""An input file of a known format, from which sentences or texts are read."""

import logging
import random
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from ..errors import InputError
from .conllu import Fields, rewrite_sentence, scan_treebank
from .entities import stated_types, stating_types
from .lines import Line, NotUnicodeError, as_plain_lines, has_quoting, read_lines
from .ner import relabelled, rewrite_tags, scan_entity_file
from .ner_columns import Columns, find_columns
from .reading import (
    COLUMNS,
    DEFAULT_READING,
    OTHER,
    TEXT,
    TEXT_FORMATS,
    Reading,
    Scan,
    format_by_name,
    in_sentence,
    refuse_exports,
    refuse_other,
    sound_sentences,
    text_format,
)
from .sentence import LONGEST_SENTENCE, Sentence

logger = logging.getLogger(__name__)

_SAMPLED_LINES = 2000
_JSON = "json", "jsonl"
_LONGEST_ROW = 20_000
_IDENTIFIER = re.compile(r"\d+([-.]\d+)?")
_NOT_ANNOTATED = (
    "expected CoNLL-U (10 tab-separated columns) or a NER file "
    "(one token a line, with a tag such as O or B-PER)"
)


class EmptyFileError(InputError):
    """A file has no content. Among the files of a folder, that is no reason to stop."""


class Passage(NamedTuple):
    """A sentence's place in its file, with one or more annotations of it."""

    gap: str  # the text since the previous sentence
    lines: list[Line]
    versions: Sequence[Sentence]


@dataclass(frozen=True)
class DataFile:
    """An input file with its format and layout, which :meth:`inspect` works out."""

    path: Path
    kind: Literal["treebank", "entities", "text", "spans"] = "text"
    columns: Columns | None = None
    reading: Reading = DEFAULT_READING
    encoding: str = "utf-8"
    spreadsheet_separator: str | None = None
    fields: Fields | None = None
    text_format: str = TEXT

    @classmethod
    def inspect(
        cls, path: Path, reading: Reading = DEFAULT_READING, *, is_annotated: bool = False
    ) -> "DataFile":
        """Work out a file's format. ``is_annotated`` rules out text. An empty file is an error."""
        if is_annotated and reading.format in TEXT_FORMATS:
            reading = replace(reading, format=None)  # It is meant for the job's raw text.
        named = reading.format or format_by_name(path)
        if named in (OTHER, "spacy") and path.is_file():
            raise refuse_other(path)
        file = cls(path, reading=reading, encoding=encoding_of(path, reading))
        if not (sample := [line for _, line in file._sample() if line.strip()]):
            raise EmptyFileError("the file is empty", path, 1)
        if reading.format in TEXT_FORMATS or named == "jsonl":
            return replace(file, kind="spans" if is_annotated else "text", text_format=str(named))
        if not reading.format:
            refuse_exports(sample[0], path)
        is_annotated |= named in ("conllu", "ner", COLUMNS)
        if named != "json" and (found := file._as_annotated(sample, is_annotated, named)):
            return found
        if named == "conllu":
            return replace(file, kind="treebank")
        is_doubted = is_annotated and named != "json"
        found_format = text_format(sample, TEXT if is_doubted else named, path)
        if is_annotated and found_format in _JSON and named not in ("ner", COLUMNS):
            return replace(file, kind="spans", text_format=found_format)
        if is_annotated:
            hint = "; for text, name its --format" if named == COLUMNS else ""
            raise InputError(_NOT_ANNOTATED + hint, path, 1)
        return replace(file, text_format=found_format)

    def _sample(self) -> list[Line]:
        lines = ((number, line) for number, line in self._source_lines() if line.strip())
        return list(islice(lines, _SAMPLED_LINES))

    def _as_annotated(
        self, sample: list[str], is_annotated: bool, named: str | None
    ) -> "DataFile | None":
        """Try each separator. Under any but the right one, rows have no tags in a column."""
        has_tabs = 2 * sum("\t" in line for line in sample) > len(sample)
        if not has_tabs and max(map(len, sample)) >= _LONGEST_ROW:
            return None
        separators = ["\t" if has_quoting(self.lines()) else None] if has_tabs else [",", ";", None]
        for separator in separators:
            file = replace(self, spreadsheet_separator=separator)
            try:
                lines = file._sample()
            except InputError:
                continue  # Its quotation marks are no spreadsheet's.
            if found := file._as_rows(lines, is_annotated, named):
                if separator:
                    logger.warning(
                        "%s: read as a spreadsheet's export, less its quoting", self.path
                    )
                return found
        return None

    def _as_rows(
        self, lines: list[Line], is_annotated: bool, named: str | None
    ) -> "DataFile | None":
        rows = [line for _, line in lines if not line.startswith(("#", "-DOCSTART-"))]
        if self.spreadsheet_separator and 2 * sum("\t" in row for row in rows) <= len(rows):
            return None
        if self.reading.format != "ner":
            first = next((line for line in lines if stated_types([line]) is None), None)
            if first and (fields := Fields.named_in(*first)):
                return replace(self, kind="treebank", fields=fields)
            if _are_treebank_rows(rows, 10):
                return replace(self, kind="treebank")
        if self.reading.format != "conllu":
            columns = find_columns(lines, self.path, self.reading, is_annotated)
            if columns and (is_annotated or columns.is_certain):
                return replace(self, kind="entities", columns=columns)
            if columns and named is None:
                cause = "this may be a NER file or text; say --format ner or --format paragraphs"
                raise InputError(cause, self.path, 1)
        # A broken treebank gets the treebank reader's exact message.
        is_broken = named != "ner" and _are_treebank_rows(rows, 7)
        return replace(self, kind="treebank") if is_broken else None

    def _source_lines(self) -> Iterator[Line]:
        """Yield the lines without a spreadsheet's quoting, but in the file's own columns."""
        lines = read_lines(self.path, self.encoding)
        if self.spreadsheet_separator:
            return as_plain_lines(lines, self.spreadsheet_separator, self.path)
        return lines

    def lines(self) -> Iterator[Line]:
        """Yield the lines as a plain file has them: unquoted, and with a blank for any header."""
        lines, fields = self._source_lines(), self.fields
        if header := self._header_line:
            lines = ((number, "" if number == header else line) for number, line in lines)
        return ((number, fields.standard(line)) for number, line in lines) if fields else lines

    @property
    def _header_line(self) -> int:
        layout = self.fields or self.columns
        return layout.line if layout else 0

    def scan(self, *, check_trees: bool = True, noted_entities: bool = False) -> Scan:
        """Yield the sentences of an annotated file, or their faults. Having none is an error.

        With ``noted_entities``, a treebank's words take the entity tags in their MISC column.
        """
        if self.kind in ("text", "spans"):
            raise InputError(_NOT_ANNOTATED, self.path, 1)
        if self.columns:
            items = scan_entity_file(self.lines(), self.path, self.columns, self.reading.labels)
        else:
            if self.fields:
                self.fields.check(self._source_lines(), self.path)
            items = scan_treebank(
                self.lines(), self.path, check_trees=check_trees, noted_entities=noted_entities
            )
            items = relabelled(items, self.path, self.reading.labels) if noted_entities else items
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

    @property
    def header(self) -> str:
        """The lines that must open any file with some of these sentences."""
        lines = list(islice(self._source_lines(), self._header_line))
        if self.fields:
            return self.fields.declaration + self._join(line for line in lines[:-1] if line[1])
        return self._join(lines)

    def passages(self, results: Iterable[Sequence[Sentence]]) -> Iterator[Passage]:
        """Pair each sentence's versions with its lines. The last passage is the file's tail.

        They start after the header.
        """
        next_number = 1 + self._header_line
        lines = islice(self._source_lines(), next_number - 1, None)
        for versions in results:
            numbers = versions[0].lines
            gap = self._join(islice(lines, numbers.start - next_number))
            yield Passage(gap, list(islice(lines, len(numbers))), versions)
            next_number = numbers.stop
        yield Passage(self._join(lines) or ("\n" if self.kind == "treebank" else ""), [], [])

    def has_graph(self, passage: Passage) -> bool:
        """Say whether a treebank's sentence has DEPS, and heads that those build on."""
        rows = (self.fields.standard(line) if self.fields else line for _, line in passage.lines)
        table = [row.split("\t") for row in rows if row[0] != "#"]
        return all(any(cells[column].strip() != "_" for cells in table) for column in (6, 8))

    def rewrite(self, passage: Passage, *, keeps_graph: bool = True) -> str:
        """Return the passage's lines once for each version, with blank lines between.

        Without ``keeps_graph``, a treebank's DEPS column is blanked.
        """
        if self.columns:
            texts = (
                rewrite_tags(passage.lines, version, self.columns) for version in passage.versions
            )
            return "\n".join(texts)
        fields, lines = self.fields, passage.lines
        standard = [(number, fields.standard(line)) for number, line in lines] if fields else lines
        texts = (
            rewrite_sentence(standard, version, repeat_suffix(rank), keeps_graph=keeps_graph)
            for rank, version in enumerate(passage.versions)
        )
        return "\n".join(fields.restored(text, lines) if fields else text for text in texts)

    def _join(self, lines: Iterable[Line]) -> str:
        return "".join(f"{line}\n" if line.strip() or self.columns else "\n" for _, line in lines)


def repeat_suffix(rank: int) -> str:
    """Return what keeps a sentence's id unique in its version with this rank, from 0."""
    return f"-tree{rank + 1}" if rank else ""


def _are_treebank_rows(rows: list[str], least_columns: int) -> bool:
    """Prose may start with a number, but has no column of heads and no cell that is ``_``."""
    tables = [row.split("\t") if "\t" in row else row.split() for row in rows]
    fitting = [
        cells
        for cells in tables
        if least_columns <= len(cells) and _IDENTIFIER.fullmatch(cells[0].strip())
    ]
    return 2 * len(fitting) > len(rows) and any(
        "_" in cells and (cells[6].isdigit() or cells[6] == "_") for cells in fitting
    )


def encoding_of(path: Path, reading: Reading) -> str:
    """Return a file's encoding. A command's files may differ, so the user's yields to Unicode."""
    if reading.encoding:
        try:
            deque(read_lines(path), maxlen=0)
        except NotUnicodeError:
            return reading.encoding
    return "utf-8"


def sentence_blocks(path: Path, reading: Reading = DEFAULT_READING) -> list[str]:
    """Check a file, and return the text of each of its sentences."""
    file = DataFile.inspect(path, reading, is_annotated=True)
    lines, done, blocks = file.lines(), 1, []
    places = [(sentence.lines, sentence.marked_types) for sentence in file.sentences()]
    for numbers, types in places:
        rows = islice(lines, numbers.start - done, numbers.stop - done)
        blocks.append(stating_types("".join(f"{line}\n" for _, line in rows) + "\n", types))
        done = numbers.stop
    return blocks


def shuffled(blocks: Sequence[str], seed: int) -> list[str]:
    """Return the blocks in a seeded random order.

    Any start of the result is a fair sample, and holds the same seed's smaller samples.
    """
    result = list(blocks)
    random.Random(seed).shuffle(result)
    return result
