"""Running a pipeline over a file."""

import heapq
import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count, tee
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language

from ..adapters.doc_bin import as_treebank
from ..adapters.tokenizer import Tokenizer
from ..corpus.data_file import DataFile, repeat_suffix
from ..corpus.faults import Faults, in_sentence
from ..corpus.fields import STANDARD
from ..corpus.formats import TEXT, format_by_name
from ..corpus.language_codes import LANGUAGE_KEY, checked_code
from ..corpus.paragraphs import Text, read_texts
from ..corpus.reading import DEFAULT_READING, Reading
from ..corpus.sentence import LONGEST_SENTENCE, Sentence, Word, find_arc_fault
from ..corpus.spelling import composed
from ..corpus.treebank import format_sentence
from ..errors import InputError
from ..files import refuse_inputs, suffix_of
from ..layers import all_columns
from ..layers.trees import MOST_TREES, Parser
from ..pipeline.head import HeadPipe
from ..workflows.confidence import doubt, with_notes
from ..workflows.loading import load_pipeline as load_pipeline
from ..workflows.prediction import (
    OneSentence,
    Request,
    Version,
    parser_of,
    predict,
    predict_on_words,
    predicted_attributes,
    tag_input,
)

logger = logging.getLogger(__name__)

_COLUMNS = {column.name: column for column in all_columns()}
_LONGEST_MEAN_WORD = 500


@dataclass(frozen=True)
class AnnotationOptions:
    """The options of ``spacy-lbag annotate``."""

    confidence: bool = False
    nbest: int | None = None
    least_sure: int | None = None
    keep: bool = False
    decoder: str | None = None
    columns: Collection[str] = tuple(_COLUMNS)
    reading: Reading = DEFAULT_READING
    lang: str | None = None

    def __post_init__(self) -> None:
        if self.lang is not None:
            checked_code(self.lang)
        if any(each is not None and each < 1 for each in (self.nbest, self.least_sure)):
            raise InputError("--nbest and --least-sure must be at least 1")
        if (self.nbest or 0) > MOST_TREES:
            raise InputError(f"--nbest may be at most {MOST_TREES:,}")
        if self.nbest and self.decoder == "greedy":
            raise InputError("--nbest lists trees, so it cannot go with --decoder greedy")
        if not self.columns or not set(self.columns) <= set(_COLUMNS):
            raise InputError(f"--columns takes some of {', '.join(_COLUMNS)}")
        if self.nbest and "head" not in self.columns:
            raise InputError("--nbest lists trees, so --columns must include head")

    @property
    def is_constrained(self) -> bool:
        """Heads filled in must also fit the relations that stay, and the other way round."""
        return self.keep or ("head" in self.columns) != ("deprel" in self.columns)


class _Piece(NamedTuple):
    """A sentence as it is written, after the text that leads up to it."""

    gap: str
    text: str
    doubt: float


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
        options = replace(options, columns=["ner"])
    if source := tag_input(nlp):
        logger.info("POS input: %s", source)
        if source == "gold":
            if file.kind != "treebank":
                raise InputError("this pipeline reads gold tags, so it needs CoNLL-U", path, 1)
            options = replace(options, columns=set(options.columns) - {"upos"})
    has_probabilities = options.confidence or bool(options.least_sure)
    request = Request(options.nbest, options.decoder == "greedy", has_probabilities)
    with _configured(nlp, options, request):
        _check(nlp, file, options)
        pieces = (_from_text if file.kind == "text" else _from_words)(nlp, file, options, request)
        yield from filter(None, [file.header])
        if options.least_sure is None:
            yield from (piece.gap + piece.text for piece in pieces)
        else:
            sentences = (piece for piece in pieces if piece.text)
            chosen = heapq.nlargest(options.least_sure, sentences, key=lambda piece: piece.doubt)
            yield from (piece.text.rstrip("\n") + "\n\n" for piece in chosen)


def check_output(path: Path, output: Path, options: AnnotationOptions) -> None:
    """Refuse an output that would destroy the input, or whose name belies its content."""
    is_doc_bin = options.reading.is_doc_bin(path)
    if is_doc_bin or not options.keep or options.least_sure or options.nbest:
        refuse_inputs(output, [path])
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
        hint = "; `spacy-lbag convert` makes a DocBin of it" * (suffix == ".spacy")
        raise InputError(f"the output is {name}, so its name cannot end in {suffix}{hint}", output)


@contextmanager
def _configured(nlp: Language, options: AnnotationOptions, request: Request) -> Iterator[None]:
    """Switch the components to the options, and back again afterwards."""
    pipes = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, HeadPipe)]
    if request.has_probabilities and not pipes:
        raise InputError("--confidence and --least-sure need a pipeline of spacy-lbag components")
    for pipe in pipes if request.has_probabilities else ():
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


def _check(nlp: Language, file: DataFile, options: AnnotationOptions) -> None:
    if file.kind == "text":
        if options.keep:
            raise InputError("--keep needs CoNLL-U or a NER file, but this is text", file.path, 1)
        _check_texts(nlp, file)
        return
    if file.fields:
        _check_fields(file, options)
    finds_entities = any("doc.ents" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names)
    if file.kind == "entities" and not finds_entities:
        cause = "this is a NER file, but the pipeline has no entity recogniser"
        raise InputError(cause, file.path, 1)
    pipes = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, HeadPipe)]
    faults = []
    for sentence in _given(file, options):
        if options.is_constrained:
            found = (pipe.find_fault(sentence) for pipe in pipes)
            if fault := find_arc_fault(sentence.words) or next(filter(None, found), None):
                line = sentence.words[fault[0]].line
                faults.append(in_sentence(InputError(fault[1], file.path, line), sentence.name))
    if faults:
        raise Faults(faults)


def _check_texts(nlp: Language, file: DataFile) -> None:
    decomposed = 0
    for text in read_texts(file):
        decomposed += composed(text.content) != text.content
        if file.text_format in ("sentences", "tokens") and len(text.content) > LONGEST_SENTENCE:
            content = text.content[: nlp.max_length]
            words = content.split() if file.text_format == "tokens" else nlp.make_doc(content)
            if max(len(words), len(text.content) // _LONGEST_MEAN_WORD) > LONGEST_SENTENCE:
                cause = f"a sentence may have {LONGEST_SENTENCE:,} words; say --format paragraphs"
                raise InputError(cause, file.path, text.line)
    if decomposed:
        message = "%s: %d paragraphs are written in Unicode's form NFC, which CoNLL-U requires"
        logger.warning(message, file.path, decomposed)


def _check_fields(file: DataFile, options: AnnotationOptions) -> None:
    assert file.fields is not None
    wanted = {name.upper() if name.upper() in STANDARD else "MISC" for name in options.columns}
    if options.confidence and "MISC" not in file.fields.names:
        raise InputError("--confidence needs the column MISC", file.path, file.fields.line)
    if lacking := sorted(wanted - set(file.fields.names)):
        logger.warning("%s: the file has no column for %s", file.path, ", ".join(lacking))


def _given(file: DataFile, options: AnnotationOptions) -> Iterator[Sentence]:
    """Yield the file's sentences, without the annotation that is to be replaced."""
    for sentence in file.sentences(check_trees=False, noted_entities=options.keep):
        sentence.language = "" if options.lang else sentence.language
        if not options.keep:
            _blank(sentence, options.columns)
        yield sentence


def _blank(sentence: Sentence, columns: Collection[str]) -> None:
    for column in columns:
        for word in sentence.words:
            word.set(_COLUMNS[column].attribute, None)


def _from_text(
    nlp: Language, file: DataFile, options: AnnotationOptions, request: Request
) -> Iterator[_Piece]:
    texts, again = tee(read_texts(file))
    inputs = (_input_of(text, file.text_format) for text in again)
    numbers = count(1)
    for text, results in zip(texts, predict(nlp, inputs, request), strict=True):
        for versions in results:
            number, sentences = (
                next(numbers),
                _with_notes(_only(options.columns, versions), options),
            )
            if versions is results[0]:
                sentences[0].opens = text.opens
            for rank, sentence in enumerate(sentences):
                sentence.opens *= not (rank or options.least_sure)
                if versions is results[-1]:
                    sentence.words[-1].gap = (sentence.words[-1].gap or "") + text.gap
            formatted = (
                format_sentence(sentence, f"{number}{repeat_suffix(rank)}")
                for rank, sentence in enumerate(sentences)
            )
            yield _Piece("", "".join(formatted), doubt(versions[0]))


def _input_of(text: Text, text_format: str) -> str | Sentence:
    content = composed(text.content)
    if text_format == "tokens":
        return Sentence([*map(Word, content.split())])
    return OneSentence(content) if text_format == "sentences" else content


def _from_words(
    nlp: Language, file: DataFile, options: AnnotationOptions, request: Request
) -> Iterator[_Piece]:
    found = predict_on_words(nlp, _given(file, options), request, keep=options.is_constrained)
    results, again = tee(_only(options.columns, versions) for versions in found)
    keeps_graph = options.keep or not (
        {_COLUMNS[name].attribute for name in options.columns}
        & {"head", "relation"}
        & predicted_attributes(nlp)
    )
    blanked = 0
    is_guessed = isinstance(nlp.tokenizer, Tokenizer) and len(nlp.tokenizer.identifier.names) > 1
    noted = (_with_notes(versions, options) for versions in results)
    for passage in file.passages(map(_with_language, noted) if is_guessed else noted):
        own_doubt = doubt(next(again)[0]) if passage.versions else 0.0
        blanked += (is_stale := not keeps_graph and file.has_graph(passage))
        yield _Piece(passage.gap, file.rewrite(passage, keeps_graph=not is_stale), own_doubt)
    if blanked:
        message = "%s: the DEPS of %d sentences went with their old trees; --keep keeps both"
        logger.warning(message, file.path, blanked)


def _with_language(sentences: list[Sentence]) -> list[Sentence]:
    for sentence in sentences:
        sentence.comments = {LANGUAGE_KEY: sentence.language, **sentence.comments}
    return sentences


def _only(columns: Collection[str], versions: list[Version]) -> list[Version]:
    """Take out all that is not for these columns."""
    others = [column for column in _COLUMNS if column not in columns]
    for sentence, probabilities in versions:
        _blank(sentence, others)
        for kind in (kind for column in others for kind in _COLUMNS[column].probabilities):
            for own in probabilities:
                own.pop(kind, None)
    return versions


def _with_notes(versions: list[Version], options: AnnotationOptions) -> list[Sentence]:
    ranks, errors = bool(options.nbest), bool(options.least_sure)
    return with_notes(versions, confidence=options.confidence, ranks=ranks, errors=errors)
