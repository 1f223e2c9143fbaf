"""What a user can say about input files, where their content does not tell."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..errors import InputError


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
    """

    encoding: str | None = None
    token_column: int | None = None
    tag_column: int | None = None
    labels: Mapping[str, str | None] = field(default_factory=dict)
    skip_invalid: bool = False

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"{self.encoding!r} is no known text encoding") from None
        columns = [each for each in (self.token_column, self.tag_column) if each is not None]
        if any(column < 1 for column in columns) or len(set(columns)) < len(columns):
            raise InputError("--token-column and --tag-column count from 1, and must differ")


DEFAULT_READING = Reading()
