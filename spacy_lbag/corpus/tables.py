"""Tables with a text in each row: CSV, JSON, JSONL and Parquet."""

import csv
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from ..errors import InputError, require_extra
from ..storage.files import suffix_of
from .data_file import DataFile, EmptyFileError, encoding_of
from .json_items import UNWRITABLE, json_items
from .lines import LONGEST_LINE, NotUnicodeError, read_lines
from .raw_text import Text, in_pieces
from .reading import TEXT, Reading, format_by_name

logger = logging.getLogger(__name__)

_Row = tuple[int, object, object]  # its line, its text and its id
_FORMATS = {
    ".csv": "csv",
    ".tsv": "csv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}
_JSON = "json", "jsonl"
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # In a table of one column, a comma belongs to the text.
_PARQUET_BATCH_ROWS = 256
_PARQUET_BUFFER_BYTES = 1 << 20


@dataclass(frozen=True)
class Table:
    """A file of rows. Unless they are named, its columns are ``text`` and any ``id``."""

    file: DataFile
    text_column: str | None = None
    id_column: str | None = None

    def texts(self, layout: str) -> Iterator[Text]:
        """Yield each row's text, or its pieces if it is too long. Empty cells are counted."""
        return in_pieces(self._whole_texts(), layout)

    def _whole_texts(self) -> Iterator[Text]:
        path, is_json = self.file.path, self.file.text_format in _JSON
        readers = {"csv": self._csv_rows, "parquet": self._parquet_rows}
        rows = readers.get(self.file.text_format, self._json_rows)()
        empty_count = repaired_count = 0
        for number, (line, content, identifier) in enumerate(rows, 1):
            if not isinstance(content, str | None):
                cause = f'expected a "{self._text_name}" string, not {content!r:.40}'
                raise InputError(cause, path, line)
            if not content or content.isspace():
                empty_count += 1
                continue
            content, count = UNWRITABLE.subn("\ufffd", content)
            repaired_count += count
            doc_id = _id_as_text(identifier)
            yield Text(line, content, "", "newdoc", doc_number=number, doc_id=doc_id)
        if empty_count:
            unit = "items" if is_json else "rows"
            logger.warning("%s: passed over %d %s without text", path, empty_count, unit)
        if repaired_count:
            message = (
                "%s: %d characters, NULs or halves of surrogate pairs, were replaced by U+FFFD"
            )
            logger.warning(message, path, repaired_count)

    @property
    def _text_name(self) -> str:
        return self.text_column or "text"

    def _places(self, names: Sequence[str], line: int) -> tuple[int, int | None]:
        """Return where the text and the id stand among these columns."""
        places = []
        for name, flag in (self._text_name, "text"), (self.id_column or "id", "id"):
            matches = _matching(name, names)
            if len(matches) > 1:
                raise InputError(f'{len(matches)} columns are named "{name}"', self.file.path, line)
            if not matches and (flag == "text" or self.id_column):
                cause = (
                    f'there is no column "{name}" among {", ".join(map(repr, names)):.300}; '
                    f"name the right one with --{flag}-column"
                )
                raise InputError(cause, self.file.path, line)
            places.append(matches)
        return places[0][0], next(iter(places[1]), None)

    def _json_rows(self) -> Iterator[_Row]:
        for line, item in json_items(self.file):
            if not isinstance(item, dict):
                item = {self._text_name: item}
            if not _matching(self._text_name, list(item)):
                cause = (
                    f'expected a JSON object with a "{self._text_name}" string, but its keys are '
                    f"{', '.join(map(repr, item)):.300}; name the right one with --text-column"
                )
                raise InputError(cause, self.file.path, line)
            text_place, id_place = self._places(list(item), line)
            cells = list(item.values())
            yield line, cells[text_place], None if id_place is None else cells[id_place]

    def _csv_rows(self) -> Iterator[_Row]:
        records = self._csv_records()
        line, names = next(records, (1, []))
        text_place, id_place = self._places(names, line)
        for number, (line, cells) in enumerate(records, 1):
            if len(cells) < len(names) or any(cells[len(names) :]):
                cause = (
                    f"this row has {len(cells)} cells, but the header has {len(names)}; "
                    "a text with a separator or a line break needs quotation marks"
                )
                raise InputError(cause, self.file.path, line)
            yield line, cells[text_place], number if id_place is None else cells[id_place]

    def _csv_records(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the header and the rows, each with its first line."""
        csv.field_size_limit(LONGEST_LINE)
        lines = read_lines(self.file.path, self.file.encoding, keep_ends=True)
        headers = (line for line in lines if line[1].strip() and not line[1].startswith("sep="))
        header_line, header = next(headers, (1, ""))
        separator = self._separator(header)
        source = chain([header], (text for _, text in lines))
        reader, line = csv.reader(source, delimiter=separator, strict=True), header_line
        try:
            for cells in reader:
                if len(cells) > 1 or "".join(cells).strip() or cells == [""]:
                    yield line, cells
                line = header_line + reader.line_num
        except csv.Error as error:
            cause = f"the row's quoting is broken ({error})"
            raise InputError(cause, self.file.path, line) from None

    def _separator(self, header: str) -> str:
        """Return the separator that gives the header the text's column, and the most others."""

        def merit(separator: str) -> tuple[bool, int]:
            names = next(csv.reader([header], delimiter=separator), [])
            return bool(_matching(self._text_name, names)), len(names)

        return max(_NO_SEPARATOR + _SEPARATORS, key=merit)

    def _parquet_rows(self) -> Iterator[_Row]:
        """Parquet has no lines, so a row's number stands for its line."""
        path, number = self.file.path, 0
        require_extra("parquet", "reading Parquet", path)
        import pyarrow.parquet

        try:
            with pyarrow.parquet.ParquetFile(
                path, buffer_size=_PARQUET_BUFFER_BYTES, pre_buffer=False
            ) as parquet:
                names = parquet.schema_arrow.names
                text_place, id_place = self._places(names, 1)
                text_name = names[text_place]
                id_name = None if id_place is None else names[id_place]
                wanted = list({text_name, id_name or text_name})
                for batch in parquet.iter_batches(_PARQUET_BATCH_ROWS, columns=wanted):
                    for row in batch.to_pylist():
                        number += 1
                        yield number, row[text_name], row[id_name] if id_name else number
        except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(f"cannot read it as Parquet: {error}", path, number + 1) from None


def inspect_input(
    path: Path, reading: Reading, text_column: str | None, id_column: str | None
) -> tuple[DataFile, Table | None]:
    """Work out a file's format, and return its table if it is one.

    Unless a column is named, a CSV file that holds CoNLL-U or NER tags is no table of texts.
    """
    named = _FORMATS.get(suffix_of(path))
    are_columns_named = bool(text_column or id_column)
    if reading.format in (None, "paragraphs", "sentences", "tokens") and (
        named == "parquet" or (named and are_columns_named)
    ):
        encoding = "utf-8" if named == "parquet" else encoding_of(path, reading)
        file = DataFile(path, reading=reading, encoding=encoding, text_format=str(named))
        table = Table(file, text_column, id_column)
        return replace(file, text_format=reading.format or TEXT), table
    try:
        file = DataFile.inspect(path, reading)
    except (EmptyFileError, NotUnicodeError):
        raise
    except InputError:
        is_unnamed_table = are_columns_named and format_by_name(path) is None
        has_token_columns = reading.token_column or reading.tag_column
        if reading.format or has_token_columns or not (named == "csv" or is_unnamed_table):
            raise
        file = DataFile(path, reading=reading, encoding=encoding_of(path, reading))
        return file, Table(replace(file, text_format="csv"), text_column, id_column)
    return file, Table(file, text_column, id_column) if file.text_format in _JSON else None


def _matching(name: str, names: Sequence[str]) -> list[int]:
    """Return the places of the columns with this name, or else with it in another case."""
    exact = [place for place, other in enumerate(names) if other == name]
    folded = name.strip().casefold()
    return exact or [
        place for place, other in enumerate(names) if other.strip().casefold() == folded
    ]


def _id_as_text(identifier: object) -> str | None:
    if identifier in (None, "") or identifier != identifier:  # NaN differs from itself.
        return None
    if isinstance(identifier, list | dict):
        identifier = json.dumps(identifier, ensure_ascii=False, default=str)
    if isinstance(identifier, float) and identifier.is_integer():
        identifier = int(identifier)  # pandas stores integers as floats if one is missing.
    text = identifier.hex() if isinstance(identifier, bytes) else str(identifier)
    return UNWRITABLE.sub("\ufffd", text)
