"""The options on input files that the commands share."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option

from ..corpus.reading import Reading
from ..errors import InputError
from ..progress import activity, awaiting_the_user

_PANEL = "Reading files"

FormatOption = Annotated[
    str | None,
    Option(
        "--format",
        metavar="NAME",
        help="The input's format, whatever its name: conllu, ner or spacy; text with a line for "
        "each of its paragraphs, sentences or sentences of tokens; wrapped text; jsonl or json.",
        rich_help_panel=_PANEL,
    ),
]
AnnotatedFormatOption = Annotated[
    str | None,
    Option(
        "--format",
        metavar="NAME",
        help="The annotated files' format, whatever their names: conllu, ner or spacy.",
        rich_help_panel=_PANEL,
    ),
]
RawFormatOption = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The raw text's format: paragraphs, sentences, tokens, wrapped, jsonl or json.",
        rich_help_panel=_PANEL,
    ),
]
LemmasOption = Annotated[
    Path | None,
    Option(metavar="FILE", help="Your own lemmas: on each line a form, a tab and its lemma."),
]
EncodingOption = Annotated[
    str | None,
    Option(
        metavar="NAME", help="The encoding of files that are not Unicode.", rich_help_panel=_PANEL
    ),
]
TokenColumnOption = Annotated[
    int | None,
    Option(metavar="N", help="A NER file's column of tokens, from 1.", rich_help_panel=_PANEL),
]
TagColumnOption = Annotated[
    int | None,
    Option(metavar="N", help="A NER file's column of tags, from 1.", rich_help_panel=_PANEL),
]
RenameOption = Annotated[
    list[str] | None,
    Option(metavar="OLD=NEW", help="Rename an entity type. May repeat.", rich_help_panel=_PANEL),
]
DropOption = Annotated[
    list[str] | None,
    Option(metavar="TYPE", help="Read an entity type as O. May repeat.", rich_help_panel=_PANEL),
]
SkipOption = Annotated[
    bool,
    Option("--skip-invalid", help="Leave out faulty sentences.", rich_help_panel=_PANEL),
]
UnmarkedOption = Annotated[
    bool,
    Option(
        "--keep-unmarked",
        help="Read a doccano export's texts without spans as having no entities.",
        rich_help_panel=_PANEL,
    ),
]


def reading_of(
    encoding: str | None,
    token_column: int | None,
    tag_column: int | None,
    rename_label: list[str] | None = None,
    drop_label: list[str] | None = None,
    skip_invalid: bool = False,
    *,
    format: str | None = None,
    raw_format: str | None = None,
    keep_unmarked: bool = False,
) -> Reading:
    """Gather the flags on how to read files into one object."""
    labels: dict[str, str | None] = dict.fromkeys(drop_label or ())
    for pair in rename_label or ():
        old, _, new = pair.partition("=")
        if not old or new.split() != [new]:
            raise InputError(f"--rename-label takes OLD=NEW, not {pair!r}")
        labels[old] = new
    return Reading(
        encoding,
        token_column,
        tag_column,
        labels,
        skip_invalid,
        format,
        raw_format,
        keep_unmarked=keep_unmarked,
    )


@contextmanager
def rereadable(path: Path) -> Iterator[Path]:
    """Copy standard input (``-``) or a pipe to disk, since a file is checked before it is used."""
    if str(path) != "-" and not path.is_fifo():
        yield path
        return
    with ExitStack() as stack:
        source = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / (
            path.name if path.suffix else "input"
        )
        waiting = awaiting_the_user() if source.isatty() else activity("Reading the input")
        with copy.open("wb") as target, waiting:
            shutil.copyfileobj(source, target)
        try:
            yield copy
        except InputError as error:
            name = "<stdin>" if str(path) == "-" else str(path)
            raise InputError(str(error).replace(str(copy), name)) from None
