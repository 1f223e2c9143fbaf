"""Annotating a file a batch at a time. A batch needs nothing of the others."""

import logging
from collections.abc import Collection, Iterator
from itertools import chain
from typing import NamedTuple

from spacy.language import Language

from ..adapters.tokenizer import Tokenizer
from ..corpus.data_file import DataFile, Passage, repeat_suffix
from ..corpus.language_codes import LANGUAGE_KEY
from ..corpus.paragraphs import Text, read_texts
from ..corpus.profile import text_key
from ..corpus.sentence import Sentence, Word
from ..corpus.spelling import composed
from ..corpus.treebank import format_sentence
from .annotation_options import COLUMNS, AnnotationOptions, blank, given_sentences
from .confidence import doubt, with_notes
from .prediction import (
    OneSentence,
    Request,
    Version,
    batches_of,
    predict,
    predict_on_words,
    predicted_attributes,
)
from .processes import in_processes

logger = logging.getLogger(__name__)

_NUMBER = "\0"  # No text has it.


class Piece(NamedTuple):
    """A sentence as it is written, after the text that leads up to it."""

    gap: str
    text: str
    doubt: float
    lost_graph: bool = False
    key: str = ""  # its `text_key`, where the least sure sentences are to be chosen
    marked_types: frozenset[str] | None = None


class Annotator(NamedTuple):
    nlp: Language
    file: DataFile
    options: AnnotationOptions
    request: Request

    def pieces(self) -> Iterator[Piece]:
        file, processes = self.file, self.options.processes
        if file.kind == "text":
            batches = batches_of(read_texts(file), self.request, lambda text: text.content)
            for number, piece in enumerate(
                chain.from_iterable(in_processes(self.of_texts, batches, processes)), 1
            ):
                yield piece._replace(text=piece.text.replace(_NUMBER, str(number)))
            return
        passages = file.passages([each] for each in given_sentences(file, self.options))
        parts = batches_of(
            passages, self.request, lambda own: own.versions[0] if own.versions else ""
        )
        lost = 0
        for piece in chain.from_iterable(in_processes(self.of_passages, parts, processes)):
            lost += piece.lost_graph
            yield piece
        if lost:
            message = "%s: the DEPS of %d sentences went with their old trees; --keep keeps both"
            logger.warning(message, file.path, lost)

    def of_texts(self, texts: list[Text]) -> list[Piece]:
        """The sentences' numbers are left open."""
        nlp, file, options, request = self
        inputs, pieces = (_input_of(text, file.text_format) for text in texts), []
        for text, results in zip(texts, predict(nlp, inputs, request), strict=True):
            for versions in results:
                sentences = _with_notes(_only(options.columns, versions), options)
                if versions is results[0]:
                    sentences[0].opens = text.opens
                for rank, sentence in enumerate(sentences):
                    sentence.opens *= not (rank or options.least_sure)
                    if versions is results[-1]:
                        sentence.words[-1].gap = (sentence.words[-1].gap or "") + text.gap
                formatted = (
                    format_sentence(sentence, _NUMBER + repeat_suffix(rank))
                    for rank, sentence in enumerate(sentences)
                )
                pieces.append(
                    Piece("", "".join(formatted), doubt(versions[0]), key=self._key(sentences[0]))
                )
        return pieces

    def of_passages(self, passages: list[Passage]) -> list[Piece]:
        nlp, file, options, request = self
        given = (each.versions[0] for each in passages if each.versions)
        found = predict_on_words(nlp, given, request, keep=options.is_constrained)
        changed = {COLUMNS[name].attribute for name in options.columns} & predicted_attributes(nlp)
        keeps_graph = options.keep or not changed & {"head", "relation"}
        is_guessed = (
            isinstance(nlp.tokenizer, Tokenizer) and len(nlp.tokenizer.identifier.names) > 1
        )
        pieces = []
        for passage, versions in zip(passages, found, strict=False):
            original = passage.versions[0]
            sentences = _with_notes(_only(options.columns, versions), options)
            passage = passage._replace(
                versions=_with_language(sentences) if is_guessed else sentences
            )
            is_stale = not keeps_graph and file.has_graph(passage)
            text, is_lost = (
                file.rewrite(passage, keeps_graph=not is_stale),
                not sentences[0].words[0].graph,
            )
            pieces.append(
                Piece(
                    passage.gap,
                    text,
                    doubt(versions[0]),
                    is_stale and is_lost,
                    self._key(original),
                    original.marked_types,
                )
            )
        return pieces + [Piece(tail.gap, "", 0.0) for tail in passages[len(pieces) :]]

    def _key(self, sentence: Sentence) -> str:
        return text_key(sentence) if self.options.least_sure else ""


def _input_of(text: Text, text_format: str) -> str | Sentence:
    content = composed(text.content)
    if text_format == "tokens":
        return Sentence([*map(Word, content.split())])
    return OneSentence(content) if text_format == "sentences" else content


def _with_language(sentences: list[Sentence]) -> list[Sentence]:
    for sentence in sentences:
        sentence.comments = {LANGUAGE_KEY: sentence.language, **sentence.comments}
    return sentences


def _only(columns: Collection[str], versions: list[Version]) -> list[Version]:
    """Take out all that is not for these columns."""
    others = [column for column in COLUMNS if column not in columns]
    for sentence, probabilities in versions:
        blank(sentence, others)
        for kind in (kind for column in others for kind in COLUMNS[column].probabilities):
            for own in probabilities:
                own.pop(kind, None)
    return versions


def _with_notes(versions: list[Version], options: AnnotationOptions) -> list[Sentence]:
    ranks, errors = bool(options.nbest), bool(options.least_sure)
    return with_notes(versions, confidence=options.confidence, ranks=ranks, errors=errors)
