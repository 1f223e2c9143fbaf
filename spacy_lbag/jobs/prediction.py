"""Running a pipeline over Docs or given words, to get sentences that files can hold."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import islice, tee
from typing import NamedTuple, TypeVar

import numpy as np
from spacy.language import Language
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.tokens import Doc

from ..corpus.sentence import Sentence
from ..doc.annotations import store_column
from ..doc.boundaries import write_sentence_starts
from ..doc.conversion import (
    annotated_doc,
    note_spacing,
    plain_doc,
    sentences_of,
    without_repeated_tags,
)
from ..doc.extensions import read_probabilities
from ..doc.layout import WordLayout
from ..errors import InputError
from ..pipeline import SharedEncoder
from ..pipeline.layer import UPOS_FACTORIES, tag_columns
from ..pipeline.layers import all_columns
from ..pipeline.layers.trees import GIVEN_TAGS, Parse, Parser
from ..pipeline.models.batching import bounded_batches
from ..pipeline.models.shim import encoder_shim
from ..text.lemmas import TAG_COLUMNS
from ..training.tasks import words_of

_Item = TypeVar("_Item")
_BATCH_WORDS = 10_000
_TREES_OF_A_FULL_BATCH = 10
_CHARACTERS_PER_WORD = 4
# The tags and the lemma, with their kinds of probability. A given value of one of these does not
# constrain its component, but replaces the prediction afterwards.
_OVERRIDDEN = {
    column.attribute: column.probabilities
    for column in all_columns()
    if column.attribute in (*TAG_COLUMNS, "lemma")
}


@dataclass(frozen=True)
class Request:
    """What a job wants from a pipeline beyond the annotation on its Docs."""

    nbest: int | None = None
    is_greedy: bool = False
    has_probabilities: bool = False
    has_estimates: bool = False
    """Whether to add rough probabilities from the components that have no calibrated ones."""
    shows_tags: bool = False
    """Whether a given sentence's tags stay in the result, so that a valid tree must fit them."""


class OneSentence(str):
    """A text that is not to be split into sentences."""


class Hypothesis(NamedTuple):
    """One annotation of a sentence, with each word's probabilities by kind."""

    sentence: Sentence
    probabilities: list[dict[str, float]]


def predict(
    nlp: Language, inputs: Iterable[str | Sentence], request: Request, *, keep: bool = False
) -> Iterator[list[list[Hypothesis]]]:
    """Yield, for each text or sentence, the hypotheses for each of its sentences.

    There is one hypothesis unless the request asks for n-best trees. With ``keep``, the pipeline is
    shown a given sentence's annotation.
    """

    with_tags = tag_input(nlp) == "gold"

    def doc_of(item: str | Sentence) -> str | Doc:
        if isinstance(item, OneSentence):
            doc = nlp.make_doc(str(item))
            write_sentence_starts(doc, np.arange(len(doc)) == 0)
            return doc
        if isinstance(item, str):
            return item
        if keep:
            doc = annotated_doc(nlp.vocab, item, is_binding=True)
        else:
            doc = plain_doc(nlp.vocab, item, with_tags=with_tags)
        if request.shows_tags and any(word.upos for word in item.words):
            store_column(WordLayout(doc), GIVEN_TAGS, [(w.upos, w.features) for w in item.words])
        return doc

    for batch in request_batches(inputs, request, lambda item: item):
        # The zone forgets the batch's words, so that memory stays flat however long the input.
        with nlp.memory_zone():
            results = list(_predict_batch(nlp, list(map(doc_of, batch)), request))
        yield from results


def request_batches(
    items: Iterable[_Item], request: Request, content: Callable[[_Item], str | Sentence]
) -> Iterator[list[_Item]]:
    """Batch texts or sentences by their words. A request for many trees gets smaller batches."""

    def word_count(item: _Item) -> float:
        text = content(item)
        return len(text) / _CHARACTERS_PER_WORD if isinstance(text, str) else len(text)

    max_words = _BATCH_WORDS * min(1, _TREES_OF_A_FULL_BATCH / (request.nbest or 1))
    return bounded_batches(items, word_count, max_words)


def _predict_batch(
    nlp: Language, inputs: list[str | Doc], request: Request
) -> Iterator[list[list[Hypothesis]]]:
    columns = predicted_tags(nlp)
    if request.nbest is None and not request.is_greedy:
        for doc in nlp.pipe(inputs, batch_size=len(inputs)):
            yield [[hypothesis] for hypothesis in _hypotheses_on(nlp, doc, request, columns)]
        return
    # The parser is asked in its turn, before a later encoder can replace its states.
    names, parser = nlp.pipe_names, parser_of(nlp)
    turn = names.index(parser.name)
    docs = list(nlp.pipe(inputs, disable=names[turn:], batch_size=len(inputs)))
    if request.nbest is None:
        parses = iter([[parse] for parse in parser.greedy(docs)])
    else:
        parses = iter(parser.nbest(docs, request.nbest))
    for doc in nlp.pipe(docs, disable=names[:turn], batch_size=len(inputs)):
        hypotheses = _hypotheses_on(nlp, doc, request, columns)
        pairs = zip(hypotheses, islice(parses, len(hypotheses)), strict=True)
        yield [
            [_with_parse(hypothesis, parse) for parse in sentence_parses]
            for hypothesis, sentence_parses in pairs
        ]


def predicted_tags(nlp: Language) -> set[str]:
    """Return which of ``upos``, ``xpos`` and ``features`` the pipeline predicts.

    A Doc cannot tell, because ``token.tag`` holds both XPOS and any UPOS that is not universal.
    """
    columns = tag_columns(nlp, nlp.pipe_names)
    if not any(nlp.get_pipe_meta(name).factory in UPOS_FACTORIES for name in nlp.pipe_names):
        columns.discard("upos")
    return columns


def predicted_attributes(nlp: Language) -> set[str]:
    """Return the attributes of a word in a treebank that the pipeline fills in."""
    assigned = {
        attribute for name in nlp.pipe_names for attribute in nlp.get_pipe_meta(name).assigns
    }
    found = {column.attribute for column in all_columns() if column.assigns in assigned}
    return predicted_tags(nlp) | (found - {*TAG_COLUMNS, "entity"})


def predict_on_words(
    nlp: Language, sentences: Iterable[Sentence], request: Request, *, keep: bool = False
) -> Iterator[list[Hypothesis]]:
    """Yield the hypotheses for each sentence's words. With ``keep``, its annotation stays."""
    originals, inputs = tee(sentences)
    # Given heads and entities constrain their components, and so come back by themselves.
    attributes = [column.attribute for column in all_columns()]
    restored = [name for name in attributes if name not in ("head", "entity")]
    for original, results in zip(originals, predict(nlp, inputs, request, keep=keep), strict=True):
        if [len(hypotheses[0].sentence) for hypotheses in results] != [len(original)]:
            raise InputError(f"the pipeline changed the words or boundaries of {original.text!r}")
        for sentence, probabilities in results[0]:
            sentence.lines = original.lines
            words = zip(sentence.words, original.words, probabilities, strict=True)
            for word, given, by_kind in words:
                word.line = given.line
                if keep:
                    for name in restored:
                        word.set(name, given.get(name) or word.get(name))
                    for name, kinds in _OVERRIDDEN.items():
                        by_kind |= {
                            kind: 1.0 for kind in kinds if kind in by_kind and given.get(name)
                        }
        yield results[0]


def annotate_sentences(nlp: Language, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Yield the same words with the pipeline's annotation in place of their own."""
    return (hypotheses[0].sentence for hypotheses in predict_on_words(nlp, sentences, Request()))


def tag_input(nlp: Language) -> str | None:
    """Say whether an encoder reads ``gold`` tags, or ``predicted`` ones, or none."""
    for turn, (_, pipe) in enumerate(nlp.pipeline):
        if isinstance(pipe, SharedEncoder) and encoder_shim(pipe.model).reads_tags:
            return "predicted" if "upos" in tag_columns(nlp, nlp.pipe_names[:turn]) else "gold"
    return None


def parser_of(nlp: Language) -> Parser:
    """Return the pipeline's last ``lbag_parser``, or raise if it has none."""
    parsers = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, Parser)]
    if not parsers:
        raise InputError("--nbest and --decoder need a pipeline with an lbag_parser")
    return parsers[-1]


def _hypotheses_on(
    nlp: Language, doc: Doc, request: Request, columns: set[str]
) -> list[Hypothesis]:
    layout = WordLayout.of(doc)
    found = read_probabilities(layout) if request.has_probabilities else [{} for _ in layout.tokens]
    if request.has_estimates and found:
        for pipe in (pipe for _, pipe in nlp.pipeline if hasattr(pipe, "estimates")):
            for kind, values in pipe.estimates(layout).items():
                for by_kind, value in zip(found, values, strict=True):
                    by_kind[kind] = value
    by_word = iter(found)
    sentences = sentences_of(layout)
    note_spacing(layout, sentences)
    drop_other_tags(sentences, columns)
    if "upos" in columns:
        without_repeated_tags([sentence for sentence in sentences if sentence.language])
    return [Hypothesis(sentence, list(islice(by_word, len(sentence)))) for sentence in sentences]


def drop_other_tags(sentences: Iterable[Sentence], columns: set[str]) -> None:
    """Remove the XPOS or UPOS that was only read from a ``token.tag`` meant for the other."""
    for word in words_of(sentences):
        if "xpos" not in columns:
            word.xpos = None
        if "upos" not in columns and word.upos not in UNIVERSAL_TAGS:
            word.upos = None


def as_targets(nlp: Language, sentences: list[Sentence]) -> list[Sentence]:
    """Prepare a pipeline's output for training: a word given no features is known to have none."""
    if "features" in predicted_tags(nlp):
        for word in words_of(sentences):
            word.features = word.features or ""
    return sentences


def _with_parse(hypothesis: Hypothesis, parse: Parse) -> Hypothesis:
    sentence, probabilities = deepcopy(hypothesis)
    for index, (word, by_kind) in enumerate(zip(sentence.words, probabilities, strict=True)):
        word.head, word.relation = parse.heads[index], parse.relations[index]
        word.graph = None
        if parse.head_probs and parse.dep_probs and parse.tree_prob is not None:
            by_kind.update(head=parse.head_probs[index], dep=parse.dep_probs[index])
            by_kind["tree"] = parse.tree_prob
    return Hypothesis(sentence, probabilities)
