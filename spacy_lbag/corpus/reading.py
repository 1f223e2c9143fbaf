"""What a user can say about input files, where their content does not tell."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import InputError
from .formats import ANNOTATED_FORMATS, TEXT_FORMATS, format_by_name


@dataclass(frozen=True)
class Reading:
    """The options that every command with input files shares.

    encoding:
        That of the files which are not Unicode.
    token_column, tag_column:
        In a NER file, counted from 1.
    labels:
        New names for entity types. None drops a type.
    skip_invalid:
        Whether to leave out faulty sentences, with a warning, instead of stopping.
    format:
        That of the input files, whatever their names: one of ``ANNOTATED_FORMATS`` or
        ``TEXT_FORMATS``.
    raw_format:
        The same for the raw text that a job learns from.
    segmenter:
        Returns what cuts the texts of a file of spans, if not spaCy's rules.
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
        columns = [each for each in (self.token_column, self.tag_column) if each is not None]
        if any(column < 1 for column in columns) or len(set(columns)) < len(columns):
            raise InputError("--token-column and --tag-column count from 1, and must differ")

    def is_doc_bin(self, path: Path) -> bool:
        return (
            self.format if self.format in ANNOTATED_FORMATS else format_by_name(path)
        ) == "spacy"


DEFAULT_READING = Reading()
