"""Scores in percent: trees by the CoNLL 2018 rules, entities by exact span and type."""

import re
from collections.abc import Callable, Set
from functools import lru_cache

from ..corpus.entity_tags import entities_of, whole_entities
from ..corpus.sentence import Word
from .alignment import ROOT, Annotation, align

TREE_PROTOCOL = "CoNLL 2018: F1 over aligned words, punctuation counted, relation subtypes ignored"
ENTITY_PROTOCOL = "An entity counts when its span and its type are both right"
_UNIVERSAL_FEATURES = re.compile(
    r"(?:PronType|NumType|Poss|Reflex|Foreign|Abbr|Gender|Animacy|Number|Case|Definite|Degree"
    r"|VerbForm|Mood|Tense|Aspect|Voice|Evident|Polarity|Person|Polite)="
)


def score_trees(gold: Annotation, system: Annotation) -> dict[str, float]:
    """Return tokens, words, sentences, upos, xpos, ufeats, lemmas, uas, las, ucm and lcm.

    The last two are the shares of gold sentences whose every word is attached rightly.
    A blank gold UPOS, head or relation is not scored, and any lemma matches a blank one.
    """
    pairs = align(gold, system)
    heads_in_system = {**pairs, ROOT: ROOT}
    tagged, attached, labelled = set(), set(), set()
    for left, right in pairs.items():
        gold_word, system_word = gold.words[left], system.words[right]
        if gold_word.upos is not None and gold_word.upos == system_word.upos:
            tagged.add(left)
        head = gold.heads[left]
        if head in heads_in_system and heads_in_system[head] == system.heads[right]:
            attached.add(left)
            if gold_word.relation and _universal(gold_word.relation) == _universal(
                system_word.relation
            ):
                labelled.add(left)

    def over_words(correct: Set[int], blank: Set[int] = frozenset()) -> float:
        counted = len(gold.words) + len(system.words) - len(blank) - len(blank & pairs.keys())
        return _percent(2 * len(correct), counted)

    def matching(is_match: Callable[[Word, Word], bool]) -> float:
        matches = (
            left for left, right in pairs.items() if is_match(gold.words[left], system.words[right])
        )
        return over_words(set(matches))

    def complete(correct: set[int], blank: set[int]) -> float:
        whole = list(filter(blank.isdisjoint, gold.sentence_words))
        return _percent(sum(map(correct.issuperset, whole)), len(whole))

    no_tag, no_head, no_relation = (
        {index for index, word in enumerate(gold.words) if getattr(word, column) is None}
        for column in ("upos", "head", "relation")
    )
    return {
        "tokens": _f_score(set(gold.token_spans), set(system.token_spans)),
        "words": over_words(pairs.keys()),
        "sentences": _f_score(set(gold.sentence_spans), set(system.sentence_spans)),
        "upos": over_words(tagged, no_tag),
        "xpos": matching(lambda right, found: right.xpos == found.xpos),
        "ufeats": matching(lambda right, found: _core(right.features) == _core(found.features)),
        "lemmas": matching(lambda right, found: right.lemma in (None, found.lemma)),
        "uas": over_words(attached, no_head),
        "las": over_words(labelled, no_head | no_relation),
        "ucm": complete(attached, no_head),
        "lcm": complete(labelled, no_head | no_relation),
    }


def score_entities(gold: Annotation, system: Annotation) -> dict[str, float]:
    """Return ents_p, ents_r and ents_f, apart from the words whose gold tags leave room."""
    align(gold, system)
    expected, found = _entity_spans(gold), _entity_spans(system)
    if unsettled := _unsettled_characters(gold):
        expected, found = (
            {span for span in spans if unsettled.isdisjoint(range(*span[:2]))}
            for spans in (expected, found)
        )
    return {
        "ents_p": _percent(len(expected & found), len(found)),
        "ents_r": _percent(len(expected & found), len(expected)),
        "ents_f": _f_score(expected, found),
    }


def _entity_spans(annotation: Annotation) -> set[tuple[int, int, str]]:
    spans = annotation.word_spans
    return {
        (spans[words[start]][0], spans[words[end - 1]][1], label)
        for words in annotation.sentence_words
        for start, end, label in entities_of([annotation.words[index].entity for index in words])
    }


def _unsettled_characters(gold: Annotation) -> set[int]:
    """Return the offsets in untagged words, and in entities of unknown extent."""
    unsettled = {index for index, word in enumerate(gold.words) if word.entity != "O"}
    for words in gold.sentence_words:
        for start, end, _ in whole_entities(gold.words[words.start : words.stop]):
            unsettled.difference_update(words[start:end])
    return {offset for index in unsettled for offset in range(*gold.word_spans[index])}


def _universal(relation: str | None) -> str | None:
    return relation and relation.partition(":")[0]


@lru_cache(10_000)
def _core(features: str | None) -> frozenset[str]:
    """Return the features that count: those that are not particular to a language."""
    return frozenset(filter(_UNIVERSAL_FEATURES.match, (features or "").split("|")))


def _f_score(expected: Set, found: Set) -> float:
    return _percent(2 * len(expected & found), len(expected) + len(found))


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
