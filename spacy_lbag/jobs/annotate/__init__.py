"""The ``annotate`` job, which runs a pipeline over a file."""

import heapq
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from spacy.language import Language

from ...corpus.entities import stating_types
from ...corpus.reading import DEFAULT_READING, TEXT, format_by_name
from ...corpus.tables import inspect_input
from ...doc.doc_bin import as_treebank
from ...errors import InputError
from ...pipeline.layers import all_layers
from ...storage.files import refuse_inputs, replacing, suffix_of
from ..fingerprints import Fingerprints
from ..prediction import tag_input
from .batches import NUMBER, Annotator, Piece, configured
from .options import AnnotationOptions, check_file
from .parquet import Row, write_parquet
from .workers import Workers, local_workers, pieces_of

logger = logging.getLogger(__name__)


def annotate(
    nlp: Language,
    path: Path,
    options: AnnotationOptions | None = None,
    *,
    workers: Workers | None = None,
) -> Iterator[str]:
    """Yield the annotated file in pieces. A fault in the file is raised before the first.

    A treebank or NER file comes back with only the predicted columns changed. Text, tables and
    ``.spacy`` files give CoNLL-U.
    """
    options = options or AnnotationOptions()
    workers = workers or local_workers(nlp, options.processes)
    with prepared(nlp, path, options) as annotator:
        yield from finished_text(nlp, annotator, _pieces(annotator, workers))


def annotate_to_parquet(
    nlp: Language,
    path: Path,
    output: Path,
    options: AnnotationOptions,
    workers: Workers,
    watched: Callable[[Iterable[Row]], Iterable[Row]] = iter,
) -> None:
    """Write a file's words as a table. They pass through ``watched``, which may show progress."""
    with prepared(nlp, path, options, as_rows=True) as annotator, replacing(output) as staged:
        rows = finished_rows(nlp, annotator, _pieces(annotator, workers), Path(path.name))
        write_parquet(staged, watched(rows), options)


def _pieces(annotator: Annotator, workers: Workers) -> Iterator[Piece]:
    return pieces_of(workers((annotator, batch) for batch in annotator.batches()))


@contextmanager
def prepared(
    nlp: Language, path: Path, options: AnnotationOptions, as_rows: bool = False
) -> Iterator[Annotator]:
    """Check a file, and yield its annotator, whose batches can be read until the block ends."""
    if options.reading.is_doc_bin(path):
        options = replace(options, reading=DEFAULT_READING)
        with as_treebank(path) as treebank, prepared(nlp, treebank, options, as_rows) as annotator:
            yield annotator
        return
    file, table = inspect_input(path, options.reading, options.text_column, options.id_column)
    if file.kind == "entities":
        if "ner" not in options.columns or options.nbest:
            raise InputError("a NER file can hold entities only, and no tags or trees", path, 1)
        options = replace(options, columns={"ner", "inner"} & {*options.columns})
    if source := tag_input(nlp):
        logger.info("POS input: %s", source)
        if source == "gold":
            if file.kind != "treebank":
                raise InputError("this pipeline reads gold tags, so it needs CoNLL-U", path, 1)
            options = replace(options, columns=set(options.columns) - {"upos"})
    with configured(nlp, options):
        item_count = check_file(nlp, file, table, options)
    yield Annotator(file, options, table, "" if table else file.header, item_count, as_rows)


def finished_text(nlp: Language, annotator: Annotator, pieces: Iterable[Piece]) -> Iterator[str]:
    """Yield the output, given the pieces of all the annotator's batches."""
    if annotator.header:
        yield annotator.header
    for piece in _chosen(nlp, annotator, _numbered(annotator, pieces)):
        if annotator.options.least_sure is None:
            yield piece.gap + piece.text
        else:
            yield stating_types(piece.text.rstrip("\n") + "\n\n", piece.marked_types)


def finished_rows(
    nlp: Language, annotator: Annotator, pieces: Iterable[Piece], name: Path
) -> Iterator[Row]:
    """Yield the words' rows, given the pieces of all the annotator's batches."""
    file_name = os.fsencode(name.as_posix()).decode(errors="replace")
    for piece in _chosen(nlp, annotator, _numbered(annotator, pieces)):
        for row in piece.rows:
            row["file"] = file_name
            yield row


def _numbered(annotator: Annotator, pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Fill in the sentences' numbers. In a table, each given sentence is a document too."""
    is_text, lost_count = annotator.file.kind == "text", 0
    for number, piece in enumerate(pieces, 1):
        lost_count += piece.lost_graph
        for row in piece.rows:
            row["sentence"] = number
            if not is_text:
                row["doc_number"] = number
        yield piece._replace(text=piece.text.replace(NUMBER, str(number))) if is_text else piece
    if lost_count:
        message = "%s: the DEPS of %d sentences went with their old trees; --keep keeps both"
        logger.warning(message, annotator.file.path, lost_count)


def _chosen(nlp: Language, annotator: Annotator, pieces: Iterable[Piece]) -> Iterable[Piece]:
    options = annotator.options
    if options.least_sure is None:
        return pieces
    uncorrected = _uncorrected(pieces, nlp, options, annotator.file.path)
    return heapq.nlargest(options.least_sure, uncorrected, key=lambda piece: piece.uncertainty)


def _uncorrected(
    pieces: Iterable[Piece], nlp: Language, options: AnnotationOptions, path: Path
) -> Iterator[Piece]:
    """Yield each sentence once, unless the pipeline was given its annotation in training."""
    fingerprints, keys, corrected_count = Fingerprints(nlp.meta), set(), 0
    kinds = {
        layer.kind
        for layer in all_layers()
        if any(column.name in options.columns for column in layer.columns)
    }
    for piece in pieces:
        if (piece.text or piece.rows) and hash(piece.key) not in keys:
            keys.add(hash(piece.key))
            if fingerprints.has_corrected(piece.key, kinds):
                corrected_count += 1
            else:
                yield piece
    if corrected_count:
        message = (
            "%s: passed over %d of %d sentences, which the pipeline's training or dev data had"
        )
        logger.warning(message, path, corrected_count, len(keys))


def check_output(
    path: Path, output: Path, options: AnnotationOptions, other_inputs: Sequence[Path] = ()
) -> None:
    """Refuse an output that would destroy an input, or whose suffix does not fit its format."""
    if output.suffix.lower() == ".parquet":
        refuse_inputs([output], [path, *other_inputs])
        return
    is_doc_bin = options.reading.is_doc_bin(path)
    only_fills_in = options.keep and not (is_doc_bin or options.least_sure or options.nbest)
    refuse_inputs([output], other_inputs if only_fills_in else [path, *other_inputs])
    columns = options.text_column, options.id_column
    file = None if is_doc_bin else inspect_input(path, options.reading, *columns)[0]
    written = "ner" if file and file.columns else "conllu"
    is_like_input = file and file.kind != "text" and not file.spreadsheet_separator
    suffix = suffix_of(output)
    if not (
        format_by_name(output) in (None, written, TEXT)
        or suffix in (".conll", ".tsv")
        or (is_like_input and suffix == suffix_of(path))
    ):
        name = "a tab-separated NER file" if written == "ner" else "CoNLL-U"
        hint = "; `spacy-lbag convert` makes a DocBin of it" if suffix == ".spacy" else ""
        raise InputError(f"the output is {name}, so its name cannot end in {suffix}{hint}", output)
