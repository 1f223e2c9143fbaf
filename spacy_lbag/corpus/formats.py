"""The formats of input files, and what a name or some first lines prove about them."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..files import suffix_of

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
_FORMATS = {suffix: name for name, own in _SUFFIXES.items() for suffix in own.split()}

_JSON_OBJECT = re.compile(r'\s*\{\s*"[^"]*"\s*:.*\}\s*')
_JSON_DOCUMENT = re.compile(r'\s*(\[\s*\{\s*|\{\s*)"[^"\n]*"\s*:|\s*\[\s*"[^\n]*"\s*[,\]]')
_EXPORTS = {
    "a WebAnno export": re.compile(r"#FORMAT=WebAnno"),
    "XML or HTML": re.compile(r"\s*<(\?xml|!doctype|html)", re.IGNORECASE),
    "an RTF or PDF document": re.compile(r"\{\\rtf|%PDF-"),
}
_TABLE_HEADER = re.compile(r'("?[\w#][\w #.-]{0,30}"?)?(([,;])"?\w[\w #.-]{0,30}"?)+')
_IF_TEXT = "if it is plain text after all, say --format paragraphs"


def format_by_name(path: Path) -> str | None:
    return _FORMATS.get(suffix_of(path))


def refuse_exports(first_line: str, path: Path) -> None:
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
