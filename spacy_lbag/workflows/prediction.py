"""Running a pipeline over Docs or given words, to get sentences that files can hold."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import islice, tee
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from ..adapters.conversion import annotated_doc, plain_doc, sentences_of
from ..adapters.layout import WordLayout
from ..adapters.probabilities import read_probabilities
from ..corpus.sentence import Sentence
from ..errors import InputError
from ..pipeline import Parse, Parser


@dataclass(frozen=True)
class Request:
    """What to ask of a pipeline beyond its Docs."""

    nbest: int | None = None
    is_greedy: bool = False
    has_probabilities: bool = False


class Version(NamedTuple):
    """One annotation of a sentence, with each word's probabilities by kind."""

    sentence: Sentence
    probabilities: list[dict[str, float]]


def predict(
    nlp: Language, inputs: Iterable[str | Doc], request: Request
) -> Iterator[list[list[Version]]]:
    """Yield, for each input, the versions of each of its sentences."""
    if request.nbest is None and not request.is_greedy:
        for doc in nlp.pipe(inputs):
            yield [[version] for version in _versions_on(doc, request)]
        return
    # The parser is asked in its turn, before a later encoder can replace its states.
    names, parser = nlp.pipe_names, parser_of(nlp)
    turn = names.index(parser.name)
    for docs in minibatch(nlp.pipe(inputs, disable=names[turn:]), nlp.batch_size):
        if request.nbest is None:
            parses = iter([[parse] for parse in parser.greedy(docs)])
        else:
            parses = iter(parser.nbest(docs, request.nbest))
        for doc in nlp.pipe(docs, disable=names[:turn]):
            versions = _versions_on(doc, request)
            pairs = zip(versions, islice(parses, len(versions)), strict=True)
            yield [[_with_parse(version, parse) for parse in own] for version, own in pairs]


def predict_on_words(
    nlp: Language, sentences: Iterable[Sentence], request: Request, *, keep: bool = False
) -> Iterator[list[Version]]:
    """Yield each sentence's versions. Unless ``keep``, they have none of its own annotation."""
    originals, inputs = tee(sentences)
    docs = (
        annotated_doc(nlp.vocab, each, is_binding=True) if keep else plain_doc(nlp.vocab, each)
        for each in inputs
    )
    for original, results in zip(originals, predict(nlp, docs, request), strict=True):
        if [len(versions[0].sentence) for versions in results] != [len(original)]:
            raise InputError(f"the pipeline changed the words or boundaries of {original.text!r}")
        for sentence, probabilities in results[0]:
            sentence.lines = original.lines
            for word, given, own in zip(sentence.words, original.words, probabilities, strict=True):
                word.line = given.line
                if keep and given.upos:
                    word.upos = given.upos
                    own.update({"tag": 1.0} if "tag" in own else {})
                if keep and given.relation:
                    word.relation = given.relation
        yield results[0]


def annotate_sentences(nlp: Language, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Yield the same words with the pipeline's annotation, and none of their own."""
    return (versions[0].sentence for versions in predict_on_words(nlp, sentences, Request()))


def parser_of(nlp: Language) -> Parser:
    parsers = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, Parser)]
    if not parsers:
        raise InputError("--nbest and --decoder need a pipeline with an lbag_parser")
    return parsers[-1]


def _versions_on(doc: Doc, request: Request) -> list[Version]:
    layout = WordLayout(doc)
    by_word = iter(
        read_probabilities(layout) if request.has_probabilities else [{} for _ in layout.tokens]
    )
    return [Version(each, list(islice(by_word, len(each)))) for each in sentences_of(layout)]


def _with_parse(version: Version, parse: Parse) -> Version:
    sentence, probabilities = deepcopy(version)
    for index, (word, own) in enumerate(zip(sentence.words, probabilities, strict=True)):
        word.head, word.relation = parse.heads[index], parse.relations[index]
        if parse.head_probs and parse.dep_probs and parse.tree_prob is not None:
            own.update(head=parse.head_probs[index], dep=parse.dep_probs[index])
            own["tree"] = parse.tree_prob
    return Version(sentence, probabilities)
