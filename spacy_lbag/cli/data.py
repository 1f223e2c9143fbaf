"""The ``annotate``, ``check`` and ``convert`` commands."""

import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from tqdm import tqdm
from typer import Argument, Option

from ..errors import InputError
from ..storage.files import write_text
from .process import STARTED
from .reading import (
    AnnotatedFormatOption,
    DropOption,
    EncodingOption,
    FormatOption,
    LemmasOption,
    RenameOption,
    SkipOption,
    TagColumnOption,
    TokenColumnOption,
    UnmarkedOption,
    reading_of,
    rereadable,
)
from .reports import format_duration, format_file

_STANDARD_COLUMNS = "lemma,upos,xpos,feats,head,deprel,ner"


def annotate(
    model: Annotated[str, Argument(help="A pipeline's folder or package name.")],
    file: Annotated[Path, Argument(help="Text, CoNLL-U, a NER file, a .spacy file, or -.")],
    output: Annotated[
        Path | None, Option(metavar="FILE", help="Write here instead of to standard output.")
    ] = None,
    confidence: Annotated[
        bool, Option("--confidence", help="Add each annotation's probability of being right.")
    ] = False,
    nbest: Annotated[
        int | None, Option(metavar="K", help="Write each sentence with its K likeliest trees.")
    ] = None,
    least_sure: Annotated[
        int | None, Option(metavar="N", help="Write only the N sentences most worth correcting.")
    ] = None,
    keep: Annotated[
        bool, Option("--keep", help="Keep the file's annotation, and fill in only what is _.")
    ] = False,
    decoder: Annotated[
        str | None,
        Option(
            metavar="NAME", help="valid, mst, eisner, mst_marginals, eisner_marginals or greedy."
        ),
    ] = None,
    columns: Annotated[
        str, Option(metavar="NAMES", help="Which columns of CoNLL-U to fill in.")
    ] = _STANDARD_COLUMNS,
    gpu_id: Annotated[int, Option(help="The GPU to use, or -1 for the CPU.")] = -1,
    encoding: EncodingOption = None,
    token_column: TokenColumnOption = None,
    tag_column: TagColumnOption = None,
    format: FormatOption = None,
    lang: Annotated[
        str | None,
        Option(metavar="CODE", help="The file's language; else each sentence's is guessed."),
    ] = None,
    lemmas: LemmasOption = None,
    processes: Annotated[int, Option(metavar="N", help="Share the work among N processes.")] = 1,
) -> None:
    """Annotate a file. Given words and sentences are kept."""
    from ..jobs.annotate import annotate as run
    from ..jobs.annotate import check_output
    from ..jobs.annotate.options import AnnotationOptions
    from ..jobs.inputs import model_paths
    from ..jobs.loading import load_pipeline

    names = columns.lower().replace(",", " ").split()
    reading = reading_of(encoding, token_column, tag_column, format=format)
    options = AnnotationOptions(
        confidence, nbest, least_sure, keep, decoder, names, reading, lang, processes
    )
    if processes > 1 and gpu_id >= 0:
        raise InputError("--processes is for CPU cores, so it cannot go with --gpu-id")
    with rereadable(file) as path:
        if output is not None:
            inputs = [*model_paths(model), *filter(None, [lemmas])]
            if str(file) == "-":
                inputs.append(Path("/dev/stdin"))  # The shell may have opened the output there.
            check_output(path, output, options, inputs)
        nlp = load_pipeline(model, gpu_id)
        if lemmas is not None:
            from ..jobs.loading import add_dictionary

            add_dictionary(nlp, lemmas, reading)
        _write(run(nlp, path, options), output)
    print(f"Annotated {file} in {format_duration(time.monotonic() - STARTED)}", file=sys.stderr)


def _write(pieces: Iterable[str], output: Path | None) -> None:
    # A bar would tear up results that go to the same terminal.
    is_hidden = not sys.stderr.isatty() or (output is None and sys.stdout.isatty())
    lines = tqdm(
        (f"{line}\n" for piece in pieces for line in piece.split("\n")[:-1]),
        desc="Annotating",
        unit=" lines",
        disable=is_hidden,
    )
    if output is None:
        sys.stdout.writelines(lines)
    else:
        write_text(output, lines)


def check(
    files: Annotated[list[Path], Argument(help="CoNLL-U, NER, JSON spans or .spacy files.")],
    encoding: EncodingOption = None,
    token_column: TokenColumnOption = None,
    tag_column: TagColumnOption = None,
    rename_label: RenameOption = None,
    drop_label: DropOption = None,
    keep_unmarked: UnmarkedOption = False,
    format: AnnotatedFormatOption = None,
) -> None:
    """List every fault of the files, then their sizes, rare labels and shared sentences."""
    from ..jobs.check import check as run

    reports = run(
        files,
        reading_of(
            encoding,
            token_column,
            tag_column,
            rename_label,
            drop_label,
            format=format,
            keep_unmarked=keep_unmarked,
        ),
    )
    faults = [fault for report in reports for fault in report.faults]
    sections = ["\n".join(map(str, faults)), *map(format_file, reports)]
    print("\n\n".join(filter(None, sections)))
    if faults:
        raise InputError(f"Faults found: {len(faults):,}")


def convert(
    file: Annotated[Path, Argument(help="CoNLL-U, a NER file or JSON spans.")],
    output: Annotated[Path, Argument(help="The .spacy file to write.")],
    encoding: EncodingOption = None,
    token_column: TokenColumnOption = None,
    tag_column: TagColumnOption = None,
    rename_label: RenameOption = None,
    drop_label: DropOption = None,
    keep_unmarked: UnmarkedOption = False,
    skip_invalid: SkipOption = False,
    format: AnnotatedFormatOption = None,
) -> None:
    """Convert a file for `spacy train`, keeping its multiword tokens."""
    from ..jobs.convert import convert as run

    reading = reading_of(
        encoding,
        token_column,
        tag_column,
        rename_label,
        drop_label,
        skip_invalid,
        format=format,
        keep_unmarked=keep_unmarked,
    )
    sentences, words = run(file, output, reading)
    print(f"Wrote {sentences:,} sentences with {words:,} words to {output}")
