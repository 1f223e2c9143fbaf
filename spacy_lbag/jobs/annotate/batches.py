"""Annotating a file one batch at a time. Batches are independent, so processes can share them."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from spacy.language import Language

from ...corpus.conllu import format_sentence
from ...corpus.data_file import DataFile, Passage, repeat_suffix
from ...corpus.language_codes import LANGUAGE_KEY
from ...corpus.profile import text_key
from ...corpus.raw_text import Text
from ...corpus.sentence import Sentence, Word
from ...corpus.spelling import composed
from ...corpus.tables import Table
from ...doc.extensions import TOKEN_KINDS
from ...doc.tokenizer import Tokenizer
from ...errors import InputError
from ...pipeline.head import HeadPipe
from ...pipeline.layers.trees import Parser
from ..prediction import (
    Hypothesis,
    OneSentence,
    parser_of,
    predict,
    predict_on_words,
    predicted_attributes,
    request_batches,
)
from .options import COLUMNS, AnnotationOptions, blank, given_sentences, given_texts
from .parquet import Row, token_spans, word_rows

# Starting on a sentence costs a person about as much as checking this many words.
_WORDS_OF_OVERHEAD = 5
NUMBER = "\0"
"""The placeholder for a sentence's number. No text contains it."""


class Piece(NamedTuple):
    """An annotated sentence as it is written, and the ``gap`` of unchanged text before it."""

    gap: str
    text: str
    uncertainty: float
    lost_graph: bool = False
    key: str = ""  # its `text_key`, where the least sure sentences are to be chosen
    marked_types: frozenset[str] | None = None
    rows: Sequence[Row] = ()  # in place of its text, where Parquet is to be written


class Annotator(NamedTuple):
    """A checked file, and how to annotate it. A worker needs no access to the file itself."""

    file: DataFile
    options: AnnotationOptions
    table: Table | None = None
    header: str = ""
    item_count: int = 0  # of its texts or sentences
    as_rows: bool = False

    def batches(self) -> Iterator[list]:
        """Yield the file's texts or passages, in batches."""
        file, request = self.file, self.options.request
        if file.kind == "text":
            texts = given_texts(file, self.table)
            return request_batches(texts, request, lambda text: text.content)
        passages = file.passages([sentence] for sentence in given_sentences(file, self.options))
        return request_batches(
            passages, request, lambda passage: passage.versions[0] if passage.versions else ""
        )

    def annotate(self, nlp: Language, batch: list) -> list[Piece]:
        """Return the annotated sentences of one of the batches."""
        with configured(nlp, self.options):
            if self.file.kind == "text":
                return self._annotate_texts(nlp, batch)
            return self._annotate_passages(nlp, batch)

    def _annotate_texts(self, nlp: Language, texts: list[Text]) -> list[Piece]:
        """Annotate raw texts. A batch cannot know its sentences' numbers, and leaves them open."""
        file, options, request = self.file, self.options, self.options.request
        inputs = (_input_of(text, file.text_format) for text in texts)
        pieces = []
        for text, results in zip(texts, predict(nlp, inputs, request), strict=True):
            spans = token_spans(text, (hypotheses[0].sentence for hypotheses in results))
            for hypotheses in results:
                sentences = _with_probabilities(_only(options.columns, hypotheses), options)
                piece = Piece("", "", _uncertainty(hypotheses[0]), key=self._key(sentences[0]))
                if self.as_rows:
                    pieces.append(piece._replace(rows=[*word_rows(hypotheses, next(spans), text)]))
                    continue
                doc_id = " ".join((text.doc_id or "").splitlines())
                if hypotheses is results[0]:
                    sentences[0].opens = text.opens
                for rank, sentence in enumerate(sentences):
                    if rank or options.least_sure:
                        sentence.opens = ""
                    if doc_id and options.least_sure:
                        sentence.comments["doc_id"] = doc_id
                    if hypotheses is results[-1]:
                        sentence.words[-1].gap = (sentence.words[-1].gap or "") + text.gap
                written = "".join(
                    format_sentence(sentence, NUMBER + repeat_suffix(rank), doc_id)
                    for rank, sentence in enumerate(sentences)
                )
                pieces.append(piece._replace(text=written))
        return pieces

    def _annotate_passages(self, nlp: Language, passages: list[Passage]) -> list[Piece]:
        """Annotate sentences of a treebank or NER file, and rewrite their lines."""
        file, options, request = self.file, self.options, self.options.request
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
            if self.as_rows:
                text = Text(0, original.text, doc_id=original.name)
                rows = word_rows(hypotheses, next(token_spans(text, sentences)), text, original)
                uncertainty, key = _uncertainty(hypotheses[0]), self._key(original)
                pieces.append(Piece("", "", uncertainty, key=key, rows=[*rows]))
                continue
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


@contextmanager
def configured(nlp: Language, options: AnnotationOptions) -> Iterator[None]:
    """Switch the components to the options, and back again afterwards."""
    request = options.request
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
