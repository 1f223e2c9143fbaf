"""Scoring a system's entities against the gold ones, by exact span and type."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

from ..corpus.entities import Entity, count_types, entities_of, inner_entities, whole_entities
from ..corpus.sentence import Word
from .alignment import Annotation, require_same_text
from .protocol import ENTITY_PROTOCOL, LabelScore, Tally, label_scores

Span = tuple[int, int, str]
"""An entity's offsets in the text, and its type."""


class EntityMatches:
    """The entities that a system got right. Words with uncertain gold tags are left out.

    An entity of a type that its gold sentence does not mark is not wrong. ``unjudged_types``
    counts those.
    """

    protocol_name = ENTITY_PROTOCOL

    def __init__(self, gold: Annotation, system: Annotation) -> None:
        require_same_text(gold, system)
        self.gold, unsettled = gold, _unsettled_characters(gold)
        expected, found = (
            {span for span in _entity_spans(side) if unsettled.isdisjoint(range(*span[:2]))}
            for side in (gold, system)
        )
        predicted, found = found, self._judged(found, expected)
        self.unjudged_types = Counter(label for *_, label in predicted - found)
        self._spans = expected & found, expected, found
        inner = _entity_spans(gold, inner_entities)
        found_inner = self._judged(_entity_spans(system, inner_entities), expected | inner)
        # The gold and the system's spans of all levels, if the gold has nested entities.
        self._all = inner and (expected | inner, found | found_inner)

    def _judged(self, found: set[Span], expected: set[Span]) -> set[Span]:
        """Return the system's entities that the gold confirms or rules out."""
        types = self._marked_types(found)
        return {
            span
            for span, marked in types.items()
            if marked is None or span[2] in marked or span in expected
        }

    def _marked_types(self, spans: set[Span]) -> dict[Span, frozenset[str] | None]:
        numbers = self.gold.sentence_of[self.gold.words_at([span[0] for span in spans])]
        return {
            span: self.gold.sentences[number].marked_types
            for span, number in zip(spans, numbers, strict=True)
        }

    def foreign_types(self) -> set[str]:
        """Return the system's types that the gold never has, and that it does not say it marks."""
        unstated = {
            span[2] for span, marked in self._marked_types(self._spans[2]).items() if marked is None
        }
        return unstated - count_types(self.gold.sentences).keys()

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        right, expected, found = map(self.gold.count_spans, self._spans)
        tallies = {
            "ents_p": Tally(right, found),
            "ents_r": Tally(right, expected),
            "ents_f": Tally(2 * right, expected + found),
        }
        if self._all:
            right, expected, found = map(
                self.gold.count_spans, (set.intersection(*self._all), *self._all)
            )
            tallies["spans_f"] = Tally(2 * right, expected + found)
        return tallies

    def labels(self) -> dict[str, dict[str, LabelScore]]:
        right, expected, found = ([label for *_, label in spans] for spans in self._spans)
        return {"entities": label_scores(right, expected, found)}


def _outermost(words: Sequence[Word]) -> list[Entity]:
    return entities_of([word.entity for word in words])


def _entity_spans(
    annotation: Annotation, find: Callable[[Sequence[Word]], list[Entity]] = _outermost
) -> set[Span]:
    spans = annotation.word_spans
    return {
        (spans[words[start]][0], spans[words[end - 1]][1], label)
        for words in annotation.sentence_words
        for start, end, label in find(annotation.words[words.start : words.stop])
    }


def _unsettled_characters(gold: Annotation) -> set[int]:
    """Return the offsets in untagged words, and in entities of unknown extent."""
    unsettled = {index for index, word in enumerate(gold.words) if word.entity != "O"}
    for words in gold.sentence_words:
        for start, end, _ in whole_entities(gold.words[words.start : words.stop]):
            unsettled.difference_update(words[start:end])
    return {offset for index in unsettled for offset in range(*gold.word_spans[index])}
