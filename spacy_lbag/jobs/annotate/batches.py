"""Annotating a file one batch at a time. Batches are independent, so processes can share them."""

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

logger = logging.getLogger(__name__)

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
# Starting on a sentence costs a person about as much as checking this many words.
_WORDS_OF_OVERHEAD = 5
_BATCHES_AHEAD = 2  # for each process
_NUMBER = "\0"  # The placeholder for a sentence's number. No text contains it.
_worker_function: Callable | None = None


class Piece(NamedTuple):
    """An annotated sentence as it is written, and the ``gap`` of unchanged text before it."""

    gap: str
    text: str
    uncertainty: float
    lost_graph: bool = False
    key: str = ""  # its `text_key`, where the least sure sentences are to be chosen
    marked_types: frozenset[str] | None = None


class Annotator(NamedTuple):
    """A pipeline with the file that it is to annotate. Each process gets a copy."""

    nlp: Language
    file: DataFile
    options: AnnotationOptions
    request: Request

    def pieces(self) -> Iterator[Piece]:
        """Yield the annotated sentences in the file's order."""
        file = self.file
        if file.kind == "text":
            texts = request_batches(read_texts(file), self.request, lambda text: text.content)
            for number, piece in enumerate(self._run(self._annotate_texts, texts), 1):
                yield piece._replace(text=piece.text.replace(_NUMBER, str(number)))
            return
        passages = file.passages([sentence] for sentence in given_sentences(file, self.options))
        batches = request_batches(
            passages, self.request, lambda passage: passage.versions[0] if passage.versions else ""
        )
        lost = 0
        for piece in self._run(self._annotate_passages, batches):
            lost += piece.lost_graph
            yield piece
        if lost:
            message = "%s: the DEPS of %d sentences went with their old trees; --keep keeps both"
            logger.warning(message, file.path, lost)

    def _run(
        self, annotate: Callable[[_Item], list[Piece]], batches: Iterable[_Item]
    ) -> Iterator[Piece]:
        return chain.from_iterable(_in_processes(annotate, batches, self.options.processes))

    def _annotate_texts(self, texts: list[Text]) -> list[Piece]:
        """Annotate raw texts. A batch cannot know its sentences' numbers, and leaves them open."""
        nlp, file, options, request = self
        inputs = (_input_of(text, file.text_format) for text in texts)
        pieces = []
        for text, results in zip(texts, predict(nlp, inputs, request), strict=True):
            for hypotheses in results:
                sentences = _with_probabilities(_only(options.columns, hypotheses), options)
                if hypotheses is results[0]:
                    sentences[0].opens = text.opens
                for rank, sentence in enumerate(sentences):
                    if rank or options.least_sure:
                        sentence.opens = ""
                    if hypotheses is results[-1]:
                        sentence.words[-1].gap = (sentence.words[-1].gap or "") + text.gap
                written = "".join(
                    format_sentence(sentence, _NUMBER + repeat_suffix(rank))
                    for rank, sentence in enumerate(sentences)
                )
                key = self._key(sentences[0])
                pieces.append(Piece("", written, _uncertainty(hypotheses[0]), key=key))
        return pieces

    def _annotate_passages(self, passages: list[Passage]) -> list[Piece]:
        """Annotate sentences of a treebank or NER file, and rewrite their lines."""
        nlp, file, options, request = self
        given = (passage.versions[0] for passage in passages if passage.versions)
        found = predict_on_words(nlp, given, request, keep=options.is_constrained)
        changed = {COLUMNS[name].attribute for name in options.columns} & predicted_attributes(nlp)
        keeps_graph = options.keep or not changed & {"head", "relation"}
        guesses_language = (
            isinstance(nlp.tokenizer, Tokenizer) and len(nlp.tokenizer.identifier.names) > 1
        )
        pieces = []
        for passage, hypotheses in zip(passages, found, strict=False):
            original = passage.versions[0]
            sentences = _with_probabilities(_only(options.columns, hypotheses), options)
            if guesses_language:
                for sentence in sentences:
                    sentence.comments = {LANGUAGE_KEY: sentence.language, **sentence.comments}
            passage = passage._replace(versions=sentences)
            is_stale = not keeps_graph and file.has_graph(passage)
            pieces.append(
                Piece(
                    passage.gap,
                    file.rewrite(passage, keeps_graph=not is_stale),
                    _uncertainty(hypotheses[0]),
                    lost_graph=is_stale and not sentences[0].words[0].graph,
                    key=self._key(original),
                    marked_types=original.marked_types,
                )
            )
        # The file's last passage may be trailing text without a sentence.
        return pieces + [Piece(tail.gap, "", 0.0) for tail in passages[len(pieces) :]]

    def _key(self, sentence: Sentence) -> str:
        return text_key(sentence) if self.options.least_sure else ""


def _input_of(text: Text, text_format: str) -> str | Sentence:
    content = composed(text.content)
    if text_format == "tokens":
        return Sentence([*map(Word, content.split())])
    return OneSentence(content) if text_format == "sentences" else content


def _only(columns: Collection[str], hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """Remove the annotation and the probabilities of all other columns."""
    others = [column for column in COLUMNS if column not in columns]
    for sentence, probabilities in hypotheses:
        blank(sentence, others)
        for kind in (kind for column in others for kind in COLUMNS[column].probabilities):
            for by_kind in probabilities:
                by_kind.pop(kind, None)
    return hypotheses


def _with_probabilities(hypotheses: list[Hypothesis], options: AnnotationOptions) -> list[Sentence]:
    """Return the sentences, with the comments and MISC attributes that the options ask for."""
    for rank, hypothesis in enumerate(hypotheses, 1):
        sentence, probabilities = hypothesis
        if options.nbest:
            sentence.comments["tree_rank"] = str(rank)
        if (options.confidence or options.nbest) and "tree" in probabilities[0]:
            sentence.comments["tree_prob"] = f"{probabilities[0]['tree']:.4g}"
        if options.least_sure:
            sentence.comments["expected_errors"] = f"{_expected_errors(hypothesis):.2f}"
        if options.confidence:
            for word, by_kind in zip(sentence.words, probabilities, strict=True):
                kinds = (kind for kind in TOKEN_KINDS if kind in by_kind)
                attributes = {f"{kind.title()}Prob": f"{by_kind[kind]:.4f}" for kind in kinds}
                word.notes = (word.notes or {}) | attributes
    return [hypothesis.sentence for hypothesis in hypotheses]


def _expected_errors(hypothesis: Hypothesis) -> float:
    """Sum the chances of error. A labelled arc, a tag, the features and a lemma each count once."""
    return sum(
        1 - probability
        for by_kind in hypothesis.probabilities
        for kind, probability in by_kind.items()
        if kind != "tree" and not (kind == "head" and "dep" in by_kind)
    )


def _uncertainty(hypothesis: Hypothesis) -> float:
    """Return the errors that a person can expect to correct per word of effort."""
    return _expected_errors(hypothesis) / (len(hypothesis.sentence) + _WORDS_OF_OVERHEAD)


def _in_processes(
    function: Callable[[_Item], _Result], items: Iterable[_Item], count: int
) -> Iterator[_Result]:
    """Yield the results in order. Only a few items are read ahead, so memory stays flat."""
    if count == 1:
        yield from map(function, items)
        return
    waiting: deque[Future] = deque()
    pool = ProcessPoolExecutor(count, initializer=_start_worker, initargs=(function,))
    try:
        for item in items:
            waiting.append(pool.submit(_run_in_worker, item))
            if len(waiting) > _BATCHES_AHEAD * count:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
    except BrokenProcessPool:
        raise InputError(
            "a process died, perhaps for lack of memory; try fewer --processes"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(function: Callable) -> None:
    """Limit a process to one core, and keep the function so that its pipeline is sent only once."""
    global _worker_function
    _worker_function = function
    os.environ["OMP_NUM_THREADS"] = "1"
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _run_in_worker(item: Any) -> Any:
    assert _worker_function is not None
    return _worker_function(item)
