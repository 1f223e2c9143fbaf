"""The formats of input files, the options for reading them, and their faults."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..storage.files import suffix_of
from .sentence import Sentence

logger = logging.getLogger(__name__)

ANNOTATED_FORMATS = ("conllu", "ner", "spacy")
TEXT_FORMATS = ("paragraphs", "sentences", "wrapped", "tokens", "jsonl", "json")
COLUMNS, TEXT, OTHER = "columns", "text", "other"
"""What a suffix may tell short of a format: CoNLL-U or NER, some plain text, or none of ours."""

_SUFFIXES = {
    "conllu": ".conllu .conllup .conllx",
    "ner": ".iob .iob2 .bio .bioes .biluo",
    "spacy": ".spacy",
    "jsonl": ".jsonl .ndjson",
    "json": ".json",
    COLUMNS: ".conll .csv .tsv",
    TEXT: ".txt .text",
    OTHER: ".ann .docx .htm .html .odt .ods .parquet .pdf .rtf .tar .tgz .xlsx .xmi .xml .zip",
}
_FORMATS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}

_JSON_OBJECT = re.compile(r'\s*\{\s*"[^"]*"\s*:.*\}\s*')
_JSON_DOCUMENT = re.compile(r'\s*(\[\s*\{\s*|\{\s*)"[^"\n]*"\s*:|\s*\[\s*"[^\n]*"\s*[,\]]')
_EXPORTS = {
    "a WebAnno export": re.compile(r"#FORMAT=WebAnno"),
    "XML or HTML": re.compile(r"\s*<(\?xml|!doctype|html)", re.IGNORECASE),
    "an RTF or PDF document": re.compile(r"\{\\rtf|%PDF-"),
}
_TABLE_HEADER = re.compile(r'("?[\w#][\w #.-]{0,30}"?)?(([,;])"?\w[\w #.-]{0,30}"?)+')
_IF_TEXT = "if it is plain text after all, say --format paragraphs"
_MOST_LISTED = 20

Scan = Iterator[Sentence | InputError]
"""A file's sentences, with a fault or several in place of each faulty one."""


@dataclass(frozen=True)
class Reading:
    """The options that every command with input files shares.

    encoding:
        The encoding of the files that are not Unicode.
    token_column, tag_column:
        The columns of a NER file, counted from 1.
    labels:
        New names for entity types. None drops a type.
    skip_invalid:
        Whether to leave out faulty sentences, with a warning, instead of stopping.
    format:
        The format of the input files, whatever their names: one of ``ANNOTATED_FORMATS`` or
        ``TEXT_FORMATS``.
    raw_format:
        The format of the raw text that a job learns from.
    segmenter:
        A function that returns the segmenter for a file of spans, if not spaCy's rules.
    keep_unmarked:
        Whether the texts without spans in a doccano export were checked, and have no entities.
    """

    encoding: str | None = None
    token_column: int | None = None
    tag_column: int | None = None
    labels: Mapping[str, str | None] = field(default_factory=dict)
    skip_invalid: bool = False
    format: str | None = None
    raw_format: str | None = None
    segmenter: Any = field(default=None, repr=False, compare=False)
    keep_unmarked: bool = False

    def __post_init__(self) -> None:
        known = *ANNOTATED_FORMATS, *TEXT_FORMATS
        for name in self.format, self.raw_format:
            if name not in (None, *known):
                raise InputError(f"a format must be one of {', '.join(known)}, not {name!r}")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"{self.encoding!r} is no known text encoding") from None
        columns = [column for column in (self.token_column, self.tag_column) if column is not None]
        if any(column < 1 for column in columns) or len(set(columns)) < len(columns):
            raise InputError("--token-column and --tag-column count from 1, and must differ")

    def is_doc_bin(self, path: Path) -> bool:
        named = self.format if self.format in ANNOTATED_FORMATS else format_by_name(path)
        return named == "spacy"


DEFAULT_READING = Reading()


def format_by_name(path: Path) -> str | None:
    return _FORMATS.get(suffix_of(path))


def refuse_exports(first_line: str, path: Path) -> None:
    """Raise if a file starts like a document or an export that cannot be read."""
    for export, pattern in _EXPORTS.items():
        if pattern.match(first_line):
            raise InputError(f"this is {export}, which cannot be read; {_IF_TEXT}", path, 1)


def text_format(sample: Sequence[str], named: str | None, path: Path) -> str:
    """Return the format of a file that is not annotated, from its first non-blank lines.

    ``named`` is what its suffix tells. The result is ``TEXT`` for plain text of any layout.
    """
    if _JSON_OBJECT.fullmatch(sample[0]):
        return "jsonl"
    if named == "json" or _JSON_DOCUMENT.match("\n".join(sample[:3])):
        return "json"
    if named != TEXT and _is_table(sample):
        cause = (
            "this looks like a table, but neither CoNLL-U nor a NER file; save its texts as "
            f"plain text or JSONL, or {_IF_TEXT}"
        )
        raise InputError(cause, path, 1)
    return TEXT


def refuse_other(path: Path) -> InputError:
    """Return the error for a file whose suffix names a format that cannot be read."""
    cause = f"a {suffix_of(path)} file cannot be read; save it as text, or name its --format"
    return InputError(cause, path, 1)


def _is_table(sample: Sequence[str]) -> bool:
    if 2 * sum("\t" in line.strip() for line in sample) > len(sample):
        return True
    if len(sample) < 2 or not (header := _TABLE_HEADER.fullmatch(sample[0])):
        return False
    try:
        return len({len(row) for row in csv.reader(sample[:2], delimiter=header[3])}) == 1
    except csv.Error:
        return False


class Faults(InputError):
    """Several faults, one to a line. Its own cause, path and line are those of the first."""

    def __init__(self, faults: Sequence[InputError]) -> None:
        super().__init__(faults[0].cause, faults[0].path, faults[0].line)
        self.faults = list(faults)

    def __str__(self) -> str:
        return list_faults(self.faults)


def list_faults(faults: Sequence[InputError]) -> str:
    lines = [str(fault) for fault in faults[:_MOST_LISTED]]
    if len(faults) > _MOST_LISTED:
        lines.append(f"and {len(faults) - _MOST_LISTED:,} more, which `spacy-lbag check` lists")
    return "\n".join(lines)


def in_sentence(fault: InputError, name: str) -> InputError:
    """Return a fault with its sentence's name added."""
    return InputError(f"{fault.cause} (sentence {name})", fault.path, fault.line)


def sound_sentences(
    scan: Iterable[Sentence | InputError], path: Path, skip: bool
) -> Iterator[Sentence]:
    """Yield the sentences. Unless ``skip``, stop at the first fault, and raise them all."""
    faults, count = [], 0
    for item in scan:
        if isinstance(item, InputError):
            faults.append(item)
        elif skip or not faults:
            count += 1
            yield item
    if faults and not (skip and count):
        raise Faults(faults)
    if faults:
        message = "%s\n%s: skipped the sentences of these %d faults, and kept %d"
        logger.warning(message, list_faults(faults), path, len(faults), count)
