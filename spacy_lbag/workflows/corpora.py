"""Arranging the training sentences into the corpora that take turns by batch."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain

import numpy as np

from ..corpus.entity_tags import Entity, entities_of
from ..corpus.nesting import inner_entities, set_entities
from ..corpus.sentence import Sentence, Word, by_language
from ..lexical.by_language import ByLanguage
from ..lexical.multiwords import Expander
from .recipe import Recipe
from .training_data import TrainingData

logger = logging.getLogger(__name__)


_MOST_REPEATS = 3.0
"""A tiny treebank comes at most so many times as often as the average sentence."""


def arrange_corpora(data: TrainingData, expanders: ByLanguage[Expander]) -> list[list[Sentence]]:
    """Return each language's treebank, and then the NER sentences that none of them took in."""
    corpora = list(by_language(next(iter(data.train.values()))).values())
    if "treebank" not in data.train:
        return [_with_expansions(each, expanders) for each in corpora]
    if "entities" not in data.train:
        return corpora
    entities = data.train["entities"]
    for treebank in corpora:
        if (rest := _lend_entities(entities, treebank)) is not None:
            treebank += _with_expansions(rest, expanders)
            return corpora
    return [*corpora, _with_expansions(entities, expanders)]


def mixed_corpora(data: TrainingData, expanders: ByLanguage[Expander]) -> list[list[Sentence]]:
    """Return all the treebanks as one, and then the NER sentences that they did not take in."""
    if "treebank" not in data.train:
        return [_with_expansions(data.train["entities"], expanders)]
    if "entities" not in data.train:
        return [data.train["treebank"]]
    treebanks, rest = by_language(data.train["treebank"]), []
    for language, entities in by_language(data.train["entities"]).items():
        rest += _tag_twins(entities, treebanks.get(language, []))
    return [*filter(None, [data.train["treebank"], _with_expansions(rest, expanders)])]


def sentence_weights(corpora: Sequence[Sequence[Sentence]], recipe: Recipe) -> np.ndarray:
    """Return ``(sentences,)``. A language's share of a corpus goes with its words' root."""
    weights, lengths = [], np.array([len(each) for corpus in corpora for each in corpus])
    for number, corpus in enumerate(corpora):
        sizes = {name: sum(map(len, own)) for name, own in by_language(corpus).items()}
        stated = [recipe.language_weights.get(each.language, 1.0) for each in corpus]
        roots = np.sqrt([sizes[each.language] for each in corpus])
        weights.append(np.array(stated) / roots * (recipe.entity_weight if number else 1.0))
    joined = np.concatenate(weights)
    return np.minimum(joined * lengths.sum() / (joined @ lengths), _MOST_REPEATS)


def _lend_entities(entities: list[Sentence], treebank: list[Sentence]) -> list[Sentence] | None:
    """If the two are mostly one text, tag the treebank's words, so that one pass teaches both.

    Return the NER sentences that are left over, or None if nothing was done.
    """
    ours, theirs = (Counter(tuple(each.forms) for each in own) for own in (treebank, entities))
    if 2 * (shared := (ours & theirs).total()) <= max(len(treebank), len(entities)):
        return None
    logger.info("%s sentences have both a tree and entities", f"{shared:,}")
    return _tag_twins(entities, treebank)


def _tag_twins(entities: list[Sentence], treebank: list[Sentence]) -> list[Sentence]:
    """Copy entities to the treebank's sentences with the same words, and return the others."""
    waiting: dict[tuple[str, ...], list[Sentence]] = defaultdict(list)
    for sentence in entities:
        if sentence.convention:
            waiting[()].append(sentence)
        else:
            waiting[tuple(sentence.forms)].append(sentence)
    for sentence in treebank:
        if not sentence.convention and (twins := waiting.get(tuple(sentence.forms))):
            sentence.marked_types = twins[0].marked_types
            for word, twin in zip(sentence.words, twins.pop(0).words, strict=True):
                word.entity, word.may_continue = twin.entity, twin.may_continue
                word.notes = (word.notes or {}) | twin.notes if twin.notes else word.notes
    return list(chain.from_iterable(waiting.values()))


def _with_expansions(sentences: list[Sentence], expanders: ByLanguage[Expander]) -> list[Sentence]:
    """Split the multiword tokens in every other NER sentence.

    The recogniser will see running text expanded, and a NER file as it is.
    """
    result = list(sentences)
    for index in range(0, len(result), 2):
        words = result[index].words
        expansions = expanders[result[index].language].expansions(result[index].forms)
        if expansions and all(word.entity for word in words) and not result[index].multiwords:
            pieces = [expansions.get(place, [word.form]) for place, word in enumerate(words)]
            edges = [0, *accumulate(map(len, pieces))]
            spans = entities_of([word.entity for word in words]) + inner_entities(words)
            moved = [Entity(edges[start], edges[end], label) for start, end, label in spans]
            set_entities(words := [*map(Word, chain.from_iterable(pieces))], moved)
            result[index] = replace(result[index], words=words)
    return result
