"""The ``annotate``, ``check`` and ``convert`` commands."""

import logging
import sys
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tqdm import tqdm
from typer import Argument, Option

from ..errors import InputError, require_extra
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

if TYPE_CHECKING:
    from ..jobs.annotate.folder import FolderJob
    from ..jobs.annotate.workers import Workers

_CORPORA = "Folders, tables and clusters"
_STANDARD_COLUMNS = "lemma,upos,xpos,feats,head,deprel,ner"


def annotate(
    model: Annotated[str, Argument(help="A pipeline's folder or package name.")],
    file: Annotated[
        Path, Argument(help="Text, a table, CoNLL-U, a NER file, a .spacy file, a folder, or -.")
    ],
    output: Annotated[
        Path | None, Option(metavar="PATH", help="Write here instead of to standard output.")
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
    text_column: Annotated[
        str | None,
        Option(
            metavar="NAME", help="A table's column of texts, if not text.", rich_help_panel=_CORPORA
        ),
    ] = None,
    id_column: Annotated[
        str | None,
        Option(
            metavar="NAME", help="A table's column of ids, if not id.", rich_help_panel=_CORPORA
        ),
    ] = None,
    output_format: Annotated[
        str | None,
        Option(
            metavar="NAME", help="A folder's results: conllu or parquet.", rich_help_panel=_CORPORA
        ),
    ] = None,
    resume: Annotated[
        bool,
        Option(
            "--resume",
            help="Do only a folder's missing or changed files.",
            rich_help_panel=_CORPORA,
        ),
    ] = False,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Run on this Dask cluster.", rich_help_panel=_CORPORA),
    ] = None,
) -> None:
    """Annotate a file, or each file of a folder. Given words and sentences are kept."""
    from ..jobs.annotate import annotate as run
    from ..jobs.annotate import annotate_to_parquet, check_output
    from ..jobs.annotate.folder import FolderJob, check_folders
    from ..jobs.annotate.options import AnnotationOptions
    from ..jobs.annotate.workers import cluster_workers, local_workers
    from ..jobs.inputs import model_paths
    from ..jobs.loading import PipelineSource

    names = columns.lower().replace(",", " ").split()
    reading = reading_of(encoding, token_column, tag_column, format=format)
    options = AnnotationOptions(
        confidence,
        nbest,
        least_sure,
        keep,
        decoder,
        names,
        reading,
        lang,
        processes,
        text_column,
        id_column,
    )
    if processes > 1 and gpu_id >= 0:
        raise InputError("--processes is for CPU cores, so it cannot go with --gpu-id")
    if scheduler is not None:
        if processes > 1 or gpu_id >= 0:
            raise InputError("--scheduler cannot go with --processes or --gpu-id")
        require_extra("dask", "--scheduler")
    is_folder = str(file) != "-" and file.is_dir()
    if resume and not is_folder:
        raise InputError("--resume is for a folder of inputs, and this is none", file)
    as_parquet = _is_parquet(output, output_format, is_folder)
    source = PipelineSource(model, lemmas, encoding)
    with rereadable(file) as path:
        if is_folder:
            if output is None:
                raise InputError("this is a folder, so name a folder as --output", file)
            check_folders(path, output)
        elif output is not None:
            inputs = [*model_paths(model), *filter(None, [lemmas])]
            if str(file) == "-":
                inputs.append(Path("/dev/stdin"))  # The shell may have opened the output there.
            check_output(path, output, options, inputs)
        nlp = source.load(gpu_id)
        checksum = source.checksum(nlp) if is_folder or scheduler is not None else ""
        if scheduler is None:
            workers = local_workers(nlp, processes)
        else:
            workers = cluster_workers(scheduler, source.absolute(), checksum)
        bar = partial(tqdm, desc="Annotating", unit_scale=True, disable=not sys.stderr.isatty())
        if output is not None and is_folder:
            job = FolderJob(nlp, checksum, path, output, options, bar(unit="B"), as_parquet, resume)
            _run_folder(job, workers)
            return
        if output is not None and as_parquet:
            annotate_to_parquet(nlp, path, output, options, workers, partial(bar, unit=" words"))
        else:
            _write(run(nlp, path, options, workers=workers), output)
    print(f"Annotated {file} in {format_duration(time.monotonic() - STARTED)}", file=sys.stderr)


def _is_parquet(output: Path | None, output_format: str | None, is_folder: bool) -> bool:
    """Say whether to write Parquet, as the flag or else the output's name tells."""
    if output_format not in (None, "conllu", "parquet"):
        raise InputError(f"--output-format takes conllu or parquet, not {output_format!r}")
    is_named = output is not None and output.suffix.lower() == ".parquet"
    is_parquet = output_format == "parquet" if output_format else is_named
    if is_parquet != is_named and not is_folder:
        raise InputError("for one file, Parquet is written if and only if --output is *.parquet")
    if is_parquet:
        require_extra("parquet", "writing Parquet")
    return is_parquet


def _run_folder(job: "FolderJob", workers: "Workers") -> None:
    def clear_bar(record: logging.LogRecord) -> bool:
        job.progress.clear()
        return True

    for handler in logging.getLogger("spacy_lbag").handlers:
        handler.addFilter(clear_bar)
    with job.progress:
        tally = job.run(workers)
    summary = (
        f"Annotated {tally.annotated:,} of {tally.annotated + tally.up_to_date + tally.failed:,} "
        f"files in {format_duration(time.monotonic() - STARTED)}"
    )
    if tally.up_to_date:
        summary += f"; {tally.up_to_date:,} up to date"
    if tally.failed:
        raise InputError(f"{summary}; {tally.failed:,} failed. Mend those, and add --resume.")
    print(summary, file=sys.stderr)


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
