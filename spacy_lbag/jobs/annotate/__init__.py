"""The ``annotate`` job, which runs a pipeline over a file."""

import heapq
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from spacy.language import Language

from ...corpus.data_file import DataFile
from ...corpus.entities import stating_types
from ...corpus.reading import DEFAULT_READING, TEXT, format_by_name
from ...doc.doc_bin import as_treebank
from ...doc.tokenizer import Tokenizer
from ...errors import InputError
from ...pipeline.head import HeadPipe
from ...pipeline.layers import all_layers
from ...pipeline.layers.trees import Parser
from ...storage.files import refuse_inputs, suffix_of
from ..fingerprints import Fingerprints
from ..prediction import Request, parser_of, tag_input
from .batches import Annotator, Piece
from .options import AnnotationOptions, check_file

logger = logging.getLogger(__name__)


def annotate(nlp: Language, path: Path, options: AnnotationOptions | None = None) -> Iterator[str]:
    """Yield the annotated file in pieces. A fault in the file is raised before the first.

    A treebank or NER file comes back with only the predicted columns changed. Text and
    ``.spacy`` files give CoNLL-U.
    """
    options = options or AnnotationOptions()
    if options.reading.is_doc_bin(path):
        with as_treebank(path) as treebank:
            yield from annotate(nlp, treebank, replace(options, reading=DEFAULT_READING))
        return
    file = DataFile.inspect(path, options.reading)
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
    has_probabilities = options.confidence or bool(options.least_sure)
    request = Request(
        nbest=options.nbest,
        is_greedy=options.decoder == "greedy",
        has_probabilities=has_probabilities,
        has_estimates=bool(options.least_sure),
        shows_tags=True,
    )
    with _configured(nlp, options, request):
        check_file(nlp, file, options)
        pieces = Annotator(nlp, file, options, request).pieces()
        if file.header:
            yield file.header
        if options.least_sure is None:
            yield from (piece.gap + piece.text for piece in pieces)
        else:
            uncorrected = _uncorrected(pieces, nlp, options, path)
            for piece in heapq.nlargest(
                options.least_sure, uncorrected, key=lambda piece: piece.uncertainty
            ):
                yield stating_types(piece.text.rstrip("\n") + "\n\n", piece.marked_types)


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
        if piece.text and hash(piece.key) not in keys:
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
    is_doc_bin = options.reading.is_doc_bin(path)
    only_fills_in = options.keep and not (is_doc_bin or options.least_sure or options.nbest)
    refuse_inputs([output], other_inputs if only_fills_in else [path, *other_inputs])
    file = None if is_doc_bin else DataFile.inspect(path, options.reading)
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


@contextmanager
def _configured(nlp: Language, options: AnnotationOptions, request: Request) -> Iterator[None]:
    """Switch the components to the options, and back again afterwards."""
    pipes = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, HeadPipe)]
    if request.has_probabilities:
        if not pipes:
            raise InputError(
                "--confidence and --least-sure need a pipeline of spacy-lbag components"
            )
        for pipe in pipes:
            pipe.require_probabilities()
    if options.is_constrained and any(
        {"token.head", "doc.ents"} & set(nlp.get_pipe_meta(name).assigns)
        for name, pipe in nlp.pipeline
        if getattr(pipe, "is_trainable", False) and pipe not in pipes
    ):
        raise InputError("only spacy-lbag's own parser and recogniser can keep what is given")
    changes: list[tuple[object, str, object]] = [
        *((pipe, "probabilities", request.has_probabilities) for pipe in pipes),
        *((pipe, "keep", options.is_constrained) for pipe in pipes if isinstance(pipe, Parser)),
    ]
    if options.lang:
        if not isinstance(nlp.tokenizer, Tokenizer):
            raise InputError("--lang needs a pipeline with spacy-lbag's tokenizer")
        changes.append((nlp.tokenizer, "lang", options.lang))
    if options.decoder or options.nbest:
        parser = parser_of(nlp)
        # Greedy arcs may cross, and would have no probability among projective trees.
        decoder = "mst" if request.is_greedy else options.decoder
        changes.append((parser, "decoder", decoder or parser.decoder))
    originals = [(pipe, name, getattr(pipe, name)) for pipe, name, _ in changes]
    try:
        for change in changes:
            setattr(*change)
        yield
    finally:
        for original in originals:
            setattr(*original)
