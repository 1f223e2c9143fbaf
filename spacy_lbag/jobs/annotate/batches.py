"""Annotating a file a batch at a time. A batch needs nothing of the others."""

import logging
import os
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from spacy.language import Language

from ...corpus.conllu import format_sentence
from ...corpus.data_file import DataFile, Passage, repeat_suffix
from ...corpus.language_codes import LANGUAGE_KEY
from ...corpus.profile import text_key
from ...corpus.raw_text import Text, read_texts
from ...corpus.sentence import Sentence, Word
from ...corpus.spelling import composed
from ...doc.extensions import TOKEN_KINDS
from ...doc.tokenizer import Tokenizer
from ...errors import InputError
from ..prediction import (
    Hypothesis,
    OneSentence,
    Request,
    predict,
    predict_on_words,
    predicted_attributes,
    request_batches,
)
from .options import COLUMNS, AnnotationOptions, blank, given_sentences

# Taking up a sentence costs an annotator about as much as checking this many words.
_WORDS_OF_OVERHEAD = 5


def with_notes(
    versions: list[Hypothesis], *, confidence: bool, ranks: bool, errors: bool
) -> list[Sentence]:
    """Return the sentences, with the probabilities that are to be written."""
    for rank, version in enumerate(versions, 1):
        sentence, probabilities = version
        if ranks:
            sentence.comments["tree_rank"] = str(rank)
        if (confidence or ranks) and "tree" in probabilities[0]:
            sentence.comments["tree_prob"] = f"{probabilities[0]['tree']:.4g}"
        if errors:
            sentence.comments["expected_errors"] = f"{_expected_errors(version):.2f}"
        if confidence:
            for word, own in zip(sentence.words, probabilities, strict=True):
                notes = {
                    f"{kind.title()}Prob": f"{own[kind]:.4f}" for kind in TOKEN_KINDS if kind in own
                }
                word.notes = (word.notes or {}) | notes
    return [version.sentence for version in versions]


def _expected_errors(version: Hypothesis) -> float:
    """A labelled arc, each tag, the features, the lemma and an entity tag each count once."""
    return sum(
        1 - share
        for own in version.probabilities
        for kind, share in own.items()
        if kind != "tree" and not (kind == "head" and "dep" in own)
    )


def uncertainty(version: Hypothesis) -> float:
    """Return the errors that an annotator can expect to mend per word of effort."""
    return _expected_errors(version) / (len(version.sentence) + _WORDS_OF_OVERHEAD)


_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_WAITING_FOR_A_PROCESS = 2
_function: Callable | None = None


def in_processes(
    function: Callable[[_Item], _Result], items: Iterable[_Item], count: int
) -> Iterator[_Result]:
    """Yield the results in order. Only a few items are read ahead, so memory stays flat."""
    if count == 1:
        yield from map(function, items)
        return
    waiting: deque[Future] = deque()
    pool = ProcessPoolExecutor(count, initializer=_start, initargs=(function,))
    try:
        for item in items:
            waiting.append(pool.submit(_apply, item))
            if len(waiting) > _WAITING_FOR_A_PROCESS * count:
                yield waiting.popleft().result()
        yield from (each.result() for each in waiting)
    except BrokenProcessPool:
        raise InputError(
            "a process died, perhaps for lack of memory; try fewer --processes"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(function: Callable) -> None:
    """Each process has one core. The function, with its pipeline, comes over once."""
    global _function
    _function, os.environ["OMP_NUM_THREADS"] = function, "1"
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _apply(item: Any) -> Any:
    assert _function is not None
    return _function(item)


logger = logging.getLogger(__name__)

_NUMBER = "\0"  # No text has it.


class Piece(NamedTuple):
    """A sentence as it is written, after the text that leads up to it."""

    gap: str
    text: str
    uncertainty: float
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
            batches = request_batches(read_texts(file), self.request, lambda text: text.content)
            for number, piece in enumerate(
                chain.from_iterable(in_processes(self.of_texts, batches, processes)), 1
            ):
                yield piece._replace(text=piece.text.replace(_NUMBER, str(number)))
            return
        passages = file.passages([each] for each in given_sentences(file, self.options))
        parts = request_batches(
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
                    Piece(
                        "",
                        "".join(formatted),
                        uncertainty(versions[0]),
                        key=self._key(sentences[0]),
                    )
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
                    uncertainty(versions[0]),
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


def _only(columns: Collection[str], versions: list[Hypothesis]) -> list[Hypothesis]:
    """Take out all that is not for these columns."""
    others = [column for column in COLUMNS if column not in columns]
    for sentence, probabilities in versions:
        blank(sentence, others)
        for kind in (kind for column in others for kind in COLUMNS[column].probabilities):
            for own in probabilities:
                own.pop(kind, None)
    return versions


def _with_notes(versions: list[Hypothesis], options: AnnotationOptions) -> list[Sentence]:
    ranks, errors = bool(options.nbest), bool(options.least_sure)
    return with_notes(versions, confidence=options.confidence, ranks=ranks, errors=errors)
