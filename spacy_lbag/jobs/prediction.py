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
# A given one of these binds no component, but replaces its answer.
_UNBOUND = {
    column.attribute: column.probabilities
    for column in all_columns()
    if column.attribute in (*TAG_COLUMNS, "lemma")
}


@dataclass(frozen=True)
class Request:
    """What to ask of a pipeline beyond its Docs."""

    nbest: int | None = None
    is_greedy: bool = False
    has_probabilities: bool = False
    has_estimates: bool = False
    """Rough probabilities too, from the components that have no calibrated ones."""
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
    """Yield, for each text or sentence, the hypotheses of each of its sentences.

    With ``keep``, the pipeline is shown a sentence's annotation.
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
        yield [[_with_parse(hypothesis, parse) for parse in own] for hypothesis, own in pairs]


def predicted_tags(nlp: Language) -> set[str]:
    """A Doc has one place for XPOS and for a UPOS that is not universal; the components tell."""
    columns = tag_columns(nlp, nlp.pipe_names)
    if not any(nlp.get_pipe_meta(name).factory in UPOS_FACTORIES for name in nlp.pipe_names):
        columns.discard("upos")
    return columns


def predicted_attributes(nlp: Language) -> set[str]:
    """Return the attributes of a word in a treebank that the pipeline fills in."""
    assigned = {each for name in nlp.pipe_names for each in nlp.get_pipe_meta(name).assigns}
    found = {column.attribute for column in all_columns() if column.assigns in assigned}
    return predicted_tags(nlp) | (found - {*TAG_COLUMNS, "entity"})


def predict_on_words(
    nlp: Language, sentences: Iterable[Sentence], request: Request, *, keep: bool = False
) -> Iterator[list[Hypothesis]]:
    """Yield each sentence's hypotheses. Unless ``keep``, they have none of its own annotation."""
    originals, inputs = tee(sentences)
    # Given heads and entities bind their components, and so come back by themselves.
    labels = [each.attribute for each in all_columns() if each.attribute not in ("head", "entity")]
    for original, results in zip(originals, predict(nlp, inputs, request, keep=keep), strict=True):
        if [len(hypotheses[0].sentence) for hypotheses in results] != [len(original)]:
            raise InputError(f"the pipeline changed the words or boundaries of {original.text!r}")
        for sentence, probabilities in results[0]:
            sentence.lines = original.lines
            for word, given, own in zip(sentence.words, original.words, probabilities, strict=True):
                word.line = given.line
                for name in labels if keep else ():
                    word.set(name, given.get(name) or word.get(name))
                for name, kinds in _UNBOUND.items() if keep else ():
                    own |= {kind: 1.0 for kind in kinds if kind in own and given.get(name)}
        yield results[0]


def annotate_sentences(nlp: Language, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Yield the same words with the pipeline's annotation, and none of their own."""
    return (hypotheses[0].sentence for hypotheses in predict_on_words(nlp, sentences, Request()))


def tag_input(nlp: Language) -> str | None:
    """Say whether an encoder reads ``gold`` tags, or ``predicted`` ones, or none."""
    for turn, (_, pipe) in enumerate(nlp.pipeline):
        if isinstance(pipe, SharedEncoder) and encoder_shim(pipe.model).reads_tags:
            return "predicted" if "upos" in tag_columns(nlp, nlp.pipe_names[:turn]) else "gold"
    return None


def parser_of(nlp: Language) -> Parser:
    parsers = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, Parser)]
    if not parsers:
        raise InputError("--nbest and --decoder need a pipeline with an lbag_parser")
    return parsers[-1]


def _hypotheses_on(
    nlp: Language, doc: Doc, request: Request, columns: set[str]
) -> list[Hypothesis]:
    layout = WordLayout.of(doc)
    found = read_probabilities(layout) if request.has_probabilities else [{} for _ in layout.tokens]
    for _, pipe in nlp.pipeline if request.has_estimates and found else ():
        for kind, values in pipe.estimates(layout).items() if hasattr(pipe, "estimates") else ():
            for own, value in zip(found, values, strict=True):
                own[kind] = value
    by_word = iter(found)
    sentences = sentences_of(layout)
    note_spacing(layout, sentences)
    drop_other_tags(sentences, columns)
    without_repeated_tags([each for each in sentences if each.language and "upos" in columns])
    return [Hypothesis(each, list(islice(by_word, len(each)))) for each in sentences]


def drop_other_tags(sentences: Iterable[Sentence], columns: set[str]) -> None:
    for word in words_of(sentences):
        if "xpos" not in columns:
            word.xpos = None
        if "upos" not in columns and word.upos not in UNIVERSAL_TAGS:
            word.upos = None


def as_targets(nlp: Language, sentences: list[Sentence]) -> list[Sentence]:
    """Where a pipeline predicts features and gave a word none, that is an answer to learn too."""
    for word in words_of(sentences) if "features" in predicted_tags(nlp) else ():
        word.features = word.features or ""
    return sentences


def _with_parse(hypothesis: Hypothesis, parse: Parse) -> Hypothesis:
    sentence, probabilities = deepcopy(hypothesis)
    for index, (word, own) in enumerate(zip(sentence.words, probabilities, strict=True)):
        word.head, word.relation = parse.heads[index], parse.relations[index]
        word.graph = None
        if parse.head_probs and parse.dep_probs and parse.tree_prob is not None:
            own.update(head=parse.head_probs[index], dep=parse.dep_probs[index])
            own["tree"] = parse.tree_prob
    return Hypothesis(sentence, probabilities)
