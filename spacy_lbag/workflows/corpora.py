"""Arranging the training sentences into the corpora that take turns by batch."""

import logging
from collections import Counter, defaultdict
from itertools import accumulate, chain

from ..corpus.entity_tags import Entity, entities_of, tags_of
from ..corpus.sentence import Sentence, Word
from ..lexical.multiwords import Expander
from .training_data import TrainingData

logger = logging.getLogger(__name__)


def arrange_corpora(data: TrainingData, expander: Expander) -> list[list[Sentence]]:
    """Return each language's treebank, and then the NER sentences that none of them took in."""
    by_language: dict[str, list[Sentence]] = defaultdict(list)
    for sentence in data.segmented:
        by_language[sentence.language].append(sentence)
    corpora = list(by_language.values())
    if len(data.train) == 1:
        return corpora
    entities = data.train["entities"]
    for treebank in corpora:
        if (rest := _lend_entities(entities, treebank)) is not None:
            treebank += _with_expansions(rest, expander)
            return corpora
    return [*corpora, _with_expansions(entities, expander)]


def _lend_entities(entities: list[Sentence], treebank: list[Sentence]) -> list[Sentence] | None:
    """If the two are mostly one text, tag the treebank's words, so that one pass teaches both.

    Return the NER sentences that are left over, or None if nothing was done.
    """
    ours, theirs = (Counter(tuple(each.forms) for each in own) for own in (treebank, entities))
    if 2 * (shared := (ours & theirs).total()) <= max(len(treebank), len(entities)):
        return None
    logger.info("%s sentences have both a tree and entities", f"{shared:,}")
    waiting: dict[tuple[str, ...], list[Sentence]] = defaultdict(list)
    for sentence in entities:
        waiting[tuple(sentence.forms)].append(sentence)
    for sentence in treebank:
        if twins := waiting.get(tuple(sentence.forms)):
            for word, twin in zip(sentence.words, twins.pop(0).words, strict=True):
                word.entity, word.may_continue = twin.entity, twin.may_continue
    return list(chain.from_iterable(waiting.values()))


def _with_expansions(sentences: list[Sentence], expander: Expander) -> list[Sentence]:
    """Split the multiword tokens in every other NER sentence.

    The recogniser will see running text expanded, and a NER file as it is.
    """
    result = list(sentences)
    for index in range(0, len(result), 2):
        words = result[index].words
        expansions = expander.expansions(result[index].forms)
        if expansions and all(word.entity for word in words) and not result[index].multiwords:
            pieces = [expansions.get(place, [word.form]) for place, word in enumerate(words)]
            edges = [0, *accumulate(map(len, pieces))]
            spans = entities_of([word.entity for word in words])
            moved = [Entity(edges[start], edges[end], label) for start, end, label in spans]
            pairs = zip(chain.from_iterable(pieces), tags_of(moved, edges[-1]), strict=True)
            result[index] = Sentence([Word(form, entity=tag) for form, tag in pairs])
    return result
